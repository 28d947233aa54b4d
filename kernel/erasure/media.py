"""What forgetting takes along. A file, its hash, its names, its observation and its notes stay or go together."""

from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa

from cogg.kernel.perception import admitting, files
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Attempt, File, Inbox, Note, Payload, table

CONTENTS = sa.select(table(File).c.content)  # these payloads are base64, in which any short text turns up by chance

_attempt = table(Attempt)
_SHOWN = Sql[Attempt](sa.select(_attempt).where(_attempt.c.occasion == param("id"), _attempt.c.evidence.is_not(None)))


def follow(tx: Tx, going: set[int], *, with_messages: bool) -> int:
    """Add every part of each file that is losing one, or on request its message. Return how many files that is."""
    parts: dict[int, set[int]] = defaultdict(set)
    causes: dict[int, set[int]] = defaultdict(set)
    for file in tx.all(files.EVERY):
        if not tx.need(Payload, file.hash).salt:
            continue
        row = tx.need(Inbox, file.occasion)
        own = {it for it in (file.name, file.hash, file.content, file.observation, file.problem) if it}
        own.update(_note_parts(tx, file))
        message = {row.text} if row.text else set()
        # A message that is still waiting goes too, so that no tick in flight can commit what it has read of the file.
        parts[file.hash] |= own | {it.evidence for it in tx.each(_SHOWN, id=row.id) if it.evidence}
        parts[file.hash] |= message if row.open else set()
        causes[file.hash] |= own | (message if with_messages or row.open else set())
    count = 0
    while hit := [digest for digest, payloads in causes.items() if not going.isdisjoint(payloads)]:
        count += len(hit)
        for digest in hit:
            going |= parts[digest]
            del causes[digest]
    return count


def _note_parts(tx: Tx, file: File) -> Iterator[int]:
    for item in admitting.notes_of(file):
        note = tx.need(Note, item)
        yield from (note.text, note.key)
