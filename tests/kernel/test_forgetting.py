import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import Float, Integer

import cogg
from cogg.kernel.erasure.matching import matcher
from cogg.kernel.store import tables
from cogg.testing import abstain, null, remember, remind, speech
from tests.kernel.test_wakes import DAY, live

MARKER = "Zqxjkv7391"
TURN = {"id": "t1", "at": "2026-01-01T10:00:00Z", "speaker": "Ada", "text": f"The code is {MARKER}."}


def traces(folder, marker=MARKER):
    """The files that hold the marker, or the stem that an index would keep of it."""
    return [
        str(file)
        for file in folder.rglob("*")
        if file.is_file() and marker[:6].lower().encode() in file.read_bytes().lower()
    ]


def counts(forgetting):
    return {it.surface: it.count for it in forgetting.surfaces if it.count}


@pytest.fixture
def marked(open_with, model, clock):
    """A subject with the marker in every place that can keep text, and with other memories beside it."""
    mind = model()
    subject = open_with(mind, subject={"notify": ["${NEVER_SET}"]})
    mind.answers(
        remember("locker", "The locker is 417."),
        speech(f"{MARKER}, noted.", notes=[{"key": f"{MARKER}.x", "text": "A key holds it."}], uncertainties=[MARKER]),
        remind(f"Feed {MARKER}", after="1h"),
        {"kind": "speech", "text": "Hi", MARKER: 1},
        speech(f"Repaired, and {MARKER.upper()} again."),
        abstain(detail=f"What is {MARKER}?"),
        speech(f"Unprompted: {MARKER}"),
    )
    for text in ("My locker is 417.", f"My password is {MARKER}.", "Remind me to feed it.", "Go on.", "Look."):
        subject.message(text, key=f"key of {text}")
    subject.tick(subject.bind([cogg.packet("camera", {"sign": f'"{MARKER}"'})]))
    subject.import_turns(
        [
            TURN,
            TURN | {"id": MARKER, "text": "An id holds it."},
            TURN | {"id": "t3", "speaker": MARKER, "text": "Hello."},
        ]
    )
    subject.claim("ada", "password", MARKER, by="ada")
    subject.claim("ada", "city", "York", by="ada")
    subject.add_note("gist", "A secret was shared.", type="summary", sources=["m1", "m4"])
    subject.add_note("chore", f"Bury {MARKER}", type="task", due="2027-02-01T09:00")
    subject.add_note("edit", f"Was {MARKER}")
    subject.correct_note("edit", "Is nothing.")
    subject.submit(f"{'Filler. ' * 3000}{MARKER} is pending.")
    mind.always(null())
    return subject, mind


def test_a_plan_shows_what_would_go_and_changes_nothing(marked):
    subject, _ = marked
    before = subject.status(), subject.notes()
    plan = subject.forget(text=MARKER.lower(), dry_run=True)
    assert (plan.status, (subject.status(), subject.notes())) == ("planned", before)
    assert counts(plan).keys() == {
        "payloads",
        "turns",
        "notes",
        "claims",
        "summaries",
        "wakes",
        "inbox",
        "evidence",
        "outbox",
    }
    assert f"My password is {MARKER}." in [item.text for item in plan.matches]


def test_a_forgotten_marker_is_in_no_byte_and_no_prompt_and_the_rest_is_whole(marked, project, clock):
    subject, mind = marked
    bystander = project.open(mind=mind)
    bystander.status()
    head = subject.status().head
    assert project.database or traces(project.data_dir)
    done = subject.forget(text=MARKER)
    assert (done.status, {it.state for it in done.surfaces}, subject.status().head) == ("completed", {"erased"}, head)
    assert traces(project.data_dir) == []
    assert MARKER not in done.model_dump_json()
    assert "earlier exports and backups" in done.out_of_reach

    assert subject.verify().ok
    assert subject.verify(rebuild=True).ok
    assert (subject.wakes(), subject.inbox(), subject.recall(MARKER).items) == ((), (), ())
    assert [subject.belief("ada", it).accepted_values for it in ("password", "city")] == [[], ["York"]]
    assert [note.text for note in subject.notes().notes if not note.claim] == ["The locker is 417.", "Is nothing."]
    bystander.message("What is my password, and my locker?")
    assert MARKER.lower() not in str(mind.prompt()).lower()
    assert "417" in str(mind.prompt())
    assert live(subject, clock, 60 * DAY) == []
    assert subject.timeline().commits[1].heard == "[erased]"
    assert [bool(subject.replay(tick).prompt) for tick in (1, 2, 3, 6)] == [True, False, False, True]
    assert "unavailable" in project.call("replay", "2").out
    assert traces(project.data_dir) == []


def test_a_forgotten_turn_stays_out_when_it_is_imported_again(subject, runtime):
    rows = [TURN, TURN | {"id": f"{MARKER}-2"}, TURN | {"id": "t3", "text": "Something else."}]
    subject.import_turns(rows)
    subject.forget(text=MARKER)
    assert subject.import_turns(rows).imported == 0
    assert traces(runtime.data_dir) == []


def test_an_attempt_that_saw_the_text_does_not_commit_and_its_context_is_dropped(open_with, project, model):
    mind, dropped = model(), []
    mind.drop = dropped.append
    mind.answers(
        speech("Noted."),
        lambda _: project.open(mind=model()).forget(text=MARKER) and speech(f"It is {MARKER}."),
        speech("No idea."),
    )
    subject = open_with(mind)
    subject.message(f"My password is {MARKER}.")
    assert subject.message("What is my password?").status == "conflict"
    assert dropped == [mind.presents[-1].context]
    assert subject.tick().speech == "No idea."
    assert (traces(project.data_dir), subject.verify().ok) == ([], True)


def test_forgetting_a_message_takes_its_reply_its_notes_and_what_its_wake_led_to(subject, script, clock):
    script.answers(
        speech(
            "I will.",
            notes=[{"key": "pill", "text": "Takes statins."}],
            wakes=[{"kind": "cron", "cron": "0 10 * * *", "reason": "Statin", "reminder": True}],
        ),
        speech("Time for your statin."),
        speech("Unrelated."),
    )
    subject.message("Remind me of my heart pills.")
    live(subject, clock, DAY / 2)
    subject.message("Hello.")
    assert counts(subject.forget(id="m1")) == {"payloads": 7, "turns": 3, "notes": 1, "wakes": 1}
    assert [commit.speech for commit in subject.timeline().commits] == ["[erased]", "[erased]", "Unrelated."]


def test_forgetting_only_a_payload_leaves_what_was_derived_but_a_summary_is_no_longer_shown(subject, script):
    script.answers(remember("cat", "The cat is called Miso."), null())
    subject.message("My cat is called Miso.")
    subject.add_note("gist", "We spoke of the cat.", type="summary", sources=["m1"])
    subject.forget(id="m1", payload_only=True)
    assert {note.key: note.validity for note in subject.notes().notes} == {"cat": "current", "gist": "unverifiable"}
    subject.message("The cat?")
    assert [item.key for item in script.presents[-1].memory if item.key] == ["cat"]


def test_forgetting_a_key_takes_every_version_and_names_the_sources_that_stay(subject, script, runtime):
    script.answers(
        remember("wombat.name", "Called Zebedee."),
        remember("wombat.name", "Called Xerxes."),
        remember("wombat.name", "New."),
    )
    subject.message("One.")
    subject.message("Two.")
    assert subject.forget(key="wombat.name").sources_kept == ("m1", "m4")
    assert [traces(runtime.data_dir, word) for word in ("wombat", "Zebedee", "Xerxes")] == [[], [], []]
    subject.message("Three.")
    assert [note.version for note in subject.notes().notes] == [1]


@pytest.mark.parametrize("by", ["key", "id"])
def test_a_forgotten_claim_takes_its_value_and_leaves_names_that_others_use(subject, runtime, by):
    claim = subject.claim("ada", "city", MARKER, key="city")
    subject.claim("bob", "city", "York")
    subject.add_wake("Go to town", after="1h", key="city")
    subject.forget(**{by: getattr(claim, by)})
    assert traces(runtime.data_dir) == []
    assert (subject.belief("bob", "city").accepted_values, subject.wakes()[0].key, subject.verify().ok) == (
        ["York"],
        "city",
        True,
    )


def test_the_keys_that_an_erased_message_led_to_go_too(subject, script, runtime):
    task = {"key": f"health.{MARKER}", "type": "task", "text": "See a doctor.", "due": "2031-01-01T09:00"}
    script.answers(
        speech("Yes.", notes=[task], wakes=[{"kind": "after", "after": "1h", "key": MARKER, "reason": "Pill"}])
    )
    subject.message("I am ill.")
    subject.forget(id="m1")
    assert (traces(runtime.data_dir), subject.wakes(), subject.verify().ok) == ([], (), True)


def test_forgetting_one_thing_leaves_others_that_merely_say_the_same(subject):
    subject.add_note("ada.vegan", "yes")
    subject.add_note("bob.insured", "yes")
    subject.import_turns([TURN | {"text": "Good morning"}, TURN | {"id": "t2", "text": "Good morning! It is in May."}])
    assert [counts(subject.forget(**it)) for it in ({"key": "ada.vegan"}, {"id": "t1"})] == [
        {"payloads": 2, "notes": 1},
        {"payloads": 1, "turns": 1},
    ]


def test_an_erased_note_does_not_shape_the_next_one_under_its_key(subject):
    for _ in range(2):
        subject.add_note("tax", f"Pay {MARKER}", type="task", due="2031-01-01T09:00")
        assert len(subject.wakes()) == 1
        subject.forget(text=MARKER)


@pytest.mark.parametrize(
    ("needle", "text", "found"),
    [
        ("O'Brien", "Ask O’BRIEN", True),
        ("Zoelinda", "Zoëlinda", True),
        ("Петрович", "Пётрович", True),
        ("istanbul", "İstanbul", True),
        ("12  High St", "12 High\nSt", True),
        ('say "x"', '{"a":"say \\"x\\""}', True),
        ("味噌", "我的猫叫味噌", True),
        ("Miso", "catMiso", True),
        ("miso", "cat_miso's", True),
        ("417", "B417", True),
        ("Ted", "as stated", False),
        ("417", "76253417", False),
    ],
)
def test_what_counts_as_the_same_text(needle, text, found):
    assert matcher([needle])(text) is found


def test_an_imported_turn_can_be_forgotten_by_its_own_id(subject):
    subject.import_turns([TURN])
    assert counts(subject.forget(id="t1"))["turns"] == 1
    for mistake in ({"id": "t1"}, {"key": "nothing"}, {}, {"text": " "}, {"text": "a", "id": "m1"}):
        with pytest.raises(cogg.ConfigError):
            subject.forget(**mistake)


def test_text_in_cogg_yaml_blocks_completion_until_it_is_taken_out(project):
    project.configure(subject={"persona": f"You guard {MARKER}."}).call("message", MARKER)
    blocked = project.call("forget", "--text", MARKER, "--yes", "--json")
    assert (blocked.code, blocked.json["status"]) == (1, "blocked")
    assert "completed" in project.configure().call("forget", "--text", MARKER, "--yes").out
    assert (traces(project.data_dir), project.call("verify").code, project.call("message", "Hello.").code) == ([], 0, 0)


@pytest.mark.sqlite
def test_a_reader_that_keeps_the_old_pages_makes_it_partial(project, monkeypatch):
    monkeypatch.setattr("cogg.kernel.erasure.sweep._READERS_SECONDS", 0.01)
    subject = project.open()
    subject.message(MARKER)
    with closing(sqlite3.connect(project.store)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM payload").fetchone()
        assert subject.forget(id="m1").status == "partial"
        assert subject.status().forgetting
    assert ("dead rows" if project.database else "free pages") in project.call("forget", "--text", MARKER).out
    assert subject.forget(id="m1").status == "completed"
    assert (traces(project.data_dir), subject.status().forgetting) == ([], False)


@pytest.mark.parametrize("step", ["indexes", "files"])
def test_an_erasure_that_was_killed_is_finished_by_the_next_tick(project, step):
    project.call("message", MARKER)
    program = f"""
import os, cogg
from cogg.kernel.erasure import sweep
sweep.{step} = lambda core: os.kill(os.getpid(), 9)
cogg.open().subject().forget(text={MARKER!r})
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=project.folder).returncode == -signal.SIGKILL
    assert project.database or traces(project.data_dir)
    assert "erasure has not reached" in project.call("status").out
    project.call("tick")
    assert (traces(project.data_dir), project.open().status().forgetting, project.call("verify").code) == ([], False, 0)


@pytest.mark.sqlite
def test_verify_notices_erased_text_that_was_put_back(project):
    subject = project.open()
    subject.message(MARKER)
    with closing(sqlite3.connect(project.store, isolation_level=None)) as store:
        row = store.execute("SELECT salt, text, id FROM payload WHERE text = ?", (MARKER,)).fetchone()
        subject.forget(text=MARKER)
        store.execute("UPDATE payload SET salt = ?, text = ? WHERE id = ?", row)
    assert "back in the store" in subject.verify().problems[0]


@pytest.mark.sqlite
def test_every_place_that_could_keep_text_is_known_to_forgetting(marked, project):
    """If this fails, keep the new text in a payload, or clear it in flows/forgetting.py. Then list it here."""
    cleared = {"payload.text", "payload.salt"}
    without_content = {
        "record": "body signature",
        "inbox": "kind origin state seals failure code outcome",
        "action": "nonce state code",
        "attempt": "substrate model state origin seals failure code usage",
        "receipt": "id body",
        "health": "substrate failure code action",
        "outbox": "target state",
        "state": "genesis public_key tip head hold",
        "item": "kind",
        "note": "type by claimed",
        "claim": "stance mode contexts",
        "revision": "stage seed",
        "assignment": "arm result",
        "tombstone": "digest",
        "wake": "awaits watch body",
        "notice": "type",
        "file": "type notes",
        "spend": "origin",
    }
    assert cleared | {f"{table}.{name}" for table, names in without_content.items() for name in names.split()} == {
        str(column)
        for table in tables.Row.metadata.tables.values()
        for column in table.columns
        if not isinstance(column.type, Integer | Float)
    }
    with closing(sqlite3.connect(project.store)) as store:
        names = {name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    indexes = {"search", *(f"search_{it}" for it in ("data", "idx", "config", "item", "speaker", "gist", "detail"))}
    assert names - {*tables.Row.metadata.tables} == {"alembic_version", *indexes}
    kinds = {file.suffix for file in project.data_dir.rglob("*") if file.is_file()}
    assert kinds <= {".db", ".db-wal", ".db-shm", ".key", ".lock"}
