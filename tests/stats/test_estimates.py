import numpy as np
import pytest
from scipy.stats import beta, norm
from sklearn.metrics import roc_auc_score

import ccreport as cc
from tests.studies import FRACTIONS, R, simulated

SURVEYED = {
    "weights": cc.Weighted("w"),
    "stratified_weights": cc.Weighted("w", strata="y"),
    "prevalence": cc.CaseControl(prevalence=0.1),
}


def validated(design, data=None, **options):
    return cc.validate("risk", simulated() if data is None else data, outcome="y", design=design, **options)


@pytest.mark.parametrize("name", SURVEYED)
def test_estimates_and_standard_errors_match_survey(name):
    result = validated(SURVEYED[name], thresholds=0.15, compare="rival", by="site")
    for key, expected in R[name]["statistics"].items():
        # The same linearisation on both sides, so only convergence and rounding are allowed for.
        assert [result[key].estimate, result[key].std_error] == pytest.approx(expected, rel=1e-6), key
    assert [result["ici"].estimate, result["emax"].estimate] == pytest.approx(
        [R[name]["ici"], R[name]["emax"]], rel=1e-6
    )
    north = result.get("observed_expected", group="site=north")
    assert north.estimate == pytest.approx(R[name]["north"][0], rel=1e-10)
    # survey's n / (n - 1) is the whole stratum's, and ours the subgroup's, which has over 150 in each.
    assert north.std_error == pytest.approx(R[name]["north"][1], rel=1 / 300)


def test_a_cohort_matches_val_prob():
    result = validated(cc.Cohort())
    keys = {
        "C (ROC)": "auc",
        "Brier": "brier",
        "Intercept": "calibration_intercept",
        "Slope": "calibration_slope",
        "S:z": "spiegelhalter",
    }
    # val.prob rounds risks for its C, and stops its fit early.
    assert {name: result[key].estimate for name, key in keys.items()} == pytest.approx(
        R["val_prob"], rel=1e-4
    )


def test_the_paired_difference_in_auc_matches_proc():
    found = validated(FRACTIONS, compare="rival")["auc_difference"]
    assert {"difference": found.estimate, "p_value": found.p_value} == pytest.approx(
        R["paired_auc"], rel=1e-8
    )


@pytest.mark.parametrize("digits", [1, 5])
def test_weighted_auc_with_ties_matches_scikit_learn(digits):
    data = simulated()
    score = data["risk"].round(digits)
    assert cc.stats.auc(data["y"], score, data["w"]).estimate == pytest.approx(
        roc_auc_score(data["y"], score, sample_weight=data["w"]), rel=1e-12
    )


def test_an_auc_below_a_half_is_not_flipped():
    data = simulated()
    backwards = cc.stats.auc(data["y"], -data["risk"])
    assert backwards.estimate == pytest.approx(1 - cc.stats.auc(data["y"], data["risk"]).estimate)
    assert "Check which value is the case" in backwards.note


def test_sums_that_are_equal_but_for_rounding_are_tied():
    model = cc.RiskModel.from_coefficients({"(Intercept)": 0, "a": 0.1, "b": 0.2, "c": 0.3})
    data = {"y": [1, 0], "a": [1, 0], "b": [1, 0], "c": [0, 1]}
    assert cc.validate(model, data, outcome="y", design=cc.Cohort())["auc"].estimate == 0.5


def test_the_bootstrap_interval_of_the_auc_is_near_delongs():
    result = validated(cc.Weighted("w", strata="y"), bootstrap=2_000, statistics=["auc", "auc_bootstrap"])
    exact, drawn = result["auc"], result["auc_bootstrap"]
    # With 2,000 draws, a standard error is itself uncertain by 1.6%.
    assert drawn.std_error == pytest.approx(exact.std_error, rel=0.06)
    assert drawn.estimate == pytest.approx(exact.estimate)


def test_a_proportion_of_0_or_1_has_clopper_and_pearsons_limit():
    data = simulated()
    result = validated(cc.Cohort(), thresholds=[1e-9, 0.9999])
    cases = data["y"].sum()
    assert result.get("sensitivity", threshold=1e-9).lower == pytest.approx(beta.ppf(0.025, cases, 1))
    assert result.get("sensitivity", threshold=0.9999).upper == pytest.approx(beta.ppf(0.975, 1, cases))
    assert result.get("positive_predictive_value", threshold=0.9999).note == "Nobody is flagged."


def test_a_declared_prevalence_has_its_own_interval_or_none():
    assert validated(cc.CaseControl(prevalence=0.01))["event_rate"].lower is None
    rate = validated(cc.CaseControl(prevalence=0.2, prevalence_interval=(1 / 9, 1 / 3)))["event_rate"]
    assert (rate.lower, rate.upper) == pytest.approx((1 / 9, 1 / 3))


def test_curves_agree_with_the_table():
    result = validated(FRACTIONS, thresholds=0.15)
    curves, rate, mean = result.curves, result["event_rate"].estimate, result["mean_risk"].estimate
    assert sum(group.population_share * group.observed for group in curves.groups) == pytest.approx(rate)
    assert [group.population_share for group in curves.groups] == pytest.approx([0.1] * 10, abs=0.005)
    assert curves.cumulative.y[-1] == pytest.approx(rate - mean)
    assert np.trapezoid(curves.roc[0].y, curves.roc[0].x) == pytest.approx(result["auc"].estimate, abs=1e-3)
    model, everyone = curves.decision
    at = model.x.index(0.15)
    assert (model.y[at], model.lower[at]) == pytest.approx(
        (result["net_benefit"].estimate, result["net_benefit"].lower)
    )
    assert everyone.y[at] == pytest.approx(rate - (1 - rate) * 0.15 / 0.85)
    assert sum(curves.histogram.population) == pytest.approx(1)


def test_the_share_at_twice_the_mean_risk():
    data = simulated()
    high = data["risk"] >= 2 * np.average(data["risk"], weights=data["w"])
    assert validated(cc.Weighted("w"), risk_multiples=2)["high_risk_share"].estimate == pytest.approx(
        np.average(high, weights=data["w"])
    )


def test_intervals_for_the_calibration_error_hold_a_true_zero():
    generator = np.random.default_rng(1)
    risk = norm.cdf(generator.normal(-1, 0.6, 2_000))
    lowers = [
        validated(cc.Cohort(), {"risk": risk, "y": generator.random(len(risk)) < risk}, statistics="ici")[
            "ici"
        ].lower
        for _ in range(100)
    ]
    # 95 are expected; 88 is three standard errors below.
    assert np.sum(np.array(lowers) < 1e-12) >= 88


@pytest.mark.parametrize(
    ("outcome", "risk", "message"),
    [
        ([1, 2], [0.1, 0.2], "0 or 1"),
        ([0, 1], [10, 20], "between 0 and 1"),
        ([0, 1], [0.1], "one value for each"),
        ([1, 1], [0.1, 0.2], "both cases"),
    ],
)
def test_array_functions_refuse_bad_input(outcome, risk, message):
    with pytest.raises(cc.InputError, match=message):
        cc.stats.brier(outcome, risk)
