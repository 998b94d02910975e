"""What lets a reviewer trust and repeat the numbers: the cross-check and the provenance."""

from collections import Counter

from ccreport.errors import listed
from ccreport.report import topics
from ccreport.report.blocks import Block, Cell, Paragraph, ReportTable, Section
from ccreport.report.cells import facts_table, styled
from ccreport.report.wording import sentences
from ccreport.result import Comparison, Findings


def cross_check(findings: Findings) -> Section:
    check = findings.cross_check
    by_r = [comparison for comparison in check.comparisons if comparison.is_by_r]
    others = [comparison for comparison in check.comparisons if not comparison.is_by_r]
    failed = [comparison for comparison in check.comparisons if not comparison.agrees]
    blocks: list[Block | None] = [
        topics.verdicts.cross_check(check, in_full=True),
        _table("disagreements", "Outside tolerance", "Other", failed),
        Paragraph(_in_brief(by_r, others)),
        Paragraph(sentences(*check.not_checked), "Not checked"),
    ]
    filed = [
        _table("cross_check", "Python against R", "R", by_r),
        _table("second_opinion", "A second opinion", "statsmodels", others),
    ]
    return Section.of("cross-check", "Cross-check in R", blocks, filed)


def _in_brief(by_r: list[Comparison], others: list[Comparison]) -> str:
    counts = Counter(comparison.authority for comparison in by_r)
    own = counts.pop("R", 0)
    return sentences(
        f"R's functions and packages gave {counts.total():,} of the values: {listed(counts)}"
        if counts
        else None,
        f"For {own:,}, ccreport's own R code did, which can show an error of computing but not one of method"
        if own
        else None,
        f"statsmodels, which is Python too, gave a second opinion on {len(others):,}, and agreed on"
        f" {sum(comparison.agrees for comparison in others):,}"
        if others
        else None,
        "The result's JSON file has each comparison, with its tolerance" if by_r or others else None,
    )


def _table(key: str, title: str, other: str, comparisons: list[Comparison]) -> ReportTable:
    def shown(value: float | None, style: str) -> Cell:
        return Cell(value, "count") if value is None or float(value).is_integer() else styled(value, style)

    rows = [
        [
            Cell(comparison.quantity),
            Cell(comparison.authority),
            shown(comparison.python, "#.7g"),
            shown(comparison.other, "#.7g"),
            shown(comparison.difference, ".1e"),
            shown(comparison.tolerance, ".1e"),
            Cell("Yes", tone="good") if comparison.agrees else Cell("No", tone="bad"),
        ]
        for comparison in sorted(comparisons, key=lambda comparison: comparison.agrees)
    ]
    caption = ""
    if any(comparison.stands_for_many for comparison in comparisons):
        caption = "A line marked 'worst of' stands for that many numbers, and shows the worst."
    headers = ["Quantity", "By", "ccreport", other, "Difference", "Tolerance", "Agrees"]
    return ReportTable(key, title, headers, rows, caption)


def provenance(findings: Findings) -> Section:
    record = findings.provenance
    facts: dict[str, str | dict[str, str] | None] = {
        "Created": record.created,
        "Software": record.versions | findings.cross_check.versions,
        "Random seed": str(record.seed),
        "Command": record.command,
        **{f"SHA-256 of {name}": digest for name, digest in record.inputs.items()},
    }
    return Section.of("provenance", "Provenance", [facts_table("provenance", "Record of this run", facts)])
