"""A real model behind the kernel, through the real command."""

from tests.models import small_model
from tests.project import wait_for
from tests.substrates.llama.support import computing, gone, inference_processes


def with_model(project, model):
    return project.configure(substrates={"local": {"kind": "llama", "model": str(model), "threads": 1}})


def test_a_message_outlives_a_kill_during_inference_and_a_restart_is_warm(project):
    with_model(project, small_model())
    doomed = project.start("message", "Hello.", "--key", "greeting")
    [model] = wait_for(lambda: inference_processes(doomed.pid))
    wait_for(lambda: any(region.path.endswith(".gguf") for region in model.memory_maps()))
    computing(model)
    doomed.kill()
    wait_for(lambda: gone(model))

    answered = project.run("message", "Hello.", "--key", "greeting", "--json")
    assert (answered.code, answered.json["status"], answered.err) == (0, "committed", "")
    assert answered.json["speech"]
    again = project.run("message", "What is the capital of France?", "--json")
    [attempt] = project.call("replay", str(again.json["tick"]), "--json").json["attempts"]
    assert attempt["usage"]["continuation"] == "warm"
    assert attempt["usage"]["prompt_tokens"] - attempt["usage"]["cached_tokens"] < 100
    commits = project.call("timeline", "--json").json["commits"]
    assert [commit["occasion_kind"] for commit in commits].count("external_message") == 2
    assert project.call("verify").code == 0


def test_a_message_waits_for_a_missing_model_and_is_answered_when_it_is_back(project):
    subject = with_model(project, "model.gguf").open()
    failed = subject.message("Hello.", key="greeting")
    assert (failed.status, failed.error.code) == ("failed", "MODEL_MISSING")
    assert subject.status().lifecycle == "degraded"

    (project.folder / "model.gguf").symlink_to(small_model())
    assert subject.message("Hello.", key="greeting").speech
    assert subject.verify().ok
