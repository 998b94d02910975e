"""Why a model has no fit: an extreme scale, collinearity or separation, and which columns are to blame."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ccreport.arrays import Bools, Floats, row_blocks, side_by_side
from ccreport.errors import InputError, quoted
from ccreport.formatting import INTERCEPT, counted
from ccreport.models.families import Predictor
from ccreport.models.likelihoods import Likelihood
from ccreport.models.solver import NoSolution, Solution, maximise, triangular_factor

_WIDEST_SCALE = 1e50
"""Within this factor of 1, a term's powers and its coefficient's variance are far from overflow."""
_ROWS_AT_A_TIME = 400
_DIAGNOSED_AT_ONCE = 20_000
_QUICK_ITERATIONS = 25
"""Nearly every fit that exists is found in these. After them, look for the reason before going on."""


def maximise_or_explain(likelihood: Likelihood, names: Sequence[str]) -> Solution:
    """The fit, or an `InputError` that names the terms to blame."""
    predictor, outcome = likelihood.predictor, likelihood.outcome
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            solution = maximise(
                likelihood, most_iterations=_QUICK_ITERATIONS if likelihood.is_newton else 500
            )
    except NoSolution:
        solution = None
    # A term's scale shows in its error, which spares an ordinary fit a reading of the matrix.
    errors = np.zeros(1) if solution is None else np.abs(solution.root).max(axis=1, initial=0)
    if errors.min() < _WIDEST_SCALE**-0.5 or errors.max() > _WIDEST_SCALE**0.5:
        _refuse_extreme_scales(predictor, names)
    # Constrained odds reach their floor where unconstrained ones would diverge, and hide the separation.
    if solution is not None and not solution.binding.size:
        return solution

    def diagnose(rows: slice) -> None:
        columns, compared = likelihood.comparisons(rows)
        refuse_collinearity(columns, names)
        if not likelihood.penalised:
            refuse_separation(columns, compared, names, likelihood.remedies)

    # Everyone is free of both faults if a few cases and controls are.
    few, is_sound = slice(None, None, 31), False
    if len(outcome) > _DIAGNOSED_AT_ONCE and np.ptp(outcome[few]):
        with suppress(InputError):
            diagnose(few)
            is_sound = True
    if not is_sound:
        diagnose(slice(None))
    try:
        return solution or maximise(likelihood, most_iterations=2_000)
    except NoSolution:
        raise InputError(
            "The fit did not converge, though the data are neither collinear nor separated. Look for extreme "
            "values, centre the predictors, or use fewer terms."
        ) from None


def _refuse_extreme_scales(predictor: Predictor, names: Sequence[str]) -> None:
    blocks, origin = row_blocks(len(predictor.matrix), predictor.size), np.zeros(predictor.size)
    sizes = np.max([np.abs(predictor.jacobian(origin, rows)).max(axis=0) for rows in blocks], axis=0)
    for name, size in zip(names, sizes, strict=True):
        if size and not 1 / _WIDEST_SCALE <= size <= _WIDEST_SCALE:
            raise InputError(
                f"The values of {name!r} are too {'small' if size < 1 else 'large'} to work with. Check them,"
                " or change their units to bring them nearer 1."
            )


def refuse_collinearity(matrix: Floats, names: Sequence[str]) -> None:
    """Name the first column that the earlier ones determine, and those that do."""
    rows, columns = matrix.shape
    if rows < columns:
        raise InputError(f"The model has {columns:,} coefficients but only {rows:,} rows. Use fewer terms.")
    lengths = np.linalg.norm(matrix, axis=0)
    if not lengths.all():
        empty = [name for name, length in zip(names, lengths, strict=True) if not length]
        raise InputError(
            f"The model is collinear: {quoted(empty)} is zero for everyone used. Remove the term, or merge "
            "the levels that nobody has."
        )
    triangle = triangular_factor(matrix[block] / lengths for block in row_blocks(rows, columns))
    dependent = np.flatnonzero(np.abs(triangle.diagonal()) < 1e-8)
    if not len(dependent):
        return
    last = int(dependent[0])
    shares = np.linalg.solve(triangle[:last, :last], triangle[:last, last])
    others = [names[column] for column in np.flatnonzero(np.abs(shares) > 1e-6).tolist()]
    how = "is the same for everyone used" if others == [INTERCEPT] else f"is determined by {quoted(others)}"
    more = (
        f" The same fault may affect {counted(len(dependent) - 1, 'later column')}."
        if len(dependent) > 1
        else ""
    )
    raise InputError(
        f"The model is collinear: {names[last]!r} {how}, so its effect cannot be estimated. "
        f"Remove it from the formula.{more}"
    )


def refuse_separation(
    matrix: Floats, outcome: Floats, names: Sequence[str], remedies: str = Likelihood.remedies
) -> None:
    """Name columns that predict some outcomes perfectly, if a linear programme proves that any do."""
    has_intercept = names[0] == INTERCEPT
    centre = matrix.mean(axis=0) * has_intercept
    centre[0] = 0
    signed = (matrix - centre) * (2 * outcome - 1)[:, None]
    signed /= np.abs(signed).max(axis=0)
    allowed = np.ones(len(names), dtype=bool)
    guilty: list[str] = []
    while len(guilty) < 8 and (found := _fewest_separating(signed, allowed, has_intercept)) is not None:
        found[0] &= not has_intercept
        if not found.any():
            break
        guilty += [names[column] for column in np.flatnonzero(found).tolist()]
        allowed &= ~found
    if guilty:
        raise InputError(
            f"The data show separation: {quoted(guilty)} can tell some or all cases from controls without "
            f"error, so the odds ratios have no finite estimate. {remedies}"
        )


def _fewest_separating(signed: Floats, allowed: Bools, has_intercept: bool) -> Bools | None:
    """A set of columns that separates, and stops doing so without any one of them."""
    direction = _separating_direction(signed, allowed)
    if direction is None:
        return None
    used = np.abs(direction) > 1e-9
    used[0] |= has_intercept
    for column in np.argsort(np.abs(direction))[-30:]:
        if used[column] and not (has_intercept and column == 0):
            used[column] = False
            used[column] = _separating_direction(signed, used) is None
    return used


def _separating_direction(signed: Floats, allowed: Bools) -> Floats | None:
    """The d of least absolute sum with every margin (signed @ d) at least 0, and their sum positive.

    Only the rows that earlier answers got wrong enter the programme, so it stays small.
    """
    from scipy.optimize import linprog

    if not allowed.any():
        return None
    total = signed.sum(axis=0)
    rows = np.arange(0, len(signed), len(signed) // _ROWS_AT_A_TIME + 1)
    bounds = [(0, None if free else 0) for free in np.tile(allowed, 2)]
    while True:
        margins = np.vstack([signed[rows], total])
        least = np.append(np.zeros(len(rows)), len(signed))
        answer = linprog(np.ones(len(bounds)), np.hstack([-margins, margins]), -least, bounds=bounds)
        if answer.x is None:
            return None
        direction: Floats = np.subtract(*np.split(answer.x, 2))
        margin = signed @ direction
        margin[rows] = 0
        wrong = np.flatnonzero(margin < -1e-9 * np.abs(direction).sum())
        if not len(wrong):
            return direction
        rows = np.append(rows, wrong[np.argsort(margin[wrong])[:_ROWS_AT_A_TIME]])


def independent_columns(candidates: Floats, given: Floats) -> Floats:
    """The candidates that neither `given` nor the earlier ones determine."""
    if not candidates.size:
        return candidates
    count = given.shape[1]
    # The triangle's columns have the lengths and angles of the tall ones.
    triangle = triangular_factor(
        side_by_side(given[rows], candidates[rows])
        for rows in row_blocks(len(given), count + candidates.shape[1])
    )[:, count:]
    products, lengths = triangle[count:].T @ triangle[count:], np.square(triangle).sum(axis=0)
    chosen = []
    for column, length in enumerate(lengths):
        if products[column, column] > 1e-9 * length:
            chosen.append(column)
            products = products - np.outer(products[column], products[column]) / products[column, column]
    return candidates if len(chosen) == len(lengths) else candidates[:, chosen]
