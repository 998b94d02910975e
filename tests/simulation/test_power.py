import numpy as np
import pytest
from scipy.special import expit, logit, ndtr, ndtri

import ccreport as cc
from ccreport.simulation.power import people_for_power
from ccreport.simulation.scenarios import departed

POPULATION = {"x": ndtri((np.arange(2_000) + 0.5) / 2_000)}
MODEL = cc.RiskModel.from_coefficients({"(Intercept)": -2, "x": 0.8})


def test_the_people_needed_match_the_formula_for_a_shifted_cohort():
    study = cc.simulate(
        MODEL,
        POPULATION,
        departure={"shift": 0.2},
        cohort=True,
        people=[500, 1_000, 2_000, 4_000],
        runs=500,
        statistics="observed_expected",
    )
    risk, truth = expit(-2 + 0.8 * POPULATION["x"]), expit(-1.8 + 0.8 * POPULATION["x"])
    ratio = truth.mean() / risk.mean()
    variance = np.mean(truth - 2 * ratio * truth * risk + (ratio * risk) ** 2) / truth.mean() ** 2
    # A power from 500 runs is uncertain by 0.02, and the size by 5% with it.
    assert study.people_needed["observed_expected"] == pytest.approx(
        2.80**2 * variance / np.log(ratio) ** 2, rel=0.17
    )
    assert study.to_frame()["level"].mean() == pytest.approx(0.05, abs=0.017)


def test_interpolation_is_exact_for_a_normal_test():
    sizes = np.array([100, 400, 1_600])
    assert people_for_power(sizes, ndtr(0.1 * np.sqrt(sizes) - 1.96), 0.8, 1_000) == 785
    assert people_for_power(sizes, np.array([0.1, 0.2, 0.3]), 0.8, 1_000) is None


def test_a_departure_changes_the_shape_and_keeps_the_mean():
    log_odds, shares = -2 + 0.8 * POPULATION["x"], np.full(2_000, 1 / 2_000)
    truth = departed(log_odds, shares, {"flat_top": 0.05})
    assert truth.mean() == pytest.approx(expit(log_odds).mean())
    assert (np.ptp(truth[-100:]), np.ptp(logit(truth[:1_890]) - log_odds[:1_890])) == pytest.approx(
        (0, 0), abs=1e-12
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"snps": 15}, "10 or 20"),
        ({"people": 3}, "number of people"),
        ({"model": MODEL}, "population"),
        ({"model": MODEL, "population": POPULATION, "snps": 10}, "with a model of your own"),
        (
            {"model": MODEL, "population": POPULATION, "departure": {"flat_tpo": 0.1}},
            "Did you mean 'flat_top'",
        ),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.simulate(**options)
