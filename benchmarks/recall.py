"""Evidence recall@10 on labelled conversations, beside plain BM25 and plain cosine.

    python -m benchmarks.recall FOLDER

The folder holds pairs of files: `NAME.turns.jsonl`, as `cogg import` reads it, and `NAME.questions.jsonl`, whose rows
have a `question` and the ids of its `evidence`. It needs the `semantic` extra.
"""

import json
import re
import sqlite3
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks import report
from benchmarks.reader import in_a_tick, opened
from cogg.substrates.minilm import MiniLM

K = 10
TARGETS = {"cogg": 78, "cogg with embeddings": 84}


def bm25(turns, questions):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, text, tokenize=porter)")
        rows = [(turn["id"], f"{turn['speaker']}: {turn['text']}") for turn in turns]
        database.executemany("INSERT INTO turns VALUES (?, ?)", rows)
        best = "SELECT id FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?"
        queries = (" OR ".join(f'"{word}"' for word in re.findall(r"\w+", question)) for question in questions)
        return [[row[0] for row in database.execute(best, (query, K))] for query in queries]


def cosine(model, turns, questions):
    vectors = np.array([model.vector(f"{turn['speaker']}: {turn['text']}") for turn in turns])
    return [[turns[place]["id"] for place in np.argsort(-vectors @ model.vector(text))[:K]] for text in questions]


def answers(model, turns, questions):
    def ids(items):
        return [item.source_id for item in items]

    yield "plain BM25", bm25(turns, questions)
    yield "plain cosine", cosine(model, turns, questions)
    with tempfile.TemporaryDirectory() as folder:
        with opened(Path(folder), semantic=False) as runtime:
            runtime.subject().import_turns(turns)
            yield "cogg within a tick", [ids(in_a_tick(runtime, text, K)) for text in questions]
            yield "cogg", [ids(runtime.subject().recall(text, K).items) for text in questions]
        with opened(Path(folder), semantic=True) as runtime:
            yield "cogg with embeddings", [ids(runtime.subject().recall(text, K).items) for text in questions]


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def main(folder):
    model, shares = MiniLM(), defaultdict(dict)
    for path in sorted(Path(folder).glob("*.turns.jsonl")):
        name = path.name.removesuffix(".turns.jsonl")
        questions = [row for row in rows_of(path.with_name(f"{name}.questions.jsonl")) if row["evidence"]]
        evidence = [set(row["evidence"]) for row in questions]
        for method, found in answers(model, rows_of(path), [row["question"] for row in questions]):
            pairs = zip(evidence, found, strict=True)
            shares[method][name] = [100 * len(wanted.intersection(ids)) / len(wanted) for wanted, ids in pairs]
    if not shares:
        sys.exit(f"{folder} has no NAME.turns.jsonl.")
    report.row("method (and each conversation)", "mean over all questions")
    for method, by_name in shares.items():
        overall = mean(share for each in by_name.values() for share in each)
        name = f"{method} ({' '.join(f'{mean(each):.0f}' for each in by_name.values())})"
        if method in TARGETS:
            report.target(name, overall, least=TARGETS[method], unit="%")
        else:
            report.row(name, f"{overall:.2f}%")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
