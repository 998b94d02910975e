import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit

import ccreport as cc
from ccreport.models import calibrate_intercept, correct_intercept
from tests.studies import DESIGNS, FORMULA, FRACTIONS, simulated


def test_sampled_odds_of_4_with_a_ratio_of_4_give_a_risk_of_a_half():
    assert expit(correct_intercept(math.log(4), case_fraction=0.8, control_fraction=0.2)) == pytest.approx(
        0.5
    )
    design = cc.CaseControl(case_fraction=0.8, control_fraction=0.2)
    assert cc.fit("y ~ 1", {"y": [1, 1, 1, 1, 0]}, design=design).predict({"id": [1]})["risk"][
        0
    ] == pytest.approx(0.5)


def test_log_odds_of_the_respiratory_failure_example():
    model = cc.RiskModel.from_coefficients({"(Intercept)": -5.5, "weeks34": 3.4})
    risks = model.predict({"weeks34": [0, 1]})["risk"]
    assert (round(100 * risks[0], 1), round(100 * risks[1])) == (0.4, 11)


def test_the_correction_leaves_the_auc_unchanged():
    names = ("cohort", "fractions", "prevalence", "unknown")
    found = [
        cc.validate(cc.fit(FORMULA, simulated(), design=DESIGNS[name]), statistics="auc")["auc"]
        for name in names
    ]
    for auc in found[1:]:
        assert (auc.estimate, auc.lower) == pytest.approx((found[0].estimate, found[0].lower), rel=1e-12)


def test_fractions_move_the_intercept_and_its_variance_and_nothing_else():
    data = simulated()
    model, plain = (cc.fit(FORMULA, data, design=design) for design in (FRACTIONS, cc.Cohort()))
    cases, controls = data["y"].sum(), (1 - data["y"]).sum()
    assert model.population_intercept == pytest.approx(plain.population_intercept - math.log(7))
    expected = np.array(plain.stored.covariance)
    expected[0, 0] += (0.7 - 1) / cases + (0.1 - 1) / controls
    assert np.array(model.stored.covariance) == pytest.approx(expected, rel=1e-6)


def test_dropped_rows_change_the_fractions():
    data = simulated()
    cases = data.index[data["y"] == 1]
    data.loc[cases[:100], "x"] = np.nan
    declared = cc.fit(FORMULA, data, design=FRACTIONS)
    by_hand = cc.CaseControl(case_fraction=0.7 * (1 - 100 / len(cases)), control_fraction=0.1)
    assert declared.population_intercept == pytest.approx(
        cc.fit(FORMULA, data.dropna(), design=by_hand).population_intercept
    )
    assert any("fractions were adjusted" in note for note in declared.notes)


@pytest.mark.parametrize("family", ["multiplicative", "additive", "probit"])
def test_a_prevalence_is_the_mean_risk_of_the_reweighted_sample(family):
    data = simulated()
    risks = cc.fit("y ~ dose + site", data, design=cc.CaseControl(prevalence=0.03), family=family).predict(
        data
    )["risk"]
    assert risks.groupby(data["y"]).mean() @ [0.97, 0.03] == pytest.approx(0.03, rel=1e-10)


def test_calibrating_later_is_declaring_the_prevalence():
    data, interval = simulated(), (0.02, 0.045)
    declared = cc.fit(FORMULA, data, design=cc.CaseControl(prevalence=0.03, prevalence_interval=interval))
    for design in (cc.CaseControl(), FRACTIONS):
        later = cc.fit(FORMULA, data, design=design).calibrate(prevalence=0.03, prevalence_interval=interval)
        assert later.stored.coefficients == pytest.approx(declared.stored.coefficients)
        assert np.diagonal(later.stored.covariance) == pytest.approx(np.diagonal(declared.stored.covariance))


def test_calibration_on_a_weighted_reference_population_cannot_be_applied_twice():
    data = simulated()
    model = cc.fit(FORMULA, data, design=cc.CaseControl())
    once = model.calibrate(prevalence=0.08, population=data, weights="w")
    assert np.average(once.predict(data)["risk"], weights=data["w"]) == pytest.approx(0.08, rel=1e-10)
    twice = once.calibrate(prevalence=0.08, population=data, weights="w")
    assert twice.population_intercept == pytest.approx(once.population_intercept)
    with pytest.raises(cc.InputError, match="no absolute risk"):
        model.predict(data)


def test_a_reference_population_with_gaps_is_refused():
    data = simulated()
    model = cc.fit(FORMULA, data, design=cc.CaseControl())
    with pytest.raises(cc.InputError, match=r"missing x; first: row 3"):
        model.calibrate(prevalence=0.1, population=data.assign(x=data["x"].mask(data.index == 2)))


@pytest.mark.parametrize("prevalence", [1e-9, 0.02, 0.5, 0.999])
@pytest.mark.parametrize("spread", [0.1, 30.0])
def test_calibrate_intercept_matches_a_bracketing_search(prevalence, spread):
    score = 800 + spread * np.random.default_rng(1).standard_normal(50)
    root = brentq(lambda a: logit(expit(a + score).mean()) - logit(prevalence), -1_000, -700, xtol=1e-12)
    assert calibrate_intercept(score, prevalence=prevalence) == pytest.approx(root, abs=1e-8)
