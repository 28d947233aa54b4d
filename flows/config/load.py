"""Finding and checking cogg.yaml. Each problem is reported with its file and line."""

import difflib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import ByteSize, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from cogg.flows.config import document, roster, senses
from cogg.flows.config.document import DocumentError, Where
from cogg.flows.config.models import Config
from cogg.kernel.actions import grants
from cogg.kernel.failures import ConfigError
from cogg.kernel.values import format_duration

_MOST_PROBLEMS = 10
_NAMED = (("subjects",), ("substrates",), ("tools",))


@dataclass(frozen=True)
class Project:
    """A checked cogg.yaml."""

    path: Path
    config: Config  # with the subjects that were made or rerouted while cogg ran
    _declared: Config | None = None

    @property
    def declared(self) -> Config:
        """The file alone."""
        return self._declared or self.config

    @property
    def root(self) -> Path:
        return self.path.parent

    @cached_property
    def data_dir(self) -> Path:
        return self.root / os.path.expanduser(self.config.runtime.data_dir)  # noqa: PTH111 (it never raises)


def find(path: str | os.PathLike[str] | None = None) -> Path:
    found = Path(path or os.environ.get("COGG_CONFIG") or "cogg.yaml").expanduser().absolute()
    return found / "cogg.yaml" if found.is_dir() else found


def load(path: str | os.PathLike[str] | None = None) -> Project:
    found = find(path)
    try:
        with found.open("rb") as file:
            parsed = document.read(file.read(document.MAX_BYTES + 1))
    except OSError as error:
        action = "Run `cogg init` to start a project, or name the file with --config."
        raise ConfigError("CONFIG_NOT_FOUND", f"Cannot read {found}: {error.strerror}.", action=action) from None
    except DocumentError as error:
        raise ConfigError("INVALID_CONFIG", f"{found}:{error.line}: {error}") from None
    try:
        config = Config.model_validate(_without_empty_keys(parsed.value or {}, ()))
        problems = list(_cross_checks(config))
    except ValidationError as error:
        problems = [_describe(problem) for problem in error.errors()]
    if problems:
        # An unknown key comes first, as it is often the reason that another is missing.
        problems.sort(key=lambda problem: (not problem[1].startswith("unknown key"), parsed.line(problem[0])))
        lines = (
            f"{found}:{parsed.line(where)}: {'.'.join(map(str, where)) or 'the file'}: {what}"
            for where, what in problems[:_MOST_PROBLEMS]
        )
        raise ConfigError("INVALID_CONFIG", "\n".join(lines))
    project = Project(found, config)
    kept = roster.read(project.data_dir)
    return Project(found, roster.laid_over(config, kept), config) if kept else project


class _AsWritten(GenerateJsonSchema):
    """Gives defaults as cogg.yaml writes them. pydantic's own form of a duration, `PT5M`, would be refused there."""

    def encode_default(self, dft: Any) -> Any:
        if isinstance(dft, timedelta):
            return format_duration(dft)
        if isinstance(dft, ByteSize) and dft and not dft % 2**30:
            return f"{dft // 2**30}GiB"
        return super().encode_default(dft)


@cache
def json_schema() -> dict[str, Any]:
    return Config.model_json_schema(schema_generator=_AsWritten)


def _without_empty_keys(value: object, where: Where) -> object:
    """A known key with nothing after it is as good as absent, and a subject with nothing after it has the defaults."""
    if not isinstance(value, dict):
        return value
    if None in value.values() and where not in _NAMED and "parameters" not in where:
        known = _known_keys(where)
        value = {key: item for key, item in value.items() if item is not None or key not in known}
    return {
        key: {} if item is None and where in _NAMED else _without_empty_keys(item, (*where, key))
        for key, item in value.items()
    }


def _known_keys(where: Where, kind: str | None = None) -> list[str]:
    """The keys that the schema allows at this place, in any kind of substrate unless one is given."""
    schema = json_schema()

    def branches(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        for option in node.get("oneOf", node.get("anyOf", ())):
            yield from branches(option)
        if kind in (None, node.get("properties", {}).get("kind", {}).get("const", kind)):
            yield node

    nodes = [schema]
    for key in where:
        inner = (
            node.get("properties", {}).get(key) or node.get("additionalProperties") or node.get("items")
            for node in nodes
        )
        nodes = [branch for node in inner if isinstance(node, dict) for branch in branches(node)]
    return [key for node in nodes for key in node.get("properties", ())]


def _describe(problem: ErrorDetails) -> tuple[Where, str]:
    where, kind = tuple(part for part in problem["loc"] if part != "[key]"), None
    if where[:1] in (("substrates",), ("tools",)) and len(where) > 2:
        where, kind = (*where[:2], *where[3:]), str(where[2])
    context = problem.get("ctx", {})
    match problem["type"]:
        case "extra_forbidden":
            return where, "unknown key" + _suggest(str(where[-1]), _known_keys(where[:-1], kind))
        case "missing":
            return where[:-1], f"`{where[-1]}` is required"
        case "union_tag_not_found":
            choices = "mcp or python" if where[0] == "tools" else "llama, openai, ollama or python"
            return where, f"`kind` is required: {choices}"
        case "union_tag_invalid":
            kinds = context["expected_tags"].replace("'", "").split(", ")
            return (*where, "kind"), f"unknown kind `{context['tag']}`" + _suggest(context["tag"], kinds)
        case "model_type" | "dict_type" | "model_attributes_type":
            return where, "expected keys with values, as in `key: value`"
        case "string_type":
            return where, "expected text; put it in quotes"
        case "string_pattern_mismatch" if where[-1] == "call":
            return where, "it is written like my_module:respond"
    return where, problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")


def _suggest(word: str, known: Iterable[str]) -> str:
    choices = list(dict.fromkeys(known))
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"; did you mean `{close[0]}`?" if close else f"; expected one of {', '.join(choices)}"


def _cross_checks(config: Config) -> Iterator[tuple[Where, str]]:
    if len(config.subjects) > config.runtime.max_subjects:
        yield ("subjects",), f"there are more than `runtime.max_subjects` ({config.runtime.max_subjects})"
    folders: dict[str, str] = {}
    for name, subject in config.subjects.items():
        where = ("subjects", name, "substrates")
        if folders.setdefault(name.lower(), name) != name:
            yield where[:2], f"it differs from `{folders[name.lower()]}` only in case, so they could share a folder"
        named: list[tuple[Where, str]] = [((*where, place), step) for place, step in enumerate(config.route(name))]
        if council := subject.council:
            at = (*where[:2], "council")
            named = [((*at, *place), step) for place, step in council.named()]
            problems = council.problems(config.limits_of(name).max_tokens_per_tick, routed=bool(subject.substrates))
            yield from ((at, problem) for problem in problems)
        elif not subject.substrates and (len(config.substrates) > 1 or "substrates" in subject.model_fields_set):
            yield where, f"name the route, as in `substrates: [{next(iter(config.substrates))}]`"
        for pattern in subject.tools:
            if not any(grants.reaches(pattern, entry) for entry in config.tools):
                known = _suggest(pattern, config.tools) if config.tools else "; declare it under `tools`"
                yield ("subjects", name, "tools", pattern), f"no tool is called `{pattern}`{known}"
            elif pattern in config.tools and config.tools[pattern].kind == "mcp":
                yield ("subjects", name, "tools", pattern), f"it is a server; write `{pattern}.*` for all of its tools"
        if subject.allow_idle_ticks and "idle" in subject.schedules:
            yield ("subjects", name, "schedules", "idle"), "this key belongs to the idle wake"
        for count, (place, step) in enumerate(named):
            substrate = config.substrates.get(step)
            if substrate is None:
                yield place, f"no substrate is called `{step}`" + _suggest(step, config.substrates)
            elif not council and step in subject.substrates[:count]:
                yield place, f"`{step}` is in the route twice"
            elif not substrate.suits(subject.privacy):
                yield place, f"`{step}` is not on this machine, and the subject is `privacy: local_only`"
    yield from senses.problems(config)
