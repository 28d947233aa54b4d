import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.substrate import Continuation, SubstrateError
from cogg.substrates.llama import checkpoints
from cogg.substrates.llama.protocol import Checkpoint
from tests.models import small_model
from tests.substrates.llama.support import call, computing, following, inference_processes, opening


def test_a_restart_is_warm_from_a_private_file_written_at_close(build, saved, tmp_path):
    before, first = build(), opening()
    answer = before.respond(first, call())
    assert saved() == []
    before.close()
    assert (saved(), inference_processes()) == (["one"], [])
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (tmp_path / "data").rglob("*"))

    after, second = build(), following(first, answer)
    warm = after.respond(second, call())
    assert warm.usage.continuation is Continuation.WARM
    assert warm.usage.cached_tokens > answer.usage.prompt_tokens
    after.drop("one")
    assert after.respond(second, call()).outcome == warm.outcome


def test_a_damaged_checkpoint_is_rejected_and_a_cold_rebuild_answers(build, tmp_path):
    llama = build()
    expected = llama.respond(opening(), call()).outcome
    damages = [
        (lambda path: None, Continuation.WARM),
        (lambda path: path.write_bytes((data := path.read_bytes())[:-9] + bytes([data[-9] ^ 1]) + data[-8:]), "cold"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "cold"),
        (lambda path: path.unlink(), "cold"),
    ]
    for damage, continuation in damages:
        llama.close()
        damage(next(tmp_path.rglob("*.kv")))
        answer = llama.respond(opening(), call())
        assert (answer.outcome, answer.usage.continuation) == (expected, continuation)
        assert bool(answer.usage.cached_tokens) == (continuation == "warm")


def test_a_checkpoint_from_other_weights_or_settings_is_rejected(build, tmp_path):
    model = shutil.copy(small_model(), tmp_path / "model.gguf")

    def continuation(**settings):
        llama = build(model="model.gguf", **settings)
        try:
            return llama.respond(opening(), call()).usage.continuation
        finally:
            llama.close()

    assert continuation() == "cold"
    with model.open("r+b") as file:  # the same shape, so llama.cpp itself would take the old KV
        file.seek(-100_001, os.SEEK_END)
        file.write(b"\1\2\3")
    assert [continuation(), continuation(), continuation(allow_abstention=True)] == ["cold", "warm", "cold"]


def test_an_adapter_changes_the_answer_and_shares_no_kv_with_the_plain_model(build, tmp_path):
    writer, random = gguf.GGUFWriter(tmp_path / "noise.gguf", "llama"), np.random.default_rng(0)
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", 4)
    for layer in range(30):
        writer.add_tensor(f"blk.{layer}.attn_output.weight.lora_a", random.standard_normal((4, 576), np.float32))
        writer.add_tensor(f"blk.{layer}.attn_output.weight.lora_b", random.standard_normal((576, 4), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    present = opening(persona="You answer in as few words as you can. " * 7)

    plain = build()
    expected = plain.respond(present, call()).outcome
    plain.close()
    build("other").respond(present, call())
    adapted = build(lora=[{"path": "noise.gguf"}]).respond(present, call())
    assert adapted.outcome != expected
    assert adapted.usage.cached_tokens == 0

    (tmp_path / "junk.gguf").write_text("junk")
    with pytest.raises(SubstrateError, match="cannot be used") as refused:
        build("junk", lora=[{"path": "junk.gguf"}]).respond(present, call())
    assert refused.value.failure_class is FailureClass.CAPABILITY_UNAVAILABLE


def test_nothing_is_saved_when_checkpoints_are_off_or_over_the_disk_budget(build, saved):
    for llama in build(checkpoint=False), build(policy={"checkpoint_disk_budget": "10KiB"}):
        llama.respond(opening(), call())
        llama.close()
        assert saved() == []


def test_a_dropped_context_is_gone_though_a_call_was_in_flight(build, tmp_path):
    llama = build(context_size=2048)
    llama.respond(opening(), call())
    llama.close()
    llama.respond(opening(), call())
    with ThreadPoolExecutor() as threads:
        running = threads.submit(llama.respond, opening("count"), call())
        computing(*inference_processes())
        llama.drop("one")
    assert running.exception().failure_class is FailureClass.CONFLICT
    llama.close()
    assert list((tmp_path / "data/contexts").iterdir()) == []


def test_a_context_that_another_process_dropped_is_neither_used_nor_saved(build, saved, tmp_path):
    llama = build()
    for context in "one", "two", "three":
        llama.respond(opening(context=context), call())
    for context in "one", "two":
        checkpoints.erase(tmp_path / "data/contexts" / context)
    assert llama.respond(opening(context="two"), call()).usage.cached_tokens == 0
    llama.close()
    assert saved() == ["three", "two"]


def test_a_writer_cannot_revive_a_lineage(tmp_path):
    old = checkpoints.lineage(tmp_path / "contexts/one")
    assert checkpoints.lineage(tmp_path / "contexts/one") == old
    checkpoints.erase(tmp_path / "contexts/one")
    assert checkpoints.lineage(tmp_path / "contexts/one") != old
    with pytest.raises(FileNotFoundError):
        checkpoints.write(Checkpoint(old / "local.kv", "f"), [1], memoryview(b"kv"))


def test_the_oldest_checkpoints_go_first(tmp_path, saved):
    for age, context in enumerate(["new", "middle", "old"]):
        path = checkpoints.lineage(tmp_path / "data/contexts" / context) / "local.kv"
        path.write_bytes(bytes(100))
        os.utime(path, (0, 1000 - age))
    checkpoints.trim(tmp_path / "data/contexts", 250)
    assert saved() == ["middle", "new"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 2**31 - 1)), st.binary(), st.text(), st.data())
def test_an_envelope_gives_back_what_it_was_given_or_nothing(tmp_path_factory, tokens, kv, fingerprint, data):
    checkpoint = Checkpoint(tmp_path_factory.mktemp("kv") / "local.kv", fingerprint)
    checkpoints.write(checkpoint, tokens, memoryview(kv))
    assert checkpoints.read(checkpoint) == (tokens, kv)
    assert checkpoints.read(Checkpoint(checkpoint.path, fingerprint + "!")) is None

    whole = checkpoint.path.read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1))
    for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], whole + b"\0":
        checkpoint.path.write_bytes(damaged)
        assert checkpoints.read(checkpoint) is None
