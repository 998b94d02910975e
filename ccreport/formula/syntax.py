"""The syntax tree of a formula, and its text as R would print it."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator

from msgspec import Struct


class Name(Struct, frozen=True):
    name: str


class Dot(Struct, frozen=True):
    """Every other column."""


class Literal(Struct, frozen=True):
    value: bool | float | str


class Parentheses(Struct, frozen=True):
    """Parentheses, which R keeps in the name of a term."""

    inner: Node


class Unary(Struct, frozen=True):
    operator: str
    operand: Node


class Chain(Struct, frozen=True):
    """Operators of one precedence, applied from the left. Flat, so that 1,000 terms need no recursion."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]

    def steps(self) -> Iterator[tuple[str, Node]]:
        """Each operator with the operand to its right."""
        return zip(self.operators, self.operands[1:], strict=True)


class Call(Struct, frozen=True):
    function: str
    arguments: tuple[tuple[str | None, Node], ...]


Node = Name | Dot | Literal | Parentheses | Unary | Chain | Call

IDENTIFIER = r"(?:[^\W\d_]|\.(?![0-9]))[\w.]*"
KEYWORDS = {"TRUE": True, "FALSE": False, "Inf": math.inf}
RESERVED = frozenset(
    {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "NULL", "NaN", "NA"}
    | {"NA_integer_", "NA_real_", "NA_character_", "NA_complex_", "..."}
)
_UNSPACED = frozenset({"/", "^", ":", "%%", "%/%"})
_ESCAPED = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_identifier = re.compile(IDENTIFIER)


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Parentheses(inner) | Unary(_, inner):
            return (inner,)
        case Chain(operands):
            return operands
        case Call(_, arguments):
            return tuple(value for _, value in arguments)
    return ()


def depth(node: Node) -> int:
    """How deep the tree goes, found without recursion."""
    count, layer = 0, [node]
    while layer:
        count, layer = count + 1, [child for parent in layer for child in children(parent)]
    return count


def sum_of(operands: list[Node]) -> Node:
    return operands[0] if len(operands) == 1 else Chain(tuple(operands), ("+",) * (len(operands) - 1))


def quote(name: str) -> str:
    """A column's name as a formula must spell it.

    >>> quote("ldl.chol"), quote("dose (mg)"), quote("TRUE")
    ('ldl.chol', '`dose (mg)`', '`TRUE`')
    """
    plain = _identifier.fullmatch(name) and name not in RESERVED and name not in KEYWORDS and name != "."
    return name if plain else _enclosed(name, "`")


def _enclosed(text: str, mark: str) -> str:
    def spelled(character: str) -> str:
        if character == mark:
            return "\\" + mark
        if character in _ESCAPED:
            return _ESCAPED[character]
        invisible = unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return f"\\U{{{ord(character):x}}}" if invisible else character

    return mark + "".join(map(spelled, text)) + mark


def number_text(value: float) -> str:
    """A number as R prints it in the name of a term, with as many digits as it takes to be exact.

    >>> [number_text(x) for x in (2.0, 0.001, 0.0001, 100000.0, 123456.0)]
    ['2', '0.001', '1e-04', '1e+05', '123456']
    """
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    digits = next(count for count in range(17) if float(f"{value:.{count}e}") == value)
    scientific = f"{value:.{digits}e}"
    fixed = f"{value:.{max(digits - int(scientific.partition('e')[2]), 0)}f}"
    return fixed if len(fixed) <= len(scientific) else scientific


def deparse(node: Node) -> str:
    """Text that reads back as the same tree."""
    match node:
        case Name(name):
            return quote(name)
        case Literal(bool(flag)):
            return "TRUE" if flag else "FALSE"
        case Literal(str(text)):
            return _enclosed(text, '"')
        case Literal(float(number)):
            return number_text(number)
        case Parentheses(inner):
            return f"({deparse(inner)})"
        case Unary(operator, operand):
            return operator + deparse(operand)
        case Chain(operands):
            rest = (
                (sign if sign in _UNSPACED else f" {sign} ") + deparse(part) for sign, part in node.steps()
            )
            return deparse(operands[0]) + "".join(rest)
        case Call(function, arguments):
            given = (
                f"{quote(key)} = {deparse(value)}" if key else deparse(value) for key, value in arguments
            )
            return f"{function}({', '.join(given)})"
    return "."


def label(node: Node) -> str:
    """The name of a variable in results: R's, but a column is never in backticks."""
    return node.name if isinstance(node, Name) else deparse(node)


def shown(node: Node) -> str:
    """An expression as a message shows it."""
    text = deparse(node)
    return text if len(text) <= 120 else text[:117] + "..."
