"""A connection to a Prefect server that fails quickly, and is left alone for a while once it has."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus

import httpx
from prefect.client.base import ServerType
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.context import SettingsContext, SyncClientContext, get_settings_context
from prefect.events.clients import PrefectEventsClient
from prefect.events.worker import EventsWorker
from prefect.exceptions import PrefectException

from cogg.kernel import clock
from cogg.kernel.failures import CoggError
from cogg.schedules.address import Address

PAUSE = 30  # seconds for which a server that failed is not asked again
TIMEOUT = 10

FAILURES = (httpx.HTTPError, PrefectException, ValueError)  # what a call to the server can raise

log = logging.getLogger(__name__)


class Link:
    """Safe to share between threads."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._down_until = 0.0
        self._base = get_settings_context()
        self._patient = self._base.settings.copy_with_update(
            {
                "api.url": address.url,
                "api.auth_string": address.auth or self._base.settings.api.auth_string,
                "server.ephemeral.enabled": False,
                "client.server_version_check_enabled": False,
                "logging.to_api.enabled": False,
                "worker.query_seconds": 5,
            }
        )
        self._hasty = self._patient.copy_with_update({"client.max_retries": 0})
        with self.settings():
            self.client: SyncPrefectClient = get_client({"timeout": TIMEOUT, "auth": _AgainIfBusy()}, sync_client=True)
        self._open = ExitStack()
        self._open.enter_context(self.client)

    @property
    def up(self) -> bool:
        return clock.running() >= self._down_until

    def mark(self, *, up: bool, seconds: float = PAUSE) -> None:
        self._down_until = 0 if up else clock.running() + seconds

    def settings(self, *, patient: bool = False) -> SettingsContext:
        """A block in which Prefect's own functions use this server. If patient, they retry for a minute."""
        return SettingsContext(profile=self._base.profile, settings=self._patient if patient else self._hasty)

    @contextmanager
    def trying(self) -> Iterator[None]:
        """A block of calls to the server, which ends quietly at the first that fails in any way."""
        try:
            with self.settings():
                yield
        except CoggError:
            raise
        except Exception as error:
            if self.up:
                log.warning("Prefect at %s failed (%s). Ticks go on directly.", self.address.url, describe(error))
                self.mark(up=False)

    @contextmanager
    def serving_tasks(self) -> Iterator[None]:
        """Lend the open client to the task engine, which would otherwise build one for each task."""
        token = SyncClientContext.__var__.set(SyncClientContext.model_construct(client=self.client))
        try:
            with self.settings():
                yield
        finally:
            SyncClientContext.__var__.reset(token)

    def give_up_on_events_quickly(self) -> None:
        """By default each event is retried for seconds, so a server's death would hold up this process's exit.

        It binds the whole process, so it is for one that uses Prefect through cogg alone.
        """
        if self.client.server_type is not ServerType.CLOUD:
            EventsWorker.set_client_override(PrefectEventsClient, reconnection_attempts=1)

    def close(self) -> None:
        self._open.close()


class _AgainIfBusy(httpx.Auth):
    """A server on SQLite answers 503 when two writes meet, and Prefect's own retry would wait two seconds."""

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        for pause in (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2):
            if (yield request).status_code != HTTPStatus.SERVICE_UNAVAILABLE:
                return
            time.sleep(pause)
        yield request


def describe(error: BaseException) -> str:
    return f"HTTP {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
