"""Dispatch to a real MCP server, with SIGKILL at each stage."""

import os
import pty
import select
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import cogg
from cogg.flows.config.load import load
from cogg.kernel.actions import leases
from tests.mcp_server import Seen, entry
from tests.project import INTERRUPTIBLE, wait_for

MIND = """
import os, signal
from cogg.kernel.actions import leases
from cogg.kernel.budgets import reservations

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

def then_die(step):
    return lambda *args: die(step(*args))

def respond(present):
    result = present.occasion.result
    if result:
        return {"kind": "speech", "text": str(result.state)}
    if present.occasion.text is None:
        return {"kind": "null"}
    stage = os.environ.get("DIE")
    if stage == "after the intent":
        reservations.settle_shared = die
    elif stage == "after the lease":
        leases.take = then_die(leases.take)
    elif stage == "before the result is stored":
        leases.finish = die
    elif stage == "after the result is stored":
        leases.finish = then_die(leases.finish)
    return {"kind": "tool_action", "action": {"tool": "log.append", "args": {"text": present.occasion.text}}}
"""


def equip(project, grant="allow", **settings):
    project.mind(MIND).configure(
        subject={"tools": {"log.append": grant}}, tools={"log": entry(project.folder, **settings)}
    )
    return Seen(project.folder)


@pytest.mark.parametrize(
    ("stage", "lookup", "effects", "outcome"),
    [
        ("after the intent", None, 1, "succeeded"),
        ("after the lease", "find", 0, "outcome_unknown"),
        ("hold-before", "find", 0, "outcome_unknown"),
        ("hold-after", "find", 1, "succeeded"),
        ("hold-after", None, 1, "outcome_unknown"),
        ("before the result is stored", "find", 1, "succeeded"),
        ("after the result is stored", None, 1, "succeeded"),
    ],
)
def test_a_killed_dispatch_is_looked_up_or_unknown_and_never_repeated(project, stage, lookup, effects, outcome):
    seen = equip(project, **({"lookup": lookup} if lookup else {}))
    if held := stage.startswith("hold"):
        (project.folder / stage).touch()
    sender = project.start("message", "milk", "--key", "k", env=os.environ | {"DIE": stage})
    if held:
        wait_for(lambda: seen.effects if effects else seen.calls)
        sender.kill()
        os.kill(server := seen.pids[0], signal.SIGKILL)
        wait_for(lambda: not psutil.pid_exists(server) or psutil.Process(server).status() == "zombie")
        (project.folder / stage).unlink()
    assert sender.wait(60) == -signal.SIGKILL

    subject = project.open()
    assert subject.message("milk", key="k").speech == outcome
    assert seen.effects == ["milk"] * effects
    (action,) = subject.actions()
    assert [it["tool"] for it in seen.calls].count("append") <= 1
    assert {it["key"] or it["args"].get("key") for it in seen.calls} <= {action.key}
    assert len(subject.unknown_outcomes()) == (outcome == "outcome_unknown")
    assert subject.verify().ok


def test_a_sender_is_known_by_its_lock_and_not_by_its_pid(project, monkeypatch):
    """Here the pid of the sender that is gone is still in use, by the very process that takes over."""
    seen = equip(project, lookup="find")
    subject = project.open()
    with cogg.open(project.config) as sender, monkeypatch.context() as patch:
        patch.setattr(leases, "finish", lambda *_: None)
        sender.subject().submit("milk")
        sender.subject().tick()
        subject.tick()
        assert [it.state for it in subject.actions()] == ["dispatched"]
    assert wait_for(lambda: subject.tick().speech) == "succeeded"
    assert (seen.effects, list(project.data_dir.rglob("process-*"))[1:]) == (["milk"], [])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_call_that_is_out_when_cogg_is_stopped_is_looked_up(project, how):
    seen = equip(project, lookup="find")
    (hold := project.folder / "hold-after").touch()
    sender = project.start("message", "milk", "--key", "k", **INTERRUPTIBLE)
    wait_for(lambda: seen.effects)
    sender.send_signal(how)
    sender.wait(60)
    hold.unlink()
    assert (project.open().message("milk", key="k").speech, seen.effects) == ("succeeded", ["milk"])


def test_a_call_outlives_an_edit_of_its_entry_and_then_its_server_ends(project):
    seen = equip(project)
    (hold := project.folder / "hold-after").touch()
    with cogg.open(project.config) as runtime, ThreadPoolExecutor() as pool:
        reply = pool.submit(runtime.subject().message, "milk")
        wait_for(lambda: seen.effects)
        equip(project, timeout="2m")
        runtime.assembly.apply(load(project.config))
        hold.unlink()
        assert reply.result().speech == "succeeded"
        wait_for(lambda: not psutil.pid_exists(seen.pids[0]))


def test_a_server_that_cannot_start_is_reported_once_and_messages_are_answered(project):
    project.configure(
        subject={"tools": {"log.*": "allow"}}, tools={"log": {"kind": "mcp", "command": ["no-such-server"]}}
    )
    subject = project.open()
    assert [subject.message(it).speech for it in ("a", "b")] == ["You said: a", "You said: b"]
    assert [it.type for it in subject.status().notices] == ["tools_unavailable"]
    assert "no-such-server" in project.call("doctor").out
    assert "no-such-server" in project.call("tools").out


def test_a_misspelt_restriction_lets_nothing_through(project):
    grants = {"log.*": "allow", "log.apend": "ask"}
    project.mind(MIND).configure(subject={"tools": grants}, tools={"log": entry(project.folder)})
    subject = project.open()
    assert (subject.message("milk").error.code, Seen(project.folder).effects) == ("UNKNOWN_TOOL", [])
    assert "Did you mean `log.append`?" in subject.unreachable_tools()["log"]


def test_the_commands_show_the_whole_call_and_decide_it(project):
    seen = equip(project, "ask")
    text = "milk\x1b[2J\u200b" + "!" * 500
    asked = project.call("message", text)
    assert (asked.code, "milk\\u001b[2J\\u200b" + "!" * 500 in asked.out) == (0, True)
    (waiting,) = project.call("approvals", "--json").json["approvals"]
    assert (waiting["id"], waiting["tool"], waiting["args"]) == ("a1", "log.append", {"text": text})
    assert project.call("approve", "a1").out == "succeeded\n"
    assert (project.call("deny", "a1").code, project.call("cancel", "a1").code) == (3, 3)
    assert "log.append" in project.call("actions").out
    assert seen.effects == [text]


def test_chat_asks_at_the_terminal(project):
    seen = equip(project, "ask")
    ours, theirs = pty.openpty()
    project.callback(os.close, ours)
    project.start("chat", stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def at(prompt, typed):
        shown = bytearray()
        wait_for(
            lambda: shown.extend(os.read(ours, 4096) if select.select([ours], [], [], 0)[0] else b"") or prompt in shown
        )
        os.write(ours, typed)

    at(b"you: ", b"milk\n")
    at(b"Allow it?", b"y\n")
    at(b"you: ", b"beer\n")
    at(b"Allow it?", b"n\n")
    at(b"denied", b"")
    assert seen.effects == ["milk"]
