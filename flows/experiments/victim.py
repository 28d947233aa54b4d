"""The process that the crash experiment kills. It reports each thing that the kernel has acknowledged."""

import os
import pickle
import sys

from cogg.flows.assembly import Assembly
from cogg.flows.tick import tick
from cogg.kernel import operations
from cogg.kernel.seam.present import OccasionKind


def main() -> None:
    project, subject, key, text = pickle.load(sys.stdin.buffer)  # from its parent
    report = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a substrate prints is no report
    seat = Assembly(project).seat(subject)
    occasion = operations.submit(seat.core, OccasionKind.EXTERNAL_MESSAGE, text, key=key, awaited=True)
    print(occasion, file=report)
    print(tick(seat, until=occasion).head, file=report)
    sys.stdin.buffer.read()  # until it is killed, or its parent is


if __name__ == "__main__":
    main()
