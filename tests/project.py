"""A scratch cogg project, driven from Python or through the real command."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

import cogg
from cogg.cli import main

COGG = str(Path(sys.executable).with_name("cogg"))

# A shell starts a background job with SIGINT ignored, and its children inherit that.
INTERRUPTIBLE = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}

OUTSIDE_DATA = "Outside data:"  # starts the only reason for which CI lets a test be skipped

ECHO = """
def respond(present):
    if present.occasion.text is None:
        return {"kind": "null"}
    return {"kind": "speech", "text": f"You said: {present.occasion.text}"}
"""


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Project(contextlib.ExitStack):
    def __init__(self, folder, database=None):
        super().__init__()
        self.database = database
        self.folder = folder
        self.config = folder / "cogg.yaml"
        self.data_dir = folder / "data"
        self.store = self.data_dir / "subjects" / "physalia" / "subject.db"
        folder.mkdir(parents=True, exist_ok=True)
        self.mind(ECHO)
        self.configure()

    def configure(self, *, subject=None, runtime=None, **sections):
        """Write cogg.yaml: `subject` is added to physalia's settings, and other sections replace the defaults."""
        config = {
            "runtime": {
                "data_dir": "data",
                **({"database": self.database} if self.database else {}),
                **(runtime or {}),
            },
            "substrates": {"mind": {"kind": "python", "call": "mind:respond"}},
            "subjects": {"physalia": {"timezone": "UTC", **(subject or {})}},
        }
        self.config.write_text(yaml.safe_dump(config | sections, sort_keys=False))
        return self

    def mind(self, source):
        """Write the module of the `python` substrate."""
        (self.folder / "mind.py").write_text(textwrap.dedent(source))
        return self

    def open(self, name="physalia", **substrates):
        """A subject in a new runtime, which is closed with the project. Keywords stand in for substrates."""
        return self.enter_context(cogg.open(self.config, substrates=substrates)).subject(name)

    def run(self, *arguments, stdin=None, timeout=120, **options):
        """Run the command in a process of its own."""
        options |= _environment(options)
        done = subprocess.run(
            [COGG, *arguments], cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=timeout, **options
        )
        return Ran(done.returncode, done.stdout, done.stderr)

    def call(self, *arguments):
        """Run the command in this process, which is quicker."""
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = main.run(["--config", str(self.config), *arguments])
        return Ran(code, out.getvalue(), err.getvalue())

    def start(self, *arguments, **options):
        """Start the command. It is killed with the project, if it is still running."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = self.enter_context(
            subprocess.Popen([COGG, *arguments], cwd=self.folder, **(pipes | options | _environment(options)))
        )
        self.callback(process.kill)
        return process


def _environment(options):
    """A command that is given its own environment still runs this copy of cogg."""
    path = {name: value for name, value in os.environ.items() if name == "PYTHONPATH"}
    return {"env": path | options["env"]} if "env" in options else {}


def wait_for(condition, seconds=60):
    """Poll until the condition gives something true, and return that."""
    for _ in range(int(seconds / 0.02)):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError(f"{condition} was not met within {seconds} s")
