"""What scoring needs of genotypes, wherever they are kept, and the sum over dosages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints

Progress = Callable[[int], object]
BLOCK_VALUES = 2**17
"""So many doubles stay in the processor's cache."""


@dataclass(frozen=True)
class Terms:
    """The variants of a score that one file holds, in that file's order."""

    record: Ints
    allele: Ints
    """Which of the record's alleles is read."""
    swapped: Bools
    """The effect allele is the other one."""
    weight: Floats
    dominant: Bools
    recessive: Bools
    mean: Floats
    """What a missing call takes. NaN for the mean of the people here."""

    def recoded(self, copies: Floats, rows: slice) -> Floats:
        """In place, from variants x people of copies read to what each weight multiplies."""
        swapped, dominant, recessive = self.swapped[rows], self.dominant[rows], self.recessive[rows]
        copies[swapped] = 2 - copies[swapped]
        copies[dominant] = np.minimum(copies[dominant], 1)
        copies[recessive] = np.maximum(copies[recessive] - 1, 0)
        return copies


class Sums:
    """The scores so far, and what has been seen of each variant."""

    def __init__(self, people: int, terms: Terms) -> None:
        self.scores = np.zeros(people)
        self.uncalled = np.ones(people, dtype=bool)
        """Who has no call at any variant."""
        self.called = np.zeros(len(terms.record), dtype=np.intp)
        self.means = terms.mean.copy()

    def stand_ins(self, rows: slice, totals: Floats, called: Ints) -> Floats:
        """Each variant's mean dosage. One that nobody has a call for, and that has no kept mean, adds 0."""
        self.called[rows] = called
        means = self.means[rows]
        np.divide(totals, called, out=means, where=np.isnan(means) & (called > 0))
        return np.where(np.isnan(means), 0.0, means)


class Calls(ABC):
    """The genotypes of one file or table."""

    size: int
    """How many people."""

    @abstractmethod
    def variants(self) -> Iterator[pd.DataFrame]:
        """In batches: record, allele, id, chromosome, position, counted and other.

        Text that is not known is empty, and such a position is 0.
        """

    @abstractmethod
    def sums(self, terms: Terms, progress: Progress) -> Sums: ...


def sum_dosages(people: int, terms: Terms, read: Callable[[slice], Floats], progress: Progress) -> Sums:
    """`read` gives variants x people of copies, negative for a missing call."""
    sums, step = Sums(people, terms), max(BLOCK_VALUES // people, 1)
    for start in range(0, len(terms.record), step):
        rows = slice(start, start + step)
        copies = read(rows)
        missing = copies < 0
        variant, person = np.divmod(np.flatnonzero(missing), people)
        dosages = terms.recoded(copies, rows)
        dosages[variant, person] = 0.0
        called = people - np.bincount(variant, minlength=len(dosages))
        dosages[variant, person] = sums.stand_ins(rows, dosages.sum(axis=1), called)[variant]
        sums.scores += np.dot(terms.weight[rows], dosages)
        sums.uncalled &= missing.all(axis=0)
        progress(len(dosages))
    return sums
