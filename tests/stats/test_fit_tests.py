from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import ccreport as cc
from ccreport.design import cohort_sampling
from ccreport.models.families import Predictor
from ccreport.models.refits import Refitter
from ccreport.models.solver import solve
from ccreport.outcomes import Observed
from ccreport.stats.catalogue import TESTS
from ccreport.stats.fit import directions
from ccreport.stats.fit.null import fixed_risks
from ccreport.stats.fit.null_draws import NullDraws
from ccreport.stats.fit.scores import score
from ccreport.stats.sample import Sample
from tests.studies import FORMULA, FRACTIONS, R, simulated


@pytest.fixture(scope="module")
def fitted():
    data = simulated()
    matrix = np.column_stack(
        [np.ones(len(data)), data[["x", "dose"]], pd.get_dummies(data["site"], drop_first=True)]
    ).astype(float)
    return (
        data["y"].to_numpy(),
        cc.fit(FORMULA, data, design=cc.Cohort()).predict(data)["risk"].to_numpy(),
        matrix,
    )


def plain_z(along, outcome, risk, matrix):
    """The textbook formula, with a matrix of people x directions."""
    variance = risk * (1 - risk)
    left = along - matrix @ np.linalg.solve(matrix.T * variance @ matrix, matrix.T * variance @ along)
    spread = np.sqrt(variance @ left**2)
    return (along.T @ (outcome - risk))[spread > 1e-6] / spread[spread > 1e-6]


def test_stukel_and_windmeijer_are_the_score_tests_of_anova_glm():
    result = cc.validate(cc.fit(FORMULA, simulated(), design=FRACTIONS))
    found = {"stukel": result["stukel"].estimate, "windmeijer": result["windmeijer"].estimate ** 2}
    assert found == pytest.approx(R["score_tests"], rel=1e-6)


@pytest.mark.parametrize("grid", [5, 10])
@pytest.mark.parametrize("estimated", [True, False])
def test_tail_max_matches_the_textbook_formula(fitted, grid, estimated):
    outcome, risk, matrix = fitted
    risk = risk if estimated else risk.round(1).clip(0.05, 0.95)
    shares = np.arange(grid) / (2 * grid)
    regions = [
        (low > 0) & (risk <= np.quantile(risk, low)) | (high > 0) & (risk >= np.quantile(risk, 1 - high))
        for low, high in product(shares, shares)
    ]
    along = np.array(regions).T * ((1 - 2 * risk) / (risk * (1 - risk)))[:, None]
    expected = np.abs(plain_z(along, outcome, risk, matrix if estimated else matrix[:, :0])).max()
    assert cc.stats.tail_max(
        outcome, risk, grid=grid, matrix=matrix if estimated else None
    ).statistic == pytest.approx(expected, rel=1e-8)


def test_hinge_max_matches_the_textbook_formula(fitted):
    outcome, risk, matrix = fitted
    eta, shares = logit(risk)[:, None], np.array([0.01, 0.025, 0.05, 0.1, 0.25, 0.5])
    low, high = (np.quantile(eta, shares) - eta).clip(min=0), (eta - np.quantile(eta, 1 - shares)).clip(min=0)
    expected = np.abs(plain_z(np.hstack([low, high, low + high, low - high]), outcome, risk, matrix)).max()
    assert cc.stats.tail_hinge(outcome, risk, matrix=matrix).statistic == pytest.approx(expected, rel=1e-8)


def test_a_tail_of_ones_own_is_cut_on_population_risk(fitted):
    outcome, risk, matrix = fitted
    model = cc.fit(FORMULA, simulated(), design=FRACTIONS)
    inside = model.predict(simulated())["risk"].to_numpy() >= 0.3
    expected = plain_z((inside * (1 - 2 * risk) / (risk * (1 - risk)))[:, None], outcome, risk, matrix)
    result = cc.validate(
        model, grid=cc.Grid(upper_risks=[0.3]), statistics="tail_max", p_values="bootstrap", draws=399
    )
    (region,) = result.curves.regions
    assert (region.z, region.upper_share) == pytest.approx((expected[0], inside.mean()))
    # One region with many events is near normal; 0.1 is four standard errors of 399 draws.
    assert result["tail_max"].p_value == pytest.approx(result["tail_max"].p_asymptotic, abs=0.1)


def test_the_region_is_where_the_misfit_was_planted():
    generator = np.random.default_rng(1)
    risk = expit(generator.normal(-2, 1, 20_000))
    truth = np.where(risk <= np.quantile(risk, 0.1), 2 * risk, risk)
    test = cc.stats.tail_max(generator.random(len(risk)) < truth, risk)
    assert (test.region.lower_share, test.region.z > 0, test.p_value) == (0.1, True, 1 / 10_000)


def test_simulated_scores_have_the_tail_of_plain_bernoulli_draws_which_is_not_the_normals():
    generator = np.random.default_rng(1)
    risk = np.sort(expit(generator.normal(-3.5, 1.5, 3_000)))
    outcome = (generator.random(len(risk)) < risk).astype(float)
    null = fixed_risks(Sample.of_risks(Observed(outcome), risk, cohort_sampling(outcome))).null
    scores = score(null, directions.windmeijer(null))
    weights = (1 - 2 * risk) / (risk * (1 - risk)) / scores.std_errors
    drawn = np.concatenate(
        [((generator.random((2_000, len(risk))) < risk) - risk) @ weights for _ in range(10)]
    )
    plain, ours = (np.mean(np.abs(z) > 3) for z in (drawn, NullDraws(null, 100_000, 1).simulated(scores)))
    assert ours == pytest.approx(plain, abs=3.5 * np.sqrt(plain / 20_000))
    assert ours > 2 * 0.0027


@pytest.mark.parametrize("family", ["multiplicative", "probit"])
def test_the_three_kinds_of_p_value_agree_in_a_large_sample(family):
    model = cc.fit(FORMULA, simulated(), design=FRACTIONS, family=family)
    simulated_, refitted = (
        cc.validate(model, statistics=list(TESTS), p_values=kind) for kind in ("simulated", "bootstrap")
    )
    for key in TESTS:
        # Four standard errors of 999 draws, and a little for the approximations.
        assert refitted[key].p_value == pytest.approx(simulated_[key].p_value, abs=0.08), key
    assert (refitted["tail_max"].method, refitted["tail_max"].draws) == ("parametric bootstrap", 999)


def test_batched_refits_are_the_solvers_fits(fitted):
    outcome, risk, matrix = fitted
    predictor, generator = Predictor(matrix), np.random.default_rng(1)
    fit = solve(predictor, outcome.astype(float))
    outcomes = (generator.random((5, len(risk))) < risk).astype(float)
    outcomes[4] = matrix[:, 1] > 0
    *refits, separated = Refitter(fit).refit(outcomes)
    assert separated is None
    for refit, drawn in zip(refits, outcomes, strict=False):
        assert (
            np.abs(np.linalg.solve(fit.root, refit.coefficients - solve(predictor, drawn).coefficients)).max()
            < 1e-3
        )


def test_hosmer_lemeshow_loses_degrees_of_freedom_for_what_was_estimated(fitted):
    outcome, risk, matrix = fitted
    found = [
        cc.stats.hosmer_lemeshow(outcome, risk, **options)
        for options in ({"matrix": matrix}, {"case_control": True}, {})
    ]
    assert [test.df for test in found] == [8, 9, 10]
    groups = pd.DataFrame({"y": outcome, "p": risk, "n": 1}).groupby(pd.qcut(risk, 10)).sum()
    expected = ((groups["y"] - groups["p"]) ** 2 / (groups["p"] * (1 - groups["p"] / groups["n"]))).sum()
    assert [test.statistic for test in found] == pytest.approx([expected] * 3)


def test_under_case_control_sampling_only_the_shape_is_tested():
    data = simulated()
    data["doubled"] = expit(logit(data["risk"]) + 0.7)
    first, second = (
        cc.validate(column, data, outcome="y", design=FRACTIONS) for column in ("risk", "doubled")
    )
    assert [first[key].estimate for key in TESTS] == pytest.approx([second[key].estimate for key in TESTS])


def test_weights_that_depend_on_the_outcome_alone_give_the_case_control_tests():
    data = simulated().assign(w=lambda frame: 7 - 6 * frame["y"])
    first, second = (
        cc.validate(cc.fit(FORMULA, data, design=design)) for design in (cc.Weighted("w"), FRACTIONS)
    )
    # The tails are cut on slightly different scores, but Windmeijer's test cuts none.
    assert first["windmeijer"].estimate == pytest.approx(second["windmeijer"].estimate)


def test_too_few_effective_cases_give_no_weighted_p_value():
    result = cc.validate("risk", simulated().head(50), outcome="y", design=cc.Weighted("w"))
    assert result["tail_max"].p_value is None
    assert "effective cases" in result["tail_max"].note


def test_a_saturated_model_has_nothing_to_test_and_stops_nothing_else():
    result = cc.validate(cc.fit("y ~ site", simulated(), design=FRACTIONS))
    for key in TESTS:
        assert result[key].estimate is None
        assert "Nothing is left to test" in result[key].note
    assert result["auc"].estimate > 0.5


def test_risks_that_are_not_the_matrixs_fit_are_refused(fitted):
    outcome, risk, matrix = fitted
    with pytest.raises(cc.InputError, match="not the logistic fit"):
        cc.stats.windmeijer(outcome, risk**2, matrix=matrix)


def test_roots_found_together_give_each_refits_own_covariance():
    data = simulated()
    matrix = np.column_stack([np.ones(len(data)), data["x"], data["dose"]])
    fit = solve(Predictor(matrix), data["y"].to_numpy(dtype=float))
    outcomes = (np.random.default_rng(1).random((8, len(data))) < expit(fit.log_odds)).astype(float)
    for refit in Refitter(fit).refit_with_roots(outcomes):
        risk = expit(refit.log_odds)
        assert refit.root_is_final
        assert refit.covariance == pytest.approx(
            np.linalg.inv(matrix.T * risk * (1 - risk) @ matrix), rel=1e-9
        )
