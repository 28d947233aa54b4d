"""Processes that make requests, and are killed or frozen. They are forked, so none spends its short life on imports."""

import faulthandler
import os
import re
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

import cogg
from benchmarks.faults import clients, witnesses
from benchmarks.faults.clients import Request
from benchmarks.faults.world import World
from cogg.flows import forgetting
from cogg.kernel import clock
from cogg.kernel.memory import compaction
from cogg.substrates import notify as notifications

PRESSURE = 6  # turns between summaries, in place of 200
PATIENCE = 120  # seconds after which a process counts as hung

Work = Callable[[cogg.Runtime], Iterable[Request]]

# The first that is anywhere on the stack names the place.
_PLACES = {
    "birth": r"in _write_genesis",
    "erasure: clearing copies": r"forgetting\.py.* in _sweep",
    "erasure: the transaction": r"forgetting\.py.* in forget$",
    "dispatch: taking the lease": r"leases\.py.* in take",
    "dispatch: storing the result": r"leases\.py.* in finish",
    "dispatch: in the tool": r"acting\.py.* in _outcome",
    "notifying": r"dispatch\.py.* in dispatch",
    "storing a message": r"operations\.py.* in submit",
    "storing a wake": r"in add_wake",
    "storing an approval": r"in decide",
    "recovering and firing wakes": r"occasion\.py.* in occasion",
    "{}: in the model": r"attempt\.py.* in respond",
    "{}: the commit": r"(commit|validate)\.py",
    "the present and admission": r"in _deliberate",
    "between steps": "",
}
_KINDS = {"scheduled_wake": "wake", "memory_pressure": "compaction", "tool_result": "tool result"}

_real_now, _real_sweep = clock.now, forgetting._sweep
_living: set["Victim"] = set()


def equip(world: World) -> None:
    """All that differs from the product as it is shipped."""
    clock.now = lambda: _real_now() + world.offset.value
    compaction.PRESSURE = PRESSURE
    notifications.send = witnesses.notify
    forgetting._sweep = lambda seat: witnesses.note("sweeping") or _real_sweep(seat)


class Victim:
    def __init__(self, world: World, work: Work | list[Request], *before: Callable[[], object]) -> None:
        """`before` run in the new process."""
        self._world, self.status = world, None
        self._bell, theirs = os.pipe()
        sys.stdout.flush()
        self.pid = os.fork()
        if self.pid:
            os.close(theirs)
            _living.add(self)
            return
        try:
            os.setpgid(0, 0)  # SIGTSTP stops only a group whose parent is outside it
            equip(world)
            witnesses.bell = theirs
            with self._stack_file().open("w") as stack:
                faulthandler.register(signal.SIGTSTP, stack, all_threads=False, chain=True)
                for prepare in before:
                    prepare()
                with cogg.open(world.config) as runtime:
                    for request in work(runtime) if callable(work) else work:
                        clients.make(runtime, request)
                os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def run_to(self, line: int, seconds: float) -> None:
        """Wait until so long after it has logged so many lines: requests, answers, calls of the model and effects."""
        for _ in range(line):
            if not select.select([self._bell], [], [], PATIENCE)[0] or not os.read(self._bell, 1):
                return
        time.sleep(seconds)

    def freeze(self) -> str | None:
        """Stop it in its tracks and say where it is. None if it has ended.

        The handler is C code, which prints the stack and stops the process before another instruction of cogg runs.
        """
        os.kill(self.pid, signal.SIGTSTP)
        if not self.stops():
            return None
        stack = self._stack_file().read_text()
        place = next(name for name, pattern in _PLACES.items() if re.search(pattern, stack, re.M))
        self._world.catch_up()
        calls = (it["kind"] for it in reversed(self._world.events) if it["what"] == "called" and it["pid"] == self.pid)
        return place.format(_KINDS.get(next(calls, ""), "message"))

    def stops(self) -> bool:
        """Wait until it has stopped or ended, and say whether it has stopped."""
        for _ in range(PATIENCE * 1000):
            pid, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED)
            if pid and os.WIFSTOPPED(status):
                return True
            if pid:
                self._ended(status)
                return False
            time.sleep(0.001)
        self._world.findings.append(("hang", f"a process did not finish in {PATIENCE} s"))
        self.kill()
        return False

    def finish(self) -> None:
        """Let it go on, if it is frozen, and wait for its end."""
        while self.status is None:
            os.kill(self.pid, signal.SIGCONT)
            self.stops()

    def kill(self) -> None:
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
            self._ended(os.waitpid(self.pid, 0)[1])

    def _ended(self, status: int) -> None:
        self.status = os.waitstatus_to_exitcode(status)
        if self.status not in (0, -signal.SIGKILL):
            self._world.findings.append(("error", f"a process ended with {self.status}"))
        os.close(self._bell)
        self._stack_file().unlink(missing_ok=True)
        _living.discard(self)

    def _stack_file(self) -> Path:
        return self._world.folder / f"stack-{self.pid or os.getpid()}"


def kill_all() -> None:
    for victim in list(_living):
        victim.kill()
