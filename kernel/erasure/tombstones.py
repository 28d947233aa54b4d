"""Keeping an imported turn out after even its id has been erased."""

import hashlib

from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Tombstone


def tombstone(tx: Tx, source_id: str) -> str:
    return hashlib.sha256(f"{tx.state.genesis} {source_id}".encode()).hexdigest()[:24]


def is_buried(tx: Tx, source_id: str) -> bool:
    return bool(tx.state.epoch) and tx.get(Tombstone, tombstone(tx, source_id)) is not None
