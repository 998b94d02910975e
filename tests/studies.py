"""Simulated studies, and R's answers, for the tests of models, statistics and validation."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import ccreport as cc

FIXTURES = Path(__file__).parents[1] / "fixtures"
R = json.loads((FIXTURES / "reference" / "values.json").read_text())
"""Written by fixtures/reference/make_reference.R."""
FORMULA = "y ~ x + dose + site"
FRACTIONS = cc.CaseControl(case_fraction=0.7, control_fraction=0.1)
BY_SITE = cc.CaseControl(
    case_fraction=0.7, control_fraction={"east": 0.1, "north": 0.2, "south": 0.15}, strata="site"
)
DESIGNS = {
    "cohort": cc.Cohort(),
    "fractions": FRACTIONS,
    "prevalence": cc.CaseControl(prevalence=0.1, prevalence_interval=(0.09, 0.11)),
    "unknown": cc.CaseControl(),
    "stratified": BY_SITE,
    "weighted": cc.Weighted("w", strata="y"),
}


def simulated():
    """1,026 people: y, x, dose, site, the columns of risks `risk` and `rival`, and sampling weights w."""
    return pd.read_csv(FIXTURES / "reference" / "simulated.csv")


def nwtco():
    return pd.read_csv(Path(cc.__file__).parent / "data" / "nwtco.csv")


def genotyped(people=3_000, snps=6, missing=0.05, seed=1):
    generator = np.random.default_rng(seed)
    calls = generator.binomial(2, 0.3, (people, snps)).astype(float)
    outcome = generator.random(people) < expit(-1 + 0.25 * calls.sum(axis=1))
    calls[generator.random(calls.shape) < missing] = np.nan
    return pd.DataFrame(calls).add_prefix("rs").assign(y=outcome.astype(int))


def numbers(result):
    """Every number of the long table."""
    return result.to_frame().set_index(["group", "statistic"]).select_dtypes("number")
