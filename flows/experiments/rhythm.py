"""Left alone, does a subject choose how long to sleep by the state that it is in?"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from functools import partial

from cogg.flows import ahead
from cogg.flows.assembly import Seat
from cogg.flows.experiments import permutation, specimen
from cogg.flows.experiments.lab import Lab
from cogg.flows.experiments.plan import Chart, Findings, Row
from cogg.flows.experiments.tallies import number
from cogg.flows.tick import tick
from cogg.kernel import clock
from cogg.kernel.chain import log
from cogg.kernel.chain.records import Owner
from cogg.kernel.seam.proposal import NoteType, Transition
from cogg.kernel.tick.results import TickStatus

SIGNIFICANT = 0.05
FEATURES = ("uncertainties", "open_tasks", "notes", "notes_written", "acted")
_SUBJECT = "alone"
_ALONE = (
    "Nobody will write to you for a long while. You may reflect, remember, wait or do nothing, and set your next wake."
)
_NAP = 5  # seconds; a laptop may sleep through a longer one


def run(lab: Lab) -> Findings:
    plan = lab.plan
    persona = f"{lab.persona}\n\n{_ALONE}".lstrip()
    lab.declare({_SUBJECT: {"substrates": plan.substrates[:1], "persona": persona, "allow_idle_ticks": True}})
    at = start = lab.trial("start", clock.now)
    end, stopped, unanswered = start + clock.span(plan.duration), 0, 0
    for count in itertools.count(1):
        _show(lab, end - at)
        if at >= end:
            break
        at, late, missed = lab.trial(f"wake {count}", partial(_next, lab, at, end))
        end, stopped, unanswered = end + late, stopped + late, unanswered + missed
    remarks = [f"The model gave no usable answer in {unanswered} more."] * bool(unanswered)
    remarks += [f"The run was stopped for {stopped / clock.HOUR:.1f} h, and went on so much longer."] * bool(stopped)
    return _findings(list(_rows(lab.seat(_SUBJECT), start)), plan.seed, remarks)


def _show(lab: Lab, left: int) -> None:
    minutes = max(1, clock.span(lab.plan.duration) // clock.MINUTE)
    lab.progress(max(0, minutes - math.ceil(max(0, left) / clock.MINUTE)), minutes)


def _next(lab: Lab, last: int, end: int) -> tuple[int, int, int]:
    """Sleep until the next tick and run it.

    Return the time after that, how long the tick was overdue because nothing was running, and 1 if it got no answer.
    """
    seat, virtual = lab.seat(_SUBJECT), lab.plan.virtual
    with clock.skipped(last - clock.now() if virtual else 0):
        due = max(ahead.next_due(seat.core) or end, last)
    while not virtual and (left := min(due, end) - clock.now()) > 0:
        _show(lab, end - clock.now())
        seat.stopping.wait(min(left / clock.SECOND, _NAP))
    if due >= end:
        return end, 0, 0
    late = overdue if (overdue := clock.now() - due) > clock.MINUTE else 0
    with clock.skipped(due - clock.now() if virtual else 0):
        result = tick(seat)
        refused = specimen.refused(seat, result)
        # Once it has ticked, it waits out a spent budget as any subject does, and in real time an outage too.
        spent, hopeless = result.status is TickStatus.BUDGET_EXHAUSTED, result.error and not result.error.retryable
        if result.error and not refused and (not result.tick or hopeless or (virtual and not spent)):
            raise specimen.failure(result)
        return clock.now(), late, int(refused or result.status is TickStatus.ABSTAINED)


def _rows(seat: Seat, start: int) -> Iterator[Row]:
    """The state that each commit left, the sleep that it asked for, and the time to the next commit."""
    if not seat.core.born:
        return
    with seat.core.read() as tx:
        entries = [signed.entry for signed in log.commits(tx, 1, tx.state.tick)]
    held: dict[int, NoteType] = {}
    for entry, following in itertools.zip_longest(entries, entries[1:]):
        assert entry.commit
        for note in entry.notes:
            held[note.key] = note.type
            if note.closed:
                del held[note.key]
        since = entry.commit.present.at if entry.commit.present else entry.at
        own = [wake for wake in entry.wakes if wake.owner is Owner.SUBJECT and wake.requested_at is not None]
        first = min(own, key=lambda wake: wake.requested_at or 0, default=None)
        yield {
            "tick": entry.commit.tick,
            "hour": round((entry.at - start) / clock.HOUR, 3),
            "occasion": entry.commit.occasion.kind.value,
            "transition": entry.commit.transition.value,
            "uncertainties": len(entry.commit.uncertainties),
            "open_tasks": Counter(held.values())[NoteType.TASK],
            "notes": len(held),
            "notes_written": len(entry.notes),
            "acted": int(entry.commit.transition not in (Transition.NULL, Transition.WAIT)),
            "asked_minutes": _minutes(first.requested_at if first else None, since),
            "granted_minutes": _minutes(first.due_at if first else None, since),
            "slept_minutes": _minutes(following.commit.occasion.at if following and following.commit else None, since),
        }


def _minutes(until: int | None, since: int) -> float | None:
    return None if until is None else round(max(0, until - since) / clock.MINUTE, 1)


def _findings(rows: list[Row], seed: int, remarks: list[str]) -> Findings:
    chosen = [row for row in rows if row["asked_minutes"] is not None]
    asked = [number(row["asked_minutes"]) for row in chosen]
    tested = permutation.dependence(asked, {name: [number(row[name]) for row in chosen] for name in FEATURES}, seed)
    best = min(tested, key=lambda name: (tested[name].p, -abs(tested[name].correlation)), default=None)
    if best:
        verdict = (
            "Yes: the sleep that it asks for depends on"
            if tested[best].p <= SIGNIFICANT
            else "No dependence was found. The nearest is"
        )
        answer = f"{verdict} {best.replace('_', ' ')} (r = {tested[best].correlation:.2f}, p = {tested[best].p:.4f})."
    elif len(chosen) < permutation.FEWEST:
        answer = f"No test is possible, as that takes {permutation.FEWEST} wakes of its own choosing."
    else:
        answer = "No dependence was found: its state, or the sleep that it asked for, hardly varied, except with time."
    measures: list[Row] = [
        {"feature": name, "correlation": round(it.correlation, 3), "p": it.p, "dependent": it.p <= SIGNIFICANT}
        for name, it in tested.items()
    ]

    def points(x: str, y: str) -> list[tuple[str | float, float]]:
        return [(number(row[x]), number(row[y])) for row in rows if row[y] is not None]

    sleeps = {"slept": points("hour", "slept_minutes"), "asked for": points("hour", "asked_minutes")}
    charts = [Chart(kind="points", title="Sleep after each tick", x="hour", y="minutes", series=sleeps)]
    if best:
        series = {"asked for": points(best, "asked_minutes")}
        charts.append(
            Chart(kind="points", title="Sleep by state", x=best.replace("_", " "), y="minutes", series=series)
        )
    return Findings(
        question="Left alone, does the subject choose how long to sleep by the state that it is in?",
        answer=" ".join((answer, f"It chose its next wake in {len(chosen)} of {len(rows)} ticks.", *remarks)),
        measures=measures,
        charts=charts,
        data=rows,
    )
