import hashlib
import json

import pytest

import cogg
from cogg.testing import abstain, null, speech

SEEN = cogg.packet("camera/frame-1", {"description": "The cat is on the cushion."})
GUESS = cogg.packet("reasoner", "The cat is asleep.", sources=[SEEN])


def by_hand(**changes):
    body = {
        "schema": "cogg:input/v1",
        "kind": "observation",
        "producer": "é",
        "content": {"b": 1, "a": 0.5},
        "sources": [],
    }
    body |= changes
    text = json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return {"id": hashlib.sha256(text.encode()).hexdigest(), "body": body}


@pytest.mark.parametrize("reason", ["missing_input", "unsupported", "uncertain", "refused"])
def test_an_abstention_stops_the_route_makes_no_tick_and_holds_only_its_occasion(open_with, named, reason):
    first, second = named("first"), named("second")
    first.answers(abstain(reason, "I need a camera."), speech("Hello."))
    subject = open_with(first, second)
    result = subject.message("Where is the cat?", key="cat")
    assert (result.status, result.tick, result.abstention.reason, second.presents) == ("abstained", 0, reason, [])
    assert subject.tick().status == "waiting"
    assert subject.message("Hello.").speech == "Hello."
    assert [it.state for it in subject.inbox()] == ["held"]
    assert subject.message("Where is the cat?", key="cat").receipt == result.receipt
    assert subject.verify().ok


def test_evidence_revives_a_held_occasion_and_is_not_remembered(subject, script):
    script.answers(abstain(), speech("On the cushion."), null())
    subject.message("Where is the cat?")
    assert subject.tick(subject.bind([SEEN, GUESS])).speech == "On the cushion."
    assert script.presents[-1].inputs == subject.replay(1).present.inputs == (SEEN, GUESS)
    subject.message("And the camera frame?")
    assert script.presents[-1].inputs == ()
    assert subject.verify().ok


def test_a_packets_id_is_the_hash_of_its_canonical_json(subject, script):
    script.answers(null())
    occasion = subject.submit("Look.")
    assert subject.tick({"head": subject.status().head, "occasion": occasion, "inputs": [by_hand()]}).tick == 1


def test_evidence_for_an_old_head_or_another_occasion_conflicts_before_any_call(subject, script):
    script.always(null())
    subject.submit("One.")
    second = subject.submit("Two.")
    early = subject.bind([SEEN], occasion=second)
    assert subject.tick(early).status == "conflict"
    subject.tick()
    assert (subject.tick(early).status, len(script.presents)) == ("conflict", 1)


def test_a_hosts_write_does_not_spoil_bound_evidence(subject, script):
    script.always(null())
    subject.submit("One.")
    evidence = subject.bind([SEEN])
    subject.add_note("door", "The door is blue.")
    assert subject.tick(evidence).status == "committed"


@pytest.mark.parametrize(
    ("inputs", "problem"),
    [
        ([by_hand() | {"body": by_hand(content="Edited.")["body"]}], "not the hash"),
        ([GUESS.model_dump(), SEEN.model_dump()], "does not come before"),
        ([by_hand(), by_hand()], "repeated"),
        ([by_hand(), by_hand(kind="inference", sources=[by_hand()["id"]] * 2)], "repeated"),
        ([by_hand(kind="inference")], "an inference has sources"),
        ([by_hand(content=number) for number in range(17)], "at most 16"),
        ([by_hand(content="x" * 33_000)], "32 KiB"),
        ([by_hand(producer="é" * 101)], "200 bytes"),
    ],
)
def test_bad_packets_are_refused_before_any_call(subject, script, inputs, problem):
    occasion = subject.submit("Look.")
    with pytest.raises(cogg.CoggError, match=problem):
        subject.tick({"head": subject.status().head, "occasion": occasion, "inputs": inputs})
    assert script.presents == []


def test_evidence_is_never_cut_to_fit(open_with, model):
    mind = model(window=2048)
    subject = open_with(mind)
    subject.submit("Look.")
    result = subject.tick(subject.bind([cogg.packet("camera", "word " * 4000)]))
    assert (result.status, mind.calls) == ("failed", [])
    assert "context_size" in result.error.message


def test_a_host_can_approve_or_reject_each_transition(subject, script):
    script.answers(speech("Rude."), speech("Polite."))
    assert subject.admit() is None
    subject.submit("Hello.")
    admission = subject.admit()
    assert (admission.present.occasion.text, subject.respond(admission).text) == ("Hello.", "Rude.")
    subject.reject(admission)
    assert subject.commit(admission, speech("Rude.")).status == "conflict"
    admission = subject.admit()
    assert subject.commit(admission, subject.respond(admission)).speech == "Polite."
    assert subject.verify().ok


def test_a_host_cannot_go_round_a_gate(subject):
    subject.submit("Hello.")
    refused = subject.commit(
        subject.admit(), {"kind": "null", "notes": [{"key": "a", "text": "b", "sources": ["n77"]}]}
    )
    assert (refused.error.failure_class, refused.tick) == ("POLICY_DENIED", 0)


def test_the_same_abstention_settles_once_even_after_a_later_commit(subject, script):
    subject.submit("Where is the cat?")
    admission = subject.admit()
    receipt = subject.commit(admission, abstain("uncertain")).receipt
    script.answers(null())
    subject.message("Hello.")
    assert subject.commit(admission, abstain("uncertain")).receipt == receipt
    assert subject.commit(admission, abstain("refused")).status == "conflict"
    assert subject.commit(admission, speech("After all.")).status == "conflict"
    assert subject.verify().ok


def test_an_abstention_is_charged(subject, script):
    script.answers(cogg.Answer(abstain(), cogg.Usage(cost=0.25)))
    subject.message("Where is the cat?")
    assert subject.status().budget["max_cost_per_day"].used == 0.25
