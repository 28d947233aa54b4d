"""JSON Schema in the subset that llguidance, llama.cpp's grammar converter and hosted servers all take."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from cogg.substrates.dialects.base import JsonSchema

# llama.cpp unrolls a bound into rules and refuses a long one. Past this, the output limit and the validator bind.
MAX_GRAMMAR_BOUND = 512
LOCAL_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:[0-9]{2})?(Z|[+-][0-9]{2}:[0-9]{2})?$"


def record(properties: Mapping[str, JsonSchema], required: Iterable[str] | None = None) -> JsonSchema:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties if required is None else required),
        "additionalProperties": False,
    }


def choice(values: Iterable[str]) -> JsonSchema:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def fields(model: type[BaseModel]) -> dict[str, JsonSchema]:
    """The schema of each field of a model, with its limits, and without references, nulls or prose."""
    schema = model.model_json_schema()

    def plain(node: dict[str, Any]) -> JsonSchema:
        if "$ref" in node:
            return plain(schema["$defs"][node["$ref"].rpartition("/")[2]])
        if "anyOf" in node:
            return plain(node["anyOf"][0])
        if "properties" in node:
            return record({name: plain(field) for name, field in node["properties"].items()}, node.get("required", ()))
        if "const" in node:
            return choice([node["const"]])
        if node.get("format") == "date-time":  # which would demand seconds and an offset
            return {"type": "string", "pattern": LOCAL_TIME}
        kept = {name: value for name, value in node.items() if name not in ("title", "description", "default")}
        if kept.get("maxLength", 0) > MAX_GRAMMAR_BOUND:
            del kept["maxLength"]
        return kept | ({"items": plain(node["items"])} if "items" in node else {})

    return {name: plain(field) for name, field in schema["properties"].items()}
