"""`init`: a commented starting plan for a data file. It suggests a model, but never a design."""

import os
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd
import tomli_w

from ccreport.api.designs import keys_of
from ccreport.data import Table
from ccreport.design import Design
from ccreport.errors import InputError, quoted
from ccreport.files import write_files
from ccreport.formatting import printable
from ccreport.formula import parse, quote
from ccreport.genetics.fitting import suggested_options
from ccreport.notes import Codes, Note
from ccreport.outcomes import code_outcome, outcome_named
from ccreport.package.plan import PLAN_FORMAT

MOST_EXAMINED = 200
_OUTCOME = re.compile(
    r"cases?|case.?(control|status)|outcome|status|event|disease|affected|phenotype|relapse|death|died|y",
    re.I,
)
_IDENTIFIER = re.compile(r"(.*[\W_])?(id|fid|iid|seqno)|(patient|subject|record|sample)id", re.I)
_RISK = re.compile(r"(.*[\W_])?(risk|prob|probability|pred|predicted)([\W_].*)?", re.I)
_DESIGNS = """\
# Say how these people were sampled. There is no default: use one of these.
#   Without regard to the outcome:
# design = "cohort"
#   Known shares of the population's cases, and of its controls:
# design = "case_control"
# case_fraction = 0.8
# control_fraction = 0.02
#   Cases and controls from a population whose prevalence is known:
# design = "case_control"
# prevalence = 0.03
# prevalence_interval = [0.025, 0.035]
#   Controls individually matched to cases, in sets that a column names:
# design = "matched"
# matched_sets = "set"
#   A cohort's file, in which a column marks a random subcohort, or a nested case-control sample:
# design = "case_cohort"
# subcohort = "in_subcohort"
# design = "nested"
# sampled = "in_study"
# controls = 2
#   Each with a known sampling weight:
# design = "weighted"
# weights = "w\""""
_VALIDATION = """\
# Without new data the validation is apparent, which flatters the model. New data have their own design.
# [validation]
# file = "new_data.csv"
# design = "cohort"

"""


def write_starter(
    output: Path,
    table: Table,
    design: Design | None,
    model: Mapping[str, Any],
    reading: Mapping[str, Any],
) -> list[str]:
    """Write the plan, with the keys of [model] and of the data that are known. Returns what is left to do."""
    if output.suffix.lower() != ".toml":
        raise InputError(f"A plan is TOML. End its name with .toml, not {output.name!r}.")
    if os.path.lexists(output):
        raise InputError(f"{str(output)!r} exists, and may hold your work. Name another file with -o.")
    table.select(filter(None, [*(design.columns if design else ()), reading.get("counts")]))
    model, reading, to_do = dict(model), dict(reading), []
    # As the user gave them, since a pattern stands for several files.
    paths: dict[str, str] = {
        key: _relative(reading.pop(key), output) for key in ("file", "join") if key in reading
    }
    kinds = {name: _kind(table, name) for name in table.columns[:MOST_EXAMINED]}
    column = model.get("risk", model.get("score"))
    fits = column is None and "file" not in model
    if "file" in model:
        model["file"] = _relative(model["file"], output)
    if design is None:
        to_do.append("Say how the sample was drawn.")
    if "formula" in model:
        parse(model["formula"], table.columns)
    lines = _toml(model)
    outcome = reading.pop("outcome", None) if fits else reading.get("outcome")
    if column is not None:
        table.select([column])
    named = None if outcome is None else outcome_named(outcome, table.columns)
    if named is not None and len(named.columns) > 1:
        if fits:
            raise InputError(f"Give the whole formula, as in --formula '{named.label} ~ age + smoker'.")
        table.select(named.columns)
    elif outcome is not None:
        code_outcome(table, outcome, reading.get("case_value"))
    if fits and "formula" not in model and "horizon" in reading:
        lines = '# Name the time and the status.\n# formula = "Surv(time, status) ~ age + smoker"'
        to_do.append("Give the formula, with Surv(time, status) on its left.")
    elif fits and "formula" not in model:
        used = [reading.get(key) for key in ("counts", "imputations")]
        used += [design.weight_column, design.selection_column, design.cluster_column] if design else []
        used += design.columns if design and design.conditions_on_sets else ()
        lines, left = _suggestion(table, kinds, outcome, used, "case_value" in reading)
        to_do += left
    elif column is not None and outcome is None:
        raise InputError("A column of risks or scores needs its outcome named: --outcome COL.")
    text = Template(files("ccreport.package").joinpath("starter.toml").read_text("utf-8")).substitute(
        name=printable(output.name),
        format=PLAN_FORMAT,
        role="development" if fits else "validation",
        data=_toml({"file": _relative(table.paths[0], output), **paths, **reading}),
        design=_DESIGNS if design is None else _toml(keys_of(design)),
        other_role=_VALIDATION if fits else "",
        model=lines,
        columns=_listing(kinds, len(table.columns)),
    )
    write_files({output: text.encode(errors="backslashreplace")})
    return to_do


class _Holds(Codes):
    UNUSABLE = "cannot be used. {}"
    IDENTIFIER = "identifier"
    EMPTY = "empty"
    CONSTANT = "constant"
    TWO_VALUES = "two values"
    CATEGORY = "category of {:,} levels"
    RISKS = "risks"
    NUMBER = "number"


def _kind(table: Table, name: str) -> Note:
    """What a column holds, or why no model can take it."""
    try:
        column = table.select([name])[name].dropna()
    except InputError as error:
        return _Holds.UNUSABLE.of(error)
    distinct, is_text = column.nunique(), isinstance(column.dtype, pd.CategoricalDtype)
    counts_up = not is_text and column.is_monotonic_increasing and bool((column.diff().dropna() == 1).all())
    unique = distinct == len(column) > 10
    if _IDENTIFIER.fullmatch(name) or (unique and (is_text or counts_up)):
        return _Holds.IDENTIFIER.of()
    if distinct <= 2:
        return (_Holds.EMPTY, _Holds.CONSTANT, _Holds.TWO_VALUES)[distinct].of()
    if is_text:
        return _Holds.CATEGORY.of(distinct)
    return (_Holds.RISKS if _RISK.fullmatch(name) and column.between(0, 1).all() else _Holds.NUMBER).of()


def _suggestion(
    table: Table, kinds: Mapping[str, Note], outcome: str | None, used: Sequence[str | None], coded: bool
) -> tuple[str, list[str]]:
    binary = [name for name, kind in kinds.items() if kind.code is _Holds.TWO_VALUES]
    named = [name for name in kinds if _OUTCOME.fullmatch(name)]
    likely = [outcome] if outcome else [name for name in named or binary if name in binary]
    if len(likely) != 1:
        among = f" These have two values: {quoted(binary)}." if binary else " No column has just two values."
        lines = f'# Name the outcome.{printable(among)}\n# formula = "outcome ~ age + smoker"'
        return lines, ["Give the formula: the outcome is not evident. With --outcome COL, one is suggested."]
    predictors = [
        name
        for name, kind in kinds.items()
        if kind.code in (_Holds.NUMBER, _Holds.CATEGORY, _Holds.TWO_VALUES) and name not in (likely[0], *used)
    ]
    model: dict[str, Any] = {"formula": f"{quote(likely[0])} ~ {' + '.join(map(quote, predictors)) or 1}"}
    model |= suggested_options(table, predictors)
    to_do = ["Check the formula, which is only a suggestion."]
    to_do += [
        f"It leaves out {name!r}, which {kind}"
        for name, kind in kinds.items()
        if kind.code is _Holds.UNUSABLE
    ]
    if len(table.columns) > len(kinds):
        to_do.append(f"It takes only the first {MOST_EXAMINED} columns.")
    try:
        code_outcome(table, likely[0])
    except InputError:
        if not coded:
            to_do.append(f"Add 'case_value' to [development]: the value of {likely[0]!r} that marks a case.")
    advice = (
        "# A suggestion. Keep only what is known before the outcome, and write coded groups as factor(x)."
    )
    return (
        f'{advice}\n{_toml(model)}\n# Instead of a formula: file = "model.json", or risk = "column".',
        to_do,
    )


def _toml(keys: Mapping[str, Any]) -> str:
    """A line for each key. The library would give a mapping a table of its own, which would end this one."""
    lines = []
    for key, value in keys.items():
        if isinstance(value, Mapping):
            lines += [f"{key}.{tomli_w.dumps({inner: each})}" for inner, each in value.items()]
        else:
            lines.append(tomli_w.dumps({key: value}))
    return "".join(lines).rstrip("\n")


def _relative(path: Path, plan: Path) -> str:
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, plan.resolve().parent)).as_posix()
    except ValueError:  # On Windows, another drive.
        return path.resolve().as_posix()


def _listing(kinds: Mapping[str, Note], total: int) -> str:
    lines = [f"#   {printable(name)}: {printable(str(kind))}" for name, kind in kinds.items()]
    if total > len(kinds):
        lines.append(f"#   and {total - len(kinds):,} more, which were not examined")
    return "\n".join(lines)
