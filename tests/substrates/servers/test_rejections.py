import json
import logging
import traceback

import pytest
from freezegun import freeze_time

from cogg.kernel.seam.substrate import Usage
from tests.mock_server import error, page, says
from tests.substrates.servers.support import HELLO, KEY, ask, both_kinds, failure, named


@both_kinds
@pytest.mark.parametrize(
    ("status", "message", "name"),
    [
        (401, "Unauthorized", "AUTHORITY_DENIED BAD_CREDENTIALS"),
        (400, "API key not valid.", "AUTHORITY_DENIED BAD_CREDENTIALS"),
        (429, "insufficient_quota", "AUTHORITY_DENIED NO_CREDIT"),
        (429, "Too many tokens a minute", "RESOURCE_EXHAUSTED RATE_LIMITED"),
        (404, "model 'mock' not found", "ADMISSION_REJECTED UNKNOWN_MODEL"),
        (400, "The model `mock` does not exist.", "ADMISSION_REJECTED UNKNOWN_MODEL"),
        (404, "Not Found", "ADMISSION_REJECTED NOT_FOUND"),
        (400, "The maximum context length is 4096 tokens; lower max_tokens.", "INVALID_REQUEST PROMPT_TOO_LONG"),
        (500, "the request exceeds the available context size", "INVALID_REQUEST PROMPT_TOO_LONG"),
        (413, "Payload Too Large", "INVALID_REQUEST PROMPT_TOO_LONG"),
        (400, "temperature is out of range", "INVALID_REQUEST REQUEST_REJECTED"),
        (400, "max_tokens is too large: 256", "INVALID_REQUEST REQUEST_REJECTED"),
        (500, "model requires more system memory", "CAPABILITY_UNAVAILABLE MODEL_NOT_LOADED"),
        (500, "Internal error: stream reset", "DEPENDENCY_FAILED SERVER_ERROR"),
        (503, "Loading model", "DEPENDENCY_FAILED SERVER_ERROR"),
    ],
)
def test_a_rejection_has_its_class_costs_nothing_and_is_sent_once(build, server, status, message, name):
    server.script(error(status, message))
    failed = failure(build())
    assert (named(failed), failed.usage, len(server.calls)) == (name, Usage(), 1)


def test_what_a_gateway_timeout_cost_is_unknown(build, server):
    server.script(page(b"<html>Gateway Timeout</html>", 504))
    assert failure(build()).usage is None


def test_an_error_inside_a_stream_is_a_failure_of_unknown_cost(build, server):
    def step(exchange):
        exchange.begin()
        exchange.event({"choices": [{"delta": {"content": json.dumps(HELLO)}}]})
        exchange.event({"error": {"code": 502, "message": "The provider went away"}})
        exchange.write(b"data: [DONE]\n\n")
        exchange.write(b"")

    server.script(step)
    failed = failure(build())
    assert (named(failed), failed.usage) == ("DEPENDENCY_FAILED SERVER_ERROR", None)
    assert "went away" in failed.message


def test_the_servers_words_are_quoted_briefly_and_without_control_characters(build, server):
    server.script(error(400, "\x1b[2Jbad\r\n\0\ud800" + "x" * 5000))
    message = failure(build()).message
    assert "bad" in message
    assert message.isprintable()
    assert len(message) < 400


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "0.5"}, 0.5),
        ({"Retry-After": "Mon, 01 Mar 2027 09:02:00 GMT"}, 120),
        ({"Retry-After": "Mon Mar  1 09:02:00 2027"}, 120),
        ({"Retry-After": "Mon, 01 Mar 2027 12:00:30 GMT", "Date": "Mon, 01 Mar 2027 12:00:00 GMT"}, 30),
        ({"Retry-After": "Mon, 01 Mar 2027 08:00:00 GMT"}, 0),
        ({"Retry-After": "1e99"}, 86400),
        ({"Retry-After": "nan"}, None),
        ({"Retry-After": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read_as_seconds_or_a_date(build, server, headers, seconds):
    server.script(error(429, headers=headers))
    substrate = build()
    with freeze_time("2027-03-01 09:00"):
        assert failure(substrate).retry_after == seconds


def test_the_key_is_read_from_the_environment_at_each_call(build, server, monkeypatch):
    substrate = build(api_key_env="TEST_KEY")
    monkeypatch.delenv("TEST_KEY", raising=False)
    failed = failure(substrate)
    assert (named(failed), failed.sent) == ("AUTHORITY_DENIED MISSING_KEY", False)
    assert "TEST_KEY" in failed.message

    monkeypatch.setenv("TEST_KEY", f"{KEY}\r\nX-Evil: 1")
    assert failure(substrate).code == "BAD_KEY"
    assert not server.connections

    monkeypatch.setenv("TEST_KEY", f"{KEY}\r\n")
    ask(substrate)
    assert server.seen[0][1]["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    "step",
    [
        error(401, f"Incorrect key: {KEY[:14]}***"),
        error(500, f"Failed for Bearer {KEY}"),
        error(400, "x" * 285 + f" {KEY}"),
        error(403, f"{KEY[:-3]}… has no access"),
        page(f"no route for {KEY}".encode(), 502),
        page({"error": {"message": KEY}}),
        page(b"", 302, {"Location": f"/login?key={KEY}"}),
        says({"kind": "null", KEY: 1}),
        says(KEY),
        lambda exchange: exchange.wfile.write(f"{KEY}\r\n\r\n".encode()),
    ],
)
def test_an_echoed_key_is_in_no_error_or_log(build, server, monkeypatch, caplog, step):
    monkeypatch.setenv("TEST_KEY", KEY)
    server.script(step)
    with caplog.at_level(logging.INFO):
        failed = failure(build(api_key_env="TEST_KEY"))
    assert KEY[:12] not in "".join(traceback.format_exception(failed)) + caplog.text


def test_an_echoed_key_is_in_no_outcome_however_it_is_escaped(build, server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    escaped = "".join(f"\\u{ord(char):04x}" for char in KEY)
    server.script(says(f'{{"kind":"speech","text":"It is {KEY}.","notes":[{{"key":"k","text":"{escaped}"}}]}}'))
    outcome = ask(build(api_key_env="TEST_KEY")).outcome
    assert (outcome.text, outcome.notes[0].text) == ("It is [key].", "[key]")


def test_a_placeholder_key_does_not_garble_speech(build, server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "ollama")
    server.script(says({"kind": "speech", "text": "Run ollama list."}))
    assert ask(build(api_key_env="TEST_KEY")).outcome.text == "Run ollama list."
