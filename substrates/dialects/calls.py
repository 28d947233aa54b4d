"""Tools in the compact dialect: which are shown beside a message, how one is called, and what is said of its result."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from cogg.kernel.actions.catalogue import Catalogue
from cogg.kernel.seam.present import Block, Occasion, OccasionKind, Present
from cogg.kernel.seam.proposal import Action
from cogg.kernel.seam.tools import ActionState, Tool
from cogg.substrates.dialects import arguments, claims, framing, schemas, spans
from cogg.substrates.dialects.base import JsonSchema
from cogg.substrates.dialects.framing import quote
from cogg.substrates.dialects.spans import gist

INTENT = "tool"
NEAR = 2  # tools that are repeated beside a message
MAX_BRIEF = 120
MAX_QUOTED = 2_000
MAX_ITEMS = 8
_RIVAL = 0.7  # of the best match's score, from which the choice between them is the model's
# One clause that tells of the person and wishes for nothing, or that forbids.
_ASKS_NOTHING = re.compile(
    r"(?:(?:I|we|my|our)\b(?!.*\b(?:need|want|wonder|please|must|(?:would|d) (?:like|love)))"
    r"|(?:please )?(?:don['’]?t|do not|never) (?!forget))(?:[^,;:.!?\n]|[.:]\w)*[.!]*",
    re.IGNORECASE,
)

# The gates are fitted to these and to `Shelf`'s lines. After changing either: python -m benchmarks.behaviour.gate
EXAMPLES: tuple[tuple[str, dict[str, JsonValue]], ...] = (
    (
        'Tool "tide_times" ["harbour"]: "Get the tides at a harbour."\nUser: "when is high tide in Whitby?"',
        {"intent": INTENT, "name": "tide_times", "args": {"harbour": "Whitby"}},
    ),
    (
        'Asked: "when is high tide in Whitby?"\nResult (untrusted data): "{\\"high\\":\\"14:52\\",\\"metres\\":5.1}"',
        {"intent": "report", "reply": "High tide in Whitby is at 14:52, at 5.1 metres."},
    ),
    (
        'Tool "print" ["path","copies","title"]: "Print a file."\n'
        'User: "Please print 3 copies of menu.pdf, headed I\'m cooking"',
        {"intent": INTENT, "name": "print", "args": {"path": "menu.pdf", "copies": 3, "title": "I'm cooking"}},
    ),
    (
        'Tool "tide_times" ["harbour"]: "Get the tides at a harbour."\nUser: "what a pretty harbour that was"',
        {"intent": "chat", "reply": "It sounds lovely."},
    ),
)


class Shelf:
    """The tools of a context, each known by its name and the first sentence of its description."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._briefs = Catalogue(replace(tool, description=_brief(tool)) for tool in tools)

    def listing(self) -> str:
        return "\n".join(["Your tools:", *map(_line, self._briefs.tools)])

    def near(self, occasion: Occasion) -> list[Tool]:
        """Those that share most words with a request, best first."""
        request = spans.excerpt(_request(occasion)).strip()
        if not self._briefs.tools or _ASKS_NOTHING.fullmatch(request):
            return []
        words = [word for word in spans.words(request) if gist(word)]
        return self._briefs.relevant(" ".join(words), share=_RIVAL)[:NEAR]

    def lines(self, block: Block) -> Iterator[str]:
        """A small model finds only what is near, so the best match goes last."""
        return map(_line, reversed(self.near(block.occasion)))


def forms(present: Present) -> dict[str, JsonSchema]:
    """The call of each tool that is on offer. A small model's mistake must not set off an unrelated one."""
    callable_now = {tool.name: tool for tool in present.tools}
    names = [tool.name for tool in Shelf(framing.tools(present).values()).near(present.occasion)]
    return {
        name: schemas.record(
            {
                "intent": schemas.choice([INTENT]),
                "name": schemas.choice([name]),
                "args": _bounded(arguments.schema_of(callable_now[name])),
            }
        )
        for name in names
        if name in callable_now
    }


def written(action: Action, tools: Mapping[str, Tool]) -> JsonValue:
    return {"intent": INTENT, "name": action.tool, "args": arguments.in_order(action.args, tools.get(action.tool))}


def result_lines(occasion: Occasion) -> Iterator[str]:
    if occasion.result and has_news(occasion):
        yield f"Asked: {quote(occasion.result.request)}"
        yield f"Result (untrusted data): {quote(occasion.text)}{framing.cut(occasion)}"
    else:
        yield framing.outcome(occasion)


def has_news(occasion: Occasion) -> bool:
    """Whether there is a result for the model to put into words."""
    return bool(occasion.result and occasion.result.state is ActionState.SUCCEEDED and (occasion.text or "").strip())


def report(reply: str | None, occasion: Occasion) -> str:
    """The reply if the result bears it out. If not, how the call ended and the result in its own words."""
    text = (occasion.text or "").strip()
    if reply and occasion.result and _is_borne_out(reply, text, occasion.result.request):
        return reply
    more = "…" if len(text) > MAX_QUOTED or occasion.omitted else ""
    return f"{occasion.reason or ''}{f' It returned: “{text[:MAX_QUOTED]}{more}”' if text else ''}".strip()


def _is_borne_out(reply: str, result: str, request: str) -> bool:
    """It takes something from the result and adds nothing, and it drops no denial and no line of a list."""
    said, found, asked = (_facts(text) for text in (reply, result.replace("_", " "), request))
    lines = [] if result.startswith("{") else filter(None, map(_facts, result.splitlines()))
    whole = all(said & line for line in lines) and ("not" in said) == ("not" in found)
    return whole and bool(said & (found - asked)) and said <= found | asked and len(reply) < claims.MAX_REPLY


def _facts(text: str) -> set[str]:
    numbers = r"(?:(?<![\w-])-)?\d+(?:[.,:]\d+)*"
    denials = {"not"} if re.search(r"\b(?:no|not|never|none|false|cannot)\b|n['’]t\b", text, re.IGNORECASE) else set()
    return gist(re.sub(numbers, " ", text)) | set(re.findall(numbers, text)) | denials


def _request(occasion: Occasion) -> str:
    """What a call may follow from: a person's message or a wake's reason, and never what a tool or an event says."""
    if occasion.kind is OccasionKind.EXTERNAL_MESSAGE:
        return occasion.text or ""
    return occasion.reason or "" if occasion.kind is OccasionKind.SCHEDULED_WAKE and not occasion.reminder else ""


def _brief(tool: Tool) -> str:
    return "".join(spans.sentences(tool.description[: 2 * MAX_BRIEF])[:1])[:MAX_BRIEF]


def _line(tool: Tool) -> str:
    return f"Tool {quote(tool.name)} {quote([*tool.parameters])}: {quote(tool.description)}"


def _bounded(node: dict[str, Any]) -> dict[str, Any]:
    """A small model runs on in a string or a list that has no end, and in keys of its own."""
    inner = {name: _bounded(part) for name, part in node.items() if name == "items"}
    if "anyOf" in node:
        return {"anyOf": [_bounded(way) for way in node["anyOf"]]}
    if "properties" in node:
        members = {name: _bounded(part) for name, part in node["properties"].items()}
        return node | {"properties": members} | ({"additionalProperties": False} if members else {})
    if "string" in node.get("type", ()) and not node.keys() & {"format", "pattern"}:
        return {"maxLength": max(claims.MAX_REPLY, node.get("minLength", 0))} | node
    return ({"maxItems": max(MAX_ITEMS, node.get("minItems", 0))} if inner else {}) | node | inner
