"""A model from R in the core's own formula language, so that it needs R no longer."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from ccreport.errors import InputError, quoted
from ccreport.formula import learn, parse
from ccreport.models.equation import Equation
from ccreport.models.fitting import Origin
from ccreport.models.model_file import ModelFile
from ccreport.r.objects.matrix import left_side, r_encoding


def portable(stored: ModelFile, origin: Origin | None, purpose: str) -> tuple[ModelFile, Origin | None]:
    """Refused unless the core's reading of the formula gives R's very matrix. Other models pass through."""
    if (encoding := r_encoding(stored)) is None:
        return stored, origin
    in_r, matrix, rows = stored.equation, encoding.matrix, encoding.rows
    opening = f"{purpose} needs a formula that ccreport can read without R, and {in_r.name!r} is not one."
    if matrix.fit.renumbered:
        raise InputError(
            f"R fitted the codes of {quoted(matrix.fit.renumbered)}, whose value labels are other numbers. A "
            "file is read by its labels. Give the column as the plain numbers that you mean, and fit again."
        )
    try:
        left = left_side(matrix.response, matrix.has_follow_up)
        formula = parse(f"{left} ~ {matrix.fit.right_side}", matrix.table.columns)
        cohorts = [in_r.cohorts.column] if in_r.cohorts else []
        frame = matrix.table.select([*formula.variables, *cohorts]).take(rows).reset_index(drop=True)
        equation = Equation(
            encoding=learn(formula, frame), family=in_r.family, cohorts=in_r.cohorts, codes=in_r.codes
        )
        ours = equation.predictor(frame, rows)
    except InputError as error:
        raise InputError(f"{opening} {error}") from None
    theirs = in_r.predictor(in_r.read(matrix.table).frame.take(rows).reset_index(drop=True), rows)
    probe = np.full(ours.size, 1e-3)
    if not (
        ours.matrix.shape == theirs.matrix.shape
        and np.allclose(ours.matrix, theirs.matrix, rtol=1e-9, atol=1e-12)
        and np.allclose(ours.log_odds(probe), theirs.log_odds(probe), rtol=1e-9, atol=1e-12, equal_nan=True)
    ):
        raise InputError(
            f"{opening} It would give other columns than R's. Use unordered factors with treatment "
            "contrasts, leave out aliased terms, and give splines their knots."
        )
    if origin is not None:
        origin = dataclasses.replace(
            origin,
            specification=dataclasses.replace(origin.specification, formula=formula.text),
            model_fit=dataclasses.replace(origin.model_fit, frame=frame),
        )
    return replace(stored, equation=equation, terms=equation.terms), origin
