import gzip
import hashlib
import json
import stat
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogg
from cogg.testing import abstain, remember, remind, speech
from tests.project import Project

PASSPHRASE = "correct horse"


@pytest.fixture
def lived(subject, script, clock):
    script.answers(remember("cat", "The cat is called Miso."), remind(after="1h"), speech("A secret."), abstain())
    for text in ("My cat is called Miso.", "Remind me.", "Say it.", "Look."):
        subject.message(text, key=text)
    subject.claim("ada", "city", "York")
    subject.import_turns([{"id": "t", "at": "2026-01-01T10:00:00Z", "speaker": "Ada", "text": "Héllo\u2028world."}])
    subject.forget(text="secret")
    subject.submit("Pending.")
    return subject


@pytest.fixture
def exported(lived, tmp_path):
    return lived.export(tmp_path / "physalia.cogg").file


def rewritten(file, change):
    """The export with its lines changed, and its checksum made right again."""
    *lines, trailer = gzip.decompress(file.read_bytes()).splitlines(keepends=True)
    body = change(b"".join(lines))
    end = json.loads(trailer) | {"sha256": hashlib.sha256(body).hexdigest(), "signature": None}
    forged = file.with_name("forged.cogg")
    forged.write_bytes(gzip.compress(body + json.dumps(end).encode()))
    return forged


def test_a_subject_moves_whole_with_its_key(lived, project, tmp_path):
    lived.export(tmp_path / "file", passphrase=PASSPHRASE)
    moved = project.open()
    with pytest.raises(cogg.CoggError, match="passphrase does not open"):
        moved.restore(tmp_path / "file", passphrase="wrong horse")
    assert moved.restore(tmp_path / "file", passphrase=PASSPHRASE, public_key=lived.key().public_key).with_key
    for view in ("timeline", "notes", "wakes", "inbox", "key", "verify", "beliefs"):
        assert getattr(moved, view)() == getattr(lived, view)()
    assert moved.recall("world").items == lived.recall("world").items != ()
    assert moved.message("Remind me.", key="Remind me.").tick == 2
    assert moved.tick().speech == "You said: Pending."
    assert moved.verify(public_key=lived.key().public_key).ok


def test_without_its_key_it_goes_on_under_a_new_one_that_the_old_does_not_vouch_for(lived, exported, project, runtime):
    secret = next(runtime.data_dir.rglob("*.key")).read_bytes()
    assert secret not in gzip.decompress(exported.read_bytes())
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600
    assert "goes on under a new one" in project.call("restore", str(exported)).out
    restored = project.open()
    assert (restored.status().head, restored.tick().tick) == (lived.status().head, 4)
    assert (restored.verify().ok, restored.verify().adopted_at_tick) == (True, 3)
    assert [restored.verify(public_key=it.key().public_key).ok for it in (lived, restored)] == [False, True]


@pytest.mark.sqlite
def test_a_lost_store_is_restored_beside_its_key(project):
    project.call("message", "Hello.")
    key = project.call("keys").out
    project.call("export", str(project.folder / "backup"))
    project.store.unlink()
    assert "keeps its key" in project.call("restore", str(project.folder / "backup")).out
    assert project.call("keys").out == key


def test_nothing_is_overwritten(lived, exported):
    with pytest.raises(cogg.CoggError, match="never overwritten"):
        lived.restore(exported)
    with pytest.raises(cogg.ConfigError, match="exists already"):
        lived.export(exported)


def test_anyone_can_verify_an_export_with_the_public_key(lived, exported, tmp_path):
    stranger = Project(tmp_path / "stranger")
    stranger.config.unlink()
    assert stranger.run("verify", str(exported), "--public-key", lived.key().public_key).out.startswith(
        "Verified 3 commits"
    )
    assert not cogg.verify_export(exported, public_key="ed25519:" + "0" * 64).ok
    unsigned = rewritten(exported, lambda body: body)
    assert (cogg.verify_export(unsigned).ok, cogg.verify_export(unsigned, public_key=lived.key().public_key).ok) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: rewritten(file, lambda body: body.replace(b"called Miso", b"called Tofu")),
        lambda file: rewritten(file, lambda body: body.replace(b'"revision":"0001"', b'"revision":"0999"')),
        lambda file: file.write_bytes(file.read_bytes()[:-9]) and file,
        lambda file: (
            file.write_bytes(gzip.compress(gzip.decompress(file.read_bytes()).replace(b"Pending", b"Pendant"))) and file
        ),
        lambda file: file.write_text("Not an export.") and file,
    ],
    ids=["edited", "newer", "cut", "checksum", "another file"],
)
def test_a_damaged_export_is_refused_and_leaves_no_subject(exported, project, damage):
    ran = project.call("restore", str(damage(exported)))
    assert (ran.code, "The export cannot be used" in ran.err) == (1, True)
    assert not [file for file in project.data_dir.rglob("*") if file.is_file() and file.suffix != ".lock"]


def test_any_change_to_a_row_gives_a_verdict_and_never_a_crash(exported):
    @settings(max_examples=40)
    @given(
        st.integers(1, 10**6), st.integers(0, 50), st.sampled_from([None, -1, 2**70, 0.5, "", "x", "\ud800", [], {}])
    )
    def check(row, column, value):
        def change(body):
            lines = [json.loads(line) for line in body.split(b"\n")[:-1]]
            rows = [line for line in lines if isinstance(line, list)]
            rows[row % len(rows)][column % len(rows[row % len(rows)])] = value
            return b"".join(json.dumps(line).encode() + b"\n" for line in lines)

        found = cogg.verify_export(rewritten(exported, change))
        assert found.ok != bool(found.problems)

    check()


def test_an_export_taken_while_the_subject_ticks_is_consistent(subject, script, tmp_path):
    script.always(speech("Hello."))
    subject.message("First.")
    talker = threading.Thread(target=lambda: [subject.message(f"Number {number}") for number in range(100)])
    talker.start()
    files = [subject.export(tmp_path / f"{number}.cogg") for number in range(4)]
    talker.join()
    assert [(found.ok, found.commits) for found in map(cogg.verify_export, (it.file for it in files))] == [
        (True, it.tick) for it in files
    ]


def test_a_rotated_key_is_signed_in_by_the_old_one(project):
    running = project.open()
    running.message("One.")
    old = running.key().public_key
    new = project.call("keys", "rotate", "--json").json["public_key"]
    assert (new != old, len(list(project.data_dir.rglob("*.key")))) == (True, 1)
    assert running.message("Two.").tick == 2
    assert [running.verify(public_key=key).ok for key in (old, new)] == [True, True]


def test_the_passphrase_comes_from_the_environment(project, tmp_path, monkeypatch):
    project.call("message", "Hello.")
    assert project.call("export", str(tmp_path / "file"), "--with-key").code == 2
    monkeypatch.setenv("COGG_PASSPHRASE", PASSPHRASE)
    assert project.call("export", str(tmp_path / "file"), "--with-key").code == 0
    assert Project(tmp_path / "elsewhere").call("restore", str(tmp_path / "file"), "--json").json["with_key"]
