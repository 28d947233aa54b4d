"""The `openai` substrate against real servers that run the small model."""

import contextlib
import json
import socket
import subprocess
import sys

import httpx
import llama_cpp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_cpp.llama_grammar import json_schema_to_gbnf

import cogg
from cogg.substrates.dialects.registry import get_dialect
from tests.models import small_model
from tests.project import wait_for
from tests.substrates.servers.support import LONG_TEXT, failure, present

WINDOW = 4096
LLAMA_CPP_PYTHON = f"-m llama_cpp.server --n_ctx {WINDOW} --n_threads 1 --n_threads_batch 1 --verbose false"
LLAMA_SERVER = f"llama-server --ctx-size {WINDOW} --threads 1 --threads-batch 1 --parallel 1"


@pytest.fixture(
    scope="module",
    params=[
        pytest.param([sys.executable, *LLAMA_CPP_PYTHON.split()], id="llama-cpp-python"),
        pytest.param(LLAMA_SERVER.split(), id="llama-server", marks=pytest.mark.slow),
    ],
)
def settings(request):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1"
    command = [*request.param, "--model", str(small_model()), "--host", "127.0.0.1", "--port", str(port)]

    def ready():
        assert process.poll() is None, "the server stopped"
        with contextlib.suppress(httpx.TransportError):
            return client.get(f"{url}/models").is_success

    with subprocess.Popen(command) as process, httpx.Client(trust_env=False) as client:
        try:
            wait_for(ready)
            yield {
                "kind": "openai",
                "base_url": url,
                "model": "small",
                "context_size": WINDOW,
                "parameters": {"temperature": 0},
            }
        finally:
            process.kill()


def test_a_subject_moves_from_its_own_model_to_a_server_and_keeps_its_notes_and_wakes(project, settings):
    project.configure(substrates={"mind": {"kind": "llama", "model": str(small_model()), "threads": 1}})
    with cogg.open(project.config) as runtime:
        subject = runtime.subject("physalia")
        subject.message("Remember that my locker is 417.")
        subject.message("Remind me to stretch in 3 hours.")
        notes, wakes = subject.notes().notes, subject.wakes()
    assert any("417" in note.text for note in notes)
    assert any(wake.reminder for wake in wakes)

    project.configure(substrates={"server": settings | {"dialect": "compact"}})
    subject = project.open()
    for text in ("What is my locker number?", "Thank you!"):
        result = subject.message(text)
        assert (result.status, result.substrate) == ("committed", "server"), result.error
        assert result.speech
        if "locker" in text:
            assert "417" in subject.replay(result.tick).prompt[-1].content
    assert set(notes) <= set(subject.notes().notes)
    assert set(wakes) <= set(subject.wakes())
    assert subject.verify().ok


@pytest.mark.parametrize("dialect", ["full", "compact"])
def test_the_server_survives_each_dialects_schema_for_an_awkward_message(build, settings, dialect):
    substrate = build(**settings, dialect=dialect)
    assert failure(substrate, 'Remember that my "file" is C:\\x 🌊', limit=2, seconds=120).code == "OUTPUT_CUT"
    assert "small" in substrate.probe()


def test_a_prompt_beyond_the_servers_window_is_named(build, settings):
    assert failure(build(**settings), LONG_TEXT * 2).code == "PROMPT_TOO_LONG"


def test_no_message_gives_llama_cpp_python_a_grammar_that_would_crash_it(build):
    substrate, dialect = build(), get_dialect("compact")
    form = {choice.name: choice.ways[0] for choice in substrate.choices} | {"format": "json_object_with_schema"}
    words = [
        "Remember",
        "Remind me to",
        "in 5 minutes",
        "at 9:30",
        "every day",
        "my",
        '"a"',
        "\\x",
        "\n",
        "é",
        "🌊",
        "\x7f",
    ]

    with contextlib.closing(llama_cpp.Llama(str(small_model()), vocab_only=True, verbose=False)) as model:

        @given(st.lists(st.sampled_from(words) | st.text(max_size=4), min_size=1, max_size=12).map(" ".join))
        def check(text):
            schema = substrate.request([], dialect.schema(present(text)), 1, form)["response_format"]["schema"]
            grammar = json_schema_to_gbnf(json.dumps(schema)).encode()
            vocabulary = llama_cpp.llama_model_get_vocab(model.model)
            sampler = llama_cpp.llama_sampler_init_grammar(vocabulary, grammar, b"root")
            assert sampler
            llama_cpp.llama_sampler_free(sampler)

        check()
