import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.substrate import SubstrateError
from cogg.substrates.llama import process as process_module
from tests.models import small_model
from tests.substrates.llama.support import call, computing, gone, inference_processes, opening, until


def unavailable(action):
    with pytest.raises(SubstrateError) as caught:
        action()
    assert (caught.value.failure_class, caught.value.sent) == (FailureClass.CAPABILITY_UNAVAILABLE, False)
    return caught.value


def test_making_and_dropping_touch_nothing(build, tmp_path):
    llama = build(model="absent.gguf")
    assert (llama.profile.model, llama.profile.window) == ("absent.gguf", 512)
    llama.drop("one")
    llama.prepare(opening())
    assert list(tmp_path.iterdir()) == inference_processes() == []


def test_a_model_that_is_deleted_while_loaded_works_again_once_it_is_back(build, tmp_path):
    path = tmp_path / "model.gguf"
    path.symlink_to(small_model())
    llama = build(model="model.gguf")
    expected, identity = llama.respond(opening(), call()).outcome, llama.profile.model

    path.unlink()
    for action in (lambda: llama.measure(opening()), lambda: llama.respond(opening(), call()), llama.probe):
        assert str(path) in unavailable(action).message

    shutil.copy(small_model(), path)
    assert llama.respond(opening(), call()).outcome == expected
    assert llama.profile.model == identity
    until(lambda: len(inference_processes()) == 1)


@pytest.mark.parametrize("kept", [0, 50_000_000], ids=["empty", "half"])
def test_a_broken_file_is_named_quietly(build, tmp_path, capfd, kept):
    with small_model().open("rb") as whole:
        (tmp_path / "broken.gguf").write_bytes(whole.read(kept))
    llama = build(model="broken.gguf")
    assert "broken.gguf cannot be used" in unavailable(llama.probe).message
    assert llama.profile.model != build(model=str(small_model())).profile.model
    assert capfd.readouterr() == ("", "")


def test_without_the_extra_the_error_gives_the_command(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    assert 'pip install ".[local]"' in unavailable(lambda: build().measure(opening())).action


def test_an_abort_is_a_typed_failure_and_other_subjects_go_on(build, capfd):
    llama = build(context_size=2048)
    expected = llama.respond(opening(context="two"), call()).outcome
    [process] = inference_processes()
    with ThreadPoolExecutor() as threads:
        doomed = threads.submit(llama.respond, opening("count"), call())
        computing(process, seconds=0.5)
        queued = threads.submit(llama.respond, opening(context="two"), call())
        process.send_signal(signal.SIGABRT)
    assert (doomed.exception().failure_class, doomed.exception().usage) == (FailureClass.EXECUTION_FAILED, None)
    assert "Abort" in doomed.exception().message
    assert queued.result().outcome == llama.respond(opening(), call()).outcome == expected
    assert capfd.readouterr() == ("", "")


def test_a_process_that_hangs_is_replaced(build, monkeypatch):
    monkeypatch.setattr(process_module, "_GRACE", 0.1)
    llama = build()
    expected = llama.respond(opening(), call()).outcome
    [process] = inference_processes()
    process.suspend()
    with pytest.raises(SubstrateError) as late:
        llama.respond(opening(), call(seconds=0.05))
    assert late.value.failure_class is FailureClass.DEADLINE_EXCEEDED
    assert gone(process)
    assert llama.respond(opening(), call()).outcome == expected


PROGRAM = """
import signal, sys
from pathlib import Path
from cogg.substrates.llama import substrate
from cogg.substrates.llama.settings import LlamaSettings
from cogg.substrates.residency import Residency
from cogg.substrates.settings import Site
from tests.models import small_model
from tests.substrates.llama.support import Plain, call, opening

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
substrate.get_dialect = lambda *_, **__: Plain()
site = Site(Path(sys.argv[1]), Path(sys.argv[1], "data"), Residency())
llama = LlamaSettings(kind="llama", model=str(small_model()), threads=1).build("local", site)
llama.respond(opening(), call())
try:
    print("ready", flush=True)
    llama.respond(opening("count"), call())
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(("how", "code", "kept"), [(signal.SIGKILL, -9, []), (signal.SIGINT, 130, ["one"])])
def test_the_process_ends_with_its_parent_and_ctrl_c_saves_the_context(tmp_path, saved, pytestconfig, how, code, kept):
    command = [sys.executable, "-W", "error", "-c", PROGRAM, tmp_path]
    with subprocess.Popen(
        command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    ) as parent:
        assert parent.stdout.readline() == b"ready\n"
        [process] = inference_processes(parent.pid)
        computing(process)
        os.killpg(parent.pid, how)  # as a terminal does
        assert parent.communicate() == (b"", b"")
    assert (parent.returncode, saved()) == (code, kept)
    until(lambda: gone(process))
