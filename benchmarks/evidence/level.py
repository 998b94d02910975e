"""How often the default p-values reject a model that is right, through the public interface."""

import numpy as np
import pandas as pd
from scipy.special import expit

import ccreport as cc
from benchmarks.markdown import markdown_table
from ccreport.genetics.simulation import Polygenic
from ccreport.inference.resample import repeat
from ccreport.stats.catalogue import TESTS

SEED = 1
OPTIONS = {"statistics": list(TESTS), "draws": 999}


def cohort(generator, people, intercept, spread):
    x = generator.standard_normal((people, 3))
    risk = expit(intercept + spread * x @ [0.8, 0.48, 0.36])
    return pd.DataFrame(
        {"y": generator.random(people) < risk, "a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "risk": risk}
    )


def validated(data, design, fitted, seed):
    if fitted:
        return cc.validate(cc.fit("y ~ a + b + c", data, design=design), seed=seed, **OPTIONS)
    return cc.validate("risk", data, outcome="y", design=design, seed=seed, **OPTIONS)


def of_cohort(people, intercept, spread):
    return lambda generator: (cohort(generator, people, intercept, spread), cc.Cohort())


def case_control(generator):
    people = cohort(generator, 12_000, -3.2, 0.9)
    return people.groupby("y").head(500), cc.CaseControl()


def frequency_matched(generator):
    people = cohort(generator, 12_000, -3.2, 0.9).assign(old=lambda frame: frame["a"] > 0.3)
    sample = people.groupby(["old", "y"]).head(200)
    fractions = sample.groupby(["y", "old"]).size() / people.groupby(["y", "old"]).size()
    return sample, cc.CaseControl(
        case_fraction=dict(fractions[True]), control_fraction=dict(fractions[False]), strata="old"
    )


def missing_calls(generator):
    """10 SNPs in 3,000 cases who lack 4% of their calls, and 3,000 controls who lack 8%."""
    outcome, genotypes = Polygenic(10, "multiplicative").people(generator, 6_000)
    whole = pd.DataFrame(genotypes).add_prefix("rs").assign(y=outcome)
    gaps = generator.random(genotypes.shape) < np.where(outcome == 1, 0.04, 0.08)[:, None]
    return whole.mask(np.column_stack([gaps, np.zeros(len(gaps), dtype=bool)])), whole


def _missing_calls_validated(generator, seed):
    model = cc.fit("y ~ .", missing_calls(generator)[0], design=cc.CaseControl(), genotypes="rs*")
    return cc.validate(model, seed=seed, **OPTIONS)


def _setting(draw, fitted):
    return lambda generator, seed: validated(*draw(generator), fitted, seed)


SAMPLES = {
    "Cohort of 5,000, 20% events": of_cohort(5_000, -1.6, 0.9),
    "Cohort of 2,000, 2% events": of_cohort(2_000, -4.3, 0.9),
    "Cohort of 300, widely spread risks": of_cohort(300, -0.5, 2.2),
    "500 cases, 500 controls": case_control,
    "400 and 400, frequency matched": frequency_matched,
}
SETTINGS = {
    f"{name}; {'fitted' if fitted else 'fixed risks'}": _setting(draw, fitted)
    for name, draw in SAMPLES.items()
    for fitted in (True, False)
} | {"4% against 8% of calls missing; fitted": _missing_calls_validated}


def p_values(name, runs):
    """Runs x each test's default p-value, then the tail max-test's asymptotic one; NaN for none."""

    def work(generator, count):
        results = [SETTINGS[name](generator, int(generator.integers(2**31))) for _ in range(count)]
        return np.array(
            [
                [*(result[key].p_value for key in TESTS), result["tail_max"].p_asymptotic]
                for result in results
            ],
            dtype=float,
        )

    return repeat(work, runs, SEED, rows=1, stream=name, batch=20)


def table(runs):
    rows = []
    for name in SETTINGS:
        found = p_values(name, runs)
        given = [column[~np.isnan(column)] for column in found.T]
        cells = [f"{100 * np.mean(p <= 0.05):.1f}, {100 * np.mean(p <= 0.01):.1f}" for p in given]
        rows.append([name + f" ({len(given[0]):,} gave a p-value)" * (len(given[0]) < runs), *cells])
    return markdown_table(
        ["Setting", *(entry.label for entry in TESTS.values()), "Tail max, asymptotic"], rows
    )


def under_missing_calls(runs):
    """Runs x (no call missing, kept, dropped) x (mean risk in the population, AUC)."""
    design = cc.CaseControl(case_fraction=0.95, control_fraction=0.05)

    def work(generator, count):
        found = []
        for _ in range(count):
            gapped, whole = missing_calls(generator)
            population = pd.DataFrame(generator.binomial(2, 0.3, (5_000, 10))).add_prefix("rs")
            models = [
                cc.fit("y ~ .", data, design=design, genotypes="rs*", complete_cases=dropped)
                for data, dropped in ((whole, False), (gapped, False), (gapped, True))
            ]
            found.append(
                [
                    [
                        model.predict(population)["risk"].mean(),
                        cc.validate(model, statistics="auc")["auc"].estimate,
                    ]
                    for model in models
                ]
            )
        return np.array(found)

    return repeat(work, runs, SEED, rows=1, stream="Missing calls", batch=10)


def missing_genotypes_table(runs):
    means = under_missing_calls(runs).mean(axis=0)
    labels = ["The same samples with no call missing", "Missing genotypes kept", "Complete cases"]
    rows = [[label, f"{risk:.2%}", f"{auc:.3f}"] for label, (risk, auc) in zip(labels, means, strict=True)]
    return markdown_table(["Analysis", "Mean population risk (true: 5%)", "Apparent AUC"], rows)
