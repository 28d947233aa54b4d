"""Ticks, wakes and workers on a real Prefect server: the one that `cogg up` starts, shared by all these tests.

The first tests use it as `cogg up` does, the next as a user's own server, and the last ones destroy it.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from tests.project import Project, wait_for
from tests.schedules.support import MIND, QUICK, Prefect, Up, calls, client, eventually, free_port, listener, speeches

PREFECT = str(Path(sys.executable).with_name("prefect"))
SECRET = "zq8-marker"
SUBSTRATES = {name: {"kind": "python", "call": f"mind:{name}"} for name in ("respond", "broken")}
SUBSTRATES["second"] = SUBSTRATES["respond"]
NAMES = ("graph", "mirror", "cancel", "lost", "hand", "early", "survivor")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("up")) as project:
        subjects = {name: {"timezone": "UTC", "substrates": ["respond"]} for name in NAMES}
        subjects["fallback"] = {"timezone": "UTC", "substrates": ["broken", "respond"]}
        subjects["council"] = {"timezone": "UTC", "council": {"members": dict.fromkeys(SUBSTRATES)}}
        subjects["acting"] = {"timezone": "UTC", "substrates": ["respond"], "tools": {"linger": "ask"}}
        tools = {"linger": {"kind": "python", "call": "mind:linger"}}
        ports = {"api": {"port": free_port()}, "prefect": {"port": free_port()}, "semantic": False}
        yield project.mind(MIND).configure(
            runtime=ports, substrates=SUBSTRATES, tools=tools, subjects=subjects, limits=QUICK
        )


@pytest.fixture(scope="module")
def up(home):
    return Up(home)


@pytest.fixture(scope="module")
def prefect(home, up):
    with client(
        up.said["prefect_api_url"], auth=tuple((home.data_dir / "prefect-auth").read_text().split(":"))
    ) as http:
        yield Prefect(http)


def scheduled(prefect, subject, count):
    """Wait until the subject has just that many Scheduled runs."""
    eventually(lambda: len(prefect.runs(f"tick/{subject}", "Scheduled")) == count)
    return prefect.runs(f"tick/{subject}", "Scheduled")


def test_the_server_wants_its_password_and_allows_no_other_origin(home, up, prefect):
    with client(up.said["prefect_api_url"]) as stranger:
        assert stranger.post("/deployments/filter").status_code == 401
    assert "access-control-allow-origin" not in prefect.http.get("/hello", headers={"Origin": "http://a.test"}).headers
    assert (home.data_dir / "prefect-auth").stat().st_mode & 0o777 == 0o600
    settings = prefect.http.get("/admin/settings").json()["server"]
    assert not settings["analytics_enabled"]
    assert "flow_runs" in settings["services"]["db_vacuum"]["enabled"]
    assert {it.laddr.ip for child in up.children() for it in child.net_connections()} == {"127.0.0.1"}
    assert home.call("doctor", "--json").json["ok"]


def test_a_tick_is_a_run_of_tasks_with_edges_and_commits_what_plain_calls_do(home, up, prefect, project):
    project.mind(MIND).configure(substrates=SUBSTRATES, subject={"substrates": ["respond"]})
    recorded, direct = home.open("graph"), project.open()
    for subject in (recorded, direct):
        assert subject.message(f"remind 5h {SECRET}").speech == "I will."

    (run,) = eventually(lambda: prefect.runs("tick/graph", "Committed"))
    assert (run["name"], run["work_queue_name"]) == ("graph tick 1: external_message via respond", "graph")
    linked, missing = (up.http.get(f"/v1/subjects/graph/timeline/{tick}/run").json() for tick in (1, 11))
    assert (linked["url"], missing["url"]) == (f"{up.said['prefect_ui_url']}/runs/flow-run/{run['id']}", None)
    assert prefect.graph(run, 5) == [
        ("occasion", "Completed", []),
        ("present respond", "Completed", ["occasion"]),
        ("attempt respond", "Completed", ["present respond"]),
        ("validate", "Completed", ["attempt respond"]),
        ("commit", "Completed", ["validate"]),
    ]

    def facts(subject):
        (commit,), (wake,) = subject.timeline().commits, subject.wakes()
        kept = commit.model_dump(include={"tick", "occasion_kind", "kind", "speech", "substrate"})
        return kept, wake.model_dump(exclude={"due_at", "requested_at"}), subject.verify().ok

    assert facts(recorded) == facts(direct)


def test_each_attempt_is_a_task_whose_state_is_its_failure_class(home, prefect):
    assert home.open("fallback").message(SECRET).speech == f"Heard: {SECRET}"
    (run,) = eventually(lambda: prefect.runs("tick/fallback", "Committed"))
    assert prefect.graph(run, 7)[2:5] == [
        ("attempt broken", "EXECUTION_FAILED", ["present broken"]),
        ("present respond", "Completed", ["attempt broken"]),
        ("attempt respond", "Completed", ["present respond"]),
    ]
    assert SECRET in home.open("graph").message(f"invalid {SECRET}").error.message
    assert eventually(lambda: prefect.runs("tick/graph", "VALIDATION_FAILED"))


def test_an_approved_call_is_a_task_and_the_tick_of_its_result_a_run(home, prefect):
    subject = home.open("acting")
    subject.message(f"call linger {SECRET}")
    assert subject.approve("a1").speech == "Heard: lingered"
    _, run = eventually(lambda: len(runs := prefect.runs("tick/acting", "Committed")) == 2 and runs)
    assert run["name"] == "acting tick 2: tool_result via respond"
    assert prefect.graph(run, 6)[:2] == [("act", "Completed", []), ("occasion", "Completed", ["act"])]


def test_a_councils_members_are_branches_that_fan_out_and_join(home, prefect):
    assert home.open("council").message(SECRET).speech == f"Heard: {SECRET}"
    (run,) = eventually(lambda: prefect.runs("tick/council", "Committed"))
    parents = {name: sorted(set(before)) for name, _, before in prefect.graph(run, 12)}
    assert [parents[f"present {name}"] for name in SUBSTRATES] == [["occasion"]] * 3
    assert parents["weigh"] == ["attempt broken", "validate"]
    assert (parents["select"], parents["commit"]) == (["weigh"], ["select"])


def test_an_experiment_is_a_run_with_a_task_for_each_trial(home, prefect):
    assert home.run("experiment", "rhythm", "--virtual", "--duration", "1m", "--subject", "graph").code == 0
    (run,) = prefect.post("/flow_runs/filter", flows={"name": {"any_": ["experiment"]}})
    assert (run["name"], run["state_name"]) == ("rhythm", "Completed")
    assert [name for name, _, _ in prefect.graph(run, 4)] == ["trial start", "trial wake 1", "trial wake 2", "publish"]


def test_a_wake_is_a_scheduled_run_that_moves_and_goes_with_it(home, prefect):
    subject = home.open("mirror")
    for after in ("2h", "3h"):
        due = subject.add_wake(SECRET, after=after, key=SECRET).due_at
        eventually(
            lambda due=due: (
                [due] == [datetime.fromisoformat(it["expected_start_time"]) for it in prefect.runs("tick/mirror")]
            )
        )
    subject.suspend()
    scheduled(prefect, "mirror", 0)
    subject.resume()
    scheduled(prefect, "mirror", 1)
    subject.cancel_wake(SECRET)
    scheduled(prefect, "mirror", 0)


def test_a_wake_fires_once_and_not_early_in_its_scheduled_run(home, prefect):
    subject = home.open("mirror")
    due = subject.add_wake("stretch", after="3s").due_at
    (run,) = scheduled(prefect, "mirror", 1)
    prefect.ended(run)
    assert eventually(lambda: speeches(subject)) == ["Heard: stretch"]
    assert subject.timeline().commits[0].at >= due
    assert datetime.fromisoformat(prefect.run(run)["start_time"]) >= due


def test_cancelling_a_scheduled_run_cancels_its_wake_and_no_other(home, prefect):
    subject = home.open("cancel")
    subject.add_wake("one", after="1h", key="one")
    subject.add_wake("two", after="2h", key="two")
    prefect.set_state(scheduled(prefect, "cancel", 2)[0], "CANCELLING")
    eventually(lambda: [wake.key for wake in subject.wakes()] == ["two"])
    assert len(prefect.runs("tick/cancel", "Scheduled")) == 1


def test_housekeeping_replaces_runs_that_were_deleted_crashed_or_taken_by_a_dead_worker(home, prefect):
    subject = home.open("lost")
    subject.add_wake("one", after="1h")
    subject.add_wake("two", after="2h")
    subject.add_wake("three", after="3h")
    deleted, crashed, taken = scheduled(prefect, "lost", 3)
    prefect.set_state(taken, "PENDING")
    wait_for(lambda: prefect.http.delete(f"/flow_runs/{deleted['id']}").is_success)
    prefect.set_state(crashed, "CRASHED")
    assert prefect.ended(prefect.start("housekeeping/housekeeping"))["state_name"] == "Completed"
    assert len(prefect.runs("tick/lost", "Scheduled")) == len(subject.wakes()) == 3


def test_runs_that_are_early_doubled_foreign_or_by_hand_fire_no_wake(home, up, prefect):
    early, hand = home.open("early"), home.open("hand")
    hand.add_wake("later", after="1h")
    wake = early.add_wake("later", after="1h")
    twice = [prefect.start("tick/early", parameters={"wake": f"{wake.id}.{wake.generation}"}) for _ in range(2)]
    foreign = prefect.start("tick/early", parameters={"genesis": hand.status().genesis})
    by_hand = prefect.start("tick/hand")

    assert [prefect.ended(run)["state_name"] for run in twice] == ["Waiting", "Waiting"]
    assert prefect.ended(foreign)["state"]["message"] == "STORE_DIFFERS"
    assert prefect.ended(by_hand)["name"] == "hand tick 1: operator_wake via respond"
    assert (early.status().tick, len(early.wakes()), len(hand.wakes())) == (0, 1, 1)
    assert {pid for pid, _, kind in calls(home) if kind != "idle_wake"} == {up.process.pid}  # those are an experiment's
    scheduled(prefect, "early", 1)


class Outside:
    """A project with no `cogg up`, which uses the server through PREFECT_API_URL."""

    def __init__(self, project, up, name):
        self.project, self.pool = project, name
        self.env = os.environ | {
            "PREFECT_API_URL": up.said["prefect_api_url"],
            "PREFECT_API_AUTH_STRING": Path(up.said["prefect_auth_file"]).read_text(),
            "PREFECT_HOME": str(project.folder / "prefect-home"),
            "PREFECT_WORKER_QUERY_SECONDS": "0.5",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        }

    def configure(self, **subject):
        runtime = {"prefect": {"work_pool": self.pool, "prefix": f"{self.pool}-"}}
        self.project.mind(MIND).configure(runtime=runtime, subject=subject, limits=QUICK)
        assert self.project.call("deploy").code == 0

    def deploy(self):
        command = [PREFECT, "--no-prompt", "deploy", "--all"]
        done = subprocess.run(
            command, cwd=self.project.folder, env=self.env, capture_output=True, text=True, timeout=90
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def worker(self, kind):
        command = [PREFECT, "worker", "start", "--type", kind, "--pool", self.pool, "--install-policy", "never"]
        with (self.project.folder / "worker.log").open("a") as log:
            process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log, start_new_session=True)
        self.project.enter_context(process)
        self.project.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        return process

    def leaks(self):
        return leaks(self.project.folder / "prefect-home") + leaks(self.project.folder / "worker.log")


CONTRACT = """
import threading
from prefect import flow
from prefect.client.orchestration import get_client
from prefect.flow_engine import run_flow
from prefect.states import Completed, Pending
from prefect.workers.base import BaseWorker
from cogg.flows.recorder import Recorder
from cogg.flows.resident import assembly_of
from cogg.schedules.address import Address
import os

@flow
def contract(number: int):
    return Completed(name=f"Got{number}")

client = get_client(sync_client=True)
run = client.create_flow_run(contract, parameters={"number": 7}, state=Pending())
thread = threading.Thread(target=run_flow, args=(contract, run), kwargs={"return_type": "state"})
thread.start()
thread.join()
assert client.read_flow_run(run.id).state_name == "Got7", "run_flow no longer takes up a run in a thread"

assert callable(BaseWorker._get_scheduled_flow_runs), "the worker's poll has another name"
assert callable(BaseWorker._release_limit_slot), "a worker frees a slot under another name"
assert "cogg" in BaseWorker.get_all_available_worker_types()

recorder, sent = Recorder(assembly_of("cogg.yaml"), Address(os.environ["PREFECT_API_URL"])), []
send = type(client._client).send
type(client._client).send = lambda *args, **kwargs: sent.append(threading.current_thread()) or send(*args, **kwargs)
assert recorder.tick("physalia").status == "committed"
assert sent and threading.current_thread() not in sent, "a task waits for the server"
recorder.close()
"""


def test_the_low_level_api_behaves_as_cogg_expects(up, project):
    project.open().submit("hi")
    env = Outside(project, up, "contract").env
    done = subprocess.run([sys.executable, "-c", CONTRACT], cwd=project.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def leaks(place):
    return [path for path in (place, *place.rglob("*")) if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_deploy_a_resident_worker_a_wake_and_a_notification_then_a_kill(up, prefect, project):
    outside, name = Outside(project, up, "own"), "tick/own-physalia"
    heard = project.enter_context(listener())
    outside.configure(notify=[f"json://127.0.0.1:{heard.server_port}/"])
    outside.deploy()
    worker = outside.worker("cogg")
    subject = project.open()
    assert prefect.deployment(name)["parameters"]["genesis"] == subject.status().genesis

    assert project.run("message", f"remind 4s {SECRET}", env=outside.env).out == "I will.\n"
    eventually(lambda: len(prefect.runs(name, "Committed")) == 2)
    asked, fired = prefect.runs(name, "Committed")
    assert asked["name"] == "physalia tick 1: external_message via mind"
    assert (fired["name"], "wake" in fired["tags"]) == ("physalia tick 2: scheduled_wake via mind", True)
    assert [step for step, _, _ in prefect.graph(fired, 6)][-2:] == ["commit", "dispatch"]
    assert [json.loads(body)["message"] for _, body in heard.heard] == [f"Heard: {SECRET}"]
    assert [(pid, kind) for pid, _, kind in calls(project)][1:] == [(worker.pid, "scheduled_wake")]

    # The worker is killed in the middle of the next wake's run.
    (project.folder / "hang").touch()
    subject.add_wake("hang on", after="0s")
    prefect.start("housekeeping/own-housekeeping")
    eventually(lambda: len(calls(project)) == 3)
    (running,) = prefect.runs(name, "Running")
    worker.kill()
    (project.folder / "hang").unlink()
    outside.worker("cogg")
    eventually(lambda: len(heard.heard) > 1 and b"hang on" in heard.heard[1][1])
    assert prefect.run(running)["state_name"] == "Crashed"
    assert speeches(subject).count("Heard: hang on") == 1
    assert subject.verify().ok
    assert outside.leaks() == []


def test_a_stock_worker_ticks_too_and_refuses_an_empty_data_directory(up, prefect, project):
    outside, name = Outside(project, up, "stock"), "tick/stock-physalia"
    outside.configure()
    outside.worker("process")
    eventually(lambda: prefect.http.get("/work_pools/stock").is_success)
    outside.deploy()
    empty = project.folder / "elsewhere"
    empty.mkdir()
    shutil.copy(project.config, empty)

    woken, refused = prefect.start(name), prefect.start(name, parameters={"config": str(empty / "cogg.yaml")})
    assert prefect.ended(woken)["state_name"] == "Committed"
    state = prefect.ended(refused)["state"]
    assert (state["name"], state["message"]) == ("ADMISSION_REJECTED", "STORE_MISSING")
    assert list(empty.iterdir()) == [empty / "cogg.yaml"]
    assert project.open().status().tick == 1


def test_a_worker_checks_a_watched_file_in_scheduled_runs(up, prefect, project):
    outside, name = Outside(project, up, "watch"), "tick/watch-physalia"
    outside.configure(watches={"list": {"when": {"file": "list.txt", "every": "1s"}, "reason": SECRET}})
    outside.deploy()
    outside.worker("cogg")
    prefect.start("housekeeping/watch-housekeeping")
    eventually(lambda: len(prefect.runs(name, "Waiting")) >= 2)
    assert calls(project) == []
    (project.folder / "list.txt").write_text("eggs")
    eventually(lambda: prefect.runs(name, "Committed"))
    assert [kind for _, _, kind in calls(project)] == ["sensor_event"]
    assert outside.leaks() == []


def test_prefect_was_given_no_text(home, up, prefect):
    home.open("graph").message(SECRET)
    eventually(lambda: len(prefect.runs("tick/graph", "Committed")) == 2)
    assert leaks(home.data_dir / "subjects")
    assert leaks(home.data_dir / "prefect") + leaks(up.log) == []


def test_ticks_go_on_when_the_server_is_killed_and_its_database_deleted(home, up, prefect):
    subject = home.open("survivor")
    subject.add_wake("later", after="1h", key="later")
    scheduled(prefect, "survivor", 1)
    (home.folder / "hang").touch()
    called, (server,) = len(calls(home)), up.children()
    subject.submit("hang")
    eventually(lambda: len(calls(home)) > called)
    server.suspend()
    (home.folder / "hang").unlink()
    eventually(lambda: "Heard: hang" in speeches(subject))
    for path in (home.data_dir / "prefect").glob("prefect.db*"):
        path.unlink()
    subject.add_wake("soon", after="1s")
    server.kill()

    assert subject.message("still there?").speech == "Heard: still there?"
    eventually(lambda: "Heard: soon" in speeches(subject))
    eventually(lambda: "Prefect is up." in up.log.read_text(), 120)
    assert len(prefect.runs("tick/survivor", "Scheduled")) == 1
    subject.message("and now?")
    (run,) = eventually(lambda: prefect.runs("tick/survivor", "Committed"))
    assert len(prefect.graph(run, 5)) == 5
    assert "| ERROR" not in up.log.read_text()
    assert sorted(speeches(subject)) == ["Heard: and now?", "Heard: hang", "Heard: soon", "Heard: still there?"]
    assert subject.verify().ok


def test_the_server_does_not_outlive_a_killed_cogg_up(up):
    (server,) = up.children()
    up.process.kill()

    def gone():
        try:
            return server.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert eventually(gone, 20)
