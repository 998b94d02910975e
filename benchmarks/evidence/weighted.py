"""The level and power of the tests of fit under general weights, through the public interface."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import ccreport as cc
from benchmarks.markdown import markdown_table
from ccreport.inference.resample import repeat
from ccreport.stats.catalogue import TESTS

SEED = 1
DRAWS = 199
HORIZON = 5
BY_CHANCE = cc.Weighted(inclusion_probabilities="chance")


def population(generator, size, intercept, slope, bend):
    """The log-odds are linear in a, b and c, but for `bend` times the square of their standard sum, x."""
    a, b, c, e = generator.standard_normal((4, size))
    x = 0.8 * a + 0.48 * b + 0.36 * c
    truth = expit(intercept + slope * x + bend * (x * x - 1))
    y, risk = generator.random(size) < truth, expit(intercept + slope * x)
    return {"y": y, "a": a, "b": b, "c": c, "e": e, "x": x, "risk": risk}


def drawn(generator, people, chance):
    kept = generator.random(len(chance)) < chance
    return pd.DataFrame({name: values[kept] for name, values in (people | {"chance": chance}).items()})


def by_predictors(size, generator, bend):
    p = population(generator, size, -3.2, 0.9, bend)
    chance = np.where(p["y"], 0.9 * expit(1 - p["b"]), 0.1 * expit(p["a"] - 0.5 * p["c"]))
    return drawn(generator, p, chance), BY_CHANCE


def by_risk(size, generator, bend):
    p = population(generator, size, -3, 0.8, bend)
    z = 0.6 * p["x"] + 0.8 * p["e"]
    chance = np.where(p["y"], expit(0.5 + z), (0.08 * np.exp(0.6 * z)).clip(max=1))
    return drawn(generator, p, chance), BY_CHANCE


def whole_tails(generator, bend):
    """Everyone in the outer 5% on each side; between them, 30% of cases and 10% of controls."""
    p = population(generator, 8_000, -2.5, 0.8, bend)
    return drawn(generator, p, np.where(abs(p["x"]) > 1.645, 1, np.where(p["y"], 0.3, 0.1))), BY_CHANCE


def survey(generator, bend):
    p = population(generator, 1_000, -2.4, 0.8, bend)
    return pd.DataFrame(p | {"w": np.exp(0.85 * p["e"] - 0.3 * p["x"])}), cc.Weighted("w")


def followed(generator, size, rate, bend):
    """Exponential times to the event, to a competing one and to drop-out, all of which rise with x."""
    x = generator.standard_normal(size)
    own, competing = rate * np.exp(0.8 * x), 0.02 * np.exp(0.3 * x)
    risk = own / (own + competing) * -np.expm1(-HORIZON * (own + competing))
    rates = np.array([0.14 * np.exp(0.4 * x), own * np.exp(bend * (x * x - 1)), competing])
    times = generator.standard_exponential(rates.shape) / rates
    time = times.min(axis=0)
    status = np.where(time < HORIZON + 1, times.argmin(axis=0), 0)
    return {"time": time.clip(max=HORIZON + 1), "status": status, "risk": risk}


def censored_cohort(generator, bend):
    return pd.DataFrame(followed(generator, 1_500, 0.02, bend)), cc.Cohort()


def case_cohort(generator, bend):
    people = followed(generator, 10_000, 0.005, bend)
    subcohort = generator.permutation(10_000) < 1_000
    sample = pd.DataFrame(people | {"subcohort": subcohort})[subcohort | (people["status"] == 1)]
    return sample, cc.CaseCohort("subcohort", cohort_size=10_000)


def common_event(generator, bend):
    """A logistic risk by the horizon, so that a fitted model is right. Drop-out follows one predictor."""
    p = population(generator, 800, -0.4, 0.9, bend)
    event = np.where(p["y"], HORIZON * generator.random(800), np.inf)
    end = (generator.exponential(size=800) / (0.14 * np.exp(0.4 * p["a"]))).clip(max=HORIZON + 1)
    return pd.DataFrame(p | {"time": np.minimum(event, end), "status": event < end}), cc.Cohort()


SETTINGS = {
    "Selection by predictors, about 400 and 600; fitted": (partial(by_predictors, 12_000), "a + b + c"),
    "Selection by predictors, about 400 and 600; fixed risks": (partial(by_predictors, 12_000), None),
    "Selection by predictors, about 100 and 150; fitted": (partial(by_predictors, 3_000), "a + b + c"),
    "Selection by predictors, about 100 and 150; fixed risks": (partial(by_predictors, 3_000), None),
    "Weights that vary widely with risk, about 95 cases; fitted": (partial(by_risk, 2_100), "x"),
    "Weights that vary widely with risk, about 95 cases; fixed risks": (partial(by_risk, 2_100), None),
    "Weights that vary widely with risk, about 390 cases; fixed risks": (partial(by_risk, 8_600), None),
    "Survey of 1,000, log-normal weights; fixed risks": (survey, None),
    "Both tails sampled whole; fixed risks": (whole_tails, None),
    "Cohort of 1,500, half censored; fixed risks": (censored_cohort, None),
    "Case-cohort, half censored; fixed risks": (case_cohort, None),
    "Cohort of 800, 40% events, censored; fitted": (common_event, "a + b + c"),
}


def validated(name, generator, bend):
    draw, terms = SETTINGS[name]
    data, design = draw(generator, bend)
    options = {"statistics": list(TESTS), "draws": DRAWS, "seed": int(generator.integers(2**31))}
    outcome, study = "y", {"design": design}
    if "time" in data:
        outcome, study = "Surv(time, status)", study | {"horizon": HORIZON, "case_value": 1}
    if terms:
        return cc.validate(cc.fit(f"{outcome} ~ {terms}", data, **study), **options)
    return cc.validate("risk", data, outcome=outcome, **study, **options)


def p_values(name, runs, bend=0.0):
    """Runs x tests, of the runs in which every test gives a p-value."""

    def work(generator, count):
        results = [validated(name, generator, bend) for _ in range(count)]
        return np.array([[result[key].p_value for key in TESTS] for result in results], dtype=float)

    found = repeat(work, runs, SEED, rows=1, stream=name, batch=20)
    return found[~np.isnan(found).any(axis=1)]


def _table(runs, bend, cell):
    rows = []
    for name in SETTINGS:
        found = p_values(name, runs, bend)
        rows.append([name, f"{len(found):,}", *map(cell, found.T)])
    return markdown_table(["Setting", "Runs", *(entry.label for entry in TESTS.values())], rows)


def level_table(runs):
    return _table(runs, 0.0, lambda p: f"{100 * np.mean(p <= 0.05):.1f}, {100 * np.mean(p <= 0.01):.1f}")


def power_table(runs):
    return _table(runs, 0.15, lambda p: f"{np.mean(p <= 0.05):.2f}")
