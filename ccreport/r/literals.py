"""Python's values as R source. Text is always a string literal, in ASCII, and never code."""

import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

_WIDTH = 110


@dataclass(frozen=True)
class Call:
    """A call of one of the script's own functions."""

    function: str
    arguments: Sequence[object] = ()
    named: Mapping[str, object] = field(default_factory=dict)


def r_source(value: object, indent: int = 0) -> str:
    r"""
    >>> print(r_source({"a": [1.5, None, True], "b": 'é"); q("'}))
    list(a = list(1.5, NULL, TRUE), b = "\U{e9}\"); q(\"")
    """
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).upper()
        case Real():
            number = float(value)
            return repr(number).removesuffix(".0") if math.isfinite(number) else "NA"
        case str():
            return f'"{"".join(map(_character, value))}"'
        case array():
            return r_source(Call("c", value), indent) if value else "numeric()"
        case Mapping():
            return r_source(Call("list", named=value), indent)
        case list() | tuple():
            return r_source(Call("list", value), indent)
        case Call():
            return _call(value, indent)
    raise TypeError(f"A {type(value).__name__} cannot be written as R source.")


def _call(call: Call, indent: int) -> str:
    parts = [r_source(each, indent + 2) for each in call.arguments]
    parts += [f"{_name(name)} = {r_source(each, indent + 2)}" for name, each in call.named.items()]
    if len(line := f"{call.function}({', '.join(parts)})") + indent <= _WIDTH:
        return line
    margin = " " * indent
    lines = ",\n".join(f"{margin}  {part}" for part in parts)
    return f"{call.function}(\n{lines}\n{margin})"


def _name(name: str) -> str:
    """Keys are the script's own words, and never a user's."""
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} is not a name in R.")
    return name


def _character(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if " " <= character <= "~":
        return character
    # R can hold neither of these.
    unusable = character == "\0" or "\ud800" <= character <= "\udfff"
    return f"\\U{{{0xFFFD if unusable else ord(character):x}}}"
