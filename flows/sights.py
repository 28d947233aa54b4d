"""Looking once at a watched tool, file or folder."""

import hashlib
import os
import stat
from itertools import islice
from pathlib import Path
from uuid import uuid4

from cogg.flows.assembly import Seat
from cogg.kernel import clock
from cogg.kernel.failures import CoggError
from cogg.kernel.seam.tools import ToolCall
from cogg.kernel.watches import alarms, conditions, polls
from cogg.kernel.watches.polls import Check, Sight

MAX_READ = 16 * 2**20  # a larger file is compared by its size and its time
MAX_ENTRIES = 10_000
EXCERPT = 2000
MAX_SHOWN_RESULT = 8000
TOOL_SECONDS = 30


def of_tool(seat: Seat, check: Check) -> Sight:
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


def of_path(check: Check) -> Sight:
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
