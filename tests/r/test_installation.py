"""Without a working R, the reason and the fix are given, and nothing is printed or raised."""

import json
import os
import subprocess
import sys

import pytest

from ccreport.r import diagnose, installation

REPORT = """
import json
from ccreport.r import availability, diagnose
r = availability()
print(json.dumps([r.usable, r.reason, {d.component: [d.works, d.found, d.fix] for d in diagnose()}]))
"""


def report(preamble="", **environment):
    command = [sys.executable, "-c", preamble + REPORT]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert run.stderr == ""
    return json.loads(run.stdout)


@pytest.mark.r
def test_a_missing_rpy2_is_named_with_the_command_that_installs_it():
    usable, reason, found = report("import sys; sys.modules['rpy2'] = None")
    assert not usable
    assert reason.startswith("rpy2 is not installed")
    assert found["R"][0]
    assert found["rpy2"][2] in reason


@pytest.mark.r
@pytest.mark.parametrize(
    ("failure", "shown"),
    [
        ("print('noise'); raise ValueError('no R_getVar')", "no R_getVar"),
        ("import os; os._exit(3)", "status 3"),
    ],
)
def test_a_broken_rpy2_is_reported_quietly(tmp_path, failure, shown):
    (tmp_path / "rpy2.py").write_text(failure)
    usable, reason, found = report(PYTHONPATH=str(tmp_path))
    assert not usable
    assert "could not start R" in reason
    assert shown in found["rpy2"][1]


def test_a_missing_r_is_named_without_a_path(tmp_path, monkeypatch):
    # An R that another test embedded leaves this, and ccreport would then set its R_HOME aside.
    monkeypatch.delenv("R_SESSION_TMPDIR", raising=False)
    usable, reason, found = report(R_HOME=str(tmp_path))
    assert not usable
    assert reason.startswith("R was not found. To fix: unset R_HOME")
    assert str(tmp_path) not in reason
    assert not found["R"][0]


@pytest.mark.parametrize(("version", "capped"), [((4, 2, 2), True), ((4, 5, 0), False)])
def test_the_fix_matches_rpy2_to_r(monkeypatch, tmp_path, version, capped):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert ("rpy2-rinterface<3.6.6" in installation._rpy2_fix(version)) == capped


@pytest.mark.r
def test_a_working_installation_lists_each_part():
    found = {line.component: line for line in diagnose()}
    assert list(found) == ["R", "rpy2", "pROC", "mice", "survey", "survival", "riskRegression", "metafor"]
    assert all(line.works == (line.fix is None) for line in found.values())
