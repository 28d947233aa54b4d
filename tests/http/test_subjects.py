import base64

import pytest

from tests.http.support import SECTIONS, configure, events, refusal, until
from tests.schedules.support import Up

REMOTE = {"kind": "openai", "base_url": "https://models.example/v1", "model": "m", "price": {"input": 0, "output": 0}}


def pages(up, path, field, **query):
    """Each page of a list."""
    for _ in range(20):
        page = up.http.get(path, params={"limit": 2, **query}).raise_for_status().json()
        yield page[field]
        if page["next"] is None:
            return
        query["cursor"] = page["next"]


def test_a_made_subject_and_a_new_route_outlast_a_restart_and_reach_the_command_line(project):
    up = Up(configure(project))
    made = {"name": "ada", "persona": "You are Ada.", "substrates": ["second"], "tools": {"append": "ask"}}
    assert [up.http.post("/v1/subjects", json=made).status_code for _ in range(2)] == [201, 200]
    assert refusal(up.http.post("/v1/subjects", json=made | {"name": "ADA"})) == (409, "SUBJECT_EXISTS")
    rerouted = up.http.post("/v1/subjects/other/substrates", json={"name": "second", "position": 0}).json()
    assert rerouted["substrates"] == ["second", "mind"]
    assert up.http.post("/v1/subjects/other/messages", json={"text": "hi"}).json()["speech"] == "From the second."
    up.stop()
    for subject in ("ada", "other"):
        assert project.call("message", "hi", "--subject", subject, "--json").json["speech"] == "From the second."
    assert Up(project).http.get("/v1/subjects/ada").json().items() >= made.items()

    # What cogg.yaml takes back is gone, and a route that it changes holds.
    configure(project, subjects={"other": {"substrates": ["mind", "broken"]}})
    assert project.open("ada").tools() == ()
    assert [it.name for it in project.open("other").status().substrates] == ["mind", "broken"]


@pytest.mark.parametrize(
    ("settings", "status", "code"),
    [
        ({"substrates": []}, 400, "WHICH_SUBSTRATE"),
        ({"substrates": ["elsewhere"]}, 400, "UNDECLARED_SUBSTRATE"),
        ({"substrates": [{"kind": "python", "call": "mind:respond"}]}, 400, "INVALID_BODY"),
        ({"substrates": ["mind", "mind"]}, 400, "INVALID_ARGUMENT"),
        ({"name": "../up"}, 400, "INVALID_BODY"),
        ({"timezone": "../zone"}, 400, "INVALID_BODY"),
        ({"notify": ["json://localhost"]}, 400, "INVALID_BODY"),
        ({"limits": {"max_cost_per_day": 99}}, 400, "INVALID_BODY"),
        ({"tools": {"*": "ask"}}, 400, "INVALID_BODY"),
        ({"tools": {"append": "allow"}}, 403, "WIDER_AUTHORITY"),
        ({"tools": {"shell": "ask"}}, 403, "WIDER_AUTHORITY"),
        ({"name": "physalia"}, 409, "SUBJECT_EXISTS"),
    ],
)
def test_a_caller_gets_only_what_cogg_yaml_declares(up, settings, status, code):
    assert refusal(up.http.post("/v1/subjects", json={"name": "no", "substrates": ["mind"]} | settings)) == (
        status,
        code,
    )
    assert up.http.get("/v1/subjects/no").status_code == 404


def test_privacy_the_tools_of_one_subject_and_the_most_subjects_bind_a_caller(project):
    subjects = {
        "private": {"substrates": ["mind"], "privacy": "local_only", "tools": {"append": "allow"}},
        "public": {"substrates": ["mind"], "tools": {"*": "allow", "append": "deny"}},
    }
    configure(project, subjects=subjects, substrates=SECTIONS["substrates"] | {"remote": REMOTE})
    project.config.write_text(project.config.read_text().replace("max_subjects: 200", "max_subjects: 3"))
    http = Up(project).http

    def make(name="new", **settings):
        return http.post("/v1/subjects", json={"name": name, "substrates": ["mind"], **settings})

    assert refusal(http.post("/v1/subjects/private/substrates", json={"name": "remote"})) == (403, "NOT_LOCAL")
    assert refusal(make(tools={"append": "ask"})) == (403, "WIDER_AUTHORITY")
    assert refusal(make(tools={"append": "ask", "fail": "ask"}, privacy="local_only")) == (403, "WIDER_AUTHORITY")
    assert make(tools={"append": "ask"}, privacy="local_only").status_code == 201
    assert refusal(make("one-more")) == (429, "TOO_MANY_SUBJECTS")
    project.config.write_text("subjects: [")
    assert refusal(http.delete("/v1/subjects/new")) == (409, "INVALID_CONFIG")


def test_a_route_keeps_one_substrate_and_only_a_made_subject_is_changed_or_removed(up, name, at):
    assert refusal(up.http.delete(f"{at}/substrates/mind")) == (409, "LAST_SUBSTRATE")
    assert refusal(up.http.delete(f"{at}/substrates/second")) == (404, "UNKNOWN_STEP")
    up.http.post(f"{at}/substrates", json={"name": "second"})
    assert up.http.delete(f"{at}/substrates/mind").json()["substrates"] == ["second"]
    assert up.http.post(f"{at}/messages", json={"text": "hi"}).json()["speech"] == "From the second."
    assert up.http.put(at, json={"persona": "New.", "substrates": ["mind"]}).json()["persona"] == "New."
    edited = up.http.get(at).json() | {"privacy": "local_only"}
    assert up.http.put(at, json=edited).json() == edited
    assert refusal(up.http.put(at, json=edited | {"name": "renamed"})) == (400, "INVALID_BODY")
    assert refusal(up.http.delete("/v1/subjects/physalia")) == (403, "DECLARED_SUBJECT")
    assert (up.http.delete(at).status_code, up.http.get(at).status_code) == (204, 404)
    up.http.post("/v1/subjects", json={"name": name, "substrates": ["mind"]})
    assert "From the second." in up.http.get(f"{at}/timeline").text


def test_each_list_comes_whole_in_pages(up, name, at):
    for number in range(5):
        up.http.post(f"{at}/messages", json={"text": f"m{number}"})
    up.http.post(f"{at}/suspend")
    for number in range(5):
        up.http.post(f"{at}/events", json={"text": f"e{number}"})
        up.http.post(f"{at}/wakes", json={"key": f"w{number}", "reason": "r", "after": f"{number + 1}h"})
        up.http.post(
            f"{at}/claims", json={"subject": "ada", "predicate": f"p{number}", "value": 1, "key": f"k{number}"}
        )

    def listed(path, field, key):
        return [[it[key] for it in page] for page in pages(up, at + path, field)]

    assert listed("/timeline", "commits", "tick") == [[4, 5], [2, 3], [1]]
    assert listed("/inbox", "pending", "excerpt") == [["e0", "e1"], ["e2", "e3"], ["e4"]]
    assert listed("/wakes", "wakes", "key") == [["w0", "w1"], ["w2", "w3"], ["w4"]]
    assert listed("/notes", "notes", "key") == [["k3", "k4"], ["k1", "k2"], ["k0"]]
    assert listed("/beliefs", "beliefs", "predicate") == [["p3", "p4"], ["p1", "p2"], ["p0"]]
    spans = [it for page in pages(up, f"{at}/contexts", "contexts") for it in page]
    assert [tick for it in spans[::-1] for tick in range(it["first_tick"], it["last_tick"] + 1)] == [1, 2, 3, 4, 5]
    assert name in [it["name"] for it in up.http.get("/v1/subjects?limit=1000").json()["subjects"]]


def test_the_inbox_and_wakes_are_managed(up, at):
    held = up.http.post(f"{at}/messages", json={"text": "abstain"}).json()["occasion"]
    up.http.post(f"{at}/suspend")
    assert [it["state"] for it in up.http.post(f"{at}/inbox/{held}/retry").json()["pending"]] == ["pending"]
    assert up.http.delete(f"{at}/inbox/{held}").json()["pending"] == []
    assert refusal(up.http.delete(f"{at}/inbox/{held}")) == (404, "UNKNOWN_OCCASION")
    up.http.post(f"{at}/wakes", json={"key": "a/b", "reason": "r", "cron": "0 9 * * *"}).raise_for_status()
    assert up.http.delete(f"{at}/wakes", params={"key": "a/b"}).json()["wakes"] == []


def test_memory_is_written_searched_and_forgotten_only_when_confirmed(up, at):
    turn = {"id": "t1", "at": "2026-01-01T09:00Z", "speaker": "ada", "text": "My cat is Miso."}
    up.http.post(f"{at}/turns", json={"turns": [turn]}).raise_for_status()
    for text in ("one", "two"):
        up.http.post(f"{at}/notes", json={"key": "k", "text": text})
    assert up.http.post(f"{at}/notes/close", json={"key": "k"}).json()["closed"]
    assert [it["version"] for it in up.http.get(f"{at}/notes/history?key=k").json()["notes"]] == [1, 2, 3]
    up.http.post(f"{at}/claims", json={"subject": "ada", "predicate": "city", "value": "York", "by": "ada"})
    assert up.http.get(f"{at}/belief?entity=ada&predicate=city").json()["accepted_values"] == ["York"]

    def found():
        return [it["source_id"] for it in up.http.get(f"{at}/recall?query=cat").json()["items"]]

    assert (up.http.post(f"{at}/forget", json={"text": "Miso"}).json()["status"], found()) == ("planned", ["t1"])
    erased = up.http.post(f"{at}/forget", json={"text": "Miso", "confirm": True}).json()
    assert (erased["status"], found()) == ("completed", [])


def test_a_watch_fires_on_an_event_and_cannot_name_a_file(up, at):
    watch = {"reason": "The backup failed.", "when": {"event": "backup failed"}, "key": "w"}
    assert refusal(up.http.post(f"{at}/watches", json=watch | {"when": {"file": "cogg.yaml"}})) == (400, "INVALID_BODY")
    up.http.post(f"{at}/watches", json=watch).raise_for_status()
    assert [it["key"] for it in up.http.get(f"{at}/watches").json()["watches"]] == ["w"]
    with events(up.http, f"{at}/events") as stream:
        up.http.post(f"{at}/events", json={"text": "backup: failed"})
        tick = until(stream, "final_result")["payload"]["tick"]
    assert "The backup failed." in up.http.get(f"{at}/timeline/{tick}").text
    assert up.http.get(f"{at}/watches").json()["watches"] == []


def test_a_skill_is_tried_and_its_outcome_recorded(up, at):
    up.http.post(f"{at}/skills", json={"name": "a/b", "text": "Measure twice.", "family": "wood"}).raise_for_status()
    up.http.post(f"{at}/skills/trials", json={"name": "a/b"}).raise_for_status()
    attempt = up.http.post(f"{at}/skills/attempts", json={"name": "a/b"}).json()

    def pending():
        return up.http.get(f"{at}/skills/attempts", params={"skill": "a/b", "pending": True}).json()["attempts"]

    assert pending() == [attempt]
    up.http.post(f"{at}/skills/attempts/{attempt['id']}/outcomes", json={"status": "success"}).raise_for_status()
    assert (pending(), [it["name"] for it in up.http.get(f"{at}/skills").json()["skills"]]) == ([], ["a/b"])


def test_an_image_that_was_sent_comes_back_as_a_download(up, at):
    image = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
    reply = up.http.post(f"{at}/messages", json={"attachments": [{"name": "dot.png", "data": image}]}).json()
    assert reply["unperceived"]
    (stored,) = up.http.get(f"{at}/media").json()["media"]
    file = up.http.get(f"{at}/media/{stored['id']}")
    assert (file.content, file.headers["content-disposition"]) == (base64.b64decode(image), "attachment")


def test_one_broken_store_does_not_hide_the_other_subjects(project):
    configure(project).store.parent.mkdir(parents=True)
    project.store.write_text("not a database")
    listed = {it["name"]: it for it in Up(project).http.get("/v1/subjects").json()["subjects"]}
    assert (listed["physalia"]["lifecycle"], "damaged" in listed["physalia"]["reason"]) == ("degraded", True)
    assert listed["other"]["lifecycle"] != "degraded"
