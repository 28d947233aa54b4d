"""Making, changing and rerouting subjects without editing cogg.yaml."""

from collections.abc import Callable, Sequence
from typing import Literal

from cogg.flows.assembly import settings
from cogg.flows.config import roster
from cogg.flows.config.load import Project
from cogg.flows.config.roster import Made, Rerouted
from cogg.kernel.actions.grants import Grant
from cogg.kernel.failures import CoggError, ConfigError, FailureClass
from cogg.kernel.values import Frozen

Route = tuple[str, ...]


class Described(Frozen):
    name: str
    declared: bool  # by cogg.yaml, rather than made by a caller
    persona: str
    timezone: str
    privacy: Literal["any", "local_only"]
    substrates: Route
    tools: dict[str, Grant]


def describe(project: Project, name: str) -> Described:
    subject = project.config.subjects[name]
    return Described(
        name=name,
        declared=name in project.declared.subjects,
        persona=subject.persona,
        timezone=settings(project, name).timezone,
        privacy=subject.privacy,
        substrates=project.config.route(name),
        tools=subject.tools,
    )


def make(project: Project, name: str, made: Made) -> bool:
    """Add a subject, and say whether it is new. Asking again for the same one changes nothing."""
    made, most = _checked(project, made), project.declared.runtime.max_subjects
    with roster.editing(project.data_dir) as kept:
        if name in project.config.subjects and kept.made.get(name) == made:
            return False
        present = roster.laid_over(project.declared, kept).subjects
        if name.lower() in map(str.lower, present):
            raise CoggError(FailureClass.CONFLICT, "SUBJECT_EXISTS", f"There is already a subject called {name}.")
        if len(present) >= most:
            message, action = f"There are already {most} subjects.", "Remove one, or raise `runtime.max_subjects`."
            raise CoggError(FailureClass.RESOURCE_EXHAUSTED, "TOO_MANY_SUBJECTS", message, action=action)
        kept.made[name] = made
    return True


def change(project: Project, name: str, made: Made) -> None:
    _refuse_declared(project, name)
    with roster.editing(project.data_dir) as kept:
        kept.made[name] = _checked(project, made)


def remove(project: Project, name: str) -> None:
    """Stop serving a subject that was made. Its store stays, so making it again brings it back."""
    _refuse_declared(project, name)
    with roster.editing(project.data_dir) as kept:
        kept.made.pop(name, None)


def add_substrate(project: Project, name: str, substrate: str, position: int | None = None) -> None:
    """Put a substrate at a place in the route, by default the last."""

    def added(route: Route) -> Route:
        if position is None and substrate in route:
            return route
        others = [step for step in route if step != substrate]
        others.insert(len(others) if position is None else position, substrate)
        return tuple(others)

    _reroute(project, name, added)


def remove_substrate(project: Project, name: str, substrate: str) -> None:
    def removed(route: Route) -> Route:
        if substrate not in route:
            raise ConfigError("UNKNOWN_STEP", f"The route of {name} is {', '.join(route)}, and has no such substrate.")
        if len(route) == 1:
            message = f"{substrate} is the only substrate of {name}."
            raise CoggError(FailureClass.CONFLICT, "LAST_SUBSTRATE", message, action="Add another first.")
        return tuple(step for step in route if step != substrate)

    _reroute(project, name, removed)


def _reroute(project: Project, name: str, edit: Callable[[Route], Route]) -> None:
    with roster.editing(project.data_dir) as kept:
        config = roster.laid_over(project.declared, kept)
        if name not in config.subjects:
            raise ConfigError("UNKNOWN_SUBJECT", f"There is no subject {name!r}.")
        if config.subjects[name].council:
            message = f"{name} has a council, and so no route."
            raise CoggError(FailureClass.POLICY_DENIED, "HAS_COUNCIL", message, action="Edit cogg.yaml.")
        route = edit(config.route(name))
        _check_route(project, route, config.subjects[name].privacy)
        if name in project.declared.subjects:
            kept.rerouted[name] = Rerouted(declared=project.declared.route(name), substrates=route)
        else:
            kept.made[name] = kept.made[name].model_copy(update={"substrates": route})


def _checked(project: Project, made: Made) -> Made:
    declared = tuple(project.declared.substrates)
    if not made.substrates and len(declared) > 1:
        raise ConfigError("WHICH_SUBSTRATE", f"Name the route in `substrates`. cogg.yaml has: {', '.join(declared)}.")
    route = made.substrates or declared
    _check_route(project, route, made.privacy)
    if not roster.within_authority(project.declared, made):
        message = "No subject of cogg.yaml is granted all of these tools, as freely and with no more privacy."
        raise CoggError(FailureClass.AUTHORITY_DENIED, "WIDER_AUTHORITY", message, action="Ask for less.")
    return Made.model_validate({field: getattr(made, field) for field in Made.model_fields} | {"substrates": route})


def _check_route(project: Project, route: Sequence[str], privacy: str) -> None:
    declared = project.declared
    for place, step in enumerate(route):
        if step not in declared.substrates:
            message = f"cogg.yaml declares no substrate {step!r}. It has: {', '.join(declared.substrates)}."
            raise ConfigError("UNDECLARED_SUBSTRATE", message)
        if step in route[:place]:
            raise ConfigError("INVALID_ARGUMENT", f"{step} is in the route twice.")
        if not roster.usable(declared, [step], privacy):
            message = f"{step} is not on this machine, and the subject is `privacy: local_only`."
            raise CoggError(FailureClass.PRIVACY_CONSTRAINT, "NOT_LOCAL", message)


def _refuse_declared(project: Project, name: str) -> None:
    if name in project.declared.subjects:
        message = f"{name} is declared in cogg.yaml."
        raise CoggError(FailureClass.POLICY_DENIED, "DECLARED_SUBJECT", message, action="Edit that file.")
