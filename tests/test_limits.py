"""The table of limits is the one that is tried, and what once exhausted memory is refused under a cap."""

import re
import subprocess
import sys
from pathlib import Path

from benchmarks.limits.table import LIMITS

ROOT = Path(__file__).parents[1]
UNITS = {"KiB": 2**10, "MiB": 2**20}


def test_the_page_states_each_limit_as_it_is_tried():
    rows = re.findall(r"^\| (.+?) \| (?:At least )?([\d,]+) ?(\w*)", (ROOT / "docs/limits.md").read_text(), re.M)
    stated = {name: int(number.replace(",", "")) * UNITS.get(unit, 1) for name, number, unit in rows}
    assert stated == {limit.name: limit.most for limit in LIMITS}


def test_dense_and_faulty_input_is_refused_within_a_gibibyte():
    chosen = [
        "Dense JSON as an entry",
        "Dense JSON as a line of an export",
        "Dense JSON as a request",
        "A proposal with",
    ]
    command = [sys.executable, "-m", "benchmarks.limits", "--why", *chosen]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("refused in") == len(chosen)
    assert "more than 200,000 values" in done.stdout
