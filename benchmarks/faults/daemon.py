"""Faults under `cogg up`: Prefect's server is killed, and then `cogg up` itself, while clients go on."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx
import psutil

from benchmarks.faults.clients import Request
from benchmarks.faults.victims import PATIENCE, Victim
from benchmarks.faults.world import World
from benchmarks.up import free_port

_ROOT = Path(__file__).parents[2]
_PAUSE = 0.25  # seconds between requests


def restarts(world: World, times: int) -> Sequence[str]:
    """`cogg up` is on the real clock, and a wake has to fire without any client's tick."""
    port = free_port()
    world.configure(notify=False, orchestrator="auto", api={"port": port}, prefect={"port": free_port()})

    def prefect_is_up() -> bool:
        try:
            return httpx.get(f"http://127.0.0.1:{port}/health", timeout=5).json()["prefect"] == "up"
        except httpx.HTTPError:
            return False

    up = _start(world)
    try:
        for number in range(times):
            _wait(world, "Prefect to answer", prefect_is_up)
            wake = Request("wake", "roomy", f"d{number}", f"chat daemon{number}", 5)
            plan = [it._replace(seconds=it.seconds % 8) for it in world.plan(40) if it.call != "tick"]
            victim = Victim(world, lambda _, plan=(wake, *plan): (it for it in plan if not time.sleep(_PAUSE)))
            victim.run_to(world.dice.randint(8, 24), world.dice.uniform(0, 0.1))
            if number % 2:
                up.kill()
                up.wait()
                up = _start(world)
            else:
                (server,) = (it for it in psutil.Process(up.pid).children() if "serve.py" in " ".join(it.cmdline()))
                server.kill()
            world.tally.update(["faults", f"killed: {'cogg up' if number % 2 else 'the Prefect server'}"])
            victim.finish()
            _wait(world, "a wake to fire", lambda wake=wake: _woke(world, wake))
        _wait(world, "Prefect to answer", prefect_is_up)
    finally:
        up.terminate()
        up.wait(PATIENCE)
    return ()


def _start(world: World) -> subprocess.Popen[bytes]:
    command = [Path(sys.executable).with_name("cogg"), "up", "--config", world.config]
    with (world.folder / "up.log").open("ab") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"PYTHONPATH": str(_ROOT)})


def _woke(world: World, wake: Request) -> bool:
    world.catch_up()
    return any(it["what"] == "called" and it["wake"] == wake.name for it in world.events)


def _wait(world: World, what: str, condition: Callable[[], bool]) -> None:
    give_up = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > give_up:
            world.findings.append(("hang", f"waited {PATIENCE} s for {what}"))
            return
        time.sleep(0.5)
