"""What is done differently in individually matched sets."""

from ccreport.report.blocks import Paragraph
from ccreport.report.topics.phrases import estimated
from ccreport.report.wording import sentences
from ccreport.result import Findings
from ccreport.stats.catalogue import TESTS


def answers(findings: Findings) -> list[Paragraph]:
    return []


def methods(findings: Findings) -> list[Paragraph]:
    if not findings.study.is_matched:
        return []
    used = estimated(findings)
    text = sentences(
        "Sets without both a case and a control say nothing, and are left out",
        "The AUC is the mean, over cases, of the share of their own controls that they rank above. Its"
        " interval is Student's, on one degree of freedom fewer than there are sets"
        if "auc" in used
        else None,
        "The calibration slope is that of a conditional logistic regression on the predicted log-odds, with"
        " its model-based standard error"
        if "calibration_slope" in used
        else None,
        "For the tests of fit, the regions and weights come from the predicted log-odds with one intercept"
        " for the whole sample. Each residual is the outcome less the person's chance of being a case, given"
        " the number of cases in the set, and the variance is conditional on that number too. Draws choose"
        " each set's cases with those chances"
        if used.keys() & TESTS
        else None,
    )
    return [Paragraph(text, "Matched sets")]
