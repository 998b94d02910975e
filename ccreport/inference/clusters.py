"""The variance, and a resample, where people were drawn in clusters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.inference.variance import Binned, Variance

_MOST_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Clustered(Variance):
    """For clusters drawn with replacement within strata, however their people were then chosen.

    Notes
    -----
    With U the clusters' totals of influence, the variance is the sum over strata of
    n / (n - 1) x sum (U - mean U)^2. A cluster that has nobody here, as in a subgroup, has a total of 0.
    """

    clusters: Ints
    """Each row's cluster. They are numbered stratum by stratum."""
    per_stratum: Ints
    """The number of clusters in each stratum of the whole design: at least 2."""

    @classmethod
    def of_rows(cls, clusters: Ints, per_stratum: Ints) -> Self:
        cells, sizes = np.zeros(len(clusters), dtype=np.intp), np.array([float(len(clusters))])
        return cls(cells, sizes, np.zeros((1, 0)), clusters=clusters, per_stratum=per_stratum)

    def take(self, rows: Ints | slice) -> Self:
        return replace(super().take(rows), clusters=self.clusters[rows])

    @property
    def df(self) -> int:
        """Clusters less strata, among those that have someone here."""
        return int(self._occupied.sum() - np.count_nonzero(self._occupied))

    @property
    def cluster_count(self) -> int:
        return int(self._occupied.sum())

    def unclustered(self) -> Variance:
        return Variance(self.cells, self.sizes, self.size_noise)

    def of(self, influence: Floats) -> float:
        return float(self._variances(self._by_cluster(influence[:, None]))[0])

    def binned(self, bins: Ints, shape: tuple[int, int], x: Floats, y: Floats) -> Binned:
        size, count = shape[0] * shape[1], self._count
        if count * size <= _MOST_VALUES_AT_ONCE:
            key = self.clusters * size + bins
            of_x, of_y = (np.bincount(key, each, count * size).reshape(count, size) for each in (x, y))
        else:
            from scipy.sparse import csr_array

            of_x, of_y = (csr_array((each, (self.clusters, bins)), (count, size)) for each in (x, y))  # type: ignore[assignment]

        def variance(a: Floats, b: Floats) -> Floats:
            a, b = a.reshape(len(a), size), b.reshape(len(b), size)
            step, found = max(_MOST_VALUES_AT_ONCE // count, 1), np.empty(len(a))
            for first in range(0, len(a), step):
                some = slice(first, first + step)
                found[some] = self._variances(of_x @ a[some].T + of_y @ b[some].T)
            return found

        return Binned.of(bins, shape, x, y, variance)

    def covariance(self, blocks: Iterable[tuple[slice | Ints, Floats, Floats]]) -> Floats:
        totals = None
        for rows, values, loadings in blocks:
            if totals is None:
                totals = np.zeros((self._count, loadings.shape[1]), order="F")
            if self._count <= len(values):
                totals += self._by_cluster(values, rows) @ loadings
            else:  # The cost of a block must not grow with the number of clusters.
                for total, column in zip(totals.T, loadings.T @ values.T, strict=True):
                    np.add.at(total, self.clusters[rows], column)
        assert totals is not None
        departures = self._departures(totals)
        covariance: Floats = departures.T @ departures
        return covariance

    def kernel(self, influence: Floats) -> Floats:
        departures = self._departures(self._by_cluster(influence.reshape(len(influence), -1)))
        kernel: Floats = (departures * self._scale)[self.clusters].reshape(influence.shape)
        return kernel

    def bootstrap(self, order: Ints, *, pooled: bool = False) -> Callable[[np.random.Generator, int], Floats]:
        """Rao and Wu's: n - 1 of a stratum's n clusters, each counted n / (n - 1) times.

        Drawing all n would halve the variance of a survey with two clusters in each stratum.
        """
        sizes, count = self.per_stratum, self._count
        firsts, choices = self._starts.repeat(sizes - 1), sizes.repeat(sizes - 1)
        worth = np.square(self._scale[:, 0])

        def counts(generator: np.random.Generator, draws: int) -> Floats:
            picks = firsts + generator.integers(choices, size=(draws, len(choices)))
            return np.array([(np.bincount(own, minlength=count) * worth)[self.clusters] for own in picks])

        return counts

    def _by_cluster(self, values: Floats, rows: slice | Ints = slice(None)) -> Floats:
        clusters = self.clusters[rows]
        return np.array([np.bincount(clusters, column, self._count) for column in values.T], np.float64).T

    def _departures(self, totals: Floats) -> Floats:
        """Clusters x columns, whose sums of squares are the variances."""
        means = np.add.reduceat(totals, self._starts) / self.per_stratum[:, None]
        departures: Floats = totals - means.repeat(self.per_stratum, axis=0)
        departures *= self._scale
        return departures

    def _variances(self, totals: Floats) -> Floats:
        variances = np.square(self._departures(totals)).sum(axis=0)
        # What the design fixes must not get an interval from rounding error.
        return np.where(variances < 1e-20 * np.square(totals).sum(axis=0), 0.0, variances)

    @cached_property
    def _count(self) -> int:
        return int(self.per_stratum.sum())

    @cached_property
    def _starts(self) -> Ints:
        starts: Ints = self.per_stratum.cumsum() - self.per_stratum
        return starts

    @cached_property
    def _scale(self) -> Floats:
        return np.sqrt(self.per_stratum / (self.per_stratum - 1)).repeat(self.per_stratum)[:, None]

    @cached_property
    def _occupied(self) -> Ints:
        """In each stratum, the clusters that have someone here."""
        has_rows = np.bincount(self.clusters, minlength=self._count) > 0
        occupied: Ints = np.add.reduceat(has_rows.astype(np.intp), self._starts)
        return occupied
