"""Who is a case within a matched set, given how many are: the conditional distribution.

With r = exp(log-odds), each choice of m cases has the chance prod(r) / B, where B is the sum of that product
over all choices. Sets of the same size and number of cases are worked together, as members x sets.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable

_BATCH_ROWS = 16_000
_BATCH_STATES = 400_000
MOST_STATES = 20_000_000
"""People x cases in one set. The recursion holds several arrays of this size."""


class Batch(NamedTuple):
    """Sets of the same size and number of cases."""

    rows: Ints
    """Members x sets."""
    cases: int

    def law(self, log_odds: Floats) -> "SetLaw":
        return (OneCase if self.cases == 1 else SetLaw)(log_odds[self.rows], self.cases)


def batches_of(sets: Ints, outcome: Floats) -> list[Batch]:
    """Of the sets that have both cases and controls."""
    sizes, cases = np.bincount(sets), np.bincount(sets, outcome).astype(np.intp)
    order, starts = np.argsort(sets, kind="stable"), sizes.cumsum() - sizes
    shapes = np.where((cases > 0) & (cases < sizes), sizes * (len(sets) + 1) + cases, 0)
    batches = []
    for shape in np.unique(shapes[shapes > 0]).tolist():
        size, count = divmod(shape, len(sets) + 1)
        if size * count > MOST_STATES:
            raise NotComputable(
                f"A matched set has {size:,} people and {count:,} cases, which is too many for the exact"
                " likelihood. Groups this large do not need it: use CaseControl, with the groups as a term."
            )
        firsts, step = starts[shapes == shape], max(min(_BATCH_ROWS, _BATCH_STATES // count) // size, 1)
        batches += [
            Batch(order[np.arange(size)[:, None] + firsts[at : at + step]], count)
            for at in range(0, len(firsts), step)
        ]
    return batches


@dataclass(frozen=True)
class SetLaw:
    """By the recursion of Gail, Lubin and Rubinstein (1981), on the log scale so that nothing overflows.

    Members are taken in turn. A state is a member i and the number k of cases among it and those after it.
    """

    log_odds: Floats
    cases: int

    @property
    def log_total(self) -> Floats:
        """log B, by set."""
        total: Floats = self._log_totals[0, self.cases]
        return total

    @property
    def chances(self) -> Floats:
        """That each member is a case."""
        chances: Floats = (self._reached * self._if_reached).sum(axis=1)
        return chances

    def factors(self, values: Floats) -> Iterator[Floats]:
        """Blocks of A, where A'A is the covariance of the cases' sum of values (columns x members x sets).

        Each state adds the variance of the change that its member's outcome makes in the expected sum.
        """
        expected = np.zeros((len(values), self.cases + 1, values.shape[2]))
        for member in reversed(range(len(self.log_odds))):
            chance = self._if_reached[member]
            change = values[:, member, None] + expected[:, :-1] - expected[:, 1:]
            expected[:, 1:] += chance * change
            yield (change * np.sqrt(self._reached[member] * chance * (1 - chance))).reshape(len(values), -1).T

    def draw(self, which: int, draws: int, generator: np.random.Generator) -> Ints:
        """Cases x draws: members of one set. From member i, none before j is a case with chance B_j / B_i."""
        falling, start = -self._log_totals[:, :, which], np.zeros(draws, dtype=np.intp)
        drawn = np.empty((self.cases, draws), dtype=np.intp)
        for left in range(self.cases, 0, -1):
            target = falling[start, left] + generator.standard_exponential(draws)
            start = np.searchsorted(falling[:, left], target, side="right")
            drawn[left - 1] = start - 1
        return drawn

    @cached_property
    def _log_totals(self) -> Floats:
        """log B_i(k), where B_i(k) = B_i+1(k) + r_i B_i+1(k - 1)."""
        size, sets = self.log_odds.shape
        totals = np.full((size + 1, self.cases + 1, sets), -np.inf)
        totals[:, 0] = 0
        for left in range(1, self.cases + 1):
            terms = self.log_odds + totals[1:, left - 1]
            totals[:-1, left] = np.logaddexp.accumulate(terms[::-1])[::-1]
        return totals

    @cached_property
    def _if_reached(self) -> Floats:
        """In each state with k from 1, the chance that the member is a case."""
        totals = self._log_totals
        possible = np.where(np.isfinite(totals[:-1, 1:]), totals[:-1, 1:], 0.0)
        chances: Floats = np.exp(self.log_odds[:, None] + totals[1:, :-1] - possible).clip(max=1)
        return chances

    @cached_property
    def _reached(self) -> Floats:
        """The chance of each of those states."""
        reached = np.zeros_like(self._if_reached)
        reached[0, -1] = 1
        for member in range(len(reached) - 1):
            leaving = reached[member] * self._if_reached[member]
            reached[member + 1] = reached[member] - leaving
            reached[member + 1, :-1] += leaving[1:]
        return reached


class OneCase(SetLaw):
    """The closed form: each member's chance is r / sum(r)."""

    @property
    def log_total(self) -> Floats:
        highest = self.log_odds.max(axis=0)
        total: Floats = highest + np.log(np.exp(self.log_odds - highest).sum(axis=0))
        return total

    @cached_property
    def chances(self) -> Floats:
        chances: Floats = np.exp(self.log_odds - self.log_odds.max(axis=0))
        chances /= chances.sum(axis=0)
        return chances

    def factors(self, values: Floats) -> Iterator[Floats]:
        centred = values - np.einsum("cms,ms->cs", values, self.chances)[:, None]
        centred *= np.sqrt(self.chances)
        yield centred.reshape(len(values), -1).T
