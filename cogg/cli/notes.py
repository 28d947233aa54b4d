"""`cogg memory`: reviewing and changing notes."""

from typing import Annotated

from cyclopts import App, Parameter

from cogg.cli import output
from cogg.cli.options import DEFAULTS, Options
from cogg.kernel.seam.proposal import NoteType
from cogg.kernel.views.memory import Notes, StoredNote

memory = App(name="memory", help="List the subject's notes.")

Key = Annotated[str, Parameter(help="The note's key.")]
Text = Annotated[str, Parameter(help="What the note says.")]


@memory.default
@memory.command(name="list")
def list_notes(
    *,
    limit: Annotated[int, Parameter(help="How many of the newest notes.")] = 100,
    type: Annotated[NoteType | None, Parameter(help="Only notes of this type.")] = None,
    closed: Annotated[bool, Parameter(help="Closed notes too.", show_default=False)] = False,
    review: Annotated[bool, Parameter(help="Only notes that have lost a source.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """List the notes, each in its current version."""
    with options.open() as subject:
        return output.show(subject.notes(limit=limit, type=type, closed=closed, review=review), _notes)


@memory.command
def history(key: Key, /, *, options: Options = DEFAULTS) -> int:
    """Show every version of a note."""
    with options.open() as subject:
        return output.show(subject.note_history(key), _notes)


@memory.command
def add(
    key: Key,
    text: Text,
    /,
    *,
    type: Annotated[NoteType, Parameter(help="Rules and open tasks are in every present.")] = NoteType.FACT,
    due: Annotated[str | None, Parameter(help="A task's deadline, such as `2027-03-01T09:00`.")] = None,
    pin: Annotated[bool, Parameter(help="Keep it in every present.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """Write a note."""
    with options.open() as subject:
        return output.show(subject.add_note(key, text, type=type, due=due, pin=pin or None), _note)


@memory.command
def correct(key: Key, text: Text, /, *, options: Options = DEFAULTS) -> int:
    """Write a new version of a note."""
    with options.open() as subject:
        return output.show(subject.correct_note(key, text), _note)


@memory.command
def pin(
    key: Key,
    /,
    *,
    off: Annotated[bool, Parameter(help="Unpin it.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """Keep a note in every present, word for word."""
    with options.open() as subject:
        return output.show(subject.pin_note(key, pinned=not off), _note)


@memory.command
def close(key: Key, /, *, options: Options = DEFAULTS) -> int:
    """Mark a task as done, or a note as no longer holding."""
    with options.open() as subject:
        return output.show(subject.close_note(key), _note)


@memory.command
def revalidate(key: Key, /, *, options: Options = DEFAULTS) -> int:
    """Affirm that a note which needs review still holds, given its sources as they are now."""
    with options.open() as subject:
        return output.show(subject.revalidate(key), _note)


def _notes(found: Notes) -> None:
    for note in found.notes:
        _note(note)
    if not found.notes:
        output.line("There are no notes.")


def _note(note: StoredNote) -> None:
    marks = [note.id, note.type, f"version {note.version}", output.when(note.at), f"from the {note.by}"]
    marks += [mark for mark in ("inferred", "pinned", "closed") if getattr(note, mark)]
    marks += [doubt.replace("_", " ") for doubt in note.doubts]
    if note.due:
        marks.append(f"due {output.when(note.due)}")
    if note.sources:
        marks.append(f"cites {output.brief(' '.join(note.sources), 40)}")
    output.line((note.key, "bold"), "  ", note.text)
    output.line((f"  {' · '.join(marks)}", "dim"))
    if note.omissions:
        output.line((f"  Leaves out: {note.omissions}", "dim"))
