from datetime import timedelta

import pytest

from cogg.kernel.seam.substrate import Answer, Price, Profile, Usage
from cogg.substrates.dialects.registry import get_dialect
from cogg.testing import Script, scripted


def pytest_generate_tests(metafunc):
    """A test of the kernel that has a store runs on both."""
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "new_database" in metafunc.fixturenames and not marks & {"sqlite", "postgres"}:
        metafunc.parametrize("new_database", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def runtime(cogg_config, script, tmp_path, new_database):
    with scripted(cogg_config, script, tmp_path / "data", new_database()) as opened:
        yield opened


class Model(Script):
    """A script with a window, measured at four characters a token of its real prompt."""

    dialect = get_dialect("full")

    def __init__(self, name="mind", window=4096, output_tokens=10, **profile):
        super().__init__(Profile(name, name, timedelta(minutes=1), window, self.dialect.version, **profile))
        self.output_tokens = output_tokens
        self.calls = []

    def prompt(self, present=None):
        return [(message.role, message.content) for message in self.dialect.render(present or self.presents[-1])]

    def measure(self, present):
        return sum(len(content) // 4 + 4 for _, content in self.prompt(present))

    def respond(self, present, call):
        self.calls.append(call)
        assert self.measure(present) + call.max_output_tokens <= self.profile.window
        outcome = super().respond(present, call).outcome
        return Answer(outcome, Usage(prompt_tokens=self.measure(present), output_tokens=self.output_tokens))


@pytest.fixture
def model():
    """Makes models. `price` is what 1,000 output tokens cost."""

    def make(*args, price=None, **options):
        return Model(*args, price=price and Price(output=price * 1000), **options)

    return make


@pytest.fixture
def open_with(project):
    """Opens physalia with a route of these scripts, under the given settings."""

    def opened(*scripts, subject=None, name="physalia", **sections):
        names = [script.profile.name for script in scripts]
        substrates = {script.profile.name: declared(script.profile) for script in scripts}
        project.configure(subject={"substrates": names, **(subject or {})}, substrates=substrates, **sections)
        return project.open(name, **dict(zip(names, scripts, strict=True)))

    def declared(profile):
        if profile.window:
            return {"kind": "llama", "model": "unused.gguf", "context_size": profile.window}
        return {"kind": "python", "call": "mind:respond"}

    return opened


@pytest.fixture
def named():
    return lambda name, **profile: Script(Profile(name, name, timedelta(minutes=1), **profile))
