"""What only a store on a server can meet: other machines, frozen workers, restarts, passwords and its own files."""

import gc
import importlib
import pkgutil
import re
import shutil
import signal
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogg
from cogg.flows import forgetting, sharing
from cogg.flows.resident import Resident
from cogg.kernel.store import migrations, payloads, schema
from cogg.kernel.store.statements import Sql
from cogg.kernel.tick.present import context_name
from cogg.schedules.sharing import Standing
from cogg.substrates.llama import checkpoints
from cogg.testing import remember, remind, speech
from tests.kernel.test_forgetting import MARKER, marked, traces  # noqa: F401
from tests.project import Project, wait_for

pytestmark = pytest.mark.postgres

PASSWORD = "hunter2@/:%x"
SLOW = """
import os, time
from pathlib import Path

def respond(present):
    if name := os.environ.get("SLOW"):
        Path("called").touch()
        while not Path("go").exists():
            time.sleep(0.02)
    return {"kind": "speech", "text": f"From {name}"} if present.occasion.text else {"kind": "null"}
"""
TURNS = [
    {
        "id": f"t{number}",
        "at": f"2026-03-{1 + number // 40:02}T10:00:00Z",
        "speaker": ("Ada", "Bob")[number % 2],
        "text": f"The {('cat', 'dog', 'violin')[number % 3]} ran {('home', 'north')[number % 7 % 2]}, 我的猫 {number}.",
    }
    for number in range(900)
]


@pytest.fixture
def other(project, tmp_path):
    """The same project on another machine: it has the database, and none of the files."""
    with Project(tmp_path / "other", project.database) as made:
        yield made


def hand_over_keys(project, other):
    shutil.copytree(project.store.parent / "keys", other.store.parent / "keys")


def speeches(subject):
    return [commit.speech for commit in subject.timeline().commits if commit.speech]


def test_a_machine_without_the_key_reads_and_accepts_but_pays_for_no_call(project, other, script, monkeypatch, cluster):
    project.call("message", "One.")
    (key,) = project.data_dir.rglob("*.key")
    subject = other.open(mind=script)
    with pytest.raises(cogg.StoreError, match=r"signing key is missing.*COGG_SIGNING_KEYS"):
        subject.message("Two.")
    assert (script.presents, subject.verify().ok, subject.key().can_sign) == ([], True, False)
    assert "signing key is missing" in other.call("doctor").out
    monkeypatch.setenv("COGG_SIGNING_KEYS", "0" * 64 + key.read_text())
    assert other.open().tick().speech == "You said: Two."
    stored = b"".join(file.read_bytes() for file in cluster.files(project.database).iterdir())
    assert key.read_bytes() not in stored
    assert bytes.fromhex(key.read_text()) not in stored


def test_machines_can_share_a_folder_of_keys(project, other, tmp_path):
    for machine in (project, other):
        machine.configure(runtime={"keys_dir": str(tmp_path / "keys")})
    project.call("message", "One.")
    project.call("keys", "rotate")
    assert other.open().message("Two.").tick == 2
    assert [file.parent for file in tmp_path.rglob("*.key")] == [tmp_path / "keys" / "physalia"]


def test_a_frozen_worker_is_taken_over_and_commits_nothing_when_it_returns(project):
    project.mind(SLOW).configure(runtime={"worker_timeout": "2s"})
    subject = project.open()
    subject.submit("Hello.")
    frozen = project.start("tick", "--json", env={"SLOW": "the frozen one"})
    wait_for((project.folder / "called").exists)
    frozen.send_signal(signal.SIGSTOP)
    wait_for(lambda: subject.status().lifecycle == "recovering")
    # Nobody has moved the head, so only the lost lock can stop it.
    (project.folder / "go").touch()
    frozen.send_signal(signal.SIGCONT)
    assert "LOCK_LOST" in frozen.communicate(timeout=60)[0]
    assert subject.tick().speech == "From None"
    assert (speeches(subject), subject.verify().ok) == (["From None"], True)


def test_a_write_that_stalls_is_ended_so_that_others_can_write(project):
    project.configure(runtime={"worker_timeout": "1s"})
    core = project.enter_context(cogg.open(project.config)).assembly.core("physalia")
    with pytest.raises(cogg.StoreError, match="connection to PostgreSQL was lost"), core.write() as tx:
        payloads.intern(tx, "Never stored.")
        assert project.open().message("Hello.").tick == 1
    with core.read() as tx:
        assert payloads.find(tx, "Never stored.") is None


def test_a_worker_that_is_only_slow_keeps_its_lock(project, script):
    subject = project.configure(runtime={"worker_timeout": "1s"}).open(mind=script)
    script.always(lambda _: threading.Event().wait(2.5) or speech("At last."))
    assert subject.message("Hello.").speech == "At last."


def test_a_thread_that_has_lost_a_lock_can_neither_read_nor_write(project, cluster):
    runtime = project.enter_context(cogg.open(project.config))
    runtime.subject().message("Hello.")
    core = runtime.assembly.core("physalia")
    with core.locked("outbox"):
        cluster.ask("SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'")
        for transaction in (core.read, core.write):
            with pytest.raises(cogg.StoreError, match="lost its lock"), transaction():
                pass
    assert runtime.subject().message("Again.").tick == 2


@pytest.mark.parametrize("crash", [False, True])
def test_a_restart_between_ticks_goes_unnoticed_and_one_during_a_tick_loses_nothing(project, script, cluster, crash):
    def restart(_=None):
        cluster.stop(crash=crash)
        cluster.start()
        return speech("Too late.")

    subject = project.open(mind=script)
    script.answers(speech("One."), speech("Two."), restart, speech("Three."))
    subject.message("One.")
    restart()
    subject.message("Two.")
    assert subject.inbox() == ()
    with pytest.raises(cogg.StoreError, match="lost its lock"):
        subject.message("Three.", key="k")
    subject.message("Three.", key="k")
    assert (speeches(subject), subject.verify().ok) == (["One.", "Two.", "Three."], True)


def test_a_password_comes_from_the_environment_and_is_in_no_error(project, cluster, monkeypatch, tmp_path):
    cluster.ask(f"CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}' IN ROLE cogg")
    guarded = project.database.replace("cogg@", "guarded:${SECRET}@")
    project.configure(runtime={"database": guarded})
    assert "SECRET is not set" in project.call("status").err
    monkeypatch.setenv("SECRET", PASSWORD)
    assert project.call("message", "Hello.").out == "You said: Hello.\n"

    monkeypatch.setenv("SECRET", f"{PASSWORD}?")
    monkeypatch.setenv("WHOLE", guarded.replace("${SECRET}", PASSWORD))
    monkeypatch.setenv("BROKEN", f"postgresql://guarded:hunter2%zz@127.0.0.1:{cluster.port}/x")
    for url, problem in [
        (guarded, "password authentication failed"),
        ("${WHOLE}", "it is not a URL"),
        ("${BROKEN}", "it is not a URL"),
        (guarded.replace("${SECRET}", "hunter2"), "with the password in that variable"),
        (f"{project.database}?password=hunter2", "with the password in that variable"),
    ]:
        with pytest.raises(cogg.CoggError, match=problem) as refused:
            project.configure(runtime={"database": url}).open().status()
        assert "hunter2" not in "".join(traceback.format_exception(refused.value))
    assert traces(project.data_dir, "hunter2") == []


def test_the_usual_spellings_of_a_url_reach_the_server(project, cluster, monkeypatch):
    host, name = f"127.0.0.1:{cluster.port}", project.database.rpartition("/")[2]
    monkeypatch.setenv("HOST", host)
    monkeypatch.setenv("WHOLE", f"postgresql+asyncpg://cogg@{host}/{name}")
    project.call("message", "Hello.")
    for url in (
        f"postgres://cogg@{host}/{name}",
        f"postgresql+psycopg://cogg@${{HOST}}/{name}",
        f"postgresql:///{name}?host={cluster.folder}&port={cluster.port}&user=admin",
        "${WHOLE}",
    ):
        assert project.configure(runtime={"database": url}).open().status().tick == 1


def test_a_role_without_privileges_is_told_so_and_not_that_the_store_is_damaged(project, other, cluster, monkeypatch):
    cluster.ask("CREATE ROLE stranger LOGIN PASSWORD 'x'")
    other.configure(runtime={"database": "${URL}"})
    monkeypatch.setenv("URL", project.database.replace("cogg@", "stranger:x@"))
    assert "permission denied for database" in other.call("message", "Hello.").err
    project.call("message", "Hello.")
    assert "permission denied for schema cogg_physalia. Connect as the role" in other.call("status").err


def test_naming_a_server_does_not_replace_a_subject_that_is_still_in_sqlite(project, tmp_path):
    project.configure(runtime={"database": None})
    project.call("message", "One.")
    project.call("export", file := str(tmp_path / "moving.cogg"))
    project.configure()
    assert "restore it" in project.call("message", "Too early.").err
    assert project.call("restore", file).code == 0
    assert project.open().message("Two.").tick == 2


def test_the_server_can_plan_every_prebuilt_statement(project, cluster):
    project.call("message", "Hello.")
    for module in pkgutil.walk_packages(cogg.kernel.__path__, "cogg.kernel."):
        if "migrations" not in module.name:
            importlib.import_module(module.name)
    texts = {it.postgres.start for it in gc.get_objects() if type(it) is Sql}
    queries = [text for text in texts if not text.startswith("CREATE") and not re.search(r"\bspend\b", text)]
    assert len(queries) > 100
    with cluster.connect(project.database) as connection:
        connection.execute("SET search_path = cogg_physalia")
        for query in queries:
            connection.execute(f"EXPLAIN {query}", dict.fromkeys(re.findall(r"%\((\w+)\)s", query)))


def test_reading_creates_nothing(project, cluster):
    assert [project.call(command).code for command in ("status", "timeline", "verify", "wakes")] == [0] * 4
    assert cluster.ask("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'cogg%'", project.database) == []


def test_forgotten_text_is_in_no_file_of_the_database(marked, project, cluster):  # noqa: F811
    subject, _ = marked
    subject.import_turns(TURNS[:50] + [it | {"id": f"again {it['id']}", "text": MARKER} for it in TURNS[:50]])
    cluster.ask("ANALYZE", project.database)
    assert traces(cluster.files(project.database))
    done = subject.forget(text=MARKER)
    assert (done.status, traces(cluster.files(project.database))) == ("completed", [])
    assert any("write-ahead log" in it for it in done.out_of_reach)
    assert [it.surface for it in done.surfaces if "wal" in it.surface] == []
    assert MARKER not in cluster.log.read_text()


@pytest.mark.parametrize("resident", [False, True])
def test_another_machine_drops_its_kv_once_for_each_erasure(project, other, monkeypatch, resident):
    monkeypatch.setattr(forgetting, "_FOLLOW_EVERY", 0.02)
    subject = project.open()
    subject.message(MARKER)
    hand_over_keys(project, other)
    with project.enter_context(cogg.open(project.config)).assembly.core("physalia").read() as tx:
        context = other.data_dir / "contexts" / context_name(tx.state)
    (checkpoints.lineage(context) / "mind.kv").write_text(MARKER)
    other.open().message("Nothing is forgotten yet.")
    with closing(Resident(other.config)) if resident else nullcontext():
        assert traces(other.data_dir)
        subject.forget(text=MARKER)
        if not resident:
            other.open().message("Hello.")
        wait_for((other.store.parent / "epoch").exists)
    assert traces(other.data_dir) == []
    (newer := checkpoints.lineage(context) / "mind.kv").touch()
    other.open().message("After a restart.")
    assert newer.exists()


def test_an_old_snapshot_anywhere_in_the_database_makes_an_erasure_partial(project, cluster, monkeypatch):
    subject = project.open()
    subject.message(MARKER)
    with cluster.connect(project.database) as reader, monkeypatch.context() as patch:
        patch.setattr("cogg.kernel.erasure.sweep._READERS_SECONDS", 0.05)
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert subject.forget(text=MARKER).status == "partial"
    assert (subject.forget(text=MARKER).status, traces(cluster.files(project.database))) == ("completed", [])


def test_any_text_comes_back_as_it_was_stored(runtime):
    core = runtime.assembly.core("physalia")

    @settings(max_examples=60)
    @given(st.text("\0\uffff01%\\'é") | st.text())
    def check(text):
        with core.write() as tx:
            assert payloads.read(tx, stored := payloads.intern(tx, text)) == text
            assert payloads.find(tx, text) == stored

    check()


def test_a_subject_moves_from_sqlite_and_back_and_recalls_alike(project, script, tmp_path, clock):
    first, last = (project.enter_context(Project(tmp_path / name)).open(mind=script) for name in ("first", "last"))
    script.answers(remember("cat", "The cat is called Miso."), remind(after="1h"), speech("On the server."))
    first.message("My cat is called Miso.")
    first.message("Remind me.")
    first.import_turns(TURNS)
    first.claim("ada", "city", "York")
    first.forget(id="t7")
    first.submit("Pending.")

    def move(source, target, name):
        target.restore(source.export(tmp_path / name, passphrase="correct horse").file, passphrase="correct horse")
        for view in ("timeline", "notes", "wakes", "inbox", "key", "verify", "beliefs"):
            assert getattr(target, view)() == getattr(source, view)()
        for query in ("cat", "Did Ada's violin run north?", "the dog on 3 March 2026", "Bob", "猫 77", "Miso"):
            assert target.recall(query).items == source.recall(query).items != ()

    move(first, moved := project.open(mind=script), "there")
    assert moved.tick().speech == "On the server."
    move(moved, last, "back")
    assert last.verify().ok


def test_many_busy_subjects_share_a_few_connections(project, cluster, script):
    names = ["A" * 64, "A" * 63 + "B", "a-b", "a_b", *(f"s{number}" for number in range(20))]
    together = threading.Barrier(len(names), timeout=60)
    connections = []

    def answer(present):
        if together.wait() == 0:
            connections.append(cluster.ask("SELECT count(*) FROM pg_stat_activity WHERE usename = 'cogg'")[0][0])
        return speech(present.subject)

    script.always(answer)
    project.configure(subjects={name: {"timezone": "UTC"} for name in names})
    with cogg.open(project.config, substrates={"mind": script}) as runtime, ThreadPoolExecutor(len(names)) as threads:
        assert [it.speech for it in threads.map(lambda name: runtime.subject(name).message("Hi."), names)] == names
    assert connections[0] <= 10


def test_a_migration_runs_once_nobody_else_has_the_store_open(project, cluster, tmp_path, monkeypatch):
    running = cogg.open(project.config)
    running.subject().message("One.")
    newer = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
    (newer / "versions" / "r0002.py").write_text(
        "import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = '0002', '0001'\n"
        "def upgrade():\n"
        "    op.create_table('extra', sa.Column('id', sa.Integer, primary_key=True), sa.Column('n', sa.String))\n"
        "    op.create_index('extra_n', 'extra', ['n'], sqlite_where=sa.text('id > 0'))\n"
    )
    monkeypatch.setattr(schema, "REVISION", "0002")
    monkeypatch.setattr(schema, "MIGRATIONS", str(newer))
    with running:
        assert "another cogg process has it open" in project.call("status").err
    assert project.open().message("Two.").tick == 2
    assert cluster.ask("SELECT * FROM cogg_physalia.alembic_version", project.database) == [("0002",)]
    assert "WHERE" in cluster.ask("SELECT indexdef FROM pg_indexes WHERE indexname = 'extra_n'", project.database)[0][0]


def test_a_worker_defers_to_the_one_with_the_context_and_notices_when_that_is_gone(project, other):
    config = str(other.config)
    with closing(Resident(other.config)) as worker:
        with cogg.open(project.config) as rival:
            rival.subject().message("Hello.")
            rival.assembly.stores.server.workers()
            assert sharing.standing(config, "physalia") is Standing.UNABLE
            hand_over_keys(project, other)
            assert sharing.standing(config, "physalia") is Standing.SECOND
            assert not sharing.has_lost_a_worker(config)
        wait_for(lambda: sharing.has_lost_a_worker(config))
        assert sharing.standing(config, "physalia") is Standing.WELCOME
        cogg.Runtime(worker.assembly).subject().message("Here.")
        assert (sharing.standing(config, "physalia"), sharing.has_lost_a_worker(config)) == (Standing.WELCOME, False)
