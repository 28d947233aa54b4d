"""A tool round against a plain tick, with a substrate that takes no time and an MCP server that stays connected."""

import sys
import tempfile
from pathlib import Path
from statistics import median

import psutil
import yaml

import cogg
from benchmarks import report
from benchmarks.text import sentences
from benchmarks.tick import timed

_ROUNDS = 15
_BATCH = 50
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
        messages, subjects = sentences(1), [runtime.subject("plain"), runtime.subject("handy")]
        for subject in subjects:
            timed(subject.message, messages, _BATCH)
        (server,) = (it for it in psutil.Process().children(recursive=True) if not it.children())
        before = sum(server.cpu_times()[:2])
        rounds = [[timed(it.message, messages, _BATCH) for it in subjects] for _ in range(_ROUNDS)]
        serving = (sum(server.cpu_times()[:2]) - before) / (_ROUNDS * _BATCH)
        assert subjects[1].actions(1)[0].state == "succeeded"
    plain, handy = map(median, zip(*rounds, strict=True))
    report.row("A plain tick", f"{plain * 1000:.1f} ms")
    report.row("A message with one tool call: two ticks and the call", f"{handy * 1000:.1f} ms")
    report.row("Of which the server's own CPU time", f"{serving * 1000:.1f} ms")
    report.target("cogg's time for the round that it adds, against a tick", (handy - plain - serving) / plain, most=2.5)
    report.row("The same with the server's time", f"{(handy - plain) / plain:.2f}×")
    report.row("cogg's time for the whole message, against a tick", f"{(handy - serving) / plain:.2f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
