"""What a result of format 1 does not say is recovered as it is loaded."""

import json

import pytest

import ccreport as cc
from tests.studies import FIXTURES


@pytest.mark.parametrize(
    ("design", "apparent", "refitted"),
    [("fractions", False, True), ("fractions", True, False), ("cohort", False, False)],
)
def test_whether_the_tests_refitted_the_level(tmp_path, design, apparent, refitted):
    stored = json.loads((FIXTURES / "stored/format-1/package/result.json").read_text())
    stored["study"]["design"], stored["model"]["apparent"] = design, apparent
    (tmp_path / "result.json").write_text(json.dumps(stored))
    result = cc.load_result(tmp_path / "result.json")
    assert result.tests_refit_level is refitted
    assert ("judge shape, not level" in " ".join(repr(result).split())) is refitted
