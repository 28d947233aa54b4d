"""A connection to a Prefect server that fails quickly, and is left alone for a while once it has."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import httpx
from prefect import settings
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.context import SettingsContext, SyncClientContext, get_settings_context
from prefect.exceptions import PrefectException
from prefect.settings.legacy import Setting

from cogg.kernel import clock
from cogg.schedules.address import Address

PAUSE = 30  # seconds for which a server that failed is not asked again
TIMEOUT = 3

FAILURES = (httpx.HTTPError, PrefectException, ValueError)  # what a call to the server can raise

log = logging.getLogger(__name__)


class Link:
    """Safe to share between threads."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._down_until = 0.0
        self._base = get_settings_context()
        updates: dict[Setting, object] = {
            settings.PREFECT_API_URL: address.url,
            settings.PREFECT_SERVER_EPHEMERAL_ENABLED: False,
            settings.PREFECT_CLIENT_MAX_RETRIES: 0,
            settings.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
            settings.PREFECT_LOGGING_TO_API_ENABLED: False,
            settings.PREFECT_WORKER_QUERY_SECONDS: 4,
        }
        if address.auth:
            updates[settings.PREFECT_API_AUTH_STRING] = address.auth
        self._settings = self._base.settings.copy_with_update(updates)
        with self.settings():
            self.client: SyncPrefectClient = get_client({"timeout": TIMEOUT}, sync_client=True)
        self._open = ExitStack()
        self._open.enter_context(self.client)

    @property
    def up(self) -> bool:
        return clock.running() >= self._down_until

    def mark(self, *, up: bool, seconds: float = PAUSE) -> None:
        self._down_until = 0 if up else clock.running() + seconds

    def settings(self) -> SettingsContext:
        """A block in which Prefect's own functions use this server."""
        return SettingsContext(profile=self._base.profile, settings=self._settings)

    @contextmanager
    def trying(self) -> Iterator[None]:
        """A block of calls to the server, which ends quietly at the first that fails."""
        try:
            with self.settings():
                yield
        except FAILURES as error:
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

    def close(self) -> None:
        self._open.close()


def describe(error: BaseException) -> str:
    return f"HTTP {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
