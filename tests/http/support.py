"""A `cogg up` whose subjects can hang, abstain and call tools, and a reader of its streams."""

import json
from contextlib import contextmanager

from tests.schedules import support

MIND = (
    support.MIND
    + """
plain = respond

def respond(present):
    said = present.occasion.text or ""
    if present.occasion.kind == "tool_result":
        return {"kind": "speech", "text": f"Result: {said or present.occasion.reason}"}
    if said.startswith("call"):
        _, tool, line = said.split(" ", 2)
        return {"kind": "tool_action", "action": {"tool": tool, "args": {"line": line}}}
    if said.startswith("abstain"):
        return {"kind": "abstain", "reason": "missing_input", "detail": "Which one?"}
    return plain(present)

def second(present):
    return {"kind": "speech", "text": "From the second."}

def append(line: str) -> str:
    with (HERE / "appended").open("a") as file:
        print(line, file=file)
    return "appended"

def fail(line: str) -> str:
    raise ValueError("no")
"""
)

SECTIONS = {
    "limits": support.QUICK,
    "substrates": {
        "mind": {"kind": "python", "call": "mind:respond"},
        "second": {"kind": "python", "call": "mind:second"},
        "broken": {"kind": "python", "call": "mind:broken"},
    },
    "tools": {name: {"kind": "python", "call": f"mind:{name}"} for name in ("append", "fail")},
    "subjects": {
        "physalia": {"substrates": ["mind"], "tools": {"append": "ask", "fail": "allow"}},
        "other": {"substrates": ["mind"]},
    },
}


def configure(project, api=None, **sections):
    api = {"port": support.free_port(), "allowed_hosts": ["cogg.example"]} | (api or {})
    runtime = {"orchestrator": "direct", "semantic": False, "max_subjects": 200, "api": api}
    return project.mind(MIND).configure(runtime=runtime, **(SECTIONS | sections))


def refusal(response):
    error = response.json()["error"]
    assert error["schema"] == "dcn.error-envelope.v1"
    return response.status_code, error["code"]


@contextmanager
def events(http, path, **options):
    """The events of a stream, as they come."""

    def parsed(lines):
        frame = {}
        for line in lines:
            if line:
                name, _, value = line.partition(": ")
                frame[name] = value
            elif "data" in frame:
                event = json.loads(frame["data"])
                assert (frame["event"], frame.get("id", "None")) == (event["class"], str(event["seq"]))
                frame = {}
                yield event

    with http.stream("GET", path, timeout=14, **options) as response:  # a keep-alive comes after 15 s
        assert response.headers["content-type"].startswith("text/event-stream"), response.read()
        yield parsed(response.iter_lines())


def until(stream, stream_class):
    return next(event for event in stream if event["class"] == stream_class)
