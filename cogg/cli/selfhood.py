"""`cogg self`: a subject's profile and commitments."""

from typing import Annotated

from cyclopts import App, Parameter

from cogg.cli import output
from cogg.cli.options import DEFAULTS, Options
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.proposal import CommitmentState
from cogg.kernel.selfhood import SelfState

self = App(name="self", help="Show the profile and the open commitments, which are in every present.")


@self.default
def show(*, options: Options = DEFAULTS) -> int:
    with options.open() as subject:
        return output.show(subject.self_state(), _render)


@self.command
def profile(text: Annotated[str, Parameter(help="The whole profile.")], /, *, options: Options = DEFAULTS) -> int:
    """Replace the profile."""
    with options.open() as subject:
        return output.show(subject.update_self(profile=text), _render)


@self.command
def commit(
    key: Annotated[str, Parameter(help="Its name. A commitment of that name is replaced.")],
    text: Annotated[str | None, Parameter(help="What is undertaken. Default: as before.")] = None,
    /,
    *,
    state: Annotated[
        CommitmentState, Parameter(help="Only `pending` and `blocked` ones are shown.")
    ] = CommitmentState.PENDING,
    due: Annotated[str | None, Parameter(help="A time on the subject's clock, such as `2027-03-01T09:00`.")] = None,
    options: Options = DEFAULTS,
) -> int:
    """Add a commitment, or change its state."""
    with options.open() as subject:
        text = text or next((it.text for it in subject.self_state().commitments if it.key == key), None)
        if text is None:
            action = "`cogg self` lists them, and `cogg self commit KEY TEXT` adds one."
            raise ConfigError("UNKNOWN_COMMITMENT", f"There is no open commitment {key!r}.", action=action)
        return output.show(
            subject.update_self(commitments=[{"key": key, "text": text, "state": state, "due": due}]), _render
        )


def _render(state: SelfState) -> None:
    output.line(state.profile or ("No profile.", "dim"))
    output.columns(
        (it.key, (it.state, "cyan"), f"{output.brief(it.text, 200)}  {output.when(it.due)}".strip())
        for it in state.commitments
    )
