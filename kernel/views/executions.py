"""An occasion as an execution: its lineage, its state and what came of it."""

from typing import NamedTuple

from cogg.kernel.core import Core
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Inbox


class Lineage(NamedTuple):
    execution_id: str
    correlation_id: str


def name(subject: str, occasion: int | str) -> str:
    return f"execution:{subject}:{occasion}"


def lineage(core: Core, tx: Tx, row: Inbox) -> Lineage:
    return Lineage(name(core.name, row.id), f"corr:{core.name}:{row.id}")
