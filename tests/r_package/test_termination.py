"""R hands people's data to the command in a folder, which must not outlive it."""

import os
import signal
import subprocess
import time
from importlib.resources import files

import pytest

pytestmark = pytest.mark.r


def test_the_data_are_removed_when_r_is_terminated(tmp_path):
    command = tmp_path / "command"
    command.write_text('#!/bin/sh\nls "$2" > seen\nkill -TERM "$CALLER"\n')
    command.chmod(0o700)
    code = f"""
        for (file in list.files("{files("ccreport_r") / "R"}", full.names = TRUE)) source(file)
        getNamespaceVersion <- function(name) "0"
        options(ccreport.command = "{command}")
        Sys.setenv(CALLER = Sys.getpid())
        call_core("hello", list())"""
    (tmp_path / "script.R").write_text(code)
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    ran = subprocess.run(["Rscript", "script.R"], cwd=tmp_path, env=environment, check=False)
    assert ran.returncode == -signal.SIGTERM
    assert "columns.bin" in (tmp_path / "seen").read_text()
    deadline = time.monotonic() + 10
    while list(tmp_path.glob("Rtmp*/ccreport*")):
        assert time.monotonic() < deadline
        time.sleep(0.1)
