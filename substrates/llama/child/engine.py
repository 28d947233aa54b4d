"""Carries out each request on one model."""

import contextlib
import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cogg.substrates.llama import checkpoints
from cogg.substrates.llama.child import readout
from cogg.substrates.llama.child.cores import Cores
from cogg.substrates.llama.child.generate import Grammars, common_prefix, generate, prefill
from cogg.substrates.llama.child.native import Context, Vocabulary, Weights
from cogg.substrates.llama.child.prompt import Prompter, Template
from cogg.substrates.llama.protocol import (
    Complete,
    Completion,
    Free,
    Inspect,
    Load,
    Measure,
    Open,
    Request,
    Save,
    Unload,
)

_WORTH_BORROWING = 64  # tokens; fewer are computed as fast as they are copied


class Engine:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._cores = Cores()
        self._vocabulary = vocabulary = Vocabulary(path)
        self._prompter = Prompter(
            Template(vocabulary.template, vocabulary.text(vocabulary.bos), vocabulary.text(vocabulary.eos)),
            vocabulary.tokenize,
            {vocabulary.text(token): (token, swallows) for token, swallows in vocabulary.controls()},
            vocabulary.bos if vocabulary.adds_bos else None,
        )
        # Slow to make, so it is made while the prompt is counted and the weights and the checkpoint are read.
        self._grammars = ThreadPoolExecutor(1).submit(Grammars, vocabulary)
        self._readout = functools.cache(lambda folder: readout.find(folder, vocabulary.name, vocabulary.size))
        self._weights: Weights | None = None
        self._contexts: dict[int, Context] = {}
        self._lending = threading.Lock()  # a context is not freed while another copies from it

    def handle(self, request: Request[Any], stop: threading.Event) -> object:
        match request:
            case Inspect():
                return self._vocabulary.shape()
            case Measure(chat):
                return len(self._prompter.tokens(chat))
            case Complete():
                return self._complete(request, stop)
            case Open():
                return self._open(request)
            case Save():
                self._save(request)
            case Free(contexts):
                with self._lending:
                    for number in self._contexts.keys() & contexts:
                        self._contexts.pop(number).free()
                self._prompter.forget()
                self._grammars.result().forget()
            case Load(gpu_layers, mmap):
                self._weights = self._weights or Weights(self._path, gpu_layers, mmap)
            case Unload() if self._weights:
                self._weights.free()
                self._weights = None
        return None

    def _open(self, request: Open) -> bool:
        assert self._weights is not None
        context = Context(self._weights, self._vocabulary.size, request.size, request.adapters)
        self._contexts[request.context] = context
        saved = checkpoints.read(request.checkpoint) if request.checkpoint else None
        return saved is not None and context.restore(*saved)

    def _save(self, request: Save) -> None:
        context = self._contexts[request.context]
        if context.tokens and len(kv := context.dump()) < request.max_bytes:
            with contextlib.suppress(OSError):  # the context was dropped or the disk is full: the next tick is cold
                checkpoints.write(request.checkpoint, context.tokens, kv)

    def _complete(self, request: Complete, stop: threading.Event) -> Completion:
        def threads() -> int:
            return request.threads or self._cores.free()

        context, prompt = self._contexts[request.context], self._prompter.tokens(request.chat)
        self._borrow(context, prompt)
        if request.schema is None:
            return prefill(context, prompt, threads, stop)
        grammars = self._grammars.result()
        fitted = self._readout(request.readouts) if request.readouts and not context.adapters else None
        return generate(context, prompt, grammars, request.schema, request.max_output_tokens, threads, stop, fitted)

    def _borrow(self, context: Context, prompt: list[int]) -> None:
        """Subjects with one persona share a long head, which the first of them has computed already."""
        own = common_prefix(context.tokens, prompt)
        if len(prompt) - own < _WORTH_BORROWING:
            return
        with self._lending:
            alike = (other for other in self._contexts.values() if other.adapters == context.adapters)
            shared = {other: common_prefix(other.tokens, prompt) for other in alike if other.size == context.size}
            donor = max(shared, key=shared.__getitem__)
            if shared[donor] - own >= _WORTH_BORROWING:
                context.borrow(donor, shared[donor])
