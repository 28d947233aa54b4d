"""Reading the chain in batches, with each record's signature checked by the key that was in force."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from cogg.kernel.chain.keys import VerifyingKey
from cogg.kernel.chain.records import Entry
from cogg.kernel.store.tables import Record

_BATCH = 48  # records and payloads together; few enough that they die young, which spares the collector

Batch = list[tuple[Record, Entry | None]]  # None: it cannot be read


class Signers:
    """Follows the subject's key along the chain."""

    def __init__(self) -> None:
        self.trusted: list[str] = []  # the keys that vouch for the whole chain so far, the one in force last
        self.adopted_at: int | None = None  # the tick of the last adoption
        self._tick = 0
        self._key: VerifyingKey | None = None

    def checked(self, rows: Iterator[Record]) -> Iterator[tuple[Batch, list[bool]]]:
        """A signature costs as much as all else in a record, so another thread checks one batch ahead."""
        with ThreadPoolExecutor(1) as helper:
            batch = _batch(rows)
            pending = helper.submit(self._check, batch)
            while batch:
                coming = _batch(rows)
                ready, pending = pending, helper.submit(self._check, coming)
                yield batch, ready.result()
                batch = coming

    def _check(self, batch: Batch) -> list[bool]:
        return [entry is not None and self._accepts(row, entry) for row, entry in batch]

    def _accepts(self, row: Record, entry: Entry) -> bool:
        self._tick = entry.commit.tick if entry.commit else self._tick
        if entry.genesis and self._key is None:
            self._trust(entry.genesis.public_key)
        elif entry.key and entry.key.adopted:
            self.trusted, self.adopted_at = [], self._tick
            self._trust(entry.key.public_key)
        signed = bool(
            self._key and isinstance(row.signature, bytes) and self._key.accepts(row.signature, row.body.encode())
        )
        if entry.key:
            self._trust(entry.key.public_key)
        return signed

    def _trust(self, public_key: str) -> None:
        self._key = VerifyingKey(public_key)
        self.trusted.append(public_key)


def _batch(rows: Iterator[Record]) -> Batch:
    batch, size = [], 0
    for row in rows:
        entry = _parsed(row)
        batch.append((row, entry))
        size += 1 + (len(entry.payloads) if entry else 0)
        if size >= _BATCH:
            break
    return batch


def _parsed(row: Record) -> Entry | None:
    try:
        entry = Entry.model_validate_json(row.body)
        if named := entry.genesis or entry.key:
            VerifyingKey(named.public_key)
    except ValueError:
        return None
    return entry if isinstance(row.body, str) else None
