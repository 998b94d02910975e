"""How many people each row stands for."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.data import memory
from ccreport.data.columns import numbers
from ccreport.data.repeats import refuse_totals
from ccreport.data.rows import refuse_rows
from ccreport.data.table import Table
from ccreport.errors import InputError, require_name

Counts = str | Literal[False] | None
"""The column of counts; False if each row is one person; None if the user has not said."""


def require_counts(given: object) -> None:
    require_name(None if given is False else given, "counts")


def counts_in(table: Table, names: Sequence[str]) -> Floats:
    """Rows x these columns."""
    columns = {name: as_counts(numbers(table.select([name]), name), name) for name in names}
    refuse_totals(table, columns)
    return np.column_stack([columns[name] for name in names])


def one_per_person(counts: Floats) -> Ints:
    """Each person's position in the flattened counts."""
    memory.require_room(counts.sum(), memory.TO_FIT)
    return np.arange(counts.size).repeat(counts.ravel().astype(np.intp))


def as_counts(values: Floats, name: str) -> Floats:
    """Numbers of people, checked."""
    advice = "If these are sampling weights, declare them with Weighted or --weights."
    whole = (values >= 0) & (values == np.round(values))
    refuse_rows(~whole, values, name, "counts of people (whole numbers from 0)", advice)
    return values


def is_all_ones(table: Table, name: str) -> bool:
    """Then it does not matter whether the column counts people."""
    return bool((table.select([name])[name] == 1).all())


def how_to_declare(name: str) -> str:
    return (
        f"If it counts people, give counts={name!r} (--counts {name}). If each row is one person, give "
        "counts=False (--no-counts; counts = false in a plan)."
    )


def refuse_undeclared_weight(table: Table) -> None:
    """SPSS applies a file's weight as a frequency, but people keep sampling weights there too."""
    name = table.source.weight_column
    if name is not None and not is_all_ones(table, name):
        raise InputError(
            f"The file is weighted by {name!r}, and does not say what kind of weight that is. If it holds "
            f"sampling weights, give it as the weights (Weighted({name!r}), --weights {name}). "
            + how_to_declare(name)
        )
