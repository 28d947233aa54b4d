"""What the kernel asks of a database and its transactions. `sqlite` and `postgres` each provide it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar, cast

from cogg.kernel import clock
from cogg.kernel.failures import FailureClass, StoreError
from cogg.kernel.store import statements
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import Row, State

if TYPE_CHECKING:
    from cogg.kernel.store.locks import Phase, TickLock

T = TypeVar("T")
R = TypeVar("R", bound=Row)

BUSY_SECONDS = 60


class Tx(ABC):
    """One transaction. It sees one snapshot and one `now`."""

    def __init__(self) -> None:
        self.now = clock.now()
        self.unsealed: dict[int, str] = {}  # digests of the payloads that the next record will sign
        self._state: State | None = None

    @property
    def state(self) -> State:
        self._state = self._state or self.get(State, 1)
        if self._state is None:
            raise damaged("it has no state row")
        return self._state

    def set_state(self, **values: object) -> None:
        self._state = cast(Any, self.state)._replace(**values)
        self.update(State, 1, **values)

    @abstractmethod
    def each(self, sql: Sql[T], /, **parameters: object) -> Iterator[T]:
        """Rows are fetched as they are asked for."""

    def all(self, sql: Sql[T], /, **parameters: object) -> list[T]:
        return list(self.each(sql, **parameters))

    @abstractmethod
    def tuples(self, sql: Sql[Any], /, **parameters: object) -> list[Any]:
        """All rows, as the driver gives them."""

    @abstractmethod
    def one(self, sql: Sql[T], /, **parameters: object) -> T | None: ...

    @abstractmethod
    def scalar(self, sql: Sql[Any], /, **parameters: object) -> Any: ...

    @abstractmethod
    def run(self, sql: Sql[None], /, **parameters: object) -> int:
        """Run a write, and return the number of rows that it changed."""

    @abstractmethod
    def run_many(self, sql: Sql[None], rows: Iterable[Mapping[str, object]], /) -> None: ...

    @abstractmethod
    def insert(self, model: type[Row], /, **values: object) -> int:
        """A key that is left out becomes the highest so far plus one, and is returned."""

    @abstractmethod
    def create(self, models: Iterable[type[Row]]) -> None:
        """Make these tables and their indexes."""

    @property
    @abstractmethod
    def process(self) -> int:
        """This process, by a number that no other has had. On SQLite, only a write transaction may ask."""

    @abstractmethod
    def is_alive(self, process: int) -> bool:
        """Whether it still holds the lock that stands for it, which it loses when it dies or closes the store."""

    def get(self, model: type[R], key: object, /) -> R | None:
        row: R | None = self.one(statements.getting(model), primary_key=key)
        return row

    def need(self, model: type[R], key: object, /) -> R:
        """A row that other rows name."""
        row = self.get(model, key)
        if row is None:
            raise damaged(f"{model.__name__.lower()} {key} is missing")
        return row

    def insert_many(self, model: type[Row], rows: Iterable[Mapping[str, object]], /) -> None:
        sql, defaults = statements.inserting(model)
        self.run_many(sql, ({**defaults, **row} for row in rows))

    def update(self, model: type[Row], key: object, /, **values: object) -> None:
        self.run(statements.updating(model, tuple(values)), primary_key=key, **values)

    def delete(self, model: type[Row], key: object, /) -> None:
        self.run(statements.deleting(model), primary_key=key)


class Database(ABC):
    """The store of one subject, or the ledger. Threads share it, writers take turns, and a commit is durable."""

    where: str  # for messages
    on_server = False  # other machines may use it
    beyond_erasure: tuple[str, ...] = ()  # the copies that `compact` cannot clear

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def creating(self, models: Iterable[type[Row]]) -> AbstractContextManager[Tx]:
        """It appears with these tables and what the block wrote, or not at all. The caller keeps other creators out."""

    @abstractmethod
    def open(self) -> None:
        """Bring it up to this release's format, and keep migrations out until `close`. A repeat costs nothing."""

    @abstractmethod
    def transaction(self, *, write: bool = False) -> AbstractContextManager[Tx]: ...

    @abstractmethod
    def locked(self, name: str, cancelled: Callable[[], bool] = bool) -> AbstractContextManager[object]:
        """Hold a lock that keeps out every other thread and process, and that dies with its own."""

    @abstractmethod
    def tick_lock(self, cancelled: Callable[[], bool] = bool) -> AbstractContextManager["TickLock"]: ...

    @abstractmethod
    def phase(self) -> "Phase":
        """What is being done under the tick lock, read without waiting or creating anything."""

    def is_warm_elsewhere(self) -> bool:
        """Whether another live worker is known to have ticked the subject last, and so to have its context."""
        return False

    @abstractmethod
    def compact(self, patience: float) -> bool:
        """Rewrite its files with only what the rows hold. False if a reader outlasted our patience."""

    @abstractmethod
    def close(self) -> None: ...


def damaged(problem: str) -> StoreError:
    return StoreError(
        FailureClass.INTERNAL_ERROR,
        "STORE_DAMAGED",
        f"The subject's store is damaged: {problem}.",
        action="Run `cogg verify` to see what is wrong.",
    )


def unwritable(where: object, problem: object) -> StoreError:
    return StoreError(
        FailureClass.RESOURCE_EXHAUSTED,
        "STORE_UNWRITABLE",
        f"Cannot write to {where}: {problem}. The step was not stored, and nothing before it is lost.",
        action="Free disk space or fix the permissions, then try again.",
    )


def busy(where: str) -> StoreError:
    message = f"Another program has kept {where} locked for {BUSY_SECONDS} seconds."
    return StoreError(FailureClass.RESOURCE_EXHAUSTED, "STORE_BUSY", message, retry_after=1)
