"""The tools that a subject is granted: which suit an occasion, and whether a call fits one."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from cogg.kernel.actions.grants import Grant, grant_of, misspelt
from cogg.kernel.failures import CoggError, FailureClass, denied
from cogg.kernel.memory import words
from cogg.kernel.seam.proposal import Action
from cogg.kernel.seam.tools import Tool, Toolbox, ToolError

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_QUERY = 2000  # characters of an occasion that choose its tools
_NAME_WEIGHT = 2


class Catalogue:
    def __init__(self, tools: Iterable[Tool] = (), unavailable: Mapping[str, ToolError] | None = None) -> None:
        self.tools = tuple(tools)
        self.named = {tool.name: tool for tool in self.tools}
        self.unavailable = unavailable or {}  # by the entry of cogg.yaml
        self._validators: dict[str, Validator] = {}

    def relevant(self, query: str, *, share: float = 0) -> list[Tool]:
        """The tools that share words with the query, best first, down to that share of the best one's score.

        A word that few tools have counts for more.
        """
        scores: dict[str, float] = {}
        for term in words.terms(query[:_QUERY]):
            having = self._index.get(term, Counter())
            for name, weight in having.items():
                scores[name] = scores.get(name, 0) + weight * math.log(1 + len(self.tools) / len(having))
        least = share * max(scores.values(), default=0)
        return [self.named[name] for name in sorted(scores, key=lambda name: -scores[name]) if scores[name] >= least]

    def check(self, action: Action) -> None:
        """Refuse a tool that is not here, and arguments that its schema does not allow."""
        from jsonschema.exceptions import best_match

        if action.tool not in self.named:
            down = self.unavailable.get(action.tool.partition(".")[0])
            why = f"cannot be reached ({down.code})" if down else "does not exist"
            raise denied("UNKNOWN_TOOL", f"The tool {action.tool!r} {why}.")
        try:
            wrong = best_match(self._validator(action.tool).iter_errors(action.args))
        except Exception as error:  # the schema is a server's, and may be anything
            message = f"The schema of {action.tool} cannot be used ({type(error).__name__}), so it cannot be called."
            raise denied("INVALID_TOOL_SCHEMA", message) from None
        if wrong:
            message = f"The arguments do not fit {action.tool} at {wrong.json_path[:100]}: {wrong.message[-300:]}."
            raise CoggError(FailureClass.VALIDATION_FAILED, "INVALID_ARGUMENTS", message)

    def _validator(self, tool: str) -> "Validator":
        if tool not in self._validators:
            from jsonschema.validators import Draft202012Validator, validator_for
            from referencing import Registry

            schema = dict(self.named[tool].schema)
            # With a registry of its own, a `$ref` to a URL is an error and not a request.
            self._validators[tool] = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        return self._validators[tool]

    @cached_property
    def _index(self) -> dict[str, Counter[str]]:
        index: dict[str, Counter[str]] = {}
        for tool in self.tools:
            name = words.terms(_spaced(tool.name)) * _NAME_WEIGHT
            about = words.terms(f"{tool.description[:_QUERY]} {_spaced(' '.join(tool.parameters))}")
            for term in (*name, *about):
                index.setdefault(term, Counter())[tool.name] += 1
        return index


NO_TOOLS = Catalogue()


class Kit:
    """A subject's toolboxes, by their names in cogg.yaml."""

    def __init__(self, toolboxes: Mapping[str, Toolbox], grants: Mapping[str, Grant]) -> None:
        self.toolboxes = toolboxes
        self._grants = grants
        self._known: tuple[object, Catalogue] = (({}, []), NO_TOOLS)

    def toolbox(self, tool: str) -> Toolbox | None:
        return self.toolboxes.get(tool.partition(".")[0])

    def catalogue(self) -> Catalogue:
        """This may start a server, so it is called outside any transaction."""
        offers, unavailable = {}, {}
        for name, toolbox in self.toolboxes.items():
            try:
                offers[name] = toolbox.tools()
            except ToolError as error:
                unavailable[name] = error
        basis, catalogue = self._known
        if basis != (now := (offers, [(name, error.code) for name, error in unavailable.items()])):
            granted: list[Tool] = []
            for name, offer in offers.items():
                if slip := misspelt(self._grants, [tool.name for tool in offer]):
                    message = "Its subject restricts `{}`, which is no tool. Did you mean `{}`?".format(*slip)
                    unavailable[name] = ToolError(FailureClass.POLICY_DENIED, "MISSPELT_GRANT", message, sent=False)
                else:
                    granted += (tool for tool in offer if grant_of(self._grants, tool.name) is not Grant.DENY)
            self._known = now, (catalogue := Catalogue(granted, unavailable))
        return catalogue


def to_text(tools: Iterable[Tool]) -> str:
    return json.dumps([(tool.name, tool.description, tool.schema) for tool in tools], ensure_ascii=False)


def from_text(text: str) -> tuple[Tool, ...]:
    return tuple(Tool(*parts) for parts in json.loads(text))


def _spaced(name: str) -> str:
    return re.sub(r"[._-]|(?<=[a-z])(?=[A-Z])", " ", name)
