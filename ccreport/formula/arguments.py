"""R's matching of arguments to parameters."""

from collections.abc import Collection, Sequence

from ccreport.errors import InputError, did_you_mean
from ccreport.formula.syntax import Call, Node, shown


def match_arguments(call: Call, parameters: Sequence[str], by_name: Collection[str] = ()) -> dict[str, Node]:
    """Match by full name, then by the start of a name, then by position; `by_name` only by full name."""
    matched: dict[str, Node] = {}
    known = [*parameters, *by_name]
    named = [(key, value) for key, value in call.arguments if key is not None]
    exact = {key for key, _ in named}
    for key, value in named:
        fits = [key] if key in known else [p for p in parameters if p.startswith(key) and p not in exact]
        if len(fits) != 1:
            advice = did_you_mean(key, known) or " To compare two values, write '=='."
            raise InputError(f"{shown(call)}: {call.function}() has no argument {key!r}.{advice}")
        if fits[0] in matched:
            raise InputError(f"{shown(call)} gives {fits[0]!r} twice. Remove one.")
        matched[fits[0]] = value
    free = [name for name in parameters if name not in matched]
    unnamed = [value for key, value in call.arguments if key is None]
    if len(unnamed) > len(free):
        raise InputError(f"{shown(call)} has too many arguments. It takes: {', '.join(known)}.")
    return matched | dict(zip(free, unnamed, strict=False))
