"""From a matched sample and a registry's rates to a person's 10-year risk: bias, and coverage."""

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.stats import norm

import ccreport as cc
from benchmarks.markdown import markdown_table

AGES = np.arange(40, 80)
BASELINE = 0.001 * np.exp(0.06 * (AGES - 40))
MORTALITY = 0.002 * np.exp(0.085 * (AGES - 40))
EFFECTS = np.array([0.6, 0.8])
SETS, REFERENCE = 500, 1_000
PEOPLE = pd.DataFrame({"x": [-1.0, 0.0, 2.0], "smoker": [0, 0, 1], "age": [45, 55, 65]})

# The population at 40, on a fine grid: a normal predictor, and a binary one that goes with it.
_GRID = np.linspace(-5, 5, 401)
KINDS = np.column_stack([np.tile(_GRID, 2), np.repeat([0, 1], len(_GRID))])
SHARES = norm.pdf(KINDS[:, 0]) * norm.cdf((2 * KINDS[:, 1] - 1) * (0.3 * KINDS[:, 0] - 0.5))
SHARES /= SHARES.sum()
RELATIVE = np.exp(KINDS @ EFFECTS)
FREE = SHARES * np.exp(-np.append(0, np.cumsum(BASELINE))[:, None] * RELATIVE)
RATES = {
    "incidence": pd.DataFrame({"age": AGES, "rate": -np.diff(np.log(FREE.sum(axis=1)))}),
    "mortality": pd.DataFrame({"age": AGES, "rate": MORTALITY}),
}


def true_risk(x, smoker, age):
    """By numerical integration."""
    hazards = BASELINE * np.exp(EFFECTS @ [x, smoker])

    def density(time):
        lived = np.clip(time - AGES, 0, 1) * (age <= AGES)
        return hazards[int(time) - AGES[0]] * np.exp(-lived @ (hazards + MORTALITY))

    return sum(quad(density, year, year + 1)[0] for year in range(age, age + 10))


def matched_sample(generator, sets=SETS):
    """Cases as they arise, each with two controls who are alive and free of the event at the case's age."""
    chances = -np.diff(FREE, axis=0) * np.exp(MORTALITY / 2 - np.cumsum(MORTALITY))[:, None]
    years, cases = np.divmod(
        generator.choice(chances.size, sets, p=chances.ravel() / chances.sum()), len(KINDS)
    )
    at_risk = np.cumsum(np.sqrt(FREE[:-1] * FREE[1:]), axis=1)[years]
    controls = [(at_risk < generator.random((sets, 1)) * at_risk[:, -1:]).sum(axis=1) for _ in range(2)]
    people = pd.DataFrame(KINDS[np.concatenate([cases, *controls])], columns=["x", "smoker"])
    return people.assign(
        case=np.repeat([1, 0, 0], sets), set=np.tile(np.arange(sets), 3), age=np.tile(AGES[years], 3)
    )


def one_run(generator):
    """Route x person x (risk, lower, upper)."""
    model = cc.fit("case ~ x + smoker", matched_sample(generator), design=cc.Matched("set"))
    survey = pd.DataFrame(KINDS[generator.choice(len(KINDS), REFERENCE, p=SHARES)], columns=["x", "smoker"])
    models = (
        model.calibrate(**RATES, per=1, age="age", years=10, population=each) for each in (survey, None)
    )
    return [each.predict(PEOPLE)[["risk", "lower", "upper"]].to_numpy() for each in models]


def table(runs):
    generator, truth = (
        np.random.default_rng(1),
        np.array([true_risk(*row) for row in PEOPLE.itertuples(False)]),
    )
    risk, lower, upper = np.moveaxis([one_run(generator) for _ in range(runs)], -1, 0)
    covered, bias = ((lower <= truth) & (truth <= upper)).mean(axis=0), risk.mean(axis=0) / truth - 1
    rows = [
        [
            f"{100 * truth[person]:.1f}",
            *(f"{100 * each[route, person]:.1f}" for route in range(2) for each in (covered, bias)),
        ]
        for person in range(len(PEOPLE))
    ]
    header = [
        "True risk, %",
        "Covered, with a reference",
        "Bias, % of the risk",
        "Covered, with the cases",
        "Bias",
    ]
    return markdown_table(header, rows)
