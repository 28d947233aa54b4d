"""Every call into llama.cpp: a model's vocabulary, its weights, and a context on them."""

import collections
import ctypes
import os
import platform
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import llama_cpp as lib
import numpy as np
from numpy.typing import NDArray

from cogg.substrates.llama.protocol import Adapter, Failed, Fault, Shape

BATCH = 512  # llama.cpp aborts the process on a larger batch than its context was made for
_INTERRUPTIBLE = 16  # the abort callback costs a call into Python for each operation, which smaller batches would feel
_LOG_ERROR = 4
_BF16 = 30  # the bindings have no name for it
_CPU_KV = (lib.GGML_TYPE_Q8_0, _BF16 if platform.machine() == "x86_64" else lib.GGML_TYPE_F16)

_errors: collections.deque[str] = collections.deque(maxlen=8)


def _on_log(level: int, text: bytes, _: object) -> None:
    if level == _LOG_ERROR:
        _errors.append(text.decode(errors="replace").strip())


_log = lib.llama_log_callback(_on_log)
_never = lib.ggml_abort_callback()
lib.llama_log_set(_log, ctypes.c_void_p())
lib.llama_backend_init()


def _refusal(fault: Fault, otherwise: str) -> Failed:
    reason = _errors[0] if _errors else otherwise
    _errors.clear()
    return Failed(fault, reason[:300])


def _load(path: Path, *, gpu_layers: int = 0, mmap: bool = False, weights: bool = True) -> lib.llama_model_p:
    params = lib.llama_model_default_params()
    params.n_gpu_layers = gpu_layers
    params.load_mode = lib.LLAMA_LOAD_MODE_MMAP if mmap else lib.LLAMA_LOAD_MODE_NONE
    params.no_alloc = not weights
    if not (model := lib.llama_model_load_from_file(os.fsencode(path), params)):
        raise _refusal(Fault.UNLOADABLE, "llama.cpp cannot read it")
    return lib.llama_model_p(model)


class Vocabulary:
    """A model without its weights: enough to count a prompt and to plan where the weights go. Safe across threads."""

    def __init__(self, path: Path) -> None:
        self._model = _load(path, weights=False)
        vocab = lib.llama_model_get_vocab(self._model)
        assert vocab is not None
        self.pointer = vocab
        self.size = lib.llama_vocab_n_tokens(vocab)
        self.name = self._metadata("general.name")
        self.template = (lib.llama_model_chat_template(self._model, None) or b"").decode()
        self.bos = lib.llama_vocab_bos(vocab)
        self.eos = lib.llama_vocab_eos(vocab)
        self.adds_bos = lib.llama_vocab_get_add_bos(vocab)

    def text(self, token: int) -> str:
        return lib.llama_vocab_get_text(self.pointer, token).decode(errors="replace") if token >= 0 else ""

    def controls(self) -> list[tuple[int, bool]]:
        """Each control token, and whether it swallows the white space after it."""
        special = lib.LLAMA_TOKEN_ATTR_CONTROL | lib.LLAMA_TOKEN_ATTR_UNKNOWN
        kinds = ((token, lib.llama_vocab_get_attr(self.pointer, token)) for token in range(self.size))
        return [(token, bool(kind & lib.LLAMA_TOKEN_ATTR_RSTRIP)) for token, kind in kinds if kind & special]

    def tokenize(self, text: str) -> list[int]:
        """Plain text: nothing in it becomes a control token."""
        raw = text.encode(errors="replace")
        tokens = (lib.llama_token * (3 * len(raw) + 4))()  # a space can become a three-byte mark
        return list(tokens[: lib.llama_tokenize(self.pointer, raw, len(raw), tokens, len(tokens), False, False)])

    def shape(self) -> Shape:
        model = self._model
        layers = lib.llama_model_n_layer(model)
        head = lib.llama_model_n_embd(model) // max(1, lib.llama_model_n_head(model))
        head = int(self._metadata(f"{self._metadata('general.architecture')}.attention.key_length") or head)
        return Shape(
            description=f"{self.name or 'a model'} ({lib.llama_model_n_params(model) / 1e9:.2f}B)",
            weight_bytes=lib.llama_model_size(model),
            layers=layers,
            kv_bytes_per_token=layers * lib.llama_model_n_head_kv(model) * head * 4,  # K and V, at most two bytes each
            trained_context=lib.llama_model_n_ctx_train(model),
            gpu=lib.llama_supports_gpu_offload(),
            backend=f"llama-cpp-python {lib.__version__}, KV types {_CPU_KV}",
        )

    def _metadata(self, key: str) -> str:
        value = ctypes.create_string_buffer(128)
        lib.llama_model_meta_val_str(self._model, key.encode(), value, len(value))
        return value.value.decode(errors="replace")


class Weights:
    def __init__(self, path: Path, gpu_layers: int, mmap: bool) -> None:
        self.pointer = _load(path, gpu_layers=gpu_layers, mmap=mmap)
        self.on_gpu = gpu_layers > 0

    def free(self) -> None:
        lib.llama_model_free(self.pointer)


def _new_context(weights: Weights, size: int, *, tuned: bool) -> lib.llama_context_p | None:
    _errors.clear()
    params = lib.llama_context_default_params()
    params.n_ctx = size
    params.n_batch = params.n_ubatch = min(BATCH, size)
    params.n_outputs_max = 1
    params.offload_kqv = params.op_offload = weights.on_gpu
    if tuned:
        # A CPU's flash attention is slower for the short batches that a hot tick is made of.
        params.flash_attn_type = lib.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.type_k, params.type_v = _CPU_KV
    pointer: lib.llama_context_p | None = lib.llama_init_from_model(weights.pointer, params)
    return pointer


class Context:
    """One sequence of KV. `tokens` is always exactly what the KV holds."""

    def __init__(self, weights: Weights, vocabulary: int, size: int, adapters: tuple[Adapter, ...]) -> None:
        # Some architectures refuse the tuned layout.
        pointer = None if weights.on_gpu else _new_context(weights, size, tuned=True)
        if not (pointer := pointer or _new_context(weights, size, tuned=False)):
            raise _refusal(Fault.UNLOADABLE, f"there is no room for a context of {size} tokens")
        self._pointer = pointer
        self._memory = lib.llama_get_memory(pointer)
        self._batch_size = min(BATCH, size)
        self._batch = lib.llama_batch_init(BATCH, 0, 1)
        for row in range(BATCH):
            self._batch.n_seq_id[row], self._batch.seq_id[row][0] = 1, 0
        self._vocabulary = vocabulary
        self._loaded: list[lib.llama_adapter_lora_p] = []
        self.size = size
        self.adapters = adapters
        self.tokens: list[int] = []
        for adapter in adapters:
            if not (loaded := lib.llama_adapter_lora_init(weights.pointer, os.fsencode(adapter.path))):
                self.free()
                raise _refusal(Fault.UNLOADABLE, f"{adapter.path.name} is not an adapter for it")
            self._loaded.append(loaded)
        if count := len(adapters):
            scales = (ctypes.c_float * count)(*(adapter.scale for adapter in adapters))
            handles = (lib.llama_adapter_lora_p_ctypes * count)(*self._loaded)  # type: ignore[misc]
            lib.llama_set_adapters_lora(pointer, handles, count, scales)

    def keep(self, count: int) -> None:
        """Forget all but the first tokens. A recurrent model cannot, and forgets them all."""
        if count < len(self.tokens) and not lib.llama_memory_seq_rm(self._memory, 0, count, -1):
            lib.llama_memory_clear(self._memory, False)
            count = 0
        del self.tokens[count:]

    def extend(self, tokens: Sequence[int], threads: Callable[[], int], stop: threading.Event, *, logits: bool) -> bool:
        """Compute more tokens, with logits for the last one only if they will be read. False if it was stopped."""
        abort = lib.ggml_abort_callback(lambda _: stop.is_set()) if len(tokens) >= _INTERRUPTIBLE else _never
        lib.llama_set_abort_callback(self._pointer, abort, ctypes.c_void_p())
        batch = self._batch
        try:
            for start in range(0, len(tokens), self._batch_size):
                if stop.is_set():
                    return False
                chunk = tokens[start : start + self._batch_size]
                batch.n_tokens = len(chunk)
                for row, token in enumerate(chunk):
                    batch.token[row], batch.pos[row] = token, len(self.tokens) + row
                    batch.logits[row] = logits and start + row == len(tokens) - 1
                lib.llama_set_n_threads(self._pointer, count := threads(), count)
                status = lib.llama_decode(self._pointer, batch)
                self.tokens += chunk
                if status:
                    self.keep(len(self.tokens) - len(chunk))
                    if stop.is_set():
                        return False
                    raise _refusal(Fault.CRASHED, f"llama_decode returned {status}")
            return True
        finally:
            lib.llama_set_abort_callback(self._pointer, _never, ctypes.c_void_p())

    def logits(self) -> NDArray[np.float32]:
        return np.ctypeslib.as_array(lib.llama_get_logits_ith(self._pointer, -1), (self._vocabulary,))

    def dump(self) -> memoryview:
        kv = np.empty(lib.llama_state_seq_get_size(self._pointer, 0), np.uint8)
        return kv[: lib.llama_state_seq_get_data(self._pointer, np.ctypeslib.as_ctypes(kv), len(kv), 0)].data

    def restore(self, tokens: list[int], kv: memoryview) -> bool:
        source = np.frombuffer(kv, np.uint8).ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))
        if lib.llama_state_seq_set_data(self._pointer, source, len(kv), 0):
            self.tokens = tokens
            return True
        _errors.clear()
        self._clear()
        return False

    def borrow(self, donor: "Context", count: int) -> None:
        """Start from the first tokens of another context."""
        self.restore(list(donor.tokens), donor.dump())
        self.keep(count)
        # Forgetting only marks KV as unused. Wipe it, so that dropping the donor leaves no copy of the rest here.
        tokens, kv = self.tokens, self.dump()
        self._clear()
        self.restore(tokens, kv)

    def _clear(self) -> None:
        lib.llama_memory_clear(self._memory, True)
        self.tokens = []

    def free(self) -> None:
        lib.llama_batch_free(self._batch)
        lib.llama_free(self._pointer)
        for adapter in self._loaded:
            lib.llama_adapter_lora_free(adapter)
