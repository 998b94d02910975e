"""The directions of each fit test."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real

import numpy as np

from ccreport.arrays import SAME_SCORE, Floats, Ints
from ccreport.errors import InputError, NotComputable
from ccreport.logistic import expit, logit
from ccreport.stats.fit.null import Null
from ccreport.stats.fit.scores import Directions
from ccreport.stats.smooth import sorted_quantiles

HINGE_SHARES = np.array([0.01, 0.025, 0.05, 0.1, 0.25, 0.5])
MOST_CUTS = 25


@dataclass(frozen=True)
class Grid:
    """Where the tail max-test cuts. It tries each lower tail, each upper tail, and each pair of them.

    Parameters
    ----------
    lower_shares, upper_shares
        The shares of the sample in each tail: 0.05 is the 5% with the lowest, or the highest, risks.
    lower_risks, upper_risks
        Population risks: a lower tail is at or below one, and an upper tail at or above.
    """

    _: KW_ONLY
    lower_shares: Sequence[float] = ()
    upper_shares: Sequence[float] = ()
    lower_risks: Sequence[float] = ()
    upper_risks: Sequence[float] = ()

    def __post_init__(self) -> None:
        for name in ("lower_shares", "upper_shares", "lower_risks", "upper_risks"):
            values = np.atleast_1d(getattr(self, name)).tolist()
            if not all(isinstance(value, Real) and 0 < float(value) < 1 for value in values):
                raise InputError(
                    f"The grid's {name.replace('_', ' ')} must lie between 0 and 1, not {values}."
                )
            object.__setattr__(self, name, tuple(sorted(set(values))))
        cuts = len(self.lower_shares) + len(self.lower_risks), len(self.upper_shares) + len(self.upper_risks)
        if not 0 < max(cuts) <= MOST_CUTS:
            raise InputError(f"A grid needs at least one cut, and at most {MOST_CUTS} on each side.")

    @classmethod
    def of(cls, grid: "int | Grid") -> "Grid":
        """The k x k grid has the shares 0, 1/(2k), ..., (k - 1)/(2k) on each side."""
        if isinstance(grid, Grid):
            return grid
        if not isinstance(grid, Integral) or not 2 <= grid <= MOST_CUTS:
            raise InputError(
                f"The grid must be 5 (coarse), 10 (fine), another size from 2 to {MOST_CUTS}, or a Grid; not"
                f" {grid!r}."
            )
        shares = [step / (2 * grid) for step in range(1, grid)]
        return cls(lower_shares=shares, upper_shares=shares)

    @property
    def has_risks(self) -> bool:
        return bool(self.lower_risks or self.upper_risks)


@dataclass(frozen=True)
class Tails:
    """Directions that each live in a lower tail, an upper tail or both."""

    directions: Directions
    lower_shares: Floats
    upper_shares: Floats
    lower_stops: Ints
    """Where each lower tail ends; 0 for none."""
    upper_starts: Ints
    """Where each upper tail starts; n for none."""
    lower_signs: Floats
    """-1 where a rise in the direction means fewer events in the lower tail."""


def squared_residuals(null: Null) -> Floats:
    """a = (1 - 2p) / (p (1 - p)), for which a (y - p) is the squared Pearson residual less 1."""
    odds = np.exp(null.plain_log_odds)
    return 1 / odds - odds


def everyone(function: Floats) -> Directions:
    return Directions(np.array([0, len(function)]), function[None], np.ones((1, 1, 1)))


def windmeijer(null: Null) -> Directions:
    return everyone(squared_residuals(null))


def spiegelhalter(null: Null) -> Directions:
    return everyone(1 - 2 * expit(null.plain_log_odds))


def stukel(null: Null) -> Directions:
    """The squared log-odds of the sample, on either side of 0."""
    log_odds = null.score + (null.derivative.fit.log_odds.mean() - null.score.mean())
    edges = np.array([0, np.searchsorted(log_odds, 0), len(log_odds)])
    return Directions(edges, np.square(log_odds)[None], np.eye(2)[:, :, None])


def quantile_groups(null: Null, groups: int) -> Directions:
    """An indicator for each group between the sample's quantiles, closed on the right."""
    edges = np.unique(np.append(0, _lower_stops(null.score, np.arange(1, groups + 1) / groups)))
    return Directions(edges, np.ones((1, len(null.score))), np.eye(len(edges) - 1)[:, :, None])


def tail_regions(null: Null, grid: Grid, score_shift: float = 0.0) -> Tails:
    """Squared residuals in each region of the grid. The population's log-odds are score + `score_shift`."""
    score, size = null.score, len(null.score)
    risk_stops = risk_starts = np.zeros(0, dtype=np.intp)
    if grid.has_risks:
        risk_stops = np.searchsorted(score, logit(grid.lower_risks) - score_shift + SAME_SCORE)
        risk_starts = np.searchsorted(score, logit(grid.upper_risks) - score_shift - SAME_SCORE)
    lower_shares, upper_shares = np.array(grid.lower_shares), np.array(grid.upper_shares)
    stops = np.concatenate([[0], _lower_stops(score, lower_shares), risk_stops])
    starts = np.concatenate([[size], _upper_starts(score, upper_shares), risk_starts])
    lower_shares = np.concatenate([[0], lower_shares, risk_stops / size])
    upper_shares = np.concatenate([[0], upper_shares, 1 - risk_starts / size])
    first_with: dict[tuple[int, int], tuple[int, int]] = {}
    for low, stop in enumerate(stops.tolist()):
        for high, start in enumerate(starts.tolist()):
            # Tails that meet cover everyone, wherever they meet.
            first_with.setdefault((stop, start) if stop < start else (size, size), (low, high))
    del first_with[0, size]
    if not first_with:
        raise NotComputable("Nobody lies in any of the tails asked for.")
    lows, highs = np.array(list(first_with.values())).T
    edges = np.unique(np.concatenate([stops, starts]))
    inside = (edges[:-1] < stops[lows, None]) | (edges[:-1] >= starts[highs, None])
    directions = Directions(edges, squared_residuals(null)[None], inside[:, :, None].astype(np.float64))
    return Tails(
        directions, lower_shares[lows], upper_shares[highs], stops[lows], starts[highs], np.ones(len(lows))
    )


def hinges(null: Null) -> Tails:
    """For each share f: (Q(f) - score)+, (score - Q(1 - f))+, their sum and their difference."""
    size = len(null.score)
    score = null.score - null.score[size // 2]
    low_knots, high_knots = sorted_quantiles(score, HINGE_SHARES), sorted_quantiles(score, 1 - HINGE_SHARES)
    stops, starts = np.searchsorted(score, low_knots), np.searchsorted(score, high_knots, side="right")
    edges = np.unique(np.concatenate([[0, size], stops, starts]))
    ones = np.ones(len(HINGE_SHARES))
    lower = (edges[:-1] < stops[:, None])[:, :, None] * np.column_stack([low_knots, -ones])[:, None]
    upper = (edges[:-1] >= starts[:, None])[:, :, None] * np.column_stack([-high_knots, ones])[:, None]
    low_signs, high_signs = np.array([[1, 0, 1, -1], [0, 1, 1, 1]], dtype=np.float64).repeat(
        len(ones), axis=1
    )
    share = np.tile(np.arange(len(ones)), 4)
    loadings = low_signs[:, None, None] * lower[share] + high_signs[:, None, None] * upper[share]
    has_low, has_high = (low_signs != 0) & (stops[share] > 0), (high_signs != 0) & (starts[share] < size)
    return Tails(
        Directions(edges, np.vstack([np.ones(size), score]), loadings),
        HINGE_SHARES[share] * has_low,
        HINGE_SHARES[share] * has_high,
        stops[share] * has_low,
        np.where(has_high, starts[share], size),
        low_signs,
    )


def _positions(size: int, shares: Floats) -> Floats:
    # Rounded, so that a quantile which falls on a person is not moved off them by the last digit.
    return np.round((size - 1) * shares, 6)


def _lower_stops(score: Floats, shares: Floats) -> Ints:
    """How many are at or below each type 7 quantile."""
    return np.searchsorted(
        score, score[np.floor(_positions(len(score), shares)).astype(np.intp)], side="right"
    )


def _upper_starts(score: Floats, shares: Floats) -> Ints:
    return np.searchsorted(score, score[np.ceil(_positions(len(score), 1 - shares)).astype(np.intp)])
