"""The real model that tests run."""

from pathlib import Path

from cogg.substrates.llama.files import fetch

SMALL_MODEL = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"


def small_model() -> Path:
    """The 135M as a GGUF file, fetched and converted once into the user's cache."""
    return fetch(SMALL_MODEL, Path()).path
