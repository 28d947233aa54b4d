import hashlib
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import pytest
from pydantic import ValidationError

from cogg.kernel import clock
from cogg.kernel.seam.substrate import SubstrateError
from cogg.substrates.llama import files
from cogg.substrates.llama.convert import SOURCE_FILES, convert
from cogg.substrates.llama.settings import LlamaSettings
from tests.models import SMALL_MODEL, small_model
from tests.substrates.llama.support import call, opening

SOURCE = "hf://owner/repo/folder/model.gguf"


@pytest.fixture
def hub(build, tmp_path, monkeypatch):
    """Stands in for the hub's download, into an empty cache. The real one fetches the model that the tests run."""
    model = small_model()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def download(repository, file, local_dir):
        download.asked.append((repository, file))
        target = Path(local_dir, file)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(b"half")
        download.during()
        target.unlink()
        target.symlink_to(model)
        return str(target)

    download.asked, download.during = [], lambda: time.sleep(0.1)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return download


def test_a_file_is_fetched_once_however_many_ask(hub, tmp_path, capsys):
    with ThreadPoolExecutor(3) as threads:
        [file] = set(threads.map(files.fetch, [SOURCE] * 3, [tmp_path] * 3))
    assert files.fetch(SOURCE, tmp_path / "another project") == file
    assert hub.asked == [("owner/repo", "folder/model.gguf")]
    assert capsys.readouterr().err.count("Fetching") == 1


def test_a_broken_download_is_never_taken_for_the_model(hub, tmp_path):
    def cut():
        raise ConnectionError("the connection was cut")

    hub.during = cut
    with pytest.raises(SubstrateError, match="the connection was cut") as failed:
        files.fetch(SOURCE, tmp_path)
    assert not failed.value.sent
    hub.during = bool
    assert files.fetch(SOURCE, tmp_path).path.stat().st_size > 10**8


def test_a_download_is_not_started_by_a_probe_nor_counted_against_the_deadline(build, hub, monkeypatch):
    running, skipped = clock.running, []
    monkeypatch.setattr(clock, "running", lambda: running() + sum(skipped))
    hub.during = lambda: skipped.append(3600)
    llama = build(model=SOURCE)
    assert "will be fetched" in llama.probe()
    assert (llama.profile.model, hub.asked) == (SOURCE, [])
    assert llama.respond(opening("say: Red"), call()).outcome.text == "Red"
    assert skipped == [3600]


def test_a_files_hash_is_remembered_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = tmp_path / "model.gguf"
    path.write_bytes(b"one")
    file = files.File.at(path)
    expected = "sha256:" + hashlib.sha256(b"one").hexdigest()
    assert file.digest() == expected
    path.unlink()
    assert file.digest() == expected
    path.write_bytes(b"other")
    assert files.File.at(path).digest() == "sha256:" + hashlib.sha256(b"other").hexdigest()


@pytest.mark.parametrize(
    "model", ["hf://Qwen/Qwen2.5-0.5B-Instruct", "hf://a/b/../../../c.gguf", "hf://a/b.gguf", "s3://a/b.gguf", ""]
)
def test_a_source_that_cogg_cannot_get_right_is_refused(model):
    with pytest.raises(ValidationError):
        LlamaSettings(kind="llama", model=model)


def test_a_repository_whose_architecture_has_changed_is_not_converted(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "qwen2"}))
    with pytest.raises(ValueError, match="architecture"):
        convert(tmp_path, tmp_path / "out.gguf", "model")


# In a process of its own, as everywhere that llama.cpp runs.
PERPLEXITY = """
import sys, llama_cpp, numpy as np
model = llama_cpp.Llama(sys.argv[1], logits_all=True, n_threads=1, n_threads_batch=1, verbose=False)
tokens = model.tokenize(sys.argv[2].encode())
model.eval(tokens)
chances = model.logits_to_logprobs(model.scores[: len(tokens) - 1])[np.arange(len(tokens) - 1), tokens[1:]]
print(np.exp(-chances.mean()), *model.tokenize(b"<|im_start|>user\\n2027", special=True))
"""
TEXT = (
    "The lighthouse keeper, Orla Vantongeren, wrote the code 7391-QXZ in her notebook. Every evening she climbed the"
    " stairs, lit the lamp and looked out to sea. When the inspector came, he asked Orla Vantongeren for the code, and"
    " she opened her notebook and read it out: 7391-QXZ."
)


def test_a_fresh_conversion_predicts_text_as_only_right_weights_do(tmp_path):
    folder = huggingface_hub.snapshot_download(SMALL_MODEL.removeprefix("hf://"), allow_patterns=list(SOURCE_FILES))
    convert(Path(folder), tmp_path / "fresh.gguf", "fresh")
    command = [sys.executable, "-c", PERPLEXITY, tmp_path / "fresh.gguf", TEXT]
    perplexity, *tokens = subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()
    assert float(perplexity) < 30  # 26.4; with the rows of q and k left as they are, 194
    assert tokens == ["1", "4093", "198", "34", "32", "34", "39"]
