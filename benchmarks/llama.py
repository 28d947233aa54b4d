"""The llama substrate against stock llama-cpp-python: a hot tick, a restart, and four subjects on one model.

cogg is timed through `subject.message()`, so its side includes the present, the commit and the fsync. Stock is
`create_chat_completion` at temperature 0 on the same build, file and threads, given the prompt and schema that
cogg's substrate was given a moment before. It keeps its own prefix cache. The two take turns, tick by tick.

So that both do the same work, stock's schema offers only the intent that cogg's readout chose, and its answer is cut
where it would be longer than cogg's.
"""

import argparse
import contextlib
import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from unittest import mock

import llama_cpp
import psutil
import yaml

import cogg
from benchmarks.report import row, target
from cogg.kernel.failures import CoggError
from cogg.kernel.seam.present import Present
from cogg.kernel.seam.substrate import Answer
from cogg.substrates.dialects.compact import Compact
from cogg.substrates.llama.files import fetch
from cogg.substrates.llama.pool import Pool
from cogg.substrates.llama.substrate import LlamaSubstrate

WINDOW = 4096
DIALECT = Compact()
CONVERSATION = (
    "Good morning!",
    "My sister Ines is visiting from Porto next month. Keep that in mind.",
    "What is a good thing to cook for four people on a weeknight?",
    "Remind me in 25 minutes to take the bread out of the oven.",
    "Why does bread need to rest before you cut it?",
    "I'm allergic to walnuts, please remember that.",
    "Where is my sister visiting from?",
    "Thanks, that's helpful.",
    "Can you explain in a sentence what a sourdough starter is?",
    "Remember that the spare key is with the neighbour at number 12.",
    "Set a reminder for 6pm to water the tomatoes",
    "How far away is the Moon?",
    "I had a long day and the train was late again.",
    "What am I allergic to?",
    "Which reminders do I have?",
    "Give me a name for a small grey rabbit.",
    "My dentist is Dr Okafor on Mill Lane. Note it down.",
    "Cancel the tomato reminder.",
    "Who wrote Pride and Prejudice?",
    "Who has the spare key?",
    "What time is it?",
    "Any tips for sleeping better?",
    "Remind me tomorrow at 8am to put the bins out",
    "I started learning the cello last week.",
    "How do you say thank you in Portuguese?",
    "What's the name of my dentist?",
    "Tell me something interesting about octopuses.",
    "What instrument am I learning?",
    "Is it better to run in the morning or in the evening?",
    "That's all for today. Good night!",
)
ROLES = {"cook": "a cook", "tutor": "a maths tutor", "coach": "a running coach", "clerk": "an office assistant"}


@dataclass(frozen=True)
class Tick:
    seconds: float
    present: Present
    answer: Answer
    intent: str


class Cogg:
    def __init__(self, folder: Path, model: Path, threads: int, personas: dict[str, str]) -> None:
        substrate = {"kind": "llama", "model": str(model), "threads": threads, "context_size": WINDOW}
        config = {
            "runtime": {"data_dir": "data", "orchestrator": "direct"},
            "substrates": {"local": substrate},
            "subjects": {name: {"persona": persona, "substrates": ["local"]} for name, persona in personas.items()},
        }
        folder.mkdir(exist_ok=True)
        (folder / "cogg.yaml").write_text(yaml.safe_dump(config))
        self.runtime = cogg.open(folder / "cogg.yaml")

    def tick(self, subject: str, text: str, *, idle_work: bool = True) -> Tick:
        respond, calls = LlamaSubstrate.respond, []

        def recording(substrate, present, call):
            calls.append((present, respond(substrate, present, call)))
            return calls[-1][1]

        with contextlib.ExitStack() as patches:
            patches.enter_context(mock.patch.object(LlamaSubstrate, "respond", recording))
            expand = patches.enter_context(mock.patch.object(Compact, "expand", wraps=DIALECT.expand))
            if not idle_work:
                patches.enter_context(mock.patch.object(Pool, "prefill"))
            start = time.perf_counter()
            result = self.runtime.subject(subject).message(text)
            seconds = time.perf_counter() - start
        assert result.status == "committed", result
        while idle_work and _children_compute():  # so that it does not run during the other side's turn
            pass
        return Tick(seconds, *calls[-1], expand.call_args.args[0]["intent"])


def _children_compute() -> bool:
    children = psutil.Process().children()
    before = sum(child.cpu_times().user for child in children)
    time.sleep(0.15)
    return sum(child.cpu_times().user for child in children) > before


def unbounded(schema: dict) -> dict:
    """Stock crashes on a `maxLength` above 256, and is faster with none."""
    return json.loads(json.dumps(schema), object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k != "maxLength"})


class Stock:
    def __init__(self, model: Path, threads: int) -> None:
        self.llama = llama_cpp.Llama(
            str(model), n_ctx=WINDOW, n_threads=threads, n_threads_batch=threads, verbose=False
        )

    def tick(self, like: Tick) -> tuple[float, bool]:
        """The seconds that it took, and whether its answer was cogg's."""
        messages = [{"role": turn.role, "content": turn.content} for turn in DIALECT.render(like.present)]
        schema = unbounded(DIALECT.schema(like.present))
        schema["anyOf"] = [form for form in schema["anyOf"] if form["properties"]["intent"]["enum"] == [like.intent]]
        form = {"type": "json_object", "schema": schema}
        limit = like.answer.usage.output_tokens + 2
        start = time.perf_counter()
        reply = self.llama.create_chat_completion(messages, temperature=0, max_tokens=limit, response_format=form)
        seconds = time.perf_counter() - start
        assert reply["usage"]["prompt_tokens"] == like.answer.usage.prompt_tokens
        try:
            outcome = DIALECT.expand(json.loads(reply["choices"][0]["message"]["content"]), like.present)
        except (CoggError, ValueError):
            outcome = None
        return seconds, outcome == like.answer.outcome


def compare(name: str, ours: Sequence[float], stock: Sequence[float], least: float | None = None) -> None:
    label = f"{name}: {1000 * fmean(ours):.0f} ms, stock {1000 * fmean(stock):.0f}"
    if least:
        target(label, fmean(stock) / fmean(ours), least=least)
    else:
        row(label, f"{fmean(stock) / fmean(ours):.2f}×")


def hot(folder: Path, model: Path, threads: int) -> None:
    personas = {"physalia": "You are Physalia, a friendly household assistant."}
    paced, rushed = (Cogg(folder / name, model, threads, personas) for name in ("paced", "rushed"))
    stock, turns = Stock(model, threads), []
    with paced.runtime, rushed.runtime:
        for text in ("Hello.", *CONVERSATION):
            tick = paced.tick("physalia", text)
            turns.append((tick.seconds, *stock.tick(tick), rushed.tick("physalia", text, idle_work=False).seconds))
    ours, theirs, equal, unaided = map(list, zip(*turns[1:], strict=True))  # the first turn is cold
    compare("hot tick", ours, theirs, 2)
    compare("  with no idle prefill", unaided, theirs, 1.4)
    row("  equal answers", f"{sum(equal)} of {len(equal)}")
    if same := [turn for turn in turns[1:] if turn[2]]:
        compare("  those turns alone", [turn[0] for turn in same], [turn[1] for turn in same])


def restart(folder: Path, model: Path, threads: int) -> None:
    """Both sides load the model from the page cache. Only cogg also starts a process and imports llama.cpp."""
    shelves = (f"Shelf {number} holds box {number * 37 % 101} of the archive." for number in range(1, 101))
    personas = {"physalia": f"You are Physalia, an archivist. {' '.join(shelves)}"}
    before = Cogg(folder, model, threads, personas)
    with before.runtime:
        before.tick("physalia", CONVERSATION[0])

    start = time.perf_counter()
    after = Cogg(folder, model, threads, personas)
    opening = time.perf_counter() - start
    with after.runtime:
        tick = after.tick("physalia", CONVERSATION[1])
    start = time.perf_counter()
    stock = Stock(model, threads)
    loading = time.perf_counter() - start
    seconds, equal = stock.tick(tick)
    usage = tick.answer.usage
    compare("first tick after a restart", [opening + tick.seconds], [loading + seconds], 5)
    row("  tokens reused", f"{usage.cached_tokens} of {usage.prompt_tokens}, {usage.continuation}")
    row("  equal answers", f"{int(equal)} of 1")


def subjects(folder: Path, model: Path, threads: int) -> None:
    """Each stock side is one `Llama`: as it comes, and with the state cache that it offers for this case."""
    ours = Cogg(folder, model, threads, {name: f"You are {role}." for name, role in ROLES.items()})
    plain, caching = Stock(model, threads), Stock(model, threads)
    caching.llama.set_cache(llama_cpp.LlamaRAMCache(8 * 2**30))
    turns = []
    with ours.runtime:
        for name in ROLES:
            caching.tick(ours.tick(name, "Hello."))
        for name, text in zip(ROLES, CONVERSATION[1:], strict=False):
            tick = ours.tick(name, text)
            turns.append((tick.seconds, *plain.tick(tick), caching.tick(tick)[0]))
        regions = [region for child in psutil.Process().children() for region in child.memory_maps()]
        copies = sum(region.size for region in regions if region.path == str(model)) / model.stat().st_size
    seconds, theirs, equal, cached = map(list, zip(*turns, strict=True))
    compare("four subjects in turn", seconds, theirs, 3)
    compare("  stock with LlamaRAMCache", seconds, cached)
    row("  equal answers", f"{sum(equal)} of {len(equal)}")
    target("  copies of the weights in memory", copies, most=1, unit="")


def main() -> None:
    parts = {part.__name__: part for part in (hot, restart, subjects)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", choices=["135M", "360M"], action="append", help="default: both")
    parser.add_argument("--part", choices=parts, action="append", help="default: all")
    parser.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False), help="for both sides")
    options = parser.parse_args()
    for size in options.model or ["135M", "360M"]:
        model = fetch(f"hf://HuggingFaceTB/SmolLM2-{size}-Instruct", Path()).path
        print(f"\nSmolLM2-{size} Q8_0, threads: {options.threads}")
        for part in options.part or parts:
            with tempfile.TemporaryDirectory() as folder:
                parts[part](Path(folder), model, options.threads)


if __name__ == "__main__":
    main()
