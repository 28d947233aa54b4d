"""The Prefect server's process: `serve.py LISTENING_DESCRIPTOR GRACE_SECONDS`. It ends when its stdin does."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from datetime import timedelta
from functools import partial

_CHORES_EVERY = timedelta(seconds=2)


def _follow_parent(grace: float) -> None:
    os.read(0, 1)  # returns when the parent closes the pipe, or dies in any way
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(grace)
    os._exit(1)


def main(descriptor: int, grace: float) -> None:
    threading.Thread(target=_follow_parent, args=(grace,), daemon=True).start()
    gc.disable()
    import uvicorn
    from docket import Worker
    from prefect.server.api import background_workers
    from prefect.server.api.server import create_app

    # Prefect has no setting for how often its chores are polled for, and four times a second is most of its idle cost.
    calm = partial(Worker, minimum_check_interval=_CHORES_EVERY, scheduling_resolution=_CHORES_EVERY)
    vars(background_workers)["Worker"] = calm
    app = create_app(final=True)
    # What was imported lives for good, and walking it at each full collection would stall a request for a second.
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(
        app, log_level="warning", timeout_keep_alive=60, timeout_graceful_shutdown=1, proxy_headers=False
    )
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
