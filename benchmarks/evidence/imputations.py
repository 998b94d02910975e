"""With 30% of a predictor imputed: how often intervals cover, and how often the tests of fit reject."""

import numpy as np
import pandas as pd
from scipy.special import expit

import ccreport as cc
from benchmarks.evidence.clusters import TESTS
from benchmarks.markdown import markdown_table
from ccreport.stats.catalogue import CATALOGUE

PEOPLE, COPIES, DRAWS = 1_000, 5, 399
MEASURES = ("observed_expected", "calibration_slope", "auc", "brier")
MODEL = cc.RiskModel.from_coefficients({"(Intercept)": -1.5, "x": 0.8, "z": 0.6})


def cohort(generator, size, bend=0.0):
    """With a `bend`, the true log-odds gain that multiple of the squared score less its mean."""
    x, z = generator.standard_normal((2, size))
    score = 0.8 * x + 0.6 * z
    return pd.DataFrame(
        {"x": x, "z": z, "y": 1 * (generator.random(size) < expit(score - 1.5 + bend * (score**2 - 1)))}
    )


def imputed(generator, people, copies=COPIES):
    """x is missing more often at high z. It is drawn as by mice's method "norm", from z and the outcome."""
    x, size = people["x"].to_numpy(), len(people)
    lost = generator.random(size) < expit(0.5 * people["z"].to_numpy() - 0.9)
    terms = np.column_stack([np.ones(size), people["z"], people["y"]])
    fitted, (squares,), *_ = np.linalg.lstsq(terms[~lost], x[~lost])
    root = np.linalg.cholesky(np.linalg.inv(terms[~lost].T @ terms[~lost]))
    filled = []
    for number in range(1, copies + 1):
        spread = np.sqrt(squares / generator.chisquare(size - lost.sum() - 3))
        drawn = terms @ (fitted + spread * root @ generator.standard_normal(3))
        filled.append(
            people.assign(x=np.where(lost, drawn + spread * generator.standard_normal(size), x), copy=number)
        )
    return pd.concat(filled, ignore_index=True)


def validated(people, keys, **options):
    return cc.validate(MODEL, people, outcome="y", design=cc.Cohort(), statistics=keys, **options)


def table(runs):
    generator = np.random.default_rng(1)
    truth = validated(cohort(generator, 2_000_000), MEASURES)
    right, bent = [], []
    for seed in range(runs):
        long = imputed(generator, cohort(generator, PEOPLE))
        found = validated(long, [*MEASURES, *TESTS], imputations="copy", draws=DRAWS, seed=seed)
        effect = cc.fit("y ~ x + z", long, design=cc.Cohort(), imputations="copy").coefficients.loc["x"]
        right.append(
            [
                effect["lower"] <= 0.8 <= effect["upper"],
                *(found[key].lower <= truth[key].estimate <= found[key].upper for key in MEASURES),
                *(found[key].p_value <= 0.05 for key in TESTS),
            ]
        )
    for seed in range(runs // 5):
        people = cohort(generator, PEOPLE, bend=0.2)
        pair = (
            validated(imputed(generator, people), TESTS, imputations="copy", draws=DRAWS, seed=seed),
            validated(people, TESTS, draws=DRAWS, seed=seed),
        )
        bent.append([[found[key].p_value <= 0.05 for found in pair] for key in TESTS])
    shares = [f"{share:.1f}" for share in 100 * np.mean(right, axis=0)]
    labels = ["Coefficient of the imputed predictor", *(CATALOGUE[key].label for key in MEASURES)]
    rows = [[label, share, "", "", ""] for label, share in zip(labels, shares, strict=False)]
    for key, level, power in zip(TESTS, shares[len(labels) :], 100 * np.mean(bent, axis=0), strict=True):
        rows.append([CATALOGUE[key].label, "", level, *(f"{each:.1f}" for each in power)])
    return markdown_table(["", "Coverage", "Level", "Power", "Power with nothing missing"], rows)
