import io
import json
import os
import pty
import subprocess
import sys

import pytest

import cogg
from cogg.cli.main import COMMANDS
from tests.project import wait_for

TICK_FIELDS = {"status", "subject", "tick", "head", "occasion", "kind", "speech", "next_wake_at", "error"}


def test_a_conversation_from_the_command_line(project):
    assert project.call("message", "Hello.").out == "You said: Hello.\n"
    stored = project.call("message", "--no-wait", "Later.", "--json").json
    assert project.call("status", "--json").json["pending"][0]["id"] == stored["occasion"]
    ticked = project.call("tick", "--subject", "physalia", "--json")
    assert (ticked.code, ticked.json["speech"]) == (0, "You said: Later.")
    assert ticked.json.keys() >= TICK_FIELDS
    assert project.call("tick").out == "physalia: Waiting for a message.\n"
    assert "said nothing (tick 3: operator wake → null)" in project.call("wake").out
    assert [it["tick"] for it in project.call("timeline", "--limit", "2", "--json").json["commits"]] == [2, 3]
    assert "physalia: You said: Hello." in project.call("timeline").out
    assert "substrate_emission" in project.call("replay", "1").out
    assert project.call("replay", "2", "--json").json["present"]["recent"][0]["text"] == "Hello."
    assert project.call("verify").out.startswith("Verified 3 commits.")


def test_status_of_a_subject_that_has_never_run_says_so_and_creates_nothing(project):
    for command in ("status", "timeline", "verify", "inbox", "wakes", "memory"):
        assert project.call(command).code == 0
    assert "never run" in project.call("status").out
    assert not project.data_dir.exists()


@pytest.mark.parametrize(
    ("mind", "code", "status"),
    [
        ("return {'kind': 'abstain', 'reason': 'uncertain'}", 4, "abstained"),
        ("return {'kind': 'dance'}", 3, "failed"),
        ("print('noise'); raise ValueError('oops')", 3, "failed"),
        ("raise SystemExit(9)", 3, "failed"),
        ("raise KeyboardInterrupt", 130, "cancelled"),
        ("syntax error here", 3, "failed"),
    ],
)
def test_exit_codes_and_one_json_document(project, mind, code, status):
    ran = project.mind(f"def respond(present): {mind}").call("message", "Hello.", "--json")
    assert (ran.code, ran.json["status"]) == (code, status)
    assert "Traceback" not in project.call("message", "Hello.").err


@pytest.mark.parametrize(
    "arguments",
    [
        ["mesage"],
        ["message"],
        ["message", ""],
        ["message", "Hi", "--attach", "missing.txt"],
        ["status", "--subject", "nobody"],
        ["timeline", "--limit", "0"],
        ["timeline", "--limit", "many"],
        ["replay", "9" * 30],
        ["inbox", "retry", "²"],
        ["wakes", "add", "Stretch"],
        ["wakes", "add", "Stretch", "--at", "01/02/2027"],
        ["wakes", "cancel", "nothing"],
        ["memory", "history", "\udcff"],
        ["init"],
    ],
    ids=ascii,
)
def test_a_usage_error_exits_2_with_an_envelope(project, arguments):
    ran = project.call(*arguments, "--json")
    assert ran.code == 2
    assert ran.json["error"].keys() >= {
        "schema",
        "class",
        "code",
        "message",
        "retryable",
        "retry_after",
        "required_action",
    }
    assert project.call(*arguments).err.startswith("error: ")


def test_a_reused_key_exits_3(project):
    project.call("message", "One.", "--key", "k")
    ran = project.call("message", "Two.", "--key", "k", "--json")
    assert (ran.code, ran.json["status"], ran.json["error"]["class"]) == (3, "conflict", "CONFLICT")


def test_with_several_subjects_one_must_be_named(project):
    project.configure(subjects={"ada": {}, "bo": {}})
    assert "ada, bo" in project.call("status").err
    assert project.call("--subject", "bo", "message", "Hi", "--json").json["subject"] == "bo"


def test_escapes_and_markup_stay_text_on_a_terminal(project):
    hostile = "\x1b]0;title\x07\x1b[2J\x9b31m [bold]x[/bold] [/oops] :smile:\rgone"
    assert project.call("message", hostile, "--json").json["speech"].endswith(hostile)
    leader, follower = pty.openpty()
    project.start("timeline", stdout=follower, env={"TERM": "xterm"}).wait(60)
    shown = os.read(leader, 65536).decode()
    os.close(leader)
    os.close(follower)
    assert r"\x1b]0;title\x07\x1b[2J\x9b31m [bold]x[/bold] [/oops] :smile:" in shown
    assert "\x1b[1m" in shown
    for command in (["message", hostile], ["replay", "1"], ["wakes", "add", hostile, "--after", "1h"], ["status"]):
        assert not {*project.call(*command).out} & {*"\x1b\x07\x9b\r"}


def test_stdin_and_attachments_are_read_as_people_save_them(project, monkeypatch):
    notes = project.folder / "notes.txt"
    notes.write_bytes(b"\xef\xbb\xbfFirst\r\nSecond")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("Résumé\r\n".encode())))
    ran = project.call("message", "-", "--attach", str(notes))
    assert ran.out == "You said: Résumé\n\n[File: notes.txt]\nFirst\nSecond\n"
    notes.write_bytes(b"\x89PNG")
    assert "is not UTF-8 text" in project.call("message", "Look.", "--attach", str(notes)).err


def test_a_context_file_revives_an_abstention(project):
    project.mind("""
        def respond(present):
            if present.inputs:
                return {"kind": "speech", "text": present.inputs[0].body.content}
            return {"kind": "abstain", "reason": "missing_input"}
    """)
    held = project.call("message", "Where is the cat?", "--json").json
    assert "held missing_input" in project.call("inbox").out
    context = project.folder / "context.json"
    inputs = [cogg.packet("camera", "On the cushion.").model_dump()]
    context.write_text(json.dumps({"head": held["head"], "occasion": held["occasion"], "inputs": inputs}))
    assert project.call("tick", "--context", str(context)).out == "On the cushion.\n"
    assert project.call("tick", "--context", str(context)).code == 3


def test_wakes_inbox_and_memory_commands(project):
    assert "Stretch (reminder)" in project.call("wakes", "add", "Stretch", "--after", "10m", "--key", "s").out
    assert project.call("wakes", "--json").json["wakes"][0]["key"] == "s"
    assert project.call("wakes", "cancel", "s").code == 0
    assert project.call("wakes").out == "No wake is set.\n"

    assert project.call("suspend").code == 0
    waiting = project.call("message", "Hello.", "--json")
    assert (waiting.code, waiting.json["status"]) == (3, "suspended")
    assert project.call("inbox", "drop", waiting.json["occasion"]).code == project.call("resume").code == 0
    assert project.call("inbox").out == "The inbox is empty.\n"

    for step in (["add", "door", "Blue."], ["correct", "door", "Green."], ["pin", "door"], ["close", "door"]):
        assert project.call("memory", *step).code == 0
    versions = project.call("memory", "history", "door", "--json").json["notes"]
    assert [(it["text"], it["pinned"], it["closed"]) for it in versions] == [
        *(("Blue.", False, False), ("Green.", False, False), ("Green.", True, False), ("Green.", False, True))
    ]


def test_chat_answers_and_shows_a_reminder_as_it_comes(project):
    project.configure(limits={"min_internal_wake_interval_ms": 0}).mind("""
        def respond(present):
            if present.occasion.reminder:
                return {"kind": "speech", "text": "Stretch now."}
            wake = {"kind": "after", "after": "200ms", "reason": "Stretch", "reminder": True}
            return {"kind": "speech", "text": "I will.", "wakes": [wake]}
    """)
    chat = project.start("chat", stdin=subprocess.PIPE)
    print("Remind me.\n", file=chat.stdin, flush=True)
    wait_for(lambda: project.call("status", "--json").json["tick"] == 2)
    assert chat.communicate(timeout=60)[0] == "physalia: I will.\nphysalia: Stretch now.\n"
    assert chat.returncode == 0


def test_every_command_has_help(project):
    listing = project.call("--help").out
    for command in COMMANDS:
        assert command in listing
        assert f"cogg {command}" in project.call(command, "--help").out


def test_the_direct_path_imports_nothing_heavy_and_works_under_a_clock_frozen_after_import(project):
    program = """
import sys, cogg, freezegun
with freezegun.freeze_time("2031-05-06"), cogg.open() as runtime:
    models = [cogg.kernel.values.Frozen]
    for model in models:
        models += model.__subclasses__()
        model.model_rebuild()  # one with a plain datetime, and not a Moment, fails here
    subject = runtime.subject()
    subject.message("Hello.")
    assert subject.add_wake("Stretch", at="2031-05-07T09:00").due_at.day == 7
    assert subject.timeline().commits[0].at.year == 2031 and subject.verify().ok and subject.replay(1)
print(sorted({"prefect", "httpx", "alembic", "llama_cpp", "numpy", "fastapi", "apprise"} & {*sys.modules}))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=project.folder, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")
