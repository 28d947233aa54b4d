"""The part of a subject that searches its memory, and adds other conversations to it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import BufferedReader
from pathlib import Path

from cogg.api import texts, transcripts
from cogg.api.arguments import whole_number
from cogg.api.part import Part
from cogg.kernel.beliefs import standing
from cogg.kernel.beliefs.reading import Reading
from cogg.kernel.failures import CoggError, ConfigError, unreadable
from cogg.kernel.memory import importing, recall, vectors
from cogg.kernel.memory.importing import Imported, Said
from cogg.kernel.seam.embedder import Embedder
from cogg.kernel.seam.present import Item
from cogg.kernel.store import search
from cogg.kernel.values import Frozen, Progress

BACKLOG = 3000  # the most items that a recall embeds before it answers


class Recalled(Frozen):
    items: tuple[Item, ...] = ()  # best first
    semantic: bool = False  # embeddings were at hand
    warning: str | None = None  # why they were not, if they should have been


class Recall(Part):
    def recall(self, query: str, limit: int = 10, *, embed: bool = True) -> Recalled:
        """The turns and notes that bear on the query. If none do, there are none.

        Missing embeddings are made first. With `embed=False`, what has none yet is found by its words alone.
        """
        limit = min(whole_number("limit", limit), recall.MOST)
        if not isinstance(query, str):
            raise ConfigError("INVALID_ARGUMENT", "`query` must be a string.")
        if not self._core.born:
            return Recalled()
        embedder, warning = self._ready_embedder(embed)
        text, zone = query.encode(errors="replace").decode(), self._core.settings.zone
        with self._core.read() as tx:
            found = recall.recall(tx, text, zone, limit=limit, embedder=embedder)
            kept = standing.recalled(Reading(tx), found, zone)[:limit]
        return Recalled(items=kept, semantic=embedder is not None, warning=warning)

    def embed(self, *, stop: Callable[[], bool] = bool, progress: Progress | None = None) -> int:
        """Make the embeddings that are missing, until `stop` says so, and return how many. Ticks go on meanwhile.

        Where embeddings are off or not installed, it does nothing.
        """
        embedder = self._assembly.embedder()
        if embedder is None or not self._unembedded():
            return 0
        return vectors.catch_up(self._core.database, embedder, stop=stop, progress=progress)

    def import_turns(self, rows: Iterable[Mapping[str, object]], *, progress: Progress | None = None) -> Imported:
        """Remember turns, each with `id`, `at`, `speaker` and `text`. One that is here already is skipped.

        Rows are stored in batches as they are read, so some may have been stored when a bad one is refused.
        """
        if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
            raise ConfigError("INVALID_ARGUMENT", "`rows` must be a list of turns. For a file, use `import_file`.")
        placed = ((f"Row {number:,}", row) for number, row in enumerate(rows, 1))
        said = transcripts.checked(placed, self._core.settings.zone)
        return importing.run(self._core, _reporting(said, progress, lambda count: (count, None)))

    def import_file(self, path: texts.File, *, progress: Progress | None = None) -> Imported:
        """Import JSON Lines, or a ChatGPT export's conversations.json. A file with a mistake in it stores nothing."""
        try:
            file = Path(path).open("rb")  # noqa: SIM115 (only a failure to open it is the file's)
        except OSError as error:
            raise unreadable(path, error) from None
        with file:
            if not file.seekable():  # a pipe can be read only once
                return importing.run(self._core, self._read(file, path, progress, lambda count: (count, None)))
            # Checking takes about a fifth of the time.
            size = os.fstat(file.fileno()).st_size
            deque(self._read(file, path, progress, lambda _: (file.tell(), 5 * size)), maxlen=0)
            file.seek(0)
            rows = self._read(file, path, progress, lambda _: (size + 4 * file.tell(), 5 * size))
            return importing.run(self._core, rows)

    def _read(
        self,
        file: BufferedReader,
        path: texts.File,
        progress: Progress | None,
        position: Callable[[int], tuple[int, int | None]],
    ) -> Iterator[Said]:
        said = transcripts.checked(transcripts.read(file, str(path)), self._core.settings.zone)
        return _reporting(said, progress, position)

    def _unembedded(self) -> int:
        if not self._core.born:
            return 0
        with self._core.read() as tx:
            return search.count_without_vectors(tx)

    def _ready_embedder(self, embed: bool) -> tuple[Embedder | None, str | None]:
        embedder = self._assembly.embedder()
        if embedder is None:
            return None, None
        if (missing := self._unembedded()) > BACKLOG:
            return None, f"{missing:,} items have no embeddings yet. `cogg recall --embed` makes them."
        try:
            embedder.load()
            if embed:
                vectors.catch_up(self._core.database, embedder)
        except CoggError as error:
            if self._core.embedder:  # cogg.yaml asks for them
                raise
            return None, str(error)
        return embedder, None


def _reporting(
    rows: Iterable[Said], progress: Progress | None, position: Callable[[int], tuple[int, int | None]]
) -> Iterator[Said]:
    count = 0
    for count, row in enumerate(rows, 1):
        yield row
        if progress and count % 500 == 0:
            progress(*position(count))
    if progress:
        progress(*position(count))
