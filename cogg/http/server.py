"""Serving the routes beside the rest of `cogg up`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import uvicorn

from cogg.api.daemon import Daemon
from cogg.http.app import build

_THREADS = 64  # for reads and short writes; those who wait for a tick have their own


@contextmanager
def serving(daemon: Daemon) -> Iterator[threading.Thread]:
    """Serve in a thread, which leaves signals to the caller."""
    config = uvicorn.Config(
        build(daemon),
        log_config=None,
        log_level="critical",  # a traceback may quote a message
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
        await server.serve([daemon.listener])

    daemon.listener.listen(config.backlog)  # so that a caller who is told "up" is never refused
    thread = threading.Thread(target=anyio.run, args=(serve,), name="cogg-http", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        daemon.stop()
        server.should_exit = True
        thread.join(10)
