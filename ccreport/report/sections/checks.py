"""What lets a reviewer trust and repeat the numbers: the cross-check and the provenance."""

from dataclasses import replace

from ccreport.report import answers
from ccreport.report.blocks import Block, Cell, Heading, Paragraph, Section, Table
from ccreport.report.wording import sentence, sentences
from ccreport.result import Comparison, Findings


def cross_check(findings: Findings) -> Section:
    check = findings.cross_check
    verdict = replace(answers.cross_check(check), lead="R check")
    if check.status == "not_run":
        verdict = replace(
            verdict, text=sentences("Not run. R has checked none of these numbers", check.reason)
        )
    by_r = [comparison for comparison in check.comparisons if answers.made_by_r(comparison)]
    others = [comparison for comparison in check.comparisons if not answers.made_by_r(comparison)]
    unchecked = [Paragraph(sentence(text), style="item") for text in check.not_checked]
    blocks: list[Block | None] = [
        verdict,
        _table("cross_check", "Python against R", "R", by_r, ""),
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


def _table(key: str, title: str, other: str, comparisons: list[Comparison], caption: str) -> Table:
    def shown(value: float | None, style: str) -> Cell:
        if value is None or float(value).is_integer():
            return Cell(value, "count")
        return Cell(value, "number", shown=format(value, style))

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
    if any("(worst of " in comparison.quantity for comparison in comparisons):
        caption = sentences(
            caption,
            "A line marked 'worst of' counts as one comparison. It stands for that many numbers, and shows "
            "the one nearest its tolerance",
        )
    if not all(comparison.agrees for comparison in comparisons):
        caption = sentences(caption, "Disagreements come first")
    headers = ["Quantity", "By", "ccreport", other, "Difference", "Tolerance", "Agrees"]
    return Table(key, title, headers, rows, caption)


def provenance(findings: Findings) -> Section:
    record = findings.provenance
    versions = record.versions | findings.cross_check.versions
    facts = {
        "Created": record.created,
        "Software": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "Random seed": str(record.seed),
        "Command": record.command,
        **{f"SHA-256 of {name}": digest for name, digest in record.inputs.items()},
    }
    rows = [[Cell(name), Cell(fact)] for name, fact in facts.items() if fact]
    return Section.of(
        "provenance", "Provenance", [Table("provenance", "Record of this run", ["Item", "Value"], rows)]
    )
