"""Killing a subject's process at random moments: the chain must neither fork nor lose anything."""

import pickle
import random
import subprocess
import sys
import time
from collections import Counter
from functools import partial

from cogg.flows.experiments import material, specimen, tallies
from cogg.flows.experiments.lab import Lab
from cogg.flows.experiments.plan import Chart, Findings, Row
from cogg.flows.experiments.specimen import Prompt
from cogg.flows.experiments.tallies import having, number
from cogg.kernel.chain import log, verify
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.store.tables import Inbox
from cogg.kernel.tick.commit import ATTEMPTS

CHECKPOINTS = ("kept", "deleted", "corrupted")
_SUBJECT = "mortal"


def run(lab: Lab) -> Findings:
    facts, _ = material.facts(lab.plan.trials, lab.plan.seed)
    lab.declare({_SUBJECT: {"substrates": lab.plan.substrates[:1]}})
    lab.expect(2 * len(facts))
    generator, rows = random.Random(lab.plan.seed), []
    for place, fact in enumerate(facts):
        told = lab.ask(_SUBJECT, f"tell {place + 1}", fact.telling())
        delay, fate = generator.uniform(0, 2 * number(told["seconds"])), CHECKPOINTS[place % len(CHECKPOINTS)]
        rows.append(lab.trial(key := f"kill {place + 1}", partial(_survive, lab, key, fact.asking(), delay, fate)))
    measures: list[Row] = [
        {
            "checkpoint": fate,
            "kills": len(found),
            "chain intact": tallies.out_of([row["intact"] for row in found]),
            "committed once": tallies.out_of([row["commits"] == 1 for row in found]),
            "answered right": tallies.right(found),
            "went on": ", ".join(
                f"{count} {how}" for how, count in Counter(row["continuation"] for row in found).items() if how
            ),
            "median seconds to answer": tallies.median(found, "seconds"),
        }
        for fate in CHECKPOINTS
        if (found := having(rows, checkpoint=fate))
    ]
    lost = [row for row in rows if not row["intact"] or number(row["commits"]) > 1]
    moments = Counter(str(row["killed"]) for row in rows)
    seconds = {
        fate: [(place, number(row["seconds"])) for place, row in enumerate(rows, 1) if row["checkpoint"] == fate]
        for fate in CHECKPOINTS
    }
    charts = [
        {"kind": "points", "title": "Time to answer, by checkpoint", "x": "kill", "y": "seconds", "series": seconds},
        {"kind": "bars", "title": "When the kill came", "y": "kills", "series": {"kills": list(moments.items())}},
    ]
    return Findings(
        question="Does killing the process fork the subject's chain, or lose any of it?",
        answer=f"{'Yes' if lost else 'No'}: the chain was intact after {len(rows) - len(lost)} of {len(rows)} kills "
        f"({', '.join(f'{count} {when}' for when, count in moments.items())}).",
        measures=measures,
        charts=[Chart.model_validate(it) for it in charts],
        data=rows,
    )


def _survive(lab: Lab, key: str, question: Prompt, delay: float, fate: str) -> Row:
    """Kill a process that has accepted the question, then ask it again under the same key."""
    with lab.seat(_SUBJECT).core.read() as tx:
        before = tx.state
    lab.restart()
    occasion, head = _kill(lab, key, question.text, delay)
    for path in lab.project.data_dir.glob("contexts/*/*/*.kv"):
        if fate == "deleted":
            path.unlink()
        elif fate == "corrupted":
            path.write_bytes(path.read_bytes()[:-64] + bytes(range(64)))
    seat = lab.seat(_SUBJECT)
    with seat.core.read() as tx:
        begun, done = tx.one(ATTEMPTS, occasion=occasion), tx.need(Inbox, occasion).tick is not None
    # If it had committed, the key only looks the answer up, so a new question shows how the subject goes on.
    if done:
        specimen.say(seat, key, question.text)
    row = specimen.ask(seat, f"{key} again" if done else key, question)
    with seat.core.read() as tx:
        commits = [it.entry.commit for it in log.commits(tx, 1, tx.state.tick)]
    return {
        "checkpoint": fate,
        "killed": "after the commit" if done else "during the call" if begun else "before the call",
        "intact": verify.verify(seat.core, head=head or before.head).ok,
        "commits": sum(it is not None and it.occasion.id == occasion for it in commits),
    } | row


def _kill(lab: Lab, key: str, text: str, delay: float) -> tuple[int, str]:
    """Return the occasion that the process had stored, and the head that it had reported, if it got so far."""
    command = [sys.executable, "-P", "-m", "cogg.flows.experiments.victim"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdin and process.stdout
        try:
            pickle.dump((lab.project, _SUBJECT, key, text), process.stdin)
            process.stdin.flush()
            stored = process.stdout.readline()
            time.sleep(delay)
        finally:
            process.kill()
        if not stored:
            raise CoggError(FailureClass.EXECUTION_FAILED, "NO_PROCESS", "The process to be killed did not start.")
        return int(stored), process.stdout.readline().decode().strip()
