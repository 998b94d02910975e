"""The coefficients' errors, tests and limits, and the fits that would give wrong ones."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2

import ccreport as cc
from tests.studies import FIXTURES, genotyped, numbers, simulated

TWO_PHASE = FIXTURES / "two_phase.csv"
CASE_FRACTIONS, CONTROL_FRACTIONS = {"FH": 0.26525, "UH": 0.51546}, {"FH": 0.031328, "UH": 0.37736}
BY_FRACTIONS = cc.CaseControl(strata="hist", case_fraction=CASE_FRACTIONS, control_fraction=CONTROL_FRACTIONS)
BY_PREVALENCES = cc.CaseControl(
    strata="hist", prevalence={"FH": 0.1056, "UH": 0.4227}, shares={"FH": 3569, "UH": 459}
)


def test_a_stratums_own_term_has_the_error_of_breslow_and_cain():
    errors = cc.fit("rel ~ hist + age", TWO_PHASE, design=BY_FRACTIONS).coefficients.std_error
    assert errors["histUH"] == pytest.approx(0.114, abs=5e-4)
    # A term that is measured in the sample alone keeps an ordinary regression's error.
    ordinary = sm.formula.logit("rel ~ hist + age", pd.read_csv(TWO_PHASE)).fit(disp=False)
    assert errors["age"] == pytest.approx(ordinary.bse["age"], rel=1e-6)


def test_the_strata_alone_have_woolfs_error_in_the_whole_cohort():
    cohort = 100 / np.array([*CASE_FRACTIONS.values(), *CONTROL_FRACTIONS.values()])
    errors = cc.fit("rel ~ hist", TWO_PHASE, design=BY_FRACTIONS).coefficients.std_error
    assert errors["histUH"] == pytest.approx(np.sqrt((1 / cohort).sum()), rel=1e-6)


def test_exact_prevalences_leave_the_strata_alone_no_error():
    row = cc.fit("rel ~ hist", TWO_PHASE, design=BY_PREVALENCES).coefficients.loc["histUH"]
    assert row.odds_ratio == pytest.approx(0.4227 / 0.5773 / (0.1056 / 0.8944))
    assert row[["std_error", "lower", "upper", "p_value"]].isna().all()


def test_errors_under_prevalences_by_stratum_are_the_spread_of_resamples():
    cells = [cell for _, cell in pd.read_csv(TWO_PHASE).groupby(["hist", "rel"])]
    generator = np.random.default_rng(0)

    def fitted(data):
        return cc.fit("rel ~ hist + age", data, design=BY_PREVALENCES).coefficients

    estimates = [
        fitted(
            pd.concat(cell.sample(frac=1, replace=True, random_state=generator) for cell in cells)
        ).estimate
        for _ in range(150)
    ]
    # An ordinary regression's error for histUH is ten times as large. That of this spread is about 10%.
    assert fitted(TWO_PHASE).std_error.to_list() == pytest.approx(np.std(estimates, axis=0), rel=0.35)


@pytest.mark.r
@pytest.mark.parametrize("design", [BY_FRACTIONS, BY_PREVALENCES], ids=["fractions", "prevalences"])
@pytest.mark.parametrize("family", ["multiplicative", "additive"])
def test_r_finds_the_same_errors_and_limits(design, family):
    model = cc.fit("rel ~ hist + age", TWO_PHASE, design=design, family=family)
    check = cc.validate(model, statistics="auc", r_check=True).cross_check
    assert check.status == "agreed", [each for each in check.comparisons if not each.agrees]
    assert not any("Profile" in text for text in check.not_checked)


@pytest.mark.parametrize(
    ("term", "options"),
    [
        ("+ strata(stratum)", {}),
        ("+ factor(stratum)", {}),
        ("+ factor(stratum)", {"firth": True}),
        ("+ name", {}),
        ("", {"cohorts": "stratum"}),
    ],
)
def test_matched_sets_are_refused_however_they_enter(term, options):
    infert = pd.read_csv(FIXTURES / "infert.csv").assign(name=lambda data: "set" + data.stratum.astype(str))
    with pytest.raises(cc.InputError, match=r"conditional logistic regression.*design=Matched"):
        cc.fit(f"case ~ spontaneous + induced {term}", infert, design=cc.CaseControl(), **options)


def test_matched_sets_in_a_statsmodels_fit_are_refused():
    fit = sm.formula.logit("case ~ spontaneous + C(stratum)", pd.read_csv(FIXTURES / "infert.csv")).fit(
        disp=0
    )
    with pytest.raises(cc.InputError, match=r"83 levels.*matched sets"):
        cc.RiskModel.from_statsmodels(fit, design=cc.CaseControl(prevalence=0.1))


@pytest.mark.parametrize(("term", "options"), [("+ factor(stratum)", {}), ("", {"cohorts": "stratum"})])
def test_small_groups_can_be_declared_not_to_be_matched_sets(term, options):
    design = cc.CaseControl(matched_sets=False)
    model = cc.fit(f"case ~ spontaneous + induced {term}", FIXTURES / "infert.csv", design=design, **options)
    assert model.coefficients.odds_ratio["spontaneous"] == pytest.approx(25.3, abs=0.05)


@pytest.mark.parametrize(("levels", "size", "is_refused"), [(19, 4, False), (20, 8, True), (20, 10, False)])
def test_matched_sets_are_twenty_levels_of_under_ten_people(levels, size, is_refused):
    rows = np.arange(levels * size)
    data = pd.DataFrame({"y": rows % 2, "group": rows // size})
    if is_refused:
        with pytest.raises(cc.InputError, match="has 20 levels"):
            cc.fit("y ~ factor(group)", data, design=cc.CaseControl())
    else:
        assert len(cc.fit("y ~ factor(group)", data, design=cc.CaseControl()).coefficients) == levels


def additive_sample(people, snps, effect):
    generator = np.random.default_rng(0)
    calls = generator.binomial(2, 0.3, (people, snps))
    odds = 0.2 * (1 + effect * calls.sum(axis=1))
    return pd.DataFrame(calls).add_prefix("rs").assign(y=1 * (generator.random(people) < odds / (1 + odds)))


@np.errstate(all="ignore")
def least_deviance(data, effect=None):
    """By a general optimiser, on the natural scale, with the first effect held if it is given."""
    calls, y = data.drop(columns="y").to_numpy(), data.y.to_numpy()

    def deviance(free):
        effects = free[1:] if effect is None else np.r_[effect, free[1:]]
        odds = np.exp(free[0]) * (1 + calls @ effects).clip(1e-9)
        return 2 * (np.log1p(odds) - y * np.log(odds)).sum()

    start = np.r_[-1.5, np.full(calls.shape[1] - (effect is not None), 0.3)]
    return minimize(deviance, start, method="SLSQP", options={"ftol": 1e-12, "maxiter": 500}).fun


def test_additive_effects_are_tested_and_bounded_by_the_likelihood_ratio(tmp_path):
    data = additive_sample(1_000, 5, 0.4)
    cc.fit("y ~ .", data, design=cc.CaseControl(), family="additive").save(tmp_path / "model.json")
    row, best = cc.load_model(tmp_path / "model.json").coefficients.loc["rs0"], least_deviance(data)
    assert row.p_value == pytest.approx(chi2.sf(least_deviance(data, 0) - best, 1), rel=1e-4)
    for limit in (row.lower, row.upper):
        assert least_deviance(data, limit) - best == pytest.approx(chi2.ppf(0.95, 1), abs=1e-3)


def test_an_additive_effect_has_no_upper_limit_if_the_baseline_may_have_no_risk():
    # Odds of 0.1 (1 + 2x), with nobody near x = 0.
    cells = pd.DataFrame({"rs0": [2, 3, 4] * 2, "y": [0] * 3 + [1] * 3})
    data = cells.loc[cells.index.repeat([200, 200, 200, 100, 140, 180])]
    model = cc.fit("y ~ .", data, design=cc.CaseControl(), family="additive")
    row = model.coefficients.loc["rs0"]
    assert least_deviance(data, row.lower) - least_deviance(data) == pytest.approx(3.841, abs=1e-3)
    assert np.isnan(row.upper)
    assert "to no limit" in repr(model)
    assert least_deviance(data, 1_000) - least_deviance(data) < chi2.ppf(0.95, 1)


def test_the_additive_curve_follows_allele_counts_that_are_far_from_zero():
    generator = np.random.default_rng(0)
    calls = generator.binomial(2, 0.9, (4_000, 60)).astype(float)
    count = calls.sum(axis=1)
    data = pd.DataFrame(calls).add_prefix("rs")
    data["y"] = 1 * (generator.random(len(data)) < expit(0.06 * (count - count.mean())))
    model = cc.fit("y ~ .", data, design=cc.Cohort(), genotypes="rs*")
    (chart,) = cc.validate(model, p_values="asymptotic").curves.charts
    slopes = {curve.label: np.polyfit(curve.x, curve.y, 1)[0] for curve in chart.curves}
    # Held positive at a count of 0, it could be no steeper than about 1 / 100.
    assert slopes["Additive"] == pytest.approx(slopes["Multiplicative"], rel=0.3)
    assert slopes["Additive"] > 0.04


def test_firths_fit_of_a_level_with_one_person_adds_a_half_to_each_cell():
    data = pd.DataFrame({"y": [0] + [0] * 61 + [1] * 58, "rare": [1] + [0] * 119})
    estimates = cc.fit("y ~ rare", data, design=cc.Cohort(), firth=True).coefficients.estimate
    common = np.log(58.5 / 61.5)
    assert estimates.to_list() == pytest.approx([common, np.log(0.5 / 1.5) - common], abs=1e-6)


@pytest.mark.r
def test_r_finds_firths_fit_of_a_level_with_one_person():
    data = simulated().assign(rare=lambda data: data.index == 0)
    model = cc.fit("y ~ x + rare", data, design=cc.Cohort(), firth=True)
    assert cc.validate(model, statistics="auc", r_check=True).cross_check.status == "agreed"


@pytest.mark.parametrize("family", ["multiplicative", "additive", "probit"])
@pytest.mark.parametrize("scale", [1e-160, 1e-40, 1e40, 1e160])
def test_a_predictors_scale_changes_no_test_or_is_refused(scale, family):
    data = genotyped(snps=2, missing=0)

    def p_values(data):
        return cc.fit("y ~ .", data, design=cc.Cohort(), family=family).coefficients.p_value.to_list()

    scaled = data.assign(rs0=data.rs0 * scale)
    if 1e-50 < scale < 1e50:
        assert p_values(scaled) == pytest.approx(p_values(data), rel=1e-4)
    else:
        with pytest.raises(cc.InputError, match=f"'rs0' are too {'small' if scale < 1 else 'large'}"):
            p_values(scaled)


@pytest.mark.parametrize("scale", [1e-160, 1e160])
def test_the_scale_of_the_weights_changes_nothing(scale):
    def found(data):
        model = cc.fit("y ~ x", data, design=cc.Weighted("w"))
        return numbers(cc.validate(model, p_values="asymptotic"))

    data = simulated()
    pd.testing.assert_frame_equal(found(data.assign(w=data.w * scale)), found(data), rtol=1e-6)
