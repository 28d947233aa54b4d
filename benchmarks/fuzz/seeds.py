"""Sound inputs for the fuzzer to start from."""

import json

import cogg


def _lines(*values: object) -> list[bytes]:
    return [json.dumps(value).encode() for value in values]


_CLAIM = {"subject": "ada", "predicate": "city", "value": "York", "by": "bob", "valid_from": "2020-01-01T00:00"}
_MORE = {"valid_until": "2031-01-01", "contexts": ["home"], "stance": "reject", "mode": "stated", "confidence": 0.5}
PROPOSALS = _lines(
    {"kind": "speech", "text": "Hello.", "sources": ["m1"], "uncertainties": ["Who?"], "cancel_wakes": ["tea"]},
    {"kind": "memory_update", "notes": [{"key": "a", "text": "In York.", "claim": _CLAIM | _MORE, "any_of": ["m1"]}]},
    {
        "kind": "null",
        "notes": [{"key": "t", "type": "task", "text": "Pay.", "due": "2031-01-31T17:00", "closed": False}],
    },
    {"kind": "reflection", "text": "Hm.", "notes": [{"key": "p", "type": "procedure", "text": "Boil, then pour."}]},
    {"kind": "wait", "wakes": [{"kind": "after", "after": "1h30m", "key": "tea", "reason": "Tea", "reminder": True}]},
    {"kind": "wait", "wakes": [{"kind": "at", "at": "2031-03-01T09:00+02:00", "urgency": 0.5}, {"kind": "indefinite"}]},
    {"kind": "wait", "wakes": [{"kind": "cron", "cron": "0 9 * * 1-5", "unless": {"event": "ok", "within": "1h"}}]},
    {"kind": "wait", "wakes": [{"kind": "on_recognition", "when": {"note": "a", "ops": ["changed"]}, "repeat": True}]},
    {
        "kind": "wait",
        "wakes": [{"kind": "on_external_event", "when": {"tool": "echo", "args": {"s": "a"}, "every": "9m"}}],
    },
    {"kind": "tool_action", "action": {"tool": "echo", "args": {"s": "a b", "sep": None}, "sources": ["m1"]}},
    {"kind": "self_update", "update": {"profile": "Calm.", "commitments": [{"key": "k", "text": "Water."}]}},
    {"kind": "abstain", "reason": "missing_input", "detail": "A date."},
)
WRAPPED = [
    b'<think>Say {"kind": "null"}? No.</think>\n```json\n{"kind":"speech","text":"a \\"}\\" b\n"}\n```',
    b'[THINK]{\'a\': 1}[/THINK] Here: {"kind":"wait","wakes":[{"kind":"immediate","urgency":1e-1}]} Done.',
    b'a stray " </reasoning>\n[{"intent":"wait"}]',
]
TIMES = [
    phrase.encode()
    for phrase in (
        "Remind me in 5 minutes to drain the rice",
        "in an hour and a half, or after 2 days 3 hours, or 1.5 weeks from now, or in three months",
        "at 4:20pm tomorrow, at half past six tonight, by noon on Friday, a quarter to 9 in the morning",
        "on 29 February 2028 at midnight, March 3rd, the 31st, 2027-04-01 09:00, 3/4, next Monday evening",
        "every day at 9, every 15 minutes, every 2 hours, on weekdays at 7am, every Monday and Thursday except Friday",
        "every month on the 31st at 8 o'clock, every year on 1 May, every other week, daily at 23:59",
        "what did I say 3 weeks ago, last summer, in the past 10 days, in May 2023, this year, yesterday, 2023年5月8日",
        "вчера, 8 мая 2023, 12.05.2023, on Tuesday, two years ago, early 2020",
    )
]
SAID = [
    f"{said}\n{json.dumps(answer)}".encode()
    for said, answer in (
        ("Please remember that my kayak is orange.", {"intent": "save", "fact": "my kayak is orange"}),
        ("sorry, it's purple", {"intent": "correct", "old": "my kayak is orange", "fact": "my kayak is purple"}),
        ("What colour is my kayak?", {"intent": "recall", "reply": "Your kayak is orange. I have saved that."}),
        ("move the tea one to 10:30 on Friday, or drop them all", {"intent": "delete", "task": "make tea"}),
        ("echo the word salt", {"intent": "tool", "name": "echo", "args": {"s": "salt"}}),
        *((phrase.decode(), {"intent": "chat", "reply": "I will remind you."}) for phrase in TIMES[:6]),
    )
]
_USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}, "cost": 0.1}
REPLIES = [
    b': ping\ndata: {"choices":[{"delta":{"content":"{","reasoning":"a"}}]}\n\nevent: x\ndata: [DONE]\n',
    *_lines(
        {
            "choices": [{"message": {"content": [{"type": "text", "text": "a"}]}, "finish_reason": "stop"}],
            "usage": _USAGE,
        },
        {
            "choices": [{"delta": {"refusal": "No.", "tool_calls": [{}]}, "finish_reason": "length"}],
            "timings": {"cache_n": 1},
        },
        {"message": {"content": "a", "thinking": "b"}, "done": True, "done_reason": "stop", "prompt_eval_count": 3},
        {"error": {"code": 429, "message": "Slow down."}},
    ),
]
_MESSAGE = {"author": {"role": "user"}, "create_time": 1.7e9, "content": {"parts": ["Hi.", {"text": "A cat."}]}}
_NODES = {"a": {"message": None, "children": ["b"]}, "b": {"parent": "a", "message": _MESSAGE | {"metadata": {}}}}
TRANSCRIPTS = [
    b"\n".join(
        _lines(
            {"id": "1", "at": "2024-03-01T09:30:00Z", "speaker": "Ada", "text": "My cat is Miso."},
            {"id": 2, "at": 1709285400, "speaker": None, "text": "猫"},
            {"id": "3", "at": "Fri, 1 Mar 2024 09:30:00 +0100", "speaker": "Bob", "text": "Yes."},
        )
    ),
    *_lines(
        [{"create_time": 1.7e9, "current_node": "b", "mapping": _NODES}, {"mapping": _NODES}],
        [{"id": "4", "at": "2024/03/01 09:30 UTC", "speaker": "Ada", "text": "Hello."}],
    ),
]
DURATIONS = [b"30s", b"1h30m", b"1.5 d 20ms", b"5214w", b"0.000000001s"]
_SEEN = cogg.packet("camera", {"door": ["open", 1.5]})
_INPUTS = [it.model_dump(mode="json") for it in (_SEEN, cogg.packet("guard", "Someone is in.", sources=[_SEEN]))]
EVIDENCE = _lines({"head": "sha256:0", "occasion": "1", "inputs": _INPUTS})
CONFIGS = [
    b"runtime: {data_dir: data, api: {port: 7474}}\nlimits: &l {max_cost_per_day: 1.5}\nsubstrates:\n"
    b"  m: {kind: python, call: 'a:b', timeout: 30s}\nsubjects:\n  s:\n    timezone: Europe/London\n"
    b'    limits: {<<: *l}\n    schedules:\n      x: {cron: "0 9 * * *", reason: Plan}\n',
    *_lines(
        {
            "residency": {"ram_memory_budget": "8GiB"},
            "substrates": {"m": {"kind": "openai", "base_url": "http://127.0.0.1:1/v1", "model": "m"}},
            "tools": {"t": {"kind": "mcp", "command": ["a"]}},
            "subjects": {"s": {"persona": "Calm.", "timezone": "UTC", "tools": {"t.*": "ask"}}},
        }
    ),
]
