"""A score that only ranks people, as a model: its coefficient is 1, and those of the `adjust` terms are 0."""

import numpy as np

from ccreport.data import Table, numbers
from ccreport.errors import InputError, quoted
from ccreport.formula import learn, parse, quote
from ccreport.models.equation import Equation
from ccreport.models.model_file import ModelFile
from ccreport.outcomes import Outcome


def of_score_column(column: str, adjust: str | None, table: Table, response: Outcome) -> ModelFile:
    table.expect([column])
    terms = [quote(column)]
    if adjust is not None:
        terms.append(_checked(adjust, [column, *response.columns], table))
    formula = parse(f"~ {' + '.join(terms)}", table.columns)
    table = table.for_model({}, formula.as_numbers)
    table.expect(formula.variables)
    frame = formula.with_sources(table.select(formula.variables), table)
    if frame[column].dtype.kind not in "fiub":
        numbers(frame, column)
    rows = np.flatnonzero(frame[list(formula.variables)].notna().all(axis=1))
    if not len(rows):
        raise InputError(
            f"Nobody has a value in each of {quoted(formula.variables)}. Check for empty columns."
        )
    encoding = learn(formula, frame.take(rows).reset_index(drop=True), rows=rows)
    if encoding.levels.get(column, ("FALSE", "TRUE")) != ("FALSE", "TRUE"):
        raise InputError(f"A score is a number, but {column!r} holds categories. Code them as numbers.")
    equation = Equation(encoding=encoding, score_column=column)
    coefficients = [float(place == 1) for place in range(len(equation.terms))]
    return ModelFile(equation=equation, terms=equation.terms, coefficients=coefficients, absolute=False)


def _checked(adjust: object, taken: list[str], table: Table) -> str:
    if not isinstance(adjust, str) or "~" in adjust or not adjust.strip():
        raise InputError("`adjust` is the right side of a formula, such as 'age + sex + PC1'.")
    formula = parse(f"~ {adjust}", table.columns)
    if repeated := [name for name in taken if name in formula.variables]:
        raise InputError(f"`adjust` cannot use the score or the outcome. Take {quoted(repeated)} out of it.")
    if formula.offsets or not formula.has_intercept:
        raise InputError("`adjust` takes terms only. Take out any offset, '0' or '- 1'.")
    return adjust
