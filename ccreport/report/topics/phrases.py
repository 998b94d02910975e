"""What the topics say alike."""

from collections.abc import Container

from ccreport.formatting import extra_digits, number
from ccreport.report.cells import estimate
from ccreport.report.wording import sentences, shortened
from ccreport.result import Findings, Row
from ccreport.stats.catalogue import about
from ccreport.stats.statistic import Topic

_LONGEST_REASON = 220


def estimated(findings: Findings) -> dict[str, Row]:
    """The first row of each statistic that has an estimate, in any group."""
    return {row.statistic: row for row in reversed(findings.statistics) if row.estimate is not None}


def less_optimism(row: Row | None) -> str | None:
    return f"Corrected for optimism, it is {with_interval(row)}" if row else None


def definitions(used: Container[str], *topics: Topic) -> list[str | None]:
    return [each.definition for key, each in about(*topics).items() if key in used]


def in_words(row: Row) -> tuple[str, str]:
    """The estimate, and its interval in words."""
    cell = estimate(row)
    extra = extra_digits(row.estimate, row.lower, row.upper, cell.unit, cell.ideal)
    value, lower, upper = (number(each, cell.unit, extra) for each in (row.estimate, row.lower, row.upper))
    return value, "" if row.lower is None else f"95% CI {lower} to {upper}"


def with_interval(row: Row) -> str:
    value, limits = in_words(row)
    return f"{value} ({limits})" if limits else value


def not_assessed(row: Row) -> str:
    return sentences("Not assessed", brief(row.note))


def brief(text: str | None) -> str | None:
    return text and shortened(" ".join(text.split()), _LONGEST_REASON)
