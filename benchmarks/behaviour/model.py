"""A GGUF model in this process, for fitting a readout to its logits."""

import json
import threading
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cogg.kernel.seam.present import Present
from cogg.kernel.seam.proposal import Outcome
from cogg.substrates.dialects.compact import Compact
from cogg.substrates.llama.child.generate import Grammars, common_prefix, generate
from cogg.substrates.llama.child.native import Context, Vocabulary, Weights
from cogg.substrates.llama.child.prompt import Prompter, Template

OPENING = '{"intent":"'


class Model:
    def __init__(self, path: Path, threads: int) -> None:
        self.vocabulary = words = Vocabulary(path)
        self._prompter = Prompter(
            Template(words.template, words.text(words.bos), words.text(words.eos)),
            words.tokenize,
            {words.text(token): (token, swallows) for token, swallows in words.controls()},
            words.bos if words.adds_bos else None,
        )
        self._grammars = Grammars(words)
        self._context = Context(Weights(path, 0, True), words.size, 8192, ())
        self._threads = lambda: threads
        self._dialect = Compact()

    def logits(self, present: Present) -> NDArray[np.float32]:
        """What the model makes of the present, at the step where it names its intent."""
        tokens = self._prompt(present) + self.vocabulary.tokenize(OPENING)
        self._context.keep(common_prefix(self._context.tokens, tokens[:-1]))
        self._context.extend(tokens[len(self._context.tokens) :], self._threads, threading.Event(), logits=True)
        return self._context.logits().copy()

    def answer(self, present: Present, intent: str) -> Outcome | None:
        """Its answer when the intent is given, or None if that intent is not on offer."""
        variants = self._dialect.schema(present)["anyOf"]
        if not (forms := [form for form in variants if form["properties"]["intent"]["enum"] == [intent]]):
            return None
        schema, prompt = json.dumps({"anyOf": forms}), self._prompt(present)
        completion = generate(self._context, prompt, self._grammars, schema, 600, self._threads, threading.Event())
        return self._dialect.expand(json.loads(completion.text), present)

    def _prompt(self, present: Present) -> list[int]:
        return self._prompter.tokens(tuple((turn.role, turn.content) for turn in self._dialect.render(present)))
