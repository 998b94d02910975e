"""A model whose matrix R builds.

The core fits it as a formula of plain columns, one for each of the matrix's, so that every family, design and
test applies unchanged. Its equation then shows R's names and formula, and asks R for the matrix of new rows.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import asdict, replace

from ccreport.arrays import Bools
from ccreport.data import Data, Table, read
from ccreport.data.columns import Cleaned, words_among_numbers
from ccreport.data.doubts import refuse_doubts
from ccreport.data.text import tidy
from ccreport.design import Design
from ccreport.disclosure import rounded_outwards
from ccreport.errors import InputError
from ccreport.formatting import number
from ccreport.formula import quote
from ccreport.formula.definition import reread
from ccreport.formula.layout import INTERCEPT
from ccreport.models.equation import Equation, Inputs
from ccreport.models.fitting import Origin, Specification, fit_model
from ccreport.models.model_file import ModelFile
from ccreport.models.published import SAME_FIT
from ccreport.models.scoring import outside_fitted_range
from ccreport.models.variables import Range, declarations, doubts_in
from ccreport.outcomes import CaseCounts, CaseValue, Outcome, YesNo, code_outcome
from ccreport.r.objects.frames import Column, Joined, table_of
from ccreport.study import Study


class Fit(Struct, frozen=True, forbid_unknown_fields=True):
    """What R says of a fit, or of a formula. With only `formula` and `settings`, the core is to read it.

    Attributes
    ----------
    names, labels, plain
        For each column but the intercept: its coefficient's name, its term, and whether it is just the
        variable of that name, which is then not sent again.
    variables, reads, outcome_reads
        The variables to describe; those that R needs for the matrix; and those it needs for the outcome.
    texts
        The variables that are text. They come as factors, for the sake of R's order of levels.
    renumbered
        The variables whose value labels are numbers other than the codes, which R used.
    event
        The level of a factor that R modelled.
    value_labels
        What an outcome of 0 and 1 calls each, in that order.
    settings
        Arguments of `ccreport.fit`.
    """

    formula: str
    right_side: str | None = None
    intercept: bool = True
    names: list[str] = []
    labels: list[str] = []
    plain: list[bool] = []
    offsets: list[str] = []
    variables: list[str] = []
    texts: list[str] = []
    renumbered: list[str] = []
    reads: list[str] = []
    outcome_reads: list[str] = []
    coefficients: list[float] | None = None
    event: str | None = None
    value_labels: list[str] = []
    settings: dict[str, Any] | tuple[()] = ()
    notes: list[str] = []

    @property
    def plain_names(self) -> set[str]:
        return set(compress(self.names, self.plain))


class Sample(Struct, frozen=True, forbid_unknown_fields=True):
    """Some people, with everyone whom R would drop."""

    columns: list[Column]
    matrix: list[Column] = []
    """The columns that are not plain, and then any offset."""
    outcome: list[Column] = []
    counts: Column | None = None
    uncounted: int = 0
    """Rows whose counts of cases and controls are missing."""
    all_rows: bool = False

    def table(self) -> Table:
        return read(table_of(self.columns), all_rows=self.all_rows)

    def response(self, case_value: Any = None) -> Outcome:
        counts = None if self.counts is None else tidy(self.counts.name)
        kind = YesNo if len(self.outcome) == 1 else CaseCounts
        return kind(tuple(tidy(column.name) for column in self.outcome), case_value, counts)

    def with_outcome(self, table: Table) -> Table:
        added = [*self.outcome, *filter(None, [self.counts])]
        if self.uncounted:
            table.source.notes.append(f"Rows left out because a count is missing: {self.uncounted:,}.")
        return Joined(table, [replace(column, name=tidy(column.name)) for column in added])


AskR = Callable[[Table, bool], Sample]
"""The matrix of a table's rows and, if asked for, their outcomes."""


@dataclasses.dataclass(frozen=True, eq=False)
class Link:
    """What ties an equation to R."""

    fit: Fit
    ask_r: AskR
    table: Table
    """The model's own people, with their matrix."""
    study: Study
    derived: dict[str, str]
    """The table's name for each column that R builds, and the term that it belongs to."""

    def with_matrix(self, table: Table) -> Table:
        if table is self.table:
            return table
        sample = self.ask_r(table, False)
        plain = self.fit.plain_names
        table = Joined(table, [column for column in sample.columns if column.name in plain])
        return _with_matrix(table, self.derived, sample)

    def described(self, table: Table) -> pd.DataFrame:
        """The variables that are not columns of the matrix, but for any that the core cannot describe."""
        columns = {}
        for name in self.fit.variables:
            if name not in self.fit.plain_names:
                with suppress(InputError):
                    columns[name] = table.select([name], merge_case=False)[name]
        return pd.DataFrame(columns, copy=False) if columns else table.select([])


class REquation(Equation, frozen=True, kw_only=True):
    """It lives in memory only. `portable.portable` gives one that can be saved."""

    link: Link

    @property
    def name(self) -> str:
        return self.link.fit.formula

    def read(self, table: Table, only: Collection[str] | None = None) -> Inputs:
        assert self.encoding is not None
        table = self.link.with_matrix(table)
        _refuse_codes(self.link.fit, self.view_of(table), self.encoding.ranges)
        return super().read(table, only)


def link_of(stored: ModelFile) -> Link | None:
    return stored.equation.link if isinstance(stored.equation, REquation) else None


def fitted(fit: Fit, sample: Sample, design: Design, ask_r: AskR) -> tuple[ModelFile, Origin]:
    """Fit R's matrix to full convergence, under the design."""
    settings, table = dict(fit.settings), sample.table()
    table = table.with_missing((), settings.pop("not_missing", ()))
    if fit.right_side is None:
        patterns = np.atleast_1d(settings.pop("genotypes", ())).tolist()
        return fit_model(
            Specification(formula=fit.formula, design=design, genotypes=patterns, **settings), table
        )
    _refuse_codes(fit, table, {}, fit.texts)
    table, response = sample.with_outcome(table), sample.response()
    built = [index for index, plain in enumerate(fit.plain) if not plain]
    offsets = [" + ".join(fit.offsets)] if fit.offsets else []
    spelled = _distinct([*(tidy(fit.names[index]) for index in built), *map(tidy, offsets)], table.columns)
    derived = dict(zip(spelled, [*(fit.labels[index] for index in built), *offsets], strict=True))
    table = _with_matrix(table, derived, sample)

    columns = dict(enumerate(fit.names)) | dict(zip(built, spelled, strict=False))
    terms = ["1" if fit.intercept else "0", *map(quote, columns.values())]
    terms += [f"offset({quote(name)})" for name in spelled[len(built) :]]
    if fit.coefficients is not None and len(response.columns) == 1:
        _require_case_modelled(fit, table, response.columns[0], settings.get("case_value"))
        settings["case_value"] = fit.event
    specification = Specification(
        formula=f"{left_side(response)} ~ {' + '.join(terms)}",
        design=design,
        counts=response.counts,
        **settings,
    )
    stored, origin = fit_model(specification, table)
    link = Link(fit, ask_r, table, origin.model_fit.study, derived)
    return _under_r_names(stored, link), origin


def reworded_risks(risks: pd.DataFrame, stored: ModelFile, people: Data) -> pd.DataFrame:
    if (link := link_of(stored)) is None:
        return risks
    reasons = missing_terms(link)
    notes = {
        note: "; ".join(dict.fromkeys(reasons.get(part, part) for part in note.split("; ")))
        for note in risks["note"].unique()
    }
    risks["note"] = risks["note"].map(notes)
    outside: dict[str, Bools] = outside_fitted_range(stored, link.described(read(people)))
    for name, rows in outside.items():
        risks["outside_range"] |= rows
        remark = f"; {name} is outside the fitted range"
        risks.loc[rows, "note"] = (risks.loc[rows, "note"] + remark).str.removeprefix("; ")
    return risks


def missing_terms(link: Link) -> dict[str, str]:
    return {f"missing {column}": f"missing {term}" for column, term in link.derived.items()}


def left_side(response: Outcome) -> str:
    names = ", ".join(map(quote, response.columns))
    return names if len(response.columns) == 1 else f"cbind({names})"


def _refuse_codes(fit: Fit, table: Table, ranges: Mapping[str, Range], texts: Iterable[str] = ()) -> None:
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


def _with_matrix(table: Table, names: Iterable[str], sample: Sample) -> Table:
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


def _require_case_modelled(fit: Fit, table: Table, outcome: str, declared: CaseValue) -> None:
    """R models the second level or the 1, whatever it means."""
    if fit.value_labels and (declared is None or declared in fit.value_labels):
        table, event = read({outcome: fit.value_labels}), fit.value_labels[1]
    elif fit.event is None and declared is None:
        return
    else:
        event = fit.event or "1"
    modelled = code_outcome(table, outcome, event)
    event, other = modelled.case_label, modelled.control_label
    refit = f"fit it again with {event!r} as the first level (see relevel), or coded as 0"
    try:
        case = code_outcome(table, outcome, declared).case_label
    except InputError:
        if declared is not None:
            raise
        if fit.value_labels:  # The labels say nothing against the convention that 1 is the case.
            return
        raise InputError(
            f"This fit models the chance that {outcome!r} is {event!r}, but either that or {other!r} could be"
            f" the case. If {event!r} is, say case_value = {event!r}. If {other!r} is, {refit}, and say"
            f" case_value = {other!r}."
        ) from None
    if case != event:
        raise InputError(
            f"R takes the last value of {outcome!r} as the event, so this fit models the chance of {event!r},"
            f" not of {case!r}. To model {case!r}, {refit}. If {event!r} is the case, say case_value ="
            f" {event!r}."
        )


def _under_r_names(stored: ModelFile, link: Link) -> ModelFile:
    fit, encoding = link.fit, stored.equation.encoding
    assert encoding is not None
    names = _distinct([INTERCEPT, *fit.names] if fit.intercept else fit.names)
    # A spline's column can pass its fitted range where the variable does not, so the variables' ranges count.
    ranges = encoding.ranges | dict.fromkeys(link.derived, (-np.inf, np.inf))
    for name, column in link.described(link.table).items():
        if column.dtype.kind == "f" and column.notna().any():
            values = column.iloc[link.study.rows]
            ranges[str(name)] = rounded_outwards(float(values.min()), float(values.max()))
    encoding = replace(
        encoding, names=tuple(names), spellings=dict(zip(names, encoding.names, strict=True)), ranges=ranges
    )
    codes = stored.equation.codes | declarations(link.table, fit.variables)
    equation = REquation(**asdict(replace(stored.equation, encoding=encoding, codes=codes)), link=link)
    notes = [*_refit_notes(stored, fit), *fit.notes, *stored.notes]
    return replace(stored, equation=equation, terms=equation.terms, notes=notes)


def _refit_notes(stored: ModelFile, fit: Fit) -> list[str]:
    development = stored.development
    if fit.coefficients is None or development is None or development.std_errors is None:
        return []
    gap = float(np.max(np.abs(np.subtract(development.estimates, fit.coefficients)) / development.std_errors))
    if gap <= SAME_FIT:
        return []
    return [
        "The model was fitted again, under the declared design and to full convergence. Its coefficients "
        f"differ from those of the fit in R by up to {number(gap, 'number')} standard errors, and these "
        "results are the new fit's."
    ]
