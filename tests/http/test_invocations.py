import base64
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from cogg.kernel import inbox
from tests.http.support import events, refusal, until
from tests.project import wait_for
from tests.schedules.support import speeches

ASYNC = {"Prefer": "respond-async"}


def soon(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def execution(up, reply):
    return up.http.get(f"/v1/executions/{reply['execution_id']}").raise_for_status().json()


def reaching(up, reply, state):
    return wait_for(lambda: (now := execution(up, reply))["state"] == state and now)


def cancel(up, reply):
    return up.http.post(f"/v1/executions/{reply['execution_id']}/cancel").json()["status"]


def appended(home, line):
    path = home.folder / "appended"
    return path.read_text().splitlines().count(line) if path.exists() else 0


def test_a_reply_names_its_execution_whose_evidence_is_the_signed_commit(up, at):
    reply = up.http.post(f"{at}/messages", json={"text": "hi", "correlation_id": "goal-7", "causation_id": "m1"}).json()
    done = execution(up, reply)
    for it in (reply, done):
        assert (it["state"], it["correlation_id"], it["causation_id"]) == ("completed", "goal-7", "m1")
    assert (reply["admission"], done["result"]["speech"], done["result_classes"]) == (
        "accepted",
        "Heard: hi",
        ["answer"],
    )
    commit = up.http.get(done["evidence"]["availability_refs"][0]).json()
    assert done["evidence"]["root_commitment"] == commit["id"]
    assert done["assurance"] == up.http.get("/v1").json()["assurance"]
    assert [node["validation"]["status"] for node in done["nodes"]] == ["accepted"]


def test_an_asynchronous_message_goes_from_queued_through_running_to_its_final_result(up, at, hanging):
    up.http.post(f"{at}/suspend")
    with hanging() as called:
        answer = up.http.post(f"{at}/messages", json={"text": "hang"}, headers={"Prefer": "x, respond-async"})
        reply = answer.json()
        assert (answer.status_code, reply["status"], reply["state"]) == (202, "accepted", "queued")
        assert reply["admission"] == "accepted_with_declared_constraints"
        waiting = up.http.get(f"/v1/executions/{reply['continuation_ref']}").json()
        assert "suspended" in waiting["continuation"]["waiting_for"][0]
        up.http.post(f"{at}/resume")
        called()
        assert execution(up, reply)["state"] == "running"
    with events(up.http, f"{answer.headers['location']}/events") as stream:
        *progress, last = stream
    assert {event["class"] for event in progress} <= {"progress"}
    assert (last["class"], last["payload"]["result"]["speech"]) == ("final_result", "Heard: hang")


def test_an_event_and_a_wake_become_occasions_of_their_kind(up, at):
    seen = up.http.post(f"{at}/events", json={"text": "door"})
    assert seen.status_code == 202
    assert reaching(up, seen.json(), "completed")["result"]["occasion_kind"] == "sensor_event"
    assert up.http.post(f"{at}/wake", json={"reason": "look"}).json()["speech"] == "Heard: look"
    assert execution(up, up.http.post(f"{at}/wake").json())["result"]["occasion_kind"] == "operator_wake"


@pytest.mark.parametrize(
    ("requirement", "status", "code"),
    [
        ({"abi_versions": ["0.2", "1.0"]}, 400, "ABI_VERSION"),
        ({"extensions": {"org.example.x.v1": {}}}, 400, "UNKNOWN_EXTENSION"),
        ({"evidence": {"required": ["identity", "provider_authenticated"]}}, 422, "ASSURANCE_UNAVAILABLE"),
        ({"evidence": {"required": ["model"]}}, 422, "ASSURANCE_UNAVAILABLE"),
        ({"evidence": {"minimum_assurance_profile": "VERIFIED_BOUND"}}, 422, "ASSURANCE_UNAVAILABLE"),
        ({"deadline": "2001-01-01T00:00Z"}, 422, "DEADLINE_PASSED"),
    ],
)
def test_a_requirement_that_cannot_be_met_is_rejected_and_nothing_is_stored(up, at, requirement, status, code):
    answer = up.http.post(f"{at}/messages", json={"text": "hi", "correlation_id": "c", **requirement})
    assert refusal(answer) == (status, code)
    assert (answer.json()["admission"], answer.json()["correlation_id"]) == ("rejected", "c")
    state = up.http.get(f"{at}/state").json()
    assert (state["tick"], state["pending"]) == (0, [])


def test_what_can_be_met_is_admitted_and_an_ignored_extension_is_declared(up, at):
    asked = {
        "abi_versions": ["0.1", "1.0"],
        "evidence": {"required": ["identity", "request_bound", "result_binding"]},
        "extensions": {"org.example.x.v1": {"optional": True, "level": 3}},
        "deadline": soon(600),
    }
    reply = up.http.post(f"{at}/messages", json={"text": "hi", **asked}).json()
    assert (reply["status"], reply["abi_version"]) == ("speech", "0.1")
    assert reply["admission"] == "accepted_with_declared_constraints"
    assert "org.example.x.v1" in reply["constraints"][0]


def test_one_key_sent_by_many_at_once_commits_once(home, up, name, at):
    def send(_):
        return up.http.post(f"{at}/messages", json={"text": "once"}, headers={"Idempotency-Key": "k"}).json()

    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(send, range(8))
    assert others == [first] * 7
    assert speeches(home.open(name)) == ["Heard: once"]
    late = {"text": "once", "deadline": "2001-01-01T00:00Z", "correlation_id": "new"}
    assert up.http.post(f"{at}/messages", json=late, headers={"Idempotency-Key": "k"}).json() == first


def test_a_client_that_hangs_up_mid_tick_gets_the_result_with_the_same_key(home, up, name, at, hanging):
    head = (
        f"POST {at}/messages HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {up.token}\r\nIdempotency-Key: k\r\n"
    )
    with hanging() as called, socket.create_connection(("127.0.0.1", up.http.base_url.port)) as raw:
        raw.sendall(f'{head}Content-Type: application/json\r\nContent-Length: 15\r\n\r\n{{"text":"hang"}}'.encode())
        called()
        raw.close()
        core = home.open(name)._core

        def left():
            with core.read() as tx:
                return not inbox.by_key(tx, "k").awaited

        wait_for(left)
    [commit] = wait_for(lambda: up.http.get(f"{at}/timeline").json()["commits"])
    assert commit["unprompted"]  # so it goes to `notify`
    again = up.http.post(f"{at}/messages", json={"text": "hang"}, headers={"Idempotency-Key": "k"}).json()
    assert (again["tick"], again["speech"]) == (1, "Heard: hang")


def test_a_deadline_stops_the_running_attempt_and_blames_no_substrate(up, at, hanging):
    with hanging():
        answer = up.http.post(f"{at}/messages", json={"text": "hang", "deadline": soon(0.7)})
        assert (refusal(answer), answer.json()["state"]) == ((504, "EXPIRED"), "expired")
        wait_for(lambda: not up.http.get(f"{at}/inbox").json()["pending"])
    assert up.http.get(f"{at}/state").json()["substrates"][0]["failure"] is None
    assert up.http.post(f"{at}/messages", json={"text": "next"}).json()["tick"] == 1
    assert (cancel(up, answer.json()), execution(up, answer.json())["state"]) == ("already_completed", "expired")


def test_a_caller_behind_a_long_tick_is_let_go_at_its_deadline_and_never_answered(home, up, name, at, hanging):
    with hanging() as called:
        up.http.post(f"{at}/messages", json={"text": "hang"}, headers=ASYNC)
        called()
        assert refusal(up.http.post(f"{at}/messages", json={"text": "late", "deadline": soon(0.7)})) == (504, "EXPIRED")
    up.http.post(f"{at}/messages", json={"text": "next"})
    assert speeches(home.open(name)) == ["Heard: hang", "Heard: next"]


def test_cancelling_stops_a_running_execution_and_tells_its_waiting_caller(up, name, at, hanging):
    with ThreadPoolExecutor(1) as pool, hanging() as called:
        waiting = pool.submit(up.http.post, f"{at}/messages", json={"text": "hang"})
        called()
        running = {"execution_id": f"execution:{name}:1"}
        assert (cancel(up, running), cancel(up, running)) == ("accepted", "accepted")
        answer = waiting.result()
    assert (answer.status_code, answer.json()["state"], answer.json()["error"]["class"]) == (
        409,
        "cancelled",
        "CANCELLED",
    )
    done = up.http.post(f"{at}/messages", json={"text": "next"}).json()
    assert (done["tick"], cancel(up, done)) == (1, "already_completed")
    for unknown in (f"execution:{name}:99", "execution:nobody:1", "nonsense"):
        assert cancel(up, {"execution_id": unknown}) == "unknown_execution"
        assert refusal(up.http.get(f"/v1/executions/{unknown}")) == (404, "UNKNOWN_EXECUTION")


def test_an_action_asks_for_authority_and_approving_twice_has_one_effect(home, up, name, at):
    answer = up.http.post(f"{at}/messages", json={"text": f"call append {name}", "correlation_id": "c"})
    asked = answer.json()["authority_requirement"]
    assert (answer.status_code, answer.json()["state"], appended(home, name)) == (202, "waiting", 0)
    assert (asked["capability"], asked["requested_scope"]) == ("append", {"line": name})
    assert [it["id"] for it in up.http.get(f"{at}/approvals").json()["approvals"]] == [asked["approval"]]
    first, again = (up.http.post(f"{at}/approvals/{asked['approval']}/approve").json() for _ in range(2))
    assert first == again
    assert (first["speech"], first["execution_id"]) == ("Result: appended", answer.json()["execution_id"])
    assert (appended(home, name), "partial" in first) == (1, False)
    assert refusal(up.http.post(f"{at}/approvals/{asked['approval']}/deny")) == (409, "ALREADY_DECIDED")
    with events(up.http, f"{at}/events?after=0") as stream:
        proposed, final = until(stream, "proposal"), until(stream, "final_result")
    assert {(it["correlation_id"], it["subject_ref"]) for it in (proposed, final)} == {("c", first["execution_id"])}
    assert final["causation_id"] == proposed["event_id"]


def test_an_answer_after_a_failed_or_denied_action_is_marked_partial(up, at):
    failed = up.http.post(f"{at}/messages", json={"text": "call fail x"}).json()
    assert (failed["status"], failed["partial"]) == ("speech", True)
    assert [(it["name"], it["state"]) for it in failed["nodes"]] == [
        ("mind", "committed"),
        ("fail", "failed"),
        ("mind", "committed"),
    ]
    reply = up.http.post(f"{at}/messages", json={"text": "call append x"}).json()
    denied = up.http.post(f"{at}/approvals/a2/deny", json={"reason": "Not now."}, headers=ASYNC)
    assert denied.status_code == 202
    done = reaching(up, reply, "completed")
    assert done["partial"]
    assert "Not now." in done["result"]["speech"]
    newest = up.http.get(f"{at}/actions?limit=1").json()
    older = up.http.get(f"{at}/actions?limit=1&cursor={newest['next']}").json()
    assert [it["id"] for it in newest["actions"] + older["actions"]] + [older["next"]] == ["a2", "a1", None]


def test_a_deadline_ends_the_approval_too(home, up, name, at):
    up.http.post(f"{at}/messages", json={"text": "call fail x"})  # so that the tools are loaded
    reply = up.http.post(f"{at}/messages", json={"text": f"call append {name}", "deadline": soon(2)}).json()
    assert reaching(up, reply, "expired")["partial"]
    assert refusal(up.http.post(f"{at}/approvals/a2/approve")) == (409, "ALREADY_DECIDED")
    assert (appended(home, name), up.http.get(f"{at}/state").json()["tick"]) == (0, 3)


def test_an_abstention_waits_and_invalid_output_ends_as_failed(up, at):
    held = up.http.post(f"{at}/messages", json={"text": "abstain"}).json()
    assert (held["status"], held["state"], held["abstention"]["reason"]) == ("abstained", "waiting", "missing_input")
    answer = up.http.post(f"{at}/messages", json={"text": "invalid"})
    assert (answer.status_code, answer.json()["error"]["class"]) == (502, "VALIDATION_FAILED")
    nodes = reaching(up, answer.json(), "failed")["nodes"]
    assert {node["validation"]["status"] for node in nodes} == {"rejected"}
    assert answer.json()["error"]["caused_by"][0] == nodes[0]["id"]


def test_a_forgotten_correlation_id_is_gone(home, up, name, at):
    reply = up.http.post(f"{at}/messages", json={"text": "hi", "correlation_id": "zanzibar"}).json()
    assert up.http.post(f"{at}/forget", json={"text": "zanzibar", "confirm": True}).json()["status"] == "completed"
    assert execution(up, reply)["correlation_id"] == f"corr:{name}:1"
    assert not [it for it in (home.data_dir / "subjects" / name).glob("*.db*") if b"zanzibar" in it.read_bytes()]


def test_an_attachment_is_bytes_and_never_a_path(up, at):
    file = {"name": "/etc/notes.txt", "data": base64.b64encode(b"Buy milk.").decode()}
    reply = up.http.post(f"{at}/messages", json={"text": "Read it.", "attachments": [file]}).json()
    assert reply["speech"] == "Heard: Read it.\n\n[File: notes.txt]\nBuy milk."
    for bad in ("cogg.yaml", {"name": "a", "data": "not base64!"}):
        assert refusal(up.http.post(f"{at}/messages", json={"attachments": [bad]})) == (400, "INVALID_BODY")
