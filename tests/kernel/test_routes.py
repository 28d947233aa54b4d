import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import cogg
from cogg.kernel.retries import REACTIONS, Policy
from cogg.testing import null, outage, speech
from tests.kernel.test_wakes import DAY, HOUR, MINUTE, live, now


def failure(kind, code="BROKEN", **more):
    return cogg.SubstrateError(cogg.FailureClass(kind), code, "It broke.", **({"usage": cogg.Usage()} | more))


def kinds(script):
    return [present.occasion.kind for present in script.presents]


def test_every_one_of_the_18_classes_has_a_policy():
    assert set(REACTIONS) == set(cogg.FailureClass)
    assert len(REACTIONS) == 18


@pytest.mark.parametrize(("failures", "most"), [(1, 0), (2, 1000), (3, 2000), (6, 16_000), (500, 300_000)])
def test_the_backoff_doubles_with_jitter_up_to_a_limit(failures, most):
    waits = {Policy().backoff(failures) for _ in range(50)}
    assert 0.75 * most <= min(waits) <= max(waits) <= most
    assert (len(waits) > 1) == bool(most)


@pytest.mark.parametrize(
    ("first", "calls"),
    [
        (outage(), 1),
        (failure("DEADLINE_EXCEEDED"), 1),
        (failure("AUTHORITY_DENIED"), 1),
        (KeyError("bug"), 1),
        ("Prose.", 2),
    ],
    ids=repr,
)
def test_the_next_substrate_answers_in_the_same_tick(open_with, named, first, calls):
    a, b = named("a"), named("b")
    a.always(first)
    b.always(speech("From b."))
    subject = open_with(a, b)
    subject.submit("Hello.")
    result = subject.tick()
    assert (result.speech, result.substrate) == ("From b.", "b")
    assert [attempt.substrate for attempt in subject.replay(1).attempts] == ["a"] * calls + ["b"]


def test_an_outage_never_discards_a_message_and_the_subject_hears_of_it(subject, script, clock):
    script.always(outage())
    subject.submit("Hello.")
    assert live(subject, clock, 10 * HOUR) == []
    assert subject.status().lifecycle == "degraded"
    assert 120 <= len(script.presents) <= 180
    script.always(null())
    served = [result.occasion_kind for result in live(subject, clock, HOUR)]
    assert served == ["external_message", "substrate_lost", "substrate_available"]
    assert subject.status().lifecycle == "waiting_external"


def test_a_short_outage_is_sat_out_and_is_no_news(subject, script):
    script.answers(outage(), speech("Back."))
    assert subject.message("Hello.").speech == "Back."
    assert subject.inbox() == ()


def test_retry_after_is_honoured_even_for_a_new_message(subject, script, clock):
    script.answers(outage(retry_after=600))
    script.always(speech("Back."))
    first = subject.message("One.")
    assert (first.status, first.error.retry_after, first.next_wake_at) == ("failed", 600, now() + 10 * MINUTE)
    clock.tick(9 * MINUTE)
    assert (subject.message("Two.").status, len(script.presents)) == ("failed", 1)
    assert len(live(subject, clock, MINUTE)) == 2


def test_a_short_retry_after_is_waited_for(subject, script):
    script.answers(outage(retry_after=0.3), speech("Back."))
    assert subject.message("Hello.").speech == "Back."
    assert script.presents[1].now - script.presents[0].now >= timedelta(seconds=0.3)


def test_bad_credentials_park_a_substrate_with_one_notice(open_with, script, clock):
    subject = open_with(script, subject={"allow_idle_ticks": True})
    script.always(failure("AUTHORITY_DENIED"))
    live(subject, clock, 14 * DAY)
    assert (len(script.presents), len(subject.inbox())) == (1, 2)
    assert [notice.type for notice in subject.timeline().notices] == ["substrate_parked"]
    assert subject.status().substrates[0].parked

    subject.message("Are you there?")
    subject.tick()
    assert len(script.presents) == 2
    script.always(null())
    subject.resume()
    assert subject.tick().occasion_kind == "external_message"


def test_a_changed_setting_tries_a_parked_substrate_again(project, named):
    mind = named("mind")
    mind.answers(failure("ADMISSION_REJECTED"), speech("Here."))
    project.open(mind=mind).message("Hello.")
    project.configure(substrates={"mind": {"kind": "python", "call": "mind:respond", "timeout": "1m"}})
    assert project.open(mind=mind).tick().speech == "Here."


def test_a_message_that_always_gives_invalid_output_is_set_aside_and_can_be_retried(subject, script):
    script.always(lambda present: "Prose." if present.occasion.text == "Bad." else speech("Fine."))
    bad = subject.message("Bad.")
    assert (bad.status, len(script.presents)) == ("failed", 2)
    assert "The proposal is invalid" in script.presents[1].repair
    assert subject.message("Good.").speech == "Fine."
    assert [(it.id, it.state) for it in subject.inbox()] == [(bad.occasion, "set_aside")]
    assert subject.tick().status == "waiting"
    script.always(speech("Now it works."))
    subject.retry(bad.occasion)
    assert subject.tick().speech == "Now it works."


def test_a_message_that_crashes_its_substrate_does_not_block_the_rest(subject, script, clock):
    script.always(lambda present: failure("EXECUTION_FAILED") if present.occasion.text == "Poison." else null())
    subject.submit("Poison.")
    subject.submit("Good.")
    live(subject, clock, HOUR)
    assert subject.timeline().commits[0].heard == "Good."
    assert [(it.excerpt, it.state) for it in subject.inbox()] == [("Poison.", "set_aside")]
    assert subject.status().lifecycle != "degraded"


def test_the_message_after_one_that_crashes_is_answered_at_once(subject, script):
    script.always(
        lambda present: failure("EXECUTION_FAILED") if present.occasion.text == "Poison." else speech("Fine.")
    )
    subject.message("Poison.")
    assert [subject.message("Good.").speech for _ in range(2)] == ["Fine.", "Fine."]


def test_messages_keep_their_order_through_an_outage_of_crashes(subject, script, clock):
    script.always(failure("EXECUTION_FAILED"))
    for text in "abcd":
        assert subject.message(text).status == "failed"
    live(subject, clock, HOUR)
    script.always(null())
    live(subject, clock, HOUR)
    assert [commit.heard for commit in subject.timeline().commits[:4]] == list("abcd")


def test_output_that_was_cut_is_repaired_with_more_room(open_with, model):
    mind = model(max_output_tokens=300)
    mind.answers(failure("VALIDATION_FAILED", "OUTPUT_CUT", usage=cogg.Usage(output_tokens=300)), speech("Whole."))
    assert open_with(mind).message("Tell me everything.").speech == "Whole."
    assert [call.max_output_tokens for call in mind.calls] == [300, 600]


@pytest.mark.parametrize("substrates", [1, 2])
def test_an_answer_that_uses_the_whole_cap_is_repaired_in_the_next_tick(open_with, model, substrates):
    route = [model(name, window=16_000) for name in "ab"[:substrates]]
    route[0].answers(failure("VALIDATION_FAILED", "OUTPUT_CUT", usage=cogg.Usage(output_tokens=4096)))
    route[-1].answers(speech("Brief."))
    assert open_with(*route).message("Tell me everything.").speech == "Brief."
    assert "cut off" in route[-1].presents[-1].repair


def test_a_tick_generates_no_more_than_its_cap(open_with, model):
    mind = model(max_output_tokens=300)
    mind.always(failure("VALIDATION_FAILED", "OUTPUT_CUT", usage=cogg.Usage(output_tokens=300)))
    open_with(mind, limits={"max_tokens_per_tick": 400}).message("Tell me everything.")
    assert [call.max_output_tokens for call in mind.calls] == [300, 100]


def test_a_rejected_request_is_never_sent_again_unchanged(open_with, model):
    mind = model()
    mind.always(speech("Fine. " * 40))
    subject = open_with(mind)
    for number in range(8):
        subject.message(f"Message {number}")
    mind.presents.clear()
    mind.always(failure("INVALID_REQUEST"))
    result = subject.message("One more.")
    first, second = map(mind.measure, mind.presents)
    assert second < first
    assert (result.error.failure_class, subject.inbox()[0].state) == ("INVALID_REQUEST", "set_aside")


def test_the_table_can_be_tuned(open_with, script):
    script.always("Prose.")
    subject = open_with(script, retries={"VALIDATION_FAILED": {"repairs": 3, "set_aside_after": 1}})
    subject.message("Hello.")
    assert (len(script.presents), subject.inbox()[0].state) == (4, "set_aside")


def test_the_round_limit_bounds_the_calls_of_a_tick(open_with, script):
    script.always("Prose.")
    open_with(script, retries={"VALIDATION_FAILED": {"repairs": 9}}, limits={"max_recursive_cogg_rounds": 3}).message(
        "Hi."
    )
    assert len(script.presents) == 3


def test_a_substrate_is_not_blamed_for_a_call_that_the_machine_slept_through(subject, script, clock):
    script.answers(lambda _: clock.tick(HOUR) and outage(), speech("Good morning."))
    subject.submit("Hello.")
    subject.tick()
    assert subject.status().substrates[0].failure is None
    assert subject.tick().speech == "Good morning."


def test_a_replaced_model_is_recorded_and_the_subject_keeps_its_notes_and_wakes(project, named):
    old, new = named("mind"), named("mind")
    old.always(null())
    new.always(null())
    subject = project.open(mind=old)
    subject.message("Hello.")
    subject.add_note("rule", "Be brief.", type="rule")
    subject.add_wake("Stretch", after="1h")
    subject = project.configure(substrates={"mind": {"kind": "python", "call": "other:respond"}}).open(mind=new)
    subject.tick()
    (told,) = new.presents
    assert (told.occasion.kind, told.pinned[0].text, told.wakes[0].reason) == (
        "substrate_available",
        "Be brief.",
        "Stretch",
    )
    assert "mind:respond before, other:respond from now on" in told.occasion.reason
    assert [notice.type for notice in subject.timeline().notices] == ["substrate_replaced"]


@pytest.mark.parametrize("thread", ["main", "another"])
def test_a_python_function_that_hangs_times_out(project, thread):
    project.mind("import time\ndef respond(present): time.sleep(3); return {'kind': 'null'}")
    subject = project.configure(
        substrates={"mind": {"kind": "python", "call": "mind:respond", "timeout": "100ms"}}
    ).open()
    with ThreadPoolExecutor() as pool:
        result = subject.message("Hello.") if thread == "main" else pool.submit(subject.message, "Hello.").result()
    assert result.error.failure_class == "DEADLINE_EXCEEDED"
    assert signal.getsignal(signal.SIGALRM) == signal.SIG_DFL
