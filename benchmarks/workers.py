"""Resident workers that share subjects on PostgreSQL: throughput against one worker, and wakes when one is killed."""

import argparse
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import yaml

import cogg
from benchmarks import report
from cogg.schedules.address import NO_TELEMETRY
from cogg.schedules.server import Server
from tests import postgres

PREFECT = str(Path(sys.executable).with_name("prefect"))
PATIENCE = 600  # seconds

MIND = """
import os, time

def respond(present):
    with open("calls", "a") as calls:
        print(os.getpid(), time.time(), present.subject, present.occasion.kind, file=calls)
    time.sleep(1)
    return {"kind": "null"}
"""


class Pool(ExitStack):
    """A project on PostgreSQL, a Prefect server and its workers."""

    def __init__(self, folder: Path, database: str, subjects: int, slots: int) -> None:
        super().__init__()
        self.folder, self.slots, self.workers = folder, slots, []
        self.config = folder / "cogg.yaml"
        config = {
            "runtime": {"data_dir": "data", "database": database, "max_subjects": subjects, "orchestrator": "direct"},
            "substrates": {"mind": {"kind": "python", "call": "mind:respond"}},
            "subjects": {f"s{number}": {"timezone": "UTC"} for number in range(subjects)},
            "limits": {"min_internal_wake_interval_ms": 1000},
        }
        self.config.write_text(yaml.safe_dump(config))
        (folder / "mind.py").write_text(MIND)
        (folder / "calls").touch()
        self.runtime = self.enter_context(cogg.open(self.config))
        self.subjects = [self.runtime.subject(name) for name in self.runtime.subjects]

    def serve(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            server = Server(self.folder / "prefect", free.getsockname()[1], f"cogg:{secrets.token_hex()}")
        server.start()
        self.callback(server.stop)
        os.environ.update(
            NO_TELEMETRY,
            PREFECT_HOME=str(self.folder / "client"),
            PREFECT_API_URL=server.address.url,
            PREFECT_API_AUTH_STRING=server.address.auth,
            PREFECT_WORKER_QUERY_SECONDS="2",
            PREFECT_LOGGING_LEVEL="WARNING",
        )
        from prefect import get_client

        from cogg.flows import deploying
        from cogg.schedules.register import register

        assembly = self.runtime.assembly
        geneses = {name: deploying.genesis(assembly.core(name)) for name in self.runtime.subjects}
        until(server.address.answers)
        self.client = self.enter_context(get_client(sync_client=True))
        register(self.client, deploying.deployments_of(assembly.project), str(self.config), geneses)

    def hire(self, count: int) -> None:
        """Start workers, and wait until they are idle."""
        from prefect.client.schemas.filters import FlowRunFilter

        command = [PREFECT, "worker", "start", "--type", "cogg", "--pool", "cogg", "--limit", str(self.slots)]
        log = self.enter_context((self.folder / "workers.log").open("a"))
        for _ in range(count):
            self.workers.append(worker := subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log))
            self.callback(worker.wait)
            self.callback(worker.kill)
        # Each runs housekeeping when it starts.
        done = FlowRunFilter(name={"any_": ["housekeeping"]}, state={"type": {"any_": ["COMPLETED"]}})
        until(lambda: self.client.count_flow_runs(flow_run_filter=done) >= len(self.workers))

    def wake(self, subjects: list[cogg.Subject], reason: str) -> None:
        """Give each a wake that is due now, and release their runs together."""
        from cogg.flows import mirroring

        self.client.request("PATCH", "/work_pools/cogg", json={"is_paused": True})
        for subject in subjects:
            subject.add_wake(reason, after="0s", key=reason, reminder=False)
            mirroring.sync(mirroring.find(self.client, self.runtime.assembly, subject.name))
        self.client.request("PATCH", "/work_pools/cogg", json={"is_paused": False})

    def calls(self) -> list[list[str]]:
        return [line.split() for line in (self.folder / "calls").read_text().splitlines()]

    def rate(self, subjects: list[cogg.Subject], reason: str) -> float:
        """Ticks a second, from when every worker has begun until the last call does."""
        before = len(self.calls())
        self.wake(subjects, reason)
        until(lambda: len(self.calls()) >= before + len(subjects))
        until(lambda: all(fired(subject)[reason] for subject in subjects))
        calls = self.calls()[before:]
        times = sorted(float(at) for _, at, *_ in calls)
        begun = max({pid: float(at) for pid, at, *_ in reversed(calls)}.values())
        return sum(at > begun for at in times) / (times[-1] - begun)


def until(condition) -> None:
    for _ in range(PATIENCE * 5):
        if condition():
            return
        time.sleep(0.2)
    raise TimeoutError(f"Nothing came of {PATIENCE} s of waiting.")


def fired(subject: cogg.Subject) -> Counter[str]:
    return Counter(it.heard for it in subject.timeline().commits if it.occasion_kind == "scheduled_wake")


def measure(pool: Pool, cluster: postgres.Cluster) -> bool:
    subjects, each = pool.subjects, min(15 * pool.slots, len(pool.subjects) // 4)
    pool.serve()
    pool.hire(1)
    one = pool.rate(subjects[:each], "alone")
    report.row(f"1 worker with {pool.slots} slot(s), 1 s a call", f"{one:.2f} ticks/s")
    pool.hire(2)
    three = pool.rate(subjects[each : 4 * each], "together")
    report.row("3 such workers", f"{three:.2f} ticks/s")
    report.target("3 workers against 1", three / one, least=2.5)

    before, victim, connections = len(pool.calls()), pool.workers[0], [0]

    def called(count: int) -> bool:
        connections.append(cluster.ask("SELECT count(*) FROM pg_stat_activity WHERE usename = 'cogg'")[0][0])
        return len(pool.calls()) >= before + count

    pool.wake(subjects, "all")
    until(lambda: called(len(subjects) // 2) and pool.calls()[-1][0] == str(victim.pid))
    victim.kill()  # in the middle of that call
    until(lambda: called(len(subjects)))
    until(lambda: all(fired(subject)["all"] and not subject.inbox() for subject in subjects))
    counts = Counter(count for subject in subjects for count in fired(subject).values())
    verified = sum(subject.verify().ok for subject in subjects)
    once = sum(fired(subject)["all"] == 1 for subject in subjects)
    report.target("Wakes that fired once, with 1 of 3 workers killed", once, least=len(subjects), unit="")
    report.target("Wakes that fired twice", counts.total() - counts[1], most=0, unit="")
    report.row("Calls cut off by the kill, and made again", str(_repeated(pool.calls()[before:])))
    report.row("Chains that verify", f"{verified} of {len(subjects)}")
    report.row("Most connections, with this process's own", str(max(connections)))
    return once == verified == len(subjects) and counts.keys() == {1}


def _repeated(calls: list[list[str]]) -> int:
    woken = [subject for _, _, subject, kind in calls if kind == "scheduled_wake"]
    return len(woken) - len(set(woken))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__)
    parser.add_argument("--subjects", type=int, default=100)
    parser.add_argument("--slots", type=int, default=1, help="runs at a time in each worker")
    options = parser.parse_args()
    if not postgres.programs():
        sys.exit(postgres.MISSING)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(postgres.Cluster(durable=True)) as cluster,
        Pool(Path(folder), cluster.create(), options.subjects, options.slots) as pool,
    ):
        try:
            sound = measure(pool, cluster)
        except TimeoutError:
            print((pool.folder / "workers.log").read_text()[-4000:], file=sys.stderr)
            raise
    sys.exit(not sound)


if __name__ == "__main__":
    main()
