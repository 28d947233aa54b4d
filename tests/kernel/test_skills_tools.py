"""Skills that act through a real tool, whose results grade them."""

import pytest

from cogg.testing import abstain, call, remember, speech
from tests.kernel.test_skills import QUICK

TOOLS = '''
def kettle(degrees: int) -> str:
    """Heat water."""
    if degrees != 80:
        raise ValueError("scalded")
    return "Ada lives in Rome, and the water is ready."


def scale() -> str:
    """Weigh the leaves."""
    return "3 g"
'''


@pytest.fixture
def brewer(project, open_with, script, clock):
    def opened(grant="allow"):
        (project.folder / "kitchen.py").write_text(TOOLS)
        tools = {name: {"kind": "python", "call": f"kitchen:{name}"} for name in ("kettle", "scale")}
        subject = open_with(
            script, subject={"skills": QUICK, "tools": {"kettle": grant, "scale": "allow"}}, tools=tools
        )
        subject.add_skill("tea", "To brew tea, weigh it and heat to 80.", family="brewing", tool="kettle")
        return subject

    return opened


def heat(degrees, *sources):
    return {"kind": "tool_action", "action": {"tool": "kettle", "args": {"degrees": degrees}, "sources": sources}}


def cook(present):
    """Weighs, then heats as the skill says if it is shown, and tries once more after a failure."""
    result, known = present.occasion.result, [item.id for item in present.memory if item.key == "tea"]
    if result is None:
        return call("scale")
    if result.action.tool == "scale":
        return heat(80 if known else 100, *known)
    return speech("Done.") if result.state == "succeeded" else heat(80)


def test_a_tool_grades_each_episode_once_by_its_first_call_until_the_skill_is_validated(brewer, script):
    subject = brewer()
    script.always(cook)
    subject.open_trial("tea", seed=1)
    asked = 0
    while subject.skill("tea").trial:
        assert subject.message("Brew some tea.").speech == "Done."
        asked += 1
    attempts = subject.skill_attempts("tea", limit=100).attempts
    assert len(attempts) == asked
    graded = {(it.arm, it.applied, it.result, *(seen.observer for seen in it.outcomes)) for it in attempts}
    assert graded == {("treatment", True, "success", "tool"), ("baseline", False, "failure", "tool")}
    assert (subject.skill("tea").label, subject.verify().ok) == ("validated", True)


def test_an_episode_that_never_calls_the_tool_is_no_success_whatever_the_model_says(brewer, script):
    subject = brewer()
    subject.open_trial("tea", seed=1)
    script.answers(speech("The tea is brewed. Outcome: success."))
    subject.message("Brew some tea.")
    assert [it.result for it in subject.skill_attempts("tea").attempts] == ["aborted"]


def test_an_attempt_is_assigned_before_its_action_is_sent(brewer, script):
    subject = brewer("ask")
    subject.open_trial("tea", seed=1)
    script.answers(heat(80))
    assert subject.message("Brew some tea.").action.state == "awaiting_approval"
    (attempt,) = subject.skill_attempts("tea").attempts
    assert (attempt.trial, attempt.result) == (subject.skill("tea").trial.id, None)


def test_a_revoked_skill_drives_no_action_unasked(brewer, script):
    subject = brewer()
    script.answers(heat(80, subject.withdraw_skill("tea").id))
    action = subject.message("Brew some tea.").action
    assert (action.state, action.code) == ("awaiting_approval", "SOURCES_IN_DOUBT")


@pytest.mark.parametrize(("value", "status"), [("Rome", "contested"), ("Oslo", "accepted")])
def test_a_claim_on_a_result_is_the_tools_word_and_never_a_persons(brewer, script, value, status):
    subject = brewer()
    claim = {"subject": "ada", "predicate": "city", "by": "user"}
    script.answers(
        remember("home", "Ada lives in York.", claim=claim | {"value": "York"}),
        heat(80),
        remember("city", f"Ada lives in {value}.", claim=claim | {"value": value}),
    )
    subject.message("I live in York.")
    subject.message("Heat some water.")
    assert subject.note_history("city").notes[0].claim.by == "tool:kettle"
    assert subject.belief("ada", "city").slot_status == status


def test_the_attempt_that_fills_a_trial_goes_without_the_skill_in_all_its_rounds(brewer, script):
    subject = brewer()
    script.always(cook)
    subject.open_trial("tea", seed=1)
    for _ in range(QUICK["quota"] - 1):
        subject.begin_attempt("tea")
    subject.message("Brew some tea.")
    last = subject.skill_attempts("tea").attempts[-1]
    assert (last.arm, last.applied, last.result) == ("baseline", False, "failure")


def test_an_abstention_aborts_the_attempt(brewer, script):
    subject = brewer()
    subject.open_trial("tea", seed=1)
    script.answers(abstain())
    subject.message("Brew some tea.")
    assert [(it.tick, it.result) for it in subject.skill_attempts("tea").attempts] == [(None, "aborted")]
