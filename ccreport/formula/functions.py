"""The allow-list: every function and operator that a variable may use, with its arguments."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ccreport.errors import InputError, did_you_mean
from ccreport.formula.arguments import match_arguments
from ccreport.formula.constants import ARITHMETIC, Constant, constant
from ccreport.formula.syntax import Call, Chain, Dot, Name, Node, children, shown


class Kind(NamedTuple):
    """What a fixed argument may hold."""

    wording: str
    accepts: Callable[[Constant], bool]


def _finite(values: Constant) -> bool:
    return isinstance(values[0], float) and all(map(math.isfinite, values))


def _are_breaks(values: Constant) -> bool:
    if len(values) == 1:
        return COUNT.accepts(values) and values[0] >= 2
    return isinstance(values[0], float) and DISTINCT.accepts(values)


FLAG = Kind("TRUE or FALSE", lambda v: len(v) == 1 and isinstance(v[0], bool))
NUMBER = Kind("one number", lambda v: len(v) == 1 and _finite(v))
COUNT = Kind("a whole number above 0", lambda v: NUMBER.accepts(v) and v[0] >= 1 and v[0].is_integer())
FLAG_OR_NUMBER = Kind("TRUE, FALSE or one number", lambda v: FLAG.accepts(v) or NUMBER.accepts(v))
NUMBERS = Kind("finite numbers", _finite)
PAIR = Kind("two different numbers", lambda v: len(v) == 2 and _finite(v) and v[0] != v[1])
BREAKS = Kind("different numbers, or a count of at least 2 intervals", _are_breaks)
DIGITS = Kind("a whole number from 1 to 15", lambda v: COUNT.accepts(v) and v[0] <= 15)
LEVEL = Kind("one level, in quotes", lambda v: len(v) == 1 and (isinstance(v[0], str) or COUNT.accepts(v)))
DISTINCT = Kind("values that all differ", lambda v: len(set(v)) == len(v))
ANY = Kind("values", lambda v: True)
# R has these arguments, so they take up a position.
UNSUPPORTED = Kind("left out: it is not supported", lambda v: False)
UNORDERED = Kind("left out: R would give the levels polynomial contrasts", lambda v: v == (False,))


class Parameters(NamedTuple):
    """Parameters in R's order: those that take columns, then the fixed ones."""

    data: tuple[str, ...] = ("x",)
    options: Mapping[str, Kind] = {}
    by_name: Mapping[str, Kind] = {}
    required: tuple[str, ...] = ()
    package: str = "base"


_SPLINE_START = {"df": COUNT, "knots": NUMBERS}
_SPLINE_END = {"intercept": FLAG, "Boundary.knots": PAIR}
_ONE_ARGUMENT = "I log2 log10 log1p exp sqrt abs floor ceiling as.numeric as.integer as.factor"

PARAMETERS = dict.fromkeys(_ONE_ARGUMENT.split(), Parameters()) | {
    "log": Parameters(options={"base": NUMBER}),
    "qlogis": Parameters(("p",), package="stats"),
    "pmin": Parameters(()),
    "pmax": Parameters(()),
    "ifelse": Parameters(("test", "yes", "no")),
    "factor": Parameters(
        options={"levels": DISTINCT, "labels": ANY, "exclude": UNSUPPORTED, "ordered": UNORDERED}
    ),
    "relevel": Parameters(options={"ref": LEVEL}, required=("ref",), package="stats"),
    "cut": Parameters(
        options={"breaks": BREAKS, "labels": ANY, "include.lowest": FLAG, "right": FLAG}
        | {"dig.lab": DIGITS, "ordered_result": UNORDERED},
        required=("breaks",),
    ),
    "scale": Parameters(options={"center": FLAG_OR_NUMBER, "scale": FLAG_OR_NUMBER}),
    "poly": Parameters(options={"degree": COUNT}, by_name={"raw": FLAG}, package="stats"),
    "ns": Parameters(options=_SPLINE_START | _SPLINE_END, package="splines"),
    "bs": Parameters(options=_SPLINE_START | {"degree": COUNT} | _SPLINE_END, package="splines"),
    "offset": Parameters(("object",), package="stats"),
}

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_OPERATORS = frozenset({*ARITHMETIC, *COMPARISONS, "&", "|", "%in%"})

_ADVICE = {
    "strata clogit": "Matched sets are part of the design, not of the formula. For conditional logistic "
    "regression, leave this term out and say design=Matched('set'), or --matched-sets COL. For frequency "
    "matching on a few broad groups, enter the matching variables as terms.",
    "s te ti lo pspline": "Penalised smooths are not fitted. Use a natural spline: ns(x, df = 4).",
    "rcs": "Use ns(), which spans the same curves: rcs() with k knots is ns() with the outer two as "
    "Boundary.knots and the other k - 2 as knots.",
    "pol": "Use poly(x, 2, raw = TRUE).",
    "C Treatment as.character ordered as.ordered catg": 'Use factor(x), or relevel(factor(x), ref = "a").',
    "Q": "Put the name in backticks: `dose (mg)`.",
    "mean sd median min max sum quantile rank": "It would change with the rows being predicted. Write the "
    "number itself, or use scale(x), pmin() or pmax().",
    "center standardize": "Use scale(x), or scale(x, scale = FALSE) to centre only.",
    "interaction": "Use a:b or a * b.",
    "is.na": "Rows with missing values are dropped first. Add an indicator column to the table.",
    "c seq": "A list of values can only follow %in%, or give knots, breaks, levels or labels.",
    "cbind": "It belongs on the left, as cbind(cases, controls).",
    "logit": "Use qlogis().",
    "ln": "Use log().",
    "Surv": "It belongs on the left, as Surv(time, status).",
    "cluster": "Clusters are part of the design: Cohort(clusters='id'), or --clusters COL.",
    "frailty": "Random effects are not fitted. For standard errors that allow for them, declare clusters.",
}
ADVICE = {name: advice for names, advice in _ADVICE.items() for name in names.split()}


class Bound(NamedTuple):
    """A call whose arguments are matched and whose fixed arguments are checked."""

    call: Call
    function: str
    data: tuple[Node, ...]
    options: dict[str, Constant]


def allowed_function(call: Call) -> str | None:
    """The function's name without its package, if it is on the allow-list."""
    package, _, name = call.function.rpartition("::")
    # R does not take stats::offset() for an offset: it fits a coefficient.
    if name not in PARAMETERS or (package and (name == "offset" or package != PARAMETERS[name].package)):
        return None
    return name


def bind(call: Call) -> Bound:
    function = allowed_function(call)
    if function is None:
        raise InputError(_refusal(call))
    signature = PARAMETERS[function]
    if not signature.data:
        if not call.arguments or any(key is not None for key, _ in call.arguments):
            raise InputError(f"{shown(call)} takes columns and numbers without names: {function}(x, 10).")
        return Bound(call, function, children(call), {})
    given = match_arguments(call, [*signature.data, *signature.options], signature.by_name)
    for name in (*signature.data, *signature.required):
        if name not in given:
            raise InputError(f"{shown(call)} lacks its argument {name!r}. Add it.")
    options = {}
    for name, kind in {**signature.options, **signature.by_name}.items():
        if name in given:
            if kind is UNSUPPORTED or not kind.accepts(values := constant(given[name])):
                raise InputError(f"In {shown(call)}, {name!r} must be {kind.wording}.")
            options[name] = values
    if "df" in options and "knots" in options:
        raise InputError(f"{shown(call)} gives both 'df' and 'knots', and R would ignore 'df'. Remove one.")
    return Bound(call, function, tuple(given[name] for name in signature.data), options)


def _refusal(call: Call) -> str:
    name = call.function.rpartition("::")[2].removeprefix("np.")
    advice = ADVICE.get(name) or f"Compute it as a column of the table.{did_you_mean(name, PARAMETERS)}"
    return f"The function {call.function}() cannot be used in {shown(call)}. {advice}"


def data_parts(node: Node) -> Iterator[Node]:
    """Every part of a variable that is worked out row by row. Refuses whatever is not allowed."""
    yield node
    inner = children(node)
    match node:
        case Dot():
            raise InputError("'.' stands for whole terms, and cannot be used in a function. Name a column.")
        case Call():
            inner = bind(node).data
        case Chain(operands):
            inner = operands[:1]
            for operator, operand in node.steps():
                if operator not in _OPERATORS:
                    advice = {"&&": "Use &.", "||": "Use |.", ":": "To multiply, use *."}.get(operator)
                    raise InputError(
                        f"The operator {operator} cannot be used in {shown(node)}. "
                        + (advice or "Compute it as a column of the table.")
                    )
                if operator == "%in%":
                    constant(operand)
            inner += tuple(operand for operator, operand in node.steps() if operator != "%in%")
    for part in inner:
        if is_offset(part):
            raise InputError(f"{shown(part)} must be a term of its own, added with '+'.")
        yield from data_parts(part)


def is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "offset"


def columns_of(node: Node) -> list[str]:
    return list(dict.fromkeys(part.name for part in data_parts(node) if isinstance(part, Name)))


def described(node: Node) -> str:
    """A variable as the subject of a message."""
    return f"Column {node.name!r}" if isinstance(node, Name) else shown(node)
