"""Clearing the copies that a database keeps of text that its rows no longer hold. Each step can be run again."""

import shutil

from cogg.kernel.core import Core
from cogg.kernel.memory import index
from cogg.kernel.store import search

_READERS_SECONDS = 4


def indexes(core: Core) -> None:
    with core.write() as tx:
        # Removing an item needs the very terms that it was indexed by, which another stemmer would not give.
        if any(index.problems(tx)):
            index.rebuild(tx)
        search.purge(tx)


def files(core: Core) -> bool:
    """Rewrite the database without its free space, and empty the WAL. False if a reader kept the old pages alive."""
    shutil.rmtree(core.staging_folder, ignore_errors=True)
    return core.database.compact(_READERS_SECONDS)
