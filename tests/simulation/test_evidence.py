"""Quick, seeded versions of the simulations in docs/evidence.md. Each allows 3.3 standard errors."""

import numpy as np
import pytest

from benchmarks.evidence import coverage, hinge, level, paper, weighted
from ccreport.genetics.simulation import Polygenic


def margin(rate, runs):
    return 3.3 * np.sqrt(rate * (1 - rate) / runs)


@pytest.mark.parametrize(
    "setting",
    [
        "Cohort of 2,000, 2% events; fitted",
        "Cohort of 300, widely spread risks; fixed risks",
        "500 cases, 500 controls; fitted",
        "500 cases, 500 controls; fixed risks",
        "4% against 8% of calls missing; fitted",
    ],
)
def test_each_test_is_near_its_level_on_a_correct_model(setting):
    rates = (level.p_values(setting, 400)[:, :-1] <= 0.05).mean(axis=0)
    assert rates == pytest.approx([0.05] * len(rates), abs=margin(0.05, 400))


@pytest.mark.parametrize(
    "setting",
    ["Selection by predictors, about 100 and 150; fitted", "Cohort of 1,500, half censored; fixed risks"],
)
def test_tests_under_general_weights_reject_as_often_as_they_should(setting):
    """At 30%, where few runs can tell a conservative test from an exact one."""
    assert (weighted.p_values(setting, 200) <= 0.3).mean() == pytest.approx(0.3, abs=0.07)


def test_risk_and_auc_stay_true_when_controls_lack_more_calls():
    risks, aucs = level.under_missing_calls(30).mean(axis=0).T
    assert risks == pytest.approx([0.05] * 3, rel=0.02)
    # A missing call loses a little information, and a smaller sample overfits a little more.
    assert aucs[1:] == pytest.approx([aucs[0]] * 2, abs=0.01)


@pytest.mark.parametrize("family", paper.FAMILIES)
def test_power_is_near_the_papers(family):
    published = np.array(paper.PAPER_POWER[family, 10])[:, 2]
    assert (np.abs(paper.power(family, 10, 20_000, 150) - published) < margin(published, 150)).all()


def test_the_hinge_test_beats_the_tail_max_test():
    tail, bent = hinge.power("Flat above the 95th percentile", 200, tests=["tail_max", "tail_hinge"])
    assert bent > tail + 0.1


@pytest.mark.parametrize("design", coverage.DESIGNS)
def test_intervals_cover(design):
    assert coverage.covered(design, 0.15, 200) == pytest.approx([0.95] * 8, abs=margin(0.95, 200))


def test_case_control_samples_of_nwtco_centre_on_the_whole_cohort():
    whole, sampled = coverage.nwtco_estimates(200)
    assert (np.abs(sampled.mean(axis=0) - whole) < 3.3 * sampled.std(axis=0) / np.sqrt(200)).all()


@pytest.mark.parametrize(("snps", "odds_ratio"), [(10, 1.15), (20, 1.1)])
def test_the_papers_truth_has_its_marginal_odds_ratio(snps, odds_ratio):
    outcome, genotypes = Polygenic(snps).people(np.random.default_rng(1), 100_000)
    cases, controls = (genotypes[outcome == side].mean() / 2 for side in (1, 0))
    assert cases / (1 - cases) / (controls / (1 - controls)) == pytest.approx(odds_ratio, abs=0.012)
