"""Which substrates of cogg.yaml see and hear for a subject."""

from collections.abc import Iterator

from cogg.flows.config.document import Where
from cogg.flows.config.models import Config
from cogg.kernel.seam.substrate import Capability


def of(config: Config, subject: str) -> tuple[str, ...]:
    """Those that it names. By default those of its route, and then the others that are on this machine."""
    named = config.subjects[subject].senses
    if named is None:
        named = (*config.route(subject), *(name for name, it in config.substrates.items() if it.local))
    return tuple(name for name in dict.fromkeys(named) if not _problem(config, subject, name))


def problems(config: Config) -> Iterator[tuple[Where, str]]:
    for name, subject in config.subjects.items():
        for place, sense in enumerate(subject.senses or ()):
            if problem := _problem(config, name, sense):
                yield ("subjects", name, "senses", place), problem


def _problem(config: Config, subject: str, name: str) -> str | None:
    substrate = config.substrates.get(name)
    if substrate is None:
        return f"no substrate is called `{name}`"
    if {Capability.VISION, Capability.AUDIO}.isdisjoint(substrate.capabilities):
        return f"`{name}` has neither `vision` nor `audio` among its `capabilities`"
    if not substrate.suits(config.subjects[subject].privacy):
        return f"`{name}` is not on this machine, and the subject is `privacy: local_only`"
    return None
