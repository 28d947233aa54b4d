import pytest
from pydantic import TypeAdapter

from cogg.kernel import clock
from cogg.kernel.seam.tools import ToolCall
from cogg.substrates.residency import Residency
from cogg.substrates.settings import Site
from cogg.substrates.tools.settings import AnyTool


@pytest.fixture
def build(tmp_path):
    """Makes the toolbox `box` from an entry of cogg.yaml, which lies in `tmp_path`."""
    made = []

    def build(entry):
        made.append(TypeAdapter(AnyTool).validate_python(entry).build("box", Site(tmp_path, tmp_path, Residency())))
        return made[-1]

    yield build
    for toolbox in made:
        toolbox.close()


@pytest.fixture
def call():
    def call(tool="box", /, *, within=60, cancelled=bool, **args):
        return ToolCall(tool, args, "key-1", clock.running() + within, cancelled)

    return call
