"""Cells and tables made from the parts of a result."""

from collections.abc import Iterable, Sequence

from ccreport import result
from ccreport.catalogue import CATALOGUE, Unit
from ccreport.formatting import number, significant
from ccreport.report.blocks import BLANK, Cell, Table
from ccreport.report.wording import sentences
from ccreport.result import EVERYONE, Coefficient, Exhibit, Findings, RiskGroup, Statistic

BY_CONSTRUCTION = "Fixed by construction, exactly or nearly, so it is not evidence about the model."
ESTIMATE = "Estimate (95% CI)"


def first(findings: Findings, statistic: str, group: str = EVERYONE) -> Statistic | None:
    return next(iter(findings.find(statistic, group)), None)


def computed(findings: Findings, statistic: str) -> Statistic | None:
    """The row of a statistic for everyone, if it has a value."""
    row = first(findings, statistic)
    return row if row and row.estimate is not None else None


def present(findings: Findings, statistics: Iterable[str]) -> list[Statistic]:
    return [row for statistic in statistics for row in findings.find(statistic)]


def note_of(row: Statistic) -> str | None:
    return (sentences(row.note) or BY_CONSTRUCTION) if row.by_construction else (sentences(row.note) or None)


def estimate(row: Statistic | None) -> Cell:
    if row is None:
        return BLANK
    return Cell(row.estimate, CATALOGUE[row.statistic].unit, row.lower, row.upper, note=note_of(row))


def optional(value: float | None, unit: Unit, draws: int | None = None) -> Cell:
    return BLANK if value is None else Cell(value, unit, draws=draws)


def label(row: Statistic) -> str:
    if row.statistic == "high_risk_share" and row.threshold is not None:
        return f"Share at {row.threshold:g} or more times the average risk"
    return CATALOGUE[row.statistic].label


def threshold(risk: float) -> Cell:
    """A threshold as the user gave it, since rounding could make two alike."""
    return Cell(risk, "share", shown=f"{100 * risk:.6g}%")


def precise(value: float | None, digits: int = 4) -> Cell:
    return BLANK if value is None else Cell(value, "score", shown=significant(value, digits))


def statistics_table(key: str, title: str, rows: Sequence[Statistic], caption: str = "") -> Table:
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
    return Table(
        key, title, ["Measure", ESTIMATE, "Ideal", "p-value"], lines, caption
    ).without_blank_columns()


def risk_groups_table(key: str, title: str, groups: Sequence[RiskGroup], caption: str) -> Table:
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
            Cell(group.label),
            optional(group.lowest_risk, "share"),
            optional(group.highest_risk, "share"),
            Cell(group.people, "count"),
            Cell(group.cases, "count"),
            Cell(group.expected, "share"),
            Cell(group.observed, "share", group.observed_lower, group.observed_upper),
            Cell(group.ratio, "number", group.ratio_lower, group.ratio_upper),
        ]
        for group in groups
    ]
    return Table(key, title, headers, rows, caption).without_blank_columns()


def coefficients_table(coefficients: Sequence[Coefficient], caption: str = "") -> Table:
    has_odds_ratios = any(term.odds_ratio is not None for term in coefficients)

    def effect(term: Coefficient) -> Cell:
        if term.odds_ratio is None:
            return BLANK
        limits = term.odds_ratio_lower, term.odds_ratio_upper
        # Two decimals would hide the effect of a predictor measured in small units.
        is_fine = any(0 < abs(limit - term.odds_ratio) < 0.02 for limit in limits if limit is not None)
        unit: Unit = "score" if term.odds_ratio < 0.1 else "index" if is_fine else "number"
        return Cell(term.odds_ratio, unit, *limits)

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
    effects = ["Odds ratio (95% CI)"] if has_odds_ratios else ["Lower 95% limit", "Upper 95% limit"]
    headers = ["Term", "Coefficient", "Std. error", *effects, "p-value"]
    return Table("coefficients", "Coefficients", headers, rows, caption).without_blank_columns()


def exhibit_table(exhibit: Exhibit) -> Table:
    def cell(value: result.Cell, unit: Unit) -> Cell:
        return Cell(value[0], unit, value[1], value[2]) if isinstance(value, tuple) else Cell(value, unit)

    rows = [
        [cell(value, column.unit) for value, column in zip(row, exhibit.columns, strict=True)]
        for row in exhibit.rows
    ]
    return Table(exhibit.key, exhibit.title, [c.label for c in exhibit.columns], rows, exhibit.caption)
