"""The baseline hazard under which a reference population has the registry's incidence, and its error.

With h = r h0 a person's hazard in year a, S their chance of reaching it event-free and I the incidence,
h0 solves sum w S (1 - (1 - exp(-h)) / (1 - exp(-I))) = 0, one year after another.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import InputError
from ccreport.models.by_age.risks import BLOCK_ROWS, Scores, relative_hazards, years_lived

_TOLERANCE = 1e-12
_MOST_STEPS = 500
_NO_SOLUTION = (
    "No baseline hazard gives these people the registry's incidence: the model's relative risks are too"
    " extreme. Check its coefficients, the data's units and `per`, or give a reference population."
)


class Linearisation(NamedTuple):
    slopes: Floats
    """Years x coefficients: the derivative of each log hazard."""
    covariance: Floats
    """Of the log hazards, for fixed coefficients, if the people are drawn independently."""
    influences: Floats
    """Cases x years. A reference population's are not kept."""


@dataclass(frozen=True)
class HazardEquations:
    scores: Scores
    coefficients: Floats
    centre: float
    first_age: int
    incidence: Floats
    weights: Floats
    counts: Floats
    """The people in each row."""
    diagnosed: Ints | None
    """If the people are cases: each one's year of diagnosis, counted from the first age."""

    @property
    def ages(self) -> range:
        return range(self.first_age, self.first_age + len(self.incidence))

    @cached_property
    def relative(self) -> Floats:
        """Years x people."""
        if self.scores.frame is None:
            found = relative_hazards([self.scores.fixed], self.coefficients, self.centre)
        else:
            each = (self.scores.at(self.ages, rows) for rows in self._blocks())
            found = np.hstack([relative_hazards(block, self.coefficients, self.centre) for block in each])
        if not (found > 0).all():
            raise InputError(
                "The model gives some people of the population no relative risk above 0. It cannot be"
                " calibrated on them."
            )
        return np.broadcast_to(found, (len(self.incidence), len(self.weights)))

    @cached_property
    def solution(self) -> tuple[Floats, Floats]:
        """The baseline hazards, and each person's share of the population at the first age."""
        shares = self.weights / self.weights.sum()
        if self.diagnosed is None:
            return self._hazards_for(shares), shares
        shares = self.weights / self.relative[self.diagnosed, np.arange(len(shares))]
        shares /= shares.sum()
        for _ in range(_MOST_STEPS):
            hazards = self._hazards_for(shares)
            before, shares = shares, self._shares_of_cases(hazards)
            if np.abs(shares - before).sum() < 100 * _TOLERANCE:
                return hazards, shares
        raise InputError(_NO_SOLUTION)

    def _hazards_for(self, shares: Floats) -> Floats:
        hazards, free = np.zeros(len(self.incidence)), shares.copy()
        for year in np.flatnonzero(self.incidence):
            relative, target, hazard = self.relative[year], -np.expm1(-self.incidence[year]), 0.0
            free /= free.sum()
            # The mean chance is concave in the hazard, so Newton's steps rise to the root from 0.
            chances = np.zeros(len(free))
            for _ in range(_MOST_STEPS):
                if (gap := target - free @ chances) < _TOLERANCE * target:
                    break
                hazard += gap / (free * relative @ (1 - chances))
                chances = -np.expm1(-hazard * relative)
            else:
                raise InputError(_NO_SOLUTION)
            hazards[year] = hazard
            free *= 1 - chances
        return hazards

    @cached_property
    def _before_diagnosis(self) -> Floats:
        assert self.diagnosed is not None
        return years_lived(range(len(self.incidence)), np.zeros(1), np.add(self.diagnosed, 0.5))

    def _shares_of_cases(self, baseline: Floats) -> Floats:
        """A case's weight is I D / (h S): the registry's chance of diagnosis at that age, over their own."""
        assert self.diagnosed is not None
        year, hazards = self.diagnosed, baseline[:, None] * self.relative
        excess = (self._before_diagnosis * (hazards - self.incidence[:, None])).sum(axis=0)
        ratios = self.incidence[year] / hazards[year, np.arange(len(year))] * np.exp(excess - excess.max())
        return np.asarray(self.weights * ratios / (self.weights @ ratios))

    def linearised(self) -> Linearisation:
        """By implicit differentiation of all the years' equations together."""
        (baseline, shares), years = self.solution, len(self.incidence)
        occurs = self.incidence > 0
        # Dividing by the registry's chance of an event in each year keeps the equations on one scale.
        target = np.where(occurs, -np.expm1(-self.incidence), np.inf)[:, None]
        free = np.exp(self.incidence - np.cumsum(self.incidence))[:, None]
        by_hazard, squares = np.diag(1.0 * ~occurs), np.zeros((years, years))
        by_coefficient, kept = np.zeros((years, len(self.coefficients))), [np.zeros((years, 0))]
        for rows in self._blocks():
            hazards = baseline[:, None] * self.relative[:, rows]
            before, chances = np.cumsum(hazards, axis=0) - hazards, -np.expm1(-hazards)
            at_risk = shares[rows] * np.exp(-before) / free
            terms = at_risk * (occurs[:, None] - chances / target)
            own = at_risk * (1 - chances) * hazards / target
            by_hazard -= np.tril(terms @ hazards.T, -1) + np.diag(own.sum(axis=1))
            reweighting = np.zeros((years, 1))  # The derivative of a log weight in each log hazard.
            if self.diagnosed is not None:
                reweighting = self._before_diagnosis[:, rows] * hazards
                reweighting[self.diagnosed[rows], np.arange(hazards.shape[1])] -= 1
                by_hazard += terms @ reweighting.T
                kept.append(terms)
            jacobians = [each.jacobian(self.coefficients) for each in self.scores.at(self.ages, rows)]
            if len(jacobians) == 1:
                by_coefficient += (terms * (reweighting.sum(axis=0) - before) - own) @ jacobians[0]
            else:
                passed = sum(part[:, None] * each for part, each in zip(reweighting, jacobians, strict=True))
                for year, jacobian in enumerate(jacobians):
                    by_coefficient[year] += terms[year] @ passed - own[year] @ jacobian
                    passed = passed - hazards[year, :, None] * jacobian
            squares += terms / self.counts[rows] @ terms.T
        inverse, people = -np.linalg.inv(by_hazard), self.counts.sum()
        covariance = inverse @ squares @ inverse.T * people / (people - 1)
        return Linearisation(inverse @ by_coefficient, covariance, (inverse @ np.hstack(kept)).T)

    def _blocks(self) -> list[slice]:
        return [slice(first, first + BLOCK_ROWS) for first in range(0, len(self.weights), BLOCK_ROWS)]
