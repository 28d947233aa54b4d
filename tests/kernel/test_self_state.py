import pytest

import cogg
from cogg.testing import null, speech

UPDATE = {
    "kind": "self_update",
    "update": {"profile": "I keep the garden.", "commitments": [{"key": "roses", "text": "Water the roses."}]},
}


def test_a_granted_update_is_in_every_present_and_outlasts_the_model(open_with, model):
    old, new = model("old"), model("new")
    old.answers(UPDATE, speech("Yes."))
    subject = open_with(old)
    assert subject.message("Take on the garden.", allow_self_update=True).kind == "self_update"
    assert old.presents[-1].self_update_granted
    subject.message("Sure?")
    assert not old.presents[-1].self_update_granted
    assert old.presents[-1].blocks[0].answer.update.commitments[0].text == "Water the roses."
    new.always(null())
    subject = open_with(new)
    subject.wake()
    assert all(text in str(new.prompt()) for text in ("I keep the garden.", "Water the roses."))
    assert subject.verify().ok


def test_a_grant_holds_for_its_own_head_and_occasion_alone(subject, script):
    first, second = subject.submit("One."), subject.submit("Two.")
    subject.grant_self_update(second)
    script.answers(UPDATE, null(), UPDATE, null())
    subject.tick(), subject.tick()
    assert [subject.replay(tick).attempts[0].code for tick in (1, 2)] == ["NO_AUTHORITY"] * 2
    assert subject.self_state().profile is None
    with pytest.raises(cogg.CoggError, match="holds no occasion"):
        subject.grant_self_update(first)
    with pytest.raises(cogg.CoggError, match="no longer the subject's"):
        subject.grant_self_update(subject.submit("Three."), head=subject.replay(1).id)


def test_a_host_keeps_commitments_from_the_command_line(project):
    project.call("self", "profile", "I keep the garden.")
    for key in ("roses", "lawn"):
        project.call("self", "commit", key, f"See to the {key}: today.", "--due", "2090-01-01T09:00")
    project.call("self", "commit", "roses", "--state", "fulfilled")
    project.call("self", "commit", "lawn", "--state", "blocked")
    assert project.call("self", "--json").json == {
        "profile": "I keep the garden.",
        "commitments": [
            {"key": "lawn", "text": "See to the lawn: today.", "state": "blocked", "due": "2090-01-01T09:00:00Z"}
        ],
    }
    assert project.call("self", "commit", "pond").code == 2


def test_a_commitment_that_is_not_open_is_named(project):
    ran = project.call("self", "commit", "roses", "--state", "fulfilled")
    assert (ran.code, "no open commitment 'roses'" in ran.err) == (2, True)


def test_a_message_that_is_only_stored_is_granted_as_it_is_stored(project, subject, script):
    script.answers(UPDATE)
    subject.submit("Take on the garden.", allow_self_update=True)
    assert subject.tick().kind == "self_update"
    send = ("message", "--no-wait", "--allow-self-update", "--key", "once", "Hello.", "--json")
    first = project.call(*send).json["occasion"]
    project.call("tick")
    again = project.call(*send)
    assert (again.code, again.json.get("occasion")) == (0, first)
