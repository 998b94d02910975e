"""Intervals and verdicts when events are few, or a few people carry much of the weight."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest

import ccreport as cc
from tests.studies import FIXTURES


def exact(count, size):
    return np.array(binomtest(count, size).proportion_ci(method="exact"))


def limits(row):
    return np.array([row.lower, row.upper])


def two_by_two(caught, missed, false_alarms, cleared):
    counts = [caught, missed, false_alarms, cleared]
    return pd.DataFrame({"y": np.repeat([1, 1, 0, 0], counts), "p": np.repeat([0.3, 0.05] * 2, counts)})


def at_threshold(data, design):
    keys = ["sensitivity", "specificity", "positive_predictive_value", "negative_predictive_value"]
    return cc.validate("p", data, outcome="y", design=design, thresholds=0.1, statistics=keys)


def population(generator, size, slope=1.0):
    x = generator.normal(size=size)
    data = pd.DataFrame({"x": x, "p": expit(-2.5 + x)})
    return data.assign(y=(generator.random(size) < expit(-2.5 + slope * x)).astype(int))


def test_one_death_is_no_misfit_in_a_tail():
    result = cc.validate("p", FIXTURES / "faults/one_event.csv", outcome="y", design=cc.Cohort())
    assert result["observed_expected_bottom_5"].lower == pytest.approx(0.19, abs=0.005)
    assert "too low in the bottom" not in " ".join(repr(result).split())


@pytest.mark.parametrize("design", [cc.Cohort(), cc.CaseControl(), cc.CaseControl(prevalence=0.01)])
def test_sensitivity_and_specificity_have_the_exact_binomial_interval(design):
    result = at_threshold(two_by_two(108, 1, 0, 150), design)
    assert limits(result["sensitivity"]) == pytest.approx(exact(108, 109))
    assert result["sensitivity"].lower > 0.94
    assert limits(result["specificity"]) == pytest.approx(exact(150, 150))


def test_a_cohorts_predictive_values_have_it_too():
    result = at_threshold(two_by_two(12, 1, 30, 150), cc.Cohort())
    assert limits(result["positive_predictive_value"]) == pytest.approx(exact(12, 42))
    assert limits(result["negative_predictive_value"]) == pytest.approx(exact(150, 151))


def test_a_predictive_value_with_no_false_alarm_allows_for_the_weight_of_one():
    found = at_threshold(two_by_two(20, 180, 0, 200), cc.CaseControl(prevalence=0.03))
    lower = expit(logit(exact(20, 20)[0]) + logit(0.03))
    assert limits(found["positive_predictive_value"]) == pytest.approx([lower, 1])


def test_the_prevalences_interval_widens_a_predictive_value_but_not_the_sensitivity():
    data = two_by_two(150, 50, 40, 160)
    known, surveyed = (
        at_threshold(data, cc.CaseControl(prevalence=0.03, prevalence_interval=interval))
        for interval in (None, (0.015, 0.06))
    )
    assert np.ptp(limits(surveyed["positive_predictive_value"])) > 2 * np.ptp(
        limits(known["positive_predictive_value"])
    )
    assert surveyed["sensitivity"] == known["sensitivity"]


def test_the_level_of_risk_takes_the_exact_interval_of_a_few_events():
    data = pd.DataFrame({"y": np.arange(400) % 200 == 7, "p": np.linspace(0.0005, 0.0025, 400)})
    result = cc.validate("p", data, outcome="y", design=cc.Cohort())
    assert limits(result["observed_expected"]) == pytest.approx(exact(2, 400) / 0.0015)
    shifted = [expit(logit(data["p"]) + shift).mean() for shift in limits(result["calibration_in_the_large"])]
    assert shifted == pytest.approx(exact(2, 400))


def test_weights_mean_the_same_to_the_functions_and_to_validate():
    generator = np.random.default_rng(1)
    data = population(generator, 500).assign(w=generator.lognormal(size=500))
    result = cc.validate("p", data, outcome="y", design=cc.Weighted("w"))
    for key in ("observed_expected", "auc", "brier", "calibration_slope", "calibration_in_the_large"):
        found = getattr(cc.stats, key)(data["y"], data["p"], data["w"])
        assert found.std_error == pytest.approx(result[key].std_error)


def test_a_wrong_slope_is_given_without_a_prevalence_and_named_as_the_cause():
    sample = population(np.random.default_rng(2), 40_000, slope=0.6).groupby("y").head(2_000)
    result = cc.validate("p", sample, outcome="y", design=cc.CaseControl())
    assert result["calibration_slope"].lower < 0.6 < result["calibration_slope"].upper
    assert result["calibration_intercept"].estimate is None
    assert result["tail_max"].p_value < 0.01 < 0.05 < result["tail_max"].p_slope_refitted
    assert "which the wrong slope explains" in " ".join(repr(result).split())


def test_a_bend_is_not_put_down_to_the_slope():
    generator = np.random.default_rng(3)
    data = population(generator, 30_000)
    data["y"] = generator.random(len(data)) < expit(-2.5 + data["x"].clip(upper=1))
    result = cc.validate("p", data, outcome="y", design=cc.Cohort())
    assert result["tail_max"].p_slope_refitted < 0.01
    assert "and still with the slope refitted" in " ".join(repr(result).split())


@pytest.mark.parametrize(("slope", "df"), [(False, 9), (True, 8)])
def test_hosmer_lemeshow_loses_what_a_recalibration_refitted(slope, df):
    data = population(np.random.default_rng(4), 2_000, slope=0.7)
    model = cc.RiskModel.from_risks("p").recalibrate(data, design=cc.Cohort(), outcome="y", slope=slope)
    assert cc.validate(model, data, outcome="y", design=cc.Cohort())["hosmer_lemeshow"].df == df


@pytest.mark.parametrize("statistics", [None, ["tail_max"]])
def test_a_test_of_shape_alone_always_says_so(statistics):
    data = population(np.random.default_rng(5), 1_000)
    model = cc.RiskModel.from_coefficients({"(Intercept)": 0, "x": 1}, design=cc.CaseControl())
    result = cc.validate(model, data, outcome="y", design=cc.Cohort(), statistics=statistics)
    assert "judge shape, not level" in " ".join(repr(result).split())


@pytest.mark.parametrize(("formula", "is_wrong"), [("y ~ x", True), ("y ~ x + age", False)])
def test_strata_that_the_model_ignores_open_the_report(formula, is_wrong):
    data = population(np.random.default_rng(6), 8_000).groupby("y").head(600)
    data["age"] = np.resize(["young", "middle", "old"], len(data))
    prevalences = {"young": 0.005, "middle": 0.015, "old": 0.04}
    design = cc.CaseControl(prevalence=prevalences, shares=dict.fromkeys(prevalences, 1), strata="age")
    result = cc.validate(cc.fit(formula, data, design=design))
    young = result.get("observed_expected", group="age=young").estimate
    assert young == pytest.approx(0.25 if is_wrong else 1, rel=0.15)
    assert ("wrong within the sampling strata" in repr(result)[:400]) == is_wrong


def test_risks_on_the_samples_scale_open_the_report():
    data = population(np.random.default_rng(7), 8_000).groupby("y").head(500)
    data["p"] = expit(logit(data["p"]) - logit(0.105))
    result = cc.validate("p", data, outcome="y", design=cc.CaseControl(prevalence=0.105))
    text = " ".join(repr(result).split())
    assert text.index("probably on the sample's scale") < text.index("Risks are too high")
    assert text.count("probably on the sample's scale") == 1


@pytest.mark.parametrize("seed", range(5))
def test_models_that_flag_the_same_people_do_not_differ_by_rounding(seed):
    generator = np.random.default_rng(seed)
    data = {name: generator.uniform(0.2, 0.6, 700) for name in "ab"} | {"y": generator.random(700) < 0.4}
    key = "net_benefit_difference"
    result = cc.validate(
        "a", data, outcome="y", design=cc.Cohort(), compare="b", thresholds=0.1, statistics=key
    )
    (row,) = (row for row in result.statistics if row.statistic == key)
    assert (row.estimate, row.p_value) == (0, None)
