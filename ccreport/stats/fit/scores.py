"""The engine of the fit tests: residuals summed along directions, less what estimation absorbed.

For directions A, U = A'(y - p). With A* = A - J (J'VJ)^-1 J'VA, the covariance of U is A*'VA*.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ccreport.arrays import Floats, Ints, row_blocks
from ccreport.errors import NotComputable
from ccreport.stats.fit.null import Derivative, Null

_NO_VARIANCE = 1e-10
"""A direction has been absorbed when less than this share of its variance is left."""
_LEAST_OWN_SHARE = 0.3
_EVENTS_FOR_HALF = 20
"""Under general weights, a variance takes this least share from the score's own sum of squares, and half of
the remainder too when this many effective events decide the score."""
_SPENT_ON_WEIGHTS = 5
"""Effective people. The draws take the weights' distribution as known, though it is estimated here."""


@dataclass(frozen=True)
class Directions:
    """Functions of the rising score that, within each of a few bins, combine the same few functions.

    Sums within the bins then give every direction, with no matrix of people x directions.
    """

    edges: Ints
    """Positions that bound the bins, from 0 to n."""
    functions: Floats
    """Functions x people."""
    loadings: Floats
    """Directions x bins x functions."""

    def at(self, rows: Ints) -> Floats:
        """People x directions."""
        bins = np.searchsorted(self.edges, rows, side="right") - 1
        values = np.zeros((len(rows), len(self.loadings)))
        for index, function in enumerate(self.functions):
            values += self.loadings[:, :, index].T[bins] * function[rows, None]
        return values


@dataclass(frozen=True)
class Blend:
    """How the variances were made under general weights, so that a draw's can be made in the same way."""

    model_errors: Floats
    """The standard errors that the model and the neighbours' weights imply."""
    own_shares: Floats
    """How much of each variance is instead the score's own sum of squares."""


@dataclass(frozen=True)
class Scores:
    """The directions that have variance left."""

    null: Null
    directions: Directions
    kept: Ints
    """Which of the directions asked for these are."""
    totals: Floats
    covariance: Floats
    absorbed: Floats
    """(J'VJ)^-1 J'VA."""
    blend: Blend | None = None

    @cached_property
    def std_errors(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    @property
    def z(self) -> Floats:
        return self.totals / self.std_errors

    @property
    def correlation(self) -> Floats:
        return self.covariance / np.outer(self.std_errors, self.std_errors)

    def projected(self, rows: Ints) -> Floats:
        """A* for these people."""
        return self.directions.at(rows) - self.null.derivative.at(rows) @ self.absorbed

    def parts(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """A* in blocks: their rows, parts x those people, and the directions' loadings on the parts.

        Within a bin, A* combines the functions and J, which are seldom as many as the directions.
        """
        directions, derivative = self.directions, self.null.derivative
        for index, (start, stop) in enumerate(pairwise(directions.edges.tolist())):
            loadings = np.vstack([directions.loadings[:, index].T, -self.absorbed])
            for block in row_blocks(stop - start, len(loadings)):
                rows = slice(start + block.start, start + block.stop)
                own = directions.functions[:, rows]
                yield rows, np.vstack([own, derivative.at(rows).T]) if derivative.size else own, loadings

    def influences(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """A* times each person's residual, in blocks as `Variance.covariance` takes them."""
        return ((rows, (parts * self.null.residual[rows]).T, each) for rows, parts, each in self.parts())


def score(null: Null, directions: Directions) -> Scores:
    count, bins, functions = directions.loadings.shape
    totals, products = np.empty((bins, functions)), np.empty((bins, functions, functions))
    weighted = directions.functions * null.variance
    for index, (start, stop) in enumerate(pairwise(directions.edges.tolist())):
        values = directions.functions[:, start:stop]
        totals[index] = values @ null.residual[start:stop]
        products[index] = weighted[:, start:stop] @ values.T
    flat = directions.loadings.reshape(count, bins * functions)
    whole = np.einsum("dbf,bfg->dbg", directions.loadings, products).reshape(flat.shape) @ flat.T
    inverse_information, frequency_overlap, leftover_score = null.estimation
    shared, drift = np.split(
        flat @ _overlap(null.derivative, directions.edges, weighted), [null.derivative.size], axis=1
    )
    absorbed = inverse_information @ shared.T
    covariance = whole - shared @ absorbed
    size = np.square(flat) @ products.diagonal(axis1=1, axis2=2).ravel()
    kept = np.flatnonzero(covariance.diagonal() > _NO_VARIANCE * size)
    if not len(kept):
        raise NotComputable(
            "Nothing is left to test: the model's own parameters fit these directions exactly."
        )
    absorbed = absorbed[:, kept]
    moved = drift[kept] - absorbed.T @ frequency_overlap
    scores = Scores(
        null,
        Directions(directions.edges, directions.functions, directions.loadings[kept]),
        kept,
        flat[kept] @ totals.ravel() - leftover_score @ absorbed,
        covariance[kept][:, kept] + moved @ moved.T,
        absorbed,
    )
    return scores if null.weights is None else _under_weights(scores, moved @ moved.T)


def _overlap(derivative: Derivative, edges: Ints, weighted: Floats) -> Floats:
    """For each bin and function, the sum over its people of the weighted function times the derivative."""
    bins, functions = len(edges) - 1, len(weighted)
    overlap = np.zeros((functions, bins, len(derivative.basis)))
    if overlap.size:
        numbers = np.arange(bins, dtype=np.min_scalar_type(bins))  # Small, so that reordering stays in cache.
        membership = derivative.in_row_order(numbers.repeat(np.diff(edges)))
        weighted = derivative.in_row_order(weighted)
        for rows in derivative.blocks():
            # In the order of risk, a block meets only a bin or two.
            own = membership[rows]
            low, high = int(own.min()), int(own.max()) + 1
            values = weighted[:, rows]
            if high - low > 1:
                places = (own - low).astype(np.intp) * len(own) + np.arange(len(own))
                spread = np.zeros((functions, (high - low) * len(own)))
                for each, function in zip(spread, values, strict=True):
                    each[places] = function
                values = spread.reshape(-1, len(own))
            overlap[:, low:high] += derivative.sums(rows, values).reshape(functions, high - low, -1)
    return overlap.transpose(1, 0, 2).reshape(bins * functions, -1) @ derivative.basis


def _under_weights(scores: Scores, from_frequencies: Floats) -> Scores:
    """Each variance blends the score's own sum of squares with what the model expects of it.

    The first alone shrinks just when a tail happens to hold too few cases. The second alone misses a rare,
    large weight.
    """
    null, rough = scores.null, scores.covariance.diagonal()
    expected, own, noise = from_frequencies.copy(), from_frequencies.diagonal().copy(), np.zeros(len(rough))
    mean, variance = null.local_weights.square_moments
    for rows, parts, loadings in scores.parts():
        expected += loadings.T @ (parts * mean[rows] @ parts.T) @ loadings
        here = np.flatnonzero(loadings.any(axis=0))
        # In rough standard errors, so that no fourth power overflows.
        squares = np.dot((loadings / scores.std_errors).T[here], parts)
        own[here] += np.square(squares, out=squares) @ np.square(null.residual[rows]) * rough[here]
        noise[here] += np.square(squares, out=squares) @ variance[rows]
    modelled = expected.diagonal()
    # Modelled^2 / noise is the number of equal, rare events that would give as steady a sum of squares.
    shares = 1 - (1 - _LEAST_OWN_SHARE) * noise / (noise + np.square(modelled / rough) / _EVENTS_FOR_HALF)
    own = (own - null.design_variance.saved_by_estimating_weights(scores.influences())).clip(min=0)
    variances = (shares * own + (1 - shares) * modelled) * (1 + _SPENT_ON_WEIGHTS / null.effective_people)
    scale = np.sqrt(variances / modelled)
    return replace(
        scores, covariance=expected * np.outer(scale, scale), blend=Blend(np.sqrt(modelled), shares)
    )
