import pytest

from cogg.kernel.seam.substrate import SubstrateError
from tests.mock_server import error, page
from tests.substrates.servers.support import both_kinds


def listing(**model):
    return page({"data": [model]})


@both_kinds
def test_a_healthy_server_is_probed_without_a_chat(build, server):
    assert "mock" in build().probe()
    assert not server.calls


@pytest.mark.parametrize(
    ("kind", "step", "code", "fix"),
    [
        ("openai", error(401), "BAD_CREDENTIALS", "api_key_env"),
        ("openai", listing(id="mock-7b"), "UNKNOWN_MODEL", "mock-7b"),
        ("openai", listing(id="mock", max_model_len=4096), "WINDOW_TOO_SMALL", "context_size: 4096"),
        ("openai", listing(id="a.gguf", owned_by="llamacpp", meta={"n_ctx": 512}), "WINDOW_TOO_SMALL", "512"),
        ("openai", page(b"<html>Sign in</html>"), "BAD_REPLY", "base_url"),
        ("ollama", error(404, "model 'mock' not found"), "UNKNOWN_MODEL", "ollama pull mock"),
        ("ollama", page(b"404 page not found", 404), "NOT_FOUND", "base_url"),
        ("ollama", page({"capabilities": ["embedding"]}), "NOT_A_CHAT_MODEL", "model"),
        (
            "ollama",
            page({"model_info": {"general.architecture": "llama", "llama.context_length": 2048}}),
            "WINDOW_TOO_SMALL",
            "context_size: 2048",
        ),
    ],
)
def test_a_probe_names_what_is_wrong_and_the_fix(build, server, step, code, fix):
    server.pages = {"/v1/models": step, "/api/show": step}
    with pytest.raises(SubstrateError) as caught:
        build().probe()
    assert caught.value.code == code
    assert fix in caught.value.action


def test_a_base_url_without_v1_is_found_out(build, server):
    with pytest.raises(SubstrateError, match="ends in /v1"):
        build(base_url=server.url).probe()


def test_a_server_without_a_list_of_models_is_sent_no_prompt(build, server):
    server.pages = {}
    server.script(error(400, "messages must not be empty"))
    assert "does not list" in build().probe()
    assert [call["messages"] for call in server.calls] == [[]]


def test_ollama_behind_the_openai_kind_is_pointed_out(build, server):
    server.pages["/v1/models"] = listing(id="mock:latest", owned_by="library")
    assert "kind: ollama" in build().probe()
