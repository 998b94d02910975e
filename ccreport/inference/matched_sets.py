"""The variance, and a resample, where people were matched in sets."""

from typing import Self

import numpy as np

from ccreport.arrays import Ints
from ccreport.inference.clusters import Clustered


class OverSets(Clustered):
    """Each set is a cluster. The sets that have someone here are taken as a random sample.

    A conditional likelihood needs no allowance for clustering, so fits and tests are told of none.
    """

    @classmethod
    def of_sets(cls, sets: Ints) -> Self:
        places = np.cumsum(np.bincount(sets) > 0) - 1
        return cls.of_rows(places[sets], np.maximum(places[-1:] + 1, 2))

    def take(self, rows: Ints | slice) -> Self:
        return self.of_sets(self.clusters[rows])

    @property
    def df(self) -> None:  # type: ignore[override]
        return None

    @property
    def cluster_count(self) -> None:  # type: ignore[override]
        return None
