"""Individually matched sets. The authorities are R's survival package, and enumeration."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import logsumexp

import ccreport as cc
from benchmarks.evidence.matched import matched_study
from ccreport.cli import main
from ccreport.models.conditional import influences
from ccreport.models.set_laws import Batch
from ccreport.stats.fit.within_sets import draw_cases
from tests.studies import FIXTURES, numbers

FORMULA, SETS = "case ~ spontaneous + induced", cc.Matched("stratum")
TESTS = ["tail_max", "tail_hinge", "windmeijer"]


def infert():
    return pd.read_csv(FIXTURES / "infert.csv")


def study(sets=150, size=4, cases=1, seed=1):
    values, outcome, stratum = matched_study(np.random.default_rng(seed), sets, size, cases)
    return pd.DataFrame(values, columns=["a", "b", "c"]).assign(y=outcome, stratum=stratum)


def row(result, key, **place):
    (found,) = result.find(key, **place)
    return found


@pytest.mark.parametrize(("size", "cases"), [(4, 1), (7, 3), (5, 4)])
def test_the_recursion_and_the_draws_agree_with_enumeration(size, cases):
    generator = np.random.default_rng(1)
    log_odds, values = 800 + 2 * generator.normal(size=size), generator.normal(size=(size, 2))
    choices = np.array([np.isin(range(size), each) for each in combinations(range(size), cases)], dtype=float)
    chances = np.exp(choices @ log_odds - logsumexp(choices @ log_odds))
    batch = Batch(np.arange(size)[:, None], cases)
    law = batch.law(log_odds)
    assert law.log_total[0] == pytest.approx(logsumexp(choices @ log_odds), rel=1e-13)
    assert law.chances[:, 0] == pytest.approx(chances @ choices, rel=1e-9)
    covariance = sum(factor.T @ factor for factor in law.factors(values.T[:, :, None]))
    assert covariance == pytest.approx(np.cov((choices @ values).T, aweights=chances, bias=True), rel=1e-9)
    drawn = (2 ** draw_cases(batch, log_odds, 40_000, generator)).sum(axis=1)
    shares = np.array([np.mean(drawn == code) for code in choices @ 2 ** np.arange(size)])
    assert np.abs(shares - chances).max() < 0.01


def test_discordant_pairs_give_mcnemars_odds_ratio():
    exposed = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [30, 12, 9, 20], axis=0).ravel()
    pairs = pd.DataFrame({"x": exposed, "y": [1, 0] * 71, "stratum": np.arange(142) // 2})
    model = cc.fit("y ~ x", pairs, design=SETS)
    assert model.coefficients.index.tolist() == ["x"]
    assert model.coefficients.odds_ratio.x == pytest.approx(30 / 12)
    assert model.coefficients.std_error.x == pytest.approx((1 / 30 + 1 / 12) ** 0.5)
    assert row(cc.validate(model, statistics="auc"), "auc").estimate == pytest.approx((30 + 29 / 2) / 71)


def test_a_sets_influence_is_the_change_on_leaving_it_out():
    people = study(600, 5, 2)
    whole, less = (cc.fit("y ~ a + b", part, design=SETS) for part in (people, people[5:]))
    change = np.subtract(whole.stored.coefficients, less.stored.coefficients)
    assert influences(whole.origin.model_fit.solution)[:5].sum(axis=0) == pytest.approx(change, rel=0.03)


def test_sets_that_say_nothing_are_counted_and_left_out():
    people = infert().astype(float)
    people.loc[0, "induced"], people.loc[people.query("stratum == 2 and case == 0").index, "stratum"] = (
        np.nan,
        np.nan,
    )
    model = cc.fit(FORMULA, people, design=SETS)
    assert {each.reason: each.rows for each in cc.validate(model, statistics="auc").study.dropped} == {
        "missing induced": 1,
        "missing stratum": 2,
        "a matched set with no usable case": 2,
        "a matched set with no usable control": 1,
    }
    rest = cc.fit(FORMULA, people.query("stratum > 2"), design=SETS)
    pd.testing.assert_frame_equal(model.coefficients, rest.coefficients)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("case ~ induced + age", {}, "Matching absorbs 'age'"),
        ("case ~ induced + factor(stratum)", {}, "Matching absorbs"),
        ("case ~ induced + I(age - induced)", {}, "collinear: 'I.age - induced.' is determined by 'induced'"),
        ("case ~ induced + sign", {}, "separation: 'sign' .* merge their sparse levels.$"),
        ("case ~ 1", {}, "at least one term"),
        (FORMULA, {"firth": True}, "Firth"),
        (FORMULA, {"family": "additive"}, "multiplicative family"),
        (FORMULA, {"cohorts": "age"}, "leave `cohorts` out"),
        (FORMULA, {"counts": "age"}, "people or whole sets"),
        (FORMULA, {"design": cc.Matched("case")}, "No set of 'case' has both"),
    ],
)
def test_what_has_no_conditional_fit_is_named(formula, options, message):
    # `sign` separates only within sets: over the whole sample, cases and controls overlap.
    people = infert().eval("age = 20 + stratum % 17").eval("sign = age + case * (stratum < 9)")
    with pytest.raises(cc.InputError, match=message):
        cc.fit(formula, people, **{"design": SETS} | options)


def test_nothing_treats_matched_people_as_independent_or_as_the_population():
    model = cc.fit(FORMULA, infert(), design=SETS)
    calibrated = model.calibrate(prevalence=0.05, population=infert())
    for message, attempt in {
        "no absolute risk": lambda: model.predict(infert()),
        "do not represent the population": lambda: model.calibrate(prevalence=0.05),
        "give a population": lambda: calibrated.contrast({"induced": 1}, {"induced": 0}),
        "Recalibration needs": lambda: calibrated.recalibrate(infert(), design=SETS),
        "CBRM-style": lambda: cc.validate(model, cbrm_table=True),
        "range of prevalences": lambda: cc.validate(model, prevalences=[0.1]),
        "is biased": lambda: cc.RiskModel.from_coefficients({"(Intercept)": -1, "x": 0.5}, design=SETS),
    }.items():
        with pytest.raises(cc.InputError, match=message):
            attempt()
    result = cc.validate(calibrated, thresholds=0.1, risk_multiples=2, bootstrap=20, draws=99)
    shown = {each.statistic for each in result.statistics if each.estimate is not None}
    areas, slopes = (
        {"auc", "auc_bootstrap", "auc_corrected"},
        {"calibration_slope", "calibration_slope_corrected"},
    )
    assert shown == {"n", "cases", "population_intercept", *areas, *slopes, *TESTS}
    assert all("Matched sets cannot" in each.note for each in result.statistics if each.estimate is None)


def test_dropping_the_sets_of_a_models_own_data_is_noted():
    result = cc.validate(
        cc.fit(FORMULA, infert(), design=SETS), infert(), design=cc.CaseControl(), statistics="auc"
    )
    assert any("ignores the matching" in note for note in result.notes)


def test_a_saved_model_is_calibrated_on_a_reference_population(tmp_path):
    model, population = cc.fit("y ~ a + b + c", study(), design=SETS), study(seed=2)
    model.save(tmp_path / "model.json")
    calibrated = cc.load_model(tmp_path / "model.json").calibrate(prevalence=0.03, population=population)
    risks = calibrated.predict(population)
    assert risks.risk.mean() == pytest.approx(0.03)
    # The delta method, by hand: the intercept moves against the risk-weighted mean of the predictors.
    values, weights = population[["a", "b", "c"]].to_numpy(), risks.risk * (1 - risks.risk)
    gradient = values[0] - np.average(values, axis=0, weights=weights)
    error = np.sqrt(gradient @ np.array(model.stored.covariance)[1:, 1:] @ gradient)
    odds = risks.iloc[0, :3].astype(float).map(lambda risk: risk / (1 - risk))
    assert np.log(odds.upper / odds.risk) == pytest.approx(1.959964 * error, rel=1e-6)


def test_the_order_of_rows_and_a_sets_own_level_change_nothing():
    people = study(80, 5, 2)
    options = {"bootstrap": 20, "draws": 199}
    first, second = (
        cc.validate(cc.fit("y ~ a + b", rows, design=SETS), **options)
        for rows in (people, people.sample(frac=1, random_state=1))
    )
    pd.testing.assert_frame_equal(numbers(first), numbers(second), rtol=1e-6)
    moved = cc.validate(cc.fit("y ~ a + b", people.eval("a = a + 1e4 * stratum"), design=SETS), draws=19)
    assert row(moved, "auc").estimate == row(first, "auc").estimate
    assert moved.coefficients[0].estimate == pytest.approx(first.coefficients[0].estimate)


def test_the_tests_find_a_bend_and_their_p_values_agree():
    people = study(400, 3).eval("bent = exp(a)")
    right, wrong = (cc.fit(f"y ~ {term} + b + c", people, design=SETS) for term in ("a", "bent"))
    assert row(cc.validate(wrong, statistics="tail_hinge", draws=999), "tail_hinge").p_value < 0.01
    simulated, refitted = (
        row(cc.validate(right, statistics="windmeijer", p_values=method, draws=199), "windmeijer").p_value
        for method in ("simulated", "bootstrap")
    )
    assert refitted == pytest.approx(simulated, abs=0.15)


def test_the_command_and_the_report(tmp_path):
    report = tmp_path / "report.html"
    words = ["validate", str(FIXTURES / "infert.csv"), "--formula", FORMULA, "--matched-sets", "stratum"]
    finished = CliRunner().invoke(main, [*words, "--no-r-check", "-o", str(report)], catch_exceptions=False)
    assert finished.exit_code == 0, finished.output
    text = " ".join(report.read_text().split())
    for said in (
        "Conditional logistic regression",
        "of the same matched set",
        "The 83 sets analysed",
        "7.29",
    ):
        assert said in text
    assert "DeLong" not in text


@pytest.fixture(scope="module")
def r():
    from rpy2 import rinterface

    rinterface.initr()
    scope = rinterface.baseenv["new.env"](parent=rinterface.globalenv)

    def run(code):
        return rinterface.baseenv["eval"](rinterface.parse(code), scope)

    run("library(survival); data(bdendo, package = 'Epi', envir = environment())")
    return run


@pytest.mark.r
@pytest.mark.parametrize(
    ("call", "sets"),
    [
        ("case ~ spontaneous + induced + strata(stratum), infert", "stratum"),
        ("case ~ strata(pooled.stratum) + factor(induced) * spontaneous, infert", "pooled.stratum"),
        ("case ~ splines::ns(age, 2) + offset(induced / 2) + strata(education), infert", "education"),
        ("case ~ induced + strata(stratum), infert, subset = age > 25", "stratum"),
        ("d ~ gall + hyp + ob + est + est:age + strata(set), bdendo", "set"),
    ],
)
def test_a_clogit_fit_is_taken_and_reproduced(r, call, sets):
    fit = r(f"fit <- clogit({call}, control = coxph.control(eps = 1e-11))")
    table = cc.RiskModel(fit, design=cc.Matched(sets)).coefficients
    assert table.index.tolist() == list(r("names(coef(fit))"))
    assert table.estimate.tolist() == pytest.approx(list(r("coef(fit)")), abs=1e-7)
    assert table.std_error.tolist() == pytest.approx(list(r("sqrt(diag(vcov(fit)))")), abs=1e-7)


@pytest.mark.r
@pytest.mark.parametrize(
    ("code", "design", "message"),
    [
        ("clogit(case ~ induced + strata(stratum), infert)", cc.Cohort(), "design = matched"),
        ("clogit(case ~ induced + strata(education), infert)", SETS, "not the strata of this clogit"),
        ("clogit(case ~ induced + age + strata(stratum), infert)", SETS, "Matching absorbs 'age'"),
        (
            "d <- infert; fit <- clogit(case ~ induced + strata(stratum), d); d$case <- rev(d$case); fit",
            SETS,
            "outcomes differ",
        ),
        ("glm(case ~ induced, binomial, infert)", SETS, "ignores the matched sets"),
    ],
)
def test_a_fit_that_is_not_of_these_sets_is_refused(r, code, design, message):
    with pytest.raises(cc.InputError, match=message):
        cc.RiskModel(r(code), design=design)


@pytest.mark.r
@pytest.mark.parametrize("cases", [1, 2])
def test_r_recomputes_it_on_the_fitting_data_and_on_new_sets(cases):
    people, new = study(60, 5, cases), study(60, 5, cases, seed=2)
    people.loc[::13, "b"] = new.loc[::11, "b"] = np.nan
    model, rival = (cc.fit(f"y ~ {terms}", people, design=SETS) for terms in ("a + c", "b"))
    for result in (
        cc.validate(model, r_check=True),
        cc.validate(model, new, design=SETS, compare={"rival": rival}, by="c", r_check=True),
    ):
        assert result.cross_check.status == "agreed"
        assert "survival" in result.cross_check.versions
        assert not [line for line in result.cross_check.not_checked if line.startswith("These statistics")]


@pytest.mark.parametrize("design", [cc.Matched("set"), cc.Cohort(clusters="set")])
@pytest.mark.parametrize("label", ["1.{}", "100000000000000000{:02}"])
def test_labels_that_would_merge_as_numbers_are_refused(design, label, tmp_path):
    def fitted(label):
        sets = [label.format(1 + row // 2) for row in range(60)]
        x = np.random.default_rng(0).normal(size=60)
        pd.DataFrame({"set": sets, "case": [1, 0] * 30, "x": x}).to_csv(tmp_path / "d.csv", index=False)
        return cc.fit("case ~ x", tmp_path / "d.csv", design=design).coefficients

    with pytest.raises(cc.InputError, match="same when read as numbers"):
        fitted(label)
    pd.testing.assert_frame_equal(fitted("s" + label), fitted("{}.5"))
