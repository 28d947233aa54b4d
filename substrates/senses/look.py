"""The one request that the process which describes an image reads."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Look:
    model: Path
    projector: Path
    image: bytes
    prompt: str
    context_size: int
    max_output_tokens: int
    gpu_layers: int
    mmap: bool
    threads: int | None
