"""The tests of fit under general weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ccreport as cc
from ccreport.design.weighted import weighted_sampling
from ccreport.outcomes import Observed
from ccreport.stats.catalogue import TESTS
from ccreport.stats.fit import directions
from ccreport.stats.fit.null import fixed_risks
from ccreport.stats.fit.null_draws import WeightedDraws
from ccreport.stats.fit.scores import score
from ccreport.stats.fit.weights import SplitWeights
from ccreport.stats.sample import Sample


def survey(size=900, intercept=-1.5, digits=12):
    generator = np.random.default_rng(0)
    x, noise = generator.standard_normal((2, size))
    x = x.round(digits)
    y = 1.0 * (generator.random(size) < expit(intercept + x))
    w = np.exp(0.5 * noise - 0.3 * x - y)
    return pd.DataFrame({"y": y, "x": x, "risk": expit(intercept + x), "w": w})


def results(data, **options):
    return cc.validate("risk", data, outcome="y", design=cc.Weighted("w"), statistics=list(TESTS), **options)


def test_the_weighted_residual_is_the_populations_times_a_function_of_risk():
    data = survey(digits=1).sort_values("x")
    y, w, log_odds = data["y"].to_numpy(), data["w"].to_numpy(), data["x"].to_numpy() - 1.5
    split = SplitWeights.of(y, log_odds, w)
    ratios = pd.Series(split.remainder * (y - expit(log_odds + split.offset)) / (w * (y - expit(log_odds))))
    assert ratios.groupby(log_odds).std().max() < 1e-12


@pytest.mark.parametrize("intercept", [-2.0, 1.0])
def test_the_draws_match_drawing_every_outcome_and_weight(intercept):
    data = survey(700, intercept)
    y, w = data["y"].to_numpy(), data["w"].to_numpy()
    sampling = weighted_sampling(y, w, np.zeros(len(y), np.intp))
    null = fixed_risks(Sample.of_risks(Observed(y), data["risk"].to_numpy(), sampling)).null
    scores, local, generator = (
        score(null, directions.windmeijer(null)),
        null.local_weights,
        np.random.default_rng(1),
    )
    people, risk = np.tile(np.arange(len(y)), (6_000, 1)), expit(null.log_odds)
    case, control = (
        each.draw(people.ravel(), generator).reshape(people.shape) for each in (local.cases, local.controls)
    )
    residuals = np.where(
        generator.random(people.shape) < expit(local.log_odds), case * (1 - risk), -control * risk
    )
    terms = residuals * scores.projected(people[0])[:, 0] / scores.blend.model_errors
    share = scores.blend.own_shares
    plain = terms.sum(axis=1) / np.sqrt(share * np.square(terms).sum(axis=1) + 1 - share)
    drawn = WeightedDraws(null, 20_000, 0).simulated(scores)[:, 0]
    shares = np.array([0.025, 0.1, 0.5, 0.9, 0.975])
    found = (drawn[:, None] < np.quantile(plain, shares)).mean(axis=0)
    assert (np.abs(found - shares) < 4 * np.sqrt(shares * (1 - shares) * (1 / 6_000 + 1 / 20_000))).all()


def test_neither_the_order_of_tied_rows_nor_the_weights_scale_changes_a_p_value():
    data = survey(digits=0)
    other = data.sample(frac=1, random_state=1).assign(w=lambda frame: 1_000 * frame["w"])
    first, second = results(data, draws=499), results(other, draws=499)
    for key in TESTS:
        assert first[key].method == "simulated scores and weights"
        assert first[key].estimate == pytest.approx(second[key].estimate)
        assert first[key].p_value == second[key].p_value


def test_asymptotic_p_values_can_be_asked_for_and_a_bootstrap_is_refused():
    simulated, asymptotic = (
        results(survey(), p_values=kind, draws=99) for kind in ("simulated", "asymptotic")
    )
    assert [asymptotic[key].p_value for key in TESTS] == [simulated[key].p_asymptotic for key in TESTS]
    assert "cannot repeat selection" in results(survey(), p_values="bootstrap")["tail_max"].note


def test_a_vanishing_risk_overflows_nothing():
    data = survey()
    data.loc[(data["y"] == 0) & (data["x"] < -2), "risk"] = 1e-120
    assert 0 < results(data, draws=99)["tail_max"].p_value <= 1


def test_a_top_tail_with_too_many_events_is_found_at_a_horizon():
    generator = np.random.default_rng(0)
    x = generator.standard_normal(6_000)
    event = generator.exponential(size=len(x)) / (0.02 * np.exp(0.5 * x + 1.2 * (x > 1.645)))
    end = generator.exponential(size=len(x)) / (0.1 * np.exp(0.3 * x))
    data = pd.DataFrame(
        {"time": np.minimum(event, end), "status": event < end, "risk": -np.expm1(-0.1 * np.exp(0.5 * x))}
    )
    result = cc.validate("risk", data, outcome="Surv(time, status)", horizon=5, design=cc.Cohort(), draws=999)
    largest = next(each for each in result.curves.regions if each.largest and each.test == "tail_max")
    assert result["tail_max"].p_value == 0.001
    assert (largest.lower_share, largest.upper_share) == (0, 0.1)


@pytest.mark.r
def test_r_agrees_on_the_statistics_and_with_its_own_draws():
    model = cc.fit("y ~ x", survey(600, digits=1), design=cc.Weighted("w"))
    check = cc.validate(model, statistics=list(TESTS), r_check=True).cross_check
    assert check.status == "agreed"
    assert any("simulated p-value" in each.quantity for each in check.comparisons)
