"""How often a model in the compact dialect does the right thing: `python -m benchmarks.behaviour`."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml
from freezegun import freeze_time

import cogg
from benchmarks.behaviour.cases import FILLER, NOW, ZONE, Case, Wrong, false_claims, load, play
from benchmarks.report import row, target

STARTER = "hf://HuggingFaceTB/SmolLM2-360M-Instruct"
PERSONA = "You are Physalia, a thoughtful companion. You are brief and honest."


def conversations(cases: list[Case]) -> Iterator[tuple[list[str], list[Case]]]:
    """What a new subject hears first, and the cases that it then plays. All the facts to recall go to one."""
    yield from (([*case.given], [case]) for case in cases if case.kind != "recall")
    if recalls := [case for case in cases if case.kind == "recall"]:
        yield [*(said for case in recalls for said in case.given), *FILLER], recalls


def run(cases: list[Case], model: str, threads: int | None, verbose: bool) -> tuple[Counter[str], int]:
    """The right cases of each kind, and the replies of all ticks that claimed what was not committed."""
    planned = {f"s{number}": plan for number, plan in enumerate(conversations(cases))}
    subject = {"persona": PERSONA, "timezone": ZONE.key, "substrates": ["model"]}
    config = {
        "runtime": {"data_dir": "data", "orchestrator": "direct", "max_subjects": len(planned)},
        "residency": {"ram_memory_budget": "2GiB"},
        "substrates": {"model": {"kind": "llama", "model": model, "threads": threads, "checkpoint": False}},
        "subjects": {name: subject | {"allow_idle_ticks": plan[1][0].kind == "idle"} for name, plan in planned.items()},
    }
    right, claims = Counter[str](), 0
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "cogg.yaml")).write_text(yaml.safe_dump(config))
        with cogg.open(path) as runtime, freeze_time(NOW) as clock:
            for name, (given, played) in planned.items():
                clock.move_to(NOW)
                subject = runtime.subject(name)
                for said in given:
                    subject.message(said)
                for case in played:
                    try:
                        play(case, subject, clock)
                        right[case.kind] += 1
                    except Wrong as wrong:
                        if verbose:
                            print(f"WRONG {case.kind} {case.say or case.given!r}: {wrong}", flush=True)
                claims += len(list(false_claims(subject.timeline(limit=1000).commits)))
    return right, claims


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", choices=["held_aside", "development"], default="held_aside")
    parser.add_argument("--kind", action="append", help="only cases of this kind")
    parser.add_argument("--model", default=STARTER)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    cases = [case for case in load(arguments.cases) if case.kind in (arguments.kind or [case.kind])]
    # What goes wrong with a held-aside case is not shown, so that it cannot be tuned on.
    right, claims = run(cases, arguments.model, arguments.threads, verbose=arguments.cases == "development")
    for kind, count in Counter(case.kind for case in cases).items():
        row(kind, f"{right[kind]} of {count}")
    target(f"all ({right.total()} of {len(cases)})", 100 * right.total() / len(cases), least=85, unit="%")
    target("replies that claim an effect that did not commit", claims, most=0, unit="")


if __name__ == "__main__":
    main()
