"""The deployments of a project, and their entries in prefect.yaml. Prefect is not imported."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cogg.kernel.failures import ConfigError

TAG = "cogg"
TICK = "cogg.flows.deployed.tick"
HOUSEKEEPING = "cogg.flows.deployed.housekeeping"
HOUSEKEEPING_SECONDS = 300
_LOCATE = "cogg.flows.deployed.locate"

_HEADER = "# `cogg deploy` writes the entries for cogg's flows from cogg.yaml, and leaves any others alone.\n"


@dataclass(frozen=True, slots=True)
class Deployment:
    entrypoint: str
    name: str
    work_pool: str
    description: str
    subject: str | None = None
    interval: int | None = None  # seconds

    def parameters(self, config: str, genesis: str | None) -> dict[str, str | None]:
        return {"config": config} | ({"subject": self.subject, "genesis": genesis} if self.subject else {})

    def entry(self, config: str) -> dict[str, object]:
        """The entry holds no path and no genesis: `prefect deploy` finds them by running its build step."""
        entry: dict[str, object] = {
            "name": self.name,
            "entrypoint": self.entrypoint,
            "description": self.description,
            "tags": [TAG],
            "work_pool": {"name": self.work_pool, "work_queue_name": self.name},
            "build": [
                {_LOCATE: {"id": "cogg", "config": config} | ({"subject": self.subject} if self.subject else {})}
            ],
            "pull": [],
            "parameters": self.parameters("{{ cogg.config }}", "{{ cogg.genesis }}"),
        }
        return entry | ({"schedules": [{"interval": self.interval}]} if self.interval else {})


def of(subjects: Iterable[str], *, work_pool: str, prefix: str) -> list[Deployment]:
    """One deployment for each subject, and one for housekeeping. Each has a work queue of its own name."""
    ticks = (
        Deployment(TICK, prefix + name, work_pool, f"The ticks of {name}. Run wakes it as its operator.", name)
        for name in subjects
    )
    chores = "Repairs the mirror of wakes, and drains the outboxes."
    return [*ticks, Deployment(HOUSEKEEPING, f"{prefix}housekeeping", work_pool, chores, None, HOUSEKEEPING_SECONDS)]


def revised(path: Path, deployments: Sequence[Deployment], config: str) -> str | None:
    """The text that prefect.yaml should have, or None if it is current. Other entries and comments are kept."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 120
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else _HEADER
        document = yaml.load(text)
    except (YAMLError, UnicodeError, RecursionError) as error:
        raise _unusable(path, " ".join(str(error).split())) from None
    # A file of nothing but comments is read as nothing, so its text is carried over.
    head, document = (text.rstrip("\n") + "\n" if text else "", {}) if document is None else ("", document)
    if not isinstance(document, dict) or not isinstance(entries := document.get("deployments") or [], list):
        raise _unusable(path, "it should be a mapping whose `deployments` are a list")
    wanted = [deployment.entry(config) for deployment in deployments]
    ours = [place for place, entry in enumerate(entries) if _config_of(entry) == config]
    if [entries[place] for place in ours] == wanted:
        return None
    for place in reversed(ours):
        del entries[place]
    entries.extend(map(_quoted, wanted))
    document["deployments"] = entries
    yaml.dump(document, written := io.StringIO())
    return head + written.getvalue()


def _quoted(value: object) -> object:
    """Prefect reads YAML 1.1, in which a bare `no` is false, so such text gets quotes."""
    from ruamel.yaml.scalarstring import SingleQuotedScalarString

    match value:
        case dict():
            return {key: _quoted(item) for key, item in value.items()}
        case list():
            return list(map(_quoted, value))
        case str() if value.lower() in ("yes", "no", "on", "off"):
            return SingleQuotedScalarString(value)
    return value


def _config_of(entry: object) -> object:
    match entry:
        case {"build": [dict(step), *_]} if isinstance(step.get(_LOCATE), dict):
            return step[_LOCATE].get("config")
    return None


def _unusable(path: Path, problem: str) -> ConfigError:
    message = f"{path} was left as it is, as it cannot be read: {problem}."
    return ConfigError("INVALID_PREFECT_FILE", message, action="Fix it or remove it, then run `cogg deploy`.")
