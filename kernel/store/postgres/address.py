"""Reaching the server. This is the one place that has its password, and that translates the driver's errors."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from cogg.kernel.failures import CoggError, ConfigError, FailureClass, StoreError
from cogg.kernel.store.database import busy, damaged, unwritable
from cogg.kernel.values import VARIABLE

Connection = psycopg.Connection[Any]

_OLDEST = 14  # the first with `idle_session_timeout`
_DRIVER = re.compile(r"^postgres(ql)?\+\w+://")  # as SQLAlchemy and Prefect write it
_RESTART_TRIES, _RESTART_PAUSE = 40, 0.25
_DEFAULTS: dict[str, Any] = {
    "application_name": "cogg",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}


class Address:
    """`runtime.database`. Its variables are read at each connection, and are never kept."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._answered = False

    def connect(self) -> Connection:
        """A server that answered last time is given 10 s to come back from a restart."""
        tries = _RESTART_TRIES if self._answered else 1
        while True:
            try:
                connection = psycopg.connect(autocommit=True, **self._options())
                break
            except psycopg.Error as error:
                problem = " ".join(str(error).partition("\n")[0].split())
            if not (tries := tries - 1):
                self._answered = False
                # Outside the handler, since the driver's error holds the password.
                raise unreachable(f"Cannot connect to PostgreSQL: {problem.removeprefix('connection failed: ')}.")
            time.sleep(_RESTART_PAUSE)
        info = connection.info
        if info.server_version < _OLDEST * 10_000 or info.parameter_status("server_encoding") != "UTF8":
            connection.close()
            raise _unusable(f"cogg needs PostgreSQL {_OLDEST} or newer, and a database with the encoding UTF8")
        self._answered = True
        return connection

    def _options(self) -> dict[str, Any]:
        if unset := [name for name in VARIABLE.findall(self._url) if not os.environ.get(name)]:
            raise _unusable(f"the environment variable {unset[0]} is not set")
        whole = VARIABLE.fullmatch(self._url)
        try:
            url = os.environ[whole[1]] if whole else VARIABLE.sub(_filled, self._url)
            given = conninfo_to_dict(_DRIVER.sub("postgresql://", url))
        except (psycopg.Error, ValueError):
            given = None
        # A password with a bare `@` or `/` spills into these, which errors quote.
        if given is None or any("@" in str(given.get(part)) for part in ("host", "port", "dbname")):
            raise _unusable("it is not a URL like postgresql://user:${PASSWORD}@host/database")
        return _DEFAULTS | given | {"client_encoding": "UTF8"}


@contextmanager
def translating(where: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        translated = _translated(error, where)
    else:
        return
    raise translated


def is_lost(error: psycopg.Error) -> bool:
    """Whether the connection is gone: the server stopped, ended the session, or cannot be reached."""
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(("08", "57P", "25P03"))


def unreachable(message: str) -> StoreError:
    action = "Check the server and `runtime.database`, then try again."
    return StoreError(FailureClass.DEPENDENCY_FAILED, "STORE_UNREACHABLE", message, action=action, retry_after=5)


def _filled(variable: re.Match[str]) -> str:
    """A variable's value, escaped. One that stands for the host may bring its port."""
    is_host = variable.string[: variable.start()].endswith("@")
    return quote(os.environ[variable[1]], safe=":,[]" if is_host else "")


def _translated(error: psycopg.Error, where: str) -> CoggError:
    state, problem = error.sqlstate or "", error.diag.message_primary or str(error).partition("\n")[0]
    if is_lost(error):
        return unreachable("The connection to PostgreSQL was lost. The step was stored whole, or not at all.")
    if state == "42501":
        return _unusable(f"{problem}. Connect as the role that owns the database and cogg's schemas in it")
    if state.startswith(("53", "58", "25006")):  # resources, I/O, a read-only replica
        return unwritable(where, problem)
    if state in ("55P03", "40P01", "57014"):
        return busy(where)
    return damaged(f"{problem} ({where})")


def _unusable(problem: str) -> ConfigError:
    return ConfigError("INVALID_DATABASE", f"`runtime.database` cannot be used: {problem}.")
