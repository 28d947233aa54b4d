"""Where a project's subjects are stored: in its data directory, or on the PostgreSQL server that it names."""

import os
from typing import TYPE_CHECKING

from cogg.flows.config.load import Project
from cogg.kernel.budgets.ledger import Ledger
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.settings import Settings

if TYPE_CHECKING:
    from cogg.kernel.store.postgres.server import Server


class Stores:
    def __init__(self, project: Project) -> None:
        self._project, runtime = project, project.config.runtime
        self._keys_dir = project.root / os.path.expanduser(runtime.keys_dir) if runtime.keys_dir else None  # noqa: PTH111
        self.server = _server(runtime.database, runtime.worker_timeout.total_seconds()) if runtime.database else None
        self.ledger = Ledger(project.data_dir, self.server)

    def core(self, name: str, settings: Settings) -> Core:
        return Core(name, self._project.data_dir, settings, self.ledger, self.server, self._keys_dir)

    def check_unmoved(self, project: Project) -> None:
        before, after = _places(self._project), _places(project)
        if moved := [name for name in before if before[name] != after[name]]:
            raise ConfigError("RESTART_NEEDED", f"`runtime.{moved[0]}` cannot change while cogg runs.")

    def close(self) -> None:
        self.ledger.close()
        if self.server:
            self.server.close()


def _places(project: Project) -> dict[str, object]:
    fixed = project.config.runtime.model_dump(include={"database", "worker_timeout", "keys_dir"})
    return {"data_dir": project.data_dir, **fixed}


def _server(url: str, timeout: float) -> "Server":
    try:
        from cogg.kernel.store.postgres.server import Server
    except ImportError as error:
        message = f"`runtime.database` needs the PostgreSQL driver: {error}."
        raise ConfigError("EXTRA_MISSING", message, action="Run `pip install 'cogg[postgres]'`.") from None
    return Server(url, timeout)
