"""The encoding of a published model, worked out from the names of its coefficients."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType

import numpy as np
import pandas as pd

from ccreport.errors import InputError, quoted
from ccreport.formatting import INTERCEPT
from ccreport.formula import size
from ccreport.formula.definition import reread
from ccreport.formula.encoding import Encoding
from ccreport.formula.functions import allowed_function, data_parts, is_offset
from ccreport.formula.grammar import read
from ccreport.formula.layout import lay_out, names_of
from ccreport.formula.matrix import variables_of
from ccreport.formula.scope import Mode, Scope
from ccreport.formula.syntax import Call, Name, Node, deparse, label, quote
from ccreport.formula.values import LOGICAL_LEVELS

# A variable, and the level or column number that follows it in a coefficient's name.
_Piece = tuple[Node, str]


def encoding_for_terms(
    names: Sequence[str], levels: Mapping[str, Sequence[str]] = MappingProxyType({})
) -> Encoding:
    """An encoding whose columns have these names, though perhaps in another order.

    `levels` lists each categorical column's levels, the reference first.

    >>> encoding_for_terms(["(Intercept)", "smokeyes", "dose (mg)"], {"smoke": ["no", "yes"]}).formula
    '~ smoke + `dose (mg)`'
    """
    size.COLUMNS.check(len(names), "The model")
    size.LENGTH.check(sum(map(len, names)), "The model")
    if not names or not all(name.strip() for name in names):
        raise InputError("The model needs coefficients, each with a name such as '(Intercept)' or 'age'.")
    declared = {column: tuple(map(str, listed)) for column, listed in levels.items()}
    reader = _NameReader(names, declared)
    pieces = [reader.pieces(name) for name in names]
    terms = dict.fromkeys(":".join(deparse(node) for node, _ in each) for each in pieces if each)
    start = [] if INTERCEPT in names else ["0"]
    formula = reread("~ " + (" + ".join([*start, *terms]) or "1"))

    structure = formula.structure
    mentioned = {label(part) for node in structure.variables for part in data_parts(node)}
    if unused := [column for column in declared if column not in mentioned]:
        raise InputError(
            f"Levels are given for {quoted(unused)}, but no coefficient uses them. Name each coefficient as "
            "R does, with the level straight after the column: 'smokecurrent'."
        )
    no_rows = pd.DataFrame(np.empty((0, len(formula.variables))), columns=list(formula.variables))
    scope = Scope(no_rows, Mode.DECLARE, levels=declared)
    columns = lay_out(structure, variables_of(structure, scope))
    r_names = names_of(columns)

    r_name_of = {
        frozenset((structure.variables[part.variable], part.suffix) for part in column): name
        for column, name in zip(columns, r_names, strict=True)
    }
    matched = [_r_name(each, r_name_of) for each in pieces]
    _check_complete(names, matched, r_names)
    given = dict(zip(matched, names, strict=True))
    return Encoding(
        formula.text,
        tuple(given[name] for name in r_names),
        levels=scope.levels,
        spellings={given[name]: name for name in r_names if given[name] != name},
    )


def _r_name(pieces: list[_Piece], r_name_of: Mapping[frozenset[_Piece], str]) -> str | None:
    """R's name for the column, where a condition without a level is taken as TRUE."""
    if len(set(pieces)) < len(pieces):
        return None
    bare = [index for index, (node, suffix) in enumerate(pieces) if isinstance(node, Call) and not suffix]
    if (exact := r_name_of.get(frozenset(pieces))) or not bare:
        return exact
    conditions = {node for key in r_name_of for node, suffix in key if suffix == LOGICAL_LEVELS[1]}
    filled = ((node, suffix or ("TRUE" if node in conditions else "")) for node, suffix in pieces)
    return r_name_of.get(frozenset(filled))


def _check_complete(names: Sequence[str], matched: list[str | None], r_names: Sequence[str]) -> None:
    counts = Counter(matched)
    pairs = list(zip(names, matched, strict=True))
    if repeated := [name for name, match in pairs if match and counts[match] > 1]:
        raise InputError(f"The coefficients {quoted(repeated)} name the same term. Keep one of each.")
    faults = []
    if surplus := [name for name, match in pairs if match is None]:
        faults.append(f"have no place for {quoted(surplus)}")
    if lacking := [name for name in r_names if name not in counts]:
        faults.append(f"need a coefficient for {quoted(lacking)}")
    if faults:
        raise InputError(
            f"The model's terms {', and '.join(faults)}. Give one for every level but the first, and the "
            "main effects of every interaction; use 0 where there is no effect."
        )


class _NameReader:
    def __init__(self, names: Collection[str], levels: Mapping[str, Sequence[str]]) -> None:
        self.names = set(names)
        self.indicators: dict[str, list[_Piece]] = {}
        for column, listed in levels.items():
            size.LEVELS.check(len(listed), f"Column {column!r}")
            if _call_at_start(column) is None:
                for level in listed:
                    for text in {column + level, quote(column) + level, f"{column}[{level}]"}:
                        self.indicators.setdefault(text, []).append((Name(column), level))

    def pieces(self, name: str) -> list[_Piece]:
        """The variables that multiply to give this coefficient's column."""
        if name == INTERCEPT:
            return []
        texts = [name] if name in self.indicators else list(_split(name))
        pieces = [self._piece(text, alone=len(texts) == 1) for text in texts[: size.INTERACTION.most + 1]]
        known = [piece for piece in pieces if piece]
        return known if len(known) == len(texts) else [(Name(name), "")]

    def _piece(self, text: str, alone: bool) -> _Piece | None:
        if found := self.indicators.get(text):
            if len(set(found)) > 1:
                raise InputError(f"The coefficient {text!r} fits two categories. Write it as column[level].")
            return found[0]
        if call := _call_at_start(text):
            if is_offset(call[0]):
                raise InputError(f"{text!r} has no coefficient. Give its contents a coefficient of 1.")
            return call
        if text.startswith("`") and isinstance(node := _expression(text), Name):
            return node, ""
        if text and (quote(text) == text or (not alone and text in self.names)):
            return Name(text), ""
        return None


def _expression(text: str) -> Node | None:
    try:
        return read("~" + text)[1]
    except InputError:
        return None


def _call_at_start(text: str) -> _Piece | None:
    """An allowed function's call, and whatever follows its closing parenthesis."""
    if allowed_function(Call(text.partition("(")[0], ())):
        end = next((index + 1 for index, mark in _outermost(text) if mark == ")"), 0)
        if isinstance(call := _expression(text[:end]), Call):
            return call, text[end:]
    return None


def _outermost(text: str) -> Iterator[tuple[int, str]]:
    """The characters outside brackets and quotes, and each bracket that closes the outermost."""
    depth, quoting, escaped = 0, "", False
    for index, mark in enumerate(text):
        if quoting:
            quoting = "" if mark == quoting and not escaped else quoting
            escaped = mark == "\\" and not escaped
        elif mark == "`" or (depth and mark in "\"'"):
            quoting = mark
        else:
            depth = max(depth + (mark in "([") - (mark in ")]"), 0)
            if not depth:
                yield index, mark


def _split(name: str) -> Iterator[str]:
    start = 0
    for index, mark in _outermost(name):
        if mark == ":" and "::" not in name[max(index - 1, 0) : index + 2]:
            yield name[start:index]
            start = index + 1
    yield name[start:]
