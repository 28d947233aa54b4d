from datetime import timedelta

import pytest
from freezegun import freeze_time

from tests.mock_server import error, says
from tests.substrates.servers.support import HELLO, ask, failure, named


def refuses(*rules):
    """A server that answers 400 with the complaint of the first rule that holds."""

    def step(exchange):
        complaint = next((complaint for holds, complaint in rules if holds(exchange.body)), None)
        (error(400, complaint) if complaint else says(HELLO))(exchange)

    return step


def format_of(body):
    return body.get("response_format", {}).get("type")


NO_SCHEMA = (lambda body: format_of(body) == "json_schema", "response_format json_schema is unavailable")
NO_MAX_TOKENS = (
    lambda body: "max_tokens" in body,
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
)


@pytest.mark.parametrize(
    ("kind", "rules", "requests"),
    [
        ("openai", [NO_SCHEMA], 2),
        ("openai", [NO_SCHEMA, (lambda b: "schema" in b["response_format"], "Unknown: response_format.schema")], 3),
        ("openai", [(format_of, "'response_format.type' must be 'text'")], 4),
        ("openai", [(NO_SCHEMA[0], "response_format is wrong in {'stream_options': {}}")], 2),
        ("openai", [NO_MAX_TOKENS], 2),
        ("openai", [(lambda body: "stream_options" in body, "Extra inputs are not permitted: stream_options")], 2),
        ("openai", [(lambda body: body["stream"], "You must be verified to stream this model.")], 2),
        ("openai", [(lambda body: body["messages"][0]["role"] == "system", "System role not supported")], 2),
        ("openai", [NO_MAX_TOKENS, NO_SCHEMA], 3),
        ("ollama", [(lambda body: isinstance(body.get("format"), dict), "invalid JSON schema in format")], 2),
    ],
)
def test_a_form_that_the_server_takes_is_found_and_remembered(build, server, rules, requests):
    server.script(refuses(*rules))
    substrate = build()
    assert ask(substrate).outcome.text == "Hello."
    assert len(server.calls) == requests

    ask(substrate)
    ask(build())  # it shares only the data directory, as another process would
    assert server.calls[requests:] == [server.calls[requests - 1]] * 2


def test_the_output_limit_survives_a_change_of_its_name(build, server):
    server.script(refuses(NO_MAX_TOKENS))
    ask(build(), limit=77)
    assert server.calls[-1]["max_completion_tokens"] == 77


def test_a_remembered_form_gives_way_when_the_server_changes(build, server):
    server.script(refuses(NO_SCHEMA))
    ask(build())
    server.script(refuses((lambda body: format_of(body) == "json_object", "'response_format.type' is wrong")))
    ask(build())
    assert [format_of(call) for call in server.calls] == ["json_schema", "json_object", "json_object", "json_schema"]


def test_the_best_form_is_tried_again_after_a_month(build, server):
    with freeze_time("2027-03-01") as time:
        substrate = build()
        server.script(refuses(NO_SCHEMA), says(HELLO))
        ask(substrate)
        time.tick(timedelta(days=31))
        ask(substrate)
    assert format_of(server.calls[-1]) == "json_schema"


def test_a_server_that_refuses_every_form_teaches_nothing(build, server, tmp_path):
    server.script(error(400, "response_format is wrong"))
    assert named(failure(build())) == "INVALID_REQUEST REQUEST_REJECTED"
    assert len(server.calls) == 4
    assert not (tmp_path / "data").exists()


def test_a_damaged_or_unwritable_record_costs_only_a_request(build, server, tmp_path):
    server.script(refuses(NO_SCHEMA))
    ask(build())
    (record,) = (tmp_path / "data" / "servers").iterdir()
    record.write_text('{"at": ')
    assert ask(build()).outcome.text == "Hello."
    record.unlink()
    record.mkdir()
    assert ask(build()).outcome.text == "Hello."
    assert list(record.parent.iterdir()) == [record]
