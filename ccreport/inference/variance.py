"""The variance of a sum of influences, and a resample, over the units that the design drew."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from ccreport.arrays import Bools, Floats, Ints, row_blocks

_FEW_CELLS = 4


class Binned(NamedTuple):
    """Sums within bins, from which any number of variances cost no further reading of the rows."""

    rows: Floats
    x: Floats
    y: Floats
    x_squared: Floats
    variance: Callable[[Floats, Floats], Floats]
    """Of the sum of a x + b y, for each a and b along the first axis."""

    @classmethod
    def of(
        cls,
        bins: Ints,
        shape: tuple[int, int],
        x: Floats,
        y: Floats,
        variance: Callable[[Floats, Floats], Floats],
    ) -> "Binned":
        sums = np.zeros((4, *shape))
        for index, (rows, classes) in enumerate(slices_of(bins, shape)):
            members, own = classes.astype(np.float64), x[rows]
            sums[:, index] = members.sum(axis=1), members @ own, members @ y[rows], members @ (own * own)
        return cls(sums[0], sums[1], sums[2], sums[3], variance)


def slices_of(bins: Ints, shape: tuple[int, int]) -> Iterator[tuple[slice | Ints, Bools]]:
    """Each slice's rows, and classes x those rows: whether they are in each of its bins."""
    slices = bins // shape[1]
    order = None if (slices[1:] >= slices[:-1]).all() else np.argsort(slices, kind="stable")
    edges = np.searchsorted(slices, np.arange(shape[0] + 1), sorter=order).tolist()
    for index, numbers in enumerate(np.arange(shape[0] * shape[1]).reshape(shape).tolist()):
        places = slice(edges[index], edges[index + 1])
        rows = places if order is None else order[places]
        yield rows, np.array([bins[rows] == number for number in numbers])


@dataclass(frozen=True)
class Variance:
    """For rows drawn independently within cells, each a group of which the design took a fixed number.

    Notes
    -----
    An estimate's error is the sum of one influence u per row. With U the cells' totals of u, its variance is
    sum over cells of n / (n - 1) x sum (u - mean u)^2, plus |size_noise' U|^2 for the cells' unknown sizes in
    the population.
    """

    cells: Ints
    """The cell that each row was drawn from."""
    sizes: Floats
    """Rows per cell in the whole sample, even when this is a subgroup."""
    size_noise: Floats
    """Cells x sources: the change in a cell's log population size for one SD of each source of error."""
    weightless: Ints | int = 0
    """Per cell: further people, with a weight of 0. They have no row here, and an influence of 0."""

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, cells=self.cells[rows])

    @property
    def df(self) -> int | None:
        """Degrees of freedom, where intervals are on Student's t."""
        return None

    @property
    def cluster_count(self) -> int | None:
        """How many clusters these rows lie in; None if they were not drawn in clusters."""
        return None

    def unclustered(self) -> "Variance":
        """What it would be, had these rows been drawn one by one."""
        return self

    def totals(self, values: Floats, rows: slice | Ints = slice(None)) -> Floats:
        """Sums within cells, of values for these rows: one per cell, or cells x columns."""
        cells, count = self.cells[rows], len(self.sizes)
        if count <= _FEW_CELLS:
            return np.array([(cells == cell).astype(np.float64) @ values for cell in range(count)])
        if values.ndim == 2:
            return np.column_stack([self.totals(column, rows) for column in values.T])
        return np.bincount(cells, values, count).astype(np.float64, copy=False)

    def of(self, influence: Floats) -> float:
        """Variance of the sum of `influence`."""
        sums = np.zeros((2, len(self.sizes)))
        for rows in row_blocks(len(influence), 1):
            block = influence[rows]
            sums += self.totals(np.array([block, block * block]).T, rows).T
        return float(self._from_sums(sums[0], sums[1]))

    def _from_sums(self, sums: Floats, squares: Floats) -> Floats:
        """The same from each cell's sum and sum of squares, along the last axis."""
        within = squares @ self._inflation
        variance = within + (sums @ self._between * sums).sum(axis=-1)
        # What the design fixes, such as a declared prevalence, must not get an interval from rounding error.
        return np.where(variance < 1e-10 * within, 0.0, variance)

    def binned(self, bins: Ints, shape: tuple[int, int], x: Floats, y: Floats) -> Binned:
        """For influences a x + b y, where a and b depend only on a row's bin, a flat index into `shape`."""
        count = len(self.sizes)
        totals = np.zeros((6, *shape, count))
        for rows in row_blocks(len(bins), 1):
            key, p, q = bins[rows] * count + self.cells[rows], x[rows], y[rows]
            for total, values in zip(totals, (np.ones(len(p)), p, q, p * p, p * q, q * q), strict=True):
                np.add.at(total.reshape(-1), key, values)
        people, sums, squares = totals[0], totals[1:3], totals[3:]

        def variance(a: Floats, b: Floats) -> Floats:
            return self._from_sums(
                np.tensordot(np.stack([a, b], axis=1), sums, 3),
                np.tensordot(np.stack([a * a, 2 * a * b, b * b], axis=1), squares, 3),
            )

        return Binned(people.sum(2), sums[0].sum(2), sums[1].sum(2), squares[0].sum(2), variance)

    def covariance(self, blocks: Iterable[tuple[slice | Ints, Floats, Floats]]) -> Floats:
        """Covariance of the column sums of a matrix of influences.

        Each block gives its rows, and their influences as the product of two matrices. Where there is
        censoring, the first has as many columns in every block.
        """
        within, sums = np.zeros((1, 1)), np.zeros((len(self.sizes), 1))
        for rows, values, loadings in blocks:
            inflated = values.T * self._inflation.take(self.cells[rows])
            within = within + loadings.T @ (inflated @ values) @ loadings
            sums = sums + self.totals(values, rows) @ loadings
        return within + sums.T @ self._between @ sums

    def saved_by_estimating_weights(self, blocks: Iterable[tuple[slice, Floats, Floats]]) -> Floats | float:
        """How much lower each variance of `covariance` is than if the weights had been known."""
        return 0.0

    def kernel(self, influence: Floats) -> Floats:
        """K u, such that the covariance of the sums of any z and of `influence` is z'K u."""
        shared = self._between @ self.totals(influence)
        scaled: Floats = (influence.T * self._inflation[self.cells]).T + shared[self.cells]
        return scaled

    def bootstrap(self, order: Ints, *, pooled: bool = False) -> Callable[[np.random.Generator, int], Floats]:
        """Makes draws x rows: how often each row is drawn, with replacement, within its cell.

        Rows are drawn by their place in `order`. If `pooled`, the cells' sizes vary too.
        """
        order = order[np.argsort(self.cells[order], kind="stable")]
        starts = np.flatnonzero(np.diff(self.cells[order])) + 1
        return partial(_counts, [order] if pooled else np.split(order, starts))

    @cached_property
    def _present(self) -> Floats:
        return np.bincount(self.cells, minlength=len(self.sizes)).astype(np.float64) + self.weightless

    @cached_property
    def _inflation(self) -> Floats:
        return self._present / np.maximum(self._present - 1, 1)

    @cached_property
    def _between(self) -> Floats:
        present, whole = np.maximum(self._present, 1), np.maximum(self.sizes, 1)
        # Centre within each cell, then allow for a subgroup's share of the cell being random.
        own = (1 - self._inflation) / present - 1 / whole
        between: Floats = np.diag(own) + self.size_noise @ self.size_noise.T
        return between


class ByOutcome(Variance):
    """The cells are each stratum's controls, then its cases. A cohort is the sample with fractions of 1."""

    @property
    def strata(self) -> Ints:
        return self.cells // 2

    @property
    def counts(self) -> Floats:
        """Strata x (controls, cases), in the whole sample."""
        return self.sizes.reshape(-1, 2)

    @property
    def odds_noise(self) -> Floats:
        """Strata x sources: the change in the population's log-odds for one SD of each source of error."""
        return self.size_noise[1::2] - self.size_noise[::2]

    def stratum_totals(self, values: Floats, rows: slice) -> Floats:
        totals = self.totals(values, rows)
        return totals[::2] + totals[1::2]

    def times_residuals(self, kernel: Floats, residual: Floats, variance: Floats) -> Floats:
        """K u (y - p), with less noise: for the cells' means of K u, y - p takes its expectation.

        Under the model, the sum of x (y - p) over a stratum's cases has the mean sum x p (1 - p), and that
        over its controls has minus this.
        """
        means = self.totals(kernel) / np.maximum(self.sizes, 1)[:, None]
        products: Floats = (kernel - means[self.cells]) * residual[:, None]
        products += (means[1::2] - means[::2])[self.strata] * variance[:, None]
        return products


def _counts(members: list[Ints], generator: np.random.Generator, draws: int) -> Floats:
    counts = np.empty((draws, sum(map(len, members))))
    for rows in members:
        size = len(rows)
        picks = generator.integers(size, size=(draws, size), dtype=np.uint32)
        for draw in range(draws):
            counts[draw, rows] = np.bincount(picks[draw], minlength=size)
    return counts
