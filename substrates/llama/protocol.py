"""The messages between cogg and its inference process. Each request names the type of its result."""

import enum
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Result = TypeVar("Result")
Chat = tuple[tuple[str, str], ...]  # role and content


class Fault(enum.Enum):
    UNLOADABLE = enum.auto()
    TEMPLATE = enum.auto()
    TOO_LONG = enum.auto()
    GRAMMAR = enum.auto()
    CRASHED = enum.auto()


class Failed(Exception):
    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(fault, detail)
        self.fault = fault
        self.detail = detail


class Request(Generic[Result]):
    """Requests that compute run one at a time, in order. A quick one does not wait for them."""

    quick = False


@dataclass(frozen=True, slots=True)
class Shape:
    """What a model's metadata says, and what this build of llama.cpp can do with it."""

    description: str
    weight_bytes: int
    layers: int
    kv_bytes_per_token: int
    trained_context: int
    gpu: bool
    backend: str  # the library, its version and its KV layout


@dataclass(frozen=True, slots=True)
class Inspect(Request[Shape]):
    quick = True


@dataclass(frozen=True, slots=True)
class Measure(Request[int]):
    quick = True
    chat: Chat


@dataclass(frozen=True, slots=True)
class Free(Request[None]):
    """Free contexts that no request is using, and all cached text."""

    quick = True
    contexts: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Load(Request[None]):
    gpu_layers: int
    mmap: bool


@dataclass(frozen=True, slots=True)
class Unload(Request[None]):
    pass


@dataclass(frozen=True, slots=True)
class Checkpoint:
    path: Path
    fingerprint: str  # everything that the KV depends on, apart from its tokens


@dataclass(frozen=True, slots=True)
class Adapter:
    path: Path
    stamp: tuple[int, ...]  # tells two versions of the file apart
    scale: float


@dataclass(frozen=True, slots=True)
class Open(Request[bool]):
    """Make a context. The result says whether the checkpoint was accepted."""

    context: int
    size: int
    adapters: tuple[Adapter, ...]
    checkpoint: Checkpoint | None


@dataclass(frozen=True, slots=True)
class Save(Request[None]):
    context: int
    checkpoint: Checkpoint
    max_bytes: int


class Ending(enum.Enum):
    COMPLETE = enum.auto()
    CUT = enum.auto()
    STOPPED = enum.auto()


@dataclass(frozen=True, slots=True)
class Completion:
    ending: Ending
    text: str
    prompt_tokens: int
    cached_tokens: int
    output_tokens: int


@dataclass(frozen=True, slots=True)
class Complete(Request[Completion]):
    """Write JSON that fits the schema or, with no schema, only prefill."""

    context: int
    chat: Chat
    threads: int | None
    schema: str | None = None
    max_output_tokens: int = 0
    readouts: Path | None = None
