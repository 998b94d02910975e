"""Which rows are cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.data.missing import code_key
from ccreport.data.rows import level_counts, level_label, positions_among_values
from ccreport.data.source import Convention
from ccreport.data.table import Table
from ccreport.data.text import is_number, missing_option, tidy
from ccreport.errors import InputError, quoted
from ccreport.formatting import counted

CaseValue = str | float | bool | None
_CASE_AND_CONTROL = [
    ("1", "0"),
    ("true", "false"),
    ("t", "f"),
    ("yes", "no"),
    ("y", "n"),
    ("case", "control"),
    ("cases", "controls"),
    ("affected", "unaffected"),
]
_OPTION = "--case-value (case_value=)"


class Coded(NamedTuple):
    """1 for a case, 0 for a control and NaN for neither, with what the data call each."""

    values: Floats
    case_label: str
    control_label: str


@dataclass(frozen=True)
class Level:
    label: str
    code: str | None = None  # The number behind a value label.


def code_outcome(table: Table, name: str, case_value: CaseValue = None) -> Coded:
    """Code a column of two values. `case_value` is needed unless the values speak for themselves."""
    series = table.select([name])[name]
    positions, distinct = positions_among_values(series)
    labels = [label_of(value) for value in distinct[:10]]
    if not labels:
        raise InputError(f"The outcome {name!r} is missing in every row. Check the column and its codes.")
    if len(distinct) > 2:
        counts = level_counts(positions, len(distinct))
        rarest = int(counts.argmin())
        odd = label_of(distinct[rarest])
        raise InputError(
            f"The outcome {name!r} must have two values, but has {len(distinct):,}, such as "
            f"{quoted(labels[:6])}. The rarest is {odd!r}, in {counted(counts[rarest], 'row')} (first: row "
            f"{np.argmax(positions == rarest) + 1:,}). Correct it or, if it means missing, "
            f"{missing_option(name, odd)}."
        )
    convention = table.source.conventions.get(name, Convention(()))
    pair = convention.case_and_control
    if pair and labels == [pair[1]] and (positions < 0).any():
        raise InputError(convention.if_no_cases)
    levels = levels_in(table, name, positions, distinct)
    if case_value is None and pair and set(labels) <= set(pair):
        is_case, (case, control) = [label == pair[0] for label in labels], pair
    elif case_value is None:
        is_case, case, control = _by_convention(name, levels)
    else:
        is_case, case, control = _by_choice(name, levels, label_of(case_value))
    shown = dict(zip(is_case, labels, strict=True))
    values = np.array([*is_case, np.nan], dtype=np.float64)[positions]
    return Coded(values, shown.get(True, case), shown.get(False, control))


def levels_in(table: Table, name: str, positions: Ints, distinct: Iterable[object]) -> list[Level]:
    codes = table.codes(name)
    return [
        Level(label_of(value), None if codes is None else level_label(codes[np.argmax(positions == at)]))
        for at, value in enumerate(distinct)
    ]


def label_of(value: object) -> str:
    return tidy(level_label(value))


def key_of(label: str) -> str:
    key = code_key(label)
    return {"true": "1", "false": "0"}.get(key, key)


def _by_convention(name: str, levels: list[Level]) -> tuple[list[bool], str, str]:
    # Labels come first: a file may well code 0 = case and 1 = control.
    for keys in ([key_of(level.label) for level in levels], [level.code for level in levels]):
        for case, control in _CASE_AND_CONTROL:
            if set(keys) <= {case, control} and len(set(keys)) == len(keys):
                return [key == case for key in keys], case, control
        if _words_disagree(levels):
            break
    labels = [level.label for level in levels]
    shown = " and ".join(labels) if all(map(is_number, labels)) else quoted(labels)
    noun = "values" if len(labels) > 1 else "value"
    raise InputError(
        f"The outcome {name!r} has the {noun} {shown}, and either could be the case. "
        f"Say which value marks a case with {_OPTION}."
    )


def _words_disagree(levels: list[Level]) -> bool:
    """Whether a label, such as 0 = case beside 1 = healthy, contradicts its code."""
    cases, controls = zip(*_CASE_AND_CONTROL, strict=True)
    contrary = {"0": cases, "1": (*controls, "healthy")}
    return any(key_of(level.label) in contrary.get(level.code or "", ()) for level in levels)


def _by_choice(name: str, levels: list[Level], chosen: str) -> tuple[list[bool], str, str]:
    key = key_of(chosen)
    is_case = [key_of(level.label) == key for level in levels]
    if not any(is_case):
        is_case = [level.code == key for level in levels]
    # Controls alone are plausible only if the chosen value is their customary partner.
    pairs = [{*pair} for pair in [*_CASE_AND_CONTROL, ("1", "2")]]
    partner = len(levels) == 1 and any(
        {key, own} in pairs for own in (key_of(levels[0].label), levels[0].code)
    )
    if sum(is_case) != 1 and not partner:
        raise InputError(
            f"{_OPTION} is {chosen!r}, but the outcome {name!r} holds "
            f"{quoted(level.label for level in levels)}. Give the value that marks a case."
        )
    return is_case, chosen, f"not {chosen}"
