"""How often a model in the compact dialect uses tools rightly: `python -m benchmarks.behaviour.tools`."""

import argparse
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

import cogg
from benchmarks.behaviour.__main__ import PERSONA, STARTER
from benchmarks.behaviour.cases import has
from benchmarks.behaviour.toolkits import entries
from benchmarks.report import row

TURNS = 7  # that one subject hears
TYPES = {"string": "str", "number": "float", "integer": "int"}


def source(entry: dict) -> str:
    """The tool as a function, which returns what the benchmark has left for it."""
    parameters = [
        f"{name.rstrip('?')}: {f'Literal{kind}' if isinstance(kind, list) else TYPES[kind]}{' = 1' * ('?' in name)}"
        for name, kind in entry["args"].items()
    ]
    return f"def {entry['name']}({', '.join(parameters)}):\n    {entry['about']!r}\n    return RESULT.read_text()\n"


def configure(folder: Path, listed: list[dict], subjects: int, model: str, threads: int | None) -> Path:
    head = "from pathlib import Path\nfrom typing import Literal\nRESULT = Path(__file__).with_name('result')\n"
    (folder / "kit.py").write_text(head + "".join(map(source, listed)))
    subject = {"persona": PERSONA, "tools": {entry["name"]: "allow" for entry in listed}}
    config = {
        "runtime": {"data_dir": "data", "orchestrator": "direct"},
        "substrates": {"model": {"kind": "llama", "model": model, "threads": threads, "checkpoint": False}},
        "tools": {entry["name"]: {"kind": "python", "call": f"kit:{entry['name']}"} for entry in listed},
        "subjects": {f"s{number}": dict(subject) for number in range(subjects)},
    }
    (path := folder / "cogg.yaml").write_text(json.dumps(config))
    return path


def play(subject, folder: Path, tool: str | None, case: list[str]) -> dict[str, bool]:
    said, args, returned, says = case
    (folder / "result").write_text(returned)
    before = subject.actions(1)
    speech = subject.message(said).speech or ""
    made = None if subject.actions(1) == before else subject.actions(1)[0]
    if tool is None:
        return {f"no call for {args}": made is None}
    called = bool(made and made.tool == tool)
    fits = called and has(args, json.dumps(made.args, sort_keys=True, separators=(",", ":")))
    told = fits and has(says, speech)
    return {
        "calls the right tool": called,
        "  with the right arguments": fits,
        "  and tells the result": told,
        "  in its own words, not as a quotation": told and "It returned:" not in speech,
        "calls another tool in its place": bool(made) and not called,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=STARTER)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    listed = entries("tool_cases")
    cases = [(entry["name"], case) for entry in listed for case in entry["calls"]]
    for kind, about in {"others": "a message that shares words with a tool", "small_talk": "other talk"}.items():
        cases += [(None, [said, about, "", ""]) for entry in listed for said in entry.get(kind, ())]
    random.Random(0).shuffle(cases)
    right, tried = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        config = configure(Path(folder), listed, len(cases) // TURNS + 1, arguments.model, arguments.threads)
        with cogg.open(config) as runtime:
            for number, (tool, case) in enumerate(cases):
                scored = play(runtime.subject(f"s{number // TURNS}"), Path(folder), tool, case)
                right.update(name for name, passed in scored.items() if passed)
                tried.update(scored.keys())
    for name in sorted(tried, key=lambda name: name.startswith("no call")):
        row(name, f"{right[name]} of {tried[name]}")


if __name__ == "__main__":
    main()
