import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    return tmp_path_factory.mktemp("R library")


@pytest.fixture(scope="session")
def shell(library):
    """Runs a command where this Python's `ccreport` is on PATH, and returns its output."""
    # R started inside this process by another test leaves variables that would mislead a second R.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("R_SESSION")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment["R_LIBS"] = os.pathsep.join(filter(None, [str(library), os.environ.get("R_LIBS")]))

    def run(*command, cwd=None, **variables):
        done = subprocess.run(command, cwd=cwd, env=environment | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def rscript(shell, library):
    """Runs R code in a folder, with the package installed by the documented command."""
    shell("ccreport", "install-r", "--library", library)

    def run(code, folder):
        (folder / "script.R").write_text(code, encoding="utf-8")
        return shell("Rscript", "script.R", cwd=folder)

    return run
