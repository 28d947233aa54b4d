from prometheus_client.parser import text_string_to_metric_families

import cogg
from tests.models import small_model
from tests.project import wait_for
from tests.schedules.support import MIND, Up, calls, client, free_port

MESSAGES = "/v1/subjects/physalia/messages"
COUNTING = f"""{MIND}
import cogg

plain = respond

def respond(present):
    proposal = plain(present)
    if present.occasion.text == "hurry":
        proposal["wakes"] = [{{"kind": "immediate", "key": key}} for key in ("soon", "morning")]
    return cogg.Answer(proposal, cogg.Usage(prompt_tokens=10, output_tokens=3))
"""


def direct():
    return {"orchestrator": "direct", "semantic": False, "api": {"port": free_port()}}


def scrape(up, **labels):
    """The value of each sample that has these labels and no others."""
    families = text_string_to_metric_families(up.http.get("/metrics").raise_for_status().text)
    return {it.name: it.value for family in families for it in family.samples if it.labels == labels}


def test_the_metrics_count_what_happened_and_hold_nobodys_words(project):
    schedules = {"morning": {"cron": "0 9 1 1 *", "reason": "Plan the year"}}
    limits = {"min_internal_wake_interval_ms": 1, "max_internal_ticks_per_hour": 1}
    subjects = {"physalia": {"schedules": schedules, "limits": limits}, "other": {}}
    project.mind(COUNTING).configure(runtime=direct(), subjects=subjects)
    project.open().message("before it was up")
    up = Up(project)
    assert scrape(up, subject="physalia")["cogg_external_ticks_total"] == 0
    for text in ("marker", "quiet", "remind 1s stretch"):
        up.http.post(MESSAGES, json={"text": text}).raise_for_status()
    wait_for(lambda: scrape(up, subject="physalia")["cogg_internal_ticks_total"])
    project.open().message("hurry")  # from another process
    up.http.post("/v1/subjects/other/messages", json={"text": "invalid"})

    found = scrape(up, subject="physalia")
    expected = {
        "cogg_subject_tick_total": 6,
        "cogg_external_ticks_total": 4,
        "cogg_internal_ticks_total": 1,
        "cogg_null_ticks_total": 1,
        "cogg_tick_duration_seconds_count": 5,
        "cogg_answer_seconds_count": 4,
        "cogg_tokens_generated_total": 15,
        "cogg_tokens_prompt_total": 50,
        "cogg_wake_requested_total": 3,
        "cogg_wake_delayed_total": 1,
        "cogg_wake_denied_total": 1,
        "cogg_commit_failures_total": 0,
        "cogg_recovery_total": 0,
    }
    assert {name: found[name] for name in expected} == expected
    assert found["cogg_gpu_seconds_total"] > 0
    assert scrape(up, subject="physalia") == found
    assert scrape(up, subject="physalia", cap="max_internal_ticks_per_day")["cogg_budget_limit"] == 200

    refused = scrape(up, subject="other", substrate="mind", **{"class": "VALIDATION_FAILED"})
    assert refused["cogg_attempt_failures_total"] >= 2
    assert scrape(up, subject="other")["cogg_commit_failures_total"] >= 2
    text = up.http.get("/metrics", headers={"Accept": "application/openmetrics-text; version=1.0.0"}).text
    assert text.endswith("# EOF\n") and not any(word in text for word in ("marker", "stretch", "soon"))
    with client(up.said["api_url"]) as stranger:
        assert stranger.get("/metrics").status_code == 401


def test_a_recovery_at_the_start_is_counted_and_so_is_an_attempt_that_a_scrape_finds_running(project):
    project.mind(COUNTING).configure(runtime=direct())
    (hang := project.folder / "hang").touch()
    killed = project.start("message", "hang")
    wait_for(lambda: calls(project))
    killed.kill()
    killed.wait()
    up = Up(project)
    wait_for(lambda: len(calls(project)) == 2)
    during = scrape(up, subject="physalia")
    assert (during["cogg_recovery_total"], during["cogg_tokens_generated_total"]) == (1, 0)
    hang.unlink()
    after = wait_for(lambda: (it := scrape(up, subject="physalia"))["cogg_subject_tick_total"] == 2 and it)
    assert after["cogg_tokens_generated_total"] == 6


def test_a_local_model_reports_its_load_and_what_became_of_each_checkpoint(project):
    model = {"kind": "llama", "model": str(small_model()), "context_size": 2048, "threads": 1}
    project.configure(runtime=direct(), substrates={"local": model}, subjects={"physalia": {}, "other": {}})
    with cogg.open(project.config) as runtime:
        for name in runtime.subjects:
            runtime.subject(name).message("Hello.")
    damaged, _ = project.data_dir.rglob("*.kv")
    damaged.write_bytes(damaged.read_bytes()[:-1])
    up = Up(project)
    for name in ("physalia", "other"):
        up.http.post(f"/v1/subjects/{name}/messages", json={"text": "Hello again."}, timeout=300).raise_for_status()
    found = scrape(up, substrate="local")
    for name in ("restore_success", "restore_failure", "cold_rebuild"):
        assert found[f"cogg_context_{name}_total"] == 1, name
    assert (found["cogg_model_load_seconds_count"], found["cogg_model_load_seconds_sum"] > 0) == (1, True)
