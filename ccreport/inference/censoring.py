"""Inverse probability of censoring weights, and what estimating them adds to a variance."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from ccreport.arrays import Bools, Floats, Ints
from ccreport.inference.variance import Binned, Variance, slices_of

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
        # At a tie events come first.
        order = np.argsort((self.groups << TICK_BITS + 2) | (self.ticks << 1) | self.censored)
        censored, sizes = self.censored.take(order), np.bincount(self.groups)
        sizes = sizes[sizes > 0]
        firsts = sizes.cumsum() - sizes
        begins = np.append(True, censored[1:] > censored[:-1])
        begins[firsts] = True
        numbers = begins.cumsum() - 1
        spells = np.empty(len(order), dtype=np.intp)
        spells[order] = numbers
        first = numbers[firsts]
        counts = np.diff(first, append=numbers[-1] + 1)
        return _Layout(2 * spells + self.censored, first.repeat(counts), (first + counts).repeat(counts))

    def totals(self, values: Floats) -> Floats:
        """Of people's values in each spell: a row for those of known status, and one for the censored."""
        totals = np.zeros(2 * len(self._layout.first))
        np.add.at(totals, self._layout.exits, values)
        return totals.reshape(-1, 2).T

    def by_person(self, known: Floats, censored: Floats) -> Floats:
        """From each spell's value for those of known status, and for the censored."""
        return np.column_stack([known, censored]).take(self._layout.exits)

    def later(self, values: Floats) -> Floats:
        """For each spell, the sum over the later ones of its group."""
        running = _running(values)
        return running.take(self._layout.stop) - running[1:]

    def so_far(self, values: Floats) -> Floats:
        """The sum over each spell and the earlier ones of its group."""
        running = _running(values)
        return running[1:] - running.take(self._layout.first)


class _Layout(NamedTuple):
    """A spell is a run of censorings, and then of other exits. Spells are numbered through all groups.

    Censorings with no other exit between them give the same G, and the same term, as if they were tied.
    """

    exits: Ints
    """For each person, twice the spell in which they left, plus 1 if they were censored."""
    first: Ints
    stop: Ints
    """For each spell, the range of its group's spells."""


def _running(values: Floats) -> Floats:
    running = np.zeros(len(values) + 1)
    np.cumsum(values, out=running[1:])
    return running


@dataclass(frozen=True)
class CensoringCurves:
    """G, the Kaplan-Meier curve of censoring in each group, weighted by the design."""

    sets: RiskSets
    drawn: Floats
    """The design's weights, w."""

    def take(self, rows: Ints) -> "CensoringCurves":
        """The rows must make up whole groups."""
        return CensoringCurves(self.sets.take(rows), self.drawn[rows])

    @cached_property
    def _lost_and_remaining(self) -> tuple[Floats, Floats]:
        """In each spell, the weight censored, and B. If a resample leaves nobody, nobody's weight rises."""
        known, lost = self.sets.totals(self.drawn)
        remaining = known + self.sets.later(known + lost)
        return lost.copy(), np.where(remaining > 0, remaining, np.inf)

    @cached_property
    def _hazard(self) -> Floats:
        lost, remaining = self._lost_and_remaining
        return lost / (lost + remaining)

    def weights(self) -> Floats:
        """w / G(s-) for those of known status, and 0 for the censored."""
        lost, remaining = self._lost_and_remaining
        rise = np.exp(self.sets.so_far(np.log1p(lost / remaining)))
        return self.drawn * self.sets.by_person(rise, np.zeros(len(rise)))

    def with_term(self, influence: Floats) -> Floats:
        """u + w [1(censored) q(s) / B(s) - sum of c(t) q(t) / B(t) while at risk].

        q(t) and B(t) are the sums of u and of w over those who remain after t, and c is the hazard of
        censoring. This is the martingale term of Robins and Rotnitzky's influence function. An influence
        includes the person's weight, and so u is 0 for the censored.
        """
        whole = self._term(influence)
        whole += influence
        return whole

    def add_terms(self, influences: Floats) -> None:
        """`with_term` in place, for influences x people."""
        for influence in influences if influences.size else ():
            influence += self._term(influence)

    def _term(self, influence: Floats) -> Floats:
        known = self.sets.totals(influence)[0]
        means = (known + self.sets.later(known)) / self._lost_and_remaining[1]
        expected = self.sets.so_far(self._hazard * means)
        term = self.sets.by_person(-expected, means - expected)
        term *= self.drawn
        return term

    def transposed(self, values: Floats) -> Floats:
        """A'v, for the linear map A of `with_term`."""
        known, lost = self.sets.totals(self.drawn * values)
        at_risk = known + lost + self.sets.later(known + lost)
        steps = self.sets.so_far((lost - self._hazard * at_risk) / self._lost_and_remaining[1])
        return values + self.sets.by_person(steps, steps)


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

    def saved_by_estimating_weights(self, blocks: Iterable[tuple[slice, Floats, Floats]]) -> Floats:
        listed = list(blocks)
        return self._design_here.covariance(listed).diagonal() - self.covariance(listed).diagonal()

    @cached_property
    def _design_here(self) -> Variance:
        return self.design if self.rows is None else self.design.take(self.rows)

    def kernel(self, influence: Floats) -> Floats:
        columns = influence.reshape(len(influence), -1).T
        inner = self.design.kernel(np.column_stack([self.with_term(column) for column in columns]))
        whole = np.column_stack([self.curves.transposed(column) for column in inner.T])
        return (whole if self.rows is None else whole[self.rows]).reshape(influence.shape)

    def bootstrap(self, order: Ints, *, pooled: bool = False) -> Callable[[np.random.Generator, int], Floats]:
        return self._design_here.bootstrap(order, pooled=pooled)

    def binned(self, bins: Ints, shape: tuple[int, int], x: Floats, y: Floats) -> Binned:
        @cache
        def by_slice() -> _Blocks:
            rows, classes = zip(*slices_of(bins, shape), strict=True)
            pairs = zip(rows, classes, strict=True)
            return _Blocks(self, rows, [np.vstack([each * x[own], each * y[own]]).T for own, each in pairs])

        def variance(a: Floats, b: Floats) -> Floats:
            if len(a) <= 2 * shape[1]:
                pairs = zip(a, b, strict=True)
                return np.array([self.of(p.take(bins) * x + q.take(bins) * y) for p, q in pairs])
            loadings, blocks = np.concatenate([a, b], axis=2).transpose(1, 2, 0), by_slice()
            step = max(_MOST_VALUES_AT_ONCE // max(len(blocks.spread), 1), 1)
            parts = (loadings[:, :, first : first + step] for first in range(0, len(a), step))
            return np.concatenate([blocks.covariance(list(part)).diagonal() for part in parts]).clip(min=0)

        return Binned.of(bins, shape, x, y, variance)


class _Blocks:
    """Many influences, each of which is in every block of rows a combination of a few columns.

    The censoring term is linear, and stays within a group. So for the groups that lie within one block it is
    found once for each column, and for those within two neighbouring blocks once for each column of either.
    Only the groups that are spread wider need it for every influence.
    """

    def __init__(self, of: Censored, rows: Sequence[slice | Ints], values: Sequence[Floats]) -> None:
        curves, groups = of.curves, of.curves.sets.groups
        people = rows if of.rows is None else [of.rows[own] for own in rows]
        # Those who have no row here are in a block that is next to no other.
        block, columns = np.full(len(groups), -2, dtype=np.intp), np.zeros((values[0].shape[1], len(groups)))
        for index, (own, given) in enumerate(zip(people, values, strict=True)):
            block[own], columns[:, own] = index, given.T
        first, last = _first_and_last(groups, block)
        across = np.flatnonzero((last > first).take(groups))
        is_spread = (last > first + 1).take(groups[across])
        spread, bordering = across[is_spread], across[~is_spread]

        self.spread, places = _by_block(spread, block[spread], len(rows))
        self._spread_columns = [(own, columns[:, self.spread[own]]) for own in places]
        self._design, self._spread_curves = of.design, curves.take(self.spread)

        bordering, places = _by_block(bordering, first[groups[bordering]], len(rows))
        is_first = block[bordering] == first[groups[bordering]]
        sides = np.vstack([columns.take(bordering, axis=1) * side for side in (is_first, ~is_first)])
        curves.take(bordering).add_terms(sides)
        self._finished: list[tuple[slice | Ints, Floats, slice]] = [
            (bordering[own], sides[:, own].T, slice(index, index + 2))
            for index, own in enumerate(places)
            if own.start < own.stop
        ]
        """Rows, their columns with the term, and the blocks whose loadings these take."""
        if len(across) < len(groups):
            curves.add_terms(columns)
            columns[:, across] = 0.0
            self._finished += [
                (own, columns[:, own].T, slice(index, index + 1)) for index, own in enumerate(people)
            ]

    def covariance(self, loadings: Sequence[Floats]) -> Floats:
        """Of the influences whose loadings these are, for each block."""
        blocks = [(rows, values, np.vstack(loadings[among])) for rows, values, among in self._finished]
        if len(self.spread):
            whole = np.zeros((loadings[0].shape[1], len(self.spread)))
            for (places, columns), each in zip(self._spread_columns, loadings, strict=True):
                whole[:, places] = each.T @ columns
            self._spread_curves.add_terms(whole)
            blocks.append((self.spread, whole.T, np.eye(len(whole))))
        return self._design.covariance(blocks)


def _first_and_last(groups: Ints, block: Ints) -> tuple[Ints, Ints]:
    """Each group's first block, and its last. One person speaks for each run of like ones."""
    runs = np.flatnonzero(np.append(True, (groups[1:] != groups[:-1]) | (block[1:] != block[:-1])))
    groups, block = groups[runs], block[runs]
    first, last = np.full(groups.max() + 1, block.max()), np.full(groups.max() + 1, block.min())
    np.minimum.at(first, groups, block)
    np.maximum.at(last, groups, block)
    return first, last


def _by_block(rows: Ints, block: Ints, count: int) -> tuple[Ints, list[slice]]:
    """These rows in order of their block, and each block's places among them."""
    order = np.argsort(block, kind="stable")
    edges = np.searchsorted(block, np.arange(count + 1), sorter=order).tolist()
    return rows[order], list(map(slice, edges, edges[1:]))
