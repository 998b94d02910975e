"""A design resolved into arrays, and the one variance that every estimate uses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ccreport.arrays import Floats, Ints, row_blocks

_FEW_CELLS = 4


@dataclass(frozen=True)
class Sampling:
    """How each row of a sample stands for the population.

    Notes
    -----
    An estimate's error is a sum of one influence u per row. Its variance is the empirical variance of u
    within each cell, whose size the design fixed, plus the effect of not knowing the cells' sizes in the
    population exactly. A cohort is the case-control sample with fractions of 1.
    """

    weights: Floats
    """People in the population per row, up to a constant."""
    cells: Ints
    """The cell that each row was drawn from. With fixed numbers of cases it is 2 x stratum + outcome."""
    cell_sizes: Floats
    """Rows per cell in the whole sample, even when this is a subgroup."""
    size_noise: Floats
    """Cells x sources: the change in a cell's log population size for one SD of each source of error."""
    offsets: Floats
    """Per cell: log-odds in the sample minus log-odds in the population."""
    outcome_dependent: bool = True
    """The share of cases in the sample says nothing about the population's."""
    knows_population: bool = True
    """The weights give the population's event rate. If not, they hold only within cases or controls."""
    prevalence: float | None = None
    """The declared prevalence, where one set the weights."""
    general_weights: bool = False
    """Selection may depend on anything, so a model must be fitted with the weights."""
    leftover_weights: Floats | None = None
    """What `offsets` leave of the weights; None if selection depends on the outcome and stratum alone."""
    weightless: Ints | int = 0
    """Per cell: further people, with a weight of 0. They have no row here, and an influence of 0."""

    def take(self, rows: Ints | slice) -> "Sampling":
        """These rows, in this order, with the weights that they have in the whole sample."""
        leftover = None if self.leftover_weights is None else self.leftover_weights[rows]
        return replace(self, weights=self.weights[rows], cells=self.cells[rows], leftover_weights=leftover)

    @property
    def common_offset(self) -> float | None:
        """The offset, if it is the same for everyone."""
        return float(self.offsets[0]) if np.ptp(self.offsets) == 0 else None

    @property
    def offset(self) -> Floats | float:
        common = self.common_offset
        return self.offsets[self.cells] if common is None else common

    @property
    def is_whole_cohort(self) -> bool:
        """The cells' sizes are as random as a cohort's: it is one, or was sampled with fractions of 1."""
        return bool(np.allclose(np.square(self.size_noise).sum(axis=1) * self.cell_sizes, 1, rtol=1e-12))

    @property
    def matching_strata(self) -> Ints | None:
        """Each row's stratum, where the design fixed the share of cases in several."""
        return None if self.general_weights or len(self.cell_sizes) <= 2 else self.cells // 2

    def totals(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Sums within cells, of values for these rows: one per cell, or cells x columns."""
        cells, count = self.cells[rows], len(self.cell_sizes)
        if count <= _FEW_CELLS:
            return np.array([(cells == cell).astype(np.float64) @ values for cell in range(count)])
        if values.ndim == 2:
            return np.column_stack([self.totals(column, rows) for column in values.T])
        return np.bincount(cells, values, count).astype(np.float64, copy=False)

    def variance(self, influence: Floats) -> float:
        """Variance of the sum of `influence`."""
        sums = np.zeros((2, len(self.cell_sizes)))
        for rows in row_blocks(len(influence), 1):
            block = influence[rows]
            sums += self.totals(np.array([block, block * block]).T, rows).T
        return float(self.variance_from_sums(sums[0], sums[1]))

    def variance_from_sums(self, sums: Floats, squares: Floats) -> Floats:
        """The same from each cell's sum and sum of squares, along the last axis."""
        within = squares @ self._inflation
        variance = within + (sums @ self._between * sums).sum(axis=-1)
        # What the design fixes, such as a declared prevalence, must not get an interval from rounding error.
        return np.where(variance < 1e-10 * within, 0.0, variance)

    def kernel(self, influence: Floats) -> Floats:
        """K u, such that the covariance of the sums of any z and of `influence` is z'K u."""
        inflation = self._inflation[self.cells]
        shared = self._between @ self.totals(influence)
        scaled: Floats = (influence.T * inflation).T + shared[self.cells]
        return scaled

    def covariance(self, blocks: Iterable[tuple[slice, Floats, Floats]]) -> Floats:
        """Covariance of the column sums of a matrix of influences.

        Each block gives its rows, and their influences as the product of two matrices.
        """
        within, sums = np.zeros((1, 1)), np.zeros((len(self.cell_sizes), 1))
        for rows, values, loadings in blocks:
            within = within + loadings.T @ (values.T * self._inflation[self.cells[rows]] @ values) @ loadings
            sums = sums + self.totals(values, rows) @ loadings
        return within + sums.T @ self._between @ sums

    @cached_property
    def _present(self) -> Floats:
        return np.bincount(self.cells, minlength=len(self.cell_sizes)).astype(np.float64) + self.weightless

    @cached_property
    def _inflation(self) -> Floats:
        return self._present / np.maximum(self._present - 1, 1)

    @cached_property
    def _between(self) -> Floats:
        present, whole = np.maximum(self._present, 1), np.maximum(self.cell_sizes, 1)
        # Centre within each cell, then allow for a subgroup's share of the cell being random.
        own = (1 - self._inflation) / present - 1 / whole
        between: Floats = np.diag(own) + self.size_noise @ self.size_noise.T
        return between
