"""What lets a reviewer trust and repeat the numbers: the cross-check and the provenance."""

from ccreport.report import topics
from ccreport.report.blocks import Block, Cell, Heading, Paragraph, ReportTable, Section
from ccreport.report.cells import facts_table, styled
from ccreport.report.wording import sentence, sentences
from ccreport.result import Comparison, Findings

_OWN_CODE = (
    "A line by 'R' alone is from ccreport's own R code, which can show an error of computing but not one of "
    "method. The others name the R function or package."
)


def cross_check(findings: Findings) -> Section:
    check = findings.cross_check
    by_r = [comparison for comparison in check.comparisons if comparison.is_by_r]
    others = [comparison for comparison in check.comparisons if not comparison.is_by_r]
    unchecked = [Paragraph(sentence(text), style="item") for text in check.not_checked]
    blocks: list[Block | None] = [
        topics.verdicts.cross_check(check, in_full=True),
        _table("cross_check", "Python against R", "R", by_r, _OWN_CODE),
        _table(
            "second_opinion",
            "A second opinion",
            "statsmodels",
            others,
            "This is Python too, and no check by R.",
        ),
        Heading("Not checked") if unchecked else None,
        *unchecked,
    ]
    return Section.of("cross-check", "Cross-check in R", blocks)


def _table(key: str, title: str, other: str, comparisons: list[Comparison], caption: str) -> ReportTable:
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
    if any(comparison.stands_for_many for comparison in comparisons):
        caption = sentences(
            caption,
            "A line marked 'worst of' counts as one comparison. It stands for that many numbers, and shows "
            "the one nearest its tolerance",
        )
    if not all(comparison.agrees for comparison in comparisons):
        caption = sentences(caption, "Disagreements come first")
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
