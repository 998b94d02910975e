"""Without R. The authority is statsmodels' GLM, within the cross-check's own tolerances."""

import sys

import pytest
from msgspec.structs import replace

import ccreport as cc
from ccreport import r


@pytest.fixture(autouse=True)
def no_rpy2(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)


@pytest.mark.parametrize(
    "design",
    [
        cc.CaseControl(prevalence=0.05),
        cc.CaseControl(case_fraction=1, control_fraction={"s1": 0.1, "s2": 0.2, "s3": 0.3}, strata="site"),
        cc.Weighted("w"),
    ],
    ids=lambda design: design.kind,
)
def test_statsmodels_agrees_but_the_check_has_not_run(people, design):
    model = cc.fit("y ~ x + region + I(age^4) + offset(known)", people(), design=design)
    check = cc.validate(model, statistics="auc", r_check=True).cross_check
    assert check.status == "not_run"
    assert "To fix" in check.reason
    assert {(each.authority, each.agrees) for each in check.comparisons} == {("statsmodels", True)}


def test_a_wrong_coefficient_is_caught(people, unchecked):
    analysis, findings = unchecked(cc.fit("y ~ x", people(), design=cc.Cohort()), statistics="auc")
    intercept, slope = findings.coefficients
    wrong = replace(findings, coefficients=[intercept, replace(slope, estimate=slope.estimate * 1.0001)])
    assert r.cross_check(analysis, wrong).status == "disagreed"


def test_a_column_of_risks_has_no_fit_to_repeat(people):
    check = cc.validate("risk", people(), outcome="y", design=cc.Cohort(), r_check=True).cross_check
    assert (check.status, check.comparisons) == ("not_run", [])
