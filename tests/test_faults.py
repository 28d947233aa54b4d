"""The short form of the fault campaign. It forks, so it runs in a process of its own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import postgres

ROOT = Path(__file__).parents[1]


def campaign(*names):
    command = [sys.executable, "-m", "benchmarks.faults", "--short", *names]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def counts(report, what):
    return [int(count) for count in re.findall(rf"^{what} +(\d+)$", report, re.M)]


def test_the_promises_hold_on_sqlite_under_kills_races_a_full_disk_clock_jumps_and_freezes():
    report = campaign("kills", "races", "full-disk", "clock-jumps", "freezes")
    assert len(counts(report, "Faults")) == len(counts(report, "Effects")) == 5
    assert all(counts(report, "Messages acknowledged"))
    assert counts(report, "Refused: STORE_UNWRITABLE")


@pytest.mark.skipif(not postgres.programs(), reason=postgres.MISSING)
def test_the_promises_hold_on_postgres_under_kills_races_freezes_and_restarts():
    report = campaign("postgres-kills", "postgres-races", "postgres-freezes", "postgres-restarts")
    assert len(counts(report, "Faults")) == 4
    assert counts(report, "Refused: LOCK_LOST")


def test_the_checker_finds_each_planted_fault_and_none_where_there_is_none():
    found = re.findall(r"found: (.*)", campaign("planted"))
    assert found[0] == "nothing"
    assert {"lost", "twice", "fork", "cap", "repeated", "untrue", "remembered"} <= set(", ".join(found).split(", "))


def test_the_checker_uses_nothing_of_cogg():
    check = "import sys, benchmarks.faults.checker; sys.exit('cogg' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=ROOT).returncode == 0
