"""How imputed copies of the data were pooled."""

from ccreport.formatting import percent
from ccreport.method_names import RANGE_OVER_IMPUTATIONS
from ccreport.report.blocks import Paragraph
from ccreport.report.cells import present
from ccreport.report.wording import sentences
from ccreport.result import Findings


def answers(findings: Findings) -> list[Paragraph]:
    if (count := findings.study.imputations) is None:
        return []
    rows = present(findings, ("observed_expected", "calibration_slope", "auc"))
    shares = [row.missing_information for row in rows if row.missing_information and not row.by_construction]
    shares += [each.missing_information for each in findings.coefficients if each.missing_information]
    text = sentences(
        f"Results are pooled over {count:,} imputations",
        f"Up to {percent(max(shares))} of the information on any main figure or coefficient is missing"
        if shares
        else None,
    )
    return [Paragraph(text, "Missing values")]


def methods(findings: Findings) -> list[Paragraph]:
    if findings.study.imputations is None:
        return []
    text = sentences(
        "The imputations were supplied with the data. Each copy was analysed as described here, and the"
        " estimates were pooled by Rubin's rules on the scale of their intervals, with Barnard and Rubin's"
        " degrees of freedom",
        "An estimate without a standard error is the mean over the copies, in an interval that holds all of"
        " theirs"
        if any(row.method == RANGE_OVER_IMPUTATIONS for row in findings.statistics)
        else None,
        "Curves and groups of risk are pooled point by point, and counts are means. The risks that bound a"
        " test's regions are those of the first copy",
    )
    return [Paragraph(text, "Imputations")]
