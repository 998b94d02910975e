"""Terms that learned numbers from the fitting data, written out so that a reader can compute them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import singledispatch

import numpy as np
from numpy.polynomial import Polynomial

from ccreport.formula.encoding import Encoding
from ccreport.formula.functions import Bound, bind
from ccreport.formula.grammar import read
from ccreport.formula.syntax import Call, Literal, Name, Node, children, deparse, label

Learned = Mapping[str, Sequence[float]]


@singledispatch
def definitions(encoding: Encoding) -> dict[str, str]:
    """Each such term, and the same in R's notation with its numbers."""
    found: dict[str, str] = {}
    for call in _calls(read(encoding.formula)[1]) if encoding.parameters else ():
        if learned := encoding.parameters.get(label(call)):
            bound = bind(call)
            found |= _WRITERS[bound.function](bound, learned)
    return found


def _calls(node: Node) -> Iterator[Call]:
    if isinstance(node, Call):
        yield node
    for child in children(node):
        yield from _calls(child)


def _text(value: float) -> str:
    return f"{value:.7g}"


def _centred(bound: Bound, centre: float) -> str:
    (x,) = bound.data
    name = deparse(x) if isinstance(x, Name | Call) else f"({deparse(x)})"
    return f"({name} {'+' if centre < 0 else '-'} {_text(abs(centre))})" if centre else name


def _scale(bound: Bound, learned: Learned) -> dict[str, str]:
    (centre,), (spread,) = (learned.get(name) or bound.options[name] for name in ("center", "scale"))
    return {label(bound.call): _centred(bound, centre) + (f" / {_text(spread)}" if spread else "")}


def _poly(bound: Bound, learned: Learned) -> dict[str, str]:
    """R's recurrence, multiplied out in powers of the distance from the mean."""
    alpha, norm2 = learned["alpha"], learned["norm2"]
    distance, found = _centred(bound, alpha[0]), {}
    previous, current = Polynomial([0.0]), Polynomial([1.0])
    for k, shift in enumerate(alpha):
        step = Polynomial([alpha[0] - shift, 1.0])
        previous, current = current, step * current - norm2[k + 1] / norm2[k] * previous
        parts = [
            f"{'-' if factor < 0 else '+'} {_text(abs(factor))}"
            + (f" * {distance}" if power else "")
            + (f"^{power}" if power > 1 else "")
            for power, factor in reversed(list(enumerate(current.coef / np.sqrt(norm2[k + 2]))))
            if factor
        ]
        name = label(bound.call) + (str(k + 1) if len(alpha) > 1 else "")
        found[name] = " ".join(parts).removeprefix("+ ")
    return found


def _with_arguments(bound: Bound, learned: Learned) -> dict[str, str]:
    def listed(values: Sequence[object]) -> str:
        texts = [
            str(value).upper() if isinstance(value, bool) else f"{value:.10g}" if isinstance(value, float)
            else deparse(Literal(str(value)))
            for value in values
        ]  # fmt: skip
        return texts[0] if len(texts) == 1 else f"c({', '.join(texts)})"

    given: dict[str, Sequence[object]] = {k: v for k, v in bound.options.items() if k != "df"}
    given |= {"Boundary.knots" if name == "boundary" else name: v for name, v in learned.items()}
    arguments = [deparse(bound.data[0]), *(f"{name} = {listed(v)}" for name, v in given.items())]
    package = "" if bound.function == "cut" else "splines::"
    return {label(bound.call): f"{package}{bound.function}({', '.join(arguments)})"}


_WRITERS = {"scale": _scale, "poly": _poly} | dict.fromkeys(("ns", "bs", "cut"), _with_arguments)
