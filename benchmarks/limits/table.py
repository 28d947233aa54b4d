"""Every limit, as docs/limits.md states it, with a way to bring any amount of it."""

import json
from typing import NamedTuple

import cogg
from benchmarks.limits import probes as p
from benchmarks.limits.bench import answered
from benchmarks.limits.probes import AT, Probe
from cogg.kernel.clock import MINUTE

MIB = 2**20


class Limit(NamedTuple):
    name: str
    most: int
    probe: Probe
    far: float = 10  # times the limit, for a third try; 0 where things come one by one
    past: int = 1  # -1 for a least amount


def _many(n: int, **fields: object) -> list[dict[str, object]]:
    return [{"key": f"k{number}", **fields} for number in range(n)]


def _call(tool: str, value: object) -> dict[str, object]:
    return {"tool": tool, "args": {"value": value}}


def _watch(source: str, value: str) -> Probe:
    return lambda b, n: b.subject.watch("Look.", when={source: value, "every": f"{n}s"})


_NULL = '{"kind":"null"}'
_TOKENS = cogg.Usage(output_tokens=2500)

LIMITS = (
    Limit("A message or an event", 4_000_000, lambda b, n: b.subject.message(p.words(n))),
    Limit("A key or a name", 200, lambda b, n: b.subject.submit("Hello.", key="k" * n), 10**5),
    Limit("Occasions that wait in the inbox", 10_000, lambda b, n: b.fill(n, lambda _: b.subject.submit("Hi.")), 0),
    Limit("An attached file", 25 * MIB, lambda b, n: b.subject.submit(attach=[p.png(n)])),
    Limit(
        "Images and recordings in a message",
        10,
        lambda b, n: b.subject.submit(attach=[p.png(99, it) for it in range(n)]),
    ),
    Limit(
        "All files of a message",
        100 * MIB,
        lambda b, n: b.subject.submit(attach=[p.png((n + it) // 5, it) for it in range(5)]),
        1.2,
    ),
    Limit("What a sense says of a file", 200_000, p.observation, 100),
    Limit("Evidence packets", 16, lambda b, n: p.evidence(b, [cogg.packet("p", it) for it in range(n)])),
    Limit("All evidence of a tick", 32 * 1024, p.evidence_bytes, 1000),
    Limit("A note", 4_000, lambda b, n: b.subject.add_note("k", p.words(n)), 10**4),
    Limit("A claim's value", 2_000, lambda b, n: b.subject.claim("a", "b", "x" * (n - 2)), 10**4),
    Limit("Nesting in a claim's value", 16, lambda b, n: b.subject.claim("a", "b", p.nested(n)), 10**4),
    Limit("Results of a recall", 1_000, p.recalled, 10**6),
    Limit("An imported id or speaker", 512, lambda b, n: b.subject.import_turns([p.turn(speaker="x" * n)]), 10**4),
    Limit("A line of an import", 32_000_000, lambda b, n: b.subject.import_file(b.file(p.padded(p.turn(), n)))),
    Limit(
        "An entry of an imported list",
        100_000_000,
        lambda b, n: b.subject.import_file(b.file(b"[%s]" % p.padded(p.turn(), n))),
        2.5,
    ),
    Limit(
        "Values in a line or an entry",
        2_000_000,
        lambda b, n: b.subject.import_file(b.file(p.of_values(p.turn(), "more", n))),
        4,
    ),
    Limit("A line of an export", 64 * MIB, p.export_line, 2),
    Limit("Speech", 200_000, lambda b, n: b.proposes("speech", text=p.words(n)), 100),
    Limit("Notes in a proposal", 256, lambda b, n: b.proposes(notes=_many(n, text="x" * 4000)), 1000),
    Limit("Wakes in a proposal", 64, lambda b, n: b.proposes(wakes=_many(n, kind="after", after="1d")), 1000),
    Limit(
        "Sources of a note, speech or call",
        64,
        lambda b, n: b.proposes("speech", text="Hi.", sources=["m1"] * n),
        10**4,
    ),
    Limit(
        "A tool call's arguments",
        1_000_000,
        lambda b, n: b.proposes("tool_action", action=_call("echo", "x" * (n - 12))),
        100,
    ),
    Limit(
        "Nesting in those arguments",
        32,
        lambda b, n: b.proposes("tool_action", action=_call("echo", p.nested(n - 2))),
        10**4,
    ),
    Limit("A tool's result", 100_000, p.tool_result, 1000),
    Limit(
        "Tool calls that wait for a person",
        100,
        lambda b, n: b.fill(n, lambda it: b.proposes("tool_action", action=_call("guarded", it))),
        0,
    ),
    Limit("Tools of an MCP server", 2_000, p.mcp_tools, 0),
    Limit("A model server's reply", 3 * MIB, lambda b, n: p.served(b, p.padded(p.completion(_NULL), n)), 30),
    Limit(
        "JSON objects in a model's answer",
        200,
        lambda b, n: p.served(b, json.dumps(p.completion(_NULL * n)).encode()),
        500,
    ),
    Limit("A wake's reason", 1_000, lambda b, n: b.subject.add_wake("x" * n, after="1d"), 10**4),
    Limit("A duration", 36_500, lambda b, n: b.subject.add_wake("Look.", after=f"{n}d"), 10**6),
    Limit("Reminders", 1_000, lambda b, n: b.fill(n, lambda it: b.subject.add_wake(f"Look {it}.", after="1d")), 0),
    Limit("A subject's own wakes", 100, p.own_wakes, 0),
    Limit(
        "Watches",
        10_000,
        lambda b, n: b.fill(n, lambda it: b.subject.watch(f"Look {it}.", when={"event": f"e{it}"})),
        0,
    ),
    Limit(
        "Watches on tools",
        32,
        lambda b, n: b.fill(n, lambda it: b.subject.watch(f"Look {it}.", when=_call("echo", it))),
        0,
    ),
    Limit("Entries of a watched folder", 10_000, p.watched_folder, 0),
    Limit("Between checks of a file", 1, _watch("file", "absent"), 0, -1),
    Limit("Between checks of a tool", 10, _watch("tool", "echo"), 0, -1),
    Limit(
        "Phrases of a skill", 32, lambda b, n: b.subject.add_skill("s", "Boil.", family="f", when=["tea"] * n), 10**4
    ),
    Limit("Strata of a trial", 16, p.strata, 10**4),
    Limit("Outcomes of a skill's attempt", 100, p.outcomes, 0),
    Limit("`min_internal_wake_interval_ms`", 30, p.spacing, 0, -5),
    Limit("`max_internal_ticks_per_hour`", 20, p.ticks("max_internal_ticks_per_hour", MINUTE), 0),
    Limit("`max_internal_ticks_per_day`", 200, p.ticks("max_internal_ticks_per_day", MINUTE), 0),
    Limit("`max_tokens_per_hour`", 50_000, p.spending("max_tokens_per_hour", 2500, _TOKENS, MINUTE), 0),
    Limit("`max_tokens_per_day`", 500_000, p.spending("max_tokens_per_day", 2500, _TOKENS, MINUTE), 0),
    Limit("`max_cost_per_day`, self-started", 50, p.spending("max_cost_per_day", 1, cogg.Usage(cost=0.01), MINUTE), 0),
    Limit("`max_recursive_cogg_rounds`", 8, p.rounds),
    Limit("cogg.yaml", 1_000_000, p.config_bytes, 100),
    Limit("A persona", 100_000, p.configured(lambda n: {"subject": {"persona": "x" * n}}), 5),
    Limit("`runtime.max_subjects`", 64, p.configured(lambda n: {"subjects": {f"s{it}": {} for it in range(n)}}), 100),
    Limit("Members of a council", 8, p.configured(p.council), 100),
    Limit(
        "A request's body",
        48 * MIB,
        lambda b, n: answered(b.http.post(f"{AT}/events", content=p.padded({"text": "Hi."}, n))),
        4,
    ),
    Limit("Values in a request's body", 200_000, p.request_values, 10),
    Limit("Rows of a page", 1_000, lambda b, n: answered(b.http.get(f"{AT}/timeline?limit={n}")), 10**20),
    Limit("Open event streams", 256, p.streams, 0),
    Limit("Requests that wait for a tick", 256, p.waiting, 0),
)

# Within every limit of length, and as costly to parse as it can be. It may be accepted or refused.
DENSE: dict[str, Probe] = {
    "Dense JSON as a line of an import": lambda b, _: b.subject.import_file(b.file(b'{"a":%s}' % p.dense(31_000_000))),
    "Dense JSON as an entry of a list": lambda b, _: b.subject.import_file(b.file(b"[%s]" % p.dense(99_000_000))),
    "Dense JSON as a line of an export": lambda b, _: p.export_line(b, 0, lambda _: p.dense(63 * MIB) + b"\n"),
    "Dense JSON as a server's reply": lambda b, _: p.served(b, b'{"choices":%s}' % p.dense(3 * MIB - 20)),
    "Dense JSON as a request's body": lambda b, _: answered(b.http.post(f"{AT}/events", content=p.dense(48 * MIB))),
    "A request with nothing but faults": lambda b, _: answered(
        b.http.post(f"{AT}/turns", content=b'{"turns":[%s0]}' % (b"0," * 199_000))
    ),
    "A proposal with nothing but faults": lambda b, _: b.proposes(notes=[{}] * 2_000_000),
    "Dense YAML as cogg.yaml": lambda b, _: ((b.folder / "cogg.yaml").write_text(f"a: [{'0,' * 499_000}]"), b.open()),
    "Deep YAML as cogg.yaml": lambda b, _: ((b.folder / "cogg.yaml").write_text("[" * 999_000), b.open()),
}
