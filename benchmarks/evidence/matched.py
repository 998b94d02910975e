"""Matched sets when the model is right: how often each test rejects, and how often intervals cover."""

import numpy as np

from benchmarks.markdown import markdown_table
from ccreport.inference.matched_sets import OverSets
from ccreport.inference.sampling import Sampling
from ccreport.models.conditional import Conditional
from ccreport.models.families import Predictor
from ccreport.models.solver import maximise
from ccreport.outcomes import Observed
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.fit.p_values import Settings
from ccreport.stats.fit.within_sets import TESTS_WITHIN_SETS, matched_hypothesis
from ccreport.stats.sample import Sample
from ccreport.stats.workings import Workings

EFFECTS = np.array([0.7, -0.4, 0.8])
DRAWS = 99
SHAPES = {
    "100 pairs": (100, 2, 1),
    "300 sets of three": (300, 3, 1),
    "100 sets of five, with two cases": (100, 5, 2),
    "1,000 pairs": (1_000, 2, 1),
}


def matched_study(generator, sets, size, cases):
    """Two normal predictors, partly shared within a set, and a binary one. Returns them, outcomes and sets.

    Outcomes are independent given a set's own intercept, and are drawn again until it has its cases.
    """
    values = generator.standard_normal((sets, size, 3)) + 0.5 * generator.standard_normal((sets, 1, 3))
    values[:, :, 2] = values[:, :, 2] > 0.6
    odds = np.exp(values @ EFFECTS)
    odds *= cases / (size - cases) / np.exp(np.log(odds).mean(axis=1, keepdims=True))
    outcome, left = np.zeros((sets, size)), np.arange(sets)
    while len(left):
        outcome[left] = generator.random((len(left), size)) < odds[left] / (1 + odds[left])
        left = left[outcome[left].sum(axis=1) != cases]
    return values.reshape(-1, 3), outcome.ravel(), np.arange(sets).repeat(size)


def workings(log_odds, outcome, sets, fit=None, seed=0):
    sampling = Sampling(np.ones(len(sets)), OverSets.of_sets(sets), knows_population=False)
    sample = Sample.of_log_odds(Observed(outcome), log_odds, sampling, absolute=False)
    settings = Settings(draws=DRAWS, seed=seed)
    return Workings(sample, lambda: matched_hypothesis(sample, fit), TESTS_WITHIN_SETS, settings)


def one_run(generator, shape, true_auc, seed):
    values, outcome, sets = matched_study(generator, *shape)
    fit = maximise(Conditional.of(Predictor(values), outcome, sets))
    own, new = (
        workings(fit.log_odds, outcome, sets, fit, seed),
        workings(values @ EFFECTS, outcome, sets, None, seed),
    )
    auc, slope = (CATALOGUE[key].estimate(new) for key in ("auc", "calibration_slope"))
    return [
        *(on.test(key).p_value <= 0.05 for on in (own, new) for key in TESTS_WITHIN_SETS),
        auc.lower <= true_auc <= auc.upper,
        slope.lower <= 1 <= slope.upper,
    ]


def table(runs):
    rows = []
    for number, (name, shape) in enumerate(SHAPES.items()):
        generator = np.random.default_rng([1, number])
        values, outcome, sets = matched_study(generator, 400_000, *shape[1:])
        true_auc = CATALOGUE["auc"].estimate(workings(values @ EFFECTS, outcome, sets)).estimate
        found = 100 * np.mean([one_run(generator, shape, true_auc, seed) for seed in range(runs)], axis=0)
        cells = [
            ", ".join(f"{share:.1f}" for share in found[pair]) for pair in ([0, 3], [1, 4], [2, 5], [6], [7])
        ]
        rows.append([name, *cells])
    return markdown_table(
        ["Sample", "Tail max", "Hinge max", "Windmeijer", "AUC covered", "Slope covered"], rows
    )
