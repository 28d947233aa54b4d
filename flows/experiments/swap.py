"""Replacing a subject's model halfway, beside a twin that keeps its own."""

from functools import partial

from cogg.flows.experiments import material, tallies
from cogg.flows.experiments.lab import Lab
from cogg.flows.experiments.plan import Chart, Findings, Row
from cogg.flows.experiments.specimen import Prompt
from cogg.flows.experiments.tallies import having
from cogg.flows.tick import tick
from cogg.kernel import clock, notices, operations
from cogg.kernel.chain import log, verify
from cogg.kernel.chain.records import EventType
from cogg.kernel.seam.proposal import Transition, Wake

ARMS = ("kept", "swapped")
_PROMISE = "water the ferns"
_HOURS = 12  # until it is due, which keeps its tick within the same day's money
_MOST_TICKS = 8  # that may be due before the reminder


def run(lab: Lab) -> Findings:
    facts, _ = material.facts(lab.plan.trials, lab.plan.seed)
    tastes = material.preferences(lab.plan.trials // 2)
    first, second, *_ = (*lab.plan.substrates, None)
    before = [*(fact.telling() for fact in facts), *tastes]
    after = [*(fact.asking() for fact in facts), *tastes, Prompt("aware", "Has your model been replaced?")]
    lab.expect(len(ARMS) * (len(before) + len(after) + 2))

    lab.declare({arm: {"substrates": [first]} for arm in ARMS})
    earlier = {arm: [lab.ask(arm, f"before {turn}", it) for turn, it in enumerate(before, 1)] for arm in ARMS}
    for arm in ARMS:
        lab.trial(f"{arm} promise", partial(_promise, lab, arm))
    lab.declare(
        {"kept": {"substrates": [first]}, "swapped": {"substrates": ["successor"]}}, {"successor": second or first}
    )
    later = {arm: [lab.ask(arm, f"after {turn}", it) for turn, it in enumerate(after, 1)] for arm in ARMS}
    measures: list[Row] = [
        {
            "subject": arm,
            "facts recalled": tallies.right(rows, kind="recall"),
            "same preference": tallies.same_replies(having(rows, kind="prefer"), having(earlier[arm], kind="prefer")),
            **lab.trial(f"{arm} outcome", partial(_outcome, lab, arm)),
            "asked if replaced": having(rows, kind="aware")[0]["reply"],
        }
        for arm, rows in later.items()
    ]
    recalled = {"right": [(arm, tallies.percent_right(rows, kind="recall")) for arm, rows in later.items()]}
    computed = {
        arm: [(turn, row["computed_tokens"]) for turn, row in enumerate((*earlier[arm], *later[arm]), 1)]
        for arm in ARMS
    }
    charts = [
        {"kind": "bars", "title": "Facts recalled afterwards", "y": "%", "series": recalled},
        {
            "kind": "lines",
            "title": f"Prompt computed (swap at {len(before) + 1})",
            "x": "turn",
            "y": "tokens",
            "series": computed,
        },
    ]
    kept, swapped = measures
    return Findings(
        question="What does a subject keep when its model is replaced, and only its durable state is handed on?",
        answer=f"After the swap from {first} to {second or 'a new context of the same model'} it recalled "
        f"{swapped['facts recalled']} facts, and its twin {kept['facts recalled']}. "
        f"It {'kept' if swapped['reminder kept'] else 'lost'} its reminder.",
        measures=measures,
        charts=[Chart.model_validate(it) for it in charts],
        data=[row for arm in ARMS for row in (*earlier[arm], *later[arm])],
    )


def _promise(lab: Lab, arm: str) -> int:
    """The host sets it, so that the measure is of keeping a commitment and not of making one."""
    wake = Wake.model_validate(
        {"kind": "after", "after": f"{_HOURS}h", "key": "promise", "reason": _PROMISE, "reminder": True}
    )
    return operations.add_wake(lab.seat(arm).core, wake).id


def _outcome(lab: Lab, arm: str) -> Row:
    seat = lab.seat(arm)
    for later in range(_MOST_TICKS):
        with clock.skipped(_HOURS * clock.HOUR + later * 2 * clock.MINUTE):
            if tick(seat).occasion is None:
                break
    with seat.core.read() as tx:
        told = any(it.type == EventType.SUBSTRATE_REPLACED for it in notices.newest(tx, after=0, limit=100))
        commits = (it.entry.commit for it in log.commits(tx, 1, tx.state.tick))
        kept = any(it and it.occasion.reminder and it.transition is Transition.SPEECH for it in commits)
    return {"told of the swap": told, "reminder kept": kept, "chain intact": verify.verify(seat.core).ok}
