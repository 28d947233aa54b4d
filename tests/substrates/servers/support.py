"""Presents and calls for asking a substrate directly."""

from datetime import UTC, datetime

import pytest

from cogg.kernel import clock
from cogg.kernel.seam.present import Block, Occasion, OccasionKind, Present
from cogg.kernel.seam.substrate import Call, SubstrateError

HELLO = {"kind": "speech", "text": "Hello."}
KEY = "sk-test-4f9a1c77b2e04d6a/+"
LONG_TEXT = "The ferry left the harbour at dawn, and nobody on the quay waved it off. " * 200
both_kinds = pytest.mark.parametrize("kind", ["openai", "ollama"])


def present(text="Hello?"):
    now = datetime(2027, 3, 1, 9, tzinfo=UTC)
    occasion = Occasion("o1", OccasionKind.EXTERNAL_MESSAGE, now, text, handle="m1")
    return Present("ada", "c1", 0, now, "You are Ada.", occasion, blocks=(Block(now, occasion),))


def ask(substrate, text="Hello?", *, seconds=20, limit=256, cancelled=bool):
    return substrate.respond(present(text), Call(limit, clock.running() + seconds, cancelled))


def failure(substrate, text="Hello?", **bounds):
    with pytest.raises(SubstrateError) as caught:
        ask(substrate, text, **bounds)
    return caught.value


def named(error):
    return f"{error.failure_class} {error.code}"
