"""Revisions: a version of a procedure note, with the family, conditions and tool that complete its behaviour."""

from collections.abc import Sequence
from typing import NamedTuple

from cogg.kernel.chain import log
from cogg.kernel.chain.records import Entry
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError, denied
from cogg.kernel.memory import notes, words
from cogg.kernel.seam import proposal
from cogg.kernel.seam.proposal import NoteType
from cogg.kernel.skills import library
from cogg.kernel.skills.records import Revised, SkillRecord
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx, damaged
from cogg.kernel.store.tables import Note, Revision

_MOST_READ = 100_000  # characters of an occasion


class Scope(NamedTuple):
    family: str
    when: tuple[str, ...] = ()
    tool: str | None = None


def read(tx: Tx, seq: int) -> SkillRecord:
    record = log.at_seq(tx, seq).entry.skill
    if record is None:
        raise damaged(f"record {seq} is not about a skill")
    return record


def append(core: Core, tx: Tx, revision: Revision, record: SkillRecord, entry: Entry | None = None) -> int:
    """Sign a record about a revision, and return its id."""
    entry = entry or Entry()
    entry.skill = record.model_copy(update={"revision": revision.id, "procedure": revision.text})
    core.append(tx, entry)
    return entry.seq


def scope(tx: Tx, revision: Revision) -> Scope:
    revised = read(tx, revision.id).revised
    assert revised
    when = tuple(payloads.read(tx, phrase) for phrase in revised.when)
    return Scope(payloads.read(tx, revised.family), when, payloads.read(tx, revised.tool))


def mentioned(phrases: Sequence[str], text: str) -> list[int]:
    """The places of the phrases whose words are all in the text, in any form that recall would match."""
    heard = set(words.terms(text[:_MOST_READ])) if phrases else set()
    return [place for place, it in enumerate(phrases) if it != payloads.ERASED and _within(words.terms(it), heard)]


def _within(terms: Sequence[str], heard: set[str]) -> bool:
    return bool(terms) and heard.issuperset(terms)


def procedure(tx: Tx, name: str) -> Note:
    note = notes.current(tx, name)
    if note is None or note.closed or note.type != NoteType.PROCEDURE:
        raise unknown(name)
    return note


def is_current(tx: Tx, revision: Revision) -> bool:
    """A revision that was replaced keeps its records and takes late outcomes, but gets no further verdict."""
    note = notes.current(tx, payloads.read(tx, revision.key))
    return bool(note and not note.closed and (now := library.revision_of(tx, note.text)) and now.id == revision.id)


def unknown(name: str) -> ConfigError:
    return ConfigError("UNKNOWN_SKILL", f"There is no skill {name!r}.", action="`cogg skills` lists them.")


def add(core: Core, tx: Tx, name: str, text: str | None, wanted: Scope) -> None:
    """Any change of behaviour is a new revision, which starts unproven. The same behaviour changes nothing."""
    if text is not None:
        if (old := notes.current(tx, name)) and not old.closed and old.type != NoteType.PROCEDURE:
            raise denied("NOT_A_PROCEDURE", f"The note {name!r} is a {old.type}.", "Choose another name.")
        written = proposal.Note(key=name, type=NoteType.PROCEDURE, text=text)
        if (entry := notes.by_host(tx, core.settings, written)).notes:
            core.append(tx, entry)
    note = procedure(tx, name)
    known = library.revision_of(tx, note.text)
    if known is None or scope(tx, known) != wanted:
        _register(core, tx, note, wanted)


def selected(core: Core, tx: Tx, name: str) -> Revision:
    """The current revision. Text that was edited as a note keeps the scope of the revision before it."""
    note = procedure(tx, name)
    if known := library.revision_of(tx, note.text):
        return known
    before = tx.one(library.OF_KEY, key=note.key)
    if before is None or (inherited := scope(tx, before)).family == payloads.ERASED:
        message = f"The procedure {name!r} has no task family, so there is nothing to compare it on."
        raise denied("NO_TASK_FAMILY", message, "Give it one with `cogg skills add NAME --family FAMILY`.")
    return _register(core, tx, note, inherited)


def _register(core: Core, tx: Tx, note: Note, wanted: Scope) -> Revision:
    revised = Revised(
        key=note.key,
        family=payloads.put(tx, wanted.family),
        when=tuple(payloads.put(tx, phrase) for phrase in wanted.when),
        tool=payloads.put(tx, wanted.tool) if wanted.tool else None,
    )
    core.append(tx, Entry(skill=SkillRecord(procedure=note.text, revised=revised)))
    return tx.need(Revision, tx.state.seq)
