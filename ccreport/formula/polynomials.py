"""poly() and scale()."""

from functools import cache

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import InputError
from ccreport.formula import size
from ccreport.formula.encoding import damaged
from ccreport.formula.functions import Bound
from ccreport.formula.scope import Scope
from ccreport.formula.syntax import shown
from ccreport.formula.values import Basis


def scale(bound: Bound, x: Floats, scope: Scope) -> Floats:
    (center,) = bound.options.get("center", (True,))
    (spread,) = bound.options.get("scale", (True,))
    if center is True:
        (center,) = scope.parameter(bound.call, "center", 1, lambda: [x.mean()])
    centred: Floats = x - float(center)
    if spread is False:
        return centred
    if spread is True:
        (spread,) = scope.parameter(
            bound.call, "scale", 1, lambda: [np.sqrt(np.square(centred).sum() / max(len(x) - 1, 1))]
        )
    if spread == 0:
        raise InputError(f"{shown(bound.call)} divides by a spread of zero. Remove the term.")
    return centred / float(spread)


def poly(bound: Bound, x: Floats, scope: Scope) -> Basis:
    degree = int(bound.options.get("degree", (1,))[0])
    size.DEGREE.check(degree, shown(bound.call))
    if bound.options.get("raw", (False,))[0]:
        return Basis(degree, lambda index: x ** (index + 1))

    learned = cache(lambda: _recurrence(bound, x, degree))
    alpha = scope.parameter(bound.call, "alpha", degree, lambda: learned()[0])
    norm2 = scope.parameter(bound.call, "norm2", degree + 2, lambda: learned()[1])
    if (norm2 <= 0).any():
        raise damaged(f"the norms of {shown(bound.call)} are not positive")

    def column(index: int) -> Floats:
        previous, current = np.zeros_like(x), np.ones_like(x)
        for k in range(index + 1):
            previous, current = current, (x - alpha[k]) * current - norm2[k + 1] / norm2[k] * previous
        return current / float(np.sqrt(norm2[index + 2]))

    return Basis(degree, column)


def _recurrence(bound: Bound, x: Floats, degree: int) -> tuple[list[float], list[float]]:
    """The three-term recurrence of the polynomials that are orthogonal on x, in the form R keeps it."""
    if len(np.unique(x[:1000])) <= degree and len(np.unique(x)) <= degree:
        raise InputError(f"{shown(bound.call)} needs more than {degree} different values. Lower the degree.")
    mean = x.mean()
    centred = x - mean
    alpha, norm2 = [], [1.0, float(len(x))]
    previous, current = np.zeros_like(x), np.ones_like(x)
    for _ in range(degree):
        shift = (centred * current**2).sum() / norm2[-1]
        previous, current = current, (centred - shift) * current - norm2[-1] / norm2[-2] * previous
        alpha.append(shift + mean)
        norm2.append(np.square(current).sum())
        if norm2[-1] == 0:
            raise InputError(f"The values in {shown(bound.call)} are too small to work with. Rescale them.")
    return alpha, norm2
