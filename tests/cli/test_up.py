"""`cogg up` with its plain loop, and the commands that use it."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.project import wait_for
from tests.schedules.support import MIND, QUICK, Up, calls, free_port, listener, speeches


@pytest.fixture
def runtime():
    return {"orchestrator": "direct", "semantic": False, "api": {"port": free_port()}}


def test_commands_tick_in_it_and_wakes_fire_whatever_another_subject_does(project, runtime):
    subjects = {"slow": {}, "quick": {}, "stopped": {"auto_resume": False}}
    project.mind(MIND).configure(runtime=runtime, subjects=subjects, limits=QUICK)
    up = Up(project)
    slow, quick, stopped = map(project.open, subjects)
    proxied = os.environ | dict.fromkeys(("http_proxy", "ALL_PROXY"), f"http://127.0.0.1:{free_port()}")
    assert project.run("message", "hi", "--subject", "quick", env=proxied).out == "Heard: hi\n"

    (project.folder / "hang").touch()
    slow.submit("hang")
    stopped.submit("anyone?")
    due = quick.add_wake("stretch", after="1s").due_at
    wait_for(lambda: "Heard: stretch" in speeches(quick))
    assert [at >= due.timestamp() for _, at, kind in calls(project) if kind == "scheduled_wake"] == [True]
    assert (slow.status().lifecycle, stopped.status().lifecycle) == ("deliberating", "stopped")
    stopped.resume()
    assert wait_for(lambda: speeches(stopped)) == ["Heard: anyone?"]
    assert {pid for pid, _, _ in calls(project)} == {up.process.pid}

    second = project.run("up", "--json")
    assert (second.code, second.json["error"]["code"]) == (1, "ALREADY_UP")
    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(30) == 0
    assert [it.state for it in slow.inbox()] == ["pending"]
    assert slow.status().lifecycle != "recovering"
    assert "Warning" not in up.log.read_text()


def test_a_slow_tool_holds_up_neither_a_message_nor_a_reminder(project, runtime):
    tools = {"linger": {"kind": "python", "call": "mind:linger", "timeout": "5m"}}
    project.mind(MIND).configure(runtime=runtime, tools=tools, subject={"tools": {"linger": "allow"}}, limits=QUICK)
    Up(project)
    (project.folder / "linger").touch()
    (subject := project.open()).submit("call linger")
    wait_for((project.folder / "lingering").exists)
    subject.add_wake("stretch", after="1s")
    subject.submit("hi")
    wait_for(lambda: {"Heard: stretch", "Heard: hi"} <= set(speeches(subject)), 40)
    assert subject.actions()[0].state == "dispatched"
    (project.folder / "linger").unlink()
    wait_for(lambda: "Heard: lingered" in speeches(subject))


def test_a_saved_config_is_applied_and_a_broken_one_is_not(project, runtime):
    project.mind(MIND).configure(runtime=runtime)
    up = Up(project)
    project.configure(runtime=runtime, subjects={"physalia": {}, "newcomer": {"allow_idle_ticks": True}})
    newcomer = project.open("newcomer")
    wait_for(lambda: newcomer.status().tick)

    project.config.write_text(project.config.read_text() + "limitz: {}\n")
    wait_for(lambda: "did you mean `limits`" in up.log.read_text())
    assert up.http.post("/v1/subjects/newcomer/messages", json={"text": "hi"}).json()["speech"] == "Heard: hi"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_caller_goes_on_directly_if_it_ends_mid_call(project, runtime, how):
    project.mind(MIND).configure(runtime=runtime)
    up, subject = Up(project), project.open()
    (project.folder / "hang").touch()
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(subject.message, "hang")
        wait_for(lambda: calls(project))
        up.process.send_signal(how)
        up.process.wait(30)
        (project.folder / "hang").unlink()
        assert asked.result().speech == "Heard: hang"
    assert [pid for pid, _, _ in calls(project)] == [up.process.pid, os.getpid()]

    with listener(runtime["api"]["port"]) as newcomer:
        assert subject.message("hi").speech == "Heard: hi"
    assert newcomer.heard == []
    assert speeches(subject).count("Heard: hang") == 1


@pytest.mark.parametrize("section", ["api", "prefect"])
def test_a_taken_port_is_a_clear_error(project, section):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = {"api": {"port": free_port()}, section: {"port": taken.getsockname()[1]}}
        ran = project.configure(runtime=ports).run("up")
    assert ran.code == 1
    assert "is taken" in ran.err and f"runtime.{section}.port" in ran.err and "Traceback" not in ran.err


def test_stopping_it_as_it_starts_leaves_no_child(project):
    project.configure(runtime={"api": {"port": free_port()}, "prefect": {"port": free_port()}})
    process = project.start("up")
    assert "Starting Prefect" in process.stderr.readline()
    (server,) = psutil.Process(process.pid).children()
    process.terminate()
    assert (process.wait(30), server.is_running()) == (0, False)


@pytest.mark.parametrize("server", ["none", "dead"])
def test_without_a_server_that_answers_prefect_is_not_imported(project, server):
    code = "import cogg, sys; print(cogg.open().subject().message('hi').speech, 'prefect' in sys.modules)"
    env = os.environ | ({"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"} if server == "dead" else {})
    done = subprocess.run([sys.executable, "-c", code], cwd=project.folder, env=env, capture_output=True, text=True)
    assert done.stdout == "You said: hi False\n"
    assert ("ticks run directly" in done.stderr) == (server == "dead")
