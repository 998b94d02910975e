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
    assert isinstance(value, Call)
    parts = [r_source(each, indent + 2) for each in value.arguments]
    parts += [f"{_name(name)} = {r_source(each, indent + 2)}" for name, each in value.named.items()]
    if len(line := f"{value.function}({', '.join(parts)})") + indent <= _WIDTH:
        return line
    margin = "\n" + " " * indent
    return f"{value.function}({margin}  {f',{margin}  '.join(parts)}{margin})"


def _name(name: str) -> str:
    """Keys are the script's own words, and never a user's."""
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} is not a name in R.")
    return name


def _character(character: str) -> str:
    if " " <= character <= "~":
        return "\\" * (character in '"\\') + character
    # R can hold neither of these.
    unusable = character == "\0" or "\ud800" <= character <= "\udfff"
    return f"\\U{{{0xFFFD if unusable else ord(character):x}}}"
