import subprocess
import sys

import pytest
from pydantic import ValidationError

from cogg.kernel.failures import explain
from cogg.kernel.seam.substrate import Price
from cogg.substrates.servers.settings import OllamaSettings, OpenAISettings


def settings(base_url="http://127.0.0.1:8080/v1", **more):
    return OpenAISettings.model_validate({"kind": "openai", "base_url": base_url, "model": "m"} | more)


def refusal(*args, **more):
    with pytest.raises(ValidationError) as caught:
        settings(*args, **more)
    return explain(caught.value)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.0.1:1", "localhost:80", "LOCALHOST", "[::1]", "[::ffff:7f00:1]"])
def test_loopback_is_local_and_needs_no_price_or_encryption(host):
    assert settings(f"http://{host}/v1", api_key_env="KEY").local


@pytest.mark.parametrize(
    "host", ["192.0.2.1", "localhost.example", "127.0.0.1.example", "a.localhost", "[2001:db8::1]"]
)
def test_anything_else_needs_a_price_and_encrypts_its_key(host):
    assert "needs a `price`" in refusal(f"https://{host}/v1")
    assert "unencrypted" in refusal(f"http://{host}/v1", price=0, api_key_env="KEY")
    assert not settings(f"https://{host}/v1", price=0, api_key_env="KEY").local
    assert not settings(f"http://{host}/v1", price=0).local


@pytest.mark.parametrize("more", [{"model": "gpt-oss:120b-cloud"}, {"model": "glm:cloud"}, {"remote": True}])
def test_a_model_that_a_local_server_forwards_is_not_local(more):
    assert "needs a `price`" in refusal(**more)
    assert not settings(price=0, **more).local


def test_a_model_merely_named_after_clouds_is_local():
    assert OllamaSettings(kind="ollama", model="cloud-spotter:7b").local


def test_the_only_bare_price_is_zero():
    assert settings(price=0).price == settings(price=0.0).price == Price()
    assert "per million" in refusal(price=2)
    assert "price" in refusal(price=False)


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@a.example/v1",
        "https://a.example/v1?key=hunter2",
        "http://127.0.0.1\\@hunter2.example/v1",
        "http://127.0.0.1 .hunter2.example",
        "127.0.0.1:8080/hunter2",
        "ftp://127.0.0.1/hunter2",
        "http://127.0.0.1:99999/hunter2",
        "http://[:::]/hunter2",
        "http://0.0.0.0:11434/hunter2",
    ],
)
def test_a_doubtful_url_is_refused_without_being_repeated(url):
    problem = refusal(url, price=0)
    assert problem.startswith("base_url")
    assert "hunter2" not in problem


def test_a_key_in_place_of_its_variable_is_refused_without_being_repeated():
    problem = refusal(api_key_env="sk-hunter2")
    assert "never the key itself" in problem
    assert "hunter2" not in problem


def test_parameters_cannot_lift_the_limits():
    assert "`max_tokens`" in refusal(parameters={"max_tokens": 10**6})
    assert "`n`" in refusal(parameters={"n": 50})
    assert "no room" in refusal(max_output_tokens=8192)


def test_building_touches_nothing(build, server, tmp_path):
    profile = build(context_size=4096, price={"input": 1}, allow_abstention=True).profile
    assert (profile.window, profile.price.input, profile.local) == (4096, 1, True)
    assert not server.connections
    assert not (tmp_path / "data").exists()


def test_reading_the_settings_does_not_import_httpx():
    code = "import sys, cogg.substrates.servers.settings; sys.exit('httpx' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
