from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogg
from cogg.flows.config import document
from cogg.flows.config.load import json_schema, load
from cogg.kernel.values import format_duration, parse_duration
from cogg.substrates.residency import Residency

ROOT = Path(__file__).parents[2]

GOOD = """\
substrates:
  mind:
    kind: python
    call: mind:respond
subjects:
  physalia:
    persona: |
      Très calme.
    substrates: [mind]
"""


@pytest.fixture
def read(tmp_path):
    def written(content):
        path = tmp_path / "cogg.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path).config

    return written


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD + "    persnoa: x\n", ":10: subjects.physalia.persnoa: unknown key; did you mean `persona`?"),
        (GOOD + "    persnoa:\n", ":10: subjects.physalia.persnoa: unknown key"),
        (GOOD.replace("call:", "cal:"), ":4: substrates.mind.cal: unknown key; did you mean `call`?"),
        (
            GOOD + "limits:\n  max_tokens_per_huor: 5\n",
            ":11: limits.max_tokens_per_huor: unknown key; did you mean `max_tokens_per_hour`?",
        ),
        (GOOD + "    persona: again\n", ":10: `persona` is repeated; it is first on line 7"),
        (GOOD.replace("physalia", "../../x"), ":6: subjects.../../x: a name is 1 to 64 letters"),
        (GOOD + "  Physalia: {}\n", ":10: subjects.Physalia: it differs from `physalia` only in case"),
        (
            GOOD.replace("[mind]", "[mnid]"),
            ":9: subjects.physalia.substrates.0: no substrate is called `mnid`; did you mean `mind`?",
        ),
        (GOOD.replace("[mind]", "[]"), ":9: subjects.physalia.substrates: name the route"),
        (GOOD.replace("python", "pyhton"), ":3: substrates.mind.kind: unknown kind `pyhton`; did you mean `python`?"),
        (GOOD.replace("    kind: python\n", ""), ":2: substrates.mind: `kind` is required"),
        (GOOD + "    timezone: London\n", ":10: subjects.physalia.timezone: a time zone is written like Europe/London"),
        (GOOD + "    schedules: {a: {cron: 9 am, reason: x}}\n", ":10: subjects.physalia.schedules.a.cron: not a cron"),
        (GOOD + "limits: {max_cost_per_day: '1,50'}\n", ":10: limits.max_cost_per_day: it should be a valid number"),
        (
            GOOD + "limits: {max_tokens_per_hour: true}\n",
            ":10: limits.max_tokens_per_hour: it should be a valid integer",
        ),
        (GOOD + "limits: {max_cost_per_day: 1e999}\n", ":10: limits.max_cost_per_day: it should be a finite number"),
        (
            GOOD + "residency: {keep_hot_after_use: 300}\n",
            ":10: residency.keep_hot_after_use: a duration is a number with a unit",
        ),
        (
            GOOD + "retries: {CANCELLED: {repairs: 1}}\n",
            ":10: retries.CANCELLED: what follows CANCELLED cannot be changed",
        ),
        (
            GOOD + "  other: {}\nruntime: {max_subjects: 1}\n",
            ":5: subjects: there are more than `runtime.max_subjects`",
        ),
        (GOOD.replace("    call", "\tcall"), ":4: this is not valid YAML"),
        (GOOD + "    notify: !!python/object:os.system x\n", ":10: YAML tags are not supported"),
        (GOOD.encode("latin-1"), ":8: the file is not UTF-8 text"),
        ("", ":1: the file: `substrates` is required"),
        ("- a\n", ":1: the file: expected keys with values"),
        ("a: &a [*a]\n", "levels deep"),
        ("[" * 50_000, "levels deep"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 28)),
            "at most 100,000 values",
        ),
        ("#" * 1_000_001, "larger than 1,000,000 bytes"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_mistake_is_reported_with_its_file_and_line(read, text, expected):
    with pytest.raises(cogg.ConfigError) as raised:
        read(text)
    first = raised.value.message.splitlines()[0]
    assert expected in first
    assert "cogg.yaml:" in first


def test_a_local_only_subject_cannot_be_routed_off_the_machine(project):
    remote = {"kind": "openai", "base_url": "https://models.example/v1", "model": "m", "price": 0}
    project.configure(substrates={"far": remote}, subject={"privacy": "local_only"})
    with pytest.raises(cogg.ConfigError, match="`far` is not on this machine"):
        project.open()


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + GOOD.encode(),
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.encode("utf-16"),
        ("---\n\n" + GOOD.replace("subjects", "\n\nsubjects") + "\nlimits:\nruntime:\n  data_dir:\n").encode(),
        GOOD.replace("[mind]", "mind").encode(),
        GOOD.replace("    kind: python", "    <<: {kind: python, call: a:b}").encode(),
    ],
    ids=["BOM", "CRLF", "UTF-16", "blank lines and empty sections", "a route of one", "a merge"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, saved):
    assert read(saved).model_dump() == read(GOOD).model_dump()


def test_numbers_and_names_mean_what_they_look_like(read):
    config = read(
        GOOD.replace("physalia", "no") + "  007:\nlimits: {max_internal_ticks_per_hour: 010, max_tokens_per_day: 1_000}"
    )
    assert list(config.subjects) == ["no", "007"]
    assert (config.limits.max_internal_ticks_per_hour, config.limits.max_tokens_per_day) == (10, 1000)


def test_a_subjects_limits_override_the_files_key_by_key(read):
    limits = read(
        GOOD + "    limits: {max_cost_per_day: 2}\nlimits: {max_cost_per_day: 3, max_tokens_per_hour: 7}"
    ).limits_of("physalia")
    assert (limits.max_cost_per_day, limits.max_tokens_per_hour, limits.max_tokens_per_day) == (2, 7, 500_000)


def test_the_file_is_found_by_argument_then_environment_then_folder(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(cogg.ConfigError, match="cogg init"):
        load()
    (tmp_path / "cogg.yaml").write_text(GOOD)
    assert load().root == tmp_path
    monkeypatch.setenv("COGG_CONFIG", str(project.config))
    assert load().data_dir == project.data_dir
    assert load("cogg.yaml").root == tmp_path


def test_the_schemas_defaults_are_written_as_the_file_writes_them(project):
    residency = {key: it["default"] for key, it in json_schema()["$defs"]["Residency"]["properties"].items()}
    assert (residency["keep_hot_after_use"], residency["ram_memory_budget"]) == ("5m", "8GiB")
    project.configure(residency=residency)
    assert load(project.config).config.residency.model_dump() == Residency().model_dump()


def test_the_checkouts_config_is_the_starters():
    assert (ROOT / "cogg.yaml").read_text() == (ROOT / "cogg" / "starter.yaml").read_text()


@given(st.text(alphabet="ab:-[]{},&*!|>'\"#?<0. \n\t", max_size=40))
def test_any_text_is_read_or_refused_with_a_line(text):
    try:
        document.read(text.encode())
    except document.DocumentError as error:
        assert 1 <= error.line <= text.count("\n") + 2


@given(st.integers(0, 36_500 * 86_400_000))
def test_a_duration_survives_being_written_and_read(milliseconds):
    duration = timedelta(milliseconds=milliseconds)
    assert parse_duration(format_duration(duration)) == duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("30s", 30), ("1.5h", 5400), ("1h 30m", 5400), ("250ms", 0.25), ("2w", 1_209_600)]
)
def test_durations(text, seconds):
    assert parse_duration(text).total_seconds() == seconds
