"""Write what is generated from the code: the JSON Schema, and the reference parts of the docs."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import get_args

from cyclopts import App

from cogg.api.starter import SCHEMA_FILE, schema_text
from cogg.cli.main import build
from cogg.cli.options import Options
from cogg.flows.config.models import AnySubstrate

ROOT = Path(__file__).parents[1]
MARK = "<!-- What follows is written by scripts/reference.py. -->\n"
_SECTIONS = {
    "Config": "Top level",
    "SubjectSettings": "`subjects.NAME`",
    "Schedule": "`subjects.NAME.schedules.KEY`",
    "Declared": "`subjects.NAME.watches.KEY`",
    "Condition": "A watch's `when` or `unless`",
    "Council": "`subjects.NAME.council`",
    "Limits": "`limits`",
    "RuntimeSettings": "`runtime`",
    "Residency": "`residency`",
    "Policy": "`retries.CLASS`",
    "SubstrateSettings": "`substrates.NAME`, of any kind",
    "LlamaSettings": "`kind: llama`",
    "OpenAISettings": "`kind: openai`",
    "OllamaSettings": "`kind: ollama`",
    "PythonSettings": "`kind: python`",
    "McpSettings": "`tools.NAME`, with `kind: mcp`",
    "FunctionSettings": "`tools.NAME`, with `kind: python`",
}


def commands(app: App, path: str = "cogg") -> Iterator[str]:
    common = {f"--{name}" for name in Options.__dataclass_fields__}
    for name in (name for name in app if not name.startswith("-")):
        command = app[name]
        arguments = command.assemble_argument_collection(parse_docstring=False) if command.default_command else []
        own = [it for it in arguments if it.show and it.name not in common]
        positional = [it for it in own if it.index is not None]
        usage = [it.field_info.name.upper() if it.required else f"[{it.field_info.name.upper()}]" for it in positional]
        yield f"\n### `{' '.join([path, name, *usage])}`\n\n{' '.join(command.help.split())}\n"
        if own:
            yield "\n"
        for it in own:
            yield f"- `{it.field_info.name.upper() if it in positional else it.name}`: {it.parameter.help}\n"
        yield from commands(command, f"{path} {name}")


def keys() -> Iterator[str]:
    schema = json.loads(schema_text())
    models = {"Config": schema} | schema["$defs"]
    kinds = [models[it.__name__]["properties"] for it in get_args(get_args(AnySubstrate)[0])]
    shared = {key: field for key, field in kinds[0].items() if all(it.get(key) == field for it in kinds)}
    for kind, key in product(kinds, shared):
        del kind[key]
    models["SubstrateSettings"] = {"properties": shared}

    def rows(model: dict, prefix: str = "") -> Iterator[str]:
        for key, field in model["properties"].items():
            default = field.get("default")
            shown = "required" if key in model.get("required", ()) else ""
            if default not in (None, "", []) and not isinstance(default, dict):
                shown = f"`{default if isinstance(default, str) else json.dumps(default)}`"
            yield f"| `{prefix}{key}` | {shown} | {field.get('description', '')} |\n"
            inner = field.get("$ref", "").rpartition("/")[2]
            if inner not in _SECTIONS and "properties" in models.get(inner, {}):
                yield from rows(models[inner], f"{prefix}{key}.")

    for name, title in _SECTIONS.items():
        yield f"\n### {title}\n\n| Key | Default | Meaning |\n|---|---|---|\n"
        yield from rows(models[name])


def generated() -> dict[Path, str]:
    def page(name: str, parts: Iterator[str]) -> tuple[Path, str]:
        path = ROOT / "docs" / name
        return path, path.read_text().partition(MARK)[0] + MARK + "".join(parts)

    return dict(
        [(ROOT / SCHEMA_FILE, schema_text()), page("commands.md", commands(build())), page("configuration.md", keys())]
    )


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
