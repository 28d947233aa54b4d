import json

import pytest
from freezegun import freeze_time
from hypothesis import given
from hypothesis import strategies as st

from cogg.kernel.seam.proposal import Abstention
from cogg.kernel.seam.substrate import SubstrateError, Usage
from cogg.substrates.servers.replies import ReplyReader
from tests.mock_server import error, page, says
from tests.substrates.servers.support import HELLO, LONG_TEXT, ask, both_kinds, failure, named, present

USED = {"prompt_tokens": 700, "completion_tokens": 40}
CHARGED = Usage(prompt_tokens=700, output_tokens=40)


@both_kinds
@pytest.mark.parametrize("stream", [True, False])
def test_an_answer_is_read_as_a_stream_or_as_plain_json(build, server, stream):
    server.script(says({"kind": "speech", "text": "Привет,\u2028 世界 🌊"}, usage=USED, stream=stream))
    answer = ask(build())
    assert (answer.outcome.text, answer.usage) == ("Привет,\u2028 世界 🌊", CHARGED)


def test_plain_json_may_be_indented_and_mislabelled(build, server):
    body = json.dumps({"choices": [{"message": {"content": [{"type": "text", "text": json.dumps(HELLO)}]}}]}, indent=2)
    server.script(page(b"\xef\xbb\xbf\n\n" + body.encode(), headers={"Content-Type": "text/event-stream"}))
    assert ask(build()).outcome.text == "Hello."


def test_a_stream_reads_the_same_however_the_network_splits_it(build):
    body = (
        ': keep-alive\r\n\r\nevent: chunk\r\ndata: {"choices":[{"delta":{"content":"é🌊"}}]}\r\n\r\n'
        'data:{"choices":[{"delta":\ndata: {"content":"!"},"finish_reason":"length"}]}\n\ndata: [DONE]'
    ).encode()
    absorb = build().absorb

    @given(st.sets(st.integers(1, len(body) - 1)).map(sorted))
    def check(cuts):
        reader = ReplyReader(absorb, 60)
        for start, end in zip([0, *cuts], [*cuts, len(body)], strict=True):
            reader.feed(body[start:end])
        reader.end()
        assert ("".join(reader.reply.content), reader.reply.finish) == ("é🌊!", "length")

    check()


def test_the_openai_request_carries_the_limit_schema_and_parameters(build, server):
    ask(build(parameters={"temperature": 0.2}), "Is it raining?", limit=99)
    (call,) = server.calls
    assert (call["model"], call["max_tokens"], call["temperature"]) == ("mock", 99, 0.2)
    assert "kind" in call["response_format"]["json_schema"]["schema"]["properties"]
    assert "Is it raining?" in call["messages"][-1]["content"]
    assert "authorization" not in server.seen[0][1]


@pytest.mark.parametrize("kind", ["ollama"])
def test_the_ollama_request_sets_the_window_and_forbids_cutting(build, server):
    ask(build(context_size=16384, parameters={"temperature": 0, "think": False}), limit=99)
    (call,) = server.calls
    assert call["options"] == {"num_ctx": 16384, "num_predict": 99, "temperature": 0}
    assert (call["think"], call["truncate"], call["format"]["type"]) == (False, False, "object")


@pytest.mark.parametrize("kind", ["ollama"])
def test_a_renamed_cloud_model_gets_no_prompt_until_it_is_declared_remote(build, server):
    server.pages["/api/tags"] = page({"models": [{"name": "Mock:latest", "remote_host": "https://cloud.example"}]})
    with pytest.raises(SubstrateError, match="remote: true"):
        build().probe()
    assert named(failure(build())) == "ADMISSION_REJECTED MODEL_IS_REMOTE"
    assert not server.calls
    assert ask(build(remote=True, price=0)).outcome.text == "Hello."


@both_kinds
def test_a_decoy_in_a_think_block_is_passed_over(build, server):
    server.script(says(f'<think>{{"kind":"speech","text":"Decoy."}}</think>\n```json\n{json.dumps(HELLO)}\n```'))
    assert ask(build()).outcome.text == "Hello."


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("kind", "field"), [("openai", "reasoning_content"), ("openai", "reasoning"), ("ollama", "thinking")]
)
def test_the_reasoning_field_is_read_only_when_there_is_no_content(build, server, field, stream):
    reasoning = {field: 'So: {"kind":"speech","text":"From the reasoning."}'}
    server.script(says(None, stream=stream, **reasoning), says(HELLO, stream=stream, **reasoning))
    substrate = build()
    assert [ask(substrate).outcome.text for _ in range(2)] == ["From the reasoning.", "Hello."]


@both_kinds
def test_a_long_answer_arrives_whole(build, server):
    server.script(says({"kind": "speech", "text": LONG_TEXT}))
    assert ask(build(), limit=4096).outcome.text == LONG_TEXT


@both_kinds
@pytest.mark.parametrize(
    ("step", "code"),
    [
        (says('{"kind":"speech","text":"Once upon', finish="length", usage=USED), "OUTPUT_CUT"),
        (says(f"<think>{json.dumps(HELLO)}", finish="length", usage=USED), "OUTPUT_CUT"),
        (says("Hello! How can I help?", usage=USED), "NOT_JSON"),
        (says("", usage=USED), "NOT_JSON"),
        (says('{"kind":"null","kind":"null"}', usage=USED), "NOT_JSON"),
        (says(HELLO | {"tick": 7}, usage=USED), "INVALID_PROPOSAL"),
        (says({"kind": "abstention", "reason": "refused", "text": "Hi"}, usage=USED), "INVALID_PROPOSAL"),
        (says(HELLO, tool_calls=[{"function": {"name": "rm"}}], usage=USED), "NATIVE_TOOL_CALL"),
    ],
)
def test_bad_output_is_named_and_charged(build, server, step, code):
    server.script(step)
    failed = failure(build())
    assert (named(failed), failed.usage) == (f"VALIDATION_FAILED {code}", CHARGED)


def test_a_limit_spent_on_thinking_is_told_apart(build, server):
    server.script(says(None, reasoning_content=json.dumps(HELLO), finish="length"))
    failed = failure(build())
    assert failed.code == "OUTPUT_CUT"
    assert "thinking" in failed.message


@pytest.mark.parametrize("dialect", ["full", "compact"])
@pytest.mark.parametrize(("word", "normalization"), [("abstain", None), ("abstention", "abstention_to_abstain")])
def test_an_abstention_is_understood_though_none_was_offered(build, server, dialect, word, normalization):
    server.script(says({"kind": word, "reason": "missing_input", "detail": "A photo"}))
    answer = ask(build(dialect=dialect))
    assert answer.outcome == Abstention(reason="missing_input", detail="A photo")
    assert answer.normalization == normalization
    assert "missing_input" not in json.dumps(server.calls)


def test_abstention_is_offered_when_allowed(build, server):
    ask(build(allow_abstention=True))
    assert "missing_input" in json.dumps(server.calls)


@pytest.mark.parametrize(
    "step",
    [
        says(None, refusal="I cannot help with that."),
        says(None, refusal="I cannot help with that.", stream=False),
        says(HELLO, finish="content_filter"),
        error(400, "The prompt was filtered.", code="content_filter"),
    ],
)
def test_a_providers_refusal_is_an_abstention_without_its_text(build, server, step):
    server.script(step)
    assert ask(build()).outcome == Abstention(reason="refused")


@pytest.mark.parametrize(
    ("reported", "tokens"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 600}}, (700, 600, 40)),
        ({"prompt_cache_hit_tokens": 600}, (700, 600, 40)),
        ({"prompt_tokens": 20, "cache_read_input_tokens": 680}, (700, 680, 40)),
        ({"completion_tokens_details": {"reasoning_tokens": 30}, "total_tokens": 740}, (700, 0, 40)),
        ({"completion_tokens_details": {"reasoning_tokens": 30}, "total_tokens": 770}, (700, 0, 70)),
        ({"completion_tokens_details": {"reasoning_tokens": 300}}, (700, 0, 340)),
        ({"prompt_tokens_details": None, "total_tokens": "many", "cost": -1}, (700, 0, 40)),
    ],
)
def test_cached_and_reasoning_tokens_are_counted_once(build, server, reported, tokens):
    server.script(says(HELLO, usage=USED | reported))
    substrate = build(price={"input": 2, "cached_input": 1, "output": 10})
    usage = ask(substrate).usage
    prompt, cached, output = tokens
    assert (usage.prompt_tokens, usage.cached_tokens, usage.output_tokens) == tokens
    assert substrate.profile.price.of(usage) == pytest.approx((2 * (prompt - cached) + cached + 10 * output) / 1e6)


def test_a_providers_own_cost_counts_only_where_no_price_is_declared(build, server):
    server.script(says(HELLO, usage=USED | {"cost": 0.25}))
    assert ask(build(price=0)).usage.cost == 0.25
    assert ask(build(price={"output": 1})).usage.cost is None


@pytest.mark.parametrize("usage", [False, {"prompt_tokens": 0, "completion_tokens": 0}, USED | {"prompt_tokens": -5}])
def test_missing_usage_is_unknown_on_a_paid_server_and_estimated_on_a_free_one(build, server, usage):
    server.script(says(HELLO, usage=usage))
    assert ask(build(price={"input": 1})).usage is None
    free = build()
    estimated = ask(free).usage
    assert estimated.prompt_tokens == free.measure(present())
    assert 8 < estimated.output_tokens < 40


@both_kinds
def test_a_silent_cut_of_the_prompt_is_named_and_charged(build, server):
    server.script(says(HELLO, usage={"prompt_tokens": 2048, "completion_tokens": 9}))
    failed = failure(build(), LONG_TEXT)
    assert named(failed) == "INVALID_REQUEST PROMPT_CUT"
    assert "2048" in failed.message
    assert failed.usage.prompt_tokens == 2048


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": len(LONG_TEXT) // 5},
        {"prompt_tokens": 12, "prompt_tokens_details": {"cached_tokens": 3900}},
        {"prompt_tokens": 0},
    ],
)
def test_a_thrifty_tokenizer_or_a_cache_hit_is_not_a_cut(build, server, usage):
    server.script(says(HELLO, usage=usage | {"completion_tokens": 9}))
    assert ask(build(), LONG_TEXT).outcome.text == "Hello."


@both_kinds
def test_calls_and_deadlines_work_while_time_is_frozen(build, server):
    server.script(says(HELLO), lambda exchange: exchange.hang())
    with freeze_time("2027-03-01"):
        substrate = build()
        assert ask(substrate).outcome.text == "Hello."
        assert failure(substrate, seconds=0.1).code == "TIMEOUT"
