"""Inverse probability of censoring weights, and what estimating them adds to a variance."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ccreport.arrays import Bools, Floats, Ints, row_blocks
from ccreport.inference.variance import Binned, Variance

TICK_BITS = 36
HORIZON = 1 << TICK_BITS
"""Times are whole ticks, with so many to the horizon. Those that differ by rounding error are then tied."""

_MOST_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class RiskSets:
    """People in groups, each of which gets its own curve of censoring."""

    groups: Ints
    ticks: Ints
    """Time under observation, up to the horizon."""
    censored: Bools
    """Before the horizon."""

    def take(self, rows: Ints) -> "RiskSets":
        return RiskSets(self.groups[rows], self.ticks[rows], self.censored[rows])

    @cached_property
    def order(self) -> Ints:
        """By group and time. At a tie events come first, and the order of censorings changes nothing."""
        return np.argsort((self.groups << TICK_BITS + 2) | (self.ticks << 1) | self.censored)

    @cached_property
    def _places(self) -> Ints:
        return np.flatnonzero(self.censored[self.order])

    @cached_property
    def censorings(self) -> Ints:
        """The censored people's rows, in that order."""
        return self.order[self._places]

    @cached_property
    def _last_of_group(self) -> Ints:
        return (np.bincount(self.groups).cumsum() - 1)[self.groups[self.censorings]]

    @cached_property
    def _spans(self) -> tuple[Ints, Ints]:
        """For each person, the range of censorings at which they could have been censored."""
        stops = np.empty(len(self.groups), dtype=np.intp)
        stops[self.order] = self.censored[self.order].cumsum()
        counts = np.bincount(self.groups[self.censorings], minlength=self.groups.max(initial=0) + 1)
        return (counts.cumsum() - counts)[self.groups], stops

    def after(self, values: Floats) -> Floats:
        """For each censoring, the sum of the people's values over those of its group who remain."""
        running = values[self.order].cumsum()
        return running[self._last_of_group] - running[self._places]

    def so_far(self, values: Floats) -> Floats:
        """For each person, the sum of the censorings' values over those at which they were at risk."""
        running = np.append(0.0, values.cumsum())
        starts, stops = self._spans
        return running[stops] - running[starts]


@dataclass(frozen=True)
class CensoringCurves:
    """G, the Kaplan-Meier curve of censoring in each group, weighted by the design."""

    sets: RiskSets
    drawn: Floats
    """The design's weights, w."""

    @cached_property
    def _own(self) -> Floats:
        return self.drawn[self.sets.censorings]

    @cached_property
    def _remaining(self) -> Floats:
        """B. A resample can leave nobody, and then nobody's weight rises."""
        remaining = self.sets.after(self.drawn)
        return np.where(remaining > 0, remaining, np.inf)

    @cached_property
    def _hazard(self) -> Floats:
        return self._own / (self._own + self._remaining)

    def weights(self) -> Floats:
        """w / G(s-) for those of known status, and 0 for the censored."""
        weights: Floats = self.drawn * np.exp(self.sets.so_far(np.log1p(self._own / self._remaining)))
        weights[self.sets.censorings] = 0.0
        return weights

    def with_term(self, influence: Floats) -> Floats:
        """u + w [1(censored) q(s) / B(s) - sum of c(t) q(t) / B(t) while at risk].

        q(t) and B(t) are the sums of u and of w over those who remain after t, and c is the hazard of
        censoring. This is the martingale term of Robins and Rotnitzky's influence function.
        """
        means = self.sets.after(influence) / self._remaining
        whole: Floats = influence - self.drawn * self.sets.so_far(self._hazard * means)
        whole[self.sets.censorings] += self._own * means
        return whole

    def transposed(self, values: Floats) -> Floats:
        """A'v, for the linear map A of `with_term`, on influences that are 0 for the censored."""
        weighted = self.drawn * values
        own = weighted[self.sets.censorings]
        steps = (own - self._hazard * (own + self.sets.after(weighted))) / self._remaining
        return values + self.sets.so_far(steps)


@dataclass(frozen=True, kw_only=True)
class Censored(Variance):
    """A design's variance, of influences that first gain the term for estimating G."""

    design: Variance
    curves: CensoringCurves
    """These two are of everyone from whom G was estimated, since the term reaches them all."""
    rows: Ints | None = None
    """Which of them are here; None for all, in their order."""

    @classmethod
    def around(cls, design: Variance, curves: CensoringCurves) -> Self:
        return cls(design.cells, design.sizes, design.size_noise, design=design, curves=curves)

    def take(self, rows: Ints | slice) -> Self:
        here = np.arange(len(self.cells)) if self.rows is None else self.rows
        return replace(self, cells=self.cells[rows], rows=here[rows])

    def _for_everyone(self, values: Floats) -> Floats:
        if self.rows is None:
            return values
        whole = np.zeros(len(self.curves.drawn))
        whole[self.rows] = values
        return whole

    def with_term(self, influence: Floats) -> Floats:
        """The influence of everyone in `design`."""
        return self.curves.with_term(self._for_everyone(influence))

    def of(self, influence: Floats) -> float:
        return self.design.of(self.with_term(influence))

    def covariance(self, blocks: Iterable[tuple[slice | Ints, Floats, Floats]]) -> Floats:
        size, whole = len(self.curves.drawn), None
        for rows, values, loadings in blocks:
            if whole is None:
                whole = np.zeros((size, loadings.shape[1]), order="F")
            whole[rows if self.rows is None else self.rows[rows]] = values @ loadings
        assert whole is not None
        for column in whole.T:
            column[:] = self.curves.with_term(column)
        same = np.eye(whole.shape[1])
        return self.design.covariance((rows, whole[rows], same) for rows in row_blocks(*whole.shape))

    def kernel(self, influence: Floats) -> Floats:
        columns = influence.reshape(len(influence), -1).T
        inner = self.design.kernel(np.column_stack([self.with_term(column) for column in columns]))
        whole = np.column_stack([self.curves.transposed(column) for column in inner.T])
        return (whole if self.rows is None else whole[self.rows]).reshape(influence.shape)

    def bootstrap(self, order: Ints, *, pooled: bool = False) -> Callable[[np.random.Generator, int], Floats]:
        design = self.design if self.rows is None else self.design.take(self.rows)
        return design.bootstrap(order, pooled=pooled)

    def binned(self, bins: Ints, shape: tuple[int, int], x: Floats, y: Floats) -> Binned:
        def total(values: Floats | None) -> Floats:
            return np.bincount(bins, values, np.prod(shape)).reshape(shape).astype(np.float64)

        everyones = bins if self.rows is None else self._for_everyone(bins.astype(np.float64)).astype(np.intp)
        terms = _BinnedTerms(self, everyones, shape[1], self._for_everyone(x), self._for_everyone(y))
        return Binned(total(None), total(x), total(y), total(x * x), terms.variance)


@dataclass(frozen=True)
class _BinnedTerms:
    """Variances of many influences a x + b y, where a and b depend on a row's slice and class.

    The censoring term is linear, and stays within a group. So in the groups that lie within one slice, it is
    found once for x and for y in each class. Only the other groups need it for every a and b.
    """

    of: Censored
    bins: Ints
    classes: int
    x: Floats
    y: Floats

    @cached_property
    def _straddles(self) -> Bools:
        groups, slices = self.of.curves.sets.groups, self.bins // self.classes
        one = np.zeros(groups.max() + 1, dtype=np.intp)
        one[groups] = slices
        return (np.bincount(groups, slices != one[groups]) > 0)[groups]

    @cached_property
    def _within(self) -> list[tuple[int, Ints, Floats]]:
        """Each slice, the rows of its own groups, and their whole influences for x and y in each class."""
        rows = np.flatnonzero(~self._straddles)
        if not len(rows):
            return []
        slices, classes = np.divmod(self.bins, self.classes)
        rows = rows[np.argsort(slices[rows], kind="stable")]
        parts = (values * (classes == each) for values in (self.x, self.y) for each in range(self.classes))
        whole = np.array([self.of.curves.with_term(part)[rows] for part in parts]).T
        starts = np.flatnonzero(np.diff(slices[rows])) + 1
        pieces = zip(np.split(rows, starts), np.split(whole, starts), strict=True)
        return [(int(slices[own[0]]), own, values) for own, values in pieces]

    @cached_property
    def _across(self) -> tuple[Ints, CensoringCurves]:
        rows, curves = np.flatnonzero(self._straddles), self.of.curves
        if len(rows) == len(self.bins):
            return rows, curves
        return rows, CensoringCurves(curves.sets.take(rows), curves.drawn[rows])

    def variance(self, a: Floats, b: Floats) -> Floats:
        rows, curves = self._across
        bins, x, y = self.bins[rows], self.x[rows], self.y[rows]

        def blocks(a: Floats, b: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
            for index, own, values in self._within:
                yield own, values, np.hstack([a[:, index], b[:, index]]).T
            if len(rows):
                pairs = zip(a, b, strict=True)
                whole = np.array([curves.with_term(p.take(bins) * x + q.take(bins) * y) for p, q in pairs])
                yield rows, whole.T, np.eye(len(a))

        step = max(_MOST_VALUES_AT_ONCE // max(len(rows), 1), 1)
        found = [
            self.of.design.covariance(blocks(a[first : first + step], b[first : first + step])).diagonal()
            for first in range(0, len(a), step)
        ]
        return np.concatenate(found).clip(min=0)
