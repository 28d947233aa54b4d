"""Checking watched files and tools. It holds no lock and no transaction while it looks."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from cogg.flows import sights
from cogg.flows.assembly import Assembly, Seat
from cogg.kernel import clock
from cogg.kernel.failures import CoggError
from cogg.kernel.watches import limits, polls

_BATCH = 64
_ROUND = 5  # seconds after which no more checks are begun. The rest stay due.
_LOOK_EVERY = 0.5
_AFTER_ERROR = 10

log = logging.getLogger(__name__)


def check_watches(seat: Seat, *, only_new: bool = False) -> bool:
    """Make the checks that are due, and say whether any of them changed a watch or the inbox.

    `only_new` makes just the first check of each watch, before which a change would go unseen.
    """
    core, changed, give_up = seat.core, False, clock.running() + _ROUND
    core.unchecked = False
    while _is_due(seat) and clock.running() < give_up and not seat.stopping.is_set():
        with core.write() as tx:
            checks = polls.claim(tx, _BATCH, only_new=only_new)
        if only_new and not checks:
            break
        with ThreadPoolExecutor(limits.MAX_TOOL_WATCHES) as pool:  # so slow tools cost one timeout between them
            calls = [pool.submit(sights.of_tool, seat, check) if check.condition.tool else None for check in checks]
            seen = [call.result() if call else sights.of_path(check) for check, call in zip(checks, calls, strict=True)]
        if seat.stopping.is_set():  # a call that was cancelled says nothing of its tool
            break
        with core.write() as tx:
            for check, sight in zip(checks, seen, strict=True):
                if entry := polls.settle(tx, core.settings, check, sight):
                    core.append(tx, entry)
                    changed = True
    return changed


def keep_checking(assembly: Assembly, changed: Callable[[str], None]) -> None:
    """The checks of `cogg up`, until it stops. They start no flow run and load no model.

    Each subject's are made in a thread of their own, so that a slow tool delays no other subject.
    """

    def check(name: str) -> None:
        try:
            if check_watches(assembly.seat(name)):
                changed(name)
        except CoggError as error:
            log.warning("%s: its watches were not checked: %s (%s).", name, error.failure_class, error.code)
            assembly.stopping.wait(_AFTER_ERROR)

    threads: dict[str, threading.Thread] = {}
    while not assembly.stopping.wait(_LOOK_EVERY):
        for name in assembly.project.config.subjects:
            try:
                due = not (name in threads and threads[name].is_alive()) and _is_due(assembly.seat(name))
            except CoggError:  # the loop of ticks reports a store that cannot be read
                continue
            if due:
                threads[name] = threading.Thread(target=check, args=(name,), name=f"cogg-{name}-watches", daemon=True)
                threads[name].start()


def _is_due(seat: Seat) -> bool:
    core = seat.core
    if not core.born:
        return bool(core.settings.watches)
    with core.read() as tx:
        # Taking up a changed cogg.yaml may arm watches, whose first checks are then due.
        times = polls.next_at(tx), core.recording_due(tx) if core.settings.watches else None
        return any(at is not None and at <= tx.now for at in times)
