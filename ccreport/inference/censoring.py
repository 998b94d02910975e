"""Inverse probability of censoring weights, and what estimating them adds to a variance."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from ccreport.arrays import Bools, Floats, Ints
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
    def _layout(self) -> "_Layout":
        # At a tie events come first. The order of tied censorings changes neither G nor the term.
        order = np.argsort((self.groups << TICK_BITS + 2) | (self.ticks << 1) | self.censored)
        places = np.flatnonzero(self.censored.take(order))
        rows, sizes = order.take(places), np.bincount(self.groups)
        own = self.groups.take(rows)
        counts = np.bincount(own, minlength=len(sizes)) + 1
        ends, ended = counts.cumsum(), np.arange(len(rows)) + own
        stops = np.empty(ends[-1], dtype=np.intp)
        stops[ended], stops[ends - 1] = places + 1, sizes.cumsum()
        spells = np.empty(len(order), dtype=np.intp)
        spells[order] = np.arange(len(stops)).repeat(np.diff(stops, prepend=0))
        return _Layout(rows, spells, ended, (ends - 1).take(own), (ends - counts).repeat(counts))

    @property
    def censorings(self) -> Ints:
        """The censored people's rows, by group and time."""
        return self._layout.censorings

    def after(self, values: Floats) -> Floats:
        """For each censoring, the sum of the people's values over those of its group who remain."""
        layout = self._layout
        running = np.bincount(layout.spells, values, len(layout.first)).astype(np.float64, copy=False)
        remaining = np.cumsum(running, out=running).take(layout.last)
        remaining -= running.take(layout.ended)
        return remaining

    def before(self, values: Floats) -> Floats:
        """For each person, the sum of the censorings' values over the earlier ones of their group."""
        layout = self._layout
        running = np.zeros(len(layout.first))
        running[1:][layout.ended] = values
        np.cumsum(running, out=running)
        running -= running.take(layout.first)
        return running.take(layout.spells)


class _Layout(NamedTuple):
    """Each group's censorings cut its time into spells, which are numbered through all groups."""

    censorings: Ints
    spells: Ints
    """For each person, the spell in which they left."""
    ended: Ints
    last: Ints
    """For each censoring, the spell that it ends, and the last of its group."""
    first: Ints
    """For each spell, the first of its group."""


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
        weights: Floats = self.drawn * np.exp(self.sets.before(np.log1p(self._own / self._remaining)))
        weights[self.sets.censorings] = 0.0
        return weights

    def with_term(self, influence: Floats) -> Floats:
        """u + w [1(censored) q(s) / B(s) - sum of c(t) q(t) / B(t) while at risk].

        q(t) and B(t) are the sums of u and of w over those who remain after t, and c is the hazard of
        censoring. This is the martingale term of Robins and Rotnitzky's influence function.
        """
        means = self.sets.after(influence)
        means /= self._remaining
        steps = self._hazard * means
        whole = self.sets.before(steps)
        whole *= self.drawn
        np.subtract(influence, whole, out=whole)
        means -= steps
        means *= self._own
        whole[self.sets.censorings] += means
        return whole

    def transposed(self, values: Floats) -> Floats:
        """A'v, for the linear map A of `with_term`, on influences that are 0 for the censored."""
        weighted = self.drawn * values
        own = weighted[self.sets.censorings]
        steps = (own - self._hazard * (own + self.sets.after(weighted))) / self._remaining
        return values + self.sets.before(steps)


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

    @property
    def df(self) -> int | None:
        return self.design.df

    @property
    def cluster_count(self) -> int | None:
        return self.design.cluster_count

    def unclustered(self) -> Self:
        return replace(self, design=self.design.unclustered())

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
        rows, values, loadings = zip(*blocks, strict=True)
        return _Blocks(self, rows, values).covariance(loadings)

    def saved_by_estimating_weights(
        self, blocks: Callable[[], Iterable[tuple[slice, Floats, Floats]]]
    ) -> Floats:
        design = self.design if self.rows is None else self.design.take(self.rows)
        return design.covariance(blocks()).diagonal() - self.covariance(blocks()).diagonal()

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

        @cache
        def by_slice() -> _Blocks:
            slices, classes = np.divmod(bins, shape[1])
            order = np.argsort(slices, kind="stable")
            parts = np.array([each * (classes == own) for each in (x, y) for own in range(shape[1])])
            rows = np.split(order, np.bincount(slices, minlength=shape[0]).cumsum()[:-1])
            return _Blocks(self, rows, [parts[:, own].T for own in rows])

        def variance(a: Floats, b: Floats) -> Floats:
            if len(a) <= 2 * shape[1]:
                pairs = zip(a, b, strict=True)
                return np.array([self.of(p.take(bins) * x + q.take(bins) * y) for p, q in pairs])
            loadings, blocks = np.concatenate([a, b], axis=2).transpose(1, 2, 0), by_slice()
            step = max(_MOST_VALUES_AT_ONCE // max(len(blocks.straddling), 1), 1)
            parts = (loadings[:, :, first : first + step] for first in range(0, len(a), step))
            return np.concatenate([blocks.covariance(list(part)).diagonal() for part in parts]).clip(min=0)

        return Binned(total(None), total(x), total(y), total(x * x), variance)


class _Blocks:
    """Many influences, each of which is in every block of rows a combination of a few columns.

    The censoring term is linear, and stays within a group. So for the groups that lie within one block it is
    found once for each column. Only the groups that straddle blocks need it for every influence.
    """

    def __init__(self, of: Censored, rows: Sequence[slice | Ints], values: Sequence[Floats]) -> None:
        curves, groups = of.curves, of.curves.sets.groups
        here = np.arange(len(groups)) if of.rows is None else of.rows
        people = [here[own] for own in rows]
        block = np.full(len(groups), -1)
        columns = np.zeros((max(own.shape[1] for own in values), len(groups)))
        for index, (own, given) in enumerate(zip(people, values, strict=True)):
            block[own], columns[: given.shape[1], own] = index, given.T
        one = np.zeros(groups.max() + 1, dtype=np.intp)
        one[groups] = block
        straddles = (np.bincount(groups, block != one[groups]) > 0)[groups]
        self.straddling = rest = np.flatnonzero(straddles)
        self._design, self._curves = of.design, curves
        if len(rest) < len(groups):
            self._curves = CensoringCurves(curves.sets.take(rest), curves.drawn[rest])
            for column in columns:
                np.copyto(column, curves.with_term(column), where=~straddles)
        self._within, self._across = [], []
        for own, given in zip(people, values, strict=True):
            inside, across = own[~straddles[own]], own[straddles[own]]
            self._within.append((inside, columns[: given.shape[1], inside].T))
            self._across.append((np.searchsorted(rest, across), columns[: given.shape[1], across]))

    def covariance(self, loadings: Sequence[Floats]) -> Floats:
        """Of the influences whose loadings these are, for each block."""
        blocks = [(*own, each) for own, each in zip(self._within, loadings, strict=True) if len(own[0])]
        if len(self.straddling):
            whole = np.zeros((loadings[0].shape[1], len(self.straddling)))
            for (places, columns), each in zip(self._across, loadings, strict=True):
                whole[:, places] = each.T @ columns
            for influence in whole:
                influence[:] = self._curves.with_term(influence)
            blocks.append((self.straddling, whole.T, np.eye(len(whole))))
        return self._design.covariance(blocks)
