import cogg
from tests.project import Project


def test_two_projects_may_have_modules_of_one_name_even_one_of_the_standard_librarys(tmp_path):
    for name in ("first", "second"):
        with Project(tmp_path / name) as project:
            (project.folder / "json.py").write_text(f"def respond(_): return dict(kind='speech', text={name!r})")
            project.configure(substrates={"mind": {"kind": "python", "call": "json:respond"}})
            assert project.open().message("Who are you?").speech == name


def test_a_coroutine_in_a_package_can_answer_and_report_its_cost(project):
    (project.folder / "pkg_of_minds").mkdir()
    (project.folder / "pkg_of_minds" / "__init__.py").write_text("WORD = 'Awaited.'")
    (project.folder / "pkg_of_minds" / "one.py").write_text(
        "import cogg\nfrom . import WORD\n"
        "async def respond(_): return cogg.Answer(cogg.Proposal(kind='speech', text=WORD), cogg.Usage(cost=0.4))"
    )
    subject = project.configure(substrates={"mind": {"kind": "python", "call": "pkg_of_minds.one:respond"}}).open()
    assert [subject.message("Hello.").status for _ in range(3)] == ["committed", "committed", "budget_exhausted"]


def test_an_exception_is_named_with_its_line_and_its_text_is_not_stored(project):
    subject = project.mind("def respond(present):\n    raise ValueError('s3cr' + 'et')").open()
    error = subject.message("Hello.").error
    assert error.failure_class is cogg.FailureClass.EXECUTION_FAILED
    assert "ValueError: s3cret" in error.message
    assert "mind.py:2" in error.message
    assert not any(b"s3cret" in file.read_bytes() for file in project.data_dir.rglob("*") if file.is_file())


def test_a_missing_module_degrades_the_subject_until_it_is_there(project):
    subject = project.configure(substrates={"mind": {"kind": "python", "call": "late_arrival:respond"}}).open()
    assert [subject.message("Hello.").error.code, subject.tick().error.code] == ["CALL_NOT_FOUND"] * 2
    assert subject.status().lifecycle == "degraded"
    (project.folder / "late_arrival.py").write_text("def respond(_): return dict(kind='speech', text='Here.')")
    assert subject.tick().speech == "Here."
