"""The Prefect server that `cogg up` starts: on loopback, behind a password, tuned, and tied to its parent's life."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from cogg.kernel import clock
from cogg.kernel.store import files, locks
from cogg.schedules import ports
from cogg.schedules.address import HOST, NO_TELEMETRY, Address

RETENTION_DAYS = 14
GRACE = 5  # seconds in which the server may stop by itself
MOST_MEMORY = 2**30  # bytes; it starts at a quarter of that, and grows with each run
_LONGEST_LOG = 1_000_000

_SERVICES = {
    # Task runs are written in batches, which keeps the database free for the calls that a tick waits for.
    "TASK_RUN_RECORDER_BATCH_SIZE": 100,
    "TASK_RUN_RECORDER_READ_BATCH_SIZE": 100,
    "TASK_RUN_RECORDER_FLUSH_INTERVAL": 1,
    "DB_VACUUM_ENABLED": "events,flow_runs",
    "DB_VACUUM_RETENTION_PERIOD": RETENTION_DAYS * 86_400,
    "EVENT_PERSISTER_ENABLED": "false",
    "TRIGGERS_ENABLED": "false",
    "SCHEDULER_MIN_SCHEDULED_TIME": "PT15M",
    "SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": 30,
    "CANCELLATION_CLEANUP_LOOP_SECONDS": 120,
    "CLEANUP_RECONCILER_LOOP_SECONDS": 120,
    "FOREMAN_LOOP_SECONDS": 60,
    "LATE_RUNS_LOOP_SECONDS": 60,
    "PAUSE_EXPIRATIONS_LOOP_SECONDS": 120,
    "REPOSSESSOR_LOOP_SECONDS": 120,
}


def url(port: int) -> str:
    return f"http://{HOST}:{port}/api"


class Server:
    def __init__(self, home: Path, port: int, auth: str) -> None:
        self.address = Address(url(port), auth)
        self.log = home / "server.log"
        self._home = home
        self._port = port
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def outgrown(self) -> bool:
        import psutil

        try:
            return self._process is not None and psutil.Process(self._process.pid).memory_info().rss > MOST_MEMORY
        except psutil.Error:
            return False

    def start(self) -> None:
        """Take the port and start the process. It answers some seconds later."""
        self.stop()
        files.make_private_folder(self._home)
        long_log = self.log.exists() and self.log.stat().st_size > _LONGEST_LOG
        with (self._home / "server.lock").open("ab") as lock, self.log.open("wb" if long_log else "ab") as log:
            # The server holds this lock for life, so one whose parent was just killed is waited for.
            give_up = clock.running() + 2 * GRACE
            while not locks.try_lock(lock.fileno()) and clock.running() < give_up:
                time.sleep(0.05)
            otherwise = ". If it is your own Prefect server, set `runtime.prefect.api_url`"
            with ports.take(HOST, self._port, setting="runtime.prefect", otherwise=otherwise) as listener:
                self._process = subprocess.Popen(
                    [
                        sys.executable,
                        "-P",
                        str(Path(__file__).with_name("serve.py")),
                        str(listener.fileno()),
                        str(GRACE),
                    ],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    cwd=self._home,
                    env=self._environment(),
                    pass_fds=(listener.fileno(), lock.fileno()),
                    start_new_session=True,  # so that Ctrl-C does not stop it before the last runs are recorded
                )

    def stop(self) -> None:
        if process := self._process:
            with process:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(GRACE)
                process.kill()

    def _environment(self) -> dict[str, str]:
        """The user's own Prefect settings stay out, since they may name another database."""
        settings = {
            "PREFECT_HOME": self._home,
            "PREFECT_SERVER_API_AUTH_STRING": self.address.auth,
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": self.address.url.removesuffix("/api"),
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": self._home / "ui",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            "PREFECT_LOGGING_LEVEL": "WARNING",
            **{f"PREFECT_SERVER_SERVICES_{name}": value for name, value in _SERVICES.items()},
        }
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        return inherited | NO_TELEMETRY | {name: str(value) for name, value in settings.items()}
