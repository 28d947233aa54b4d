"""The subjects that were made, and the routes that were changed, while cogg ran.

They are kept in `<data_dir>/subjects.json` and laid over cogg.yaml whenever it is loaded. They hold only names that
cogg.yaml declares, and what it no longer declares or allows is left out.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from cogg.flows.config.models import Config, Name, SubjectSettings, Zone
from cogg.kernel.actions.grants import Grant, grant_of, narrowest, reaches
from cogg.kernel.failures import ConfigError, explain
from cogg.kernel.store import files, locks
from cogg.kernel.values import Frozen, Storable

FILE = "subjects.json"

ToolName = Annotated[str, Field(pattern=r"^[^\s*?\[\]]{1,200}$"), Storable]


class Made(Frozen):
    """The settings that a caller may choose. The rest are the defaults, under the file's `limits`."""

    persona: Annotated[str, Storable] = Field("", max_length=100_000)
    timezone: Zone | None = None
    substrates: tuple[Name, ...] = Field((), max_length=64, description="It may be left out when only one is declared.")
    privacy: Literal["any", "local_only"] = "any"
    tools: dict[ToolName, Grant] = Field(
        default_factory=dict, max_length=1000, description="By exact name. One declared subject must have them all."
    )


class Rerouted(Frozen):
    declared: tuple[str, ...]  # once cogg.yaml gives another route than this, that one holds
    substrates: tuple[str, ...]


class Roster(Frozen):
    made: dict[Name, Made] = Field(default_factory=dict)
    rerouted: dict[Name, Rerouted] = Field(default_factory=dict)


def read(data_dir: Path) -> Roster | None:
    path = data_dir / FILE
    try:
        return Roster.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValidationError) as error:
        problem = explain(error) if isinstance(error, ValidationError) else error.strerror
        action = "Correct it, or delete it to keep only the subjects of cogg.yaml. No subject's store is in it."
        raise ConfigError("INVALID_CONFIG", f"{path} cannot be used: {problem}.", action=action) from None


@contextmanager
def editing(data_dir: Path) -> Iterator[Roster]:
    """The roster, to change in place. It is saved unless the block raises."""
    files.make_private_folder(data_dir)
    with locks.locked(data_dir / "subjects.lock"):
        yield (roster := read(data_dir) or Roster())
        files.write_private(data_dir / FILE, roster.model_dump_json(indent=2, exclude_defaults=True).encode())


def laid_over(config: Config, roster: Roster) -> Config:
    subjects = dict(config.subjects)
    for name, change in roster.rerouted.items():
        if name in subjects and config.route(name) == change.declared and not subjects[name].council:
            route = usable(config, change.substrates, subjects[name].privacy) or change.declared
            subjects[name] = subjects[name].model_copy(update={"substrates": route})
    for name, made in roster.made.items():
        route = usable(config, made.substrates, made.privacy)
        if route and name.lower() not in map(str.lower, subjects) and len(subjects) < config.runtime.max_subjects:
            tools = made.tools if within_authority(config, made) else {}
            subjects[name] = SubjectSettings.model_validate(dict(made) | {"substrates": route, "tools": tools})
    return config.model_copy(update={"subjects": subjects})


def within_authority(config: Config, made: Made) -> bool:
    """Whether one declared subject has all of these tools, as freely and with no more privacy.

    Tools from two subjects are not joined, since together they may do what neither was trusted with.
    """

    def covers(subject: SubjectSettings) -> bool:
        wanted = made.tools.items()
        granted = all(narrowest(grant, grant_of(subject.tools, tool)) is grant for tool, grant in wanted)
        return granted and subject.privacy in ("any", made.privacy)

    declared = all(any(reaches(tool, entry) for entry in config.tools) for tool in made.tools)
    return not made.tools or (declared and any(map(covers, config.subjects.values())))


def usable(config: Config, route: Sequence[str], privacy: str) -> tuple[str, ...]:
    """The steps that cogg.yaml declares, and that the subject's privacy allows."""
    declared = config.substrates
    return tuple(step for step in dict.fromkeys(route) if step in declared and declared[step].suits(privacy))
