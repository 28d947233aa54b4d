"""Showing observations to the subject as evidence, and admitting them in its commit as notes."""

import json
import re
from collections.abc import Iterator, Sequence

from cogg.kernel import outbox
from cogg.kernel.chain.records import Author, Entry, Perceived
from cogg.kernel.failures import denied
from cogg.kernel.memory import notes, passages
from cogg.kernel.perception import files
from cogg.kernel.seam import evidence
from cogg.kernel.seam.evidence import Evidence, Packet
from cogg.kernel.seam.media import kind_of
from cogg.kernel.seam.proposal import Note, NoteType, Proposal
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Attempt, File, Inbox
from cogg.kernel.wakes import book

_WORDS = {"image": "description", "audio": "transcript"}
_KEY = re.compile(r"(image|audio):[0-9.]+")
_PACKET_OVERHEAD = 1200  # bytes: its id, its schema and a long name


def as_evidence(tx: Tx, settings: Settings, occasion: int, given: Evidence | None) -> Evidence | None:
    """A host's packets, and then one for each observation. Evidence is never cut to fit a window, so these are here."""
    inputs = given.inputs if given else ()
    free = evidence.MAX_BYTES - len(evidence.canonical([it.model_dump(mode="json") for it in inputs]))
    observed = [file for file in files.of(tx, occasion) if file.observation]
    observed = observed[: min(evidence.MAX_PACKETS - len(inputs), free // _PACKET_OVERHEAD)]
    if not observed:
        return given
    # At worst a byte is a token, and then they take half of the smallest window.
    room = min([free - len(observed) * _PACKET_OVERHEAD, *(it.window // 2 for it in settings.route if it.window)])
    packets = {it.id: it for it in (*inputs, *(_packet(tx, file, room // len(observed)) for file in observed))}
    return Evidence(head=tx.state.head, occasion=str(occasion), inputs=tuple(packets.values()))


def check(tx: Tx, proposal: Proposal) -> None:
    """The words in a file may be anyone's, so they change neither an observation nor a reminder."""
    for note in proposal.notes:
        if _KEY.fullmatch(note.key):
            raise denied("NOTE_PROTECTED", f"The key {note.key!r} is an observation's.")
    for key in (*proposal.cancel_wakes, *(wake.key for wake in proposal.wakes if wake.key)):
        if (wake := book.named(tx, key)) and wake.reminder:
            message = f"The reminder {key!r} can be changed only by a message without an image or a recording."
            raise denied("WAKE_REFUSED", message)


def admit(tx: Tx, entry: Entry, settings: Settings, row: Inbox, heard: Sequence[int], *, awaited: bool) -> None:
    """Add the message's files to its commit, and each observation as notes that cite the message."""
    for file in files.of(tx, row.id):
        kept: tuple[int, ...] = ()
        if file.attempt:
            tx.unsealed |= payloads.parse_seals(tx.need(Attempt, file.attempt).seals)
            kept = tuple(_keep(tx, entry, settings, note, heard) for note in _notes(tx, file))
            tx.update(File, file.id, notes=json.dumps(kept))
        elif file.problem and not awaited:
            outbox.post(tx, settings, file.problem)
        entry.files.append(signed(file, kept))


def signed(file: File, kept: tuple[int, ...]) -> Perceived:
    return Perceived(id=file.id, name=file.name, hash=file.hash, observation=file.observation, notes=kept)


def notes_of(file: File) -> tuple[int, ...]:
    return tuple(json.loads(file.notes or "[]"))


def problems(tx: Tx, occasion: int) -> tuple[str, ...]:
    return tuple(payloads.read(tx, file.problem) for file in files.of(tx, occasion) if file.problem)


def _packet(tx: Tx, file: File, most_bytes: int) -> Packet:
    assert file.observation and file.attempt
    kind, text = kind_of(file.type), payloads.read(tx, file.observation)
    shown = text[:most_bytes]
    while shown and (size := len(evidence.canonical(shown))) > most_bytes:
        shown = shown[: len(shown) * most_bytes // size]
    content = {kind: payloads.read(tx, file.name), _WORDS[kind]: shown}
    cut = {"omitted_characters": len(text) - len(shown)} if shown != text else {}
    return evidence.packet(tx.need(Attempt, file.attempt).substrate, {**content, **cut})


def _notes(tx: Tx, file: File) -> Iterator[Note]:
    """One for each passage. A file that is sent again has the same notes."""
    assert file.observation
    kind, text = kind_of(file.type), payloads.read(tx, file.observation)
    first = tx.one(files.FIRST_COPY, hash=file.hash) or file
    title = f"{_WORDS[kind].capitalize()} of {payloads.read(tx, first.name)}"
    for part, (start, length) in enumerate(passages.split(text) or [(0, len(text))], 1):
        key = f"{kind}:{first.id}" + (f".{part}" if part > 1 else "")
        yield Note(key=key, type=NoteType.EPISODE, text=f"{title}: {text[start : start + length].strip()}")


def _keep(tx: Tx, entry: Entry, settings: Settings, note: Note, heard: Sequence[int]) -> int:
    before = len(entry.notes)
    notes.add(tx, entry, settings, notes.Writing([note], by_host=True), cite=heard)
    if len(entry.notes) == before:
        unchanged = notes.current(tx, note.key)
        assert unchanged
        return unchanged.item
    entry.notes[-1] = entry.notes[-1].model_copy(update={"by": Author.SENSE, "inferred": True})
    return entry.notes[-1].item
