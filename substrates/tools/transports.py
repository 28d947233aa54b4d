"""The two ways to reach an MCP server."""

import asyncio
import contextlib
import contextvars
import ipaddress
import os
import re
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from cogg.substrates.tools import tether
from cogg.substrates.tools.settings import McpSettings
from cogg.substrates.tools.variables import Secrets

MAX_EVENT_BYTES = 32 * 2**20
UNANSWERED = 0

_statuses: contextvars.ContextVar[list[int]] = contextvars.ContextVar("statuses")


def record_statuses() -> list[int]:
    """A list that gets the HTTP status of each request that this task causes from now on. The SDK keeps them back."""
    _statuses.set([])
    return _statuses.get()


class LastWords:
    """The end of a server's stderr, until the server has been given anything. From then on all of it is dropped."""

    def __init__(self) -> None:
        self._kept: bytes | None = b""

    def add(self, data: bytes) -> None:
        if self._kept is not None:
            self._kept = (self._kept + data)[-16_384:]

    def stop(self) -> None:
        self._kept = None

    def __str__(self) -> str:
        return (self._kept or b"").decode(errors="replace")


@contextlib.asynccontextmanager
async def stdio(settings: McpSettings, root: Path, secrets: Secrets, said: LastWords) -> AsyncIterator[Any]:
    server = StdioServerParameters(
        command=sys.executable,
        args=["-I", "-S", tether.__file__, str(os.getpid()), *map(secrets.fill, settings.command)],
        env={name: secrets.fill(value) for name, value in settings.env.items()},
        cwd=root,
    )
    loop = asyncio.get_running_loop()
    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb", buffering=0) as stderr, os.fdopen(theirs, "w") as errlog:
        os.set_blocking(ours, False)

        def drain() -> None:
            said.add(stderr.read(2**16) or b"")

        loop.add_reader(ours, drain)
        try:
            async with stdio_client(server, errlog) as streams:
                yield streams
        finally:
            loop.remove_reader(ours)
            drain()


@contextlib.asynccontextmanager
async def http(settings: McpSettings, secrets: Secrets) -> AsyncIterator[Any]:
    url = httpx2.URL(secrets.fill(settings.url or ""))
    headers = {name: secrets.fill(value) for name, value in settings.headers.items()}
    local = _is_loopback(url.host)
    if (headers or url.userinfo) and url.scheme != "https" and not local:
        raise ValueError("its credentials would leave this machine unencrypted; use an https:// `url`")
    if not all(re.fullmatch(r"[ -~]*", value) for value in headers.values()):
        raise ValueError("a value in `headers` has characters that no header has")
    client = httpx2.AsyncClient(
        headers=headers,
        timeout=httpx2.Timeout(None, connect=settings.start_timeout.total_seconds()),  # each call has its deadline
        # Well below what servers allow: a call on a socket that the server is just closing has an unknown outcome.
        limits=httpx2.Limits(keepalive_expiry=2),
        trust_env=not local,  # no proxy for this machine
        event_hooks={"request": [_asked], "response": [_answered]},
    )
    options: dict[str, Any] = {"max_sse_event_size": MAX_EVENT_BYTES, "keep_open_on_network_error": True}
    async with client, streamable_http_client(str(url), http_client=client, **options) as streams:
        yield streams


async def _asked(request: httpx2.Request) -> None:
    if request.method == "POST":
        _statuses.get([]).append(UNANSWERED)


async def _answered(response: httpx2.Response) -> None:
    if response.request.method == "POST" and (seen := _statuses.get([])):
        seen[-1] = response.status_code


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
