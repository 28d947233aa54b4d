"""What `make run` shows: `cogg up`, a tick and a message through it, the timeline, and where the UI is."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from cogg.api import presence
from cogg.flows.config.load import load

COGG = Path(sys.executable).with_name("cogg")
MESSAGE = "My cat is called Miso. Remember that."
LONGEST_START = 300


def cogg(*arguments: str) -> int:
    print(f"\n$ cogg {shlex.join(arguments)}", flush=True)
    return subprocess.run([COGG, *arguments]).returncode


def show(up: subprocess.Popen[bytes] | None, data_dir: Path) -> None:
    give_up = time.monotonic() + LONGEST_START
    while not (daemon := presence.find(data_dir)):
        if up is None or up.poll() is not None or time.monotonic() > give_up:
            raise SystemExit("`cogg up` did not start. `cogg doctor` says why.")
        time.sleep(0.2)
    cogg("tick", "--subject", "physalia")
    if code := cogg("message", "--subject", "physalia", MESSAGE):
        raise SystemExit(code)
    cogg("timeline", "--subject", "physalia", "--limit", "5")
    if daemon.prefect_api_url:
        print(f"\nPrefect's UI: {daemon.prefect_api_url.removesuffix('/api')}")
        print(f"Sign in with the line in {data_dir / presence.PREFECT_AUTH}", flush=True)


def main() -> None:
    data_dir = load().data_dir
    if presence.find(data_dir):
        show(None, data_dir)
        return
    print("$ cogg up", flush=True)
    # The demonstration uses a server of its own, whatever this shell's `prefect` command points at.
    environment = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    with subprocess.Popen([COGG, "up"], env=environment) as up:
        try:
            show(up, data_dir)
            if sys.stdin.isatty() and sys.stdout.isatty():
                print("Try `.venv/bin/cogg chat` in another terminal. Ctrl-C stops everything.", flush=True)
                up.wait()
            else:
                print("This is no terminal, so it stops now. `.venv/bin/cogg up` starts it again.", flush=True)
        finally:
            up.terminate()
            up.wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
