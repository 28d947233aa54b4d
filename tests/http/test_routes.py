import socket

import pytest

from cogg.http.guard import MAX_BODY
from tests.http.support import refusal
from tests.schedules.support import client

MESSAGES = "/v1/subjects/physalia/messages"


def test_a_message_is_answered_with_speech_or_without(up):
    spoken = up.http.post(MESSAGES, json={"text": "héllo"}).json()
    assert (spoken["status"], spoken["speech"]) == ("speech", "Heard: héllo")
    quiet = up.http.post(MESSAGES, json={"text": "quiet"}).json()
    assert (quiet["status"], quiet["tick"], "speech" in quiet) == ("no_external_speech", spoken["tick"] + 1, False)


def test_a_key_sent_again_gets_the_first_result_or_a_conflict(up):
    first, again, other = (
        up.http.post(MESSAGES, json={"text": text}, headers={"Idempotency-Key": "k"}) for text in ("a", "a", "b")
    )
    assert first.json() == again.json()
    assert refusal(other) == (409, "KEY_REUSED")


def test_a_message_that_is_not_answered_says_why(home, up):
    failed = up.http.post("/v1/subjects/other/messages", json={"text": "invalid"})
    assert (failed.status_code, failed.json()["error"]["class"]) == (502, "VALIDATION_FAILED")
    home.open("other").suspend()
    stored = up.http.post("/v1/subjects/other/messages", json={"text": "later"})
    assert (stored.status_code, stored.json()["status"]) == (202, "suspended")


def test_a_tick_with_nothing_due_waits(up):
    assert up.http.post("/v1/subjects/physalia/ticks").json()["status"] == "waiting"


def test_only_health_needs_no_token(home, up):
    assert (home.data_dir / "token").stat().st_mode & 0o777 == 0o600
    with client(up.said["api_url"]) as stranger:
        assert stranger.get("/health").json() == {"status": "ok", "prefect": "off"}
        assert refusal(stranger.get("/openapi.json")) == (401, "BAD_TOKEN")
        for given in ("Bearer", "Bearer é", f"Bearer {up.token[:-1]}", f"Basic {up.token}", up.token):
            headers = {"Authorization": given.encode(), "X-Forwarded-For": b"127.0.0.1"}
            assert refusal(stranger.post(MESSAGES, json={"text": "hi"}, headers=headers)) == (401, "BAD_TOKEN")
    assert MESSAGES.replace("physalia", "{name}") in up.http.get("/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "other.example"}, "FOREIGN_HOST"),
        ({"Host": "localhost.other.example"}, "FOREIGN_HOST"),
        ({"Host": "other.example", "X-Forwarded-Host": "localhost"}, "FOREIGN_HOST"),
        ({"Origin": "http://other.example"}, "FOREIGN_ORIGIN"),
        ({"Origin": "http://127.0.0.1:1"}, "FOREIGN_ORIGIN"),
        ({"Origin": "null"}, "FOREIGN_ORIGIN"),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, None),
        ({"Host": "[::1]:1"}, None),
        ({"Host": "Cogg.Example"}, None),
        ({"Origin": "https://cogg.example"}, None),
    ],
)
def test_a_foreign_host_or_origin_is_refused(up, headers, code):
    response = up.http.get("/health", headers=headers)
    assert refusal(response) == (403, code) if code else response.is_success


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        (MESSAGES, b"{", 400),
        (MESSAGES, b"[" * 100_000, 400),
        (MESSAGES, b"[" + b"0," * 300_000 + b"0]", 413),
        (MESSAGES, b"\xff", 400),
        (MESSAGES, b'{"text": 1}', 400),
        (MESSAGES, b'{"text": " "}', 400),
        (MESSAGES, b'{"text": "\\ud800"}', 400),
        (MESSAGES, b'{"text": "hi", "\\ud800": 1}', 400),
        ("/v1/subjects/physalia/ticks", b'{"until": 99999}', 404),
        ("/v1/subjects/physalia/ticks", b'{"context": {"head": 1}}', 400),
        ("/v1/subjects/nobody/messages", b'{"text": "hi"}', 404),
        ("/nowhere", b"{}", 404),
        ("/health", b"{}", 405),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_request_gets_an_envelope(up, path, body, status):
    assert refusal(up.http.post(path, content=body, headers={"Content-Type": "application/json"}))[0] == status


def test_a_body_over_the_limit_is_refused_whether_or_not_its_length_is_declared(up):
    chunks = (b" " * 2**20 for _ in range(MAX_BODY // 2**20 + 1))
    assert refusal(up.http.post(MESSAGES, content=chunks))[0] == 413
    with socket.create_connection(("127.0.0.1", up.http.base_url.port), timeout=30) as raw:
        head = f"POST {MESSAGES} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {up.token}\r\n"
        raw.sendall(f"{head}Content-Length: {MAX_BODY + 1}\r\n\r\n".encode())
        assert raw.recv(12) == b"HTTP/1.1 413"
