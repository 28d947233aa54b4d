"""The fuzzer's targets on a fixed sample of its inputs, and on the kinds of input that it has found faults with."""

import gzip
import hashlib
import json
import random
from itertools import islice

import pytest

import cogg
from benchmarks.fuzz.mutations import mutate, sweep
from benchmarks.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_accepts_its_seeds_and_refuses_their_mutations_cleanly(name, tmp_path):
    target, dice = TARGETS[name](tmp_path), random.Random(1)
    assert any([target.run(seed) for seed in target.seeds])  # noqa: C419, since each has to run
    count = 6 if name in ("export", "compact", "phrases") else 40
    for data in islice(sweep(target.seeds, dice), count):
        target.run(data)
    for _ in range(count):
        target.run(mutate(dice.choice(target.seeds), target.seeds, dice))


@pytest.mark.parametrize(
    "body",
    [
        b"no line",
        b"\xff\n",
        b"[]\n",
        b"[" * 5000 + b"\n",
        b'{"tokens": [1]}\n',
        b'{"fingerprint": "fingerprint", "tokens": "12"}\n',
        b'{"fingerprint": "fingerprint", "tokens": [-1]}\n',
    ],
    ids=lambda body: repr(body[-20:]),
)
def test_a_checkpoint_with_a_good_checksum_and_a_bad_header_is_not_used(body, tmp_path):
    assert TARGETS["checkpoint"](tmp_path).run(body) is None


@pytest.mark.parametrize(("column", "value"), [("failure", "NO_SUCH"), ("kind", "x"), ("at", 2**62), ("strikes", "1x")])
def test_an_export_with_a_value_that_cogg_never_writes_is_refused(subject, tmp_path, column, value):
    subject.submit("Hello.")
    subject.export(file := tmp_path / "export")
    *lines, _ = map(json.loads, gzip.decompress(file.read_bytes()).splitlines())
    at = next(at for at, line in enumerate(lines) if isinstance(line, dict) and line.get("table") == "inbox")
    lines[at + 1][lines[at]["columns"].index(column)] = value
    body = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
    file.write_bytes(gzip.compress(body + json.dumps({"sha256": hashlib.sha256(body).hexdigest()}).encode()))
    assert f"inbox.{column}" in cogg.verify_export(file).problems[0]


@pytest.mark.parametrize("zone", ["Europe/" * 1000 + "London", "__init__/London"], ids=["deep", "a module"])
def test_a_time_zone_that_cannot_be_looked_up_is_a_mistake_in_the_file(project, zone):
    with pytest.raises(cogg.ConfigError, match="time zone"):
        project.configure(subject={"timezone": zone}).open()


def test_evidence_that_is_bound_to_broken_unicode_is_refused(subject):
    with pytest.raises(cogg.CoggError, match="head: text must be valid Unicode"):
        subject.tick('{"head": "\\ud800", "occasion": "1", "inputs": []}')
