"""Checking watched files and tools. It holds no lock and no transaction while it looks."""

import hashlib
import logging
import os
import stat
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from uuid import uuid4

from cogg.flows.assembly import Assembly, Seat
from cogg.kernel import clock
from cogg.kernel.failures import CoggError
from cogg.kernel.seam.tools import ToolCall
from cogg.kernel.watches import alarms, conditions, limits, polls
from cogg.kernel.watches.polls import Check, Sight

MAX_READ = 16 * 2**20  # a larger file is compared by its size and its time
MAX_ENTRIES = 10_000
EXCERPT = 2000
MAX_SHOWN_RESULT = 8000
TOOL_SECONDS = 30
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
            calls = [pool.submit(_tool, seat, check) if check.condition.tool else None for check in checks]
            sights = [call.result() if call else _path(check) for check, call in zip(checks, calls, strict=True)]
        if seat.stopping.is_set():  # a call that was cancelled says nothing of its tool
            break
        with core.write() as tx:
            for check, sight in zip(checks, sights, strict=True):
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


def _tool(seat: Seat, check: Check) -> Sight:
    """An error is no result, so it is neither a change nor a silence."""
    if problem := polls.forbidden(seat.core.settings, check.condition):
        return Sight(problem=problem)
    action = conditions.action(check.condition)
    try:
        seat.core.kit.catalogue().check(action)
        toolbox = seat.core.kit.toolbox(action.tool)
        assert toolbox
        deadline = clock.running() + min(toolbox.timeout.total_seconds(), TOOL_SECONDS)
        result = toolbox.call(
            ToolCall(action.tool, action.args, f"watch-{uuid4().hex}", deadline, seat.stopping.is_set)
        )
    except Exception as error:
        return Sight(
            problem=f"the call failed ({error.code if isinstance(error, CoggError) else type(error).__name__})"
        )
    if result.failed:
        return Sight(problem="the tool reported an error")
    state = result.text.encode(errors="replace")
    text = state.decode().replace("\0", "")[:MAX_SHOWN_RESULT]
    return Sight(state, f"The result of {action.tool} has changed.", text)


def _path(check: Check) -> Sight:
    condition, watch = check.condition, alarms.watch_of(check.booked.grant)
    try:
        return _file(condition.path, touches=watch.silence, excerpt=watch.excerpt)
    except (FileNotFoundError, NotADirectoryError):
        return Sight(b"missing", f"{condition.file} is gone.", gone=True)
    except OSError as error:
        return Sight(problem=f"it cannot be read ({error.strerror})")


def _file(path: Path, *, touches: bool, excerpt: bool) -> Sight:
    """`touches` counts a write of the same bytes, as a job that reports by touching a file makes."""
    found = path.stat()
    if stat.S_ISDIR(found.st_mode):
        return _folder(path, found)
    if not stat.S_ISREG(found.st_mode):
        return Sight(problem="it is neither a file nor a folder")
    detail = f"{path} has changed, and has {found.st_size:,} bytes."
    if touches:
        return Sight(_stamp(found), detail)
    # Should the path have become a pipe meanwhile, neither opening nor reading it waits.
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        if large := found.st_size > MAX_READ:
            file.seek(found.st_size - EXCERPT)
        data = file.read(EXCERPT if large else MAX_READ) or b""
    end = data[-EXCERPT:]
    text = end.decode(errors="replace") if excerpt and end.strip() and b"\0" not in end else None
    return Sight(_stamp(found) if large else hashlib.sha256(data).digest(), detail, text)


def _folder(path: Path, found: os.stat_result) -> Sight:
    """Its own entries, without going into those that are folders."""
    with os.scandir(path) as listing:
        entries = list(islice(listing, MAX_ENTRIES + 1))
    if len(entries) > MAX_ENTRIES:
        return Sight(problem=f"it has more than {MAX_ENTRIES:,} entries")
    try:
        stamps = sorted(os.fsencode(it.name) + _stamp(it.stat(follow_symlinks=False)) for it in entries)
    except FileNotFoundError:
        return Sight(problem="it changed while it was read")
    return Sight(b"/".join((_stamp(found), *stamps)), f"{path} has changed, and has {len(entries):,} entries.")


def _stamp(found: os.stat_result) -> bytes:
    return f":{found.st_size}:{found.st_mtime_ns}".encode()
