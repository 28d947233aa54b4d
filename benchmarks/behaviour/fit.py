"""Fit the compact dialect's readout for a model: `python -m benchmarks.behaviour.fit MODEL`.

A very small model seldom ranks the right intent's token first, but its logits at that step still tell the intents
apart. The readout is a linear discriminant from those logits to the intent. Each lesson is shown under one of several
personas and histories, so that the readout depends on neither.
"""

import argparse
import hashlib
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import gguf
import numpy as np
import yaml
from numpy.typing import NDArray

from benchmarks.behaviour.model import OPENING, Model
from cogg.kernel.seam.present import Block, ComingWake, Item, ItemKind, Occasion, OccasionKind, Present
from cogg.kernel.seam.tools import Tool
from cogg.substrates.dialects.compact import Compact
from cogg.substrates.dialects.spans import gist
from cogg.substrates.llama.files import fetch

NOW = datetime(2031, 5, 14, 9, 40, tzinfo=UTC)
INPUTS = 768
SHRINKAGE = 0.3
FOLDS = 5


@dataclass(frozen=True)
class Lesson:
    intent: str
    text: str | None
    before: "Lesson | None" = None
    kind: OccasionKind = OccasionKind.EXTERNAL_MESSAGE


@dataclass(frozen=True)
class Setting:
    persona: str
    keep: float  # the share of lessons that stay on as history
    turns: int  # after which the history starts again
    restarted: bool = False  # the history is shown as a new generation shows it


SETTINGS = (
    Setting("You are Physalia, a helpful assistant.", keep=0, turns=0),
    Setting("You are Physalia, a calm companion who lives on this machine. You answer briefly.", keep=0.1, turns=2),
    Setting("", keep=0.15, turns=6),
    Setting("You are Jeeves, a dry-witted butler. Be formal, look after the household, never gossip.", 0.3, 50),
    Setting("You are a friendly personal assistant. Help the user and remember what matters to them.", 0.1, 10, True),
)
EVENTS = (
    *[Lesson("wait", None, kind=OccasionKind.IDLE_WAKE)] * 20,
    *[Lesson("wait", None, kind=OccasionKind.OPERATOR_WAKE)] * 3,
    *[Lesson("wait", "The process stopped during a tick.", kind=OccasionKind.SYSTEM_RECOVERY)] * 3,
    *[Lesson("wait", "The model has changed.", kind=OccasionKind.SUBSTRATE_AVAILABLE)] * 3,
    *[
        Lesson("chat", reason, kind=OccasionKind.SCHEDULED_WAKE)
        for reason in ("Plan the day", "Say good morning", "Share a fact", "Ask how it went", "Suggest a dinner") * 2
    ],
)


def lessons() -> list[Lesson]:
    listed = yaml.safe_load(Path(__file__).with_name("lessons.yaml").read_text(encoding="utf-8"))
    return [
        Lesson(intent, entry) if isinstance(entry, str) else Lesson(intent, entry[2], Lesson(*entry[:2]))
        for intent, entries in listed.items()
        for entry in entries
    ]


class Conversation:
    """Makes presents like the kernel's: what was said is recalled by its words, and a new reminder is shown."""

    def __init__(self, model: Model, setting: Setting, rng: random.Random, tools: tuple[Tool, ...] = ()) -> None:
        self._model, self._setting, self._rng, self._tools = model, setting, rng, tools
        self._stock = [lesson for lesson in lessons() if lesson.intent in ("save", "timer")]

    def present(self, lesson: Lesson, history: tuple[Block, ...]) -> Present:
        if lesson.kind is OccasionKind.EXTERNAL_MESSAGE:
            occasion = Occasion("", lesson.kind, NOW, text=lesson.text)
        else:
            occasion = Occasion("", lesson.kind, NOW, reason=lesson.text)
        last = history[-1].answer.wakes if history else ()
        wakes = tuple(ComingWake("set", wake.reason, NOW, reminder=True) for wake in last)
        block = Block(NOW, occasion, again=self._recalled(lesson), wakes=wakes)
        if self._setting.restarted:
            kept = history[-1:] if lesson.before else ()
            turns = tuple(turn for block in history[: len(history) - len(kept)] for turn in _turns(block))
            first, *rest = (*kept, block)
            blocks = (replace(first, recent=turns), *rest)
        else:
            blocks = (*history, block)
        blocks = (replace(blocks[0], tools=self._tools), *blocks[1:])
        shown = {"memory": block.again, "wakes": wakes, "tools": self._tools, "blocks": blocks}
        return Present("", "", 0, NOW, self._setting.persona, occasion, **shown)

    def answered(self, lesson: Lesson, history: tuple[Block, ...]) -> tuple[Block, ...]:
        present = self.present(lesson, history)
        answer = self._model.answer(present, lesson.intent)
        return (*history, replace(present.blocks[-1], recent=(), tools=(), answer=answer)) if answer else history

    def _recalled(self, lesson: Lesson) -> tuple[Item, ...]:
        words = gist(lesson.text or "")
        likely = 0.6 if lesson.intent in ("recall", "delete") else 0.3
        known = [lesson.before] if lesson.before else self._stock if self._rng.random() < likely else []
        # A statement that repeats a stock one would be a correction, so it recalls only what is loosely related.
        most = 1 if lesson.intent == "save" and not lesson.before else len(words)
        shared = {other: len(words & gist(other.text)) for other in known if other.text != lesson.text}
        best = sorted((other for other in shared if 0 < shared[other] <= most), key=shared.get, reverse=True)
        at = NOW - timedelta(days=self._rng.choice((0, 0, 0, 0, 3, 40)))
        return tuple(
            Item("n1", ItemKind.NOTE, other.text.rstrip("."), at, key=other.text[:60])
            if other.intent == "save"
            else Item("m1", ItemKind.MESSAGE, other.text, at)
            for other in best[: self._rng.choice((1, 1, 2))]
        )


def _turns(block: Block) -> Iterator[Item]:
    for kind, text in ((ItemKind.MESSAGE, block.occasion.text), (ItemKind.REPLY, block.answer.text)):
        if text:
            yield Item("m1", kind, text, NOW)


def observe(model: Model, number: int) -> Iterator[tuple[Lesson, NDArray[np.float32]]]:
    """The logits for one setting's share of the lessons."""
    every, setting = [*lessons(), *EVENTS], SETTINGS[number]
    random.Random(0).shuffle(every)
    rng, history = random.Random(number), ()
    conversation = Conversation(model, setting, rng)
    for lesson in every[number :: len(SETTINGS)]:
        shown = conversation.answered(lesson.before, history) if lesson.before else history
        yield lesson, model.logits(conversation.present(lesson, shown))
        if rng.random() < setting.keep:
            history = conversation.answered(lesson, shown) if len(history) < setting.turns else ()


def prompt_digest(tools: tuple[Tool, ...] = ()) -> str:
    """Changes with the prompt, so that a test can tell when a readout is stale."""
    occasion = Occasion("", OccasionKind.EXTERNAL_MESSAGE, NOW, text="Hello")
    block = Block(NOW, occasion, again=(Item("n1", ItemKind.NOTE, "A fact", NOW),), tools=tools)
    prompt = Compact().render(Present("", "", 0, NOW, "A persona", occasion, blocks=(block,)))
    return hashlib.sha256(repr(prompt).encode()).hexdigest()[:16]


def discriminant(logits: NDArray, labels: NDArray, shrinkage: float = SHRINKAGE) -> tuple[NDArray, NDArray]:
    """Weights and biases on raw logits. Each row sums to zero, since adding to every logit means nothing."""
    centred = (logits - logits.mean(axis=1, keepdims=True)).astype(float)
    means = np.array([centred[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    scatter = np.cov((centred - means[labels]).T)
    scatter += shrinkage * scatter.diagonal().mean() * np.eye(len(scatter))
    middle = means.mean(axis=0)
    rows = np.linalg.solve(scatter, (means - middle).T).T
    return rows, np.log(np.bincount(labels)) - (rows * (means + middle)).sum(axis=1) / 2


def write(model: Model, path: Path, seen: list[tuple[Lesson, NDArray[np.float32]]]) -> None:
    intents = sorted({lesson.intent for lesson, _ in seen})
    labels = np.array([intents.index(lesson.intent) for lesson, _ in seen])
    outputs = [model.vocabulary.tokenize(intent)[0] for intent in intents]
    every = np.array([logits for _, logits in seen])
    inputs = np.sort(np.argsort(-every.mean(axis=0))[:INPUTS])
    logits, fold, right = every[:, inputs], np.arange(len(seen)) % FOLDS, 0
    for number in range(FOLDS):
        rows, bias = discriminant(logits[fold != number], labels[fold != number])
        right += np.sum((logits[fold == number] @ rows.T + bias).argmax(axis=1) == labels[fold == number])
    greedy = np.mean(every[:, outputs].argmax(axis=1) == labels)
    print(f"{len(seen)} lessons: greedy {greedy:.1%} right, readout {right / len(seen):.1%} ({FOLDS}-fold)")

    save(Compact.readouts, path, prompt_digest(), inputs, outputs, *discriminant(logits, labels))


def save(folder: Path, path: Path, prompt: str, inputs: NDArray, outputs: list[int], rows: NDArray, bias: NDArray):
    readout = {"prompt": prompt, "after": OPENING, "inputs": inputs.tolist(), "outputs": outputs}
    readout |= {"weights": rows.round(5).tolist(), "bias": bias.round(5).tolist()}
    name = gguf.GGUFReader(path).fields["general.name"].contents()
    (folder / f"{name}.json").write_text(json.dumps(readout, separators=(",", ":")) + "\n")


def chosen_model(description: str) -> tuple[Model, Path]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model", help="as in cogg.yaml")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    path = fetch(arguments.model, Path()).path
    return Model(path, arguments.threads), path


def main() -> None:
    model, path = chosen_model(__doc__)
    write(model, path, [seen for number in range(len(SETTINGS)) for seen in observe(model, number)])


if __name__ == "__main__":
    main()
