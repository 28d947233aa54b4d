"""One session with an MCP server, and the one place where the SDK's errors become cogg's. It runs on a `Loop`."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.tools import ToolError, ToolResult
from cogg.substrates.tools import loop, transports
from cogg.substrates.tools.content import text_of
from cogg.substrates.tools.settings import McpSettings
from cogg.substrates.tools.variables import Secrets

KEY_IN_META = "cogg/idempotency-key"
SESSION_GONE = "SESSION_GONE"
MAX_TOOLS = 2_000
RELIST_SECONDS = 300
# The SDK gives these codes to a reply that was lost or unreadable, so they say nothing of the effect.
_NO_VERDICT = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR, types.INVALID_REQUEST)
_TURNED_AWAY = (401, 403, 404, 405, 413, 429)


class Connection:
    def __init__(self, name: str, settings: McpSettings, root: Path) -> None:
        self.tools: tuple[types.Tool, ...] = ()
        self.secrets = Secrets()
        self._name, self._settings, self._root = name, settings, root
        self._said = transports.LastWords()
        self._client: Client | None = None
        self._calls = 0
        self._stale = asyncio.Event()
        self._ready = asyncio.Event()

    @property
    def open(self) -> bool:
        return self._client is not None

    async def start(self) -> None:
        _keep_out_of_logs()
        statuses = transports.record_statuses()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + self._settings.start_timeout.total_seconds())
        self._task = asyncio.create_task(self._hold())
        self._task.add_done_callback(lambda _: self._ready.set())
        try:
            await self._ready.wait()
        except asyncio.CancelledError:
            self._end()
            raise
        if not self.open:
            problem = self._explain(await self._task, statuses)
            said = self.secrets.hide(str(self._said)).strip().splitlines()[-3:]
            message = f"The MCP server {self._name} cannot be used: {problem}."
            message += f" It said: {' / '.join(line.strip() for line in said)[-500:]}" if said else ""
            action = f"Check `tools.{self._name}` in cogg.yaml."
            raise ToolError(FailureClass.CAPABILITY_UNAVAILABLE, "TOOL_UNAVAILABLE", message, action=action, sent=False)
        self._said.stop()

    async def call(self, tool: str, args: Mapping[str, Any], key: str) -> ToolResult:
        if not (client := self._client):
            raise self._failure(SESSION_GONE, "the connection was closed", sent=False)
        statuses = transports.record_statuses()
        meta: Any = {KEY_IN_META: key}
        self._calls += 1
        try:
            # Not `client.call_tool`, which sends a call again when the server asks it to.
            result = await client.session.call_tool(tool, dict(args), meta=meta, allow_input_required=True)
        except asyncio.CancelledError:
            self._stale.set()  # to find out whether the server hangs
            raise
        except Exception as error:
            return self._verdict(error, statuses)
        finally:
            self._calls -= 1
        if not isinstance(result, types.CallToolResult):
            return ToolResult("The tool asks for further input, which cogg cannot give.", failed=True)
        return ToolResult(self.secrets.hide(text_of(result)), failed=result.is_error)

    async def close(self) -> None:
        self._end()
        await asyncio.wait([self._task])

    def _end(self) -> None:
        self._client = None
        self._scope.cancel()

    async def _hold(self) -> Exception | None:
        """The SDK's contexts must be entered and left by one task. Gives the error that ended them, if any."""
        try:
            with self._scope:
                transport = self._transport()
                async with Client(
                    transport, message_handler=self._heard, validate_tool_results=False, cache=None
                ) as client:
                    self.tools = await _listed(client)
                    self._client, self._scope.deadline = client, float("inf")
                    self._ready.set()
                    while self.open:
                        await self._refresh(client)
        except Exception as error:
            return error
        finally:
            self._client = None
        return None

    async def _refresh(self, client: Client) -> None:
        with anyio.move_on_after(RELIST_SECONDS):
            await self._stale.wait()
        self._stale.clear()
        transports.record_statuses()
        try:
            with anyio.fail_after(self._settings.timeout.total_seconds()):
                self.tools = await _listed(client)
        except Exception:
            if not self._calls:  # a server may well do one thing at a time
                self._end()
        await anyio.sleep(0.2)  # a server may announce a change in answer to each listing

    async def _heard(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    @contextlib.asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        """Notices a server's end when it happens, so that the next call is not lost to it."""
        if self._settings.url:
            opened = transports.http(self._settings, self.secrets)
        else:
            opened = transports.stdio(self._settings, self._root, self.secrets, self._said)
        relayed, incoming = anyio.create_memory_object_stream[object]()

        async def relay(source: AsyncIterator[object]) -> None:
            with relayed, contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in source:
                    await relayed.send(message)
            self._client = None
            self._stale.set()

        with relayed, incoming:
            async with opened as (source, outgoing), anyio.create_task_group() as group:
                group.start_soon(relay, source)
                yield incoming, outgoing
                group.cancel_scope.cancel()

    def _verdict(self, error: Exception, statuses: list[int]) -> ToolResult:
        """The server's own refusal is a result. Anything else raises, as unsent only where that is certain."""
        status = statuses[-1] if statuses else None
        if isinstance(error, SessionNotFoundError) and status == 404:
            self._end()
            raise self._failure(SESSION_GONE, "it has ended the session", sent=False)
        answered = isinstance(error, MCPError) and error.code not in _NO_VERDICT and (status or 0) < 500
        unreached = status == transports.UNANSWERED and isinstance(
            error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout
        )
        if answered and status not in _TURNED_AWAY:
            return ToolResult(self.secrets.hide(str(error)), failed=True)
        raise self._failure("TOOL_LOST", self._explain(error, statuses), sent=not (unreached or status in _TURNED_AWAY))

    def _failure(self, code: str, problem: str, *, sent: bool) -> ToolError:
        message = f"The MCP server {self._name} gave no result: {problem}."
        return ToolError(FailureClass.DEPENDENCY_FAILED, code, message, sent=sent)

    def _explain(self, error: BaseException | None, statuses: list[int]) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if error is None:
            return "it did not list its tools within `start_timeout`"
        if statuses and statuses[-1] >= 300:
            return f"it answered HTTP {statuses[-1]}"
        if isinstance(error, ConnectionClosedError) and not error.__cause__:
            return "the connection was closed" if self._settings.url else "its process ended"
        cause = error.__cause__ or error
        return self.secrets.hide(str(cause)).partition("\n")[0][:300].rstrip(".") or type(cause).__name__


async def _listed(client: Client) -> tuple[types.Tool, ...]:
    found: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        found |= {tool.name: tool for tool in page.tools}
        if len(found) > MAX_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tuple(found.values())
    raise ValueError(f"its list has more than {MAX_TOOLS:,} tools or pages")


def _is_foreign(_: logging.LogRecord) -> bool:
    return threading.current_thread().name != loop.THREAD


def _keep_out_of_logs() -> None:
    """The SDK logs messages that it cannot read, and httpx2 logs URLs. A host's own use of them is left alone."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in ("mcp", "client", "httpx2", "httpcore2"):
            logging.getLogger(name).addFilter(_is_foreign)
