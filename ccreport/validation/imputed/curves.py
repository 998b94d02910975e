"""The figures' curves, pooled at the points of the first copy's."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from ccreport.arrays import Floats
from ccreport.disclosure import all_rounded, rounded
from ccreport.inference.intervals import LOG, LOGIT, Scale, critical_value
from ccreport.inference.pooling import rubin
from ccreport.logistic import Z_95, expit, logit
from ccreport.result import Curve, Curves, Histogram, Incidence, RiskGroup, Row
from ccreport.validation.curves import curve
from ccreport.validation.imputed.rows import pooled_estimate

Part = TypeVar("Part")


def pooled_curves(copies: Sequence[Curves]) -> Curves:
    """What some copy lacks is left out. The tests' regions and further charts are not pooled here."""
    tails = [{tail.label: tail for tail in each.tails} for each in copies]
    return Curves(
        calibration=_if_in_all(_calibration, [each.calibration for each in copies]),
        groups=_one_by_one(_group, [each.groups for each in copies]),
        tails=[
            _group([each[label] for each in tails])
            for label in tails[0]
            if all(label in each for each in tails)
        ],
        histogram=_if_in_all(_histogram, [each.histogram for each in copies]),
        cumulative=_if_in_all(_line, [each.cumulative for each in copies]),
        roc=_one_by_one(_roc, [each.roc for each in copies]),
        decision=_one_by_one(_line, [each.decision for each in copies]),
        incidence=_one_by_one(_incidence, [each.incidence for each in copies]),
    )


def _if_in_all(pooled: Callable[[Sequence[Part]], Part], parts: Sequence[Part | None]) -> Part | None:
    present = [part for part in parts if part is not None]
    return pooled(present) if len(present) == len(parts) else None


def _one_by_one(pooled: Callable[[Sequence[Part]], Part], lists: Sequence[Sequence[Part]]) -> list[Part]:
    return [pooled(parts) for parts in zip(*lists, strict=True)] if len(set(map(len, lists))) == 1 else []


def _line(lines: Sequence[Curve]) -> Curve:
    """Over the range that all share. A band's own multiple is taken into its variance."""
    first = lines[0]
    if not all(line.x for line in lines):
        return Curve(label=first.label, x=[], y=[])
    x = np.array(first.x)
    x = x[(x >= max(line.x[0] for line in lines) - 1e-9) & (x <= min(line.x[-1] for line in lines) + 1e-9)]

    def series(name: str) -> Floats:
        return np.array([np.interp(x, line.x, np.array(getattr(line, name), np.float64)) for line in lines])

    y = series("y")
    if not all(line.lower for line in lines):
        return curve(x, y.mean(axis=0), label=first.label)
    variances = np.square((series("upper") - series("lower")) / (2 * Z_95))
    points = [rubin(*pair) for pair in zip(y.T, variances.T, strict=True)]
    middle = np.array([point.value for point in points])
    margin = np.array([critical_value(point.df) * point.std_error for point in points])
    return curve(x, middle, middle - margin, middle + margin, first.label)


def _calibration(lines: Sequence[Curve]) -> Curve:
    def mapped(line: Curve, function: Callable[[Floats], Floats]) -> Curve:
        series = line.x, line.y, line.lower, line.upper
        x, y, lower, upper = (function(np.array(each, np.float64)) for each in series)
        return curve(x, y, lower, upper)

    pooled = _line([mapped(line, lambda risks: logit(risks.clip(1e-12, 1 - 5e-4))) for line in lines])
    return mapped(pooled, lambda log_odds: all_rounded(expit(log_odds)))


def _roc(lines: Sequence[Curve]) -> Curve:
    """Averaged along x + y, which rises even where the curve is vertical."""
    points = [np.array([line.x, line.y], np.float64) for line in lines]
    points = [each[:, np.argsort(each.sum(axis=0))] for each in points]
    along = np.array([lines[0].x, lines[0].y], np.float64).sum(axis=0)
    x, y = np.mean([[np.interp(along, each.sum(axis=0), axis) for axis in each] for each in points], axis=0)
    return curve(x, y, label=lines[0].label)


def _histogram(copies: Sequence[Histogram]) -> Histogram:
    edges = [*copies[0].edges[:-1], max(each.edges[-1] for each in copies)]

    def shares(name: str) -> list[float]:
        below = [np.interp(edges, each.edges, np.cumsum([0, *getattr(each, name)])) for each in copies]
        return list(np.diff(np.mean(below, axis=0)).tolist())

    return Histogram(
        edges=edges, cases=shares("cases"), controls=shares("controls"), population=shares("population")
    )


def _mean(parts: Sequence[object], name: str) -> float:
    return fmean(getattr(part, name) for part in parts)


def _extent(parts: Sequence[RiskGroup | Incidence]) -> dict[str, float | None]:
    limits = {
        name: None if any(getattr(part, name) is None for part in parts) else rounded(_mean(parts, name))
        for name in ("lowest_risk", "highest_risk")
    }
    return limits | {name: _mean(parts, name) for name in ("population_share", "expected")}


def _group(groups: Sequence[RiskGroup]) -> RiskGroup:
    def with_limits(name: str, scale: Scale) -> dict[str, float | None]:
        names = name, f"{name}_lower", f"{name}_upper"
        cells = [[getattr(group, each) for each in names] for group in groups]
        if any(cell[0] is None for cell in cells):
            return dict.fromkeys(names)
        found = pooled_estimate([_as_row(scale, *cell) for cell in cells], scale)
        return dict(zip(names, (found.estimate, found.lower, found.upper), strict=True))

    return replace(
        groups[0],
        people=round(_mean(groups, "people")),
        cases=round(_mean(groups, "cases")),
        **_extent(groups),
        **with_limits("observed", LOGIT),
        **with_limits("ratio", LOG),
    )


def _as_row(scale: Scale, value: float, lower: float | None, upper: float | None) -> Row:
    """With the standard error that its interval implies."""
    error = None
    if lower is not None and upper is not None and all(map(scale.has_link_at, (value, lower, upper))):
        error = (scale.linked(upper) - scale.linked(lower)) / (2 * Z_95 * scale.slope(value))
    return Row(statistic="", estimate=value, lower=lower, upper=upper, std_error=error)


def _incidence(groups: Sequence[Incidence]) -> Incidence:
    counts = zip(*(group.at_risk for group in groups), strict=True)
    return replace(
        groups[0],
        **_extent(groups),
        observed=_line([group.observed for group in groups]),
        at_risk=[None if None in each else round(fmean(each)) for each in counts],
    )
