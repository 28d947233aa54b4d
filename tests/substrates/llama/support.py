"""Presents, and a dialect whose prompt is as short as a test wants, so that a real model answers in a moment."""

import json
import time
from dataclasses import replace
from datetime import UTC, datetime

import psutil

from cogg.kernel import clock
from cogg.kernel.seam.present import Block, Occasion, OccasionKind, Present
from cogg.kernel.seam.proposal import parse_outcome
from cogg.kernel.seam.substrate import Call
from cogg.substrates.dialects.base import Dialect, Message

NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)
LONG = "The quick brown fox jumps over the lazy dog. " * 300  # many seconds of prefill


class Plain(Dialect):
    """The message `count` gets an answer of 1,000 digits, and `say: X` gets X."""

    version = "plain/1"

    def render(self, present):
        messages = [Message("system", present.persona)]
        for block in present.blocks:
            messages.append(Message("user", block.occasion.text))
            if block.answer:
                messages.append(Message("assistant", json.dumps({"reply": block.answer.text}, separators=(",", ":"))))
        return messages

    def schema(self, present):
        text = present.occasion.text
        reply = {"type": "string", "minLength": 4, "maxLength": 24}
        if text == "count":
            reply = {"type": "string", "pattern": "^[0-9]{1000}$"}
        elif text.startswith("say: "):
            reply = {"enum": [text.removeprefix("say: ")]}
        return {"type": "object", "properties": {"reply": reply}, "required": ["reply"], "additionalProperties": False}

    def expand(self, output, present):
        return parse_outcome({"kind": "speech", "text": output["reply"]})


def opening(text="Name a colour.", context="one", persona="Be brief."):
    occasion = Occasion("o1", OccasionKind.EXTERNAL_MESSAGE, NOW, text=text, handle="m1")
    return Present("physalia", context, 0, NOW, persona, occasion, blocks=(Block(NOW, occasion),))


def following(present, answer, text="Name another."):
    occasion = replace(present.occasion, text=text)
    blocks = (*present.blocks[:-1], replace(present.blocks[-1], answer=answer.outcome), Block(NOW, occasion))
    return replace(present, tick=present.tick + 1, occasion=occasion, blocks=blocks)


def call(tokens=2000, seconds=120, **more):
    return Call(tokens, clock.running() + seconds, **more)


def inference_processes(parent=None):
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        try:
            if "cogg.substrates.llama.child" in " ".join(child.cmdline()):
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def computing(process, seconds=0.3):
    """Wait until a process has used that much more CPU time."""
    start = process.cpu_times().user
    until(lambda: process.cpu_times().user > start + seconds)
