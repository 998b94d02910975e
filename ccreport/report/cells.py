"""Cells and tables made from the parts of a result."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from ccreport import result
from ccreport.formatting import Unit, looks_like, number, percent, significant
from ccreport.report.blocks import BLANK, Cell, ReportTable
from ccreport.report.wording import sentence
from ccreport.result import EVERYONE, Coefficient, Exhibit, Findings, RiskGroup, Row
from ccreport.stats.catalogue import CATALOGUE, about, ideal_of, in_reading_order
from ccreport.stats.statistic import Topic

ESTIMATE = "Estimate (95% CI)"
_COLUMN_IDEALS = {entry.label: entry.ideal for entry in CATALOGUE.values()} | {
    "Risk ratio": 1.0,
    "Odds ratio (95% CI)": 1.0,
}


def first(findings: Findings, statistic: str, group: str = EVERYONE) -> Row | None:
    return next(iter(findings.find(statistic, group)), None)


def computed(findings: Findings, statistic: str) -> Row | None:
    """The row of a statistic for everyone, if it has a value."""
    row = first(findings, statistic)
    return row if row and row.estimate is not None else None


def present(findings: Findings, statistics: Iterable[str]) -> list[Row]:
    return [row for statistic in statistics for row in findings.find(statistic)]


def on_topics(findings: Findings, *topics: Topic) -> list[Row]:
    """Everyone's rows, topic by topic."""
    return present(findings, (key for topic in topics for key in in_reading_order(about(topic))))


def excludes(row: Row, value: float) -> int:
    """+1 if the row's interval lies wholly above the value, -1 if wholly below, and otherwise 0."""
    return (row.lower is not None and row.lower > value) - (row.upper is not None and row.upper < value)


def holds_exactly(row: Row) -> bool:
    return row.by_construction and looks_like(row.estimate, ideal_of(row.statistic))


def is_no_evidence(row: Row) -> bool:
    """A value that was drawn towards its ideal says nothing, unless it misses even so."""
    return holds_exactly(row) or (row.by_construction and not excludes(row, ideal_of(row.statistic)))


def note_of(row: Row) -> str | None:
    return sentence(row.note) or None


def estimate(row: Row | None) -> Cell:
    if row is None:
        return BLANK
    entry = CATALOGUE[row.statistic]
    yardstick = entry.ideal if entry.yardstick is None else entry.yardstick
    return Cell(row.estimate, entry.unit, row.lower, row.upper, yardstick, note=note_of(row))


def ratio(group: RiskGroup) -> Cell:
    return Cell(group.ratio, "number", group.ratio_lower, group.ratio_upper, ideal=1)


def optional(value: float | None, unit: Unit, draws: int | None = None) -> Cell:
    return BLANK if value is None else Cell(value, unit, draws=draws)


def label(row: Row) -> str:
    if row.statistic == "high_risk_share" and row.threshold is not None:
        return f"Share at {row.threshold:g} or more times the average risk"
    return CATALOGUE[row.statistic].label


def group_name(group: str) -> str:
    return "Everyone" if group == EVERYONE else group.replace("=", " = ", 1)


def heading(key: str) -> str:
    return CATALOGUE[key].column or CATALOGUE[key].label


def as_given(share: float) -> Cell:
    """A threshold or a fraction as the user gave it, so that it can be checked and no two look alike."""
    return Cell(share, "share", shown=f"{100 * share:.6g}%")


def threshold_cell(findings: Findings, threshold: float) -> Cell:
    """On the score's own scale, or as a risk."""
    return (
        Cell(threshold, "number", shown=f"{threshold:.10g}")
        if findings.model.is_score
        else as_given(threshold)
    )


def precise(value: float | None, digits: int = 4) -> Cell:
    return BLANK if value is None else Cell(value, "score", shown=significant(value, digits))


def styled(value: float | None, style: str) -> Cell:
    """A number in one of Python's formats, for comparing it digit by digit with another."""
    return Cell(value, "number", shown=None if value is None else format(value, style))


def facts_table(key: str, title: str, facts: Mapping[str, str | Mapping[str, str] | None]) -> ReportTable:
    """A fact is text, or versions by name. Those that are empty are left out."""
    rows = [
        [Cell(name), Cell(fact if isinstance(fact, str) else ", ".join(map(" ".join, fact.items())))]
        for name, fact in facts.items()
        if fact
    ]
    return ReportTable(key, title, ["Item", "Value"], rows)


def statistics_table(key: str, title: str, rows: Sequence[Row], caption: str = "") -> ReportTable:
    """One statistic a line, with the value that its p-value tests."""
    lines = []
    for row in rows:
        ideal = CATALOGUE[row.statistic].ideal
        lines.append(
            [
                Cell(label(row)),
                estimate(row),
                BLANK if ideal is None else Cell(ideal, "number", shown=number(ideal, "text")),
                optional(row.p_value, "p_value", row.draws),
            ]
        )
    return ReportTable(
        key, title, ["Measure", ESTIMATE, "Ideal", "p-value"], lines, caption
    ).without_blank_columns()


def _true_share(group: RiskGroup) -> str | None:
    """For a tail that is much larger or smaller than its name says."""
    named = re.search(r"(\d+)%", group.label)
    if named is None or math.isclose(100 * group.population_share, int(named[1]), rel_tol=0.2):
        return None
    return f"It holds {percent(group.population_share)} of the population, because equal risks stay together."


def risk_groups_table(key: str, title: str, groups: Sequence[RiskGroup], caption: str) -> ReportTable:
    headers = [
        "Group",
        "Risk from",
        "Risk to",
        "People",
        "Cases",
        "Expected",
        "Observed (95% CI)",
        "O/E (95% CI)",
    ]
    rows = [
        [
            Cell(group.label, note=_true_share(group)),
            optional(group.lowest_risk, "share"),
            optional(group.highest_risk, "share"),
            Cell(group.people, "count"),
            Cell(group.cases, "count"),
            Cell(group.expected, "share"),
            Cell(group.observed, "share", group.observed_lower, group.observed_upper),
            ratio(group),
        ]
        for group in groups
    ]
    return ReportTable(key, title, headers, rows, caption).without_blank_columns()


def _exponentiated(term: Coefficient) -> Coefficient:
    ratio, lower, upper = (
        None if value is None or value > 700 else math.exp(value)
        for value in (term.estimate, term.lower, term.upper)
    )
    return msgspec.structs.replace(term, odds_ratio=ratio, odds_ratio_lower=lower, odds_ratio_upper=upper)


def coefficients_table(
    coefficients: Sequence[Coefficient], caption: str = "", *, of_hazards: bool = False
) -> ReportTable:
    if of_hazards:
        coefficients = list(map(_exponentiated, coefficients))
    has_odds_ratios = any(term.odds_ratio is not None for term in coefficients)

    def effect(term: Coefficient) -> Cell:
        if term.odds_ratio is None:
            return BLANK
        limits = term.odds_ratio_lower, term.odds_ratio_upper
        # Two decimals would hide the effect of a predictor measured in small units.
        is_fine = any(0 < abs(limit - term.odds_ratio) < 0.02 for limit in limits if limit is not None)
        unit: Unit = "score" if term.odds_ratio < 0.1 else "index" if is_fine else "number"
        return Cell(term.odds_ratio, unit, *limits, ideal=1)

    rows = [
        [
            Cell(term.term),
            precise(term.estimate),
            precise(term.std_error, 3),
            *([effect(term)] if has_odds_ratios else [precise(term.lower, 3), precise(term.upper, 3)]),
            optional(term.p_value, "p_value"),
        ]
        for term in coefficients
    ]
    effects = (
        [f"{'Hazard' if of_hazards else 'Odds'} ratio (95% CI)"]
        if has_odds_ratios
        else ["Lower 95% limit", "Upper 95% limit"]
    )
    headers = ["Term", "Coefficient", "Std. error", *effects, "p-value"]
    return ReportTable("coefficients", "Coefficients", headers, rows, caption).without_blank_columns()


def exhibit_table(exhibit: Exhibit) -> ReportTable:
    def cell(value: result.Cell, column: result.Column) -> Cell:
        if isinstance(value, tuple):
            return Cell(value[0], column.unit, value[1], value[2], _COLUMN_IDEALS.get(column.label))
        if exhibit.key == "strata" and isinstance(value, float):
            if column.unit == "share":
                return as_given(value)
            return Cell(value, column.unit, shown=format(value, ",.0f" if value.is_integer() else ",.6g"))
        return Cell(value, column.unit)

    rows = [[cell(*pair) for pair in zip(row, exhibit.columns, strict=True)] for row in exhibit.rows]
    return ReportTable(exhibit.key, exhibit.title, [c.label for c in exhibit.columns], rows, exhibit.caption)
