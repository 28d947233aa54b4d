"""A reasoner, a critic and an alternative, against each of their models alone."""

from functools import partial
from itertools import cycle

from cogg.flows.council.minutes import Minutes
from cogg.flows.council.settings import Role
from cogg.flows.experiments import material, specimen, tallies
from cogg.flows.experiments.lab import Lab
from cogg.flows.experiments.plan import Chart, Findings, Row
from cogg.flows.experiments.specimen import Prompt
from cogg.flows.experiments.tallies import having, number
from cogg.kernel.views.history import replay

_COUNCIL = "council"


def run(lab: Lab) -> Findings:
    plan = lab.plan
    facts, _ = material.facts(plan.trials // 2, plan.seed)
    questions = [*(fact.asking() for fact in facts), *material.sums(plan.trials - len(facts), plan.seed)]
    prompts = [*(fact.telling() for fact in facts), *questions]
    seats = {f"as-{role}": (role, name) for role, name in zip(Role, cycle(plan.substrates))}
    subjects: dict[str, dict[str, object]] = {
        f"{name}-alone": {"substrates": [name]} for name in plan.substrates[: len(seats)]
    }
    subjects[_COUNCIL] = {"council": {"members": {seat: role for seat, (role, _) in seats.items()}}}
    lab.declare(subjects, {seat: name for seat, (_, name) in seats.items()})
    lab.expect(len(subjects) * len(prompts))
    arms = {
        arm: [lab.trial(f"{arm} {turn}", partial(_ask, lab, arm, str(turn), it)) for turn, it in enumerate(prompts, 1)]
        for arm in subjects
    }
    asked = {arm: [row for row in rows if row["right"] is not None] for arm, rows in arms.items()}
    measures: list[Row] = [
        {
            "subject": arm,
            "facts recalled": tallies.right(rows, kind="recall"),
            "sums right": tallies.right(rows, kind="sum"),
            "disagreed": tallies.out_of([number(row["camps"]) > 1 for row in rows]) if arm == _COUNCIL else None,
            "calls": sum(int(number(row["calls"])) for row in rows),
            "median seconds": tallies.median(rows, "seconds"),
        }
        for arm, rows in asked.items()
    ]
    scores = {
        kind: [(arm, tallies.percent_right(rows, kind=kind)) for arm, rows in asked.items()]
        for kind in ("recall", "sum")
    }
    times = {"median": [(arm, tallies.median(rows, "seconds")) for arm, rows in asked.items()]}
    charts = [
        {"kind": "bars", "title": "Right answers", "y": "%", "series": scores},
        {"kind": "bars", "title": "Time for a question", "y": "seconds", "series": times},
    ]
    best = max((arm for arm in asked if arm != _COUNCIL), key=lambda arm: len(having(asked[arm], right=True)))
    return Findings(
        question="Does a council answer better than its models do alone, and at what cost?",
        answer=f"The council got {tallies.right(asked[_COUNCIL])} right, and {best.removesuffix('-alone')} alone "
        f"{tallies.right(asked[best])}. Its members disagreed at first on {measures[-1]['disagreed']} questions.",
        measures=measures,
        charts=[Chart.model_validate(it) for it in charts],
        data=[row for rows in arms.values() for row in rows],
    )


def _ask(lab: Lab, arm: str, key: str, prompt: Prompt) -> Row:
    seat = lab.seat(arm)
    row = specimen.ask(seat, key, prompt)
    told = replay(seat.core, int(number(row["tick"]))) if row["status"] == "committed" else None
    rounds = Minutes.model_validate(told.deliberation).rounds if told and told.deliberation else ()
    return {
        "subject": arm,
        **row,
        "spoke": told.substrate if told else None,
        "calls": len(told.attempts) if told else None,
        "rounds": len(rounds) or None,
        "camps": len(rounds[0].camps) if rounds else None,
    }
