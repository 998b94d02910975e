"""A score whose log-odds are linear: how often each test rejects, and how often intervals cover."""

import numpy as np
import pandas as pd

import ccreport as cc
from benchmarks.markdown import markdown_table
from ccreport.logistic import expit

TESTS = ("tail_max", "tail_hinge")
COVERED = ("odds_ratio_per_sd", "odds_ratio_percentile_95_99", "auc_gain", "liability_r2")
RATIO = "positive_likelihood_ratio"
# The design, the population's size, its intercept, and each person's chance of being sampled.
SAMPLES = {
    "Cohort": (cc.Cohort(), 1_500, -1.8, lambda people: 1.0),
    "Case-control": (
        cc.CaseControl(case_fraction=1, control_fraction=0.05),
        15_000,
        -3.3,
        lambda people: np.where(people["y"], 1, 0.05),
    ),
    "Weighted": (
        cc.Weighted("w"),
        5_000,
        -2.5,
        lambda people: np.where(people["y"], 1, np.where(people["age"] > 0, 0.35, 0.1)),
    ),
}


def drawn(generator, size, intercept, chance):
    age, own, noise = generator.standard_normal((3, size))
    score = 0.3 * age + own
    people = {"s": score, "age": age, "idle": 0.3 * age + noise}
    people["y"] = generator.random(size) < expit(intercept + 0.5 * score + 0.5 * age)
    chances = chance(people) * np.ones(size)
    kept = generator.random(size) < chances
    return pd.DataFrame({name: values[kept] for name, values in (people | {"w": 1 / chances}).items()})


def measured(column, people, design, keys, **options):
    result = cc.validate(
        column,
        people,
        outcome="y",
        design=design,
        risk_scale="score",
        adjust="age",
        statistics=keys,
        **options,
    )
    return {row.statistic: row for row in result.statistics}


def one_run(generator, design, sample, truth, seed):
    people = drawn(generator, *sample)
    rows = measured("s", people, design, [*TESTS, *truth], thresholds=1, draws=99, seed=seed)
    rows |= measured("idle", people, design, ["added_value_test"])
    return [
        *(rows[key].p_value <= 0.05 for key in (*TESTS, "added_value_test")),
        *(rows[key].lower <= true <= rows[key].upper for key, true in truth.items()),
    ]


def table(runs):
    lines = []
    for number, (name, (design, size, *rest)) in enumerate(SAMPLES.items()):
        generator, keys = np.random.default_rng([1, number]), [*COVERED, RATIO]
        large = measured("s", drawn(generator, 200 * size, *rest), design, keys, thresholds=1)
        truth = {key: large[key].estimate for key in keys}
        found = [one_run(generator, design, (size, *rest), truth, seed) for seed in range(runs)]
        lines.append([name, *(f"{share:.1f}" for share in 100 * np.mean(found, axis=0))])
    covered = ("OR per SD", "OR, 95 to 99", "Gain in AUC", "Liability R²", "LR+")
    return markdown_table(
        ["Sample", "Tail max", "Hinge max", "Added value", *(f"{each} covered" for each in covered)], lines
    )
