"""Finding a form of request that a server takes, and remembering it in the data directory."""

import contextlib
import hashlib
import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cogg.kernel import clock
from cogg.kernel.values import Frozen

# After this the best form is tried again, in case the server has learned it.
REMEMBER_FOR = 30 * clock.DAY

Form = dict[str, str]  # a way for each choice, by the choice's name


@dataclass(frozen=True, slots=True)
class Choice:
    """One thing that servers want written in different ways."""

    name: str
    ways: tuple[str, ...]  # best first
    complaint: str  # a pattern that the refusal of a way matches


class _Remembered(Frozen):
    at: int
    form: Form


class Forms:
    def __init__(self, choices: Iterable[Choice], data_dir: Path, server: str) -> None:
        self._choices = tuple(choices)
        self._path = data_dir / "servers" / f"{hashlib.sha256(server.encode()).hexdigest()[:32]}.json"
        self._known: _Remembered | None = None

    def first(self) -> Form:
        if self._known is None:
            with contextlib.suppress(OSError, ValueError):  # losing the file costs a refused request or two
                self._known = _Remembered.model_validate_json(self._path.read_bytes())
        known = self._known.form if self._known and clock.now() - self._known.at < REMEMBER_FOR else {}
        return {c.name: known[c.name] if known.get(c.name) in c.ways else c.ways[0] for c in self._choices}

    def after(self, refused: list[Form], complaint: str) -> Form | None:
        """The last refused form with another way for what the server complains of, or None if none is left."""
        named = [(found.start(), c) for c in self._choices if (found := re.search(c.complaint, complaint, re.I))]
        # What is named first is the objection. The rest may be an echo of the request.
        for _, choice in sorted(named, key=lambda pair: pair[0]):
            for way in choice.ways:
                if all(earlier[choice.name] != way for earlier in refused):
                    return refused[-1] | {choice.name: way}
        return None

    def remember(self, form: Form) -> None:
        self._known = _Remembered(at=clock.now(), form=form)
        draft = self._path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # an answer that was paid for must not be lost over this
            self._path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            try:
                draft.write_text(self._known.model_dump_json())
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)
