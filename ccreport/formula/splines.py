"""bs() and ns(), with the same columns as R's splines package.

A basis is held as one polynomial for each column and interval, so that extrapolation is no special case.
scipy.interpolate would cost more to import than most fits take.
"""

from functools import cache

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import InputError
from ccreport.formula import size
from ccreport.formula.functions import Bound
from ccreport.formula.scope import Mode, Scope
from ccreport.formula.syntax import shown
from ccreport.formula.values import Basis


def bs(bound: Bound, x: Floats, scope: Scope) -> Basis:
    degree = int(bound.options.get("degree", (3,))[0])
    size.DEGREE.check(degree, shown(bound.call))
    (intercept,) = bound.options.get("intercept", (False,))
    knots = _knots(bound, x, scope, degree, least_df=degree + intercept)
    low, high = knots[0], knots[-1]
    if not scope.extrapolate:
        scope.require(
            bound.call,
            (x >= low) & (x <= high),
            f"is defined from {low:.15g} to {high:.15g}, but meets a value beyond that",
            "Widen Boundary.knots."
            if scope.mode is Mode.LEARN
            else "Remove those rows, or ask to extrapolate. A model with ns() continues in a straight line.",
        )
    origins = np.unique(knots)[:-1]
    pieces = np.array([_polynomials(knots, degree, origin) for origin in origins])
    return _piecewise(x, origins, pieces[:, 0 if intercept else 1 :])


def ns(bound: Bound, x: Floats, scope: Scope) -> Basis:
    (intercept,) = bound.options.get("intercept", (False,))
    knots = _knots(bound, x, scope, 3, least_df=1 + intercept)
    origins = np.concatenate([knots[:1], np.unique(knots)])
    pieces = np.array([_polynomials(knots, 3, origin) for origin in origins])[:, 0 if intercept else 1 :]
    natural = _null_space(pieces[[0, -1], :, 2].T)
    pieces[[0, -1], :, 2:] = 0  # straight beyond each boundary
    return _piecewise(x, origins, np.einsum("pbk,bc->pck", pieces, natural))


def _knots(bound: Bound, x: Floats, scope: Scope, degree: int, least_df: int) -> Floats:
    """All the knots in order, with each boundary repeated degree + 1 times."""
    call, options = bound.call, bound.options
    if "Boundary.knots" in options:
        low, high = sorted(options["Boundary.knots"])
    else:
        low, high = scope.parameter(call, "boundary", 2, lambda: [x.min(), x.max()])
    inner = np.array(options.get("knots", ()), dtype=np.float64)
    count = int(options["df"][0]) - least_df if "df" in options else len(inner)
    size.KNOTS.check(count, shown(call))
    if count < 0:
        raise InputError(f"In {shown(call)}, 'df' must be at least {least_df}.")

    def quantiles() -> Floats:
        inside = x[(x >= low) & (x <= high)]
        if not len(inside):
            raise InputError(f"No value lies within the boundary of {shown(call)}. Correct Boundary.knots.")
        return np.asarray(np.quantile(inside, np.linspace(0, 1, count + 2)[1:-1]), dtype=np.float64)

    if count > len(inner):
        inner = scope.parameter(call, "knots", count, quantiles)
    if not low < high:
        raise InputError(f"{shown(call)} needs values that vary. Remove the term.")
    if ((inner <= low) | (inner >= high)).any():
        # R's columns are then degenerate, and differ between its versions.
        raise InputError(
            f"The knots of {shown(call)}, {', '.join(f'{knot:g}' for knot in inner)}, must lie strictly "
            f"between {low:g} and {high:g}. Give knots that do, or lower 'df' if many values are tied."
        )
    return np.concatenate([[low] * (degree + 1), np.sort(inner), [high] * (degree + 1)])


def _polynomials(knots: Floats, degree: int, origin: float) -> Floats:
    """Each B-spline's coefficients of the powers of (x - origin), by the Cox-de Boor recursion.

    They hold on the interval that starts at `origin`, or on the last one if `origin` is the upper boundary.
    """
    interval = min(int(np.searchsorted(knots, origin, side="right")) - 1, len(knots) - degree - 2)
    splines = np.zeros((len(knots) - 1, degree + 1))
    splines[interval, 0] = 1
    for order in range(1, degree + 1):
        start, end = knots[:-order, None], knots[order:, None]
        scaled = np.divide(splines, end - start, out=np.zeros_like(splines), where=end > start)
        times_x = np.roll(scaled, 1, axis=1)
        splines = ((origin - start) * scaled + times_x)[:-1] + ((end - origin) * scaled - times_x)[1:]
    return splines


def _null_space(constraints: Floats) -> Floats:
    """The directions orthogonal to both constraints, with the signs that R's QR decomposition gives.

    Written out because a saved model's columns must not depend on the linear algebra library.
    """
    rotation = np.eye(len(constraints))
    for step in range(2):
        mirror = (rotation.T * constraints[:, step]).sum(axis=1)
        mirror[:step] = 0
        mirror /= np.sqrt(np.square(mirror).sum()) * (-1 if mirror[step] < 0 else 1)
        mirror[step] += 1
        rotation -= np.outer((rotation * mirror).sum(axis=1), mirror) / mirror[step]
    return rotation[:, 2:]


def _piecewise(x: Floats, origins: Floats, pieces: Floats) -> Basis:
    """`pieces` is indexed by interval, column and power. The outer intervals have no end."""

    @cache
    def located() -> tuple[Ints, Floats]:
        interval = np.searchsorted(origins[1:], x, side="right")
        return interval, x - origins[interval]

    def column(index: int) -> Floats:
        interval, distance = located()
        highest, *lower = pieces[:, index].T[::-1]
        result: Floats = highest.take(interval)
        for coefficients in lower:
            result *= distance
            result += coefficients.take(interval)
        return result

    return Basis(pieces.shape[1], column)
