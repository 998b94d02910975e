"""Arguments that do not depend on the data, such as knots, breaks and levels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ccreport.errors import InputError
from ccreport.formula import size
from ccreport.formula.arguments import match_arguments
from ccreport.formula.syntax import Call, Chain, Literal, Name, Node, Parentheses, Unary, shown

# All numbers, all text or all TRUE and FALSE, like a vector in R.
Constant = tuple[Any, ...]

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}


def constant(node: Node) -> Constant:
    values = _values(node)
    size.CONSTANTS.check(len(values))
    if len(set(map(type, values))) != 1:
        raise InputError(f"{shown(node)} must list either numbers or text, and at least one value.")
    if any(value != value for value in values):
        raise InputError(f"{shown(node)} is not a number. Correct it.")
    return values


def _values(node: Node) -> Constant:
    match node:
        case Literal(value):
            return (value,)
        case Name("T" | "F" as letter):
            return (letter == "T",)
        case Parentheses(inner):
            return constant(inner)
        case Unary("-" | "+" as sign, operand):
            return tuple(-value if sign == "-" else value for value in _numbers(operand))
        case Chain((first, last), (":",)):
            return _sequence(node, _number(first), _number(last), None)
        case Chain(operands, operators) if ARITHMETIC.keys() >= set(operators):
            result = np.array(_numbers(operands[0]))
            for operator, operand in node.steps():
                other = _numbers(operand)
                if len(result) != len(other) and min(len(result), len(other)) > 1:
                    raise InputError(f"{shown(node)} combines lists of different lengths. Correct one.")
                with np.errstate(all="ignore"):
                    result = ARITHMETIC[operator](result, other)
            return tuple(result.tolist())
        case Call("c", arguments):
            joined: list[Any] = []
            for _, part in arguments:
                joined += constant(part)
                size.CONSTANTS.check(len(joined))
            return tuple(joined)
        case Call("seq"):
            given = match_arguments(node, ("from", "to", "by", "length.out"))
            if given.keys() - {"by"} != {"from", "to"}:
                raise InputError(f"Write {shown(node)} as seq(from, to, by), or list the values with c().")
            step = _number(given["by"]) if "by" in given else None
            return _sequence(node, _number(given["from"]), _number(given["to"]), step)
    raise InputError(
        f"{shown(node)} stands where the formula needs fixed values. "
        'Write them out, with text in quotes: 3, c(40, 50, 60) or "never".'
    )


def _numbers(node: Node) -> Constant:
    values = constant(node)
    if not isinstance(values[0], float):
        raise InputError(f"{shown(node)} is used as a number, but is not one. Correct it.")
    return values


def _number(node: Node) -> float:
    values = _numbers(node)
    if len(values) != 1 or math.isinf(values[0]):
        raise InputError(f"{shown(node)} must be one finite number. Correct it.")
    return float(values[0])


def _sequence(node: Node, first: float, last: float, step: float | None) -> Constant:
    if step is None:
        step = 1.0 if last >= first else -1.0
    if step == 0 or (last - first) / step < 0:
        raise InputError(f"{shown(node)} never reaches its end. Correct its step.")
    steps = (last - first) / step + 1e-10  # R's allowance for rounding
    size.CONSTANTS.check(steps)
    within = min if step > 0 else max
    return tuple(within(first + index * step, last) for index in range(int(steps) + 1))
