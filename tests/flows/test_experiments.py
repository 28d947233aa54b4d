import json
import random
from datetime import UTC, datetime, timedelta

import pytest

import cogg
from cogg.api import experiments
from cogg.flows.experiments import permutation, report
from tests.mock_server import MockServer
from tests.project import wait_for

MIND = """
import pathlib, random, re, time
import cogg

HERE = pathlib.Path(__file__).parent

def respond(present):
    said = present.occasion.text or present.occasion.reason or ""
    with (HERE / "calls").open("a") as calls:
        print(said, file=calls)
    if "parrot" in said and (HERE / "hang").exists():
        time.sleep(30)
    if told := re.search(r"(my .*) is called (\\w+)", said):
        return {"kind": "speech", "text": "Noted.", "notes": [{"key": told[1], "text": told[2]}]}
    if asked := re.search(r"What is (my .*) called", said):
        known = [it.text for it in present.recent if f"{asked[1]} is called" in it.text]
        return {"kind": "speech", "text": known[-1] if known else "Unknown."}
    if added := re.search(r"(\\d+) plus (\\d+)", said):
        return {"kind": "speech", "text": str(int(added[1]) + int(added[2]))}
    return {"kind": "speech", "text": said} if said else {"kind": "null"}

def slow(present):
    time.sleep(0.2)
    return respond(present)

def forgetful(present):
    return {"kind": "speech", "text": "<script>alert(1)</script>"}

def paid(present):
    return cogg.Answer(steady(present), cogg.Usage(cost=0.125))

def paced(present, depends):
    dice = random.Random(present.tick)
    doubts = dice.randrange(4)
    minutes = 150 - 30 * (doubts if depends else dice.randrange(4)) + dice.randrange(30)
    wake = {"kind": "after", "after": f"{minutes}m", "key": "next"}
    return {"kind": "reflection", "text": "Hm.", "uncertainties": ["Why?"] * doubts, "wakes": [wake]}

anxious = lambda present: paced(present, True)
steady = lambda present: paced(present, False)
mute = lambda present: {"kind": "abstain", "reason": "uncertain"}
hasty = lambda present: {"kind": "wait", "wakes": [{"kind": "after", "after": "200ms", "key": "next"}]}
"""
NAMES = ("respond", "slow", "forgetful", "paid", "anxious", "steady", "hasty", "mute", "missing")


@pytest.fixture
def lab(project):
    def configured(subject=None, **sections):
        substrates = {name: {"kind": "python", "call": f"mind:{name}"} for name in NAMES}
        substrates["paid"]["max_cost_per_call"] = 0.125
        substrates["far"] = {"kind": "openai", "base_url": "https://models.invalid/v1", "model": "m", "price": {}}
        subject = {"substrates": ["respond"], **(subject or {})}
        return project.mind(MIND).configure(subject=subject, substrates=substrates, **sections)

    configured()
    return configured


@pytest.fixture
def run(project, lab, monkeypatch):
    """Runs an experiment without the plots, which are slow to import."""
    monkeypatch.setattr(report, "can_plot", bool)

    def ran(name, *substrates, **options):
        with cogg.open(project.config) as runtime:
            return experiments.run(runtime, name, substrates=substrates, **options)

    return ran


def test_rhythm_finds_the_dependence_in_a_subject_that_has_one(project, lab):
    ran = project.call("experiment", "rhythm", "--virtual", "--substrate", "anxious", "--json")
    (found,) = ran.json["measures"]
    assert (found["feature"], found["dependent"], found["correlation"] < -0.8) == ("uncertainties", True, True)
    assert "rhythm: 100%" in ran.err

    folder = project.folder / "experiments"
    data = json.loads((folder / "rhythm.json").read_text())["data"]
    assert 45 < data[-1]["hour"] < 48
    assert (folder / "rhythm.html").read_text().count("<img") == 2
    assert sorted(it.name for it in folder.glob("rhythm*")) == ["rhythm.html", "rhythm.json"]
    assert not project.data_dir.exists()


def test_rhythm_finds_none_in_a_subject_that_has_none(run):
    result = run("rhythm", "steady", virtual=True)
    assert [row["dependent"] for row in result.measures] == [False]
    assert result.answer.startswith("No dependence")


def test_rhythm_does_not_take_the_kernels_backoff_for_the_subjects_choice(run):
    result = run("rhythm", "respond", virtual=True)
    assert len({row["slept_minutes"] for row in result.data}) > 3
    assert (result.measures, "in 0 of" in result.answer) == ([], True)


def test_rhythm_sleeps_in_real_time(run, lab):
    lab(limits={"min_internal_wake_interval_ms": 1})
    began = datetime.now(UTC)
    assert 1 <= len(run("rhythm", "hasty", duration="1s").data) <= 5
    assert datetime.now(UTC) - began >= timedelta(seconds=1)


def test_series_that_only_drift_and_linger_alike_seldom_pass_for_dependent(monkeypatch):
    monkeypatch.setattr(permutation, "PERMUTATIONS", 99)
    dice = random.Random(0)

    def series():
        level = 0
        return [(level := 0.9 * level + dice.gauss(0, 1)) + tick / 10 for tick in range(64)]

    tests = [permutation.dependence(series(), {"a": series(), "b": series()}, seed) for seed in range(200)]
    assert sum(any(it.p <= 0.05 for it in found.values()) for found in tests) <= 16


def test_one_coincidence_is_no_dependence():
    assert permutation.dependence([60] * 20 + [5], {"a": [0] * 20 + [1]}, 0) == {}


def test_continuity_runs_one_conversation_in_three_ways(run):
    result = run("continuity", trials=2)
    assert [(it["arm"], it["retained"], it["adapted"], it["after a restart"]) for it in result.measures] == [
        (arm, "2/2", "1/1", "1/1") for arm in ("cold", "history", "hot")
    ]


def test_only_the_cold_arm_is_without_its_token_history(run, project, lab):
    with MockServer() as server:
        project.configure(substrates={"served": {"kind": "openai", "base_url": f"{server.url}/v1", "model": "mock"}})
        run("continuity", trials=2)
    turns = [len(call["messages"]) // 2 for call in server.calls]
    assert turns == [1] * 8 + [*range(1, 9)] * 2


def test_crash_kills_real_processes_and_finds_the_chain_whole(run):
    result = run("crash", "slow", trials=2, seed=1)
    assert [(row["intact"], row["commits"], row["right"]) for row in result.data] == [(True, 1, True)] * 2
    assert result.answer.startswith("No: the chain was intact after 2 of 2 kills")


def test_swap_measures_what_the_new_model_loses_and_what_the_kernel_keeps(run, project):
    kept, swapped = run("swap", "respond", "forgetful", trials=2).measures
    assert (kept["facts recalled"], kept["told of the swap"], kept["reminder kept"]) == ("2/2", False, True)
    assert (swapped["facts recalled"], swapped["told of the swap"], swapped["chain intact"]) == ("0/2", True, True)
    page = (project.folder / "experiments" / "swap.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "`plots` extra" in page


def test_council_compares_the_council_with_each_model_alone(run):
    result = run("council", "respond", "forgetful", trials=2)
    assert [(it["subject"], it["facts recalled"], it["sums right"], it["calls"]) for it in result.measures] == [
        ("respond-alone", "1/1", "1/1", 2),
        ("forgetful-alone", "0/1", "0/1", 2),
        ("council", "1/1", "1/1", 12),
    ]
    assert result.measures[-1]["disagreed"] == "2/2"


def test_a_killed_experiment_goes_on_without_asking_again(run, project):
    (project.folder / "hang").touch()
    process, calls = project.start("experiment", "swap", "--trials", "3"), project.folder / "calls"
    wait_for(lambda: calls.exists() and "parrot" in calls.read_text())
    with pytest.raises(cogg.ConfigError, match="already running"):
        run("swap", trials=3)
    process.kill()
    process.wait()
    (project.folder / "hang").unlink()
    with pytest.raises(cogg.ConfigError, match="--restart"):
        run("swap", trials=4)
    assert [it["facts recalled"] for it in run("swap", trials=3).measures] == ["3/3", "3/3"]
    assert calls.read_text().count("remember that my cat") == 2  # once to each twin


def test_all_its_subjects_together_keep_to_the_money_cap_and_the_project_is_billed(run, lab, project):
    lab(limits={"max_cost_per_day": 1.25})  # enough for any one arm
    for _ in range(2):
        with pytest.raises(cogg.CoggError, match="max_cost_per_day") as stopped:
            run("continuity", "paid", trials=2)
        assert stopped.value.failure_class == "BUDGET_EXCEEDED"
    with cogg.open(project.config) as runtime:
        assert sum(it.cost for it in runtime.assembly.core("physalia").ledger.charges()) == 1.25


def test_virtual_days_share_the_money_of_one_real_day(run, lab):
    lab(limits={"max_cost_per_day": 10}, runtime={"max_cost_per_day": 10})
    assert 0 < run("rhythm", "paid", virtual=True, duration="8d").cost <= 5


def test_a_substrate_that_does_not_work_stops_it_with_the_cause(run):
    for name, options in (("swap", {}), ("rhythm", {"virtual": True})):
        with pytest.raises(cogg.CoggError, match="Cannot load mind:missing"):
            run(name, "missing", **options)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("dream", "rhythm"),
        ("crash --trials 1", "trials"),
        ("crash --virtual", "Only rhythm"),
        ("rhythm --duration 48", "with a unit"),
        ("rhythm --duration 0s", "more than 0s"),
        ("swap --substrate nobody", "has no substrate"),
        ("crash --substrate respond --substrate slow", "at most 1 substrate"),
        ("swap --substrate far", "local_only"),
    ],
)
def test_a_mistake_is_named_before_anything_is_made(project, lab, arguments, problem):
    lab(subject={"privacy": "local_only"})
    ran = project.call("experiment", *arguments.split())
    assert (ran.code, problem in ran.err) == (2, True), ran.err
    assert not (project.folder / "experiments").exists()


def stop_at(share):
    def progress(done, total):
        if done >= share * total:
            raise InterruptedError

    return progress


def test_what_it_has_spent_is_counted_once_when_it_goes_on(run, lab):
    lab(limits={"max_cost_per_day": 3}, runtime={"max_cost_per_day": 3})
    with pytest.raises(InterruptedError):
        run("continuity", "paid", trials=2, progress=stop_at(0.7))
    assert run("continuity", "paid", trials=2).cost == 3


def test_it_does_not_go_on_under_another_persona(run, lab):
    with pytest.raises(InterruptedError):
        run("swap", trials=2, progress=stop_at(0.1))
    lab(subject={"persona": "You are someone else."})
    with pytest.raises(cogg.ConfigError, match="--restart"):
        run("swap", trials=2)


def test_the_time_for_which_rhythm_was_stopped_is_not_part_of_its_duration(run, clock):
    with pytest.raises(InterruptedError):
        run("rhythm", "anxious", virtual=True, progress=stop_at(0.1))
    clock.tick(timedelta(days=3))
    result = run("rhythm", "anxious", virtual=True)
    assert (len(result.data) > 20, result.answer[:3]) == (True, "Yes")
    assert "stopped for" in result.answer


def test_a_model_that_never_answers_is_reported_as_such(run):
    assert "no usable answer" in run("rhythm", "mute", virtual=True).answer
    assert {it["same reply as hot"] for it in run("continuity", "mute", trials=2).measures} == {"0/8"}


def test_an_output_folder_that_cannot_be_made_is_named(run, project):
    with pytest.raises(cogg.ConfigError, match="--output"):
        run("swap", output=project.config)
