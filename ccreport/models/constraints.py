"""Steps that keep the additive family's odds positive."""

import numpy as np

from ccreport.arrays import Floats, Ints

SMALLEST_RELATIVE_ODDS = 1e-6
"""How near zero a constrained family's odds may go, relative to their mean."""


def nearest_feasible(score: Floats, constraints: Floats, root: Floats, slack: Floats) -> Floats:
    """The whitened step nearest to `score` that uses no more than each constraint's slack."""
    step, working = score, np.zeros(0, dtype=np.intp)
    for _ in range(200):
        left = slack + constraints @ (root @ step)
        worst = int(left.argmin())
        if left[worst] > -1e-3 * SMALLEST_RELATIVE_ODDS or worst in working:
            break
        from scipy.optimize import nnls

        working = np.append(working, worst)
        normals = constraints[working] @ root
        # Least-distance programming, by non-negative least squares (Lawson and Hanson, chapter 23).
        system = np.vstack([normals.T, -slack[working] - normals @ score])
        system /= np.linalg.norm(system, axis=0)
        target = np.eye(len(system))[-1]
        residual = system @ nnls(system, target)[0] - target
        step = score - residual[:-1] / residual[-1]
    return step


def at_floor(constraints: Floats, coefficients: Floats) -> Ints:
    return np.flatnonzero(1 + constraints @ coefficients < 10 * SMALLEST_RELATIVE_ODDS)


def along(root: Floats, normals: Floats) -> Floats:
    """The part of the root that moves along these constraints."""
    if not len(normals):
        return root
    normals = np.unique(normals, axis=0) @ root
    _, values, directions = np.linalg.svd(normals / np.linalg.norm(normals, axis=1, keepdims=True))
    kept: Floats = root @ directions[int((values > 1e-8).sum()) :].T
    return kept
