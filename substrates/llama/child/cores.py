"""How many threads to compute with. llama.cpp's threads wait for each other, so one too many slows all severalfold."""

import contextlib
import os
import time
from pathlib import Path

import psutil

_MOST = 16  # memory bandwidth runs out before more threads help
_WINDOW = 0.25


def choose(physical: int, allowed: float, busy: float) -> int:
    """`allowed` is the CPUs that this process may use, and `busy` how many of those others keep busy."""
    return max(1, min(physical, _MOST, int(allowed), round(allowed - busy)))


class Cores:
    """Follows the machine's load as it changes."""

    def __init__(self) -> None:
        self._logical = os.cpu_count() or 1
        self._physical = psutil.cpu_count(logical=False) or self._logical
        self._cpus = sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(self._logical))
        self._most = self._physical
        with contextlib.suppress(OSError, ValueError):  # a container's quota, where there is one
            quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
            self._most = min(self._most, int(quota) // int(period))
        self._threads = choose(self._most, len(self._cpus), 0)
        self._since, self._spare = time.monotonic(), self._spare_seconds()

    def free(self) -> int:
        if (elapsed := time.monotonic() - self._since) >= _WINDOW:
            spare = self._spare_seconds()
            self._threads = choose(self._most, len(self._cpus), len(self._cpus) - (spare - self._spare) / elapsed)
            self._since, self._spare = time.monotonic(), spare
        return self._threads

    def _spare_seconds(self) -> float:
        """CPU time that no other process wanted."""
        times = psutil.cpu_times(percpu=True)
        mine = [times[cpu] for cpu in self._cpus] if self._cpus[-1] < len(times) else times
        return time.process_time() + sum(cpu.idle + getattr(cpu, "iowait", 0.0) for cpu in mine)
