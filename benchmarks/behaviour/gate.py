"""Fit the gate that decides whether a model calls a tool: `python -m benchmarks.behaviour.gate MODEL`.

It is a discriminant like the readout, and is asked first, but only when a tool is on offer. The lessons' tools are
dealt into kits of several sizes. Each kit hears its own lessons, calls of tools that it lacks, and ordinary messages.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.behaviour import fit
from benchmarks.behaviour.fit import NOW, Conversation, Lesson
from benchmarks.behaviour.model import Model
from benchmarks.behaviour.toolkits import entries, tool_of
from cogg.kernel.seam.present import ActionResult, Block, Occasion, OccasionKind
from cogg.kernel.seam.proposal import Proposal
from cogg.kernel.seam.tools import ActionState, Tool
from cogg.substrates.dialects import calls
from cogg.substrates.dialects.compact import Compact

SIZES = (1, 3, 8, 1, 2, 6, 4, 1, 2, 4)
ORDINARY, FOREIGN = 14, 4  # messages for each kit
KEEP, TURNS = 0.15, 6
SHRINKAGE = 2
FOLDER = Compact.readouts / "gates"


def kits() -> list[list[dict]]:
    listed = entries("tool_lessons")
    random.Random(0).shuffle(listed)
    dealt = iter(listed)
    return [[next(dealt) for _ in range(size)] for size in SIZES]


def lessons(kit: list[dict], rng: random.Random) -> list[Lesson]:
    foreign = [said for entry in entries("tool_lessons") if entry not in kit for said in entry["calls"]]
    ordinary = [lesson for lesson in fit.lessons() if lesson.intent != "unable" and not lesson.before]
    wakes = [lesson for lesson in fit.EVENTS if lesson.kind is OccasionKind.SCHEDULED_WAKE]
    found = [
        *(Lesson(calls.INTENT, said) for entry in kit for said in entry["calls"]),
        *(Lesson(calls.INTENT, entry["calls"][0], kind=OccasionKind.SCHEDULED_WAKE) for entry in kit[:2]),
        *(Lesson("other", said) for entry in kit for said in entry["others"]),
        *(Lesson("unable", said) for said in rng.sample(foreign, FOREIGN)),
        *rng.sample(ordinary, ORDINARY),
        rng.choice(wakes),
    ]
    rng.shuffle(found)
    return found


def reported(history: tuple[Block, ...]) -> tuple[Block, ...]:
    """The history, with a result for the call that it ends in."""
    if not history or not (action := history[-1].answer.action):
        return history
    asked = history[-1].occasion
    result = ActionResult(action, ActionState.SUCCEEDED, asked.text or asked.reason, 1)
    occasion = Occasion("", OccasionKind.TOOL_RESULT, NOW, text="Done.", result=result)
    return (*history, Block(NOW, occasion, answer=Proposal(kind="speech", text="Done.")))


def observe(model: Model) -> Iterator[tuple[int, Lesson, NDArray[np.float32]]]:
    """The kit and the logits of each lesson for which a tool is on offer."""
    for number, kit in enumerate(kits()):
        setting, rng, history = fit.SETTINGS[number // 2], random.Random(number), ()
        conversation = Conversation(model, replace(setting, restarted=False), rng, tuple(map(tool_of, kit)))
        for lesson in lessons(kit, rng):
            if calls.forms(present := conversation.present(lesson, history)):
                yield number, lesson, model.logits(present)
            if lesson.intent != "other" and number % 3 and rng.random() < KEEP:
                history = reported(conversation.answered(lesson, history)) if len(history) < TURNS else ()


def prompt_digest() -> str:
    return fit.prompt_digest((Tool("hello", "Say hello.", {"properties": {"name": {}}}),))


def write(model: Model, path: Path, seen: list[tuple[int, Lesson, NDArray[np.float32]]]) -> None:
    kit, every = np.array([number for number, _, _ in seen]), np.array([logits for _, _, logits in seen])
    labels = np.array([int(lesson.intent != calls.INTENT) for _, lesson, _ in seen])
    inputs = np.sort(np.argsort(-every.mean(axis=0))[: fit.INPUTS])
    logits, called = every[:, inputs], np.zeros(len(seen), bool)
    for number in set(kit):
        rows, bias = fit.discriminant(logits[kit != number], labels[kit != number], SHRINKAGE)
        called[kit == number] = (logits[kit == number] @ rows.T + bias).argmax(axis=1) == 0
    for label, kind in enumerate(("requests", "other messages")):
        print(f"With each kit left out in turn, it calls for {called[labels == label].sum()}", end=" ")
        print(f"of {np.sum(labels == label)} {kind}")
    outputs = [model.vocabulary.tokenize(intent)[0] for intent in (calls.INTENT, "chat")]
    fit.save(FOLDER, path, prompt_digest(), inputs, outputs, *fit.discriminant(logits, labels, SHRINKAGE))


def main() -> None:
    model, path = fit.chosen_model(__doc__)
    write(model, path, list(observe(model)))


if __name__ == "__main__":
    main()
