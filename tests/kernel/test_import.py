import io
import json
import signal
from datetime import UTC, datetime
from unittest import mock
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogg import ConfigError
from cogg.api import transcripts
from cogg.kernel import clock
from tests.project import wait_for

ROW = {"id": "a1", "at": "2024-03-01T09:30:00Z", "speaker": "Ada", "text": "The cat is called Miso."}
AT = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)


@pytest.fixture
def cogg_config(project):
    return project.configure(runtime={"semantic": False}).config


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def parsed(content, zone=UTC):
    return list(transcripts.checked(transcripts.read(io.BufferedReader(io.BytesIO(content)), "file"), zone))


def test_an_imported_turn_is_signed_and_moves_neither_tick_nor_head(subject):
    subject.add_note("first", "So that the subject is born.")
    before = subject.status()
    assert subject.import_turns([ROW]).imported == 1
    (item,) = subject.recall("cat").items
    assert (item.source_id, item.at, item.speaker, item.text) == ("a1", AT, "Ada", ROW["text"])
    assert (subject.status().tick, subject.status().head) == (before.tick, before.head)
    assert subject.verify().ok


def test_importing_again_stores_nothing(subject):
    rows = [ROW, ROW, ROW | {"id": "long", "text": "A long tale. " * 200}, ROW | {"id": "a2", "text": None}]
    assert vars(subject.import_turns(rows)) == {"imported": 2, "skipped": 1, "empty": 1, "reused_ids": 0}
    assert vars(subject.import_turns(rows)) == {"imported": 0, "skipped": 3, "empty": 1, "reused_ids": 0}


def test_a_turn_that_another_program_saved_is_the_same_turn(subject):
    subject.import_turns([ROW | {"text": "Caf\u00e9\nat three"}])
    assert subject.import_turns([ROW | {"text": "Cafe\u0301\r\nat three", "at": "2024-03-01 10:30"}]).skipped == 1


@pytest.mark.parametrize("other", [{"text": "The cat is called Mochi."}, {"speaker": "Grace"}, {"at": "2025-01-01"}])
def test_another_turn_under_the_same_id_is_kept(subject, other):
    subject.import_turns([ROW])
    assert subject.import_turns([ROW | other]).reused_ids == 1
    assert [item.source_id for item in subject.recall("cat").items] == ["a1", "a1"]
    assert subject.import_turns([ROW, ROW | other]).imported == 0


@pytest.mark.parametrize("forgotten", ["Miso", "Ada", "a1"])
def test_what_was_forgotten_of_a_turn_stays_out(subject, forgotten):
    subject.import_turns([ROW])
    assert subject.forget(text=forgotten).status == "completed"
    assert subject.import_turns([ROW]).skipped == 1


def test_a_killed_import_is_finished_by_the_next_and_a_subject_ticks_meanwhile(project):
    count, subject = 6000, project.configure(runtime={"semantic": False}).open()
    (project.folder / "turns.jsonl").write_bytes(lines(*(ROW | {"id": n, "text": f"Entry {n}"} for n in range(count))))
    subject.message("Hello.")
    process = project.start("import", "turns.jsonl")
    wait_for(lambda: subject.recall("entry", 1).items)
    assert subject.message("Still there?").speech
    process.send_signal(signal.SIGKILL)
    process.wait()
    again = subject.import_file(project.folder / "turns.jsonl")
    assert again.skipped and again.imported + again.skipped == count and not again.reused_ids
    assert [item.source_id for item in subject.recall("5999").items][:1] == ["5999"]
    assert subject.verify().ok


def test_a_file_with_a_mistake_stores_nothing(project):
    path = project.folder / "turns.jsonl"
    path.write_bytes(lines(*(ROW | {"id": number} for number in range(1200)), {"id": "last"}))
    with pytest.raises(ConfigError, match="line 1,201: it has no `at` or `speaker` or `text`"):
        project.open().import_file(path)
    assert not project.data_dir.exists()


@pytest.mark.parametrize(
    "at",
    [
        "2024-03-01T10:30:00+01:00",
        "2024-03-01 18:30",
        "2024/03/01 18:30:00",
        "2024-03-01 09:30:00 UTC",
        "Fri, 01 Mar 2024 09:30:00 GMT",
        1709285400,
        1709285400000,
    ],
)
def test_a_time_may_be_spelled_in_many_ways(at):
    assert parsed(lines(ROW | {"at": at}), ZoneInfo("Asia/Tokyo"))[0].at == clock.instant(AT)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + lines(ROW).replace(b"\n", b"\r\n"),
        b"\n \n" + lines(ROW).strip(),
        lines(ROW | {"mood": "fine"}),
        b"\xef\xbb\xbf\n" + json.dumps([ROW], indent=2).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(content):
    assert parsed(content) == parsed(lines(ROW))


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        *((lines(ROW, ROW | {"at": at}), "line 2: `at` is") for at in ("01/02/2024", 2024, 20240301, True, None, "")),
        (lines(ROW | {"text": ["a"]}), "`text` must be a string"),
        (lines(ROW | {"id": 1.5}), "`id` must be a string"),
        (lines(ROW | {"id": ""}), "`id` is empty"),
        (lines(ROW | {"speaker": "a" * 513}), "the limit is 512"),
        (lines(ROW | {"text": "a\0"}), "NUL"),
        (lines(ROW | {"text": "\ud800"}), "valid Unicode"),
        (lines(ROW, 3), "line 2: a turn is an object"),
        (lines(ROW) + lines(ROW)[:-9], "line 2: it is not one JSON object"),
        (lines(ROW).replace(b'"at"', b'"text": "", "at"'), "a key is repeated"),
        (lines(ROW).replace(b"Miso", b"Mis\xf6"), "line 1: it is not UTF-8"),
        (json.dumps(ROW).encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04", "ZIP"),
        (json.dumps([ROW, ROW]).encode()[:-9], "entry 2: the JSON is cut short"),
        (json.dumps([ROW, ROW]).encode()[:-1], "cut short"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        (lines([ROW], [ROW]), "malformed"),
        (b'[{"mapping": {"a": {"parent": "a"}}, "current_node": "a"}]', "conversation 1"),
        (b'[{"mapping": {}, "current_node": "gone"}]', "conversation 1"),
    ],
)
def test_what_cannot_be_read_surely_is_refused_with_its_place(content, problem):
    with pytest.raises(ConfigError, match=problem):
        parsed(content)


def export(*conversations):
    return json.dumps(conversations).encode()


def node(parent, role, /, *parts, **message):
    content = {"content_type": "multimodal_text", "parts": parts}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": None, **message}}


def test_a_chatgpt_export_gives_the_branch_that_was_shown():
    picture, recording = {"content_type": "image_asset_pointer"}, {"text": "And its age?"}
    mapping = {
        "root": {"parent": None, "message": None},
        "rules": node("root", "system", "Be brief."),
        "profile": node("rules", "user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
        "ask": node("profile", "user", picture, "What breed is this?\0\udc00"),
        "discarded": node("ask", "assistant", "A poodle."),
        "call": node("ask", "assistant", "search()", recipient="browser"),
        "result": node("call", "tool", "Ten links."),
        "answer": node("result", "assistant", "A collie.", create_time=1709285460.5, recipient="all"),
        "spoken": node("answer", "user", recording),
    }
    start = clock.instant(AT)
    assert parsed(export({"create_time": 1709285400, "mapping": mapping, "current_node": "spoken"})) == [
        ("ask", start, "user", "What breed is this?\ufffd\ufffd"),
        ("answer", start + 60_500, "assistant", "A collie."),
        ("spoken", start + 60_500, "user", "And its age?"),
    ]


TEXT = st.text(st.characters(exclude_characters="\0", codec="utf-8"))
KEYS = "id at speaker text mapping current_node parent children message author role content parts user create_time"
WORD = st.sampled_from(KEYS.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORD, inner, max_size=5),
    max_leaves=8,
)


@given(st.lists(TEXT, max_size=4), st.booleans(), st.integers(1, 100))
def test_any_text_is_read_as_it_was_written_wherever_a_chunk_ends(texts, escaped, chunk):
    rows = [ROW | {"text": text} for text in texts]
    as_lines = "\n".join(json.dumps(row, ensure_ascii=escaped) for row in rows)
    for content in (as_lines, json.dumps(rows, ensure_ascii=escaped)):
        with mock.patch.object(transcripts, "CHUNK", chunk):
            assert [said.text for said in parsed(content.encode())] == texts


@given(
    st.binary()
    | st.builds(lambda key, value: lines(ROW | {key: value}), WORD, JSON)
    | st.builds(lambda mapping: export({"mapping": mapping}), JSON)
    | st.builds(lambda more: export({"mapping": {"a": node(None, "user", "Hi", **more)}}), st.dictionaries(WORD, JSON))
)
def test_any_file_is_read_or_refused(content):
    try:
        assert all(said.id and isinstance(said.text, str) for said in parsed(content))
    except ConfigError as error:
        assert error.message.startswith("file")
