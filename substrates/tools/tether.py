"""Runs a server for as long as cogg lives: `python tether.py COGG_PID COMMAND...`.

A server should exit when its input closes, but a busy or careless one does not, and a killed cogg stops nothing.
This runs as a script that leads its own process group, and imports nothing of cogg.
"""

import os
import signal
import subprocess
import sys
import threading
import time

_GRACE = 2  # seconds to exit in, after the input closes and again after SIGTERM


def main(parent: int, command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: None)  # it is meant for the server, whose end is then awaited
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    os.close(0)
    os.close(1)  # so that cogg sees the server's own end of the pipes close
    waiting = threading.Thread(target=server.wait, daemon=True)
    waiting.start()
    while waiting.is_alive() and os.getppid() == parent:
        waiting.join(0.5)
    waiting.join(_GRACE)
    os.killpg(os.getpid(), signal.SIGTERM)  # also for whatever the server has left behind
    if os.getppid() != parent:
        time.sleep(_GRACE)
        os.killpg(os.getpid(), signal.SIGKILL)
    return server.returncode


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
