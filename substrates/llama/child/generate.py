"""Greedy generation under a JSON Schema, on top of whatever KV a context already holds."""

import json
import re
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

from cogg.substrates.llama.child.native import Context, Vocabulary
from cogg.substrates.llama.child.readout import Readout
from cogg.substrates.llama.protocol import Completion, Ending, Failed, Fault

_STEP = 128  # a prefill ahead of need is often stopped, and then loses the step that it is in
_LIMIT = re.compile(r"pattern|format|min(Length|Items)|(exclusiveM|m)(in|ax)imum")


class Grammars:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.tokenizer = lltokenizer_from_vocab(vocabulary.pointer)
        self._compiled = lru_cache(4)(self._compile)

    def matcher(self, schema: str) -> LLMatcher:
        return self._compiled(schema).deep_copy()

    def forget(self) -> None:
        self._compiled.cache_clear()

    def _compile(self, schema: str) -> LLMatcher:
        return compiled(self.tokenizer, schema)


def compiled(tokenizer: LLTokenizer, schema: str) -> LLMatcher:
    """A tool's schema may have limits that cannot be compiled. The grammar then does without, and the kernel checks."""

    def matcher(schema: str) -> LLMatcher:
        grammar = LLMatcher.grammar_from_json_schema(schema, overrides={"whitespace_flexible": False})
        return LLMatcher(tokenizer, grammar, log_level=0)

    def loosened(node: dict[str, object]) -> dict[str, object]:
        return {name: part for name, part in node.items() if isinstance(part, dict) or not _LIMIT.fullmatch(name)}

    exact = matcher(schema)
    return matcher(json.dumps(json.loads(schema, object_hook=loosened))) if exact.is_error() else exact


def common_prefix(left: Sequence[int], right: Sequence[int]) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(left), len(right)))


def prefill(context: Context, prompt: list[int], threads: Callable[[], int], stop: threading.Event) -> Completion:
    _room(context, prompt)
    context.keep(common_prefix(context.tokens, prompt))
    cached = len(context.tokens)
    steps = (prompt[start : start + _STEP] for start in range(cached, len(prompt), _STEP))
    done = all(context.extend(step, threads, stop, logits=False) for step in steps)
    return Completion(Ending.COMPLETE if done else Ending.STOPPED, "", len(context.tokens), cached, 0)


def generate(
    context: Context,
    prompt: list[int],
    grammars: Grammars,
    schema: str,
    limit: int,
    threads: Callable[[], int],
    stop: threading.Event,
    readout: Readout | None = None,
) -> Completion:
    """Tokens that the grammar forces join the next batch, and those that end the answer are never computed."""
    limit = min(limit, _room(context, prompt))
    matcher = grammars.matcher(schema)
    output = _forced(matcher)
    # At least one token is computed, since KV holds no logits.
    context.keep(common_prefix(context.tokens, (prompt + output)[:-1]))
    cached = min(len(context.tokens), len(prompt))
    pending = (prompt + output)[len(context.tokens) :]
    while not matcher.is_stopped() and len(output) < limit:
        if not context.extend(pending, threads, stop, logits=True):
            return Completion(Ending.STOPPED, "", min(len(context.tokens), len(prompt)), cached, len(output))
        allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8)
        logits, token = context.logits(), None
        if readout and grammars.tokenizer.decode_str(output) == readout.after:
            token = readout.choose(logits, allowed)
        if token is None:
            token = int(np.where(allowed, logits, -np.inf).argmax())
        matcher.consume_token(token)
        pending = [token, *_forced(matcher)]
        output += pending
    ending = Ending.COMPLETE if matcher.is_stopped() and len(output) <= limit else Ending.CUT
    text = grammars.tokenizer.decode_str([token for token in output if not grammars.tokenizer.is_special_token(token)])
    return Completion(ending, text, len(prompt), cached, min(len(output), limit))


def _forced(matcher: LLMatcher) -> list[int]:
    tokens = [] if matcher.is_stopped() else matcher.compute_ff_tokens()
    if tokens:
        matcher.consume_tokens(tokens)
    if matcher.is_error():
        raise Failed(Fault.GRAMMAR, matcher.get_error().partition("\n")[0][:300])
    return tokens


def _room(context: Context, prompt: list[int]) -> int:
    if len(prompt) >= context.size:
        raise Failed(Fault.TOO_LONG, f"The prompt has {len(prompt)} tokens, and the context holds {context.size}.")
    return context.size - len(prompt)
