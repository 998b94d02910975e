"""R's model matrix as an encoding: R builds the columns, and the user sees R's terms and variables."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.arrays import Ints
from ccreport.data import Table
from ccreport.data.columns import Cleaned, words_among_numbers
from ccreport.data.doubts import refuse_doubts
from ccreport.data.missing import Declared
from ccreport.data.text import tidy
from ccreport.design import Design
from ccreport.disclosure import rounded_outwards
from ccreport.errors import InputError
from ccreport.formatting import INTERCEPT
from ccreport.formula import Encoding, Formula, learn, parse, quote
from ccreport.formula.definition import reread
from ccreport.formula.written_out import definitions
from ccreport.models.model_file import ModelFile
from ccreport.models.variables import Range, doubts_in
from ccreport.outcomes import Outcome
from ccreport.r.objects.frames import Joined
from ccreport.r.objects.messages import Fit, RSample

AskR = Callable[[Table, bool], RSample]
"""The matrix of a table's rows and, if asked for, their outcomes."""


@dataclasses.dataclass(frozen=True, eq=False)
class RMatrix(Formula):
    """A formula that R evaluates. Its `variables` are the matrix's columns, each a main effect."""

    fit: Fit
    ask_r: AskR
    table: Table
    """The model's own people, with their matrix."""
    built: dict[str, str]
    """The table's name for each column that R builds, and the term that it belongs to."""

    @classmethod
    def of(cls, fit: Fit, sample: RSample, table: Table, ask_r: AskR) -> Self:
        places = [place for place, plain in enumerate(fit.plain) if not plain]
        offsets = [" + ".join(fit.offsets)] if fit.offsets else []
        spelled = _distinct(map(tidy, [*(fit.names[place] for place in places), *offsets]), table.columns)
        built = dict(zip(spelled, [*(fit.labels[place] for place in places), *offsets], strict=True))
        table = _with_matrix(table, built, sample)
        columns = dict(enumerate(fit.names)) | dict(zip(places, spelled, strict=False))
        terms = ["1" if fit.intercept else "0", *map(quote, columns.values())]
        terms += [f"offset({quote(name)})" for name in spelled[len(places) :]]
        added = parse(
            f"{left_side(sample.response().columns, sample.follow_up)} ~ {' + '.join(terms)}", table.columns
        )
        fields = vars(dataclasses.replace(added, text=fit.formula))
        return cls(**fields, fit=fit, ask_r=ask_r, table=table, built=built)

    @property
    def offsets(self) -> tuple[str, ...]:
        return tuple(self.fit.offsets)

    def term_of(self, column: str) -> str:
        return self.built.get(column, column)

    def sources(self, frame: pd.DataFrame) -> list[str]:
        return [name for name in self.fit.variables if name in frame and not frame[name].hasnans]

    def with_sources(self, frame: pd.DataFrame, table: Table) -> pd.DataFrame:
        """But for any that the core cannot read, such as a date."""
        columns = dict(frame.items())
        for name in self.fit.variables:
            if name not in columns:
                with suppress(InputError):
                    columns[name] = table.select([name], merge_case=False)[name]
        return pd.DataFrame(columns, index=frame.index, copy=False)


class REncoding(Encoding, frozen=True, kw_only=True):
    """It lives in memory only. `portable.portable` gives an encoding that can be saved."""

    matrix: RMatrix
    rows: Ints
    """Those of the matrix's table that the model was fitted to."""
    own: tuple[Outcome, Design] | None = None
    """How that table is read, for a model that the core did not fit."""

    @property
    def parsed(self) -> RMatrix:
        return self.matrix

    def with_columns(self, table: Table, codes: Mapping[str, Declared]) -> Table:
        matrix = self.matrix
        if table is not matrix.table:
            sample, plain = matrix.ask_r(table, False), matrix.fit.plain_names
            table = Joined(table, [column for column in sample.columns if column.name in plain])
            table = _with_matrix(table, matrix.built, sample)
        refuse_codes(matrix.fit, table.for_model(codes), self.ranges)
        return table


@definitions.register
def _definitions(encoding: REncoding) -> dict[str, str]:
    return dict(encoding.matrix.fit.definitions)


@learn.register
def _learn(matrix: RMatrix, frame: pd.DataFrame, *, rows: Ints, **known: Any) -> REncoding:
    fit, learned = matrix.fit, learn.dispatch(Formula)(matrix, frame, rows=rows, **known)
    names = _distinct([INTERCEPT, *fit.names] if fit.intercept else fit.names)
    # A spline's column can pass its fitted range where the variable does not, so the variables' ranges count.
    ranges = {}
    for name in fit.variables:
        if name in learned.ranges:
            ranges[name] = learned.ranges[name]
        elif name in frame and frame[name].dtype.kind == "f" and frame[name].notna().any():
            ranges[name] = rounded_outwards(float(frame[name].min()), float(frame[name].max()))
    return REncoding(
        formula=fit.formula,
        names=tuple(names),
        ranges=ranges | learned.ranges | dict.fromkeys(matrix.built, (-np.inf, np.inf)),
        levels=learned.levels,
        logicals=learned.logicals,
        spellings=dict(zip(names, learned.names, strict=True)),
        matrix=matrix,
        rows=rows,
    )


def r_encoding(stored: ModelFile) -> REncoding | None:
    encoding = stored.equation.encoding
    return encoding if isinstance(encoding, REncoding) else None


def left_side(response: tuple[str, ...], follow_up: bool) -> str:
    names = ", ".join(map(quote, response))
    return names if len(response) == 1 else f"{'Surv' if follow_up else 'cbind'}({names})"


def refuse_codes(fit: Fit, table: Table, ranges: Mapping[str, Range], texts: Iterable[str] = ()) -> None:
    """A code for missing is to be seen in a variable, and no longer in the columns that R builds of it."""
    as_levels: Collection[str] = ()
    with suppress(InputError):
        as_levels = reread(f"~ {fit.right_side}").only_as_levels
    columns: dict[str, Cleaned] = {}
    for name in sorted(set(fit.variables) - fit.plain_names):
        with suppress(InputError):
            columns |= table.cleaned([name], merge_case=False)
    for name in columns.keys() & texts:
        words = words_among_numbers(name, columns[name].values.array, table.rules(name, merge_case=False))
        columns[name] = dataclasses.replace(columns[name], doubts=words)
    if doubts := doubts_in(columns, as_levels, ranges):
        refuse_doubts(doubts, table.select(columns, merge_case=False))


def _with_matrix(table: Table, names: Iterable[str], sample: RSample) -> Table:
    columns = [replace(column, name=name) for name, column in zip(names, sample.matrix, strict=True)]
    return Joined(table, columns, derived=True)


def _distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """R's names can repeat: level 11 of `g` and level 1 of `g1` are both `g11`."""
    used, found = set(taken), []
    for name in names:
        while name in used:
            name += "'"
        used.add(name)
        found.append(name)
    return found
