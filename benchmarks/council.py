"""How long a council's round takes, when each of its three model servers takes a second."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

import cogg
from benchmarks.report import row, target
from benchmarks.up import free_port
from tests.mock_server import Exchange, MockServer, says

ROLES = ("reasoner", "critic", "alternative")
MESSAGES = 12
SECONDS = 1


def slowly(exchange: Exchange) -> None:
    time.sleep(SECONDS)
    says({"kind": "speech", "text": "Agreed."})(exchange)


@contextmanager
def council(folder: Path, *, prefect: bool) -> Iterator[cogg.Subject]:
    folder.mkdir()
    with ExitStack() as stack:
        servers = {role: stack.enter_context(MockServer(slowly)) for role in ROLES}
        config = {
            "runtime": {"data_dir": "data", "api": {"port": free_port()}, "prefect": {"port": free_port()}},
            "substrates": {
                role: {"kind": "openai", "base_url": f"{server.url}/v1", "model": "mock"}
                for role, server in servers.items()
            },
            "subjects": {"physalia": {"council": {"members": {role: role for role in ROLES}}}},
        }
        (folder / "cogg.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        log = stack.enter_context((folder / "log").open("w"))
        if prefect:
            command = [Path(sys.executable).with_name("cogg"), "up", "--json"]
            up = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True)
            )
            stack.callback(up.terminate)
            if json.loads("".join(iter(up.stdout.readline, "}\n")) + "}")["status"] != "up":
                raise SystemExit("cogg up did not start.")
        yield stack.enter_context(cogg.open(folder)).subject()
    if "directly" in (said := (folder / "log").read_text()):
        raise SystemExit(f"Some ticks did not run under Prefect, so the figures do not count:\n{said}")


def ticks(subject: cogg.Subject) -> list[float]:
    """Seconds from each message to its committed reply."""
    taken = []
    for number in range(MESSAGES):
        began = time.perf_counter()
        result = subject.message(f"Question {number}.")
        taken.append(time.perf_counter() - began)
        assert len(subject.replay(result.tick).attempts) == len(ROLES)
        time.sleep(0.5)
    return taken


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, prefect in (("direct", False), ("under Prefect", True)):
            with council(Path(scratch) / str(prefect), prefect=prefect) as subject:
                first, *rest = ticks(subject)
            row(f"Three 1 s members, {name}: the first tick", f"{first:.2f} s")
            target(f"Three 1 s members, {name}: median", statistics.median(rest), most=1.5, unit=" s")
            target(f"Three 1 s members, {name}: slowest", max(rest), most=1.5, unit=" s")


if __name__ == "__main__":
    main()
