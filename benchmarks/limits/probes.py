"""The probes that take more than a line. Each brings `n` of something, and raises if that is refused or cut."""

import gzip
import hashlib
import json
import select
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection

import cogg
from benchmarks.limits.bench import Bench, Refused, answered, kept, settled
from cogg.kernel import clock
from tests import mcp_server, mock_server

AT = "/v1/subjects/s"
Probe = Callable[[Bench, int], object]


def words(n: int) -> str:
    """Each word is new to the index, and one wide character makes Python use four bytes for all."""
    return ("🙂" + "".join(f" {number:x}" for number in range(min(n, 800_000))) * (n // 4_000_000 + 1)).ljust(n, "x")[
        :n
    ]


def nested(depth: int) -> object:
    value: object = 0
    for _ in range(depth):
        value = [value]
    return value


def png(size: int, name: int = 0) -> cogg.Attachment:
    return cogg.Attachment(f"{name}.png", b"\x89PNG\r\n\x1a\n%03d" % name + bytes(size - 11))


def dense(size: int) -> bytes:
    """The JSON that takes the most memory for its length."""
    return b"[" + b'{"":0},' * (size // 7 - 1) + b"0]"


def turn(**fields: object) -> dict[str, object]:
    return {"id": "1", "at": "2024-03-01T09:30:00Z", "speaker": "Ada", "text": "Hello."} | fields


def padded(document: object, size: int) -> bytes:
    text = json.dumps(document).encode()
    return text[:-1] + b" " * (size - len(text)) + text[-1:]


def of_values(document: dict[str, object], name: str, n: int) -> bytes:
    """A flat object, with a list that brings it to so many values."""
    pairs, odd = divmod(n - len(document) - 2, 2)
    return json.dumps(document).encode()[:-1] + b',"%s":[%s0]}' % (name.encode(), b'{"":0},' * pairs + b"0," * odd)


def request_values(bench: Bench, n: int) -> None:
    turns, spare = divmod(n - 2, 5)
    rows = [turn(id=str(number)) for number in range(turns)]
    rows[0] |= {f"more{number}": 0 for number in range(spare + 1)}
    answered(bench.http.post(f"{AT}/turns", json={"turns": rows}))


def evidence(bench: Bench, packets: list[cogg.Packet]) -> None:
    occasion = bench.subject.submit("Look.")
    inputs = [packet.model_dump(mode="json") for packet in packets]
    settled(bench.subject.tick({"head": bench.subject.status().head, "occasion": occasion, "inputs": inputs}))


def evidence_bytes(bench: Bench, n: int) -> None:
    frame = len(json.dumps([cogg.packet("p", "").model_dump(mode="json")], separators=(",", ":")))
    evidence(bench, [cogg.packet("p", "x" * (n - frame))])


def observation(bench: Bench, n: int) -> None:
    mind = {"kind": "python", "call": f"{Bench.__module__}:respond"}
    bench.configure(
        {"substrates": ["mind"], "senses": ["eye"]},
        substrates={"mind": mind, "eye": mind | {"capabilities": ["vision"]}},
    )
    bench.answers(lambda given: "x" * n if isinstance(given, cogg.Media) else {"kind": "null"})
    settled((subject := bench.open()).message(attach=[png(99, n % 999)]))
    kept(len(subject.media(1).media[0].observation or ""), n)


def own_wakes(bench: Bench, n: int) -> None:
    bench.fill(n, lambda number: bench.proposes(wakes=[{"kind": "after", "after": "1d", "key": f"k{number}"}]))
    kept(len(bench.subject.wakes()), n)


def rounds(bench: Bench, n: int) -> None:
    def calls(present: cogg.Present) -> object:
        made = present.occasion.result.action.args["value"] if present.occasion.result else 0
        return (
            {"kind": "tool_action", "action": {"tool": "echo", "args": {"value": made + 1}}}
            if made < n
            else {"kind": "null"}
        )

    bench.answers(calls)
    settled(bench.subject.message("Go."))


def tool_result(bench: Bench, n: int) -> None:
    bench.proposes("tool_action", action={"tool": "echo", "args": {"size": n}})
    kept(len(bench.subject.actions(1)[0].result or ""), n)


def outcomes(bench: Bench, n: int) -> None:
    def add(number: int) -> None:
        if not number:
            bench.subject.add_skill("tea", "Boil, then pour.", family="tea")
            bench.subject.begin_attempt("tea")
        bench.subject.record_outcome(bench.subject.skill_attempts("tea").attempts[0].id, "unknown", terminal=False)

    bench.fill(n, add)


def strata(bench: Bench, n: int) -> None:
    bench.subject.add_skill(f"s{n}", f"Count to {n}.", family="tea")
    bench.subject.open_trial(f"s{n}", strata={f"k{number}": 1.0 for number in range(n)})


def recalled(bench: Bench, n: int) -> None:
    bench.subject.import_turns(turn(id=str(number), text=f"Cat {number}.") for number in range(1100))
    kept(len(bench.subject.recall("cat", n).items), n)


def watched_folder(bench: Bench, n: int) -> None:
    (folder := bench.folder / "watched").mkdir(exist_ok=True)
    bench.fill(n, lambda number: (folder / str(number)).touch())
    bench.subject.watch("It has changed.", when={"file": folder}, key=str(n))
    if any(it.failures for it in bench.subject.watches()):
        raise Refused("Its check fails.")


def ticks(limit: str, pause: int) -> Probe:
    def probe(bench: Bench, n: int) -> None:
        bench.only(limit)
        bench.fill(n, lambda _: bench.self_started(pause))

    return probe


def spending(limit: str, step: int, usage: cogg.Usage, pause: int) -> Probe:
    """`n` is reached in calls of `step`."""

    def probe(bench: Bench, n: int) -> None:
        bench.only(limit)
        bench.fill(-(-n // step), lambda _: bench.self_started(pause, usage))

    return probe


def spacing(bench: Bench, n: int) -> None:
    bench.only("min_internal_wake_interval_ms")
    bench.self_started(clock.HOUR)
    bench.self_started(n * clock.SECOND)


def export_line(bench: Bench, n: int, header: Callable[[bytes], bytes] | None = None) -> None:
    bench.subject.submit("Hello.")
    bench.subject.export(file := bench.folder / "export", overwrite=True)
    first, *rest, _ = gzip.decompress(file.read_bytes()).splitlines(keepends=True)
    body = b"".join([header(first) if header else padded(json.loads(first), n - 1) + b"\n", *rest])
    file.write_bytes(gzip.compress(body + json.dumps({"sha256": hashlib.sha256(body).hexdigest()}).encode() + b"\n", 1))
    if problems := cogg.verify_export(file).problems:
        raise Refused(problems[0])


def config_bytes(bench: Bench, n: int) -> None:
    bench.configure()
    text = (bench.folder / "cogg.yaml").read_bytes()
    (bench.folder / "cogg.yaml").write_bytes(text.ljust(n, b"#"))
    bench.open()


def configured(sections: Callable[[int], dict[str, object]]) -> Probe:
    def probe(bench: Bench, n: int) -> None:
        bench.configure(**sections(n))
        bench.open()

    return probe


def council(n: int) -> dict[str, object]:
    names = [f"m{number}" for number in range(n)]
    members = {"council": {"members": dict.fromkeys(names, "reasoner")}}
    return {"subject": members, "substrates": {name: {"kind": "python", "call": "a:b"} for name in names}}


def served(bench: Bench, reply: bytes) -> None:
    with mock_server.MockServer(lambda exchange: exchange.send(200, reply)) as server:
        model = {"kind": "openai", "base_url": f"{server.url}/v1", "model": "mock", "max_output_tokens": 1024}
        bench.configure({"tools": {}}, substrates={"mind": model})
        subject = bench.open()
        for waiting in subject.inbox():
            subject.drop(waiting.id)
        settled(subject.message("Hello."))


def completion(text: str) -> dict[str, object]:
    return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}


def mcp_tools(bench: Bench, n: int) -> None:
    server = mcp_server.entry(bench.folder, "--extra", str(n - len(mcp_server.TOOLS)), start_timeout="2m")
    bench.configure({"tools": {"log.*": "allow"}}, tools={"log": server})
    if len(bench.open().tools()) < n:
        raise Refused("The server is not used.")


def streams(bench: Bench, n: int) -> None:
    bench.fill(n, lambda _: answered(bench.enter_context(bench.http.stream("GET", f"{AT}/events"))))


def waiting(bench: Bench, n: int) -> None:
    """Each request waits for the tick lock, which is held here."""

    def add(number: int) -> None:
        if not number:
            bench.enter_context(bench.subject._core.tick_lock())
        line = bench.enter_context(closing(HTTPConnection("127.0.0.1", bench.http.base_url.port)))
        line.request("POST", f"{AT}/messages", b'{"text":"Hello."}', dict(bench.http.headers))
        for _ in range(6000):
            if select.select([line.sock], [], [], 0.01)[0]:
                raise Refused(json.load(line.getresponse())["error"]["message"])
            with suppress(cogg.ConfigError):  # until it is stored
                bench.subject.outcome(str(number + 1))
                return
        raise AssertionError("the request was neither stored nor refused")

    bench.fill(n, add)
