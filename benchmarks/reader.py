"""A subject for the memory benchmarks, with a substrate that takes no time."""

import json

import cogg
from benchmarks.text import sentences
from cogg.kernel.memory import recall

_CONFIG = """\
runtime: {{data_dir: data, orchestrator: direct, semantic: {semantic}}}
substrates: {{instant: {{kind: python, call: "benchmarks.reader:respond"}}}}
subjects: {{reader: {{timezone: UTC}}}}
"""
_replies = sentences(4)


def respond(present):
    return {"kind": "speech", "text": next(_replies)}


def opened(folder, *, semantic):
    folder.mkdir(exist_ok=True)
    (folder / "cogg.yaml").write_text(_CONFIG.format(semantic=json.dumps(semantic)))
    return cogg.open(folder / "cogg.yaml")


def in_a_tick(runtime, text, limit):
    """What recall finds with the effort that a tick gives it."""
    core = runtime.assembly.core("reader")
    with core.read() as tx:
        return recall.recall(tx, text, core.settings.zone, limit=limit, quick=True)
