"""How often 95% intervals hold the population's true value, under each design."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri
from sklearn.metrics import roc_auc_score

import ccreport as cc
from benchmarks.markdown import markdown_table
from ccreport.demo import wilms
from ccreport.inference.resample import repeat

SEED = 1
EACH = 500
PREVALENCES = (0.02, 0.15)
KEYS = {
    "auc": "AUC",
    "observed_expected": "O/E",
    "calibration_in_the_large": "In the large",
    "calibration_slope": "Slope",
    "brier": "Brier",
    "positive_predictive_value": "PPV",
    "net_benefit": "Net benefit",
}
PERSON = {"x": [1.0], "old": [1]}


@dataclass(frozen=True)
class Population:
    """Kinds of people with a normal x and an age group, and a model of them that is somewhat wrong."""

    prevalence: float

    @cached_property
    def kinds(self):
        """A row for each kind and outcome, with its share of the population."""
        x, old = np.tile(ndtri((np.arange(1_000) + 0.5) / 1_000), 2), np.repeat([0, 1], 1_000)
        share, score = np.where(old, 0.3, 0.7) / 1_000, 0.8 * x + 0.9 * old
        intercept = brentq(lambda a: share @ expit(a + score) - self.prevalence, -20, 5, xtol=1e-14)
        true, predicted = expit(intercept + score), expit(intercept - 0.2 + 0.95 * x + 0.8 * old)
        people = pd.DataFrame({"x": x, "old": old, "true": true, "risk": predicted})
        kinds = pd.concat(
            [people.assign(y=1, share=share * true), people.assign(y=0, share=share * (1 - true))],
            ignore_index=True,
        )
        return kinds, expit(intercept + 0.8 + 0.9)

    @property
    def threshold(self):
        return 1.5 * self.prevalence

    @cached_property
    def truths(self):
        kinds, person = self.kinds
        y, risk, share = (kinds[name].to_numpy() for name in ("y", "risk", "share"))
        flagged, binomial = risk >= self.threshold, sm.families.Binomial()
        return [
            roc_auc_score(y, risk, sample_weight=share),
            share @ y / (share @ risk),
            sm.GLM(y, np.ones(len(y)), binomial, offset=logit(risk), var_weights=share)
            .fit(tol=1e-12)
            .params[0],
            sm.GLM(y, sm.add_constant(logit(risk)), binomial, var_weights=share).fit(tol=1e-12).params[1],
            share @ (y - risk) ** 2,
            share @ (y * flagged) / (share @ flagged),
            share @ (flagged * (y - (1 - y) * self.threshold / (1 - self.threshold))),
            person,
        ]

    def people(self, counts):
        return self.kinds[0].take(np.arange(len(counts)).repeat(counts))

    def cohort_counts(self, generator, cases):
        return generator.multinomial(round(cases / self.prevalence), self.kinds[0]["share"])

    def sampled(self, generator, by, cohort=None):
        """Equal numbers from each cell of `by` in a cohort, or else the population; and the cells' sizes."""
        kinds = self.kinds[0]
        sizes = kinds["share"].to_numpy() if cohort is None else cohort
        cells = kinds.groupby(by).indices
        counts, each = np.zeros(len(kinds), dtype=int), 2 * EACH // len(cells)
        for rows in cells.values():
            if cohort is None:
                counts[rows] = generator.multinomial(each, sizes[rows] / sizes[rows].sum())
            else:
                counts[rows] = generator.multivariate_hypergeometric(cohort[rows], each)
        return self.people(counts), {cell: sizes[rows].sum() for cell, rows in cells.items()}


def cohort(population, generator):
    return population.people(population.cohort_counts(generator, EACH)), cc.Cohort()


def fractions(population, generator):
    sample, sizes = population.sampled(generator, "y", population.cohort_counts(generator, 1.3 * EACH))
    return sample, cc.CaseControl(case_fraction=EACH / sizes[1], control_fraction=EACH / sizes[0])


def known_prevalence(population, generator):
    return population.sampled(generator, "y")[0], cc.CaseControl(prevalence=population.prevalence)


def surveyed_prevalence(population, generator):
    surveyed = round(200 / population.prevalence)
    cases = generator.binomial(surveyed, population.prevalence)
    limits = expit(
        logit(cases / surveyed) + np.array([-1.96, 1.96]) * np.sqrt(1 / cases + 1 / (surveyed - cases))
    )
    return population.sampled(generator, "y")[0], cc.CaseControl(
        prevalence=cases / surveyed, prevalence_interval=tuple(limits)
    )


def matched_fractions(population, generator):
    sample, sizes = population.sampled(
        generator, ["y", "old"], population.cohort_counts(generator, 1.5 * EACH)
    )
    controls, cases = ({old: EACH / 2 / sizes[y, old] for old in (0, 1)} for y in (0, 1))
    return sample, cc.CaseControl(case_fraction=cases, control_fraction=controls, strata="old")


def matched_prevalences(population, generator):
    sample, sizes = population.sampled(generator, ["y", "old"])
    shares = {old: sizes[0, old] + sizes[1, old] for old in (0, 1)}
    return sample, cc.CaseControl(
        prevalence={old: sizes[1, old] / shares[old] for old in (0, 1)}, shares=shares, strata="old"
    )


def inclusion_probabilities(population, generator):
    kinds = population.kinds[0]
    counts, size = population.cohort_counts(generator, 2 * EACH), 2 * EACH / population.prevalence
    leaning = pd.Series(np.where(kinds["y"], 1.0, expit(kinds["x"]) + 0.3 + kinds["old"]))
    chance = EACH * leaning / (size * leaning * kinds["share"]).groupby(kinds["y"]).transform("sum")
    sample = population.people(generator.binomial(counts, chance))
    return sample.assign(chance=chance[sample.index].to_numpy()), cc.Weighted(
        inclusion_probabilities="chance"
    )


def stratified_weights(population, generator):
    sample, sizes = population.sampled(generator, ["y", "old"])
    weights = np.array([[sizes[y, old] for old in (0, 1)] for y in (0, 1)])[sample["y"], sample["old"]]
    return sample.assign(w=1e6 * weights), cc.Weighted("w", strata=["y", "old"])


DESIGNS = {
    "Cohort": cohort,
    "Fractions": fractions,
    "Prevalence, exact": known_prevalence,
    "Prevalence, with its interval": surveyed_prevalence,
    "Fractions by stratum": matched_fractions,
    "Prevalences by stratum": matched_prevalences,
    "Inclusion probabilities": inclusion_probabilities,
    "Weights, with strata": stratified_weights,
}


def covered(design_name, prevalence, runs):
    """The share of runs whose interval holds the truth, for KEYS and then one person's risk."""
    population = Population(prevalence)
    truths = np.array(population.truths)
    lowest = [0, 0, -np.inf, -np.inf, 0, 0, -population.threshold / (1 - population.threshold), 0]
    highest = [1, np.inf, np.inf, np.inf, 1, 1, 1, 1]

    def intervals(generator):
        data, design = DESIGNS[design_name](population, generator)
        result = cc.validate(
            "risk", data, outcome="y", design=design, thresholds=population.threshold, statistics=list(KEYS)
        )
        person = cc.fit("y ~ x + old", data, design=design).predict(PERSON).iloc[0]
        return [(row.lower, row.upper) for row in (*map(result.get, KEYS), person)]

    def work(generator, count):
        return np.array([intervals(generator) for _ in range(count)], dtype=float)

    lower, upper = repeat(
        work, runs, SEED, rows=1, stream=f"{design_name}, {prevalence}", batch=20
    ).transpose(2, 0, 1)
    if not ((lower >= lowest) & (upper <= highest)).all():
        raise AssertionError(f"An interval is missing or leaves its range under {design_name}.")
    return ((lower <= truths) & (truths <= upper)).mean(axis=0)


def table(runs):
    rows = [
        [name, f"{prevalence:.0%}", *(f"{100 * share:.1f}" for share in covered(name, prevalence, runs))]
        for name in DESIGNS
        for prevalence in PREVALENCES
    ]
    return markdown_table(["Design", "Prevalence", *KEYS.values(), "One person's risk"], rows)


def nwtco_estimates(runs):
    """KEYS in the whole of trial 4, and runs x KEYS in case-control samples of it, for a model of trial 3."""
    model, whole = (
        cc.fit("relapse ~ histology + stage + age", wilms.trial(3), design=cc.Cohort()),
        wilms.trial(4),
    )
    whole["risk"] = model.predict(whole)["risk"]

    def estimates(data, design):
        result = cc.validate(
            "risk", data, outcome="relapse", design=design, thresholds=0.2, statistics=list(KEYS)
        )
        return [result[key].estimate for key in KEYS]

    def work(generator, count):
        return np.array([estimates(*wilms.case_control_sample(whole, generator)) for _ in range(count)])

    return np.array(estimates(whole, cc.Cohort())), repeat(work, runs, SEED, rows=1, stream="nwtco", batch=20)


def nwtco_table(runs):
    whole, sampled = nwtco_estimates(runs)
    lines = {
        "The whole cohort": whole,
        "Mean of the samples": sampled.mean(axis=0),
        "SD of the samples": sampled.std(axis=0, ddof=1),
    }
    return markdown_table(
        ["", *KEYS.values()],
        [[label, *(f"{value:.4f}" for value in values)] for label, values in lines.items()],
    )
