"""The columns that patsy or formulaic made, under R's names.

The two languages can give one expression different values, so the caller must check computed terms on data.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ccreport.data.rows import level_label
from ccreport.data.text import tidy
from ccreport.errors import InputError
from ccreport.formula.definition import reread
from ccreport.formula.syntax import Name, label, quote

_IN_R = {
    "**": "^",
    "~": "!",
    "True": "TRUE",
    "False": "FALSE",
    "np.minimum": "pmin",
    "np.maximum": "pmax",
    "np.where": "ifelse",
    "np.ceil": "ceiling",
}
_TOKEN = re.compile(r"""Q\((['"])(?P<column>.*?)\1\)|'[^']*'|"[^"]*"|`[^`]*`|\*\*|~|[\w.]+""")


class Translation(NamedTuple):
    names: list[str]
    levels: dict[str, list[str]]
    computed_from: set[str]
    """The columns that enter some expression."""


class _Variable(NamedTuple):
    text: str
    """As R writes it."""
    column: str | None
    """If it is just a column."""
    reads: tuple[str, ...]


def translate(names: Sequence[str], spec: Any) -> Translation:
    """`spec` is patsy's `DesignInfo` or formulaic's `ModelSpec`."""
    categories = _categories(spec)
    variables = {factor: _variable(factor) for factor in categories}
    computed_from = {name for each in variables.values() if each.column is None for name in each.reads}
    as_numbers = computed_from | {variables[factor].column for factor in categories if not categories[factor]}
    parts, levels = {"Intercept": "Intercept"}, {}
    for factor, (text, column, _) in variables.items():
        if not (values := categories[factor]):
            parts[factor] = text
            continue
        labels = [tidy(level_label(value)) for value in values]
        pattern = "{}[{}]" if column else "{}{}"
        if column and column in as_numbers and not isinstance(values[0], str):
            text, column, pattern = f"factor({text})", None, "{}{}"
            labels = [level_label(float(value)) for value in values]
        elif column is None and labels != ["FALSE", "TRUE"]:
            text = f"factor({text})"
        contrasted = []
        for value, level in zip(values, labels, strict=True):
            # patsy writes the repr of what is not text, such as an interval from pd.cut.
            spellings = [value] if isinstance(value, str) else [str(value), repr(value)]
            treated = [f"{factor}[T.{each}]" for each in spellings]
            full = [f"{factor}[{each}]" for each in spellings]
            parts |= dict.fromkeys([*treated, *full], pattern.format(column or text, level))
            contrasted.append(any(f":{each}:" in f":{name}:" for each in treated for name in names))
        reference_first = sorted(zip(contrasted, labels, strict=True), key=lambda pair: pair[0])
        levels[column or text] = [level for _, level in reference_first]
    return Translation([_in_parts(name, parts) for name in names], levels, computed_from)


def _categories(spec: Any) -> dict[str, Sequence[Any]]:
    """Each factor's levels. A number has none."""
    if hasattr(spec, "factor_infos"):
        return {factor.name(): info.categories or () for factor, info in spec.factor_infos.items()}
    numbers: dict[str, Sequence[Any]] = {str(factor): () for factor in spec.factors if str(factor) != "1"}
    return numbers | {str(factor): list(state.levels) for factor, state in spec.factor_contrasts.items()}


def _variable(factor: str) -> _Variable:
    try:
        source = ast.parse(factor, mode="eval").body
    except SyntaxError:  # formulaic drops the backticks from a column's name.
        return _Variable(quote(factor), factor, (factor,))
    match source:
        case ast.Call(ast.Name("C"), [inner, *_]):
            source = inner
    text = _TOKEN.sub(_token_in_r, ast.unparse(source))
    try:
        formula = reread(f"~ {text}" if isinstance(source, ast.Name | ast.Call) else f"~ I({text})")
    except InputError as error:
        raise InputError(f"R's formulas have no term like {factor!r}. {error}") from None
    node = formula.structure.variables[0]
    if isinstance(node, Name):
        return _Variable(quote(node.name), node.name, formula.variables)
    return _Variable(label(node), None, formula.variables)


def _token_in_r(token: re.Match[str]) -> str:
    if token["column"] is not None:
        return quote(token["column"])
    text = re.sub(r"^numpy\.", "np.", token[0])
    return _IN_R.get(text) or (quote(text) if text.isidentifier() else text.removeprefix("np."))


def _in_parts(name: str, parts: Mapping[str, str]) -> str:
    """An interaction's parts are looked up, because a level may hold a colon too."""
    found, pending = [], []
    for piece in name.split(":"):
        pending.append(piece)
        if (part := ":".join(pending)) in parts:
            found.append(parts[part])
            pending.clear()
    if pending:
        raise InputError(f"The column {name!r} is of a spline, or of other than treatment contrasts.")
    return ":".join(found)
