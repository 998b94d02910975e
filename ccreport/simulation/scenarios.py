"""Worlds to draw samples from, and the departures of their true risks from a model's."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Protocol

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.design import CaseControl, cohort_sampling
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.logistic import expit
from ccreport.models.additive import Centred
from ccreport.models.families import Additive, Family, Predictor
from ccreport.models.intercept import calibrate_intercept
from ccreport.models.solver import solve
from ccreport.outcomes import Observed
from ccreport.stats.fit.null import Hypothesis, fitted_here, fixed_risks
from ccreport.stats.sample import Sample


class Scenario(Protocol):
    def draw(self, generator: np.random.Generator, people: int) -> Hypothesis:
        """A new sample, as the hypothesis that its tests examine."""
        ...


def fitted_hypothesis(outcome: Floats, predictors: Floats, family: Family) -> Hypothesis:
    """The multiplicative or additive model of these predictors, fitted here."""
    matrix = np.ones((len(outcome), 1 + predictors.shape[1]), order="F")
    matrix[:, 1:] = predictors
    model = Predictor(matrix)
    if family == "additive":
        model = Centred.of(Additive(matrix, inside=np.arange(matrix.shape[1]) > 0), 1).predictor
    fit = solve(model, outcome, tolerance=1e-5)
    sample = Sample.of_log_odds(Observed(outcome), fit.log_odds, cohort_sampling(outcome), absolute=False)
    return fitted_here(sample, model, fit)


@dataclass(frozen=True)
class FixedModel:
    """A model's log-odds in a population whose true risks are known, validated on new samples of it."""

    log_odds: Floats
    true_risk: Floats
    shares: Floats
    case_share: float | None
    """None draws cohorts."""

    @cached_property
    def prevalence(self) -> float:
        return float(self.shares @ self.true_risk)

    def draw_people(self, generator: np.random.Generator, people: int) -> tuple[Floats, Ints]:
        """Outcomes, and which kind of person each is."""
        if self.case_share is None:
            rows = generator.choice(len(self.shares), people, p=self.shares)
            return (generator.random(people) < self.true_risk[rows]).astype(np.float64), rows
        cases = min(max(round(self.case_share * people), 1), people - 1)
        return case_control_draw(generator, self.shares, self.true_risk, cases, people)

    def draw(self, generator: np.random.Generator, people: int) -> Hypothesis:
        outcome, rows = self.draw_people(generator, people)
        if self.case_share is None:
            sampling = cohort_sampling(outcome)
        else:
            sampling = CaseControl(prevalence=self.prevalence).resolve(
                pd.DataFrame(), outcome, np.ones(people, dtype=bool)
            )
        return fixed_risks(Sample.of_log_odds(Observed(outcome), self.log_odds[rows], sampling))


def departed(log_odds: Floats, shares: Floats, departure: Mapping[str, float]) -> Floats:
    """True risks that differ from a model's in shape, with the same mean unless there is a `shift`."""

    def quantile(share: float) -> float:
        return float(np.quantile(log_odds, share, weights=shares, method="inverted_cdf"))

    bends: dict[str, Callable[[Floats, float], Floats]] = {
        "flat_top": lambda truth, share: np.minimum(truth, quantile(1 - share)),
        "flat_bottom": lambda truth, share: np.maximum(truth, quantile(share)),
        "flat_both": lambda truth, share: truth.clip(quantile(share), quantile(1 - share)),
        "top_shift": lambda truth, size: truth + size * (log_odds >= quantile(0.99)),
        "slope": lambda truth, slope: slope * truth,
        "shift": lambda truth, _: truth,
    }
    if not isinstance(departure, Mapping):
        raise InputError("A departure has its size, as in {'flat_top': 0.05}.")
    for kind, size in departure.items():
        if kind not in bends:
            raise InputError(
                f"There is no departure {kind!r}: choose among {quoted(bends)}.{did_you_mean(kind, bends)}"
            )
        if (
            not isinstance(size, Real)
            or not math.isfinite(size)
            or (kind.startswith("flat") and not 0 < size <= 0.5)
        ):
            must = "a share of the population, up to 0.5" if kind.startswith("flat") else "a number"
            raise InputError(f"The departure {kind!r} takes {must}, not {size!r}.")
    truth = log_odds
    for kind, bend in bends.items():
        truth = bend(truth, departure[kind]) if kind in departure else truth
    level = calibrate_intercept(truth, prevalence=float(shares @ expit(log_odds)), weights=shares)
    return expit(truth + level + departure.get("shift", 0.0))


def case_control_draw(
    generator: np.random.Generator, shares: Floats, risk: Floats, cases: int, people: int
) -> tuple[Floats, np.ndarray]:
    """Outcomes, and which kind of person each is."""
    drawn = [
        generator.choice(len(shares), size, p=chance / chance.sum())
        for size, chance in ((cases, shares * risk), (people - cases, shares * (1 - risk)))
    ]
    return (np.arange(people) < cases).astype(np.float64), np.concatenate(drawn)
