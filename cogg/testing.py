"""Testing a subject without a model: a scripted substrate, and pytest fixtures.

Put `pytest_plugins = ["cogg.testing"]` in conftest.py. It needs the `testing` extra.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import freezegun
import pytest

from cogg.api.runtime import Runtime
from cogg.api.subject import Subject
from cogg.flows.assembly import Assembly
from cogg.flows.config.load import Project, load
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.present import Present
from cogg.kernel.seam.proposal import Abstention, Action, Note, Proposal, Transition, Wake
from cogg.kernel.seam.substrate import Answer, Call, Capability, Profile, Substrate, SubstrateError, Usage

START = "2027-01-04T09:00:00Z"

_MINIMAL = """\
substrates: {script: {kind: python, call: "script:respond"}}
subjects: {physalia: {timezone: UTC}}
"""


class Script(Substrate):
    """Gives the answers that it was handed, in order, and keeps each present that it was shown.

    An answer is a proposal, an abstention or an `Answer`; an exception to raise; or a function from the present to one
    of those.
    """

    def __init__(self, profile: Profile | None = None) -> None:
        self.profile = profile or Profile("script", "script", timedelta(minutes=10))
        self.presents: list[Present] = []
        self._queue: deque[object] = deque()
        self._default: object = None

    def answers(self, *answers: object) -> None:
        self._queue.extend(answers)

    def always(self, answer: object) -> None:
        """The answer once the others have run out."""
        self._default = answer

    def respond(self, present: Present, call: Call) -> Answer:
        __tracebackhide__ = True
        self.presents.append(present)
        answer = self._queue.popleft() if self._queue else self._default
        if answer is None:
            pytest.fail(f"The script has no answer left for {present.occasion}.")
        if callable(answer):
            answer = answer(present)
        if isinstance(answer, BaseException):
            raise answer
        return answer if isinstance(answer, Answer) else Answer(answer, Usage())


class _Standin(Substrate):
    """The script, under the name of one of the file's substrates."""

    def __init__(self, name: str, script: Script, capabilities: tuple[Capability, ...]) -> None:
        self._name = name
        self._capabilities = capabilities
        self._script = script

    @property
    def profile(self) -> Profile:  # type: ignore[override]
        return replace(self._script.profile, name=self._name, capabilities=self._capabilities)

    def respond(self, present: Present, call: Call) -> Answer:
        return self._script.respond(present, call)

    def measure(self, present: Present) -> int:
        return self._script.measure(present)


def speech(text: str, **more: Any) -> Proposal:
    return Proposal(kind=Transition.SPEECH, text=text, **more)


def null(**more: Any) -> Proposal:
    return Proposal(kind=Transition.NULL, **more)


def remember(key: str, text: str, **note: Any) -> Proposal:
    return speech("Noted.", notes=[Note(key=key, text=text, **note)])


def call(tool: str, /, **args: Any) -> Proposal:
    return Proposal(kind=Transition.TOOL_ACTION, action=Action(tool=tool, args=args))


def wake(**when: Any) -> Wake:
    """A wake whose kind is the time that is given: `after`, `at` or `cron`. With none, it is immediate."""
    return Wake.model_validate({"kind": next((it for it in ("after", "at", "cron") if it in when), "immediate")} | when)


def remind(reason: str = "Time to stretch", **when: Any) -> Proposal:
    return speech("I will remind you.", wakes=[wake(reason=reason, reminder=True, **when)])


def abstain(reason: str = "missing_input", detail: str = "") -> Abstention:
    return Abstention.model_validate({"reason": reason, "detail": detail})


def outage(retry_after: float | None = None) -> SubstrateError:
    """What a server that is down gives."""
    return SubstrateError(FailureClass.DEPENDENCY_FAILED, "OUTAGE", "Down.", retry_after=retry_after, usage=Usage())


def scripted(config: Path, script: Script, data_dir: Path, database: str | None = None) -> Runtime:
    """Open a cogg.yaml with the script in place of every substrate, in another data directory, notifying nobody."""
    real = load(config).config
    apart = {"data_dir": str(data_dir), "database": database, "keys_dir": None, "orchestrator": "direct"}
    subjects = {name: subject.model_copy(update={"notify": ()}) for name, subject in real.subjects.items()}
    safe = real.model_copy(update={"runtime": real.runtime.model_copy(update=apart), "subjects": subjects})
    return Runtime(
        Assembly(
            Project(config, safe),
            {name: _Standin(name, script, it.capabilities) for name, it in real.substrates.items()},
        )
    )


@pytest.fixture
def cogg_config(tmp_path: Path) -> Path:
    """The cogg.yaml under test. Override it to test your own."""
    path = tmp_path / "cogg.yaml"
    path.write_text(_MINIMAL)
    return path


@pytest.fixture
def script() -> Script:
    return Script()


@pytest.fixture
def clock() -> Iterator[Any]:
    """freezegun's clock, stopped at `START`. Move it with `tick(timedelta)` or `move_to(datetime)`."""
    with freezegun.freeze_time(START) as frozen:
        yield frozen


@pytest.fixture
def runtime(cogg_config: Path, script: Script, tmp_path: Path) -> Iterator[Runtime]:
    with scripted(cogg_config, script, tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def subject(runtime: Runtime) -> Subject:
    """The file's first subject."""
    return runtime.subject(runtime.subjects[0])
