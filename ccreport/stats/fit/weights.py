"""General weights as the tests of fit use them: an offset, and a weight on each residual."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.logistic import expit

NEIGHBOURS = 150
_BAND_SHARES = np.array([0, 0.05, 0.15, 0.35, 0.65, 0.85, 0.95])
_BORROWED = 3
"""People on the straight line who join each band, so that a small one stays near it."""


@dataclass(frozen=True)
class SplitWeights:
    """With m1 and m0 the typical weights of a case and of a control, at each person's risk.

    Notes
    -----
    Whatever m1 and m0 are, the weighted residual is w (y - population risk) times a function of the risk,
    and so has a mean of 0. Good ones leave weights near 1, which gives power and nearly normal scores.
    """

    offset: Floats
    """log(m0 / m1)."""
    remainder: Floats
    """The weight, over what is typical of the person's own outcome."""

    @classmethod
    def of(cls, outcome: Floats, score: Floats, weights: Floats) -> "SplitWeights":
        """For people in order of rising score."""
        classes = [np.flatnonzero((outcome == value) & (weights > 0)) for value in (0, 1)]
        if min(map(len, classes)) < 2:
            raise NotComputable("The test needs at least two cases and two controls with a weight above 0.")
        controls, cases = (_log_typical(score[rows], weights[rows], score) for rows in classes)
        return cls(controls - cases, weights * np.exp(-np.where(outcome == 1, cases, controls)))


def _log_typical(score: Floats, weights: Floats, at: Floats) -> Floats:
    """A straight line through the log weights, bent to meet the mean weight in each band of the score."""
    logs, centre = np.log(weights), score.mean()
    centred = score - centre
    slope = centred @ logs / (centred @ centred) if score[0] < score[-1] else 0.0
    ratios = np.exp(logs - slope * centred)
    starts = np.unique(np.searchsorted(score, score[(_BAND_SHARES * len(score) + 1e-6).astype(np.intp)]))
    people = np.diff(starts, append=len(score))
    levels = (np.add.reduceat(ratios, starts) + _BORROWED * ratios.mean()) / (people + _BORROWED)
    bend = np.interp(at, np.add.reduceat(score, starts) / people, np.log(levels))
    typical: Floats = (slope * (at.clip(score[0], score[-1]) - centre) + bend).clip(logs.min(), logs.max())
    return typical


@dataclass(frozen=True)
class Neighbours:
    """For each person, the weights of those nearest in risk who have one outcome."""

    weights: Floats
    """Of everyone with that outcome, in order of score."""
    starts: Ints
    stops: Ints

    @classmethod
    def among(cls, rows: Ints, score: Floats, weights: Floats) -> "Neighbours":
        """Tied people count as one block, so that the order of the rows changes nothing."""
        own, weights, count = score[rows], weights[rows], min(NEIGHBOURS, len(rows))
        if (own[1:] == own[:-1]).any():
            weights = weights[np.lexsort((weights, own))]
        middles = (np.searchsorted(own, score) + np.searchsorted(own, score, side="right")) // 2
        starts = (middles - count // 2).clip(0, len(rows) - count)
        return cls(
            weights,
            np.searchsorted(own, own)[starts],
            np.searchsorted(own, own, side="right")[starts + count - 1],
        )

    @cached_property
    def moments(self) -> dict[int, Floats]:
        """The mean of the weights' first, second and fourth powers."""
        counts, squares = self.stops - self.starts, np.square(self.weights)
        sums = np.zeros((3, len(squares) + 1))
        np.cumsum([self.weights, squares, np.square(squares)], axis=1, out=sums[:, 1:])
        means = (sums.take(self.stops, axis=1) - sums.take(self.starts, axis=1)) / counts
        return dict(zip((1, 2, 4), means, strict=True))

    def draw(self, people: Ints, generator: np.random.Generator) -> Floats:
        """One neighbour's weight for each of these."""
        places = generator.random(len(people)) * (self.stops - self.starts)[people]
        return self.weights[self.starts[people] + places.astype(np.intp)]


@dataclass(frozen=True)
class LocalWeights:
    """How outcomes and weights would fall in another sample with these risks, if the model is right."""

    controls: Neighbours
    cases: Neighbours
    model_log_odds: Floats
    known: Floats
    """0 for those whose weight is 0, such as the censored, and otherwise 1."""

    @classmethod
    def of(cls, outcome: Floats, score: Floats, weights: Floats, log_odds: Floats) -> "LocalWeights":
        known = weights > 0
        controls, cases = (
            Neighbours.among(np.flatnonzero(known & (outcome == value)), score, weights) for value in (0, 1)
        )
        return cls(controls, cases, log_odds, known.astype(np.float64))

    @cached_property
    def log_odds(self) -> Floats:
        """Of being a case: those at which a weighted residual has a mean of 0."""
        return self.model_log_odds + np.log(self.controls.moments[1] / self.cases.moments[1])

    @cached_property
    def square_moments(self) -> tuple[Floats, Floats]:
        """The mean and the variance of the square of each weighted residual."""
        second, fourth = np.zeros((2, len(self.known)))
        for sign, neighbours in ((1, self.cases), (-1, self.controls)):
            square = np.square(expit(-sign * self.model_log_odds))
            chance = self.known * expit(sign * self.log_odds)
            second += chance * square * neighbours.moments[2]
            fourth += chance * np.square(square) * neighbours.moments[4]
        return second, (fourth - np.square(second)).clip(min=0)
