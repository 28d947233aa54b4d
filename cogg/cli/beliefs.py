"""`cogg beliefs`: what a subject believes, and why."""

import json
from typing import Annotated

from cyclopts import App, Parameter

from cogg.cli import output
from cogg.cli.options import DEFAULTS, Options
from cogg.kernel import strict_json
from cogg.kernel.beliefs.merges import MergeDecision
from cogg.kernel.beliefs.projection import Assertion
from cogg.kernel.beliefs.succession import Policy
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.proposal import Mode, Stance
from cogg.kernel.views.beliefs import Beliefs

beliefs = App(name="beliefs", help="Show what the subject believes, and on whose word.")

Contexts = Annotated[
    tuple[str, ...], Parameter(name="--context", help="A context, such as `work`.", show_default=False)
]
_STYLES = {"accepted": "green", "contested": "red", "uncertain": "yellow"}
_CLAIMS_SHOWN = 5


@beliefs.default
def show(
    entity: Annotated[str | None, Parameter(help="Only beliefs about this.")] = None,
    predicate: Annotated[str | None, Parameter(help="Only this one.")] = None,
    /,
    *,
    at: Annotated[str | None, Parameter(help="The time in the world, with its offset. Default: now.")] = None,
    as_of: Annotated[int | None, Parameter(help="Use only what was known at this tick.")] = None,
    contexts: Contexts = (),
    policy: Annotated[
        Policy, Parameter(help="Under `succession`, an actor's later value ends their earlier one.")
    ] = Policy.SUCCESSION,
    limit: Annotated[int, Parameter(help="How many of the newest.")] = 100,
    options: Options = DEFAULTS,
) -> int:
    with options.open() as subject:
        if entity is not None and predicate is not None:
            one = subject.belief(entity, predicate, at=at, contexts=contexts, policy=policy, as_of=as_of)
            found = Beliefs(beliefs=(one,))
        else:
            found = subject.beliefs(entity, limit=limit, at=at, contexts=contexts, policy=policy, as_of=as_of)
    return output.show(found, _beliefs)


@beliefs.command
def claim(
    entity: Annotated[str, Parameter(help="What the claim is about.")],
    predicate: Annotated[str, Parameter(help="Which of its properties.")],
    value: Annotated[str, Parameter(help="Text or, with `--typed`, JSON.")],
    /,
    *,
    by: Annotated[str | None, Parameter(help="Who says so.")] = None,
    typed: Annotated[bool, Parameter(help="Read the value as JSON.", show_default=False)] = False,
    many: Annotated[bool, Parameter(help="The predicate may have several values at once.", show_default=False)] = False,
    stance: Annotated[Stance, Parameter(help="Whether they hold it true.")] = Stance.SUPPORT,
    mode: Annotated[Mode, Parameter(help="How they came by it.")] = Mode.STATED,
    valid_from: Annotated[str | None, Parameter(help="When it began to hold, with its offset.")] = None,
    valid_until: Annotated[str | None, Parameter(help="When it ceased to.")] = None,
    contexts: Contexts = (),
    options: Options = DEFAULTS,
) -> int:
    """Record a claim. `cogg memory close` retracts it."""
    try:
        meant = strict_json.loads(value) if typed else value
    except ValueError as error:
        raise ConfigError("INVALID_ARGUMENT", f"The value is not JSON with one meaning: {error}.") from None
    with options.open() as subject:
        note = subject.claim(
            *(entity, predicate, meant),
            by=by,
            functional=not many,
            stance=stance,
            mode=mode,
            valid_from=valid_from,
            valid_until=valid_until,
            contexts=contexts,
        )
    return output.show(note, lambda _: output.line((note.key, "bold"), "  ", note.text))


@beliefs.command
def merge(
    source: Annotated[str, Parameter(help="A name.")],
    target: Annotated[str, Parameter(help="The entity that it also stands for.")],
    /,
    *,
    options: Options = DEFAULTS,
) -> int:
    """Treat two names as one entity."""
    with options.open() as subject:
        return output.show(subject.merge(source, target), _merge)


@beliefs.command
def unmerge(id: Annotated[int, Parameter(help="The merge.")], /, *, options: Options = DEFAULTS) -> int:
    """Withdraw a merge, and list the writes that then need review."""
    with options.open() as subject:
        return output.show(subject.unmerge(id), _merge)


@beliefs.command
def merges(*, options: Options = DEFAULTS) -> int:
    """List the merges."""
    with options.open() as subject:
        decisions = subject.merges()

    def for_people(_: object) -> None:
        for decision in decisions:
            _merge(decision)

    return output.show({"merges": decisions}, for_people)


def _beliefs(found: Beliefs) -> None:
    if not found.beliefs:
        output.line("Nothing has been claimed.")
    for belief in found.beliefs:
        output.line(
            (f"{belief.subject} {belief.predicate}", "bold"),
            "  ",
            (belief.slot_status, _STYLES.get(belief.slot_status, "dim")),
        )
        output.columns(
            (
                output.brief(json.dumps(it.value, ensure_ascii=False), 40),
                (it.status, _STYLES.get(it.status, "dim")),
                ("; ".join(map(_assertion, it.claims[-_CLAIMS_SHOWN:])), "dim"),
            )
            for it in belief.candidates
        )


def _assertion(it: Assertion) -> str:
    words = [it.mode if it.stance is Stance.SUPPORT else {"reject": "denied"}.get(it.stance, "doubted"), "by", it.by]
    words += [f"{word} {edge:%Y-%m-%d}" for word, edge in (("from", it.valid_from), ("until", it.valid_until)) if edge]
    words += [f"in {context}" for context in it.contexts] + [f"({doubt.replace('_', ' ')})" for doubt in it.doubts]
    return " ".join(words)


def _merge(it: MergeDecision) -> None:
    output.line(f"merge {it.id}: {it.source} → {it.target}", (" (withdrawn)" * it.withdrawn, "yellow"))
    output.columns(("needs review", key) for key in it.needs_review)
