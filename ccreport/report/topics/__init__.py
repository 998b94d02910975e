"""What the report says in sentences, by topic.

A topic is a module with `answers(findings)`, for page 1, and `methods(findings)`, for the Methods section.
Each returns paragraphs, and an empty one is not shown.
"""

from ccreport.report.blocks import Paragraph
from ccreport.report.topics import (
    by_age,
    calibration,
    centres,
    discrimination,
    fit_tests,
    follow_up,
    imputations,
    markers,
    matching,
    study,
    subgroups,
    verdicts,
)
from ccreport.result import Findings

TOPICS = (
    study,
    by_age,
    follow_up,
    imputations,
    matching,
    markers,
    calibration,
    discrimination,
    centres,
    subgroups,
    fit_tests,
)


def answers(findings: Findings) -> list[Paragraph]:
    found = [
        *(Paragraph(alert, "Read first", "bad") for alert in findings.alerts),
        *(answer for topic in TOPICS for answer in topic.answers(findings)),
        verdicts.cross_check(findings.cross_check),
        verdicts.criteria(findings.criteria),
    ]
    return [answer for answer in found if answer]


def other_notes(findings: Findings) -> list[str]:
    return [note for note in findings.notes if note not in findings.alerts]
