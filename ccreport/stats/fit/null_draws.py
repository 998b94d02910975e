"""Draws of standardised scores when the model is right, without refitting it."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.logistic import expit
from ccreport.stats.fit.null import Null
from ccreport.stats.fit.scores import Scores

if TYPE_CHECKING:
    from scipy.sparse import csr_array

EXACT_EVENTS = 50
"""Each tail is drawn as Bernoulli variables until this many events are expected, and the rest as normal."""


class NullDraws:
    """Simulated scores for any directions on one null. All share the same simulated outcomes.

    Notes
    -----
    A score is far from normal when a few events decide it, which happens at the ends of the risk
    distribution. There outcomes are drawn as Bernoulli. The many events between them sum to a normal,
    which is drawn as such, so that the cost does not grow with the sample.
    """

    def __init__(self, null: Null, draws: int, seed: int) -> None:
        self._null, self.draws, self._seed = null, draws, seed

    def normal(self, scores: Scores) -> Floats:
        """Draws x directions, from the large-sample distribution."""
        return self._normal(scores.correlation)

    def simulated(self, scores: Scores) -> Floats:
        rows = self._exact_rows
        log_odds = self._null.log_odds[rows]
        effects = scores.projected(rows) / scores.std_errors
        rest = scores.correlation - (effects.T * self._null.variance[rows]) @ effects
        # What is drawn is the rarer outcome: an event below a risk of a half, and its absence above.
        effects *= np.where(log_odds > 0, -1.0, 1.0)[:, None]
        drawn: Floats = self._rarer_outcomes.T @ effects - expit(-np.abs(log_odds)) @ effects
        return drawn + self._normal(rest)

    def _normal(self, covariance: Floats) -> Floats:
        values, vectors = np.linalg.eigh(covariance)
        # The symmetric root is unique, so that rounding cannot change the draws.
        root = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T
        drawn: Floats = np.random.default_rng([self._seed, 0]).standard_normal((self.draws, len(root))) @ root
        return drawn

    @cached_property
    def _exact_rows(self) -> Ints:
        score, size = self._null.score, len(self._null.score)
        expected = np.cumsum(self._null.variance)
        low, high = np.searchsorted(expected, [EXACT_EVENTS, expected[-1] - EXACT_EVENTS])
        rows = np.concatenate([np.arange(low), np.arange(high, size)]) if low < high else np.arange(size)
        # People with the same score are put in a fixed order, so that the order of the rows changes no draw.
        tie_break = np.round(np.square(self._null.derivative.at(rows)).sum(axis=1), 12)
        ordered: Ints = rows[np.lexsort((tie_break, self._null.log_odds[rows].round(8), score[rows]))]
        return ordered

    @cached_property
    def _rarer_outcomes(self) -> "csr_array[np.float64, tuple[int, int]]":
        """Exact rows x draws. A Bernoulli outcome is a Poisson process having any point in that draw."""
        from scipy.sparse import csr_array

        generator = np.random.default_rng([self._seed, 1])
        rates = np.log1p(np.exp(-np.abs(self._null.log_odds[self._exact_rows])))
        ends = np.append(0, generator.poisson(self.draws * rates).cumsum())
        points = np.arange(len(rates)).repeat(np.diff(ends)) * self.draws
        points += generator.integers(self.draws, size=len(points))
        points.sort()
        points = points[np.append(True, points[1:] != points[:-1])[: len(points)]]
        ends = np.searchsorted(points, np.arange(len(rates) + 1) * self.draws)
        draws = points - (np.arange(len(rates)) * self.draws).repeat(np.diff(ends))
        return csr_array((np.ones(len(points)), draws, ends), shape=(len(rates), self.draws))
