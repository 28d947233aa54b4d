"""A subject with a long history of every usual kind of tick, kept in the temp directory between runs."""

import hashlib
import sys
import tempfile
from pathlib import Path

import cogg
from benchmarks.text import sentences
from cogg.kernel.store import tables
from tests.schedules.support import free_port

_CONFIG = """\
runtime: {{data_dir: data, orchestrator: direct, semantic: false, api: {{port: {port}}}}}
substrates: {{echo: {{kind: python, call: "echo:respond"}}}}
tools:
  count: {{kind: python, call: "echo:count"}}
  weigh: {{kind: python, call: "echo:count"}}
subjects: {{physalia: {{timezone: UTC, tools: {{count: allow, weigh: ask}}}}}}
"""
# One tick in 20 writes a note, one in 50 a claim and one in 25 calls a tool.
_MODULE = """\
def count(text: str) -> int:
    return len(text)

def respond(present):
    tick, text = present.tick, present.occasion.text or "Awake."
    if text == "weigh" or (tick % 25 == 3 and not present.occasion.result):
        action = {"tool": "weigh" if text == "weigh" else "count", "args": {"text": text}}
        return {"kind": "tool_action", "action": action}
    notes = [{"key": f"note.{tick}", "text": f"{tick}: {text}"}] * (tick % 20 == 0)
    claim = {"subject": f"plant {tick // 500}", "predicate": "height", "value": tick}
    notes += [{"key": f"claim.{tick}", "text": f"Its height is {tick}.", "claim": claim}] * (tick % 50 == 1)
    return {"kind": "speech", "text": text, "notes": notes}
"""


def history(ticks: int) -> Path:
    """A project with at least that many ticks. A later run goes on from where the last one stopped."""
    columns = [
        str(column)
        for table in tables.Row.metadata.tables.values()
        for column in (*table.c, *sorted(it.name for it in table.indexes))
    ]
    layout = hashlib.sha256(str(columns).encode()).hexdigest()[:8]
    folder = Path(tempfile.gettempdir()) / f"cogg-history-{layout}-{ticks}"
    folder.mkdir(0o700, exist_ok=True)
    (folder / "cogg.yaml").write_text(_CONFIG.format(port=free_port()))
    (folder / "echo.py").write_text(_MODULE)
    with cogg.open(folder / "cogg.yaml") as runtime:
        subject = runtime.subject()
        tick = subject.status().tick
        texts = sentences(ticks + tick)
        while tick < ticks:
            before, tick = tick, subject.message(next(texts)).tick
            if tick // 10_000 > before // 10_000:
                print(f"{tick:,} ticks in {folder}", file=sys.stderr)
    return folder
