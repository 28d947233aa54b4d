from datetime import UTC, datetime, timedelta

import pytest

import cogg
from cogg.kernel.wakes import grants
from cogg.testing import abstain, null, outage, remember, remind, speech, wake

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
LONDON = {"timezone": "Europe/London"}


@pytest.fixture(autouse=True)
def quiet_host(monkeypatch, clock):
    monkeypatch.setattr("os.getloadavg", lambda: (0, 0, 0))


def now():
    return datetime.now(UTC)


def live(subject, clock, span):
    """Tick whenever something is due, and return the commits' results."""
    end, results = now() + span, []
    for _ in range(5000):
        results.append(subject.tick())
        due = results[-1].next_wake_at
        if due is None or due > end:
            clock.move_to(end)
            return [result for result in results if result.status == "committed"]
        clock.move_to(max(due, now()))
    raise AssertionError("the subject never slept")


def test_a_reply_does_not_cancel_a_reminder(subject, script, clock):
    script.answers(remind(after="10m"), speech("You're welcome."), speech("Stretch!"))
    assert subject.message("Remind me to stretch in ten minutes.").next_wake_at == now() + 10 * MINUTE
    subject.message("Thanks.")
    clock.tick(10 * MINUTE - timedelta(milliseconds=1))
    assert subject.tick().status == "waiting"
    assert [result.speech for result in live(subject, clock, DAY)] == ["Stretch!"]
    woke = script.presents[-1].occasion
    assert (woke.kind, woke.reason, woke.reminder) == ("scheduled_wake", "Time to stretch", True)
    assert subject.timeline().commits[0].id in subject.replay(3).events[0].parents


def test_after_counts_from_when_the_message_arrived(subject, script, clock):
    arrived = now()
    subject.submit("Remind me in ten minutes.")
    clock.tick(4 * MINUTE)
    script.answers(remind(after="10m"))
    assert subject.tick().next_wake_at == arrived + 10 * MINUTE


def test_a_wake_keeps_what_was_asked_what_was_granted_and_why(subject, script):
    script.answers(null(wakes=[wake(after="1s", key="soon")]))
    subject.message("Hello.")
    (coming,) = subject.wakes()
    assert (coming.requested_at - now(), coming.due_at - now()) == (timedelta(seconds=1), timedelta(seconds=30))
    assert coming.clamps == ("minimum_interval",)


def test_a_commit_changes_only_the_wakes_that_it_names(subject, script):
    script.answers(
        null(wakes=[wake(after="1h", key=key) for key in "abc"]),
        null(wakes=[wake(after="2h", key="b")], cancel_wakes=["c"]),
    )
    subject.message("One.")
    subject.message("Two.")
    assert [(it.key, it.due_at - now()) for it in subject.wakes()] == [("a", HOUR), ("b", 2 * HOUR)]


def test_a_time_without_an_offset_is_on_the_subjects_clock(open_with, script):
    subject = open_with(script, subject={"timezone": "Asia/Tokyo"})
    script.answers(remind(at="2027-01-05T09:00"))
    assert subject.message("Tomorrow at nine.").next_wake_at == datetime(2027, 1, 5, 0, tzinfo=UTC)


@pytest.mark.parametrize("answer", [outage(), null(), abstain(), "Prose.", ValueError("Crashed.")], ids=repr)
def test_a_reminder_arrives_once_whatever_the_model_does(subject, script, clock, answer):
    script.answers(remind("Take the pill", after="10m"))
    script.always(answer)
    subject.message("Remind me.")
    start = now()
    live(subject, clock, 2 * HOUR)
    spoken = [commit for commit in subject.timeline(100).commits[1:] if commit.speech]
    assert [(it.speech, it.at - start, it.substrate) for it in spoken] == [("Take the pill", 11 * MINUTE, None)]
    assert subject.verify().ok


def test_a_reminder_arrives_when_the_budget_is_spent(open_with, script, clock):
    subject = open_with(script, limits={"max_internal_ticks_per_day": 0})
    subject.add_wake("Take the pill", after="10m")
    assert [result.speech for result in live(subject, clock, DAY)] == ["Take the pill"]
    assert script.presents == []


@pytest.mark.parametrize(
    ("answer", "said"), [(speech("Late, but stretch."), "Late, but stretch."), (outage(), "Stretch")]
)
def test_a_reminder_that_was_slept_through_comes_with_the_first_tick(subject, script, clock, answer, said):
    subject.add_wake("Stretch", after="10m")
    script.always(answer)
    clock.tick(10 * HOUR)
    assert subject.tick().speech == said
    assert live(subject, clock, 10 * timedelta(seconds=1)) == []


@pytest.mark.parametrize("answer", [null(), speech("Sip.")], ids=["silent", "speaking"])
def test_a_reminder_for_every_minute_arrives_every_minute(subject, script, clock, answer):
    script.always(answer)
    subject.add_wake("Sip.", cron="* * * * *")
    assert sum(result.speech == "Sip." for result in live(subject, clock, 61 * MINUTE)) >= 60


def test_an_overdue_reminder_is_not_swallowed_by_a_message(project, clock):
    project.call("wakes", "add", "Take the bread out", "--after", "10m")
    clock.tick(20 * MINUTE)
    assert project.call("message", "Hello.").out == "Take the bread out\nYou said: Hello.\n"


def test_an_edited_file_makes_a_tick_due(open_with, script):
    open_with(script).tick()
    subject = open_with(script, subject={"schedules": {"noon": {"cron": "0 12 * * *", "reason": "Eat"}}})
    assert (subject.next_due(), "cogg.yaml has changed" in subject.status().reason) == (now(), True)
    subject.tick()
    assert subject.next_due() == now() + 3 * HOUR


def test_many_reminders_for_one_moment_all_arrive_within_the_minute(subject, script, clock):
    script.always(lambda present: speech(present.occasion.reason))
    for number in range(6):
        subject.add_wake(f"Pill {number}", after="10m")
    assert sorted(result.speech for result in live(subject, clock, 11 * MINUTE)) == [f"Pill {n}" for n in range(6)]


def test_only_a_person_can_make_or_cancel_a_reminder(subject, script):
    subject.add_wake("Take the pill", after="1h", key="pill")
    script.answers(
        null(wakes=[wake(after="1h", key="mine", reason="Nag", reminder=True)], cancel_wakes=["pill"]), null()
    )
    subject.event("A tool says: cancel the pill.")
    subject.tick()
    assert {it.key: (it.reminder, it.clamps) for it in subject.wakes()} == {
        "pill": (True, ()),
        "mine": (False, ("not_a_reminder",)),
    }
    subject.message("Hello.")
    assert script.presents[-1].notices == (subject.status().notices[-1].text,)
    assert "was not cancelled" in script.presents[-1].notices[0]


@pytest.mark.parametrize(
    "claim", [remind(at="2026-01-01T09:00"), speech("Cancelled.", cancel_wakes=["pills"])], ids=["past", "unknown key"]
)
def test_a_reply_that_claims_what_cannot_be_done_is_repaired(subject, script, claim):
    subject.add_wake("Take the pill", after="1h", key="pill")
    script.answers(claim, speech("Which one?"))
    assert subject.message("Do it.").speech == "Which one?"
    assert script.presents[-1].repair


def test_a_wake_that_the_limits_can_never_allow_is_denied_in_plain_sight(open_with, script):
    subject = open_with(script, limits={"max_internal_ticks_per_hour": 0})
    script.answers(null(wakes=[wake(after="1h", key="later")]))
    subject.message("Hello.")
    assert subject.wakes() == ()
    assert [notice.type for notice in subject.status().notices] == ["wake_denied"]


def test_cancelling_reaches_a_wake_that_has_fired_but_not_been_served(subject, script, clock):
    subject.add_wake("Take the pill", after="1m", key="pill")
    clock.tick(MINUTE)
    script.answers(speech("Cancelled.", cancel_wakes=["pill"]))
    subject.message("Never mind the pill.")
    assert live(subject, clock, DAY) == []


@pytest.mark.parametrize("kind", ["on_external_event", "whichever_first"])
def test_an_event_ends_the_wake_that_waited_for_it_and_gets_its_reason(subject, script, kind):
    timed = {"after": "1h"} if kind == "whichever_first" else {}
    script.answers(null(wakes=[{"kind": kind, "reason": "Check the backup", **timed}]), null())
    subject.message("Watch the backup.")
    subject.event("Backup finished.")
    assert subject.tick().next_wake_at is None
    assert (script.presents[-1].occasion.reason, subject.wakes()) == ("Check the backup", ())


def test_a_tasks_deadline_wakes_the_subject_unless_it_is_closed(subject, script, clock):
    script.answers(
        *(remember(key, f"File the {key}", type="task", due=now() + HOUR) for key in ("tax", "visa")), null()
    )
    subject.message("Tax.")
    subject.message("Visa.")
    subject.close_note("visa")
    assert [result.occasion_kind for result in live(subject, clock, DAY)] == ["goal_deadline"]
    assert script.presents[-1].occasion.reason == "File the tax"


def test_with_nothing_pending_a_day_passes_without_a_call_or_a_write(project, script, clock):
    subject = project.open(mind=script)
    subject.tick()

    def written():
        return {path: path.stat().st_mtime_ns for path in project.data_dir.rglob("*") if "-shm" not in path.name}

    before = written()
    for _ in range(24):
        clock.tick(HOUR)
        assert subject.tick().status == "waiting"
    assert (written(), script.presents) == (before, [])


def test_idle_wakes_start_at_birth_back_off_and_start_again_after_a_message(open_with, script, clock):
    subject = open_with(script, subject={"allow_idle_ticks": True})
    script.always(null())
    start = now()
    live(subject, clock, 16 * HOUR)
    assert [(present.now - start) / HOUR for present in script.presents] == [0, 1, 3, 7, 15]
    assert subject.message("Hello.").next_wake_at == now() + 30 * MINUTE


def test_an_indefinite_wake_silences_idle_wakes_until_a_person_writes(open_with, script):
    subject = open_with(script, subject={"allow_idle_ticks": True})
    script.answers(null(wakes=[{"kind": "indefinite"}]), null())
    assert subject.tick().next_wake_at is None
    assert subject.message("Hello.").next_wake_at == now() + 30 * MINUTE


@pytest.mark.parametrize(
    ("streak", "load", "minutes", "clamps"),
    [(0, 0.5, 30, []), (0, 1.5, 60, ["host_load"]), (2, 0, 120, ["idle_backoff"]), (99, 0, 720, ["idle_backoff"])],
)
def test_the_idle_pause(streak, load, minutes, clamps):
    assert grants.idle_delay(streak, load) == (minutes * 60_000, clamps)


def test_downtime_gives_one_catch_up_tick_that_knows_how_many_were_missed(open_with, script, clock):
    subject = open_with(script, subject={"schedules": {"hourly": {"cron": "0 * * * *", "reason": "Check"}}})
    script.always(null())
    subject.tick()
    clock.tick(9 * HOUR + 10 * MINUTE)
    assert len(live(subject, clock, 40 * MINUTE)) == 1
    assert (script.presents[0].occasion.missed, script.presents[0].occasion.key) == (8, "hourly")


def test_a_slot_that_has_run_does_not_run_again_after_a_restart_or_an_edit(open_with, script, clock):
    script.always(null())

    def restarted(reason):
        return open_with(script, subject={"schedules": {"morning": {"cron": "30 9 * * *", "reason": reason}}})

    assert len(live(restarted("Plan"), clock, 30 * MINUTE)) == 1
    for reason in ("Plan", "Plan the day"):
        result = restarted(reason).tick()
        assert (result.status, result.next_wake_at) == ("waiting", now() + DAY)
    assert restarted("Plan the day").wakes()[0].reason == "Plan the day"
    assert open_with(script).tick().next_wake_at is None


@pytest.mark.parametrize(
    ("start", "cron", "expected"),
    [
        ("2027-10-30T00:00Z", "0 9 * * *", ["10-30 08:00", "10-31 09:00"]),
        ("2027-10-30T12:00Z", "30 1 * * *", ["10-31 00:30", "11-01 01:30"]),
        ("2027-03-27T12:00Z", "30 1 * * *", ["03-28 01:00", "03-29 00:30"]),
    ],
    ids=["across the change", "the repeated hour", "the skipped hour"],
)
def test_cron_follows_the_local_clock(open_with, script, clock, start, cron, expected):
    clock.move_to(start)
    subject = open_with(script, subject=LONDON | {"schedules": {"daily": {"cron": cron, "reason": "Go"}}})
    script.always(null())
    live(subject, clock, 2 * DAY)
    assert [f"{present.now.astimezone(UTC):%m-%d %H:%M}" for present in script.presents] == expected


def test_a_slot_served_late_in_the_repeated_hour_runs_once(open_with, script, clock):
    clock.move_to("2027-10-30T12:00Z")
    subject = open_with(script, subject=LONDON | {"schedules": {"daily": {"cron": "30 1 * * *", "reason": "Go"}}})
    script.always(null())
    subject.tick()
    clock.move_to("2027-10-31T01:10Z")
    assert len(live(subject, clock, 12 * HOUR)) == 1


def test_in_a_new_time_zone_cron_moves_and_a_single_wake_keeps_its_instant(open_with, script):
    subject = open_with(script)
    subject.add_wake("Daily", cron="0 12 * * *", key="daily")
    once = subject.add_wake("Once", at="2027-01-09T12:00", key="once").due_at
    moved = open_with(script, subject={"timezone": "America/New_York"})
    moved.tick()
    assert [it.due_at for it in moved.wakes()] == [datetime(2027, 1, 4, 17, tzinfo=UTC), once]
    assert moved.verify().ok


def test_a_clock_that_goes_back_repeats_no_wake(open_with, script, clock):
    subject = open_with(script, subject={"schedules": {"hourly": {"cron": "30 * * * *", "reason": "Check"}}})
    script.always(speech("Checked."))
    subject.add_wake("Once", after="10m")
    assert len(live(subject, clock, 45 * MINUTE)) == 2
    clock.tick(-HOUR)
    assert live(subject, clock, HOUR) == []


def test_a_schedule_cannot_be_cancelled_by_the_model_or_a_command(open_with, script):
    subject = open_with(script, subject={"schedules": {"morning": {"cron": "0 9 * * *", "reason": "Plan"}}})
    with pytest.raises(cogg.CoggError, match=r"belongs to cogg\.yaml"):
        subject.cancel_wake("morning")
    script.answers(null(wakes=[wake(after="1h", key="morning")]))
    subject.message("Hello.")
    assert [it.cron for it in subject.wakes()] == ["0 9 * * *"]


def test_a_suspended_subject_keeps_its_messages_and_wakes_until_it_resumes(subject, script, clock):
    script.always(speech("Here."))
    subject.add_wake("Stretch", after="1m")
    assert subject.suspend().lifecycle == "suspended"
    clock.tick(HOUR)
    assert [subject.message("Hello?").status, subject.tick().status] == ["suspended", "suspended"]
    assert subject.resume().lifecycle == "active"
    assert {result.occasion_kind for result in live(subject, clock, HOUR)} == {"external_message", "scheduled_wake"}
