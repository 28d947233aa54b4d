"""A subject whose route is made of servers, through the public API."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.mock_server import MockServer, error, says
from tests.substrates.servers.support import HELLO, KEY, LONG_TEXT

USED = {"prompt_tokens": 700, "completion_tokens": 100}


@pytest.fixture
def second():
    with MockServer(says({"kind": "speech", "text": "From the second."})) as server:
        yield server


@pytest.fixture
def route(project):
    """Open a subject on these servers, in order. Its history must verify when the test ends."""
    opened = []

    def route(*servers, subject=None, **settings):
        substrates = {
            f"server{number}": {"kind": "openai", "base_url": f"{server.url}/v1", "model": "mock", **settings}
            for number, server in enumerate(servers, 1)
        }
        project.configure(substrates=substrates, subject={"substrates": list(substrates), **(subject or {})})
        opened.append(project.open())
        return opened[-1]

    yield route
    assert opened[-1].verify().ok


def test_a_429_is_left_alone_for_as_long_as_it_asks(route, server, clock):
    server.script(error(429, headers={"Retry-After": "120"}), says(HELLO))
    subject = route(server)
    failed = subject.message("Hello?")
    assert (failed.error.code, failed.error.retry_after) == ("RATE_LIMITED", 120)

    clock.tick(timedelta(seconds=119))
    subject.submit("Are you there?")
    assert subject.tick().status != "committed"
    assert len(server.calls) == 1

    clock.tick(timedelta(seconds=1))
    assert subject.tick().speech == "Hello."


def test_a_waiting_person_sits_out_a_short_429(route, server):
    server.script(error(429, headers={"Retry-After": "0.2"}), says(HELLO))
    assert route(server).message("Hello?").speech == "Hello."
    assert len(server.calls) == 2


def test_after_a_503_the_second_substrate_answers_in_the_same_tick(route, server, second):
    server.script(error(503))
    subject = route(server, second)
    subject.submit("Hello?")
    result = subject.tick()
    assert (result.speech, result.tick, result.substrate, len(server.calls)) == ("From the second.", 1, "server2", 1)


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (says('{"kind":"speech","text":"Once', finish="length", usage=USED), "OUTPUT_CUT"),
        (says("Hello! How can I help?", usage=USED), "NOT_JSON"),
    ],
)
def test_bad_output_is_charged_repaired_once_and_then_named(route, server, step, code):
    server.script(step)
    subject = route(server, price={"input": 10, "output": 30})
    result = subject.message("Hello?")
    assert (result.status, result.error.failure_class, result.error.code) == ("failed", "VALIDATION_FAILED", code)
    assert len(server.calls) == 2
    assert server.calls[0] != server.calls[1]
    assert subject.status().budget["max_cost_per_day"].used == pytest.approx(2 * 0.01)


def test_a_cut_answer_is_given_more_room(route, server):
    server.script(says('{"kind":"spe', finish="length", usage=USED), says(HELLO))
    assert route(server, max_output_tokens=100).message("Hello?").speech == "Hello."
    assert server.calls[0]["max_tokens"] == 100 < server.calls[1]["max_tokens"]


@pytest.mark.parametrize(
    "step",
    [error(400, "The maximum context length is 1024 tokens."), says({"kind": "null"}, usage=USED)],
    ids=["refused", "silently cut"],
)
def test_a_prompt_that_was_too_long_is_sent_again_smaller(route, server, step):
    server.script(step, says(HELLO))
    assert route(server).message(LONG_TEXT).speech == "Hello."
    first, again = (len(json.dumps(call["messages"])) for call in server.calls)
    assert again < 0.8 * first


def test_a_401_from_the_second_of_fourteen_idle_days_parks_with_one_notice(route, server, clock):
    server.script(says({"kind": "null"}))
    subject = route(server, subject={"allow_idle_ticks": True})
    subject.message("Good night.")
    notices = set()

    def live(days):
        end = datetime.now(UTC) + timedelta(days=days)
        while datetime.now(UTC) < end:
            subject.tick()
            notices.update((it.at, it.type) for it in subject.status().notices)
            soonest, latest = (datetime.now(UTC) + timedelta(hours=hours) for hours in (0.25, 6))
            clock.move_to(max(soonest, min(subject.next_due() or latest, latest)))

    live(1)
    working = len(server.calls)
    server.script(error(401))
    live(13)
    assert working > 2
    assert 1 <= len(server.calls) - working <= 3
    assert [kind for _, kind in notices] == ["substrate_parked"]
    assert subject.status().substrates[0].parked

    server.script(says(HELLO))
    assert subject.message("I fixed the key.").speech == "Hello."


def test_an_echoed_key_is_in_no_byte_of_the_data_directory(route, server, project, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    subject = route(server, api_key_env="TEST_KEY")
    echoes = [
        says({"kind": "speech", "text": f"Your key is {KEY}", "notes": [{"key": KEY, "text": KEY}]}),
        says({"kind": "abstain", "reason": "refused", "detail": KEY}),
        says({"kind": "null", KEY: KEY}),
        error(400, f"Bad request from {KEY}"),
        error(401, f"Incorrect key {KEY}"),
    ]
    for step in echoes:
        server.script(step)
        assert KEY not in subject.message("What is my key?").model_dump_json()
    stored = b"".join(path.read_bytes() for path in project.data_dir.rglob("*") if path.is_file())
    assert b"Your key is [key]" in stored
    assert KEY[:12].encode() not in stored


@pytest.mark.parametrize(
    "step", [says({"kind": "abstention", "reason": "refused"}), says(None, refusal="I will not discuss ferrets.")]
)
def test_an_abstention_ends_the_route_and_later_messages_go_on(route, server, second, project, step):
    server.script(step, says(HELLO))
    subject = route(server, second)
    ran = project.call("message", "Tell me.", "--json")
    assert (ran.code, ran.json["status"], ran.json["tick"]) == (4, "abstained", 0)
    assert "ferrets" not in ran.out
    assert subject.message("Hello?").speech == "Hello."
    assert not second.seen
