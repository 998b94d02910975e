"""R recomputes risks at a horizon, and disagrees when the censoring is handled wrongly."""

import numpy as np
import pandas as pd
import pytest

import ccreport as cc
from ccreport.inference import censoring
from ccreport.outcomes import follow_up

pytestmark = pytest.mark.r

SURV = {"outcome": "Surv(years, status)", "horizon": 5, "case_value": 1}
QUICK = {"r_check": True}
FRACTIONS = cc.CaseControl(case_fraction=0.8, control_fraction=0.2)


@pytest.fixture(scope="module")
def followed(people):
    """Tied times, some at the horizon; competing events; and drop-out that depends on risk."""
    frame, generator = people(), np.random.default_rng(1)
    rates = np.array([0.1, 0.06, 0.03]) * np.exp(np.outer(frame.x.fillna(0), [0.4, 0.8, 0.2]))
    times = generator.exponential(1 / rates).round(1)
    frame["years"], frame["status"] = times.min(axis=1), times.argmin(axis=1)
    frame["died"], frame["exit"] = frame.status > 0, frame.age + frame.years
    frame.loc[::50, "years"] = np.nan
    return frame


def disagreements(result):
    assert result.cross_check.status != "not_run", result.cross_check.reason
    return [each.quantity for each in result.cross_check.comparisons if not each.agrees]


@pytest.mark.parametrize(
    ("design", "options"),
    [
        (cc.Cohort(), {"by": "smoker", "thresholds": 0.2}),
        (FRACTIONS, {"censoring_by": "sex", "outcome": "Surv(age, exit, died)", "case_value": None}),
        (cc.CaseControl(prevalence=0.2), {"censoring": "pooled", "by": "smoker"}),
        (cc.Weighted("w", strata="site", clusters="age"), {"thresholds": 0.2}),
    ],
)
def test_risks_agree(followed, design, options):
    result = cc.validate("risk", followed, design=design, **SURV | QUICK | options)
    assert not disagreements(result)
    assert "survival" in result.cross_check.versions


def test_pooled_censoring_agrees_with_riskregression(followed):
    options = {"censoring": "pooled", "statistics": ["auc", "brier"]}
    result = cc.validate("risk", followed, design=cc.Cohort(), **SURV | QUICK | options)
    assert not disagreements(result)
    assert sum(each.authority == "riskRegression" for each in result.cross_check.comparisons) == 2


@pytest.mark.parametrize("design", [cc.Cohort(), FRACTIONS])
def test_a_fit_and_its_comparison_agree(followed, design):
    model = cc.fit("Surv(years, status) ~ x + region", followed, design=design, horizon=5, case_value=1)
    result = cc.validate(model, compare="risk", by="smoker", **QUICK)
    assert not disagreements(result)
    assert any(each.quantity.startswith("Coefficient of x") for each in result.cross_check.comparisons)
    assert any(each.quantity.endswith("simulated p-value") for each in result.cross_check.comparisons)


@pytest.mark.parametrize(
    ("owner", "name", "wrong", "caught"),
    [
        (censoring.CensoringCurves, "with_term", lambda self, influence: influence, "standard error"),
        (follow_up, "FEWEST_FOLLOWED", 20, "AUC"),
        (
            censoring.RiskSets,
            "later",
            lambda self, values, later=censoring.RiskSets.later: later(self, values) + 1,
            "AUC",
        ),
    ],
)
def test_a_planted_error_is_caught(followed, monkeypatch, owner, name, wrong, caught):
    monkeypatch.setattr(owner, name, wrong)
    result = cc.validate("risk", followed, design=cc.Cohort(), statistics=["auc"], **SURV | QUICK)
    assert any(caught in quantity for quantity in disagreements(result))


def test_more_curves_of_censoring_than_survfit_is_given_at_once():
    generator = np.random.default_rng(2)
    risk = generator.uniform(0.05, 0.3, 12_000)
    times = generator.exponential(np.array([np.full(len(risk), 25), 5 / risk]))
    frame = pd.DataFrame({"risk": risk, "years": times.min(axis=0), "status": times.argmin(axis=0)})
    result = cc.validate("risk", frame, design=cc.Cohort(), statistics=["auc", "brier"], **SURV | QUICK)
    assert not disagreements(result)


def test_censoring_scores_as_close_as_a_large_study_has_them(followed):
    close = followed.assign(x=followed.x.round() + 1e-9 * followed.groupby(followed.x.round()).cumcount())
    model = cc.fit("Surv(years, status) ~ x", close, design=cc.Cohort(), horizon=5, case_value=1)
    assert not disagreements(cc.validate(model, statistics="brier", **QUICK))
