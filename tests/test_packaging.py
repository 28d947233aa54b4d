"""cogg installs from a wheel and from a git URL, and runs outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.project import Project

ROOT = Path(__file__).parents[1]
FOLDERS = ("flows", "kernel", "schedules", "substrates")


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree's own files."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", folder, repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_source_file_and_only_the_cogg_package(wheel, repository):
    tracked = run("git", "ls-files", "cogg", *FOLDERS, cwd=repository).splitlines()
    expected = {f"cogg/{name.removeprefix('cogg/')}" for name in tracked} - {f"cogg/{folder}" for folder in FOLDERS}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_cogg_runs_init_and_a_tick(source, wheel, repository, tmp_path):
    site, requirement = tmp_path / "site", wheel if source == "wheel" else f"git+{repository.as_uri()}"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, requirement)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import cogg.kernel; print(cogg.kernel.__file__)", **outside)
    run(site / "bin" / "cogg", "init", **outside)
    assert "never run" in run(site / "bin" / "cogg", "status", **outside)
    Project(tmp_path).configure(subject={"allow_idle_ticks": True})
    assert "tick 1: idle wake" in run(site / "bin" / "cogg", "tick", **outside)
