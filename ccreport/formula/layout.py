"""Which columns the terms give, in R's order and under R's names."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from ccreport.formatting import INTERCEPT
from ccreport.formula import size
from ccreport.formula.syntax import label
from ccreport.formula.terms import Term, Terms
from ccreport.formula.values import Basis, Factor, Value


class Part(NamedTuple):
    """One column of one variable: a level's indicator, a column of a basis, or the variable itself."""

    variable: int
    position: int
    label: str
    suffix: str


# A column of the matrix is the product of its parts. The intercept has none.
Column = tuple[Part, ...]


def lay_out(structure: Terms, values: Mapping[int, Value]) -> list[Column]:
    columns: list[Column] = [()] if structure.intercept else []
    labels = {variable: label(structure.variables[variable]) for variable in values}
    for term, complete in _codings(structure, values):
        choices = [
            [
                Part(variable, position, labels[variable], suffix)
                for position, suffix in enumerate(suffixes(values[variable]))
                if position or variable in complete or not isinstance(values[variable], Factor)
            ]
            for variable in sorted(term)
        ]
        size.COLUMNS.check(len(columns) + math.prod(map(len, choices)))
        columns += [parts[::-1] for parts in product(*choices[::-1])]  # the first variable varies fastest
    return columns


def suffixes(value: Value) -> tuple[str, ...]:
    if isinstance(value, Factor):
        return value.levels
    if isinstance(value, Basis) and value.width > 1:
        return tuple(str(index + 1) for index in range(value.width))
    return ("",)


def _codings(structure: Terms, values: Mapping[int, Value]) -> Iterator[tuple[Term, set[int]]]:
    """Each term with those of its factors that keep their reference level.

    A factor loses it when an earlier term contains the rest of the term. Without an intercept, the first
    factor always keeps it.
    """
    lacks_constant = not structure.intercept
    earlier: dict[int, list[Term]] = {variable: [] for variable in values}
    for term in structure.terms:
        complete = set()
        for variable in sorted(term):
            if isinstance(values[variable], Factor):
                rest = term - {variable}
                if lacks_constant or (rest and not any(rest <= other for other in earlier[max(rest)])):
                    complete.add(variable)
                lacks_constant = False
        yield term, complete
        for variable in term:
            earlier[variable].append(term)


def names_of(columns: list[Column]) -> tuple[str, ...]:
    """R's names. Where two would be the same, levels go in brackets: g1[1] beside g11."""
    plain = [":".join(part.label + part.suffix for part in column) or INTERCEPT for column in columns]
    counts = Counter(plain)
    names: dict[str, None] = {}
    for name, column in zip(plain, columns, strict=True):
        distinct = name
        if counts[name] > 1 and any(part.suffix for part in column):
            distinct = ":".join(part.label + (part.suffix and f"[{part.suffix}]") for part in column)
        while distinct in names or (distinct != name and distinct in counts):
            distinct += "'"
        names[distinct] = None
    return tuple(names)
