"""Importing without the garbage collector, which otherwise takes a fifth of the time and finds next to nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    if not gc.isenabled() or gc.get_freeze_count():  # the host manages the collector itself
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        # This files what was made under the oldest generation, so that it is not scanned once for each.
        gc.freeze()
        gc.unfreeze()
        gc.enable()
