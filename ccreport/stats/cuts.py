"""The places where a ranking of people may be cut.

Every table and curve draws on one set, so that no two of them differ by fewer than five people.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable

import numpy as np

from ccreport.arrays import Ints
from ccreport.disclosure import FEWEST_SHOWN, is_few


class Cuts:
    """Positions in order of rising risk: the two ends, and others taken first come, first served."""

    def __init__(self, size: int, taken: Iterable[int] = ()) -> None:
        self._taken = sorted({0, size, *taken})
        self._asked: list[int] = []
        self._rivals: list[tuple[Cuts, Ints]] = []

    @property
    def positions(self) -> Ints:
        return np.array(self._taken)

    def add(self, position: int) -> bool:
        """Whether this is one of the cuts, now that it has been taken if there was room."""
        if near := _near(self._taken, position):
            return position in near
        if self.crowds_asked(position) or any(_crowds(position, *rival) for rival in self._rivals):
            return False
        insort(self._taken, position)
        return True

    def add_all(self, positions: Ints) -> None:
        for position in positions.tolist():
            self.add(position)

    def at_or_near(self, position: int) -> int:
        """This position if there is room for it, or else the nearest cut."""
        self.add(position)
        return min(self._taken, key=lambda taken: abs(taken - position))

    def keep_clear_of(self, asked: Ints) -> None:
        """The user's own thresholds, which are reported wherever they fall."""
        self._asked = sorted([*self._asked, *asked.tolist()])

    def crowds_asked(self, position: int) -> bool:
        return any(asked != position for asked in _near(self._asked, position))

    def keep_clear_of_rival(self, rival: "Cuts", ranks: Ints) -> None:
        """Another model's cuts. `ranks` are that model's positions of these people, in this order."""
        self._rivals.append((rival, ranks))


def _near(rising: list[int], position: int) -> list[int]:
    return rising[
        bisect_right(rising, position - FEWEST_SHOWN) : bisect_left(rising, position + FEWEST_SHOWN)
    ]


def _crowds(position: int, rival: Cuts, ranks: Ints) -> bool:
    """Whether those below this position are, but for a few, those below one of the rival's cuts."""
    return any(
        is_few(position + cut - 2 * int(np.count_nonzero(ranks[:position] < cut)))
        for cut in _near(rival._taken, position) + _near(rival._asked, position)
    )
