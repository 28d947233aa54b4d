"""A store of each format that there has been still works. scripts/sample_store.py writes this release's."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

import cogg
from cogg.kernel.chain.records import Commit, Entry
from cogg.kernel.skills.records import SkillRecord
from cogg.kernel.store import tables
from cogg.kernel.store.schema import REVISION
from cogg.testing import speech

STORES = Path(__file__).parents[1] / "stores"
STALE = "Unless this format was released, add it in scripts/sample_store.py and run that."


def summary(subject):
    """What a migration must keep."""
    commits = subject.timeline(100).commits
    return {
        "head": subject.status().head,
        "key": subject.key().public_key,
        "ticks": [f"{it.tick}: {it.heard} / {it.speech}" for it in commits],
        "replayable": [it.tick for it in commits if subject.replay(it.tick).prompt],
        "notes": [f"{it.key}: {it.text}" for it in subject.notes().notes],
        "wakes": [f"{it.reason}: {it.due_at}" for it in subject.wakes()],
        "actions": [f"{it.tool}: {it.state}" for it in subject.actions()],
        "inbox": [f"{it.id}: {it.state}" for it in subject.inbox()],
    }


def unpack(sample, folder):
    shutil.copytree(sample, folder)
    for packed in list(folder.rglob("*.db.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


def test_the_sample_of_this_format_has_every_kind_of_record_and_a_row_in_every_table(tmp_path):
    assert sum(file.stat().st_size for file in (STORES / REVISION).rglob("*") if file.is_file()) < 300_000
    data = unpack(STORES / REVISION, tmp_path / "sample") / "data"
    with closing(sqlite3.connect(data / "subjects" / "physalia" / "subject.db")) as store:
        store.execute("ATTACH ? AS ledger", (str(data / "ledger.db"),))
        entries = [json.loads(body) for (body,) in store.execute("SELECT body FROM record")]
        names = {name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        for name in (names - {"search"}) | {*tables.Row.metadata.tables}:  # that one is kept in `search_data`
            assert store.execute(f'SELECT count(*) FROM "{name}"').fetchone() != (0,), f"{name} is empty. {STALE}"
        for name, table in tables.Row.metadata.tables.items():
            columns = {column for (column,) in store.execute("SELECT name FROM pragma_table_info(?)", (name,))}
            assert columns == {*table.columns.keys()}, STALE
    commits, skills = ([entry[part] for entry in entries if part in entry] for part in ("commit", "skill"))
    for model, bodies in ((Entry, entries), (Commit, commits), (SkillRecord, skills)):
        # A body leaves out what has its default, as `format` always does.
        assert model.model_fields.keys() - set().union(*bodies) <= {"format"}, STALE


@pytest.mark.parametrize("sample", sorted(STORES.glob("[0-9]*")), ids=lambda it: it.name)
def test_an_old_store_opens_verifies_replays_and_ticks_on(sample, tmp_path, new_database, model, clock):
    """On PostgreSQL it comes from its export."""
    folder = unpack(sample, tmp_path / "sample")
    config, expected = folder / "cogg.yaml", json.loads((folder / "expected.json").read_text())
    settings = yaml.safe_load(config.read_text())
    settings["runtime"] |= {"database": (database := new_database()), "semantic": False}
    config.write_text(yaml.safe_dump(settings))
    clock.tick(timedelta(minutes=15))
    with cogg.open(config, substrates={"mind": (mind := model("mind", 8192))}) as runtime:
        subject = runtime.subject()
        if database:
            subject.restore(folder / "physalia.cogg")
        assert summary(subject) == expected
        assert subject.verify(head=expected["head"]).ok
        assert subject.explain_skill("tea").replay == "reproduced"
        assert "I play the viola." in [it.text for it in subject.recall("viola").items]

        mind.answers(speech("I am here."), speech("I bought bread."), speech("Water them."))
        assert subject.message("Are you there?", key="pending").speech == "I am here."
        assert subject.approve("a2").speech == "I bought bread."
        clock.tick(timedelta(hours=1))
        assert (subject.tick().speech, mind.presents[-1].occasion.reason) == ("Water them.", "Water the plants")
        assert subject.verify(head=expected["head"], rebuild=True).ok
