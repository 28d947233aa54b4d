"""What is fuzzed. Each target may refuse an input in the way that its callers expect, and in no other."""

import gzip
import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import cogg
from benchmarks.fuzz import seeds
from cogg.flows.config.load import load
from cogg.kernel.memory import dates
from cogg.kernel.seam.evidence import parse_evidence
from cogg.kernel.seam.present import Block, ComingWake, Item, ItemKind, Occasion, OccasionKind, Present
from cogg.kernel.seam.proposal import NoteType
from cogg.kernel.seam.tools import Tool
from cogg.kernel.values import format_duration, parse_duration, storable
from cogg.substrates.dialects import times
from cogg.substrates.dialects.registry import get_dialect
from cogg.substrates.llama import checkpoints
from cogg.substrates.llama.protocol import Checkpoint
from cogg.substrates.servers.extraction import final_object
from cogg.substrates.servers.ollama import Ollama
from cogg.substrates.servers.openai import OpenAI
from cogg.substrates.servers.replies import ReplyReader

NOW = datetime(2028, 2, 28, 23, 30, tzinfo=UTC)
_RUNS_A_STORE = 100
_CONFIG = f"""
runtime: {{data_dir: data, orchestrator: direct, semantic: false}}
substrates: {{mind: {{kind: python, call: "{__name__}:respond"}}}}
tools: {{echo: {{kind: python, call: "string:capwords"}}}}
subjects: {{s: {{timezone: America/New_York, tools: {{echo: allow}}}}}}
"""
_answers: list[object] = []


class Target(NamedTuple):
    run: Callable[[bytes], object]  # returns something true if the input was accepted
    seeds: list[bytes]


def respond(present: Present) -> object:
    return _answers.pop() if _answers else {"kind": "null"}


class Subjects:
    """A real subject, which is replaced now and then so that it stays small, and must verify when it is."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._runtime, self._uses = folder, None, 0
        (folder / "cogg.yaml").write_text(_CONFIG)

    def new(self) -> cogg.Subject:
        if self._runtime:
            self._runtime.close()
        shutil.rmtree(self._folder / "data", ignore_errors=True)
        self._runtime = cogg.open(self._folder)
        return self._runtime.subject()

    def next(self) -> cogg.Subject:
        self._uses += 1
        if self._runtime and self._uses % _RUNS_A_STORE:
            return self._runtime.subject()
        problems = self._runtime.subject().verify().problems if self._uses > 1 else ()
        subject = self.new()
        assert not problems, problems
        return subject


def full(folder: Path) -> Target:
    """A capable model's answer, from its text through the kernel's gates to a commit and the next prompt."""
    subjects, dialect = Subjects(folder), get_dialect("full", allow_abstention=True)

    def run(data: bytes) -> object:
        try:
            _answers[:] = [dialect.expand(_extracted(data), _present("Hello."))]
        except cogg.CoggError:
            return None
        subject = subjects.next()
        result = subject.message("Hello.", allow_self_update=True)
        assert not result.error or result.error.failure_class != "INTERNAL_ERROR", result.error
        subject.status().model_dump_json()
        if result.status == "committed":
            subject.replay(result.tick).model_dump_json()
        return not result.error

    return Target(run, seeds.PROPOSALS)


def compact(folder: Path) -> Target:
    """A line that a person said, and a small model's answer. Each answer that the schema offers is tried too."""
    dialect = get_dialect("compact", allow_abstention=True)

    def run(data: bytes) -> object:
        said, _, answer = data.partition(b"\n")
        present = _present(_text(said).strip() or "Hello.")
        dialect.render(present)
        outputs = [_extracted(answer)]
        for form in dialect.schema(present)["anyOf"]:
            outputs.append({slot: it.get("enum", [_text(answer)])[-1] for slot, it in form["properties"].items()})
        outcomes = []
        for output in outputs:
            with suppress(cogg.CoggError):
                outcomes.append(dialect.expand(output, present))
        return outcomes

    return Target(run, seeds.SAID)


def extraction(folder: Path) -> Target:
    def run(data: bytes) -> object:
        if (found := _extracted(data)) and found.keys() != {""}:
            assert final_object(json.dumps(found), last_words=True) == found
        return found

    return Target(run, seeds.WRAPPED + seeds.PROPOSALS[:3])


def replies(folder: Path) -> Target:
    """The body of a model server's answer."""

    def run(data: bytes) -> object:
        for server in (OpenAI, Ollama):
            reader = ReplyReader(object.__new__(server).absorb, 1)
            with suppress(cogg.SubstrateError):
                reader.feed(data[:40])
                reader.feed(data[40:])
                reader.end()
        return reader.events

    return Target(run, seeds.REPLIES)


def checkpoint(folder: Path) -> Target:
    """The checksum is made to fit, or nothing would get past it."""
    file = Checkpoint(folder / "model.kv", "fingerprint")
    checkpoints.write(file, [1, 2, 3], memoryview(b"kv"))
    magic, _, rest = file.path.read_bytes().partition(b"\n")

    def run(data: bytes) -> object:
        file.path.write_bytes(magic + b"\n" + hashlib.sha256(data).digest() + data)
        if found := checkpoints.read(file):
            assert isinstance(found[0], list) and all(type(it) is int and 0 <= it < 2**31 for it in found[0])
        return found

    return Target(run, [rest[32:]])


def export(folder: Path) -> Target:
    """The lines of an export, packed with a hash that fits. One that is restored has to make a working subject."""
    subjects, file = Subjects(folder), folder / "export.gz"
    subject = subjects.new()
    for proposal in (seeds.PROPOSALS[number] for number in (4, 1, 9, 11)):
        _answers.append(proposal)
        subject.message("Hello.", key=hashlib.sha256(proposal).hexdigest())
    subject.submit("Later.")
    subject.export(file)
    seed = b"".join(gzip.decompress(file.read_bytes()).splitlines(keepends=True)[:-1])

    def run(data: bytes) -> object:
        trailer = json.dumps({"sha256": hashlib.sha256(data).hexdigest()}).encode()
        file.write_bytes(gzip.compress(data + trailer + b"\n", 1))
        with suppress(cogg.CoggError):
            (subject := subjects.new()).restore(file)
            for look in (subject.status, subject.timeline, subject.actions, subject.tick, lambda: subject.replay(3)):
                look()
        return subject.status().tick

    return Target(run, [seed])


def imports(folder: Path) -> Target:
    subjects, file = Subjects(folder), folder / "turns.jsonl"

    def run(data: bytes) -> object:
        file.write_bytes(data)
        subject = subjects.next()
        with suppress(cogg.ConfigError):
            subject.import_file(file)
            return subject.recall("cat").model_dump_json()
        return None

    return Target(run, seeds.TRANSCRIPTS)


def durations(folder: Path) -> Target:
    def run(data: bytes) -> object:
        try:
            duration = parse_duration(_text(data))
        except ValueError:
            return False
        assert parse_duration(format_duration(duration)) == duration
        return True

    return Target(run, seeds.DURATIONS)


def phrases(folder: Path) -> Target:
    """The times of a reminder, and the dates of a search."""

    def run(data: bytes) -> object:
        (days, _), whens = dates.find(_text(data), NOW.date()), times.find(_text(data), NOW)
        for when in whens:
            assert when.at is None or when.at > NOW.replace(tzinfo=None)
            times.moved(when, NOW, "0 9 * * 1", NOW)
        return days or whens

    return Target(run, seeds.TIMES)


def evidence(folder: Path) -> Target:
    def run(data: bytes) -> object:
        with suppress(cogg.CoggError):
            return parse_evidence(data).model_dump_json()
        return None

    return Target(run, seeds.EVIDENCE)


def config(folder: Path) -> Target:
    def run(data: bytes) -> object:
        (folder / "cogg.yaml").write_bytes(data)
        with suppress(cogg.ConfigError):
            return load(folder)
        return None

    return Target(run, seeds.CONFIGS)


_ALL = (full, compact, extraction, replies, checkpoint, export, imports, durations, phrases, evidence, config)
TARGETS = {target.__name__: target for target in _ALL}


def _text(data: bytes) -> str:
    return storable(data.decode(errors="replace").replace("\0", ""))


def _extracted(data: bytes) -> object:
    try:
        return final_object(data.decode(errors="replace"))
    except ValueError:
        return None


def _present(said: str) -> Present:
    occasion = Occasion("1", OccasionKind.EXTERNAL_MESSAGE, NOW, text=said, handle="m9")
    shown = {
        "memory": (Item("n1", ItemKind.NOTE, "my kayak is orange", NOW, key="kayak", type=NoteType.FACT),),
        "wakes": (ComingWake("tea", "make tea", NOW, reminder=True),),
        "tools": (Tool("echo", "Echo a word.", {"type": "object", "properties": {"s": {"type": "string"}}}),),
    }
    return Present("s", "c", 0, NOW, "", occasion, blocks=(Block(NOW, occasion, **shown),), **shown)
