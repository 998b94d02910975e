"""The R package as R's own tools see it. The check runs the examples and the testthat tests."""

from importlib.resources import files

import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main

SOURCE = (files("ccreport_r") / "DESCRIPTION").parent


def test_the_r_package_has_the_cores_version():
    assert f"\nVersion: {cc.__version__}\n" in (SOURCE / "DESCRIPTION").read_text()


@pytest.mark.r
def test_r_cmd_check_is_clean(shell, tmp_path):
    shell("R", "CMD", "build", SOURCE, cwd=tmp_path)
    # With no repository, R does not look for one on the network.
    (profile := tmp_path / "profile.R").write_text("options(repos = character())\n")
    archive = f"ccreport_{cc.__version__}.tar.gz"
    log = shell("R", "CMD", "check", "--no-manual", archive, cwd=tmp_path, CI="true", R_PROFILE_USER=profile)
    assert "Status: OK" in log, log
    assert "Tail max-test" in (tmp_path / "ccreport.Rcheck" / "ccreport-Ex.Rout").read_text()


def test_installing_without_r_gives_the_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = CliRunner().invoke(main, ["install-r"])
    assert done.exit_code == 2
    assert "r-jsonlite" in done.output
