"""How numbers are shown, in the terminal, the report and every sentence."""

import math
import unicodedata
from typing import Literal

Unit = Literal["text", "count", "number", "share", "index", "score", "test", "p_value"]
"""How a value is shown: `share` as a percentage, `index` to three decimals, `score` (which can be tiny
for a rare outcome) to three significant digits, `test` to two decimals."""

INTERCEPT = "(Intercept)"
MISSING = "n/a"
SMALLEST_SHOWN_P = 0.0001
_MOST_EXTRA_DIGITS = 4
_SOLVER_ERROR = 5e-5
_UNPRINTABLE = {"Cc", "Cs", "Zl", "Zp"}
_BIDIRECTIONAL_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def number(value: float | None, unit: Unit, extra: int = 0) -> str:
    """A value, as its unit is shown, with any `extra` digits.

    >>> number(0.71249, "index"), number(12345, "count"), number(0.0012345, "score"), number(-0.001, "test")
    ('0.712', '12,345', '0.00123', '0.00')
    """
    if value is None or math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    match unit:
        case "share":
            return percent(value, extra)
        case "p_value":
            return p_value(value)
        case "count":
            return f"{value:z,.0f}"
        case "index":
            return f"{value:z.{3 + extra}f}"
        case "score":
            return significant(value, 3 + extra)
        case "text":
            return f"{value:g}"
        case "number" | "test":
            return f"{value:z,.{2 + extra}f}" if abs(value) < 1000 else significant(value, 3 + extra)


def significant(value: float, digits: int) -> str:
    """A value to so many significant digits, with an exponent only when it is extreme.

    >>> significant(0.09996, 3), significant(1234.5, 3), significant(2.5e-9, 2)
    ('0.100', '1,234', '2.5e-09')
    """
    if value == 0 or not math.isfinite(value):
        return f"{value:zg}"
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    return f"{value:,.{max(0, digits - 1 - exponent)}f}" if -6 <= exponent < 7 else scientific


def percent(share: float | None, extra: int = 0) -> str:
    """A share as a percentage. Only 0 and 1 themselves look like 0% and 100%.

    >>> percent(0.1234), percent(0.0412), percent(0.00412), percent(0.99996), percent(1)
    ('12.3%', '4.1%', '0.41%', '99.996%', '100%')
    """
    if share is None or not math.isfinite(share):
        return MISSING
    if share in (0, 1):
        return f"{share:z.0%}"
    if 0.9995 <= share < 1:
        decimals = max(math.ceil(-math.log10(1 - share)) - 2, 1 + extra)
        return f"{share:.{decimals}%}" if share < 1 - 1e-8 else ">99.999999%"
    # Rounding error must not send two computations of 5.75% different ways.
    hundredths = float(f"{100 * share:.9g}")
    return (
        significant(hundredths, 2 + extra) if abs(hundredths) < 1 else f"{hundredths:.{1 + extra}f}"
    ) + "%"


def p_value(p: float | None, draws: int | None = None) -> str:
    """A p-value, never shown as 0. One simulated from `draws` and at its floor is shown as a bound.

    >>> p_value(0.4321), p_value(0.0496), p_value(0.00321), p_value(0.0), p_value(1 / 2000, draws=1999)
    ('0.43', '0.0496', '0.0032', '<0.0001', '<=0.0005')
    """
    if p is None or math.isnan(p):
        return MISSING
    if draws and p * (1 + draws) < 1.5:
        return "<=" + significant(1 / (1 + draws), 2).rstrip("0")
    if p < SMALLEST_SHOWN_P:
        return f"<{SMALLEST_SHOWN_P}"
    # Rounding must not put a value on the conventional 5% level, and so hide its side.
    digits = 2
    while digits < 6 and float(significant(p, digits)) == 0.05 != p:
        digits += 1
    return significant(p, digits) if p < 0.995 else f"{p:.2f}"


def interval(
    estimate: float | None, lower: float | None, upper: float | None, unit: Unit, ideal: float | None = None
) -> str:
    """An estimate, with its interval if it has one.

    >>> interval(0.7, 0.65, 0.75, "index"), interval(0.7, None, None, "share")
    ('0.700 (0.650 to 0.750)', '70.0%')
    >>> interval(0.035, 0.0347, 0.0353, "share"), interval(0.89, 0.796, 0.998, "number", ideal=1)
    ('3.50% (3.47% to 3.53%)', '0.890 (0.796 to 0.998)')
    """
    if estimate is None or (lower is None and upper is None):
        return number(estimate, unit)
    extra = extra_digits(estimate, lower, upper, unit, ideal)
    return "{} ({} to {})".format(*(number(value, unit, extra) for value in (estimate, lower, upper)))


def extra_digits(
    estimate: float | None, lower: float | None, upper: float | None, unit: Unit, ideal: float | None = None
) -> int:
    """How many more than usual tell an interval's limits apart, and from an ideal that they exclude."""
    if lower is None or upper is None:
        return 0

    def parting(first: float | None, second: float | None, least: int = 0) -> int:
        """Values that stay alike differ by no more than rounding error, and need nothing."""
        tried = range(least, _MOST_EXTRA_DIGITS + 1)
        return next((n for n in tried if number(first, unit, n) != number(second, unit, n)), least)

    extra = parting(lower, upper)
    # A lopsided interval's estimate may lie at a limit, so it is worth one digit at most.
    if extra < _MOST_EXTRA_DIGITS and any(
        parting(estimate, limit, extra) > extra for limit in (lower, upper)
    ):
        extra += 1
    extra = parting(lower, upper, extra)
    if ideal is not None and not lower <= ideal <= upper:
        return parting(ideal, lower if ideal < lower else upper, extra)
    return extra


def looks_like(value: float | None, ideal: float) -> bool:
    """Whether a ratio, slope or intercept is its ideal. To two decimals, its interval could exclude it."""
    return value is not None and abs(value - ideal) < _SOLVER_ERROR


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "case"), counted(1200, "person", "people")
    ('1 case', '1,200 people')
    """
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def printable(text: str) -> str:
    r"""One line of a user's text, with whatever could steer a terminal written as an escape.

    >>> print(printable("age\x1b[2J\n年齢"))
    age\x1b[2J\n年齢
    """
    return "".join(
        character.encode("unicode_escape").decode()
        if unicodedata.category(character) in _UNPRINTABLE or character in _BIDIRECTIONAL_OVERRIDES
        else character
        for character in text
    )
