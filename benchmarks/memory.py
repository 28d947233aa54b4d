"""Import, recall and the tick at 100,000 turns, against the same at a smaller size. Embeddings are off."""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

import psutil

from benchmarks import report
from benchmarks.reader import in_a_tick, opened
from benchmarks.text import sentences

_START = datetime(2021, 1, 1, tzinfo=UTC)
_SPEAKERS = ("Ada", "Grace")
_DATES = ("", "", "", " on 12 February 2021", " in March 2021", " in 2021")


def turns(count, spent):
    """Sittings of 25 turns, two a day. The time taken to make them up is added to `spent`."""
    texts = sentences(1)
    for first in range(0, count, 500):
        started = time.perf_counter()
        batch = [
            {
                "id": f"t{number}",
                "at": (_START + timedelta(hours=12 * (number // 25), minutes=number % 25)).isoformat(),
                "speaker": _SPEAKERS[number % 2],
                "text": next(texts) if number != 77 else "The code for my gym locker is 417.",
            }
            for number in range(first, min(count, first + 500))
        ]
        spent.append(time.perf_counter() - started)
        yield from batch


def imported(subject, count):
    """Turns a second, and the memory in use as it went."""
    spent, memory, process = [], [], psutil.Process()
    started = time.perf_counter()
    subject.import_turns(turns(count, spent), progress=lambda *_: memory.append(process.memory_info().rss))
    return count / (time.perf_counter() - started - sum(spent)), memory


def questions(count):
    chance = random.Random(2)
    for text in islice(sentences(2), count):
        words = [word.strip(".?!").lower() for word in text.split()[: chance.randint(6, 16)]]
        yield f"What did {chance.choice(_SPEAKERS)} say about {' '.join(words)}{chance.choice(_DATES)}?"


def milliseconds(steps, inputs):
    """Each step on each input, taking turns so that a busy moment slows them all."""
    taken = [[] for _ in steps]
    for text in inputs:
        for step, times in zip(steps, taken, strict=True):
            started = time.perf_counter()
            step(text)
            times.append(1000 * (time.perf_counter() - started))
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    count = parser.parse_args().turns
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        runtimes = [stack.enter_context(opened(Path(folder, name), semantic=False)) for name in ("a", "b", "c")]
        young, middling, old = (runtime.subject() for runtime in runtimes)
        imported(middling, count // 10)
        rate, memory = imported(old, count)
        report.target(f"import of {count:,} turns, a second", rate, least=5000, unit="")
        report.row("memory at the end, against a quarter of the way", f"{memory[-1] / memory[len(memory) // 4]:.2f}×")

        fewer, more = milliseconds([middling.recall, old.recall], questions(300))
        report.row(f"recall at {count // 10:,} and {count:,}, median", f"{median(fewer):.1f} and {median(more):.1f} ms")
        report.target("recall against a tenth of the turns", median(more) / median(fewer), most=3)
        report.target("recall at p95", quantiles(more, n=20)[-1], most=50, unit=" ms")

        messages = sentences(3)
        milliseconds([young.message], islice(messages, 50))
        milliseconds([old.message], islice(messages, 50))
        early, late = milliseconds([young.message, old.message], islice(messages, 100))
        report.row(f"tick 100, and a tick at {count:,} turns, median", f"{median(early):.2f} and {median(late):.2f} ms")
        report.target("a tick against tick 100", median(late) / median(early), most=2)
        steps = [lambda text, runtime=runtime: in_a_tick(runtime, text, 8) for runtime in runtimes[::2]]
        early, late = milliseconds(steps, islice(messages, 300))
        report.row("of which recall, median", f"{median(early):.2f} and {median(late):.2f} ms")
        found = [item.source_id for item in in_a_tick(runtimes[2], "What is the code for my gym locker?", 8)]
        report.row("a tick finds one fact from the first days", "yes" if "t77" in found else "NO")


if __name__ == "__main__":
    main()
