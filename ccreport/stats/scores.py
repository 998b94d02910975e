"""The engine of the fit tests: residuals summed along directions, less what estimation absorbed.

For directions A, U = A'(y - p). With A* = A - J (J'VJ)^-1 J'VA, the covariance of U is A*'VA*.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.logistic import binomial_variance
from ccreport.stats.null import Null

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
        return self.directions.at(rows) - self.null.jacobian[rows] @ self.absorbed


def score(null: Null, directions: Directions) -> Scores:
    count, bins, functions = directions.loadings.shape
    totals = np.empty((bins, functions))
    products = np.empty((bins, functions, functions))
    overlap = np.empty((bins, functions, null.jacobian.shape[1]))
    noise = null.frequency_noise
    drift = np.empty((bins, functions, 0 if noise is None else noise.shape[1]))
    weighted = directions.functions * null.variance
    for index, (start, stop) in enumerate(pairwise(directions.edges.tolist())):
        values, scaled = directions.functions[:, start:stop], weighted[:, start:stop]
        totals[index] = values @ null.residual[start:stop]
        products[index] = scaled @ values.T
        overlap[index] = scaled @ null.jacobian[start:stop]
        if noise is not None:
            drift[index] = scaled @ noise[start:stop]
    flat = directions.loadings.reshape(count, bins * functions)
    whole = np.einsum("dbf,bfg->dbg", directions.loadings, products).reshape(flat.shape) @ flat.T
    shared = flat @ overlap.reshape(bins * functions, -1)
    absorbed = null.inverse_information @ shared.T
    covariance = whole - shared @ absorbed
    size = np.square(flat) @ products.diagonal(axis1=1, axis2=2).ravel()
    kept = np.flatnonzero(covariance.diagonal() > _NO_VARIANCE * size)
    if not len(kept):
        raise NotComputable(
            "Nothing is left to test: the model's own parameters fit these directions exactly."
        )
    flat, absorbed, covariance = flat[kept], absorbed[:, kept], covariance[kept][:, kept]
    directions = Directions(directions.edges, directions.functions, directions.loadings[kept])
    if null.sampling is not None:
        covariance = _design_covariance(
            null, directions.at(np.arange(len(null.score))) - null.jacobian @ absorbed
        )
    if noise is not None:
        moved = (
            flat @ drift.reshape(bins * functions, -1)
            - absorbed.T @ (null.jacobian.T * null.variance) @ noise
        )
        covariance = covariance + moved @ moved.T
    return Scores(
        null, directions, kept, flat @ totals.ravel() - null.leftover_score @ absorbed, covariance, absorbed
    )


def _design_covariance(null: Null, projected: Floats) -> Floats:
    """The stratified sandwich, with no variance below what the model and the local weights imply.

    A sandwich alone shrinks just when a tail happens to hold too few cases, and then rejects far too often.
    """
    assert null.sampling is not None
    assert null.weights is not None
    sandwich = null.sampling.covariance(projected * null.residual[:, None])
    edges = np.searchsorted(null.score, null.score[np.arange(10) * len(null.score) // 10])
    tenth = np.searchsorted(edges, np.arange(len(null.score)), side="right") - 1
    local = []
    for members in (null.outcome, 1 - null.outcome):
        weights = null.weights * members
        # Each tenth borrows two people's worth from the whole, so that an empty one has a value too.
        squares = np.bincount(tenth, weights**2) + 2 * (weights**2).sum() / members.sum()
        local.append((squares / (np.bincount(tenth, weights) + 2 * weights.sum() / members.sum()))[tenth])
    expected = (
        null.weights * binomial_variance(null.log_odds) * ((1 - null.risk) * local[0] + null.risk * local[1])
    )
    modelled = (projected.T * expected) @ projected
    blend = (sandwich + modelled) / 2
    scale = np.sqrt(np.maximum(sandwich.diagonal(), modelled.diagonal()) / blend.diagonal())
    covariance: Floats = blend * np.outer(scale, scale)
    return covariance
