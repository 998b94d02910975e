"""General weights as the tests of fit use them: an offset, and a weight on each residual."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ccreport.arrays import Bools, Floats, Ints, row_blocks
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
    controls: "Neighbours"
    cases: "Neighbours"
    """Their weights are the remainders."""

    @classmethod
    def of(cls, outcome: Floats, score: Floats, weights: Floats) -> "SplitWeights":
        """For people in order of rising score."""
        classes = [np.flatnonzero((outcome == value) & (weights > 0)) for value in (0, 1)]
        if min(map(len, classes)) < 2:
            raise NotComputable("The test needs at least two cases and two controls with a weight above 0.")
        controls, cases = (_log_typical(score[rows], weights[rows], score) for rows in classes)
        remainder = weights * np.exp(-np.where(outcome == 1, cases, controls))
        return cls(
            controls - cases, remainder, *(Neighbours.among(rows, score, remainder) for rows in classes)
        )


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
    """Of each window on those weights."""
    windows: Ints
    """Each person's."""

    @classmethod
    def among(cls, rows: Ints, score: Floats, weights: Floats) -> "Neighbours":
        """Tied people count as one block, so that the order of the rows changes nothing."""
        weights, count = weights[rows], min(NEIGHBOURS, len(rows))
        starts = np.arange(len(rows) - count + 1)
        stops = starts + count
        below = np.arange(len(rows) + 1).repeat(np.diff(rows, prepend=-1, append=len(score)))
        middles = below[:-1]
        if not (rises := score[1:] != score[:-1]).all():
            edges = np.flatnonzero(np.concatenate([[True], rises, [True]]))
            lows, highs = below[edges[:-1]], below[edges[1:]]
            middles = ((lows + highs) // 2).repeat(np.diff(edges))
            starts, stops = lows.repeat(highs - lows)[starts], highs.repeat(highs - lows)[stops - 1]
            weights = weights[np.lexsort((weights, score[rows]))]
        return cls(weights, starts, stops, (middles - count // 2).clip(0, len(rows) - count))

    def moment(self, power: int, people: Ints | slice) -> Floats:
        """The mean of the first, second or fourth power of their neighbours' weights."""
        return self._moments[power].take(self.windows[people])

    @cached_property
    def _moments(self) -> dict[int, Floats]:
        counts, squares, moments = self.stops - self.starts, np.square(self.weights), {}
        sums = np.zeros(len(squares) + 1)
        for power, values in ((1, self.weights), (2, squares), (4, np.square(squares))):
            np.cumsum(values, out=sums[1:])
            moments[power] = (sums.take(self.stops) - sums.take(self.starts)) / counts
        return moments

    def draw(self, people: Ints, generator: np.random.Generator) -> Floats:
        """One neighbour's weight for each of these."""
        windows = self.windows.take(people)
        starts = self.starts.take(windows)
        places = generator.random(len(people)) * (self.stops.take(windows) - starts)
        return self.weights.take(starts + places.astype(np.intp))


@dataclass(frozen=True)
class LocalWeights:
    """How outcomes and weights would fall in another sample with these risks, if the model is right."""

    controls: Neighbours
    cases: Neighbours
    model_log_odds: Floats
    known: Bools
    """Not so for those whose weight is 0, such as the censored."""

    @cached_property
    def log_odds(self) -> Floats:
        """Of being a case: those at which a weighted residual has a mean of 0."""
        shifts = np.empty(len(self.known))
        for rows in row_blocks(len(shifts), 1):
            shifts[rows] = np.log(self.controls.moment(1, rows) / self.cases.moment(1, rows))
        return np.add(self.model_log_odds, shifts, out=shifts)

    @cached_property
    def square_moments(self) -> tuple[Floats, Floats]:
        """The mean and the variance of the square of each weighted residual."""
        mean, variance = np.zeros((2, len(self.known)))
        for block in row_blocks(len(mean), 1):
            rows = block.start + np.flatnonzero(self.known[block])
            model, log_odds = self.model_log_odds.take(rows), self.log_odds.take(rows)
            second, fourth = np.zeros((2, len(rows)))
            for sign, neighbours in ((1, self.cases), (-1, self.controls)):
                square, chance = np.square(expit(-sign * model)), expit(sign * log_odds)
                second += chance * square * neighbours.moment(2, rows)
                fourth += chance * np.square(square) * neighbours.moment(4, rows)
            mean[rows], variance[rows] = second, (fourth - np.square(second)).clip(min=0)
        return mean, variance
