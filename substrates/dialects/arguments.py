"""A tool's own JSON Schema, which may be anything, reduced to what a grammar can hold.

What cannot be held is left out, so the grammar is looser there. The kernel checks each call against the original.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from pydantic import JsonValue

from cogg.kernel.seam.tools import Tool
from cogg.substrates.dialects import schemas
from cogg.substrates.dialects.base import JsonSchema

MAX_NODES = 400
MAX_DEPTH = 8
MAX_CHOICES = 256
MAX_PROSE = 1_000

_TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")
_FORMATS = ("date", "time", "date-time", "uuid")
_RANGE = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
# Anchored runs of plain characters and classes, which every engine reads alike.
_PLAIN_PATTERN = re.compile(r"\^(?:(?:[\w :/@#,-]|\\[.d]|\[[\w .:/@+-]+\])(?:[*+?]|\{\d\d?(?:,\d{0,2})?\})?)+\$", re.A)


def schema_of(tool: Tool, *, prose: bool = False) -> JsonSchema:
    """With `prose`, descriptions and defaults stay, for a prompt."""
    reduced = _Reducer(tool.schema, prose).reduce({**tool.schema, "type": "object"}, 0)
    return reduced if "anyOf" in reduced or reduced.get("type") == "object" else {"type": "object"}


def in_order(args: Mapping[str, Any], tool: Tool | None) -> JsonValue:
    """The arguments in the order that the grammar has a model write them. The kernel keeps them sorted."""
    return {name: args[name] for name in (*(tool.parameters if tool else ()), *args) if name in args}


class _Reducer:
    def __init__(self, root: Mapping[str, Any], prose: bool) -> None:
        self._root, self._prose, self._left = root, prose, MAX_NODES

    def reduce(self, node: object, depth: int) -> dict[str, Any]:
        self._left -= 1
        if not isinstance(node, Mapping) or depth > MAX_DEPTH or self._left < 0:
            return {"type": list(_TYPES)}  # not `{}`, which one converter takes for an object
        reduced = self._shape(node, depth)
        if self._prose and isinstance(description := node.get("description"), str):
            reduced["description"] = description[:MAX_PROSE]
        if self._prose and node.get("default") is not None:
            reduced["default"] = node["default"]
        return reduced

    def _shape(self, node: Mapping[str, Any], depth: int) -> dict[str, Any]:
        values = [node["const"]] if "const" in node else _listed(node.get("enum"))
        if 0 < len(values) <= MAX_CHOICES and all(isinstance(it, str | bool | None) or _is_small(it) for it in values):
            return {"enum": values}
        if "properties" not in node:
            if isinstance(reference := node.get("$ref"), str):
                return self.reduce(self._resolve(reference), depth + 1)
            if len(parts := _listed(node.get("allOf"))) == 1:
                return self.reduce(parts[0], depth + 1)
            if ways := _listed(node.get("anyOf") or node.get("oneOf")):
                shared = {"type": node["type"]} if "type" in node else {}
                ways = [shared | way if isinstance(way, dict) else way for way in ways]
                return {"anyOf": [self.reduce(way, depth + 1) for way in ways]}
        stated = node.get("type", "object" if "properties" in node else None)
        kinds = [kind for kind in _TYPES if kind == stated or kind in _listed(stated)]
        typed = [{"type": kind} | self._limits(kind, node, depth) for kind in kinds]
        return {"anyOf": typed} if typed[1:] else typed[0] if typed else {"type": list(_TYPES)}

    def _limits(self, kind: str, node: Mapping[str, Any], depth: int) -> dict[str, Any]:
        match kind:
            case "string":
                if node.get("format") in _FORMATS:
                    return {"format": node["format"]}
                if _PLAIN_PATTERN.fullmatch(str(node.get("pattern"))):
                    return {"pattern": node["pattern"].replace(r"\d", "[0-9]")}
                return _counts(node, "minLength", "maxLength")
            case "number" | "integer":
                return {name: node[name] for name in _RANGE if _is_small(node.get(name))}
            case "array":
                items = None if "prefixItems" in node else node.get("items")
                return {"items": self.reduce(items, depth + 1)} | _counts(node, "minItems", "maxItems")
            case "object":
                return self._members(node, depth)
        return {}

    def _members(self, node: Mapping[str, Any], depth: int) -> dict[str, Any]:
        declared, more = node.get("properties"), node.get("additionalProperties")
        # A key that nothing declares is most likely a model's invention, so it needs the schema's explicit leave.
        elsewhere = node.keys() & {"allOf", "anyOf", "oneOf", "$ref", "if", "patternProperties", "dependentSchemas"}
        is_open = bool(elsewhere) or (declared is None if more is None else more is not False)
        required = [name for name in _listed(node.get("required")) if isinstance(name, str)]
        named = dict(declared) if isinstance(declared, Mapping) else {}
        members = {name: self.reduce(named.get(name), depth + 1) for name in dict.fromkeys((*named, *required))}
        others = is_open and (self.reduce(more, depth + 1) if more and more is not True and not elsewhere else True)
        return schemas.record(members, dict.fromkeys(required)) | {"additionalProperties": others}

    def _resolve(self, reference: str) -> object:
        """Only within the schema: nothing is fetched."""
        start, *steps = unquote(reference).split("/")
        node: object = self._root if start == "#" else None
        for step in steps:
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, Mapping) else None
        return node


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _is_small(number: Any) -> bool:
    return type(number) in (int, float) and abs(number) < 2**31


def _counts(node: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: it for name in names if type(it := node.get(name)) is int and 0 <= it <= schemas.MAX_GRAMMAR_BOUND}
