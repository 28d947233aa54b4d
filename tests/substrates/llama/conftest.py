import pytest

from cogg.substrates.llama import substrate
from cogg.substrates.llama.settings import LlamaSettings
from cogg.substrates.residency import Residency
from cogg.substrates.settings import Site
from tests.models import small_model
from tests.substrates.llama.support import Plain


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Makes substrates on the 135M that speak `Plain`, unless a dialect is named."""
    built, model = [], str(small_model())

    def build(name="local", policy=None, **settings):
        site = Site(tmp_path, tmp_path / "data", Residency(**policy or {}))
        settings = {"kind": "llama", "model": model, "threads": 1, "context_size": 512} | settings
        with monkeypatch.context() as patch:
            if "dialect" not in settings:
                patch.setattr(substrate, "get_dialect", lambda *_, **__: Plain())
            built.append(LlamaSettings(**settings).build(name, site))
        return built[-1]

    yield build
    for made in built:
        made.close()


@pytest.fixture
def saved(tmp_path):
    """Lists the names of the contexts that have a checkpoint."""
    return lambda: sorted(path.parent.parent.name for path in tmp_path.glob("data/contexts/*/*/*.kv"))
