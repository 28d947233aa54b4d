"""The part of a subject that reads and changes its memory."""

from collections.abc import Sequence
from datetime import datetime

from cogg.api.arguments import checked, whole_number
from cogg.api.part import Part
from cogg.kernel import operations
from cogg.kernel.seam.proposal import Note, NoteType
from cogg.kernel.values import Count, Frozen
from cogg.kernel.views import memory
from cogg.kernel.views.memory import Notes, StoredNote


class Request(Frozen):
    type: NoteType | None
    closed: bool
    review: bool
    before: Count | None


class Memory(Part):
    def notes(
        self,
        *,
        limit: int = 100,
        type: NoteType | None = None,
        closed: bool = False,
        review: bool = False,
        before: int | None = None,
    ) -> Notes:
        """The newest notes, each in its current version. With `review`, only those that have lost a source.

        `before` is the number in a note's id, and gives the notes that are older.
        """
        asked = checked(Request, type=type, closed=closed, review=review, before=before)
        return memory.listing(self._core, limit=whole_number("limit", limit), **dict(asked))

    def note_history(self, key: str, *, limit: int | None = None) -> Notes:
        """Every version of a note, or only the newest."""
        return memory.history(self._core, key, limit=None if limit is None else whole_number("limit", limit))

    def add_note(
        self,
        key: str,
        text: str,
        *,
        type: NoteType | str = NoteType.FACT,
        due: datetime | str | None = None,
        pin: bool | None = None,
        sources: Sequence[str] = (),
        any_of: Sequence[str] = (),
    ) -> StoredNote:
        """Write a note, or a new version of one."""
        return self._write_note(
            checked(Note, key=key, text=text, type=type, due=due, sources=sources, any_of=any_of), pin
        )

    def correct_note(self, key: str, text: str) -> StoredNote:
        return self._write_note(checked(Note, key=key, text=text, type=self._note(key).type))

    def pin_note(self, key: str, *, pinned: bool = True) -> StoredNote:
        """Keep a note in every present, word for word. Rules and open tasks always are."""
        note = self._note(key)
        return self._write_note(Note(key=key, text=note.text, type=note.type), pinned)

    def close_note(self, key: str) -> StoredNote:
        """Mark a task as done, or a note as no longer holding. Its history stays."""
        note = self._note(key)
        return self._write_note(Note(key=key, text=note.text, type=note.type, closed=True))

    def revalidate(self, key: str) -> StoredNote:
        """Affirm that a note which needs review still holds, given its sources as they are now."""
        self._note(key)
        operations.revalidate(self._core, key)
        return self._note(key)

    def _note(self, key: str) -> StoredNote:
        return memory.history(self._core, key, limit=1).notes[-1]

    def _write_note(self, note: Note, pin: bool | None = None) -> StoredNote:
        operations.write_note(self._core, note, pin=pin)
        self._changed()
        return self._note(note.key)
