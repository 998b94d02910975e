"""Clustered samples: how often intervals cover, and how often the tests of fit reject."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

import ccreport as cc
from benchmarks.markdown import markdown_table
from ccreport.outcomes import Observed
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.discrimination import bootstrap_auc
from ccreport.stats.fit.p_values import Settings
from ccreport.stats.sample import Sample
from ccreport.stats.workings import Workings

DRAWS, THRESHOLD = 399, 0.2
TESTS = ("tail_max", "tail_hinge", "windmeijer", "stukel", "spiegelhalter", "hosmer_lemeshow")
MEASURES = (
    "event_rate",
    "observed_expected",
    "calibration_slope",
    "auc",
    "brier",
    "observed_expected_top_10",
    "sensitivity",
    "net_benefit",
)
# Clusters, their least and greatest size, the correlation of liabilities and of scores, and the design.
SCENARIOS = {
    "30 clinics": (30, 50, 150, 0.05, 0.1, cc.Cohort(clusters="cluster")),
    "Survey, 15 x 2": (30, 50, 150, 0.05, 0.1, cc.Weighted("w", strata="stratum", clusters="cluster")),
    "600 patients": (600, 1, 7, 0.5, 0.7, cc.Cohort(clusters="cluster")),
    "10 clinics": (10, 150, 450, 0.05, 0.1, cc.Cohort(clusters="cluster")),
}


def clustered_study(generator, count, least, most, of_liability, of_score, bend=0.0):
    """Outcomes share a normal copula within a cluster, so that the risks are right for the population.

    With a `bend`, the true log-odds gain that multiple of the squared score less 1.
    """
    cluster = np.arange(count).repeat(generator.integers(least, most + 1, count))

    def correlated(share):
        common, own = generator.standard_normal(count)[cluster], generator.standard_normal(len(cluster))
        return np.sqrt(share) * common + np.sqrt(1 - share) * own

    score = correlated(of_score)
    risk = expit(score - 2)
    outcome = correlated(of_liability) < ndtri(expit(logit(risk) + bend * (score**2 - 1)))
    weights = np.exp(0.5 * generator.standard_normal(len(cluster))) * (1.5 - ndtr(score))
    return pd.DataFrame(
        {"y": 1.0 * outcome, "risk": risk, "w": weights, "cluster": cluster, "stratum": cluster // 2}
    )


def workings(people, design, seed=0):
    outcome = people["y"].to_numpy()
    sampling = design.resolve(people, outcome, np.ones(len(people), dtype=bool))
    sample = Sample.of_risks(Observed(outcome), people["risk"].to_numpy(), sampling)
    return Workings(sample, None, TESTS, Settings(draws=DRAWS, seed=seed), [THRESHOLD])


def estimates(found):
    return [CATALOGUE[key].measure(found, THRESHOLD if key in MEASURES[-2:] else None) for key in MEASURES]


@cache
def true_values(design):
    people = clustered_study(np.random.default_rng(0), 1_000, 1_000, 1_000, 0, 0)
    values = [each.estimate for each in estimates(workings(people, design))]
    return [*values, values[MEASURES.index("auc")]]


def coverage(name, runs):
    """The bootstrap, which costs the most, is of every fifth sample."""
    *shape, design = SCENARIOS[name]
    generator = np.random.default_rng([1, list(SCENARIOS).index(name)])
    covered = np.full((runs, len(MEASURES) + 1), np.nan)
    for seed in range(runs):
        found = workings(clustered_study(generator, *shape), design)
        intervals = estimates(found) + ([] if seed % 5 else [bootstrap_auc(found.sample, 199, seed)])
        for column, each in enumerate(intervals):
            covered[seed, column] = each.lower <= true_values(design)[column] <= each.upper
    return [f"{share:.1f}" for share in 100 * np.nanmean(covered, axis=0)]


def coverage_table(runs):
    labels = [CATALOGUE[key].label for key in (*MEASURES, "auc_bootstrap")]
    columns = [coverage(name, runs) for name in SCENARIOS]
    return markdown_table(["Measure", *SCENARIOS], zip(labels, *columns, strict=True))


def rejections(name, runs):
    """The level and, from a fifth as many runs, the level with the clusters ignored, and the power."""
    *shape, design = SCENARIOS[name]
    generator = np.random.default_rng([2, list(SCENARIOS).index(name)])
    ignoring = cc.Weighted("w") if design.weight_column else cc.Cohort()
    for what, declared, count, bend in [
        ("level", design, runs, 0.0),
        ("level, clusters ignored", ignoring, runs // 5, 0.0),
        ("power", design, runs // 5, 0.2),
    ]:
        samples = (
            workings(clustered_study(generator, *shape, bend), declared, seed) for seed in range(count)
        )
        rejected = [[each.test(key).p_value <= 0.05 for key in TESTS] for each in samples]
        yield [f"{name}: {what}", *(f"{share:.1f}" for share in 100 * np.mean(rejected, axis=0))]


def tests_table(runs):
    rows = [row for name in SCENARIOS for row in rejections(name, runs)]
    return markdown_table(["Sample", *(CATALOGUE[key].label for key in TESTS)], rows)
