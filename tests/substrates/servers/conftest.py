import pytest

from cogg.substrates.residency import Residency
from cogg.substrates.servers.settings import OllamaSettings, OpenAISettings
from cogg.substrates.settings import Site
from tests.mock_server import MockServer


@pytest.fixture
def server():
    with MockServer() as server:
        yield server


@pytest.fixture
def kind():
    return "openai"


@pytest.fixture
def build(server, kind, tmp_path):
    """Make a substrate for the mock server. Those of one test share a data directory."""
    built = []

    def build(**settings):
        model, url = (OpenAISettings, f"{server.url}/v1") if kind == "openai" else (OllamaSettings, server.url)
        settings = model.model_validate({"kind": kind, "base_url": url, "model": "mock"} | settings)
        built.append(settings.build("server", Site(tmp_path, tmp_path / "data", Residency())))
        return built[-1]

    yield build
    for substrate in built:
        substrate.close()
