"""Real speech through Whisper, and a real image through SmolVLM. Run with `-m slow`."""

import contextlib
import re
import socket
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest

from cogg import Attachment
from tests.project import wait_for
from tests.substrates.senses.samples import png
from tests.substrates.senses.smolvlm import smolvlm

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[3] / "docs" / "perception.md"
RECALLING = """
def respond(present):
    return {"kind": "speech", "text": " ".join(it.text for it in present.memory if it.key) or "Kept."}
"""


def with_sense(project, **sense):
    substrates = {"mind": {"kind": "python", "call": "mind:respond"}, "sense": sense}
    return project.mind(RECALLING).configure(subject={"substrates": ["mind"]}, substrates=substrates)


def with_eyes(project, **settings):
    model, projector = map(str, smolvlm())
    eyes = {"model": model, "mmproj": projector, "threads": 1, "max_output_tokens": 40} | settings
    return with_sense(project, kind="llama", capabilities=["vision"], **eyes)


def test_speech_goes_through_whisper_and_is_recalled_after_a_restart(project):
    """It needs espeak-ng, and the packages that the manual names."""
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)
    (project.folder / "ears.py").write_text(example)
    with_sense(project, kind="python", call="ears:transcribe", capabilities=["audio"])
    words = "The spare key is under the green chair in the garden."
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", project.folder / "memo.wav", words], check=True)

    sent = project.run("message", "--attach", "memo.wav", "--json", timeout=600).json
    assert (sent["speech"], sent["unperceived"]) == ("Kept.", [])
    (project.folder / "memo.wav").unlink()
    (project.folder / "ears.py").unlink()
    assert "under the green chair" in project.run("message", "Where is the spare key?").out.lower()
    assert project.run("verify").code == 0


def test_an_image_goes_through_mtmd_and_is_recalled_after_a_restart(project):
    (with_eyes(project).folder / "a.png").write_bytes(png(256))
    assert project.run("message", "--attach", "a.png", "--json", timeout=600).json["unperceived"] == []
    assert "red circle" in project.run("message", "What was in the image?").out.lower()


def test_an_image_goes_through_llama_servers_chat_completions(project):
    model, projector = smolvlm()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    options = ["--host", "127.0.0.1", "--port", port, "--threads", "1", "--ctx-size", "4096", "--log-disable"]
    server = project.enter_context(subprocess.Popen(["llama-server", "-m", model, "--mmproj", projector, *options]))
    project.callback(server.kill)

    def ready():
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    wait_for(ready)
    eyes = {"base_url": f"http://127.0.0.1:{port}/v1", "model": "any", "parameters": {"temperature": 0}}
    subject = with_sense(project, kind="openai", capabilities=["vision"], max_output_tokens=40, **eyes).open()
    assert subject.message(attach=[Attachment("a.png", png(256))]).unperceived == ()
    assert "red" in subject.media().media[0].observation.lower()


@pytest.mark.parametrize(
    ("settings", "image", "why"),
    [
        ({}, png()[:40], "cannot decode the image"),
        ({"mmproj": "mind.py"}, png(), "mind.py is not a vision projector"),
        ({"mmproj": "absent.gguf"}, png(), "There is no model file"),
        ({"context_size": 256, "max_output_tokens": 128}, png(), "need a `context_size` of"),
        ({"timeout": "500ms"}, png(), "did not answer in time"),
    ],
    ids=["damaged image", "wrong projector", "no projector", "small window", "timeout"],
)
def test_what_mtmd_cannot_do_is_said(project, settings, image, why):
    result = with_eyes(project, **settings).open().message(attach=[Attachment("a.png", image)])
    assert (result.speech, why in result.unperceived[0]) == ("Kept.", True), result.unperceived


def test_the_process_that_looks_ends_with_cogg(project):
    (with_eyes(project).folder / "a.png").write_bytes(png())
    command = psutil.Process(project.start("message", "--attach", "a.png").pid)

    def looking():
        return [it for it in command.children() if it.status() != "zombie" and "mtmd" in " ".join(it.cmdline())]

    (child,) = wait_for(looking)
    command.kill()
    wait_for(lambda: not child.is_running() or child.status() == "zombie", 10)
