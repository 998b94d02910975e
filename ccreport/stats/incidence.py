"""Observed cumulative incidence up to the horizon, and the numbers at risk, in a slice of the population."""

import numpy as np

from ccreport.arrays import Bools, Floats, Ints
from ccreport.disclosure import is_few
from ccreport.inference.censoring import HORIZON
from ccreport.outcomes import FollowUp

CURVE_STEPS, AT_RISK_STEPS = 40, 5
"""Even steps of time, so that neither shows anyone's own."""


def even_times(horizon: float, steps: int) -> Floats:
    return horizon * np.arange(steps + 1) / steps


def _in_even_ticks(steps: int) -> Floats:
    return np.rint(even_times(HORIZON, steps))


def cumulative_incidence(people: FollowUp, weights: Floats) -> tuple[Floats, Floats]:
    """Times, and the weighted share who had the event by each. No step between them is of a few events."""
    events = people.indicator == 1
    step = np.searchsorted(_in_even_ticks(CURVE_STEPS), people.ticks[events]).clip(min=1)
    counts, totals = (np.bincount(step, each, CURVE_STEPS + 1).cumsum() for each in (None, weights[events]))
    shown = _apart(counts)
    return even_times(people.horizon, CURVE_STEPS)[shown], totals[shown] / weights.sum()


def numbers_at_risk(people: FollowUp) -> list[int | None]:
    """Those still followed and free of any event, just before each time. None would set a few apart."""
    step = np.searchsorted(_in_even_ticks(AT_RISK_STEPS), people.ticks, side="right") - 1
    counts = np.bincount(step, minlength=AT_RISK_STEPS + 1)[::-1].cumsum()[::-1]
    shown = _apart(np.append(counts, 0))[:-1]
    return [count if is_shown else None for count, is_shown in zip(counts.tolist(), shown, strict=True)]


def _apart(running: Ints | Floats) -> Bools:
    """Which of these running counts may be shown with the first and the last."""
    shown, last = np.ones(len(running), dtype=bool), running[0]
    for index, count in enumerate(running[1:-1].tolist(), start=1):
        shown[index] = not (is_few(abs(count - last)) or is_few(abs(running[-1] - count)))
        last = count if shown[index] else last
    return shown
