"""The process that describes one image with llama.cpp's mtmd. It frees nothing, since it ends with its answer."""

import ctypes
import os
import pickle
import resource
import sys
import threading
import time
from typing import Any, NoReturn

import llama_cpp as lib
from llama_cpp import mtmd_cpp as mtmd

from cogg.substrates.llama.child.cores import Cores
from cogg.substrates.llama.child.native import BATCH, Vocabulary, Weights
from cogg.substrates.llama.child.prompt import Template
from cogg.substrates.llama.protocol import Completion, Ending, Failed, Fault
from cogg.substrates.senses.look import Look

_PENALISED, _PENALTY = 64, 1.15  # without it, a small model repeats a sentence until it is cut off


def serve(parent: str) -> NoReturn:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would be a copy of the image
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    threading.Thread(target=_end_with, args=(int(parent),), daemon=True).start()
    result: Completion | Failed
    try:
        result = _describe(pickle.load(sys.stdin.buffer))
    except Failed as failure:
        result = failure
    with answer:
        pickle.dump(result, answer)
    os._exit(0)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _describe(look: Look) -> Completion:
    threads = look.threads or Cores().free()
    vocabulary, weights = Vocabulary(look.model), Weights(look.model, look.gpu_layers, look.mmap)
    options = mtmd.mtmd_context_params_default()
    options.n_threads, options.use_gpu, options.warmup = threads, weights.on_gpu, False
    eye = mtmd.mtmd_init_from_file(os.fsencode(look.projector), weights.pointer, options)
    if not (eye and mtmd.mtmd_support_vision(eye)):
        raise Failed(Fault.UNLOADABLE, f"{look.projector.name} is not a vision projector for it")
    chunks = _chunks(eye, vocabulary, look)
    prompt_tokens = mtmd.mtmd_helper_get_n_tokens(chunks)
    if prompt_tokens + look.max_output_tokens > look.context_size:
        needed = prompt_tokens + look.max_output_tokens
        raise Failed(Fault.TOO_LONG, f"The image and its description need a `context_size` of {needed}.")

    params = lib.llama_context_default_params()
    params.n_ctx, params.n_batch, params.n_ubatch = look.context_size, BATCH, BATCH
    params.n_threads = params.n_threads_batch = threads
    params.offload_kqv = params.op_offload = weights.on_gpu
    if not (context := lib.llama_init_from_model(weights.pointer, params)):
        raise Failed(Fault.UNLOADABLE, f"there is no room for a context of {look.context_size} tokens")
    start = lib.llama_pos(0)
    if mtmd.mtmd_helper_eval_chunks(
        eye, context, chunks, start, lib.llama_seq_id(0), BATCH, True, ctypes.pointer(start)
    ):
        raise Failed(Fault.CRASHED, "the image could not be encoded")
    pieces = _generate(context, vocabulary, look.max_output_tokens)
    ending = Ending.CUT if len(pieces) == look.max_output_tokens else Ending.COMPLETE
    return Completion(ending, b"".join(pieces).decode(errors="replace"), prompt_tokens, 0, len(pieces))


def _chunks(eye: mtmd.mtmd_context_p, vocabulary: Vocabulary, look: Look) -> mtmd.mtmd_input_chunks_p:
    data = (ctypes.c_uint8 * len(look.image)).from_buffer_copy(look.image)
    if not (bitmap := mtmd.mtmd_helper_bitmap_init_from_buf(eye, data, len(data), False)):
        raise Failed(Fault.TOO_LONG, "llama.cpp cannot decode the image. It reads PNG, JPEG and GIF.")
    prompt = _prompt(vocabulary, look.prompt)
    raw, chunks = prompt.encode(), mtmd.mtmd_input_chunks_init()
    begun = prompt.startswith(vocabulary.text(vocabulary.bos))
    text = mtmd.mtmd_input_text(text=raw, text_len=len(raw), add_special=not begun, parse_special=True)
    if not chunks or mtmd.mtmd_tokenize(eye, chunks, ctypes.pointer(text), (mtmd.mtmd_bitmap_p_ctypes * 1)(bitmap), 1):
        raise Failed(Fault.CRASHED, "the image could not be prepared")
    return mtmd.mtmd_input_chunks_p(chunks)


def _prompt(vocabulary: Vocabulary, question: str) -> str:
    """Some templates of vision models take a message only as a list of parts."""
    template = Template(vocabulary.template, vocabulary.text(vocabulary.bos), vocabulary.text(vocabulary.eos))
    asked = mtmd.mtmd_default_marker().decode() + question
    forms: tuple[Any, ...] = (asked, [{"type": "text", "text": asked}])
    for content in forms:
        try:
            if asked in (prompt := template.render((("user", content),))):
                return prompt
        except Failed:
            continue
    raise Failed(Fault.TEMPLATE, "its chat template has no place for an image")


def _generate(context: lib.llama_context_p, vocabulary: Vocabulary, limit: int) -> list[bytes]:
    sampler = lib.llama_sampler_chain_init(lib.llama_sampler_chain_default_params())
    lib.llama_sampler_chain_add(sampler, lib.llama_sampler_init_penalties(vocabulary.size, _PENALISED, _PENALTY, 0, 0))
    lib.llama_sampler_chain_add(sampler, lib.llama_sampler_init_greedy())
    pieces: list[bytes] = []
    buffer = ctypes.create_string_buffer(256)
    while len(pieces) < limit:
        token = lib.llama_sampler_sample(sampler, context, -1)
        if lib.llama_vocab_is_eog(vocabulary.pointer, token):
            break
        size = lib.llama_token_to_piece(vocabulary.pointer, token, buffer, len(buffer), 0, False)
        pieces.append(buffer.raw[: max(size, 0)])
        if status := lib.llama_decode(context, lib.llama_batch_get_one(one := (lib.llama_token * 1)(token), len(one))):
            raise Failed(Fault.CRASHED, f"llama_decode returned {status}")
    return pieces
