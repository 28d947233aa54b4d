"""A copy of a history, and the things that a call needs to find in it."""

import json
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import httpx
import yaml

import cogg
from benchmarks.history import history
from benchmarks.text import sentences
from cogg.api import presence
from cogg.api.admission import Requirements
from cogg.api.daemon import Daemon
from cogg.http.server import serving

_MIND = """\
import time

def respond(present):
    said = present.occasion.text
    if said == "abstain":
        return {"kind": "abstain", "reason": "missing_input", "detail": "Which one?"}
    if said in ("count", "weigh", "lose"):
        return {"kind": "tool_action", "action": {"tool": said, "args": {"text": said}}}
    return {"kind": "speech", "text": said or "Awake."}

def lose(text: str) -> None:
    time.sleep(0.5)
"""
_PICTURE = b"\x89PNG\r\n\x1a\n"


class Scene:
    """Looking a name up makes what `NEEDS` has under it."""

    def __init__(self, ticks: int, folder: Path) -> None:
        self.ticks, self.folder, self.config = ticks, folder, folder / "cogg.yaml"
        shutil.copytree(history(ticks), folder)
        settings = yaml.safe_load(self.config.read_text())
        settings["substrates"] = {name: {"kind": "python", "call": "scaling:respond"} for name in ("echo", "spare")}
        settings["tools"]["lose"] = {"kind": "python", "call": "scaling:lose", "timeout": "0.1s"}
        settings["subjects"]["physalia"] |= {"substrates": ["echo"]}
        settings["subjects"]["physalia"]["tools"]["lose"] = "allow"
        self.config.write_text(yaml.safe_dump(settings))
        (folder / "scaling.py").write_text(_MIND)
        self.open = ExitStack()
        self.subject = self.open.enter_context(cogg.open(self.config)).subject()
        self.texts, self.numbers = sentences(0), count()
        self.subject.claim("fern", "height", 30)

    def __getitem__(self, name: str) -> Any:
        return NEEDS[name](self)

    def serve(self) -> None:
        self.daemon = self.open.enter_context(Daemon(self.config))
        self.open.enter_context(serving(self.daemon))
        self.subject = self.daemon.subject("physalia")
        token = presence.secret(self.daemon.runtime.data_dir, presence.TOKEN)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        client = httpx.Client(base_url=self.daemon.announce().url, headers=headers, trust_env=False, timeout=None)
        self.http = self.open.enter_context(client)

    def tidy(self) -> None:
        """Leave nothing for the next call to work off."""
        for occasion in self.subject.inbox():
            self.subject.cancel(occasion.id)

    def named(self, make: Callable[[str], object]) -> str:
        make(name := self["new"])
        return name

    def written(self, name: str, text: str) -> Path:
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path


def _doubted(it: Scene) -> str:
    source = it.subject.add_note(it["new"], it["text"])
    key = it.named(lambda key: it.subject.add_note(key, it["text"], sources=[source.id]))
    it.subject.correct_note(source.key, it["text"])
    return key


def _exported(it: Scene) -> Path:
    if not it["archive"].exists():
        it.subject.export(it["archive"])
    return it["archive"]


NEEDS: dict[str, Callable[[Scene], object]] = {
    "MESSAGE": lambda it: cogg.OccasionKind.EXTERNAL_MESSAGE,
    "ANYHOW": lambda it: Requirements(),
    "text": lambda it: next(it.texts),
    "new": lambda it: f"new{next(it.numbers):04}",
    "file": lambda it: it.folder / it["new"],
    "newest": lambda it: it.subject.status().tick,
    "awaited": lambda it: it.subject.submit(it["text"]) and "echo",  # a substrate that has an occasion waiting
    "invoked": lambda it: it.subject.invoke(it["MESSAGE"], it["text"], it["ANYHOW"], awaited=True),
    "admitted": lambda it: it.subject.admit(substrate=it["awaited"]),
    "held": lambda it: it.subject.message("abstain").occasion,
    "action": lambda it: it.subject.message("weigh").action.id,
    "lost": lambda it: it.subject.message("lose") and it.subject.unknown_outcomes()[-1].id,
    "wake": lambda it: it.subject.add_wake(it["text"], after="1d", key="wake").key,
    "watch": lambda it: it.subject.watch(it["text"], when={"event": "backup"}, key="watch").key,
    "turn": lambda it: {"id": it["new"], "at": "2026-01-01", "speaker": "A", "text": it["text"]},
    "turns": lambda it: it.written("turns.jsonl", json.dumps(it["turn"])),
    "note": lambda it: it.subject.add_note(it["new"], it["text"]).key,
    "secret": lambda it: it.named(lambda key: it.subject.add_note(key, f"The word is {key}.")),
    "doubted": _doubted,
    "entity": lambda it: it.named(lambda name: it.subject.claim(name, "colour", "green")),
    "merged": lambda it: it.subject.merge(it["entity"], it["entity"]).id,
    "picture": lambda it: cogg.Attachment("picture.png", _PICTURE + it["text"].encode()),
    "media": lambda it: it.subject.message(attach=[it["picture"]]) and it.subject.media(1).media[0].id,
    "skill": lambda it: it.named(lambda name: it.subject.add_skill(name, f"Do {name}.", family=name)),
    "tried": lambda it: it.subject.open_trial(it["skill"]).name,
    "attempt": lambda it: it.subject.begin_attempt(it["tried"]).id,
    "judged": lambda it: it.subject.withdraw_skill(it["tried"]).name,
    "code": lambda it: it.daemon.sessions.link("").rpartition("=")[2],
    "made": lambda it: it.named(
        lambda name: it.http.post("/v1/subjects", json={"name": name, "substrates": ["echo", "spare"]})
    ),
    "archive": lambda it: it.folder / "physalia.cogg",
    "exported": _exported,
    "unborn": lambda it: it.written(f"{it['new']}/cogg.yaml", it.config.read_text()),
}
