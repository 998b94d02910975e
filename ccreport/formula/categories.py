"""factor(), relevel() and cut()."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.formula import size
from ccreport.formula.encoding import damaged
from ccreport.formula.functions import Bound, described
from ccreport.formula.scope import Mode, Scope
from ccreport.formula.syntax import Call, Name, label, shown
from ccreport.formula.values import Factor, Logical, Value, as_factor, level_text


def factor(bound: Bound, value: Floats | Logical | Factor, scope: Scope) -> Factor:
    if isinstance(value, np.ndarray) and scope.mode is Mode.LEARN and "levels" not in bound.options:
        size.LEVELS.check(len(np.unique(value)), shown(bound.call))  # before naming a million of them
    result = as_factor(value)
    if "levels" in bound.options:
        levels = tuple(map(level_text, bound.options["levels"]))
        if len(set(levels)) < len(levels):
            raise InputError(f"{shown(bound.call)} repeats a level. List each once.")
        result = result.recoded(levels)
        advice = "Add the value to 'levels', or remove those rows."
        scope.require(bound.call, result.codes >= 0, "meets a value that is not among its levels", advice)
    elif not (bound.function == "as.factor" and isinstance(value, Factor)):
        # With labels, the call's own name is taken by the labelled levels.
        unlabelled = Call("factor", ((None, bound.data[0]),)) if "labels" in bound.options else bound.call
        result = scope.with_known_levels(unlabelled, result)
    if "labels" not in bound.options:
        return result
    labels = tuple(map(level_text, bound.options["labels"]))
    if len(labels) == 1 and len(result.levels) > 1:
        labels = tuple(f"{labels[0]}{index + 1}" for index in range(len(result.levels)))
    return _labelled(bound, result, labels)


def _labelled(bound: Bound, result: Factor, labels: Sequence[str]) -> Factor:
    if len(labels) != len(result.levels):
        raise InputError(
            f"{shown(bound.call)} gives {len(labels)} labels for the {len(result.levels)} levels "
            f"{quoted(result.levels)}. Give one for each."
        )
    return result.recoded(dict.fromkeys(labels), labels)


def relevel(bound: Bound, value: Value) -> Factor:
    inner = bound.data[0]
    if not isinstance(value, Factor):
        raise InputError(f"{shown(bound.call)} needs a category. Put {shown(inner)} inside factor().")
    (reference,) = bound.options["ref"]
    if not isinstance(reference, str):
        # R counts levels here. A reader who sees ref = 1 among the levels 0, 1 and 2 expects otherwise.
        counted = value.levels[int(reference) - 1] if reference <= len(value.levels) else None
        text = level_text(reference)
        if counted is None or isinstance(inner, Name) or (text in value.levels and text != counted):
            raise InputError(
                f"In {shown(bound.call)}, R takes a number as a position, not as a level. "
                f"Name one of {quoted(value.levels)} in quotes."
            )
        reference = counted
    if reference not in value.levels:
        raise no_such_level(described(inner), reference, value.levels)
    return value.recoded(dict.fromkeys([reference, *value.levels]))


def no_such_level(subject: str, level: str, levels: Sequence[str]) -> InputError:
    return InputError(
        f"{subject} has no level {level!r}, only {quoted(levels)}."
        + (did_you_mean(level, levels) or " Correct the formula.")
    )


def cut(bound: Bound, x: Floats, scope: Scope) -> Factor | Floats:
    options = bound.options
    (right,) = options.get("right", (True,))
    (closed,) = options.get("include.lowest", (False,))
    breaks = np.sort(options["breaks"])
    if len(breaks) == 1:
        size.LEVELS.check(breaks[0], shown(bound.call))
        count = int(breaks[0]) + 1
        breaks = scope.parameter(bound.call, "breaks", count, lambda: _even_breaks(bound, x, count))
        if not (np.diff(breaks) > 0).all():
            raise damaged(f"the breaks of {label(bound.call)!r} are out of order")

    codes = np.searchsorted(breaks, x, side="left" if right else "right") - 1
    if closed:
        codes[x == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    names = _interval_names(breaks, right, closed, int(options.get("dig.lab", (3,))[0]))
    scope.require(
        bound.call,
        (codes >= 0) & (codes < len(names)),
        f"meets a value outside its intervals, {names[0]} to {names[-1]},",
        "Widen the breaks (-Inf and Inf are allowed), set include.lowest = TRUE, or remove those rows.",
    )
    if "labels" not in options:
        return Factor(codes, names)
    if options["labels"][0] is False and len(options["labels"]) == 1:
        return np.asarray(codes + 1, dtype=np.float64)
    return _labelled(bound, Factor(codes, names), tuple(map(level_text, options["labels"])))


def _even_breaks(bound: Bound, x: Floats, count: int) -> Floats:
    breaks = np.linspace(x.min(), x.max(), count)
    if (np.diff(breaks) <= 0).any():
        raise InputError(f"{shown(bound.call)} cannot divide values that do not vary. Remove the term.")
    margin = (breaks[-1] - breaks[0]) / 1000
    breaks[[0, -1]] += (-margin, margin)
    return breaks


def _interval_names(breaks: Floats, right: bool, closed: bool, least_digits: int) -> tuple[str, ...]:
    for digits in range(least_digits, max(12, least_digits) + 1):
        texts = [f"{edge + 0.0:.{digits}g}".replace("inf", "Inf") for edge in breaks]
        if len(set(texts)) == len(texts):
            break
    else:
        return tuple(f"Range_{index}" for index in range(1, len(breaks)))
    if texts[0] == "-Inf" and texts[-1] == "Inf":
        texts[-1] = " Inf"  # R pads it to the width of -Inf
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if closed:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return tuple(names)
