"""`cogg skills`: adding skills, putting them on trial, and reading verdicts."""

from typing import Annotated

from cyclopts import App, Parameter

from cogg.cli import output
from cogg.cli.options import DEFAULTS, Options
from cogg.kernel.failures import ConfigError
from cogg.kernel.skills.records import Finding, Ground, Observer, Purpose, Result
from cogg.kernel.skills.verdicts import SHARES
from cogg.kernel.skills.views import Explanation, Skill, SkillAttempt, SkillAttempts, Skills

skills = App(name="skills", help="List the subject's skills.")

Name = Annotated[str, Parameter(help="The skill's name, which is its note's key.")]

_GROUNDS = {
    Ground.BETTER: "it did better than going without it",
    Ground.UNCLEAR: "no gain beyond the margin was shown",
    Ground.WORSE: "it did worse than going without it",
    Ground.TOO_FEW: "there were too few attempts",
    Ground.EMPTY_STRATUM: "a stratum had no attempt in one arm",
    Ground.MISSING: "too many outcomes were missing or unknown",
    Ground.NOT_APPLIED: "it did better, but under `min_applied` of the attempts that were shown it cited it",
    Ground.POLICY_CHANGED: "the policy in cogg.yaml changed during the trial",
    Ground.HOLDING: "monitoring found no reason to demote it",
    Ground.DEGRADED: "it no longer beats the baseline of its trial",
    Ground.SEVERE: "an attempt failed severely",
    Ground.WITHDRAWN: "it was withdrawn",
}
_REPLAYS = {
    "reproduced": "Replayed from its kept inputs, with the same result.",
    "differs": "Replayed from its kept inputs, with a DIFFERENT result.",
    "unavailable": "Replay is unavailable: the procedure was forgotten.",
}


@skills.default
@skills.command(name="list")
def list_skills(
    *, limit: Annotated[int, Parameter(help="How many of the newest skills.")] = 100, options: Options = DEFAULTS
) -> int:
    """List the skills, each in its current revision."""
    with options.open() as subject:
        return output.show(subject.skills(limit=limit), _skills)


@skills.command
def add(
    name: Name,
    text: Annotated[str | None, Parameter(help="The procedure. Default: the note that has this key.")] = None,
    /,
    *,
    family: Annotated[str, Parameter(help="The kind of task that it is for.")],
    when: Annotated[list[str] | None, Parameter(help="A phrase of the occasions it is for. Repeatable.")] = None,
    tool: Annotated[str | None, Parameter(help="The tool whose result grades an attempt.")] = None,
    options: Options = DEFAULTS,
) -> int:
    """Write a skill, or a new revision of one."""
    with options.open() as subject:
        return output.show(subject.add_skill(name, text, family=family, when=when or (), tool=tool), _skill)


@skills.command
def trial(
    name: Name,
    /,
    *,
    stratum: Annotated[list[str] | None, Parameter(help="A stratum, as `NAME` or `NAME=WEIGHT`. Repeatable.")] = None,
    options: Options = DEFAULTS,
) -> int:
    """Put a skill on trial: it is withheld at random from half of the occasions that recall it."""
    with options.open() as subject:
        return output.show(subject.open_trial(name, strata=_weights(stratum) if stratum else None), _skill)


@skills.command
def begin(
    name: Name,
    /,
    *,
    stratum: Annotated[str | None, Parameter(help="Needed if the trial has several.")] = None,
    options: Options = DEFAULTS,
) -> int:
    """Assign an attempt that you or a program will make outside a tick."""
    with options.open() as subject:
        return output.show(subject.begin_attempt(name, stratum=stratum), _begun)


@skills.command
def attempts(
    name: Name,
    /,
    *,
    limit: Annotated[int, Parameter(help="How many of the newest attempts.")] = 20,
    pending: Annotated[bool, Parameter(help="Only those that wait for an outcome.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """List a skill's attempts. An attempt's arm is shown once it has a result, so that you can grade it blind."""
    with options.open() as subject:
        return output.show(subject.skill_attempts(name, limit=limit, pending=pending), _attempts)


@skills.command
def outcome(
    attempt: Annotated[int, Parameter(help="The attempt's id.")],
    status: Annotated[Result, Parameter(help="Only a success counts for the attempt.")],
    /,
    *,
    observer: Annotated[Observer, Parameter(help="Only a tool's or a person's outcome counts.")] = Observer.PERSON,
    by: Annotated[str | None, Parameter(help="Who observed it.")] = None,
    key: Annotated[str | None, Parameter(help="Sending a key again records nothing new.")] = None,
    comment: Annotated[str | None, Parameter(help="What happened.")] = None,
    severe: Annotated[bool, Parameter(help="A failure that revokes the skill at once.", show_default=False)] = False,
    correct: Annotated[bool, Parameter(help="Replace its earlier outcomes.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """Record what came of an attempt."""
    with options.open() as subject:
        graded = subject.record_outcome(
            attempt, status, observer=observer, by=by, key=key, comment=comment, severe=severe, correct=correct
        )
        return output.show(graded, _attempt)


@skills.command
def review(name: Name, /, *, options: Options = DEFAULTS) -> int:
    """Take the verdicts that are due, and check an adopted skill now."""
    with options.open() as subject:
        return output.show(subject.review_skill(name), _skill)


@skills.command
def withdraw(name: Name, /, *, options: Options = DEFAULTS) -> int:
    """Revoke a skill, and end its trial."""
    with options.open() as subject:
        return output.show(subject.withdraw_skill(name), _skill)


@skills.command
def explain(
    name: Annotated[str | None, Parameter(help="The skill whose newest verdict to explain.")] = None,
    /,
    *,
    verdict: Annotated[int | None, Parameter(help="Any verdict, by its id.")] = None,
    options: Options = DEFAULTS,
) -> int:
    """Explain a verdict, and replay it from its kept inputs."""
    if (name is None) == (verdict is None):
        raise ConfigError("USAGE", "Give either a skill's name or `--verdict`.")
    with options.open() as subject:
        found = subject.explain_skill(name, verdict=verdict)
        return output.show(found, _explanation, code=int(found.replay == "differs"))


def _weights(strata: list[str]) -> dict[str, float]:
    try:
        weights = {name: float(weight or 1) for name, _, weight in (it.partition("=") for it in strata)}
    except ValueError:
        raise ConfigError("USAGE", "A stratum is written like `hard` or `hard=0.3`.") from None
    if len(weights) < len(strata):
        raise ConfigError("USAGE", "Two strata have the same name.")
    return weights


def _skills(found: Skills) -> None:
    for skill in found.skills:
        _skill(skill)
    if not found.skills:
        output.line("There are no skills.")


def _skill(skill: Skill) -> None:
    marks = [skill.id, skill.stage, f"family {skill.family}" if skill.family else "no family"]
    marks += [f"when {' | '.join(skill.when)}"] * bool(skill.when) + [f"graded by {skill.tool}"] * bool(skill.tool)
    output.line((skill.name, "bold"), f"  [{skill.label}]  ", skill.text)
    output.line((f"  {' · '.join(marks)}", "dim"))
    if on := skill.trial:
        output.line(
            f"  Trial {on.id}: {on.attempts} of {on.quota} attempts. Next look when {on.next_look} have settled."
        )
    if skill.finding:
        output.line(f"  Verdict {skill.verdict}: {_finding(skill.finding)}")


def _finding(finding: Finding) -> str:
    return f"{finding.comparison}, because {_GROUNDS[finding.ground]}."


def _begun(attempt: SkillAttempt) -> None:
    task = f"follow this: {attempt.procedure}" if attempt.procedure else "go without the skill."
    output.line((f"Attempt {attempt.id}", "bold"), f": {task}")


def _attempts(found: SkillAttempts) -> None:
    for attempt in found.attempts:
        _attempt(attempt)
    if not found.attempts:
        output.line("There are no attempts.")


def _attempt(attempt: SkillAttempt) -> None:
    maker = f"occasion {attempt.occasion}, unanswered" if attempt.occasion else "by a host"
    marks = [output.when(attempt.at), f"tick {attempt.tick}" if attempt.tick else maker]
    marks.append(f"trial {attempt.trial}, {attempt.stratum}" if attempt.trial else "in no trial")
    if attempt.result:
        marks += filter(None, (attempt.arm, "applied" * attempt.applied))
    output.line((f"Attempt {attempt.id}", "bold"), f"  {attempt.result or 'no result'}  ", (" · ".join(marks), "dim"))
    for seen in attempt.outcomes:
        source = f"{seen.observer} {seen.by}" if seen.by else seen.observer
        mark = ", corrected" if seen.corrected else "" if seen.counted else ", not counted"
        output.line(f"  {seen.status} ({source}{mark})", f": {seen.comment}" if seen.comment else "")


def _explanation(found: Explanation) -> None:
    finding, inputs = found.finding, found.inputs
    output.line((f"Verdict {found.verdict} on {found.skill}", "bold"), f": {_finding(finding)}")
    move = f"{inputs.stage} → {finding.stage}" if inputs else finding.stage
    output.line((f"  {output.when(found.at)} · revision {found.revision} · {move}", "dim"))
    if found.tallies:
        rows = [
            (it.stratum, f"{it.weight:.2f}", it.arm, f"{it.successes}/{it.attempts}", str(it.missing))
            for it in found.tallies
        ]
        output.columns([("stratum", "weight", "arm", "successes", "missing"), *rows])
    if inputs and finding.effect is not None:
        bounds = "" if finding.lower is None else f", between {finding.lower:+.3f} and {finding.upper:+.3f}"
        output.line(f"Effect {finding.effect:+.3f}{bounds}. The margin is {inputs.policy.margin:g}.")
    if inputs and inputs.purpose is Purpose.LOOK:
        spent = f"{inputs.alpha * SHARES[inputs.look - 1]:g} of the trial's alpha of {inputs.alpha:g}"
        output.line(
            f"Look {inputs.look} of {len(SHARES)} in trial {found.trial}, by {inputs.policy.rule}, spent {spent}."
        )
        if found.learning == "not_run":
            output.line("Hosts or functions made attempts, so this does not show that a language model learned.")
    output.line(_REPLAYS[found.replay])
    if others := [str(it) for it in found.verdicts if it != found.verdict]:
        output.line((f"Other verdicts on this revision: {', '.join(others[-20:])}", "dim"))
