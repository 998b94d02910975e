"""How often 95% intervals at a horizon hold the truth, when about half of a cohort drops out before it."""

from functools import cache

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import logit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import ccreport as cc
from benchmarks.markdown import markdown_table
from ccreport.inference.resample import repeat

SEED = 1
HORIZON, END = 5, 8
OUTCOME = "Surv(time, status)"
KEYS = {
    "event_rate": "Event rate",
    "observed_expected": "O/E",
    "calibration_slope": "Slope",
    "auc": "AUC",
    "brier": "Brier",
    "observed_expected_bottom_10": "O/E, bottom 10%",
    "observed_expected_top_5": "Top 5%",
    "observed_expected_top_1": "Top 1%",
}
DROP_OUT = {"Nothing": (0.0, 0.0), "Risk": (0.32, 0.24), "One predictor": (0.0, 0.4)}
"""Log hazard ratios of censoring, for x and for z. That of the event is 0.8 for each SD of 0.8 x + 0.6 z."""
SETTINGS = [
    ("Cohort", 2_000, "Nothing", "risk"),
    ("Cohort", 2_000, "Risk", "risk"),
    ("Cohort", 2_000, "One predictor", "risk"),
    ("Cohort", 20_000, "Risk", "risk"),
    ("Cohort", 20_000, "One predictor", "risk"),
    ("Case-control", 20_000, "Risk", "risk"),
    ("Cohort", 2_000, "Risk", "pooled"),
]
CHANCES = 0.5, 0.15
"""Of being sampled: for those who ever had the event, and for the rest."""


def hazards(x, z):
    """Of the event, and of a competing one."""
    score = 0.8 * x + 0.6 * z
    return 0.03 * np.exp(0.8 * score), 0.02 * np.exp(0.3 * score)


def with_risks(x, z):
    """Two models that are somewhat wrong. The rival lacks z."""
    scores = {"risk": 0.7 * (0.8 * x + 0.6 * z), "rival": 0.6 * x}
    return pd.DataFrame({"x": x, "z": z} | {name: -np.expm1(-0.14 * np.exp(s)) for name, s in scores.items()})


def cohort(generator, people, drop_out=DROP_OUT["Risk"]):
    x, z = generator.standard_normal((2, people))
    censoring = 0.14 * np.exp(drop_out[0] * x + drop_out[1] * z)
    times = generator.standard_exponential((3, people)) / np.array([censoring, *hazards(x, z)])
    times[0] = times[0].clip(max=END)
    return with_risks(x, z).assign(time=times.min(axis=0), status=times.argmin(axis=0))


@cache
def truths():
    """KEYS, the difference of AUCs, and the coefficients of x and z, by summing over a grid of people."""
    along, across = (each.ravel() for each in np.meshgrid(np.linspace(-6, 6, 3001), np.linspace(-5, 5, 41)))
    share = norm.pdf(along) * norm.pdf(across)
    share /= share.sum()
    people = with_risks(0.8 * along - 0.6 * across, 0.6 * along + 0.8 * across)
    event, other = hazards(people["x"].to_numpy(), people["z"].to_numpy())
    true, risk = event / (event + other) * -np.expm1(-HORIZON * (event + other)), people["risk"].to_numpy()

    def area(score):
        weights = np.append(share * true, share * (1 - true))
        return roc_auc_score(np.repeat([1, 0], len(true)), np.tile(score, 2), sample_weight=weights)

    def regression(columns):
        return sm.GLM(true, sm.add_constant(columns), sm.families.Binomial(), var_weights=share).fit().params

    tails = along < norm.ppf(0.1), along > norm.ppf(0.95), along > norm.ppf(0.99)
    return np.array(
        [
            share @ true,
            share @ true / (share @ risk),
            regression(logit(risk))[1],
            area(along),
            share @ (true * (1 - true) + (true - risk) ** 2),
            *(share @ (true * tail) / (share @ (risk * tail)) for tail in tails),
            area(along) - area(people["rival"]),
            *regression(people[["x", "z"]].to_numpy())[1:],
        ]
    )


def whole(generator, data):
    return data, cc.Cohort()


def case_control(generator, data):
    ever = (data["status"] == 1).to_numpy()
    drawn = generator.random(len(data)) < np.where(ever, *CHANCES)
    return data[drawn], cc.CaseControl(case_fraction=drawn[ever].mean(), control_fraction=drawn[~ever].mean())


DRAWS = {"Cohort": whole, "Case-control": case_control}


def covered(design_name, people, drop_out, censoring, runs, draws=DRAWS):
    """The share of runs whose interval holds each truth, among those that give one."""

    def intervals(generator):
        data, design = draws[design_name](generator, cohort(generator, people, DROP_OUT[drop_out]))
        declared = {"design": design, "horizon": HORIZON, "case_value": 1, "censoring": censoring}
        result = cc.validate(
            "risk", data, outcome=OUTCOME, compare="rival", statistics=[*KEYS, "auc_difference"], **declared
        )
        rows = [*map(result.get, KEYS), result.get("auc_difference", model="rival")]
        fitted = cc.fit(f"{OUTCOME} ~ x + z", data, **declared).coefficients
        return [*((row.lower, row.upper) for row in rows), *fitted[["lower", "upper"]].to_numpy()[1:]]

    def work(generator, count):
        return np.array([intervals(generator) for _ in range(count)], dtype=float)

    stream = f"{design_name}, {people}, {drop_out}"
    lower, upper = repeat(work, runs, SEED, rows=1, stream=stream, batch=20).transpose(2, 0, 1)
    return ((lower <= truths()) & (truths() <= upper)).sum(axis=0) / np.isfinite(lower).sum(axis=0)


def table(runs, settings=SETTINGS, draws=DRAWS):
    rows = [
        [
            f"{design}, {people:,}" + (", `pooled`" if censoring == "pooled" else ""),
            drop_out,
            *(f"{100 * share:.1f}" for share in covered(design, people, drop_out, censoring, runs, draws)),
        ]
        for design, people, drop_out, censoring in settings
    ]
    return markdown_table(
        ["Sample, cohort's size", "Drop-out follows", *KEYS.values(), "Difference of AUCs", "Fit: x", "z"],
        rows,
    )
