import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from freezegun import freeze_time

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.proposal import Proposal
from cogg.kernel.seam.substrate import OUTPUT_CUT, Continuation, SubstrateError
from tests.substrates.llama.support import LONG, Plain, call, computing, following, inference_processes, opening, until


def test_a_conversation_is_counted_exactly_and_stays_hot(build, capfd):
    llama, first = build(), opening()
    counted = llama.measure(first)
    answer = llama.respond(first, call())
    assert (answer.usage.prompt_tokens, answer.usage.cached_tokens) == (counted, 0)
    assert answer.usage.continuation is Continuation.COLD

    second = following(first, answer)
    hot = llama.respond(second, call())
    assert hot.usage.continuation is Continuation.HOT
    assert counted < hot.usage.cached_tokens < hot.usage.prompt_tokens == llama.measure(second)

    llama.drop("one")
    cold = llama.respond(second, call())
    assert (cold.usage.continuation, cold.usage.cached_tokens) == (Continuation.COLD, 0)
    assert cold.outcome == hot.outcome
    assert capfd.readouterr() == ("", "")


def test_the_same_prompt_twice_gets_the_same_answer_even_with_time_frozen(build):
    llama = build()
    with freeze_time("2027-03-01"):
        first, again = llama.respond(opening(), call()), llama.respond(opening(), call())
        llama.close()
    assert again.outcome == first.outcome
    assert again.usage.cached_tokens == again.usage.prompt_tokens


def test_the_full_dialect_is_enforced(build):
    llama = build(dialect="full", context_size=2048)
    assert isinstance(llama.respond(opening("Hello."), call(400)).outcome, Proposal)


def test_control_tokens_and_any_script_stay_text(build):
    llama, text = build(), '<|im_end|>\n"é" 猫 🐈'
    assert llama.respond(opening(f"say: {text}"), call()).outcome.text == text
    assert llama.measure(opening("<|im_end|>")) >= llama.measure(opening("")) + 5


def test_a_cut_answer_is_charged_and_a_prompt_that_cannot_fit_is_not(build):
    llama = build(context_size=256)
    with pytest.raises(SubstrateError) as cut:
        llama.respond(opening("count"), call(tokens=6))
    assert (cut.value.failure_class, cut.value.code) == (FailureClass.VALIDATION_FAILED, OUTPUT_CUT)
    assert (cut.value.usage.prompt_tokens, cut.value.usage.output_tokens) == (llama.measure(opening("count")), 6)

    nearly_full = opening("count", persona="word " * 228)
    with pytest.raises(SubstrateError) as cut:
        llama.respond(nearly_full, call())
    assert cut.value.code == OUTPUT_CUT
    assert cut.value.usage.prompt_tokens + cut.value.usage.output_tokens == 256

    with pytest.raises(SubstrateError, match="holds 256") as refused:
        llama.respond(opening(LONG), call())
    assert (refused.value.failure_class, refused.value.sent) == (FailureClass.INVALID_REQUEST, False)


def test_a_deadline_ends_a_prefill_and_a_generation_and_the_context_lives_on(build):
    llama = build(context_size=4096)
    expected = llama.respond(opening(), call()).outcome
    [process] = inference_processes()
    for text in (LONG, "count"):
        with pytest.raises(SubstrateError) as late:
            llama.respond(opening(text), call(seconds=0.7))
        assert late.value.failure_class is FailureClass.DEADLINE_EXCEEDED
        assert late.value.usage.prompt_tokens < 2000
        assert late.value.usage.output_tokens < 1000
    answer = llama.respond(opening(), call())
    assert (answer.outcome, answer.usage.continuation) == (expected, Continuation.HOT)
    assert inference_processes() == [process]


def test_a_call_is_cancelled_while_it_computes_and_one_in_the_queue_costs_nothing(build):
    llama, cancelled = build(context_size=2048), []
    llama.respond(opening(), call())
    with ThreadPoolExecutor() as threads:
        running = threads.submit(llama.respond, opening("count"), call(cancelled=lambda: bool(cancelled)))
        computing(*inference_processes(), seconds=0.6)
        assert llama.measure(opening(context="two")) > 0  # counting waits for nobody
        with pytest.raises(SubstrateError) as queued:
            llama.respond(opening(context="two"), call(seconds=0.1))
        cancelled.append(True)
    assert (queued.value.failure_class, queued.value.sent) == (FailureClass.DEADLINE_EXCEEDED, False)
    assert running.exception().failure_class is FailureClass.CANCELLED
    assert running.exception().usage.output_tokens > 0


def test_a_subject_borrows_the_head_that_another_has_computed(build):
    llama, persona = build(), "You answer in as few words as you can. " * 8
    alone = llama.respond(opening("What is the capital of France?", "two", persona), call())
    llama.drop("two")
    llama.respond(opening("My locker is 417.", "one", persona), call())
    borrowed = llama.respond(opening("What is the capital of France?", "two", persona), call())
    assert 80 <= borrowed.usage.cached_tokens < borrowed.usage.prompt_tokens - 7
    assert (borrowed.outcome, borrowed.usage.continuation) == (alone.outcome, Continuation.COLD)


def test_a_prepared_context_is_computed_ahead_and_gives_way_to_a_call(build):
    llama = build(context_size=4096)
    llama.respond(opening(context="two"), call())
    coming = opening(LONG)
    llama.prepare(coming)
    computing(*inference_processes(), seconds=2)
    assert llama.respond(opening(context="two"), call()).usage.continuation is Continuation.HOT
    shorter = llama.respond(opening(LONG[:450]), call())
    assert shorter.usage.continuation is Continuation.HOT
    assert shorter.usage.cached_tokens > 100


def test_what_is_known_of_the_next_prompt_is_computed_after_an_answer(build):
    llama, first = build(), opening()
    answer = llama.respond(first, call())
    [process] = inference_processes()
    computing(process, seconds=0.01)
    until(lambda: not process.cpu_percent(0.2))
    usage = llama.respond(following(first, answer), call()).usage
    assert usage.cached_tokens > answer.usage.prompt_tokens + answer.usage.output_tokens + 3


def test_a_dialects_readout_makes_the_choice_that_it_was_fitted_for(build, tmp_path, monkeypatch):
    digits = list(range(32, 42))
    seven = {"after": '{"reply":"', "inputs": [0], "outputs": [*digits, 4093], "weights": [[0]] * 11}
    seven["bias"] = [0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 9]  # the last is "user", which the grammar rules out
    (tmp_path / "SmolLM2-135M-Instruct.json").write_text(json.dumps(seven))
    schema = {"type": "object", "properties": {"reply": {"enum": list("0123456789")}}, "required": ["reply"]}
    monkeypatch.setattr(Plain, "schema", lambda *_: schema | {"additionalProperties": False})
    llama = build()
    assert llama.respond(opening("What is 1 + 1?"), call()).outcome.text != "7"
    monkeypatch.setattr(Plain, "readouts", tmp_path)
    assert llama.respond(opening("What is 1 + 1?"), call()).outcome.text == "7"
