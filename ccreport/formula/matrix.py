"""Learn an encoding from the rows that a model is fitted to, and build the matrix of any rows."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.disclosure import rounded_outwards
from ccreport.errors import InputError, quoted
from ccreport.formula.definition import Formula
from ccreport.formula.encoding import Encoding, damaged
from ccreport.formula.evaluate import evaluate, numbers
from ccreport.formula.functions import described
from ccreport.formula.layout import Column, Part, lay_out, names_of
from ccreport.formula.scope import Mode, Scope
from ccreport.formula.syntax import Chain, Name, Node
from ccreport.formula.terms import Terms
from ccreport.formula.values import Basis, Factor, Logical, Value, as_factor


class Matrix(NamedTuple):
    """The model matrix, in Fortran order, and the sum of the offsets if there are any."""

    values: Floats
    offset: Floats | None


@singledispatch
def learn(
    formula: Formula,
    frame: pd.DataFrame,
    *,
    rows: Sequence[int] | Ints | None = None,
    extents: Mapping[str, tuple[float, float]] | None = None,
) -> Encoding:
    """Fix the levels, knots and ranges on these rows.

    `rows` numbers them, from 0, for messages. `extents` are the ranges already known, of finite columns.
    """
    if not len(frame):
        raise InputError("There are no rows to fit the model to. Check the table and its missing values.")
    known = {name: extents[name] for name in formula.variables if extents and name in extents}
    scope = Scope(frame, Mode.LEARN, rows, may_be_missing=frozenset(formula.plain_terms), ranges=known)
    columns = lay_out(formula.structure, variables_of(formula.structure, scope))
    _offset(formula.structure, scope)
    return Encoding(
        formula.text,
        names_of(columns),
        {name: rounded_outwards(*scope.ranges[name]) for name in scope.columns if name in scope.ranges},
        scope.levels,
        tuple(sorted(scope.logicals)),
        scope.parameters,
    )


def build(
    encoding: Encoding,
    frame: pd.DataFrame,
    *,
    rows: Sequence[int] | Ints | None = None,
    extrapolate: bool = False,
    finite: Container[str] = (),
) -> Matrix:
    """The matrix of these rows. Each row's values depend on that row and the encoding alone."""
    formula = encoding.parsed
    structure = formula.structure
    scope = Scope(
        frame,
        Mode.APPLY,
        rows,
        extrapolate,
        frozenset(formula.plain_terms),
        encoding.ranges,
        encoding.levels,
        set(encoding.logicals),
        encoding.parameters,
        finite=finite,
    )
    values = variables_of(structure, scope)
    columns = lay_out(structure, values)
    if names_of(columns) != tuple(encoding.spellings.get(name, name) for name in encoding.names):
        raise damaged("the names of its coefficients do not match its formula and levels")
    matrix = np.empty((len(frame), len(columns)), order="F")
    for index, column in enumerate(columns):
        _fill(matrix[:, index], column, values)
        if len(column) > 1 or (column and isinstance(values[column[0].variable], Basis)):
            nodes = tuple(structure.variables[part.variable] for part in column)
            product = Chain(nodes, ("*",) * (len(nodes) - 1))
            scope.require(product, np.isfinite(matrix[:, index]), "is too large to work with")
    return Matrix(matrix, _offset(structure, scope))


def variables_of(structure: Terms, scope: Scope) -> dict[int, Value]:
    return {index: variable(structure.variables[index], scope) for index in structure.used()}


@np.errstate(all="ignore")
def variable(node: Node, scope: Scope) -> Value:
    """Finite numbers, a basis, or a factor with the levels that the model knows."""
    value = evaluate(node, scope)
    if isinstance(value, Logical):
        scope.require(node, ~np.isnan(value.values), "is neither TRUE nor FALSE")
        return as_factor(value)
    if isinstance(value, Factor):
        value = scope.with_known_levels(node, value)
        if len(value.levels) < 2:
            raise InputError(
                f"{described(node)} has only the level {quoted(value.levels)}, so it has no effect to "
                "estimate. Remove it from the formula."
            )
    elif isinstance(value, np.ndarray) and not isinstance(node, Name):  # a column is checked as it is read
        scope.require(node, np.isfinite(value), "is not a finite number")
    return value


@np.errstate(all="ignore")
def _offset(structure: Terms, scope: Scope) -> Floats | None:
    if not structure.offsets:
        return None
    total = np.zeros(len(scope.frame))
    for node in structure.offsets:
        total += numbers(node, scope)
        scope.require(node, np.isfinite(total), "is not a finite number")
    return total


@np.errstate(all="ignore")
def _fill(out: Floats, column: Column, values: Mapping[int, Value]) -> None:
    out[:] = _part(column[0], values) if column else 1
    for part in column[1:]:
        out *= _part(part, values)


def _part(part: Part, values: Mapping[int, Value]) -> Floats | Bools:
    value = values[part.variable]
    if isinstance(value, Factor):
        return np.asarray(value.codes == part.position)
    if isinstance(value, Basis):
        return value.column(part.position)
    assert isinstance(value, np.ndarray)
    return value
