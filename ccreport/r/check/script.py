"""The package's stand-alone R script: the cross-check's own R code, fed from the data files.

The cross-check hands R each person's values. Here each such vector becomes a call that reads it from a file.
"""

import codecs
import unicodedata
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from ccreport.data import numbers
from ccreport.data.columns import missing_codes
from ccreport.data.joining import Join
from ccreport.data.rows import levels_of
from ccreport.data.table import Table
from ccreport.data.text import is_number
from ccreport.design.from_cohort import NO, YES
from ccreport.formatting import printable
from ccreport.method_names import WITHOUT_REFITS
from ccreport.models.equation import Equation
from ccreport.outcomes import CaseCounts, Surv
from ccreport.outcomes.status import CENSORED, COMPETING, EVENT
from ccreport.r.check.agreement import tolerance
from ccreport.r.check.comparing import label_of
from ccreport.r.check.inputs import Message, Scope, arguments_for, key_of, requests_for
from ccreport.r.literals import Call, r_source
from ccreport.result import EVERYONE, Coefficient, Findings, Row
from ccreport.stats import catalogue
from ccreport.study import Study
from ccreport.validation import Analysis

_INTRODUCTION = """\
# Recomputes the main numbers of a ccreport validation package from the data, and compares them with the
# package's. It needs base R and, for follow-up or matched sets, survival. It holds no individual's data.
#
#   Rscript --vanilla recompute.r FOLDER      the folder that holds the data files
#   Rscript --vanilla recompute.r FILE...     or the files: the development data, then the validation data
#
# An .rds file can hold code, so it is read only if you add --trust-rds.
# Exit status: 0 all agree; 1 some disagree; 2 the data cannot be read.
# First come this package's settings and numbers, each with its tolerance. Then come the statistical
# methods, and last the reading and the comparison. The model's variables are called v1, v2 and so on.
"""
_IMPERSONAL = {
    "cohort_size",
    "controls",
    "rates",
    "saved",
    "case_fraction",
    "control_fraction",
    "prevalence",
    "share",
    "lowest",
    "highest",
}
"""The only settings that may hold a vector of numbers."""


def r_script(
    data_files: Mapping[str, tuple[str, str | None, str | None]], analysis: Analysis, findings: Findings
) -> bytes:
    """`data_files` has the name, the encoding and any joined file of each data set."""
    copies = None
    if imputed := analysis.imputed:
        copies, analysis, findings = imputed.copies, imputed.analyses[0], imputed.findings[0]
    scope = Scope.of(analysis)
    settings = arguments_for(analysis, scope)
    main = _File("validation" if "validation" in data_files else "development", analysis.study)
    data, model = [main], settings["model"]
    main.replace_study(settings["study"])
    main.replace_columns(model["columns"], analysis.stored.equation)
    for other, comparator in zip(settings["comparators"], analysis.comparators, strict=True):
        main.replace_columns(other["columns"], comparator.model.stored.equation)
    settings["subgroups"] = [main.category(name, otherwise=0) for name in analysis.options.groupings]
    if "development" in model and scope.development is not None:
        data.insert(0, _File("development", scope.development))
        data[0].replace_study(model["development"])
        data[0].replace_columns(model["development"]["columns"], analysis.stored.equation)
    if personal := list(_vectors(settings)):
        raise RuntimeError(f"The R script would hold people's values, in {personal}.")
    rows = [row for row in findings.statistics if row.estimate is not None]
    values: Message = {
        "data_sets": {each.role: each.description(*data_files[each.role]) for each in data},
        "coefficients": [_stated(row, f"Coefficient of {row.term}", True) for row in findings.coefficients],
        "statistics": _requests(analysis, [row for row in rows if scope.covers(analysis, row)]),
        "not_attempted": [printable(label_of(row)) for row in rows if not scope.covers(analysis, row)],
    }
    if copies is not None:
        values["data_sets"][main.role]["copy"] = {"column": copies.column, "number": min(copies.tables)}
    values["accents"] = _accents([text for each in data for text in each.spellings])
    methods = sorted((files("ccreport_r") / "inst" / "check").iterdir(), key=lambda file: file.name)
    return "\n".join(
        [
            _INTRODUCTION,
            f"settings <- function() {r_source(settings)}\n",
            *(f"{name} <- {r_source(value)}\n" for name, value in values.items()),
            *(file.read_text("utf-8") for file in methods if file.name.endswith(".R")),
            (files("ccreport_r") / "inst" / "script" / "compare.R").read_text("utf-8"),
        ]
    ).encode()


@dataclass
class _File:
    """Says how R finds each of a study's columns in its file."""

    role: str
    study: Study
    columns: dict[str, None] = field(default_factory=dict)
    spellings: list[str] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return self.study.supplied.table

    def description(self, file: str, encoding: str | None, join: str | None) -> Message:
        supplied = self.study.supplied
        response, first = supplied.response, supplied.response.columns[0]
        outcome: Message = {"counts": self._cells(response.counts) if response.counts else None}
        if isinstance(response, CaseCounts):
            outcome["cases"], outcome["others"] = map(self._cells, response.columns)
            outcome["others_include_cases"] = response.second_is_total
        elif not isinstance(response, Surv):
            labels = [supplied.control_label, supplied.case_label]
            outcome["y"] = self._cells(first, labels=labels, values=[0, 1])
        encoding = codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
        source, joined = self.table.source, {}
        if isinstance(source, Join):
            on = [
                [side.names[at] for at in keys] for side, keys in zip(source.sides, source.keys, strict=True)
            ]
            layout = {"separator": source.sides[1].separator.strip(" "), "skip": source.sides[1].lines_above}
            joined = {"on": on[0], "joined": {"file": join, "on": on[1], "encoding": "UTF-8-BOM", **layout}}
        return {
            **joined,
            "file": file,
            "encoding": "UTF-8-BOM"
            if encoding == "utf-8"
            else encoding.replace("-le", "le").replace("-be", "be").upper(),
            "separator": self.table.source.separator.strip(" "),  # To R, "" means any run of spaces.
            "skip": self.table.source.lines_above,
            "columns": list(self.columns),
            "outcome": outcome,
        }

    def replace_study(self, message: Message) -> None:
        design, names = message["design"], list(self.study.design.columns)
        if isinstance(response := self.study.supplied.response, Surv):
            message["follow_up"] |= self._follow_up(response)
        else:
            message["y"] = Call("outcome_in", [self.role])
        if "weights" in design:
            design["weights"] = self._column(names.pop(0))
        if "clusters" in design:
            # The labels may be patients' numbers, so the script finds them in the data.
            design["clusters"] = Call("clusters_in", [self.role], self._cells(names.pop()))
        if "drawn" in design:
            marks = dict.fromkeys(YES, 1) | dict.fromkeys(NO, 0)
            design["drawn"] = self._column(names.pop(0), labels=list(marks), values=list(marks.values()))
        design["strata"] = [self.category(name) for name in names]

    def _follow_up(self, response: Surv) -> Message:
        *times, status = response.columns
        coded = response.statuses(self.table)
        kinds = {coded.event_label: EVENT}
        kinds |= dict.fromkeys(coded.censored_labels, CENSORED) | dict.fromkeys(
            coded.competing_labels, COMPETING
        )
        return {
            **dict(zip(("entry", "exit")[-len(times) :], map(self._column, times), strict=True)),
            **({} if response.censoring_by is None else {"levels": self.category(response.censoring_by)}),
            "status": self._column(status, labels=list(kinds), values=list(kinds.values())),
        }

    def replace_columns(self, message: Message, equation: Equation) -> None:
        supplied = replace(self.study.supplied, table=equation.view_of(self.table))
        seen = replace(self, study=replace(self.study, supplied=supplied))
        for name, column in zip(dict.fromkeys(equation.variables), message.values(), strict=True):
            column["values"] = (
                seen._column(name, labels=column["labels"])
                if "labels" in column
                else seen._numbers(name, np.asarray(column["values"]))
            )

    def category(self, name: str, **options: Any) -> Call:
        return self._column(name, labels=levels_of(self._read(name)[name])[1], **options)

    def _numbers(self, name: str, used: np.ndarray) -> Call:
        """Allele pairs, and counts of the other allele, are recoded as they were for the model."""
        name = self.table.locate(name) or name
        frame = self._read(name)
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            codes, labels = levels_of(frame[name])
            values = [used[np.argmax(codes == code)] for code in range(len(labels))]
            return self._column(name, labels=labels, values=values)
        if np.array_equal(numbers(frame, name), used, equal_nan=True):
            return self._column(name)
        return self._column(name, flipped=True)

    def _read(self, name: str) -> pd.DataFrame:
        return self.study.supplied.people(self.table.select([name]))

    def _column(self, name: str, **coding: Any) -> Call:
        return Call("column_in", [self.role], self._cells(name, **coding))

    def _cells(self, name: str, **coding: Any) -> Message:
        self.columns[name] = None
        self.spellings += [name, *coding.get("labels", ())]
        rules = self.table.rules(name, merge_case=True)
        missing = list(rules.missing)
        if labelled := self.table.cleaned([name])[name].labels:
            # The script sees each code as its label, whether in a CSV or in an .rds file.
            shown = labelled.names
            missing += [shown[code] for code in missing_codes(labelled.declared, rules) if code in shown]
            words = {label: code for code, label in shown.items() if not is_number(label)}
            if words and "labels" not in coding:
                coding |= {"words": list(words), "codes": list(words.values())}
            self.spellings += words
        return {"name": name, **({"missing": missing} if missing else {}), **coding}


def _accents(texts: list[str]) -> list[tuple[str, str]]:
    """Each accented letter in parts and whole, the longest first. Base R cannot normalise text."""
    pairs = {(unicodedata.normalize("NFD", letter), letter) for text in texts for letter in text}
    return sorted((pair for pair in pairs if len(pair[0]) > 1), key=lambda pair: (-len(pair[0]), pair))


def _vectors(content: object, place: str = "") -> Iterator[str]:
    if isinstance(content, array | np.ndarray):
        yield place
    elif isinstance(content, Mapping | list | tuple):
        for key, each in content.items() if isinstance(content, Mapping) else enumerate(content):
            if key not in _IMPERSONAL:
                yield from _vectors(each, f"{place}/{key}")


def _requests(analysis: Analysis, rows: list[Row]) -> list[list[Message]]:
    """What R is asked for, group by group, each with the package's own numbers."""
    by_key = {key_of(row): row for row in rows}

    def with_numbers(request: Message, row: Row) -> Message:
        request |= _stated(row, label_of(row), row.group == EVERYONE)
        if row.method in WITHOUT_REFITS and row.p_value is not None:
            request |= {"p_simulated": row.p_value, "draws": row.draws}
        return {name: value for name, value in request.items() if value is not None}

    groups = requests_for(analysis, by_key)
    return [[with_numbers(request, by_key[key]) for key, request in group.items()] for group in groups]


def _stated(row: Row | Coefficient, label: str, is_main: bool) -> Message:
    parts = ["estimate", *(("std_error", "lower", "upper") if row.std_error is not None else ())]
    if isinstance(row, Coefficient) or row.p_asymptotic is None:
        parts.append("p_value")
    values = {part: value for part in parts if (value := getattr(row, part)) is not None}
    scale = {"unit": 1.0} if isinstance(row, Row) and row.statistic in catalogue.TESTS else {}
    # Each tolerance is rounded up to two digits.
    stated = {
        part: array("d", [value, float(f"{1.05 * tolerance(part, values | scale):.2g}")])
        for part, value in values.items()
    }
    return {"label": printable(label), "is_main": is_main, "stated": stated}
