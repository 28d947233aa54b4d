import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import freezegun
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogg
from cogg.kernel.seam.substrate import Profile
from cogg.testing import START, Script, null, outage, speech, wake
from tests.kernel.test_wakes import DAY, HOUR, MINUTE, live, now
from tests.project import Project

RESTLESS = null(wakes=[wake()])


def most_within(window, charges):
    return max(sum(amount for at, amount in charges if end - window < at <= end) for end, _ in charges)


def test_a_subject_that_always_asks_to_wake_stays_within_the_limits_and_never_stalls(subject, script, clock):
    script.always(RESTLESS)
    subject.wake()
    live(subject, clock, 2 * DAY)
    times = [present.now for present in script.presents[1:]]
    ticks = [(at, 1) for at in times]
    assert min(later - earlier for earlier, later in pairwise(times)) == timedelta(seconds=30)
    assert (most_within(HOUR, ticks), most_within(DAY, ticks), len(times)) == (20, 200, 400)
    assert "daily_ticks" in subject.wakes()[0].clamps


@settings(max_examples=25)
@given(
    st.fixed_dictionaries(
        {
            "min_internal_wake_interval_ms": st.sampled_from([0, 30_000, 600_000]),
            "max_internal_ticks_per_hour": st.integers(1, 6),
            "max_internal_ticks_per_day": st.integers(1, 15),
            "max_tokens_per_hour": st.integers(100, 600),
            "max_tokens_per_day": st.integers(100, 1500),
            "max_cost_per_day": st.sampled_from([0.1, 0.3, 1.0]),
        }
    ),
    st.lists(
        st.tuples(
            st.sampled_from(["tick", "tick", "event", "message", "restart"]), st.integers(0, 9000), st.integers(0, 100)
        ),
        min_size=30,
        max_size=60,
    ),
)
def test_no_window_ever_exceeds_a_cap(limits, steps):
    script = Script(Profile("mind", "mind", HOUR, max_output_tokens=100, max_cost_per_call=0.05))
    calls = []

    def answer(present):
        calls.append((present.now, present.occasion.kind != "external_message", tokens))
        return cogg.Answer(RESTLESS, cogg.Usage(output_tokens=tokens, cost=tokens * 0.0005))

    script.always(answer)
    with (
        tempfile.TemporaryDirectory() as folder,
        Project(Path(folder)) as project,
        freezegun.freeze_time(START) as clock,
    ):
        subject = project.configure(limits=limits, subject={"allow_idle_ticks": True}).open(mind=script)
        tokens = 1
        subject.message("Start.")
        for action, seconds, tokens in steps:  # noqa: B007 (the answer reads it)
            clock.tick(seconds)
            if action == "restart":
                subject = project.open(mind=script)
            elif action != "tick":
                (subject.event if action == "event" else subject.submit)("Something.")
            subject.tick()
        assert subject.verify().ok

    own = [(at, used) for at, self_started, used in calls if self_started]
    assert most_within(DAY, [(at, used * 0.0005) for at, _, used in calls]) <= limits["max_cost_per_day"] + 1e-9
    if own:
        floor = timedelta(milliseconds=limits["min_internal_wake_interval_ms"])
        assert all(later - earlier >= floor for (earlier, _), (later, _) in pairwise(own))
        for window, name in ((HOUR, "hour"), (DAY, "day")):
            assert most_within(window, [(at, 1) for at, _ in own]) <= limits[f"max_internal_ticks_per_{name}"]
            assert most_within(window, own) <= limits[f"max_tokens_per_{name}"]
        assert most_within(DAY, own) * 0.0005 <= limits["max_cost_per_day"] / 2 + 1e-9


def test_a_person_is_answered_at_once_when_the_tick_and_token_caps_are_spent(open_with, script, clock):
    subject = open_with(script, limits={"max_internal_ticks_per_hour": 1, "max_tokens_per_hour": 100})
    script.always(cogg.Answer(speech("Here."), cogg.Usage(output_tokens=100)))
    subject.event("One.")
    subject.event("Two.")
    subject.tick()
    clock.tick(MINUTE)
    spent = subject.tick()
    assert (spent.status, spent.error.retry_after) == ("budget_exhausted", 59 * 60)
    assert subject.status().budget["max_tokens_per_hour"].left == 0
    assert subject.message("Hello?").speech == "Here."
    assert "is spent until Mon 04 Jan 2027 10:00:00 UTC" in script.presents[-1].notices[0]
    assert [notice.type for notice in subject.status().notices] == ["budget_exhausted"]


def test_a_clock_that_goes_back_refunds_nothing(open_with, script, clock):
    subject = open_with(script, limits={"max_internal_ticks_per_hour": 1})
    script.always(null())
    subject.event("One.")
    subject.event("Two.")
    subject.tick()
    clock.tick(-HOUR)
    assert live(subject, clock, 2 * HOUR - MINUTE) == []
    assert len(live(subject, clock, MINUTE)) == 1


def test_after_a_restart_two_workers_cannot_overspend_and_status_says_when(open_with, project, model, clock):
    paid = model(price=0.3, max_output_tokens=1000, output_tokens=1000)
    paid.always(speech("Paid."))
    subject = open_with(paid)
    assert [subject.message(str(number)).status for number in range(3)] == ["committed"] * 3
    start, results = now(), []
    clock.tick(HOUR)
    workers = [project.open(mind=paid) for _ in range(2)]
    threads = [threading.Thread(target=lambda it=it: results.append(it.message("More."))) for it in workers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [(it.status, it.error.retry_at) for it in results] == [("budget_exhausted", start + DAY)] * 2
    status = workers[0].status()
    assert (len(paid.calls), status.next_wake_at, status.budget["max_cost_per_day"].left) == (3, start + DAY, 0.1)
    assert "max_cost_per_day" in status.reason
    assert len(live(subject, clock, DAY)) == 2


def test_a_reservation_counts_while_its_call_is_running_and_is_then_settled(open_with, model):
    paid = model(price=0.6, max_output_tokens=1000, output_tokens=100)
    paid.always(speech("Paid."))
    subject = open_with(paid)
    subject.submit("One.")
    admission = subject.admit()
    with pytest.raises(cogg.CoggError, match="max_cost_per_day"):
        subject.admit()
    subject.commit(admission, subject.respond(admission))
    assert subject.status().budget["max_cost_per_day"].used == 0.06


def test_the_runtimes_cap_binds_all_subjects_together(open_with, project, model):
    paid = model(price=0.4, max_output_tokens=1000, output_tokens=1000)
    paid.always(speech("Paid."))
    open_with(paid, name="a", runtime={"max_cost_per_day": 1.0}, subjects={name: {} for name in "abc"})
    results = [project.open(name, mind=paid).message("Hello.") for name in "abc"]
    assert [result.status for result in results] == ["committed", "committed", "budget_exhausted"]
    assert "runtime.max_cost_per_day" in results[2].error.message


@pytest.mark.parametrize(
    ("settings", "calls"),
    [({"allow_idle_ticks": True}, 2), ({"schedules": {"often": {"cron": "*/5 * * * *", "reason": "Go"}}}, 10)],
)
def test_self_started_work_may_use_half_of_the_money_and_idle_wakes_a_tenth(open_with, model, clock, settings, calls):
    paid = model(price=0.05, max_output_tokens=1000, output_tokens=1000)
    paid.always(null())
    subject = open_with(paid, subject=settings)
    live(subject, clock, 23 * HOUR)
    assert len(paid.calls) == calls
    assert subject.message("Hello.").status == "committed"


def test_idle_wakes_leave_a_quarter_of_each_cap(open_with, script, clock):
    subject = open_with(script, subject={"allow_idle_ticks": True}, limits={"max_internal_ticks_per_day": 4})
    script.always(null())
    assert len(live(subject, clock, 23 * HOUR)) == 3
    subject.event("Something real.")
    assert subject.tick().occasion_kind == "sensor_event"


def test_a_free_substrate_answers_when_the_money_is_spent(open_with, model, named):
    paid, free = model(price=2.0, max_output_tokens=1000), named("free")
    free.always(speech("Free."))
    assert open_with(paid, free).message("Hello.").speech == "Free."
    assert paid.calls == []


def test_a_call_larger_than_the_whole_cap_says_so(open_with, model):
    result = open_with(model(price=2.0, max_output_tokens=1000)).message("Hello.")
    assert result.status == "budget_exhausted"
    assert "more than all of `max_cost_per_day`" in result.error.message


def test_history_is_not_charged_again_at_each_turn(open_with, model, clock):
    mind = model()
    mind.always(null())
    subject = open_with(mind)
    for _ in range(6):
        subject.event("Something happened that takes a dozen words or so to tell.")
        subject.tick()
        clock.tick(MINUTE)
    first, *later = (subject.replay(tick).attempts[0].charge.tokens for tick in range(1, 7))
    assert first == mind.measure(mind.presents[0]) + 10
    assert max(later) < 100


def test_a_call_that_was_never_sent_costs_nothing_and_one_of_unknown_use_its_reservation(open_with, model):
    paid = model(price=0.25, max_output_tokens=1000)
    failure = ("EXECUTION_FAILED", "BROKEN", "Broken.")
    paid.answers(cogg.SubstrateError(*failure, sent=False), cogg.SubstrateError(*failure))
    subject = open_with(paid)
    subject.submit("Hello.")
    used = [subject.tick() and subject.status().budget["max_cost_per_day"].used for _ in range(2)]
    assert used == [0, 0.25]


@pytest.mark.parametrize("answer", ["Prose.", cogg.SubstrateError("CONFLICT", "ODD", "Odd.")], ids=repr)
def test_ticks_that_end_in_a_refusal_are_spaced_and_capped_too(subject, script, clock, answer):
    script.always(answer)
    for number in range(100):
        subject.event(f"Event {number}")
    live(subject, clock, HOUR - MINUTE)
    assert len({present.now for present in script.presents}) == 20


def test_a_spent_budget_beside_a_failing_substrate_is_slept_out(open_with, named, clock):
    down, working = named("down"), named("working")
    down.always(outage())
    working.always(null())
    subject = open_with(down, working, limits={"max_internal_ticks_per_hour": 2})
    for number in range(4):
        subject.event(f"Event {number}")
    start = now()
    live(subject, clock, 5 * MINUTE)
    assert subject.next_due() == start + HOUR


def test_an_attempt_that_loses_the_race_is_still_charged(subject, script):
    script.answers(cogg.Answer(null(), cogg.Usage(cost=0.4)))
    subject.submit("Hello.")
    loser = subject.admit()
    outcome = subject.respond(loser)
    subject.commit(subject.admit(), null())
    assert subject.commit(loser, outcome).status == "conflict"
    assert (subject.status().budget["max_cost_per_day"].used, subject.verify().ok) == (0.4, True)


def test_failed_calls_do_not_use_up_the_tick_cap(open_with, script, clock):
    subject = open_with(script, limits={"max_internal_ticks_per_hour": 1})
    script.answers(outage(), outage(), outage(), null())
    subject.event("One.")
    assert len(live(subject, clock, 20 * timedelta(seconds=1))) == 1


@pytest.mark.parametrize("limit", [{"max_gpu_seconds_per_hour": 0.25}, {"max_energy_budget_wh": 0.25}])
def test_compute_caps_bind_people_too(open_with, named, limit):
    hot = named("hot", watts=3600)
    hot.always(lambda _: time.sleep(0.15) or null())
    subject = open_with(hot, limits=limit)
    assert [subject.message(text).status for text in ("One.", "Two.")] == ["committed", "budget_exhausted"]


def test_a_changed_limit_takes_effect_and_is_recorded(open_with, script, clock):
    script.always(RESTLESS)
    subject = open_with(script, limits={"max_internal_ticks_per_hour": 1})
    subject.wake()
    assert len(live(subject, clock, 10 * MINUTE)) == 1
    head = subject.status().head
    raised = open_with(script, subject={"limits": {"max_internal_ticks_per_hour": 3}})
    assert raised.tick().head == head
    assert len(live(raised, clock, 10 * MINUTE)) == 2
    assert "max_internal_ticks_per_hour from 1 to 3" in raised.timeline().notices[-1].text
    assert raised.verify().ok


def test_status_speaks_in_the_subjects_time_zone(open_with, script, clock):
    subject = open_with(script, subject={"timezone": "Asia/Tokyo"})
    subject.add_wake("Stretch", at=datetime(2027, 1, 4, 10, tzinfo=UTC))
    assert subject.status().reason == "Sleeping until Mon 04 Jan 2027 19:00:00 JST."
