"""What was seen of people under follow-up, as of a horizon, and the weights that make up for censoring."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ccreport.arrays import Bools, Floats, Ints
from ccreport.errors import InputError, NotComputable
from ccreport.formatting import counted
from ccreport.inference.censoring import HORIZON, Censored, CensoringCurves, RiskSets
from ccreport.inference.observed import Observed
from ccreport.inference.sampling import Sampling
from ccreport.outcomes.status import CENSORED, EVENT

FEWEST_FOLLOWED = 10
"""To the horizon: in the whole sample, and in each share of it."""
_ENOUGH_FOLLOWED = 20


def in_ticks(time: Floats, horizon: float) -> Floats:
    """Any time beyond twice the horizon counts as that."""
    ticks: Floats = np.minimum(time, 2 * horizon)
    ticks *= HORIZON / horizon
    return np.rint(ticks, out=ticks)


@dataclass(frozen=True, kw_only=True)
class FollowUp(Observed):
    """`indicator` is 1 for the event at or before the horizon, and 0 for all others, even the censored."""

    exit: Floats
    entry: Floats | None
    """Both are on the user's own time scale. The horizon counts from entry."""
    status: Floats
    """At exit: `CENSORED`, `EVENT` or `COMPETING`."""
    horizon: float
    censored_labels: tuple[str, ...] = ()
    competing_labels: tuple[str, ...] = ()
    """What the data call those statuses."""
    pooled: bool = False
    """One curve of censoring serves each level, and not one for each share of it."""
    levels: Ints | None = None
    level_names: tuple[str, ...] = ()
    """Of `censoring_by`, as column=level."""
    score: Floats | None = None
    """What the shares are of, if not of risk."""
    _last: list[tuple[Floats, RiskSets]] = field(default_factory=list, init=False, repr=False, compare=False)

    def take(self, rows: Ints | Bools) -> "FollowUp":
        arrays = ("indicator", "exit", "entry", "status", "levels", "score")
        return replace(self, **{name: own[rows] for name in arrays if (own := vars(self)[name]) is not None})

    @property
    def time(self) -> Floats:
        return self.exit if self.entry is None else self.exit - self.entry

    @property
    def sampled_on(self) -> Floats:
        return np.where(np.isnan(self.status), np.nan, self.status == EVENT)

    @property
    def expects_of_everyone(self) -> bool:
        return self.pooled

    @property
    def tie_breakers(self) -> tuple[Floats | Ints, ...]:
        return tuple(each for each in (self.levels, self.score, self.status, self.time) if each is not None)

    @cached_property
    def ticks(self) -> Ints:
        ticks = in_ticks(self.time, self.horizon).astype(np.intp)
        return np.minimum(ticks, HORIZON, out=ticks)

    @cached_property
    def followed(self) -> Bools:
        """To the horizon."""
        followed: Bools = self.ticks == HORIZON
        return followed

    @cached_property
    def censored(self) -> Bools:
        """Before the horizon."""
        censored: Bools = (self.status == CENSORED) & ~self.followed
        return censored

    def describe(self) -> str:
        events = counted(int(self.indicator.sum()), "event")
        return f"{counted(len(self.exit), 'person', 'people')} with {events} by time {self.horizon:g}"

    def require_enough(self) -> None:
        time, followed, horizon = self.time, int(self.followed.sum()), f"the horizon, {self.horizon:g}"
        units = "Check that the horizon is in the units of the times"
        if not self.indicator.any() and (events := time[self.status == EVENT]).size:
            raise InputError(
                f"Nobody had the event by {horizon}: the first was at {events.min():g}. {units}, and that"
                " these are lengths of follow-up. For dates or ages, write Surv(entry, exit, status)."
            )
        if len(time) and not followed:
            raise InputError(
                f"Nobody was followed to {horizon}: follow-up ends at {time.max():g}. {units}, or choose an"
                " earlier one."
            )
        if self.censored.any() and followed < FEWEST_FOLLOWED:
            raise InputError(
                f"Only {counted(followed, 'person was', 'people were')} followed to {horizon}, and"
                f" {FEWEST_FOLLOWED} are needed to stand for those who were censored. Choose an earlier one"
                + (f", at most {np.sort(time)[-FEWEST_FOLLOWED]:g}." if len(time) >= FEWEST_FOLLOWED else ".")
            )
        try:
            self._require_someone_followed()
        except NotComputable as reason:
            raise InputError(
                f"{reason} Merge that level with another, or choose an earlier horizon."
            ) from None

    def notes(self) -> list[str]:
        notes, followed = [], int(self.followed.sum())
        if self.censored.any() and followed < _ENOUGH_FOLLOWED:
            notes.append(
                f"Only {followed} people were followed to the horizon, and they stand for many. With under"
                f" {_ENOUGH_FOLLOWED}, intervals are too narrow. An earlier horizon would be safer."
            )
        if 2 * np.count_nonzero(self.time > 100 * self.horizon) > len(self.exit):
            notes.append(
                f"Most people were followed for over 100 times the horizon, {self.horizon:g}. Check that it"
                " is in the units of the times."
            )
        return notes

    def caveat(self) -> str | None:
        if self.censored.any() and self.followed.sum() < FEWEST_FOLLOWED:
            return f"Under {FEWEST_FOLLOWED} were followed to the horizon, so the interval may be too narrow."
        return None

    def _require_someone_followed(self) -> None:
        if self.levels is None and self.followed.any():
            return
        levels = np.zeros(len(self.exit), dtype=np.intp) if self.levels is None else self.levels
        lost = (np.bincount(levels, self.censored) > 0) & (np.bincount(levels, self.followed) == 0)
        if lost.any():
            who = "here" if self.levels is None else f"with {self.level_names[lost.argmax()]}"
            raise NotComputable(f"Nobody {who} was followed to the horizon, so their risk is unknown.")

    def risk_sets(self, risk: Floats) -> RiskSets:
        """Every resample asks for the same ones, so the last are kept."""
        if not self._last or self._last[0][0] is not risk:
            self._require_someone_followed()
            groups = self._groups(risk if self.score is None else self.score)
            self._last[:] = [(risk, RiskSets(groups, self.ticks, self.censored))]
        return self._last[0][1]

    def _groups(self, score: Floats) -> Ints:
        if self.pooled:
            return np.zeros(len(score), dtype=np.intp) if self.levels is None else self.levels
        if self.levels is None:
            return equal_shares(score, self.followed)
        groups, order = np.empty(len(score), dtype=np.intp), np.argsort(self.levels, kind="stable")
        first = 0
        for rows in np.split(order, np.flatnonzero(np.diff(self.levels[order])) + 1):
            groups[rows] = first + equal_shares(score[rows], self.followed[rows])
            first = int(groups[rows].max()) + 1
        return groups

    def weigh(self, sampling: Sampling, risk: Floats) -> Sampling:
        if not self.censored.any() and (
            not sampling.outcome_dependent or np.array_equal(self.sampled_on, self.indicator)
        ):
            return sampling
        curves = CensoringCurves(self.risk_sets(risk), sampling.weights)
        weights, offset = curves.weights(), 0.0
        cases, drawn = float(self.indicator.sum()), float(sampling.weights @ self.indicator)
        rest = float(sampling.weights.sum()) - drawn
        if sampling.outcome_dependent and drawn > 0 and rest > 0 and cases < len(weights):
            offset = float(np.log(rest / (len(weights) - cases) * cases / drawn))
        leftover = weights * (1 + np.expm1(offset) * self.indicator) if offset else weights
        return replace(
            sampling,
            weights=weights,
            variance=Censored.around(sampling.variance, curves),
            offset=offset,
            # A declared prevalence is of ever having the event, which is not the rate by the horizon.
            prevalence=None,
            leftover_weights=leftover / leftover.mean(),
        )


def equal_shares(score: Floats, followed: Bools) -> Ints:
    """Each person's share, among equal shares of the sample that each have ten people `followed`.

    Their number starts at a tenth of those people, and falls by a tenth until all have. Of K shares of n
    people, share k starts at position floor(k n / K), or at the first score that is tied with the one there.

    >>> np.bincount(equal_shares(np.arange(90.0), np.arange(90) % 3 == 0)).tolist()
    [30, 30, 30]
    """
    size, order = len(score), None if (score[1:] >= score[:-1]).all() else np.argsort(score)
    rising, before = (score, followed) if order is None else (score[order], followed[order])
    running = np.append(0, before.cumsum())
    count = max(int(running[-1]) // FEWEST_FOLLOWED, 1)
    while True:
        starts = np.searchsorted(rising, rising[np.arange(count) * size // count])
        edges = np.append(starts[np.diff(starts, prepend=-1) > 0], size)
        if count == 1 or np.diff(running[edges]).min() >= FEWEST_FOLLOWED:
            break
        count = count * 9 // 10
    shares = np.arange(len(edges) - 1).repeat(np.diff(edges))
    if order is not None:
        shares[order] = shares.copy()
    return shares
