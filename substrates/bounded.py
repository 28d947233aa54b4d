"""Calling a Python function that may never return."""

import contextvars
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from cogg.kernel.seam.substrate import Call

T = TypeVar("T")
_POLL = 0.25


class _TimeIsUp(BaseException):
    """Not an Exception, so that the function's own handlers let it through."""


def run(function: Callable[[], T], call: Call, *, own_thread: bool = False) -> T:
    """Give the function's result, or raise what it raised or what `call.check` does."""
    if own_thread or not _alarm_is_free():
        return _on_a_thread(function, call)
    running = True

    def wind() -> None:
        signal.setitimer(signal.ITIMER_REAL, min(call.remaining() + 0.001, _POLL))

    def ring(*_: object) -> None:
        if running:  # a signal may be handled after the timer was stopped
            if call.cancelled() or not call.remaining():
                raise _TimeIsUp
            wind()

    # An alarm costs a hundredth of handing the call to another thread, when the cores are busy.
    signal.signal(signal.SIGALRM, ring)
    try:
        try:
            wind()
            return function()
        finally:
            running = False
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _TimeIsUp:
        call.check()
        raise TimeoutError from None
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)


def _alarm_is_free() -> bool:
    return threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGALRM) == signal.SIG_DFL


def _on_a_thread(function: Callable[[], T], call: Call) -> T:
    """The function cannot be stopped there, but its thread can be left behind."""
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(function())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), name="cogg-python", daemon=True).start()
    while not wait([result], 0.05).done:
        call.check()
    return result.result()
