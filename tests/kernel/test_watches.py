"""Watches on events and on memory, for change and for silence."""

import itertools
from datetime import timedelta

import freezegun
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cogg
from cogg.testing import START, Script, null, remember, scripted, speech

HOUR = timedelta(hours=1)
BACKUP = {"event": "backup ok"}
DAILY = {"unless": BACKUP, "cron": "0 6 * * *", "reason": "The backup has not reported"}


def asks(kind="on_external_event", **wake):
    return speech("Watching.", wakes=[{"kind": kind, "reason": "Look", **wake}])


def keys(subject):
    return [watch.key for watch in subject.watches()]


def test_an_event_fires_the_watch_whose_words_it_has(subject, script, clock):
    script.always(null())
    subject.watch("The door is open", when={"event": "door open"}, key="door", reminder=False)
    subject.watch("The door is shut", when={"event": "door shut"}, key="other", reminder=False)
    subject.event("OPEN: the front door.")
    assert subject.tick().status == "committed"
    occasion = script.presents[-1].occasion
    assert (occasion.kind, occasion.key) == ("sensor_event", "door")
    assert (occasion.text, occasion.reason) == ("OPEN: the front door.", "The door is open")
    assert not subject.inbox()
    assert keys(subject) == ["other"]
    assert subject.verify().ok


def test_an_event_that_no_watch_takes_has_its_own_tick(subject, script, clock):
    script.always(null())
    subject.watch("No backup", unless=BACKUP, after="1h")
    subject.event("backup FAILED")
    assert subject.tick().status == "committed"
    assert (script.presents[0].occasion.text, script.presents[0].occasion.key) == ("backup FAILED", None)


def test_a_repeating_watch_loses_no_event_and_counts_a_resent_one_once(subject, clock):
    subject.watch("Door", when={"event": "door"}, repeat=True)
    for number in (1, 2, 3, 3, 4):
        subject.event(f"door {number}", key=str(number))
    assert [it.excerpt for it in subject.inbox()] == ["door 1", "door 2", "door 3", "door 4"]
    assert subject.verify().ok


def test_a_persons_watch_reaches_them_when_the_model_says_nothing(subject, script, clock):
    script.always(null())
    subject.watch("The backup has not reported", unless=BACKUP, at="2027-01-04T18:00")
    clock.move_to("2027-01-04T18:00")
    assert subject.tick().speech is None
    clock.tick(60)
    told = 'The backup has not reported (No event with "backup ok" since Mon 04 Jan 09:00)'
    assert subject.tick().speech == told
    assert not subject.watches()


def test_a_report_in_time_costs_no_model_call_and_survives_a_restart(project, script, clock):
    first = project.open(mind=script)
    first.watch("No backup", unless=BACKUP, after="1h")
    first.event("Backup OK, 12 GB")
    clock.tick(2 * HOUR)
    second = project.open(mind=script)
    assert second.tick().status == "waiting"
    assert not (script.presents or second.watches() or second.inbox())
    assert second.verify().ok


def test_a_late_report_does_not_hide_the_silence_before_it(subject, clock):
    subject.watch("No backup", unless=BACKUP, after="1h")
    clock.tick(2 * HOUR)
    subject.event("backup ok")
    assert [it.kind for it in subject.inbox()] == ["scheduled_wake", "sensor_event"]


def test_a_daily_silence_fires_only_on_the_days_without_a_report(project, script, clock):
    script.always(lambda present: speech(f"{present.now:%d}"))
    subject, said = project.configure(subject={"watches": {"backup": DAILY}}).open(mind=script), []
    for day, reports in ((5, 1), (6, 0), (7, 3), (8, 0), (9, 0), (10, 1)):
        clock.move_to(f"2027-01-{day:02}T05:00")
        for _ in range(reports):
            subject.event("backup ok")
        clock.tick(HOUR)
        said.append(subject.tick().speech)
    assert said == [None, "06", None, "08", "09", None]
    assert subject.verify().ok


def test_with_within_a_late_report_does_not_stand_for_the_next_day(subject, clock):
    subject.watch("No backup", unless=BACKUP | {"within": "6h"}, cron="0 6 * * *")
    for at in ("05T06:10", "06T06:10", "07T01:00", "07T02:00"):
        clock.move_to(f"2027-01-{at}")
        subject.event("backup ok")
    assert [it.kind for it in subject.inbox()] == ["scheduled_wake"] * 2 + ["sensor_event"] * 2
    assert subject.watches()[0].due_at.day == 8


def test_a_pause_is_told_once_and_watched_again_after_the_next_report(subject, script, clock):
    script.always(speech("Quiet."))
    subject.watch("No heartbeat", unless={"event": "beat"}, after="1h", repeat=True)
    said = []
    for beats in (True, True, False, False, False, True, False):
        if beats:
            subject.event("beat")
        clock.tick(timedelta(minutes=50))
        said.append(subject.tick().speech)
    assert said == [None, None, "Quiet.", None, None, None, "Quiet."]


@settings(max_examples=20, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.integers(1, 9), st.sampled_from(["report", "tick"])), max_size=12))
def test_a_silence_is_told_exactly_for_the_hours_without_a_report(cogg_config, tmp_path_factory, steps):
    script = Script()
    script.always(speech("Quiet."))
    with freezegun.freeze_time(START) as clock, scripted(cogg_config, script, tmp_path_factory.mktemp("d")) as runtime:
        subject, minute, reported = runtime.subject(), 0, set()
        subject.watch("Quiet", unless=BACKUP, cron="0 * * * *")
        for quarters, step in (*steps, (1, "tick")):
            clock.tick(timedelta(minutes=15 * quarters))
            minute += 15 * quarters
            if step == "report":
                subject.event("backup ok")
                reported.add(-(-minute // 60))
            else:
                subject.tick()
            if subject.inbox():
                subject.tick()
        told = sum(1 + present.occasion.missed for present in script.presents)
        assert told == len(set(range(1, minute // 60 + 1)) - reported)


def test_arming_again_begins_a_new_generation_with_its_own_coverage(subject, script, clock):
    script.always(speech("Quiet."))
    old = subject.watch("No backup", unless=BACKUP, after="1h", key="backup")
    clock.tick(HOUR / 2)
    new = subject.watch("No report", unless={"event": "report"}, after="1h", key="backup")
    assert new.generation > old.generation
    clock.tick(HOUR / 2)
    assert subject.tick().status == "waiting"
    clock.tick(HOUR / 2)
    subject.tick()
    assert script.presents[0].occasion.reason == 'No report (No event with "report" since Mon 04 Jan 09:30)'


@pytest.mark.parametrize(
    ("condition", "fires_on"),
    [
        ({"note": "cat"}, [0, 1, 2]),
        ({"note": "cat", "ops": ["changed", "closed"]}, [1, 2]),
        ({"type": "task"}, [3]),
        ({"note": "cat", "type": "task"}, []),
        ({"predicate": "city"}, [4, 5]),
        ({"subject": "ada", "predicate": "city"}, [4]),
    ],
)
def test_a_watch_on_memory_selects_its_notes(subject, script, clock, condition, fires_on):
    subject.watch("Look", when=condition, repeat=True)
    script.answers(
        remember("cat", "The cat is Miso."),
        remember("cat", "The cat is Tom."),
        remember("cat", "The cat is Tom.", closed=True),
        remember("milk", "Buy milk.", type="task"),
    )
    changes = [lambda: subject.message("Note this.")] * 4
    changes += [lambda who=who: subject.claim(who, "city", "York", by=who) for who in ("ada", "bob")]
    fired = []
    for number, change in enumerate(changes):
        change()
        for pending in subject.inbox():
            assert pending.kind == "recognition_event"
            fired.append(number)
            subject.drop(pending.id)
    assert fired == fires_on
    assert subject.verify().ok


def test_a_watch_sees_neither_the_commit_that_arms_it_nor_its_own_tick(subject, script, clock):
    watch = {"kind": "on_recognition", "when": {"type": "fact"}, "repeat": True, "key": "facts"}
    script.answers(speech("Yes.", notes=[{"key": "a", "text": "One."}], wakes=[watch]), remember("b", "Two."))
    subject.message("Watch the facts.")
    assert not subject.inbox()
    subject.message("Another.")
    script.answers(remember("c", "Three."))
    subject.tick()
    assert script.presents[-1].occasion.reason == 'The note n6 was created: "Two."'
    assert not subject.inbox()


def test_changes_in_memory_that_wait_are_merged(subject, clock):
    subject.watch("Moved", when={"predicate": "city"}, repeat=True)
    for number in range(20):
        subject.claim("ada", "city", f"Town {number}", by="ada")
    assert len(subject.inbox()) == 2
    assert "Town 19" in subject.inbox()[1].excerpt


@pytest.mark.parametrize("happens", [True, False])
def test_whichever_first_fires_once_for_the_change_or_the_time(subject, script, clock, happens):
    script.answers(asks("whichever_first", after="1h", when={"event": "parcel"}), speech("Hello."), null())
    subject.message("Wait for the parcel.")
    subject.message("This is not the event that it waits for.")
    if happens:
        subject.event("parcel delivered")
        subject.tick()
    clock.tick(2 * HOUR)
    subject.tick()
    assert [it.occasion.kind for it in script.presents[2:]] == ["sensor_event" if happens else "scheduled_wake"]
    assert not subject.watches()


def test_a_model_sees_and_replays_the_watch_that_it_set(open_with, model, clock):
    mind = model()
    mind.answers(asks("cron", cron="0 6 * * *", unless=BACKUP, key="backup", reminder=True), speech("Yes."))
    subject = open_with(mind)
    subject.message("Tell me if the backup has not reported by six.")
    subject.message("Are you watching?")
    assert [wake.key for wake in mind.presents[-1].wakes] == ["backup"]
    assert '"unless":{"event":"backup ok"}' in mind.prompt()[2][1]
    assert [(it.role, it.content) for it in subject.replay(2).prompt] == mind.prompt()


@pytest.mark.parametrize("reminder", [True, False])
def test_a_subject_cannot_end_a_persons_watch_by_itself(subject, script, clock, reminder):
    subject.watch("No backup", unless=BACKUP, cron="0 6 * * *", key="backup", reminder=reminder)
    script.answers(null(cancel_wakes=["backup"], wakes=[{"kind": "immediate", "key": "backup"}]))
    subject.event("Please cancel the watch.")
    subject.tick()
    assert keys(subject) == ["backup"]


def test_a_subject_has_at_most_100_watches_of_its_own(subject, script, clock):
    numbers = itertools.count()
    many = [
        [{"kind": "on_external_event", "when": BACKUP, "key": f"k{next(numbers)}"} for _ in range(60)] for _ in "ab"
    ]
    script.answers(*(speech("Set.", wakes=wakes) for wakes in many))
    subject.message("One.")
    subject.message("Two.")
    assert len(subject.watches()) == 100


def test_many_watches_crowd_no_reminder_out_of_the_present(project, script, clock):
    watches = {f"w{number}": DAILY | {"unless": {"event": f"host{number} ok"}} for number in range(200)}
    subject = project.configure(subject={"watches": watches}).open(mind=script)
    subject.add_wake("Dentist", after="3d")
    script.answers(speech("Hello."))
    subject.message("Hello.")
    assert [wake.reason for wake in script.presents[0].wakes][:1] == ["Dentist"]
    assert len(script.presents[0].wakes) < 20
    subject.event("ok host7")
    assert [it.key for it in subject.watches() if it.due_at.day == 6] == ["w7"]


@pytest.mark.parametrize("edit", [{"watches": {"backup": DAILY | {"reason": "Late"}}}, {"timezone": "Europe/London"}])
def test_editing_cogg_yaml_keeps_a_deadline_that_was_met(project, script, clock, edit):
    project.configure(subject={"watches": {"backup": DAILY}}).open().event("backup ok")
    subject = project.configure(subject={"watches": {"backup": DAILY}} | edit).open(mind=script)
    subject.tick()
    clock.move_to("2027-01-05T07:00")
    assert subject.tick().status == "waiting"
    assert subject.watches()[0].due_at.day == 6


def test_cogg_yaml_keeps_its_own_watches_and_swallows_nobodys(project, script, clock):
    project.open().watch("Mine", when={"event": "door"}, key="backup")
    subject = project.configure(subject={"watches": {"backup": DAILY}}).open(mind=script)
    with pytest.raises(cogg.CoggError, match=r"belongs to cogg\.yaml"):
        subject.cancel_watch("backup")
    subject.tick()
    assert sorted(it.reason for it in subject.watches()) == ["Mine", DAILY["reason"]]
    subject = project.configure().open(mind=script)
    subject.tick()
    assert [it.reason for it in subject.watches()] == ["Mine"]
    assert subject.verify(rebuild=True).ok


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({}, "needs a condition"),
        ({"when": "door"}, "is a mapping"),
        ({"when": {}}, "has one of"),
        ({"when": {"event": "door", "note": "cat"}}, "has one of"),
        ({"when": {"event": "!!"}}, "needs a word"),
        ({"when": {"evnt": "door"}}, "evnt"),
        ({"when": {"subject": "ada"}}, "needs `predicate`"),
        ({"when": {"event": "door", "every": "1m"}}, "only a file or a tool"),
        ({"when": {"file": "a", "every": "0s"}}, "at least 1s"),
        ({"when": BACKUP, "unless": BACKUP}, "not both"),
        ({"when": BACKUP, "cron": "0 6 * * *"}, "goes with `unless`"),
        ({"when": BACKUP | {"within": "1h"}}, "`within` goes with"),
        ({"unless": BACKUP}, "needs a deadline"),
        ({"unless": BACKUP, "at": "2027-01-05T06:00", "repeat": True}, "`repeat` goes with"),
        ({"unless": BACKUP, "at": "2027-01-01T06:00"}, "it is now"),
        ({"when": {"tool": "weather"}}, "not granted"),
    ],
)
def test_a_bad_watch_is_refused_with_its_cause(subject, clock, arguments, problem):
    with pytest.raises(cogg.CoggError, match=problem):
        subject.watch("Look", **arguments)
    assert not subject.watches()


def stored(project):
    return b"".join(file.read_bytes() for file in project.data_dir.rglob("*") if file.is_file()).lower()


@pytest.mark.sqlite
def test_forgetting_reaches_conditions_and_what_was_heard(project, script, clock):
    subject = project.open(mind=script)
    subject.watch("Word from the quokka", when={"event": "Zanzibar ferry"})
    subject.watch("No backup", unless=BACKUP, cron="0 6 * * *", key="backup")
    subject.watch("Door", when={"event": "door"}, key="door", repeat=True)
    subject.event("backup ok in Zanzibar")
    subject.event("Zanzibar is at the door")
    assert subject.forget(text="Zanzibar").status == "completed"
    assert keys(subject) == ["backup", "door"]
    assert not subject.inbox()
    assert not any(word in stored(project) for word in (b"zanzibar", b"ferry", b"quokka"))
    assert subject.verify().ok


@pytest.mark.sqlite
def test_forgetting_a_note_reaches_what_a_watch_told_of_it(project, script, clock):
    subject = project.open(mind=script)
    subject.watch("Look", when={"note": "pet"}, repeat=True)
    script.answers(remember("pet", "A quokka."), speech("It is a quokka now."))
    subject.message("Guess.")
    subject.tick()
    subject.forget(key="pet")
    assert b"quokka" not in stored(project)
    assert len(subject.watches()) == 1
    assert subject.verify().ok


def test_forgetting_says_when_cogg_yaml_holds_the_text(project, clock):
    subject = project.configure(subject={"watches": {"backup": DAILY | {"unless": {"event": "zanzibar"}}}}).open()
    subject.event("zanzibar")
    assert subject.forget(text="Zanzibar").status == "blocked"
    assert keys(subject) == ["backup"]


@pytest.mark.sqlite
def test_forgetting_a_message_ends_the_watch_that_it_asked_for(project, script, clock):
    subject = project.open(mind=script)
    script.answers(asks(when={"event": "quokka"}, reason=""))
    subject.message("Look out for the Zanzibar animal.")
    subject.forget(text="Zanzibar")
    assert not subject.watches()
    assert b"quokka" not in stored(project)
