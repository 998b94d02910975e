"""How often 95% intervals hold the truth in case-cohort and nested samples of `follow_up`'s cohorts."""

import numpy as np

import ccreport as cc
from benchmarks.evidence import follow_up

SUBCOHORT = 0.15
STRATIFIED = (0.1, 0.3)
"""The subcohort's share of those with x below 0.5, and of the rest."""


def case_cohort(generator, cohort):
    drawn = generator.permutation(len(cohort)) < SUBCOHORT * len(cohort)
    return cohort.assign(drawn=drawn), cc.CaseCohort("drawn")


def stratified_case_cohort(generator, cohort):
    high = cohort["x"] > 0.5
    drawn = generator.random(len(cohort)) < np.where(high, *STRATIFIED[::-1])
    return cohort.assign(drawn=drawn, high=high), cc.CaseCohort("drawn", strata="high")


def nested(controls):
    def draw(generator, cohort):
        cohort = cohort.sort_values("time", ignore_index=True)
        drawn = cohort["status"].to_numpy() == 1
        for case in np.flatnonzero(drawn):
            later = len(cohort) - case - 1
            drawn[case + 1 + generator.choice(later, min(controls, later), replace=False)] = True
        return cohort.assign(drawn=drawn), cc.Nested("drawn", controls=controls)

    return draw


DRAWS = {
    "Case-cohort": case_cohort,
    "Stratified case-cohort": stratified_case_cohort,
    "Nested, 3 controls": nested(3),
    "Nested, 1 control": nested(1),
}
SETTINGS = [
    ("Case-cohort", 4_000, "Risk", "risk"),
    ("Nested, 3 controls", 4_000, "Risk", "risk"),
    ("Nested, 1 control", 4_000, "Risk", "risk"),
    ("Stratified case-cohort", 4_000, "One predictor", "risk"),
    ("Case-cohort", 20_000, "Risk", "risk"),
    ("Nested, 3 controls", 20_000, "Risk", "risk"),
]


def table(runs):
    return follow_up.table(runs, SETTINGS, DRAWS)
