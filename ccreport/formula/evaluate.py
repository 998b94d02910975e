"""The interpreter: a checked expression and some rows give a value."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ccreport.arrays import Floats
from ccreport.data.text import level_order
from ccreport.errors import InputError
from ccreport.formula import categories, polynomials, splines
from ccreport.formula.columns import column
from ccreport.formula.constants import ARITHMETIC, Constant, constant
from ccreport.formula.functions import Bound, bind, described
from ccreport.formula.scope import Scope
from ccreport.formula.syntax import Call, Chain, Literal, Name, Node, Parentheses, Unary, shown
from ccreport.formula.values import Basis, Factor, Logical, Value, level_text

_ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "ceiling": np.ceil,
    "qlogis": lambda p: np.log(p / (1 - p)),
    "as.numeric": lambda x: x,
    "as.integer": lambda x: np.where(np.abs(x) < 2**31, np.trunc(x), np.nan),
    "offset": lambda x: x,
}
_COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_OF_FINITE_NUMBERS: dict[str, Callable[[Bound, Floats, Scope], Value]] = {
    "cut": categories.cut,
    "scale": polynomials.scale,
    "poly": polynomials.poly,
    "ns": splines.ns,
    "bs": splines.bs,
}


def evaluate(node: Node, scope: Scope) -> Value:
    match node:
        case Name():
            return column(node, scope)
        case Literal(str(text)):
            return text
        case Literal(value):
            values = np.broadcast_to(np.float64(value), len(scope.frame))
            return Logical(values) if isinstance(value, bool) else values
        case Parentheses(inner):
            return evaluate(inner, scope)
        case Unary("!", operand):
            return Logical(1 - _truth(numbers(operand, scope)))
        case Unary(sign, operand):
            return -numbers(operand, scope) if sign == "-" else numbers(operand, scope)
        case Chain():
            return _chain(node, scope)
        case Call():
            return _call(bind(node), scope)
    raise TypeError(f"{shown(node)} cannot be in a checked formula.")


def numbers(node: Node, scope: Scope) -> Floats:
    return _as_numbers(node, evaluate(node, scope))


def _as_numbers(node: Node, value: Value) -> Floats:
    if isinstance(value, Logical):
        return value.values
    if isinstance(value, Basis):
        raise InputError(f"{shown(node)} gives several columns, so it must be a term of its own.")
    if isinstance(value, Factor | str):
        raise InputError(
            f"{described(node)} is text or a category, but the formula uses it as a number. "
            'Give it as numbers, or compare it with a level: I(x == "a") or I(x %in% c("a", "b")).'
        )
    return value


def _truth(values: Floats) -> Floats:
    return np.abs(np.sign(values))


def _chain(node: Chain, scope: Scope) -> Value:
    first = node.operands[0]
    result = evaluate(first, scope)
    for operator, operand in node.steps():
        if operator == "%in%":
            result = _member(first, result, constant(operand))
            continue
        other = evaluate(operand, scope)
        if operator in ("==", "!=") and Factor in (type(result), type(other)):
            if isinstance(result, Factor):
                equal = _member(first, result, _one_level(node, operand), keep_missing=True)
            else:
                equal = _member(operand, other, _one_level(node, first), keep_missing=True)
            result = equal if operator == "==" else Logical(1 - equal.values)
            continue
        left, right = _as_numbers(first, result), _as_numbers(operand, other)
        if operator == "^" and isinstance(operand, Literal):
            result = left ** float(operand.value)  # NumPy squares by multiplying, as R does
        elif operator in ARITHMETIC:
            result = ARITHMETIC[operator](left, right)
        elif operator in _COMPARE:
            unknown = np.isnan(left) | np.isnan(right)
            result = Logical(np.where(unknown, np.nan, _COMPARE[operator](left, right)))
        else:
            # FALSE & NA is FALSE, and TRUE | NA is TRUE.
            decisive, left, right = float(operator == "|"), _truth(left), _truth(right)
            result = Logical(np.where((left == decisive) | (right == decisive), decisive, left * right))
    return result


def _one_level(comparison: Node, node: Node) -> Constant:
    if isinstance(node, Name):
        raise InputError(f"{shown(comparison)} must compare the category with one level, in quotes.")
    return constant(node)


def _member(node: Node, value: Value, choices: Constant, keep_missing: bool = False) -> Logical:
    if not isinstance(value, Factor):
        if isinstance(choices[0], str):
            raise InputError(f"{described(node)} is not a category. Compare it with values without quotes.")
        return Logical(np.isin(_as_numbers(node, value), choices).astype(np.float64))
    wanted = [level_text(choice) for choice in choices]
    absent = [level for level in wanted if level not in value.levels]
    # A list may name a level that happens not to occur, but a slip of the pen must not read as FALSE.
    folded = {level.strip().casefold() for level in value.levels}
    for level in absent:
        if len(absent) == len(wanted) or level.strip().casefold() in folded:
            raise categories.no_such_level(described(node), level, value.levels)
    lookup = np.array([*(level in wanted for level in value.levels), np.nan if keep_missing else 0.0])
    return Logical(lookup[value.codes])


def _call(bound: Bound, scope: Scope) -> Value:
    function, first = bound.function, bound.data[0]
    if function == "ifelse":
        return _ifelse(bound, scope)
    value = evaluate(first, scope)
    if function in ("pmin", "pmax"):
        values = [value, *(evaluate(part, scope) for part in bound.data[1:])]
        extreme = np.minimum if function == "pmin" else np.maximum
        if all(isinstance(each, Logical) for each in values):
            raise InputError(f"{shown(bound.call)} needs numbers. For TRUE and FALSE, use & or |.")
        return reduce(extreme, map(_as_numbers, bound.data, values))
    if function == "I":
        return value
    if function == "relevel":
        return categories.relevel(bound, value)
    if function in ("factor", "as.factor"):
        category = value if isinstance(value, Factor | Logical) else _as_numbers(first, value)
        return categories.factor(bound, category, scope)
    if function in ("as.numeric", "as.integer") and isinstance(value, Factor):
        return _positions(bound, value)

    x = _as_numbers(first, value)
    if "base" in bound.options:
        return _logarithm(x, bound.options["base"][0])
    if function in _ELEMENTWISE:
        return _ELEMENTWISE[function](x)
    scope.require(first, np.isfinite(x), "is not a finite number")
    return _OF_FINITE_NUMBERS[function](bound, x, scope)


def _logarithm(x: Floats, base: float) -> Floats:
    if base == 2:
        return np.log2(x)
    if base == 10:
        return np.log10(x)
    logarithm: Floats = np.log(x) / np.log(base)
    return logarithm


def _positions(bound: Bound, value: Factor) -> Floats:
    inner = bound.data[0]
    if not (isinstance(inner, Call) and bind(inner).function in ("factor", "cut")):
        raise InputError(
            f"{shown(bound.call)} is ambiguous: R gives the positions of a factor's levels, but the values "
            'of text. For scores 1, 2, ..., write as.numeric(factor(x, levels = c("low", "high"))).'
        )
    return np.asarray(value.codes + 1, dtype=np.float64)


def text_choices(node: Node) -> tuple[str, ...]:
    """The levels, if this is fixed text or an ifelse() that chooses among fixed texts."""
    match node:
        case Literal(str(text)):
            return (text,)
        case Parentheses(inner):
            return text_choices(inner)
        case Call() if (bound := bind(node)).function == "ifelse":
            yes, no = map(text_choices, bound.data[1:])
            return tuple(sorted({*yes, *no}, key=level_order)) if yes and no else ()
    return ()


def _ifelse(bound: Bound, scope: Scope) -> Value:
    test = _truth(numbers(bound.data[0], scope))
    branches = [evaluate(part, scope) for part in bound.data[1:]]
    if levels := text_choices(bound.call):
        codes = [
            branch.recoded(levels).codes if isinstance(branch, Factor) else levels.index(str(branch))
            for branch in branches
        ]
        return Factor(np.select([test == 1, test == 0], codes, -1), levels)
    logical = [isinstance(branch, Logical) for branch in branches]
    if any(isinstance(branch, Factor | str) for branch in branches) or logical[0] != logical[1]:
        # In R the result's type would depend on which rows there are.
        raise InputError(
            f"The two choices in {shown(bound.call)} must both be numbers, both be TRUE or FALSE, or both "
            "be text in quotes. Correct one, or compute it as a column of the table."
        )
    yes, no = map(_as_numbers, bound.data[1:], branches)
    chosen = np.select([test == 1, test == 0], [yes, no], np.nan)
    return Logical(chosen) if logical[0] else chosen
