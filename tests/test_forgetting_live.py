"""Forgetting, with everything real: llama.cpp, its checkpoints, `cogg up` and Prefect."""

from dataclasses import replace

from cogg.testing import Script, null, remember
from tests.kernel.test_forgetting import MARKER, traces
from tests.models import small_model
from tests.project import wait_for
from tests.schedules.support import Up, free_port


def test_a_marker_that_was_stored_summarised_and_checkpointed_is_gone(project):
    project.configure(
        substrates={"mind": {"kind": "llama", "model": str(small_model()), "threads": 1, "context_size": 2048}},
        residency={"keep_hot_after_use": "1s"},
        runtime={"semantic": False, "api": {"port": free_port()}, "prefect": {"port": free_port()}},
    )
    # A script makes the small talk that brings a summary due, which would take a real model minutes.
    script = Script(replace(Script().profile, name="mind"))
    script.answers(remember("door", f"The door code is {MARKER}."))
    script.always(null())
    early = project.open(mind=script)
    for text in (f"The door code is {MARKER}.", *["Hm."] * 198):
        early.message(text)

    Up(project)
    subject = project.open()
    wait_for(lambda: subject.notes(type="summary").notes, 240)
    assert subject.message(f"Is the door code {MARKER}?").status == "committed"
    assert MARKER in str(subject.replay(subject.status().tick).prompt)
    checkpoints = wait_for(lambda: [it for it in (project.data_dir / "contexts").rglob("*.kv") if it.is_file()])
    assert traces(project.data_dir)

    done = project.run("forget", "--text", MARKER, "--yes", "--json").json
    assert done["status"] == "completed"
    assert [it["count"] for it in done["surfaces"] if it["surface"] == "summaries"] == [1]
    assert not [file for file in checkpoints if file.exists()]
    assert traces(project.data_dir) == []

    after = subject.message("What is the door code?")
    assert after.status == "committed"
    assert MARKER not in f"{after.speech} {subject.replay(after.tick).prompt}"
    assert subject.verify().ok
    assert traces(project.data_dir) == []
