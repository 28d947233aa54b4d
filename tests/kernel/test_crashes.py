"""Real processes, real signals and a real limit on file size."""

import resource
import signal

import pytest

from tests.project import INTERRUPTIBLE, wait_for

DYING = """
import os, signal, time
from pathlib import Path
from cogg.kernel.budgets import reservations
from cogg.kernel.memory import compaction

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

def respond(present):
    with open("calls", "a") as calls:
        print(present.occasion.kind, file=calls)
    when = os.environ.get("DIE")
    if when == "during inference":
        die()
    elif when == "just before the commit":
        compaction.press = die  # the transaction's last write, after the record is signed
    elif when == "just after the commit":
        reservations.settle_shared = die
    elif when == "never finishing":
        time.sleep(600)
    text = present.occasion.text
    if text is None:
        return {"kind": "null"}
    return {"kind": "speech", "text": f"Re: {text}", "notes": [{"key": "k", "text": text}]}
"""


def kinds(subject):
    return [commit.occasion_kind for commit in subject.timeline().commits]


@pytest.mark.parametrize(
    ("when", "committed"), [("during inference", 0), ("just before the commit", 0), ("just after the commit", 1)]
)
def test_a_kill_leaves_all_or_nothing_and_one_recovery(project, script, when, committed):
    killed = project.mind(DYING).run("message", "Hello.", "--key", "k", env={"DIE": when})
    assert killed.code == -signal.SIGKILL
    script.always(lambda present: {"kind": "speech", "text": f"Re: {present.occasion.text}"})
    subject = project.open(mind=script)
    status = subject.status()
    assert (status.tick, status.lifecycle, len(subject.notes().notes)) == (committed, "recovering", committed)
    assert subject.verify().ok

    assert subject.message("Hello.", key="k").speech == "Re: Hello."
    assert [subject.tick().status for _ in range(2)] == ["committed", "waiting"]
    assert kinds(subject) == ["external_message", "system_recovery"]
    assert "stopped without warning" in script.presents[-1].occasion.reason
    assert subject.verify().ok


def test_a_rival_waits_for_the_lock_and_takes_over_the_moment_its_holder_dies(project):
    holder = project.mind(DYING).start("message", "Hello.", env={"DIE": "never finishing"})
    wait_for((project.folder / "calls").exists)
    rival = project.start("tick")
    assert project.open().status().lifecycle == "deliberating"
    holder.kill()
    assert rival.communicate(timeout=60)[0] == "Re: Hello.\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_exits_130_and_needs_no_recovery(project, script, stop):
    process = project.mind(DYING).start("message", "Hello.", env={"DIE": "never finishing"}, **INTERRUPTIBLE)
    wait_for((project.folder / "calls").exists)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    script.always({"kind": "null"})
    subject = project.open(mind=script)
    assert [subject.tick().status for _ in range(2)] == ["committed", "waiting"]
    assert subject.replay(1).attempts[0].failure == "CANCELLED"


def test_processes_that_race_from_birth_make_one_subject_and_one_call_each(project):
    racers = [project.mind(DYING).start("message", f"Number {number}") for number in range(4)]
    assert [racer.communicate(timeout=120)[0] for racer in racers] == [f"Re: Number {n}\n" for n in range(4)]
    assert (project.folder / "calls").read_text().split() == ["external_message"] * 4
    assert project.open().verify().commits == 4
    assert len(list(project.store.parent.glob("keys/*"))) == 1


@pytest.mark.sqlite
def test_a_full_disk_is_a_clear_error_and_the_message_works_afterwards(project):
    project.mind("def respond(present): return {'kind': 'speech', 'text': 'word ' * 30_000}")
    assert project.call("tick").code == 0

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    failed = project.run("message", "Hello.", "--key", "k", "--json", preexec_fn=little_room)
    assert (failed.code, failed.json["error"]["class"], failed.err) == (1, "RESOURCE_EXHAUSTED", "")
    subject = project.open()
    assert (subject.verify().ok, subject.status().tick, len(subject.inbox())) == (True, 0, 1)
    assert subject.message("Hello.", key="k").tick == 1
    assert subject.verify().ok


def test_without_auto_resume_a_crash_leaves_the_subject_stopped(project):
    project.mind(DYING).configure(subject={"auto_resume": False})
    project.run("message", "Hello.", env={"DIE": "during inference"})
    stopped = project.run("tick", "--json")
    assert (stopped.json["status"], project.open().status().lifecycle) == ("suspended", "stopped")
    project.call("resume")
    assert project.run("tick").out == "Re: Hello.\n"
