"""The inference process as cogg sees it. llama.cpp can abort, so it never runs in cogg's own process."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from cogg.substrates.llama.protocol import Failed, Fault, Request, Result

POLL = 0.02
_GRACE = 10  # seconds that a request gets to stop, before its process is taken to hang

# `cogg` is registered without being run, since the child needs none of what that imports.
_START = """
import importlib.util, pathlib, sys
package, *arguments = sys.argv[1:]
sys.modules["cogg"] = importlib.util.module_from_spec(importlib.util.spec_from_file_location("cogg", package))
"""
_SERVE = """
from cogg.substrates.llama.child.main import serve
serve(int(arguments[0]), int(arguments[1]), pathlib.Path(arguments[2]))
"""
_ENVIRONMENT = {"GGML_NO_BACKTRACE": "1", "OPENBLAS_NUM_THREADS": "1"}


def start(
    code: str, *arguments: str, stdio: int = subprocess.DEVNULL, pass_fds: tuple[int, ...] = ()
) -> "subprocess.Popen[bytes]":
    """Run Python code that finds these in `arguments`."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _START + code, str(sys.modules["cogg"].__file__), *arguments],
        stdin=stdio,
        stdout=stdio,
        stderr=subprocess.DEVNULL,
        pass_fds=pass_fds,
        env=_ENVIRONMENT | os.environ,
        start_new_session=True,  # Ctrl-C is for the parent, which still needs the child to save its KV
    )


def ended(code: int) -> Failed:
    how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
    return Failed(Fault.CRASHED, f"the inference process ended ({how})")


class Process:
    """Serves one model to any number of threads."""

    def __init__(self, model: Path) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._child = start(_SERVE, str(theirs.fileno()), str(os.getpid()), str(model), pass_fds=(theirs.fileno(),))
            self._connection = Connection(ours.detach())
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._read, name="cogg-llama-reader", daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: Request[Result], should_stop: Callable[[], bool] = bool) -> Result:
        """Return the result or raise `Failed`. Either way the child is done with the request."""
        number = next(self._numbers)
        future: Future[Result] = Future()
        try:
            self._send(number, request, future)
            while not wait([future], POLL).done and not should_stop():
                pass
        finally:
            if not future.done():
                self._send(number, None, future)
                if not wait([future], _GRACE).done:
                    self.stop()
        return future.result()

    def stop(self) -> None:
        self._child.kill()
        self._reader.join()

    def _send(self, number: int, request: Request[Result] | None, future: Future[Result]) -> None:
        with self._lock:
            if self._connection.closed:
                if not future.done():
                    future.set_exception(ended(self._child.returncode))
                return
            if request is not None:
                self._waiting[number] = future
            with contextlib.suppress(OSError):  # the reader is about to find that the child has gone
                self._connection.send((number, request))

    def _read(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                number, result = self._connection.recv()
                future = self._waiting.pop(number)
                if isinstance(result, Failed):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._child.wait()
        with self._lock:
            self._connection.close()
            while self._waiting:
                self._waiting.popitem()[1].set_exception(ended(self._child.returncode))
