"""The same conversation from durable memory alone, from the token history, and from hot KV."""

from functools import partial

from cogg.flows.experiments import material, tallies
from cogg.flows.experiments.lab import Lab
from cogg.flows.experiments.plan import Chart, Findings, Row
from cogg.flows.experiments.tallies import having, number
from cogg.kernel.tick.present import context_name

ARMS = ("cold", "history", "hot")


def run(lab: Lab) -> Findings:
    facts, spare = material.facts(lab.plan.trials, lab.plan.seed)
    changed = facts[0]._replace(name=spare)
    prompts = [
        *(fact.telling() for fact in facts),
        *(fact.asking() for fact in facts),
        *(fact.asking("again") for fact in facts[: len(facts) // 2]),
        changed.correcting(),
        changed.asking("adapt"),
        facts[-1].asking("restart"),
    ]
    lab.declare({arm: {"substrates": lab.plan.substrates[:1]} for arm in ARMS})
    lab.expect(len(ARMS) * len(prompts))
    arms = {
        arm: [
            lab.ask(arm, str(turn), it, partial(_prepare, lab, arm, turn, it.kind))
            for turn, it in enumerate(prompts, 1)
        ]
        for arm in ARMS
    }
    measures: list[Row] = [
        {
            "arm": arm,
            "retained": tallies.right(rows, kind="recall"),
            "same when asked again": tallies.same_replies(having(rows, kind="again"), having(rows, kind="recall")),
            "adapted": tallies.right(rows, kind="adapt"),
            "after a restart": tallies.right(rows, kind="restart"),
            "same reply as hot": tallies.same_replies(rows, arms["hot"]),
            "median seconds": tallies.median(rows, "seconds"),
            "median tokens computed": tallies.median(rows, "computed_tokens"),
        }
        for arm, rows in arms.items()
    ]

    def by_turn(title: str, column: str, unit: str) -> Chart:
        series = {arm: [(turn, number(row[column])) for turn, row in enumerate(rows, 1)] for arm, rows in arms.items()}
        return Chart.model_validate({"kind": "lines", "title": title, "x": "turn", "y": unit, "series": series})

    return Findings(
        question="Does keeping the token history, or the KV, change what the subject answers, or only how fast?",
        answer=" ".join(
            f"{str(it['arm']).capitalize()}: {it['retained']} facts retained, {it['median seconds']:.3g} s a tick."
            for it in measures
        ),
        measures=measures,
        charts=[by_turn("Latency", "seconds", "seconds"), by_turn("Prompt computed", "computed_tokens", "tokens")],
        data=[row for rows in arms.values() for row in rows],
    )


def _prepare(lab: Lab, arm: str, turn: int, kind: str) -> None:
    if kind == "restart":
        lab.restart()
    seat = lab.seat(arm)
    core = seat.core
    if arm == "cold":
        # To the kernel this is another substrate each time, so each present is built afresh from durable state.
        route = tuple(step.model_copy(update={"fingerprint": f"cold-{turn}"}) for step in core.settings.route)
        core.settings = core.settings.model_copy(update={"route": route})
    if arm != "hot":
        # The other arms' KV goes too, since a model lends one context the start of another.
        for other in (it for it in (lab.seat(name).core for name in ARMS) if it.born):
            with other.read() as tx:
                context = context_name(tx.state)
            seat.route[0].drop(context)
