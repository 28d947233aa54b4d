"""Tools as the lessons and the cases describe them."""

from pathlib import Path

import yaml

from cogg.kernel.seam.tools import Tool


def entries(name: str):
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8"))


def tool_of(entry: dict) -> Tool:
    """An argument is a type or a list of choices. Its name ends in `?` if it may be left out."""
    properties = {
        name.rstrip("?"): {"enum": kind} if isinstance(kind, list) else {"type": kind}
        for name, kind in entry["args"].items()
    }
    required = [name for name in entry["args"] if not name.endswith("?")]
    return Tool(entry["name"], entry["about"], {"type": "object", "properties": properties, "required": required})
