"""Draws of standardised scores when the model is right, without refitting it."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.logistic import binomial_variance, expit
from ccreport.stats.fit.null import Null
from ccreport.stats.fit.scores import Scores

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    _Sparse = csr_array[np.float64, tuple[int, int]]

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
        self._noise = np.zeros(0)

    def normal(self, scores: Scores) -> Floats:
        """Draws x directions, from the large-sample distribution."""
        return self._normal(scores.correlation)

    def simulated(self, scores: Scores) -> Floats:
        rows = self._exact_rows
        log_odds = self._log_odds[rows]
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
        # Every test reads the same stream from its start.
        if len(self._noise) < (count := self.draws * len(root)):
            self._noise = np.random.default_rng([self._seed, 0]).standard_normal(count)
        drawn: Floats = self._noise[:count].reshape(self.draws, len(root)) @ root
        return drawn

    @property
    def _log_odds(self) -> Floats:
        """Those that outcomes are drawn with."""
        return self._null.log_odds

    @property
    def _events(self) -> Floats:
        """What each person adds to the expected number of events."""
        return self._null.variance

    @cached_property
    def _exact_rows(self) -> Ints:
        score, size = self._null.score, len(self._null.score)
        expected = np.cumsum(self._events)
        low, high = np.searchsorted(expected, [EXACT_EVENTS, expected[-1] - EXACT_EVENTS])
        rows = np.concatenate([np.arange(low), np.arange(high, size)]) if low < high else np.arange(size)
        rows = rows[self._events[rows] > 0]
        # People with the same score are put in a fixed order, so that the order of the rows changes no draw.
        tie_break = np.round(np.square(self._null.derivative.at(rows)).sum(axis=1), 12)
        ordered: Ints = rows[np.lexsort((tie_break, self._null.log_odds[rows].round(8), score[rows]))]
        return ordered

    @cached_property
    def _rarer_outcomes(self) -> "_Sparse":
        """Exact rows x draws. A Bernoulli outcome is a Poisson process having any point in that draw."""
        from scipy.sparse import csr_array

        generator = np.random.default_rng([self._seed, 1])
        rates = np.log1p(np.exp(-np.abs(self._log_odds[self._exact_rows])))
        ends = np.append(0, generator.poisson(self.draws * rates).cumsum())
        points = np.arange(len(rates)).repeat(np.diff(ends)) * self.draws
        points += generator.integers(self.draws, size=len(points))
        points.sort()
        points = points[np.append(True, points[1:] != points[:-1])[: len(points)]]
        ends = np.searchsorted(points, np.arange(len(rates) + 1) * self.draws)
        draws = points - (np.arange(len(rates)) * self.draws).repeat(np.diff(ends))
        return csr_array((np.ones(len(points)), draws, ends), shape=(len(rates), self.draws))


class WeightedDraws(NullDraws):
    """Each drawn outcome takes the weight of a neighbour who had it, and each draw its own standard error.

    Notes
    -----
    The rarer outcome's weights are drawn one by one. The spread of the commoner one's joins the normal part.
    """

    def simulated(self, scores: Scores) -> Floats:
        assert scores.blend is not None
        steps, square_steps, means, square_means, variances = self._steps
        effects = scores.projected(self._exact_rows) / scores.blend.model_errors
        rest = scores.correlation - (effects.T * variances) @ effects
        totals = steps.T @ effects - means @ effects + self._normal(rest)
        squares = np.square(effects)
        surplus = square_steps.T @ squares - square_means @ squares
        drawn: Floats = totals / np.sqrt(1 + scores.blend.own_shares * surplus)
        return drawn

    @property
    def _log_odds(self) -> Floats:
        return self._null.local_weights.log_odds

    @cached_property
    def _events(self) -> Floats:
        return binomial_variance(self._log_odds) * self._null.local_weights.known

    @cached_property
    def _steps(self) -> tuple["_Sparse", "_Sparse", Floats, Floats, Floats]:
        """Exact rows x draws: what the rarer outcome adds to a residual, and to its square.

        Then, for each row, the means of those two and the variance of the first.
        """
        from scipy.sparse import csr_array

        local, rows, rarer = self._null.local_weights, self._exact_rows, self._rarer_outcomes
        is_case = self._log_odds[rows] <= 0
        sign, chance = np.where(is_case, 1.0, -1.0), expit(-np.abs(self._log_odds[rows]))
        rare, common = (each * expit(-each * self._null.log_odds[rows]) for each in (sign, -sign))
        usual = common * np.where(is_case, local.controls.moment(1, rows), local.cases.moment(1, rows))
        squares = local.controls.moment(2, rows), local.cases.moment(2, rows)
        usual_square = common**2 * np.where(is_case, *squares)
        rare_square = rare**2 * np.where(is_case, *squares[::-1])

        counts, generator = np.diff(rarer.indptr), np.random.default_rng([self._seed, 2])
        residuals = rare.repeat(counts)
        for neighbours, among in ((local.cases, is_case), (local.controls, ~is_case)):
            residuals[among.repeat(counts)] *= neighbours.draw(rows[among].repeat(counts[among]), generator)
        steps, square_steps = (
            csr_array((values, rarer.indices, rarer.indptr), shape=rarer.shape)
            for values in (residuals - usual.repeat(counts), residuals**2 - usual_square.repeat(counts))
        )
        variances = chance * rare_square + (1 - chance) * usual**2
        return steps, square_steps, -usual, chance * (rare_square - usual_square), variances
