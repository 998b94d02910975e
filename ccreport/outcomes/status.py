"""Which codes of a status column mean censored, the event, and a competing event."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccreport.arrays import Floats
from ccreport.data import Table
from ccreport.data.rows import positions_among_values
from ccreport.data.text import means_missing
from ccreport.errors import InputError, quoted
from ccreport.outcomes.coding import CaseValue, Level, key_of, label_of, levels_in

CENSORED, EVENT, COMPETING = 0, 1, 2
CensoredValue = CaseValue | Sequence[str | float | bool]
_MOST_CODES = 20
_MEANS_CENSORED = {"0", "f", "n", "no", "none", "no event", "censor", "censored", "alive", "event-free"}
_NAMES_CENSORING = re.compile(r"(^|[^a-z])(cnsr|cens|censor|censored|censoring)($|[^a-z])", re.IGNORECASE)
_SOUNDS_CENSORED = re.compile(
    r"censor|alive|ltfu|withdr[ae]w|drop.{0,4}out|emigrat|end.of.(study|follow)|(^|[^a-z])(lost|moved)",
    re.IGNORECASE,
)
_CENSORED_OPTION, _CASE_OPTION = "--censored-value (censored_value=)", "--case-value (case_value=)"


class Statuses(NamedTuple):
    """Each row's status, or NaN, with what the data call each."""

    values: Floats
    event_label: str
    censored_labels: list[str]
    competing_labels: list[str]


def code_status(table: Table, name: str, case_value: CaseValue, censored_value: CensoredValue) -> Statuses:
    """0 is censored. Of several other codes, `case_value` is the event and the rest compete with it."""
    positions, distinct = positions_among_values(table.select([name])[name])
    if not len(distinct):
        raise InputError(f"The status {name!r} is missing in every row. Check the column and its codes.")
    if len(distinct) > _MOST_CODES:
        raise InputError(
            f"The status {name!r} has {len(distinct):,} different values, and the limit is {_MOST_CODES}."
            " Write the time first and the status last, as in Surv(time, status)."
        )
    levels = levels_in(table, name, positions, distinct)
    if censored_value is None:
        censored = _censored_by_convention(name, levels)
    else:
        several = isinstance(censored_value, list | tuple)
        chosen = list(censored_value) if several else [censored_value]  # type: ignore[arg-type]
        # 0 may be absent: that is how to say that nobody was censored.
        stated = [value for value in chosen if key_of(label_of(value)) != "0" or _find(levels, value)]
        censored = [_chosen(name, levels, value, _CENSORED_OPTION) for value in stated]
    others = [level for level in levels if level not in censored]
    if case_value is not None:
        event = _chosen(name, levels, case_value, _CASE_OPTION)
        if event in censored:
            raise InputError(
                f"In the status {name!r}, {event.label!r} would mean both the event and censored. Say which"
                f" value means censored with {_CENSORED_OPTION}, and which the event with {_CASE_OPTION}."
            )
    elif len(others) == 1:
        event = others[0]
    elif others:
        raise InputError(
            f"The status {name!r} has several kinds of event: {quoted(level.label for level in others)}. Say"
            f" which the model predicts with {_CASE_OPTION}. The rest then compete with it."
        )
    else:
        raise InputError(f"By the status {name!r}, everyone is censored. Check the column and its codes.")
    competing = [level.label for level in others if level != event]
    if censored_value is None:
        _refuse_doubtful_events(name, competing)
    kinds = [CENSORED if level in censored else EVENT if level == event else COMPETING for level in levels]
    return Statuses(
        np.array([*kinds, np.nan])[positions],
        event.label,
        [level.label for level in censored],
        competing,
    )


def _refuse_doubtful_events(name: str, competing: list[str]) -> None:
    """Drop-outs taken for competing events count as controls, and lower the observed risk."""
    if doubtful := [label for label in competing if _SOUNDS_CENSORED.search(label) or means_missing(label)]:
        raise InputError(
            f"In the status {name!r}, {quoted(doubtful)} would count as a competing event, after which the"
            f" event cannot happen. List every value that means censored with {_CENSORED_OPTION}: any that"
            " you leave out then competes. For a status that is not known, use --missing (missing=)."
        )


def _censored_by_convention(name: str, levels: list[Level]) -> list[Level]:
    keys = [key_of(level.label) for level in levels]
    found = [level for level, key in zip(levels, keys, strict=True) if key in _MEANS_CENSORED]
    if _NAMES_CENSORING.search(name) and not {"censor", "censored"} & set(keys):
        problem = "and in a column of that name 1 may mean censored, as in CDISC's CNSR, or the event"
    elif len(found) == 1 or keys == ["1"]:
        return found
    else:
        problem = "and it is not clear which means censored"
    raise InputError(
        f"The status {name!r} holds {quoted(level.label for level in levels)}, {problem}. Give the value that"
        f" means censored with {_CENSORED_OPTION}, or 0 if nobody was."
    )


def _find(levels: list[Level], value: object) -> Level | None:
    """By its label or, failing that, by the number behind the label."""
    key = key_of(label_of(value))
    by_label = (level for level in levels if key_of(level.label) == key)
    return next(by_label, None) or next((level for level in levels if level.code == key), None)


def _chosen(name: str, levels: list[Level], value: object, option: str) -> Level:
    if (level := _find(levels, value)) is None:
        raise InputError(
            f"{option} is {label_of(value)!r}, but the status {name!r} holds"
            f" {quoted(level.label for level in levels)}. Give one of those."
        )
    return level
