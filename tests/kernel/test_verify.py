import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import cogg
from cogg.kernel.store import schema
from cogg.kernel.store.sqlite import SqliteDatabase
from cogg.testing import abstain, remember, remind, speech


@pytest.fixture
def connect(request):
    """Opens physalia's store as any other program would."""

    def connected(runtime):
        if url := runtime.assembly.project.config.runtime.database:
            store = request.getfixturevalue("cluster").connect(url)
            store.execute("SET search_path = cogg_physalia")
        else:
            store = sqlite3.connect(runtime.data_dir / "subjects" / "physalia" / "subject.db", isolation_level=None)
        request.addfinalizer(store.close)
        return store

    return connected


@pytest.fixture
def lived(subject, script, runtime, clock, connect):
    """A subject with four commits, a held message and a pending one, and a connection to its store."""
    script.answers(
        speech("Aardvark."), remember("cat", "Bandicoot."), remind(after="1h"), speech("Dormouse."), abstain()
    )
    for text in ("One.", "Two.", "Three.", "Four.", "Five."):
        subject.message(text, key=f"key {text}")
    subject.submit("Six.")
    assert subject.verify().ok
    return connect(runtime)


def test_the_chain_holds_no_content(lived):
    chain = " ".join(body for (body,) in lived.execute("SELECT body FROM record"))
    for text in ("Aardvark", "Bandicoot", "stretch", "Three", "key One", '"cat"'):
        assert text not in chain
    assert hashlib.sha256(b"Aardvark.").hexdigest() not in chain


@pytest.mark.parametrize(
    ("tampering", "tick"),
    [
        ("UPDATE payload SET text = 'Cheetah.' WHERE text = 'Bandicoot.'", 2),
        ("DELETE FROM payload WHERE text = 'Three.'", 3),
        ("UPDATE payload SET text = NULL, salt = NULL WHERE text = 'Aardvark.'", 1),
        ("UPDATE payload SET tag = 7 WHERE text = 'key Two.'", 2),
        ("UPDATE record SET body = replace(body, '\"speech\"', '\"null\"') WHERE tick = 2", 2),
        ("UPDATE record SET body = 'garbage' WHERE tick = 3", 3),
        ("UPDATE record SET signature = (SELECT signature FROM record WHERE tick = 1) WHERE tick = 4", 4),
        ("DELETE FROM record WHERE tick = 2", 2),
        ("DELETE FROM record WHERE tick >= 3", 3),
        ("UPDATE attempt SET cost = 1 WHERE id = 2", 2),
        ("UPDATE inbox SET state = 'pending', open = 1 WHERE id = 4", 4),
    ],
)
def test_verify_names_the_first_bad_tick(subject, lived, tampering, tick):
    assert lived.execute(tampering).rowcount
    found = subject.verify()
    assert (found.ok, found.first_bad_tick) == (False, tick)
    assert found.problems[0].startswith(f"tick {tick}:")


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE payload SET text = 'Seven.' WHERE text = 'Six.'",
        "DELETE FROM inbox WHERE id = 5",
        "UPDATE receipt SET body = replace(body, 'missing_input', 'refused')",
        "DELETE FROM receipt",
        "UPDATE inbox SET text = 2 WHERE state = 'pending'",
        "UPDATE inbox SET state = 'x' WHERE state = 'pending'",
        "UPDATE inbox SET seals = 'x' WHERE state = 'pending'",
        "DROP TABLE note",
    ],
)
def test_verify_checks_what_no_commit_has_signed_yet(subject, lived, tampering):
    lived.execute(tampering)
    assert not subject.verify().ok


@pytest.mark.sqlite
def test_a_value_of_the_wrong_type_is_noticed(subject, lived):
    lived.execute("UPDATE state SET tick = 'x'")
    assert [subject.verify().ok, subject.verify(rebuild=True).ok] == [False, True]
    lived.execute("UPDATE payload SET text = CAST(text AS BLOB) WHERE text = 'Bandicoot.'")
    assert subject.verify().first_bad_tick == 2


def test_recomputing_the_hashes_of_an_edit_does_not_hide_it(subject, lived):
    payload, salt = lived.execute("SELECT id, salt FROM payload WHERE text = 'Bandicoot.'").fetchone()
    lived.execute(f"UPDATE payload SET text = 'Cheetah.' WHERE id = {payload}")
    previous = None
    for seq, body in lived.execute("SELECT seq, body FROM record WHERE tick >= 2 ORDER BY seq").fetchall():
        record = json.loads(body)
        if previous:
            record["prev"] = record["commit"]["parent"] = previous
        else:
            record["payloads"][str(payload)] = hashlib.sha256(salt + b"Cheetah.").hexdigest()
        body = json.dumps(record, separators=(",", ":"))
        lived.execute(f"UPDATE record SET body = '{body}' WHERE seq = {seq}")
        previous = f"sha256:{hashlib.sha256(body.encode()).hexdigest()}"
    assert subject.verify().problems[0] == "tick 2: record 2: its signature is wrong"


@pytest.mark.sqlite
def test_a_store_that_was_rolled_back_is_caught_against_a_noted_head(project, tmp_path):
    assert project.call("message", "One.").code == 0
    shutil.copy(project.store, tmp_path / "backup")
    first, head = (project.call(*command, "--json").json["head"] for command in (["status"], ["message", "Two."]))
    assert project.call("verify", "--head", first).code == 0
    shutil.copy(tmp_path / "backup", project.store)
    assert project.call("verify").code == 0
    failed = project.call("verify", "--head", head, "--json")
    assert (failed.code, failed.json["ok"]) == (1, False)
    assert "cut off" in failed.json["problems"][0]


@pytest.mark.parametrize(
    "tampering",
    [
        "DELETE FROM wake",
        "UPDATE note SET closed = 1",
        "UPDATE item SET text = 1",
        "DELETE FROM state",
        "DELETE FROM search_item",
        "DELETE FROM citation",
    ],
)
def test_rebuild_restores_a_projection_and_leaves_the_journal_alone(subject, lived, tampering):
    before = subject.status(), subject.notes()
    lived.execute(tampering)
    assert not subject.verify().ok
    assert subject.verify(rebuild=True).ok
    assert (subject.status(), subject.notes()) == before


@pytest.mark.sqlite
def test_a_file_that_is_no_database_is_a_clear_error(project):
    project.call("message", "One.")
    project.store.write_bytes(b"not a database" * 100)
    for command in ("status", "tick", "timeline", "verify"):
        ran = project.call(command)
        assert ran.code == 1
        assert "damaged" in ran.err + ran.out


def test_without_its_key_a_subject_verifies_but_pays_for_no_call(project, script):
    project.call("message", "One.")
    shutil.rmtree(project.store.parent / "keys")
    subject = project.open(mind=script)
    with pytest.raises(cogg.StoreError, match="signing key is missing"):
        subject.message("Two.")
    assert subject.verify().ok
    assert script.presents == []


def test_a_store_from_a_newer_cogg_is_refused(project, connect):
    project.call("message", "One.")
    with cogg.open(project.config) as runtime:
        connect(runtime).execute("UPDATE alembic_version SET version_num = '9999'")
    ran = project.call("message", "Two.", "--json")
    assert (ran.code, ran.json["error"]["class"]) == (1, "INCOMPATIBLE_SCHEMA")


@pytest.mark.sqlite
def test_the_migrations_make_the_tables_that_a_new_store_has(project, tmp_path):
    project.call("tick")
    SqliteDatabase(tmp_path / "migrated.db").upgrade()
    assert layout(tmp_path / "migrated.db") == layout(project.store)


def test_a_store_is_not_migrated_beneath_a_running_process(project, monkeypatch):
    running = project.open()
    running.message("One.")
    monkeypatch.setattr(schema, "REVISION", "0002")
    with pytest.raises(cogg.StoreError, match="another cogg process has it open"):
        project.open().status()


def layout(path):
    with closing(sqlite3.connect(path)) as store:
        statements = store.execute("SELECT name, sql FROM sqlite_master WHERE name NOT LIKE '%alembic%'").fetchall()
        revision = store.execute("SELECT * FROM alembic_version").fetchall()
    return revision, {name: "".join((sql or "").split()) for name, sql in statements}
