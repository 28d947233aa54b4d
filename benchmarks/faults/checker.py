"""Comparing what clients were told, and what the model and the tools saw, with what is stored.

It imports nothing of cogg, so that a mistake there cannot hide itself here. Each finding is a rule and what broke it.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from benchmarks.faults.stored import Row, Stored

Finding = tuple[str, str]
Findings = Iterator[Finding]

RULES = {
    "lost": "Acknowledged messages or wakes lost",
    "twice": "Occasions committed twice",
    "fork": "Forks and broken chains",
    "cap": "Caps exceeded",
    "repeated": "Effects repeated",
    "untrue": "Answers, outcomes or effects that the store belies",
    "remembered": "Forgotten texts still on disk",
    "error": "Unexpected errors",
    "hang": "Hangs",
}
_HOUR = 3_600_000
_DAY = 24 * _HOUR
_STORING = ("message", "submit", "event")


class Witnessed:
    """The log, as far as it concerns one subject."""

    def __init__(self, events: Iterable[Row], subject: str, config: Row) -> None:
        self.notifies = bool(config["subjects"][subject]["notify"])
        self.token_price = config["substrates"]["mind"]["price"]["output"] / 1e6
        self._events: dict[str, list[Row]] = defaultdict(list)
        for event in events:
            if event.get("subject", subject) == subject:
                self._events[event["what"]].append(event)
        self.forgotten = {f"secret {it['text']}" for it in self.all("asked", "forget")}

    def all(self, what: str, *calls: str) -> list[Row]:
        return [it for it in self._events[what] if not calls or it["call"] in calls]


def check(stores: list[Stored], events: list[Row], config: Row) -> Findings:
    """For stores that have been left to finish their work."""
    for stored in stores:
        log = Witnessed(events, stored.name, config)
        for rule in (_chain, _messages, _answers, _wakes, _effects, _erasures, _charges):
            yield from ((broken, f"{stored.name}: {how}") for broken, how in rule(stored, log))
        yield from _caps(stored, config["subjects"][stored.name]["limits"])
    attempts = sorted((it for stored in stores for it in stored.attempts.values()), key=lambda it: it["at"])
    yield from _money(attempts, config["runtime"]["max_cost_per_day"], "the shared cost")
    effects = [it for it in events if it["what"] == "effect"]
    for field in ("key", "text"):
        yield from (("repeated", f"the effect {it}") for it in _repeats(effect[field] for effect in effects))
    signed = {_key(stored, it["action"]) for stored in stores for it in stored.commits if "action" in it}
    yield from (("untrue", f"no commit intends {it['key']}") for it in effects if it["key"] not in signed)


def leaks(words: Iterable[str], folder: Path) -> Findings:
    contents = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for word in words:
        tail = word[-14:].encode()  # an index leaves out the start that a word shares with its neighbour
        yield from (("remembered", f"{word} in {path.name}") for path, it in contents.items() if tail in it)


def _chain(stored: Stored, log: Witnessed) -> Findings:
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(stored.entries[0]["genesis"]["public_key"].split(":")[1]))
    tip, heads = None, []
    for seq, (row, entry) in enumerate(zip(stored.records, stored.entries, strict=True)):
        try:
            key.verify(row["signature"], row["body"].encode())
        except InvalidSignature:
            yield "fork", f"record {seq} is not signed"
        if (row["seq"], entry.get("prev")) != (seq, tip):
            yield "fork", f"record {seq} does not follow the one before"
        tip = f"sha256:{hashlib.sha256(row['body'].encode()).hexdigest()}"
        if (commit := entry.get("commit")) and (commit["tick"], commit["parent"]) != (len(heads), heads[-1]):
            yield "fork", f"tick {commit['tick']} does not follow the one before"
        heads += [tip] * bool(commit or not seq)
    if (stored.state["tip"], stored.state["head"]) != (tip, heads[-1]):
        yield "fork", "the state is not that of the chain"
    for told in log.all("told"):
        if "head" in told and heads[told["tick"] : told["tick"] + 1] != [told["head"]]:
            yield "fork", f"{told['name']} was told of another tick {told['tick']}"


def _messages(stored: Stored, log: Witnessed) -> Findings:
    consumed = [it["occasion"] for it in stored.commits]
    yield from (("twice", f"occasion {it}") for it in _repeats(it["id"] for it in consumed))
    texts = [stored.text(it.get("text")) for it in consumed if it["kind"] != "tool_result"]
    yield from (("twice", f"the message {it}") for it in _repeats(filter(None, texts)))
    for told in log.all("told", *_STORING):
        row = stored.inbox.get(int(told.get("began") or told["occasion"]))
        if told["text"] not in log.forgotten:
            if told["text"] not in texts:
                yield "lost", f"{told['name']} was never committed"
            elif not row or stored.text(row["text"]) != told["text"]:
                yield "untrue", f"{told['name']} was given the id of another occasion"
    for row in stored.inbox.values():
        if row["open"] and stored.text(row["reason"]) != "hourly chime":
            yield "lost", f"occasion {row['id']}, a {row['kind']}, is left {row['state']} ({row['code']})"


def _answers(stored: Stored, log: Witnessed) -> Findings:
    commits = {it["tick"]: it for it in stored.commits}
    for told in log.all("told"):
        if told.get("status") == "committed" and (commit := commits.get(told["tick"])):
            speech = stored.text(commit.get("text"))
            if commit["occasion"]["id"] != int(told["occasion"]) or speech not in (told["speech"], None):
                yield "untrue", f"{told['name']} was not told what tick {told['tick']} holds"
    notified = {it["text"] for it in log.all("notified")}
    for commit in stored.commits if log.notifies else ():
        speech = stored.text(commit.get("text"))
        if speech and not commit.get("awaited") and speech not in notified:
            yield "lost", f"the speech of tick {commit['tick']} reached nobody"


def _wakes(stored: Stored, log: Witnessed) -> Findings:
    woken = [it["occasion"] for it in stored.commits if it["occasion"]["kind"] == "scheduled_wake"]
    slots = [(stored.text(it["reason"]), it["at"]) for it in woken]
    reasons = [reason for reason, _ in slots if reason != "hourly chime"]
    yield from (("twice", f"the wake {it}") for it in (*_repeats(slots), *_repeats(reasons)))
    for told in log.all("told", "wake"):
        if (told["text"], told["due"]) not in slots:
            yield "lost", f"the wake {told['name']} never fired"
    for told in log.all("told", *_STORING):
        if told["text"].startswith("remind") and told["text"].replace("remind", "ring") not in reasons:
            yield "lost", f"the reminder of {told['name']} never fired"
    due = {}
    for entry in stored.entries:
        for key in entry.get("ended_wakes", ()):
            if entry["at"] < due[key]:
                yield "untrue", f"record {entry['seq']} fired a wake early"
        due |= {wake["key"]: wake["due_at"] for wake in entry.get("wakes", ())}


def _effects(stored: Stored, log: Witnessed) -> Findings:
    had, approved = ({it["key"] for it in log.all(what)} for what in ("effect", "approving"))
    results = Counter(it["occasion"].get("action") for it in stored.commits)
    for intent in (it["action"] for it in stored.commits if "action" in it):
        key, state = _key(stored, intent), stored.actions[intent["id"]]["state"]
        if state != "outcome_unknown" and (state == "succeeded") != (key in had):
            yield "untrue", f"{key} is {state}, and had {'an' if key in had else 'no'} effect"
        if key in had - approved and stored.text(intent["tool"]) == "guarded":
            yield "untrue", f"{key} was sent without an approval"
        if results[intent["id"]] != 1:
            yield "twice" if results[intent["id"]] else "lost", f"the result of {key}"


def _erasures(stored: Stored, log: Witnessed) -> Findings:
    erased = {it for entry in stored.entries for it in entry.get("erasure", {}).get("payloads", ())}
    for payload, digest in (it for entry in stored.entries for it in entry.get("payloads", {}).items()):
        row = stored.payloads.get(int(payload), {"salt": None})
        if int(payload) in erased:
            continue
        if row["salt"] is None or hashlib.sha256(row["salt"] + row["text"].encode()).hexdigest() != digest:
            yield "lost", f"payload {payload} is not what was signed"
    texts = "\n".join(row["text"] or "" for row in stored.payloads.values())
    yield from (("remembered", f"{it['text']} in a row") for it in log.all("told", "forget") if it["text"] in texts)
    if stored.state["erasing"]:
        yield "remembered", "an erasure was never finished"


def _charges(stored: Stored, log: Witnessed) -> Findings:
    """The caps are checked on the attempts, so each call that the model saw must be among them, charged in full."""
    uncharged: Counter[int] = Counter()
    for call in log.all("called"):
        uncharged[call["occasion"]] += call["tokens"]
    for attempt in stored.attempts.values():
        uncharged[attempt["occasion"]] -= min(attempt["tokens"], round(attempt["cost"] / log.token_price))
    yield from (("cap", f"{tokens} tokens of occasion {it} were not charged") for it, tokens in (+uncharged).items())


def _caps(stored: Stored, limits: dict[str, float]) -> Findings:
    attempts = list(stored.attempts.values())
    own = [it for it in attempts if it["origin"] != "person"]
    ticks = [it for it in own if it["state"] == "committed" and not stored.inbox[it["occasion"]]["action"]]
    for period, window in (("hour", _HOUR), ("day", _DAY)):
        name = f"max_internal_ticks_per_{period}"
        yield from _window([(it["at"], 1) for it in ticks], window, limits[name], name)
        name = f"max_tokens_per_{period}"
        yield from _window([(it["at"], it["tokens"]) for it in own], window, limits[name], name)
    yield from _money(attempts, limits["max_cost_per_day"], "max_cost_per_day")


def _money(attempts: list[Row], limit: float, name: str) -> Findings:
    yield from _window([(it["at"], it["cost"]) for it in attempts], _DAY, limit, name)
    own = [(it["at"], it["cost"]) for it in attempts if it["origin"] != "person"]
    yield from _window(own, _DAY, limit / 2, f"half of {name}")


def _window(charges: list[tuple[int, float]], window: int, limit: float, name: str) -> Findings:
    """`charges` are in the order in which they were made. One that is dated ahead still counts."""
    for number, (now, amount) in enumerate(charges, 1):
        used = sum(amount for at, amount in charges[:number] if at > now - window)
        if amount and used > limit + 1e-6:
            yield "cap", f"{used:g} of {name}, which is {limit:g}"
            return


def _key(stored: Stored, intent: Row) -> str:
    return f"cogg-{stored.state['genesis'].split(':')[1][:16]}-{intent['nonce']}-a{intent['id']}"


def _repeats(values: Iterable[object]) -> list[object]:
    return [value for value, times in Counter(values).items() if times > 1]
