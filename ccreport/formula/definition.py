"""A checked formula: its response, its terms and the columns it reads."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import pandas as pd

from ccreport.data import Table
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.formula import size
from ccreport.formula.functions import bind, columns_of, data_parts
from ccreport.formula.grammar import read
from ccreport.formula.syntax import (
    Call,
    Chain,
    Dot,
    Name,
    Node,
    Parentheses,
    Unary,
    deparse,
    depth,
    quote,
    shown,
    sum_of,
)
from ccreport.formula.terms import Terms, expand

_SURV = ("Surv", "survival::Surv")
_AS_NUMBERS = ("as.numeric", "as.integer")


@dataclass(frozen=True)
class Formula:
    """A formula that passed the allow-list.

    Attributes
    ----------
    text
        The formula as R prints it, with '.' written out.
    response
        The outcome's column; two columns for cbind(); two or three for Surv(); none for ``~ x``.
    second_is_total
        Whether the response is ``cbind(cases, total - cases)``.
    variables
        The columns that the terms and offsets read.
    plain_terms
        The columns that enter as a bare main effect and in no other way.
    """

    text: str
    response: tuple[str, ...]
    second_is_total: bool
    variables: tuple[str, ...]
    plain_terms: tuple[str, ...]
    structure: Terms = field(repr=False, compare=False)
    has_follow_up: bool = field(default=False, kw_only=True)

    @property
    def has_intercept(self) -> bool:
        return self.structure.intercept

    @property
    def offsets(self) -> tuple[str, ...]:
        return tuple(map(deparse, self.structure.offsets))

    @cached_property
    def only_as_levels(self) -> frozenset[str]:
        """The columns that enter through factor() alone, so that none of their values is a quantity."""
        uses = Counter(part.name for part in self._parts() if isinstance(part, Name))
        uses.subtract(_names(self._arguments("factor", "as.factor")))
        scored = {name for part in self._arguments(*_AS_NUMBERS) for name in columns_of(part)}
        return frozenset(name for name, others in uses.items() if not others) - scored

    @cached_property
    def as_numbers(self) -> frozenset[str]:
        """The columns that as.numeric() or as.integer() takes as they stand."""
        return frozenset(_names(self._arguments(*_AS_NUMBERS)))

    def term_of(self, column: str) -> str:
        """What the user calls one of `variables`. They differ where another program builds the columns."""
        return column

    def sources(self, frame: pd.DataFrame) -> Sequence[str]:
        """The user's own variables, to be described."""
        return self.variables

    def with_sources(self, frame: pd.DataFrame, table: Table) -> pd.DataFrame:
        """A frame of `variables`, with the user's own beside them."""
        return frame

    def _parts(self) -> Iterator[Node]:
        for variable in (*self.structure.variables, *self.structure.offsets):
            yield from data_parts(variable)

    def _arguments(self, *functions: str) -> Iterator[Node]:
        calls = (bind(part) for part in self._parts() if isinstance(part, Call))
        return (call.data[0] for call in calls if call.function in functions)

    def with_terms(self, names: Iterable[str]) -> Formula:
        """This formula with a main effect for each of these columns that has none yet."""
        variables, terms = self.structure.variables, self.structure.terms
        present = {variables[min(term)] for term in terms if len(term) == 1}
        added = [quote(name) for name in dict.fromkeys(names) if Name(name) not in present]
        size.TERMS.check(len(added))
        return reread(" + ".join([self.text, *added])) if added else self


def _names(nodes: Iterable[Node]) -> list[str]:
    return [node.name for node in nodes if isinstance(node, Name)]


def parse(text: str, columns: Sequence[str], *, reserved: Collection[str] = ()) -> Formula:
    """Read a formula about a table with these columns. '.' is all but the response and `reserved`.

    >>> parse("y ~ .-id+I(age^2)", ["id", "y", "age", "w"], reserved=["w"]).text
    'y ~ id + age - id + I(age^2)'
    """
    try:
        left, right = read(text)
        response, _ = _response(left)
        others = [name for name in dict.fromkeys(columns) if name not in response and name not in reserved]
        formula = _checked(left, _DotExpander(others).expanded(right))
        known = set(columns)
        mentioned = (name for variable in formula.structure.variables for name in columns_of(variable))
        for name in (*response, *mentioned, *formula.variables):
            if name not in known:
                advice = did_you_mean(name, columns) or f" Its columns are {quoted(columns)}."
                raise InputError(f"The formula names {name!r}, which is not a column of the table.{advice}")
    except InputError as error:
        raise InputError(f"{error}{_backtick_hint(text, columns)}") from None
    return formula


@lru_cache(maxsize=32)
def reread(text: str) -> Formula:
    """Read a formula that has no table at hand, such as the one in a model file."""
    left, right = read(text)
    return _checked(left, _DotExpander([]).expanded(right))


def _backtick_hint(text: str, columns: Sequence[str]) -> str:
    if len(text) > size.LENGTH.most:
        return ""
    bare = re.sub(r"`[^`]*`", "", text[:10_000])
    found = [name for name in columns[: size.TERMS.most] if len(name) > 1 and quote(name) != name]
    longest = max((name for name in found if name in bare), key=len, default=None)
    return f" The column {longest!r} must be written in backticks: {quote(longest)}." if longest else ""


def _response(left: Node | None) -> tuple[tuple[str, ...], bool]:
    match left:
        case None:
            return (), False
        case Name(name):
            return (name,), False
        case Call(function, arguments) if function in _SURV:
            return _surv_columns(left, arguments), False
        case Call("cbind", ((_, Name(cases)), (_, second))):
            match second.inner if isinstance(second, Parentheses) else second:
                case Name(controls) if controls != cases:
                    return (cases, controls), False
                case Chain((Name(total), Name(subtracted)), ("-",)) if subtracted == cases != total:
                    return (cases, total), True
    raise InputError(
        f"The left side of the formula, {shown(left)}, must be the outcome's column, cbind(cases, controls), "
        "cbind(cases, total - cases) or Surv(time, status). To say which value marks a case, give the case "
        "value."
    )


def _surv_columns(left: Node, arguments: Sequence[tuple[str | None, Node]]) -> tuple[str, ...]:
    """In the order of R's arguments, which may be named."""
    slots = ["time", "time2", "event"] if len(arguments) == 3 else ["time", "event"]
    named = {key: value for key, value in arguments if key is not None}
    unnamed = iter(value for key, value in arguments if key is None)
    parts = [named[slot] if slot in named else next(unnamed, None) for slot in slots]
    columns = tuple(dict.fromkeys(part.name for part in parts if isinstance(part, Name)))
    if len(columns) != len(slots) or len(arguments) != len(slots):
        raise InputError(
            f"{shown(left)} must name different columns, as Surv(time, status) or Surv(entry, exit, status)."
            " To say which status is the event, give the case value. To change the units of time, give the"
            " horizon in those of the data."
        )
    return columns


class _DotExpander:
    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns
        self.length = 0

    def expanded(self, node: Node) -> Node:
        match node:
            case Dot():
                return sum_of(self._names())
            case Parentheses(inner):
                return Parentheses(self.expanded(inner))
            case Unary(operator, operand):
                return Unary(operator, self._operand(operand))
            case Chain(operands, operators):
                steps: list[tuple[str, Node]] = []
                for operator, operand in [("+", operands[0]), *node.steps()]:
                    if isinstance(operand, Dot) and operator == "+" and operators[0] in ("+", "-"):
                        steps += [("+", name) for name in self._names()]
                    else:
                        steps.append((operator, self._operand(operand)))
                return Chain(tuple(part for _, part in steps), tuple(sign for sign, _ in steps[1:]))
        return node

    def _operand(self, node: Node) -> Node:
        return Parentheses(self.expanded(node)) if isinstance(node, Dot) else self.expanded(node)

    def _names(self) -> list[Node]:
        if not self.columns:
            raise InputError("'.' stands for the other columns, but there are none. Name the terms.")
        if "" in self.columns:
            raise InputError("'.' would include a column that has no name. Name it, or list the terms.")
        size.TERMS.check(len(self.columns))
        self.length += sum(map(len, self.columns))
        size.LENGTH.check(self.length)
        return [Name(name) for name in self.columns]


def _checked(left: Node | None, right: Node) -> Formula:
    # Checked again on what will be saved, so that every model file can be read back.
    text = f"{deparse(left) if left else ''} ~ {deparse(right)}".lstrip()
    size.LENGTH.check(len(text))
    size.NESTING.check(depth(right))

    response, second_is_total = _response(left)
    structure = expand(right)
    read_by = [columns_of(variable) for variable in structure.variables]
    uses = Counter(name for term in structure.terms for index in sorted(term) for name in read_by[index])
    uses.update(name for offset in structure.offsets for name in columns_of(offset))
    has_follow_up = isinstance(left, Call) and left.function in _SURV
    # The time of entry, such as an age, may be a predictor too.
    for name in response[:1] if second_is_total else response[-2:]:
        if name in uses:
            raise InputError(f"The outcome {name!r} is also on the right side of the formula. Remove it.")
    for variable in (*structure.variables, *structure.offsets):
        _check_variable(variable, uses)
    if not structure.terms and not structure.intercept and not structure.offsets:
        raise InputError("The formula has no terms and no intercept. Add a term.")

    main_effects = (structure.variables[min(term)] for term in structure.terms if len(term) == 1)
    plain = tuple(node.name for node in main_effects if isinstance(node, Name) and uses[node.name] == 1)
    return Formula(
        text, response, second_is_total, tuple(uses), plain, structure, has_follow_up=has_follow_up
    )


def _check_variable(variable: Node, columns: Collection[str]) -> None:
    if not columns_of(variable):
        raise InputError(f"{shown(variable)} uses no column of the table. Remove it.")
    for part in data_parts(variable):
        # Levels and knots are saved under these names, so they must not be confused.
        if isinstance(part, Call) and deparse(part) in columns:
            raise InputError(f"{shown(part)} is both an expression and a column's name. Rename the column.")
