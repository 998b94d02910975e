"""The qualification report: each method, traced to its check and its reference."""

from ccreport.package.qualification.record import CheckResult, Qualification
from ccreport.report.blocks import Block, Cell, Heading, Paragraph, ReportTable, Section
from ccreport.report.cells import facts_table, styled

_KINDS = {
    "Other software": "R or one of its packages, which this project did not write, computed the answer.",
    "Published": "The answer is a published number, and the tolerance is its rounding or simulation error.",
    "Worked example": "The answer is a short calculation, which a reader can repeat on a calculator.",
    "Definition in R": "We have no other program for the method. This project wrote its definition out in R, "
    "on R's own fitting and testing routines. That shows a slip in the code, but not one in the definition.",
}
_NOT_COVERED = (
    "Whether intervals cover and tests hold their level, which only simulation shows.",
    "Every combination of options. Among those left out are fit tests with missing genotypes or for the "
    "other families, p-values under weights, and intervals of risks under a prevalence or weights.",
    "The intervals of the calibration errors, and the bands of curves.",
    "Excel, sas7bdat and R files, a PLINK .bed file read as columns, and the drawing of reports.",
    "The cross-check by R, which each validation reports for itself.",
    "Fitness for any purpose, or compliance with any regulation. That is for your organisation to judge.",
)


def sections(found: Qualification) -> list[Section]:
    failed = [check for check in found.checks if not check.passed]
    summary: list[Block] = [
        Paragraph(found.verdict, "Result", "good" if found.passed else "bad"),
        *(Paragraph(f"{check.method}: {check.failure}", style="item") for check in failed),
        Paragraph(
            "Each check runs this installed copy through its public interface, and compares its numbers "
            "with stored answers. Unless an answer is rounded or simulated, or its reference names a "
            "difference in method, they must agree to one part in a million. Simulated answers may differ by "
            "four standard errors. Most checks use children of "
            "the National Wilms Tumor Study (nwtco in R's survival package, LGPL 2 or later). The script "
            "known_answers.R, which is installed beside the answers, regenerates them.",
            "Method",
        ),
        _installation(found),
        Heading("Kinds of reference"),
        *(Paragraph(text, kind) for kind, text in _KINDS.items()),
        Heading("What this does not show"),
        *(Paragraph(text, style="item") for text in _NOT_COVERED),
    ]
    return [
        Section.of("summary", "Summary", summary),
        Section.of("trace", "Methods and their references", [_trace(found)]),
        Section.of("values", "Agreement", [_closest_calls(found)]),
    ]


def _installation(found: Qualification) -> ReportTable:
    facts: dict[str, str | dict[str, str]] = {
        "Run": found.created,
        "System": found.system,
        "Software": found.versions,
        "SHA-256 of the code": found.code_sha256,
        "Answers made with": found.reference_versions,
    }
    return facts_table("installation", "The installation", facts)


def _verdict(check: CheckResult) -> Cell:
    return Cell("Pass", tone="good") if check.passed else Cell("Fail", tone="bad")


def _trace(found: Qualification) -> ReportTable:
    rows = [
        [Cell(check.kind), Cell(check.method), Cell(check.check), Cell(check.reference), _verdict(check)]
        for kind in _KINDS
        for check in found.checks
        if check.kind == kind
    ]
    headers = ["Kind", "Method", "Check", "Reference", "Result"]
    return ReportTable("trace", "Each method, its check and its reference", headers, rows, grouped=True)


def _closest_calls(found: Qualification) -> ReportTable:
    rows = [
        [
            Cell(check.check),
            Cell(len(check.values), "count"),
            styled(worst.found, "#.8g"),
            styled(worst.expected, "#.8g"),
            styled(worst.difference, ".1e"),
            styled(worst.tolerance, ".1e"),
            _verdict(check),
        ]
        for check in found.checks
        if (worst := check.worst) is not None
    ]
    headers = ["Check", "Values", "ccreport", "Known", "Difference", "Tolerance", "Result"]
    caption = "The JSON and CSV forms of this report list every value."
    return ReportTable("values", "The value of each check that agrees least", headers, rows, caption)
