"""The inference process's loop. It reads `(number, request)`, or `(number, None)` to stop that request early."""

import functools
import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from cogg.substrates.llama.protocol import Failed, Fault, Request

if TYPE_CHECKING:
    from cogg.substrates.llama.child.engine import Engine


@functools.cache
def _engine(model: Path) -> "Engine":
    try:
        from cogg.substrates.llama.child.engine import Engine
    except (ImportError, OSError, RuntimeError) as error:
        raise Failed(Fault.UNLOADABLE, f"llama.cpp does not start ({error})") from None
    return Engine(model)


def serve(descriptor: int, parent: int, model: Path) -> NoReturn:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would be a copy of the conversation
    connection = Connection(descriptor)
    sending = threading.Lock()
    quick, computing = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    stops: dict[int, threading.Event] = {}

    def answer(number: int, request: Request[Any]) -> None:
        try:
            result = _engine(model).handle(request, stops[number])
        except Failed as failure:
            result = failure
        except BaseException as error:  # a panic in llguidance is no Exception
            result = Failed(Fault.CRASHED, f"{type(error).__name__}: {error}"[:300])
        del stops[number]
        with sending:
            connection.send((number, result))

    try:
        # The socket closes with the parent, unless something that the parent forked still holds it.
        while os.getppid() == parent:
            if connection.poll(1):
                number, request = connection.recv()
                if request is not None:
                    stops[number] = threading.Event()
                    (quick if request.quick else computing).submit(answer, number, request)
                elif stop := stops.get(number):
                    stop.set()
    finally:
        os._exit(0)  # without waiting for the thread that computes
