"""A tool round against a plain tick, with a substrate that takes no time and an MCP server that stays connected."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml

import cogg
from benchmarks import report
from benchmarks.text import sentences
from benchmarks.tick import timed
from cogg.kernel.seam.tools import ToolCall

_SERVER = """\
from mcp.server import MCPServer

server = MCPServer("echo")

@server.tool()
async def echo(text: str) -> str:
    return text

server.run()
"""
_MIND = """\
def respond(present):
    if present.tools and not present.occasion.result:
        return {"kind": "tool_action", "action": {"tool": "it.echo", "args": {"text": present.occasion.text}}}
    return {"kind": "speech", "text": present.occasion.text[::-1]}
"""


def main(folder: Path) -> None:
    (folder / "mind.py").write_text(_MIND)
    config = {
        "runtime": {"data_dir": "data", "orchestrator": "direct"},
        "substrates": {"mind": {"kind": "python", "call": "mind:respond"}},
        "tools": {"it": {"kind": "mcp", "command": [sys.executable, "-c", _SERVER]}},
        "subjects": {"plain": {}, "handy": {"tools": {"it.*": "allow"}}},
    }
    (folder / "cogg.yaml").write_text(yaml.safe_dump(config))
    with cogg.open(folder / "cogg.yaml") as runtime:
        toolbox, messages = runtime.assembly.toolbox("it"), sentences(1)
        steps = {
            "plain": runtime.subject("plain").message,
            "handy": runtime.subject("handy").message,
            "call": lambda text: toolbox.call(ToolCall("it.echo", {"text": text}, "key", time.monotonic() + 60)),
        }
        rounds = [{name: timed(step, messages, 50) for name, step in steps.items()} for _ in range(11)][1:]
        assert runtime.subject("handy").actions(1)[0].state == "succeeded"
    plain, handy, call = (median(each[name] for each in rounds) for name in steps)
    report.row("A plain tick", f"{plain * 1000:.1f} ms")
    report.row("A message with one tool call: two ticks and the call", f"{handy * 1000:.1f} ms")
    report.row("The MCP call alone, both sides", f"{call * 1000:.1f} ms")
    report.target("The round that it adds, call included, against a tick", (handy - plain) / plain, most=2.5)
    report.row("Both ticks without the call, against a tick", f"{(handy - call) / plain:.2f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
