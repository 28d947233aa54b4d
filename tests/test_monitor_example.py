"""The monitor of docs/watches.md, as the page has it."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from tests.project import wait_for
from tests.schedules.support import QUICK, Up, free_port, speeches

PAGE = (Path(__file__).parents[1] / "docs" / "watches.md").read_text()


def first(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)[1]


@pytest.fixture
def monitor(project):
    (project.folder / "errors.log").touch()
    return project.mind(first("python")).configure(**yaml.safe_load(first("yaml")))


def test_it_speaks_only_of_a_change_a_silence_and_a_failure(monitor, clock):
    def said(at):
        clock.move_to(f"2027-01-{at}")
        return monitor.call("tick", "--json").json["speech"]

    assert said("04T09:00") is None
    clock.move_to("2027-01-05T03:10")
    assert monitor.call("event", "backup ok").code == 0
    assert said("05T06:00") is None
    (monitor.folder / "errors.log").write_text("disk full\n")
    assert said("05T06:01").endswith("errors.log has changed, and has 10 bytes)\ndisk full\n")
    assert f"`{said('06T06:00')}`" in PAGE
    monitor.call("event", "backup failed")
    assert said("06T06:01") == "backup failed"
    clock.tick(timedelta(minutes=1))
    assert monitor.call("status", "--json").json["tick"] == 3
    assert 'if no event with "backup ok" by Thu 07 Jan 2027 06:00' in monitor.call("watches").out
    assert monitor.call("verify").code == 0


def test_cogg_up_checks_by_itself_and_after_a_kill(monitor):
    runtime = {"orchestrator": "direct", "semantic": False, "api": {"port": free_port()}}
    subject = monitor.configure(runtime=runtime, limits=QUICK, **yaml.safe_load(first("yaml"))).open()
    up, checks = Up(monitor), set()
    wait_for(lambda: checks.add(subject.watches()[1].checked_at) or len(checks - {None}) > 1)
    up.process.kill()
    up.process.wait()
    (monitor.folder / "errors.log").write_text("disk full\n")
    Up(monitor)
    assert [speech.splitlines()[-1] for speech in wait_for(lambda: speeches(subject))] == ["disk full"]
