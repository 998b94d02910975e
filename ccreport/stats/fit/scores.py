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
from ccreport.inference.sampling import Sampling
from ccreport.stats.fit.null import Derivative, Null

_NO_VARIANCE = 1e-10
"""A direction has been absorbed when less than this share of its variance is left."""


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
    scores = Scores(
        null,
        Directions(directions.edges, directions.functions, directions.loadings[kept]),
        kept,
        flat[kept] @ totals.ravel() - leftover_score @ absorbed,
        covariance[kept][:, kept],
        absorbed,
    )
    moved = drift[kept] - absorbed.T @ frequency_overlap
    covariance = scores.covariance
    if null.sampling is not None:
        covariance = _design_covariance(scores, null.sampling)
    return replace(scores, covariance=covariance + moved @ moved.T)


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


def _design_covariance(scores: Scores, sampling: Sampling) -> Floats:
    """The stratified sandwich, with no variance below what the model and the local weights imply.

    A sandwich alone shrinks just when a tail happens to hold too few cases, and then rejects far too often.
    """
    null, directions = scores.null, scores.directions
    modelled = np.zeros(scores.covariance.shape)

    def influences() -> Iterator[tuple[slice, Floats, Floats]]:
        """Within a bin, A* combines the functions and J, which are seldom as many as the directions."""
        for index, (start, stop) in enumerate(pairwise(directions.edges.tolist())):
            loadings = np.vstack([directions.loadings[:, index].T, -scores.absorbed])
            for block in row_blocks(stop - start, len(loadings)):
                rows = slice(start + block.start, start + block.stop)
                parts = np.vstack([directions.functions[:, rows], null.derivative.at(rows).T])
                modelled[:] += loadings.T @ (parts * null.expected_square[rows] @ parts.T) @ loadings
                yield rows, (parts * null.residual[rows]).T, loadings

    sandwich = sampling.variance.covariance(influences())
    blend = (sandwich + modelled) / 2
    scale = np.sqrt(np.maximum(sandwich.diagonal(), modelled.diagonal()) / blend.diagonal())
    covariance: Floats = blend * np.outer(scale, scale)
    return covariance
