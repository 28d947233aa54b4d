import shutil
import threading
from pathlib import Path

import psutil
import pytest

from cogg.kernel.seam.substrate import Call, Continuation, SubstrateError
from cogg.substrates.llama.child.cores import Cores, choose
from cogg.substrates.llama.placement import place
from cogg.substrates.llama.protocol import Shape
from cogg.substrates.llama.turns import PATIENCE, Turns, rank
from cogg.substrates.residency import Residency
from tests.models import small_model
from tests.substrates.llama.support import call, inference_processes, opening, until


def mapped():
    """The model files whose weights are in memory."""
    maps = [region.path for process in inference_processes() for region in process.memory_maps()]
    return sorted(Path(path).name for path in maps if path.endswith(".gguf"))


def test_an_idle_subject_goes_to_deep_sleep_and_then_hibernates(build, saved):
    llama = build(policy={"keep_hot_after_use": "300ms", "hibernate_after": "2s"})
    llama.respond(opening(), call())
    until(saved)
    assert mapped() == [small_model().name]
    until(lambda: not inference_processes())
    until(lambda: not [thread for thread in threading.enumerate() if thread.name.startswith("cogg-llama")])
    assert llama.respond(opening(), call()).usage.continuation is Continuation.WARM


def test_a_cold_substrate_unloads_after_each_call(build, saved):
    llama = build(residency="cold")
    llama.measure(opening())
    [process] = inference_processes()
    assert mapped() == []
    llama.respond(opening(), call())
    until(lambda: not process.is_running())
    assert saved() == ["one"]


def test_substrates_that_name_one_file_share_its_weights(build, tmp_path):
    (tmp_path / "alias.gguf").symlink_to(small_model())
    one, other = build("one"), build("other", model="alias.gguf", context_size=256)
    for llama in one, other:
        llama.respond(opening(), call())
    assert len(mapped()) == len(inference_processes()) == 1
    one.close()
    assert other.respond(opening(), call()).usage.continuation is Continuation.HOT
    other.close()
    assert inference_processes() == []


def test_the_least_recently_used_context_and_model_make_room(build, saved, tmp_path):
    shutil.copy(small_model(), tmp_path / "second.gguf")
    policy = {"ram_memory_budget": "165MiB"}  # 136 for the weights, and 11 for each context
    first, second = build("first", policy), build("second", policy, model="second.gguf")
    for context in "aba":
        first.respond(opening(context=context), call())
    assert saved() == []
    first.respond(opening(context="c"), call())
    assert saved() == ["b"]

    second.respond(opening(context="d"), call())
    assert (saved(), mapped()) == (["a", "b", "c"], ["second.gguf"])
    assert first.respond(opening(context="b"), call()).usage.continuation is Continuation.WARM
    assert mapped() == [small_model().name]


def test_a_probe_describes_the_model_without_loading_it_and_names_what_does_not_fit(build):
    found = build(context_size=16384, gpu_layers=0).probe()
    assert "SmolLM2-135M-Instruct" in found
    assert "on the CPU" in found
    assert "8192 tokens" in found
    assert mapped() == []
    with pytest.raises(SubstrateError, match=r"`ram_memory_budget` is 100\.0MiB"):
        build(policy={"ram_memory_budget": "100MiB"}).probe()


@pytest.mark.parametrize(
    ("gpu", "wanted", "policy", "expected"),
    [
        (True, "auto", {}, 0),
        (True, "auto", {"gpu_memory_budget": 1000}, 10),
        (True, "auto", {"gpu_memory_budget": 999}, 9),
        (True, "auto", {"gpu_memory_budget": 99}, 0),
        (True, 4, {"gpu_memory_budget": 1000}, 4),
        (True, 99, {"gpu_memory_budget": 9999}, 10),
        (True, 4, {"gpu_memory_budget": 300}, 3),
        (True, 4, {"gpu_memory_budget": 400, "allow_partial_gpu_offload": False}, 4),
        (True, "auto", {"gpu_memory_budget": 999, "allow_partial_gpu_offload": False}, 0),
        (True, "auto", {"gpu_memory_budget": 500, "allow_cpu_fallback": False}, 5),
        (
            True,
            "auto",
            {"gpu_memory_budget": 999, "allow_partial_gpu_offload": False, "allow_cpu_fallback": False},
            "NO_GPU",
        ),
        (False, "auto", {"gpu_memory_budget": 1000}, 0),
        (False, "auto", {"gpu_memory_budget": 1000, "allow_cpu_fallback": False}, "NO_GPU"),
        (False, 0, {"allow_cpu_fallback": False}, 0),
        (False, "auto", {"ram_memory_budget": 999}, "MODEL_TOO_LARGE"),
        (True, "auto", {"gpu_memory_budget": 500, "ram_memory_budget": 500}, 5),
    ],
)
def test_layers_are_placed_within_the_budgets(gpu, wanted, policy, expected):
    shape = Shape("", weight_bytes=800, layers=9, kv_bytes_per_token=2, trained_context=100, gpu=gpu, backend="")
    try:
        result = place(shape, 100, wanted, Residency(**policy))
    except SubstrateError as error:
        result = error.code
    assert result == expected


@pytest.mark.parametrize(
    ("physical", "allowed", "busy", "threads"),
    [(2, 2, 0.1, 2), (2, 2, 0.7, 1), (2, 2, 2, 1), (8, 16, 3, 8), (8, 16, 12, 4), (8, 2, 0, 2), (64, 128, 0, 16)],
)
def test_threads_leave_busy_cores_alone(physical, allowed, busy, threads):
    assert choose(physical, allowed, busy) == threads


def test_threads_fall_to_one_when_no_core_is_ever_idle(monkeypatch):
    times = psutil.cpu_times(percpu=True)
    monkeypatch.setattr(psutil, "cpu_times", lambda percpu: times)
    cores = Cores()
    until(lambda: cores.free() == 1)


def test_a_person_goes_first_then_deadline_and_urgency_and_nobody_starves():
    turns, order, threads = Turns(), [], []
    arrivals = {
        "idle": rank(Call(1, 1600), now=1000),
        "urgent": rank(Call(1, 1601, urgency=0.5), now=1001),
        "due soon": rank(Call(1, 1012), now=1002),
        "person": rank(Call(1, 1603, person_waiting=True), now=1003),
        "much later person": rank(Call(1, 2000, person_waiting=True), now=1001 + 2 * PATIENCE),
    }

    def compute(name, waiting):
        with turns.take(arrivals[name], waiting.set):
            order.append(name)

    with turns.take(0):
        for name in arrivals:
            threads.append(threading.Thread(target=compute, args=(name, waiting := threading.Event())))
            threads[-1].start()
            assert waiting.wait(60)
    for thread in threads:
        thread.join()
    assert order == ["person", "due soon", "urgent", "idle", "much later person"]
