"""A real model remembers, recalls and sets a reminder, each in a new process."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml

from tests.models import small_model


def test_a_small_model_remembers_recalls_and_sets_a_reminder(tmp_path):
    config = {
        "runtime": {"data_dir": "data", "orchestrator": "direct"},
        "substrates": {"small": {"kind": "llama", "model": str(small_model()), "threads": 1}},
        "subjects": {"physalia": {"persona": "You are Physalia.", "substrates": ["small"]}},
    }
    (tmp_path / "cogg.yaml").write_text(yaml.safe_dump(config))

    def cogg(*arguments):
        command = [Path(sys.executable).with_name("cogg"), *arguments, "--json", "--config", tmp_path / "cogg.yaml"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    cogg("message", "My cat is called Miso. Remember that.")
    answer = cogg("message", "What is my cat called?")["speech"]
    assert "Miso" in answer
    assert "don't know" not in answer
    asked = datetime.now(UTC)
    cogg("message", "Remind me in 10 minutes to stretch")
    answered = datetime.now(UTC)

    saved, recalled, reminded = cogg("timeline")["commits"][-3:]
    assert ["My cat is called Miso" in note["text"] for note in saved["notes"]] == [True]
    assert not recalled["notes"]
    (wake,) = reminded["wakes"]
    assert wake["reminder"]
    assert "stretch" in wake["reason"]
    assert asked <= datetime.fromisoformat(wake["due_at"]) - timedelta(minutes=10) <= answered
