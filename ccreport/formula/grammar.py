"""Formula text becomes a syntax tree, with R's precedence of operators."""

import re
import sys
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from ccreport.errors import InputError
from ccreport.formula import size
from ccreport.formula.syntax import (
    IDENTIFIER,
    KEYWORDS,
    RESERVED,
    Call,
    Chain,
    Dot,
    Literal,
    Name,
    Node,
    Parentheses,
    Unary,
    depth,
)

_GRAMMAR = rf"""
start: [either] "~" either
?either: both (OR both)*
?both: negation (AND negation)*
?negation: NOT negation -> unary | comparison
?comparison: sum (COMPARE sum)?
?sum: product (SIGN product)*
?product: special (TIMES special)*
?special: span (SPECIAL span)*
?span: signed (COLON signed)*
?signed: SIGN signed -> unary | power
?power: atom (POWER signed)?
?atom: NUMBER -> number | STRING -> string | NAME -> name | BACKTICKED -> backticked
     | "(" either ")" -> group
     | NAME "(" (argument ("," argument)*)? ")" -> call
argument: [(NAME | BACKTICKED) EQUALS] either

OR: /\|\|?/
AND: /&&?/
COMPARE.2: /[<>=!]=|>|<(?!-)/
EQUALS: "="
NOT: "!"
SIGN: /[+-]/
POWER.2: /\^|\*\*/
TIMES: /[*\/]/
SPECIAL: /%[\w\/*>]*%/
COLON: ":"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?/
NAME: /([a-zA-Z][\w.]*::)?{IDENTIFIER}/
STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/s
BACKTICKED: /`([^`\\]|\\.)+`/s
%ignore /\s+/
"""

_ESCAPE = re.compile(r"\\(?:[uU]\{([0-9a-fA-F]{1,8})\}|u([0-9a-fA-F]{1,4})|(.))", re.DOTALL)
_UNESCAPED = {"n": "\n", "t": "\t", "r": "\r"} | {mark: mark for mark in "\\\"'` "}


def _unescaped(token: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[3] in _UNESCAPED:
            return _UNESCAPED[match[3]]
        if match[3] is None and (code := int(match[1] or match[2], 16)) <= sys.maxunicode:
            return chr(code)
        raise InputError(f"The formula has an unknown escape, {match[0]!r}. Write a backslash twice.")

    return _ESCAPE.sub(character, token[1:-1])


class _Nodes(Transformer[Token, Any]):
    """Called by the parser as it completes each rule."""

    def start(self, parts: list[Any]) -> tuple[Node | None, Node]:
        return parts[0], parts[1]

    def either(self, parts: list[Any]) -> Node:
        return Chain(tuple(parts[::2]), tuple("^" if sign == "**" else str(sign) for sign in parts[1::2]))

    both = comparison = sum = product = special = span = power = either

    def unary(self, parts: list[Any]) -> Node:
        return Unary(str(parts[0]), parts[1])

    def group(self, parts: list[Node]) -> Node:
        return Parentheses(parts[0])

    def number(self, parts: list[Token]) -> Node:
        return Literal(float(parts[0].removesuffix("L")))

    def string(self, parts: list[Token]) -> Node:
        return Literal(_unescaped(parts[0]))

    def backticked(self, parts: list[Token]) -> Node:
        return Name(_unescaped(parts[0]))

    def name(self, parts: list[Token]) -> Node:
        word = str(parts[0])
        if word in RESERVED or "::" in word:
            raise InputError(
                f"{word!r} cannot be used in a formula. If it is a column, put it in backticks: `{word}`."
            )
        if word in KEYWORDS:
            return Literal(KEYWORDS[word])
        return Dot() if word == "." else Name(word)

    def argument(self, parts: list[Any]) -> tuple[str | None, Node]:
        return parts[0] and parts[0].strip("`"), parts[-1]

    def call(self, parts: list[Any]) -> Node:
        return Call(str(parts[0]), tuple(parts[1:]))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Nodes())


def read(text: str) -> tuple[Node | None, Node]:
    """The left side, if there is one, and the right side."""
    size.LENGTH.check(len(text))
    if "~" not in text:
        raise InputError("The formula has no '~'. Write it as: outcome ~ age + smoker")
    try:
        parsed: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise InputError(_explain(text, error)) from None
    left, right = parsed
    size.NESTING.check(max(depth(right), depth(left) if left else 0))
    return left, right


def _explain(text: str, error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return f"The formula ends too early, after {text[-30:]!r}. A term or a closing ')' is missing."
    at = error.pos_in_stream or 0
    advice = "Join terms with '+', and put a name with spaces or punctuation in backticks: `dose (mg)`."
    if text.startswith("<-", at):
        advice = "In R, '<-' assigns. To compare with a negative number, add a space: x < -1."
    elif text[at] in "\"'`":
        advice = "Check that each quote or backtick is closed, and that terms are joined with '+'."
    elif text[at] in "\u201c\u201d\u2018\u2019\u2212\u2013":
        advice = "Retype it: a word processor has replaced a plain quote or minus sign."
    elif text[at] in "$[":
        advice = "Name the column alone, without its table."
    elif text[at] == "=":
        advice = "To compare, write '==' inside I()."
    return f"The formula cannot be read at character {at + 1}, {text[at : at + 30]!r}. {advice}"
