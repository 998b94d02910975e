"""R source for a formula's right side, written afresh from the checked tree: no user's text is code."""

import math
from collections.abc import Mapping

from ccreport.errors import InputError
from ccreport.formula.constants import Constant, constant
from ccreport.formula.definition import Formula
from ccreport.formula.evaluate import text_choices
from ccreport.formula.functions import PARAMETERS, bind
from ccreport.formula.syntax import Call, Chain, Literal, Name, Node, Parentheses, Unary, deparse, quote


def to_r(formula: Formula, rename: Mapping[str, str]) -> str:
    """The right side, without '~', with each column under its name in `rename`.

    R gives the same columns in the same order, provided that unused levels are dropped, as glm() does.

    >>> from ccreport.formula import parse
    >>> to_r(parse("y ~ `a b` * ns(x, 3)", ["y", "a b", "x"]), {"a b": "v1", "x": "v2"})
    '1 + v1 + splines::ns(v2, df = 3) + v1:splines::ns(v2, df = 3)'
    """
    structure = formula.structure
    variables = {index: _source(structure.variables[index], rename) for index in structure.used()}
    terms = [sorted(term) for term in structure.terms]
    parts = ["1" if structure.intercept else "0"]
    # R orders an interaction's columns by where each variable is first mentioned, even if to remove it.
    if list(dict.fromkeys(index for term in terms for index in term)) != list(variables):
        parts[0] += f" - ({' + '.join(variables.values())})"
    parts += [":".join(variables[index] for index in term) for term in terms]
    return " + ".join(parts + [_source(offset, rename) for offset in structure.offsets])


def _source(node: Node, rename: Mapping[str, str], inside_choice: bool = False) -> str:
    match node:
        case Name(name):
            return quote(rename[name])
        case Literal(value):
            return _literal(value)
        case Parentheses(inner):
            return f"({_source(inner, rename, inside_choice)})"
        case Unary(operator, operand):
            return operator + _source(operand, rename)
        case Chain(operands):
            return _source(operands[0], rename) + "".join(
                f" {sign} {_vector(constant(part)) if sign == '%in%' else _source(part, rename)}"
                for sign, part in node.steps()
            )
    assert isinstance(node, Call)
    bound, levels = bind(node), text_choices(node)
    arguments = [_source(part, rename, bool(levels) and index > 0) for index, part in enumerate(bound.data)]
    arguments += [f"{name} = {_vector(values)}" for name, values in bound.options.items()]
    package = "splines::" if PARAMETERS[bound.function].package == "splines" else ""
    source = f"{package}{bound.function}({', '.join(arguments)})"
    if levels and not inside_choice:  # R would sort the levels by its locale
        source = f"factor({source}, levels = {_vector(levels)})"
    return source


def _vector(values: Constant) -> str:
    return _literal(values[0]) if len(values) == 1 else f"c({', '.join(map(_literal, values))})"


def _literal(value: bool | float | str) -> str:
    if isinstance(value, str):
        if any(mark == "\0" or "\ud800" <= mark <= "\udfff" for mark in value):
            raise InputError(f"R cannot hold the text {value!r}. Remove its unprintable characters.")
        plain = (m if m.isascii() and (m.isalnum() or m in " ._-") else f"\\U{{{ord(m):x}}}" for m in value)
        return f'"{"".join(plain)}"'
    if isinstance(value, bool) or math.isinf(value) or (abs(value) < 1e9 and (value * 16).is_integer()):
        return deparse(Literal(value))
    return value.hex()  # R can round a decimal differently, which would move a value that lies on a break
