"""The whole report, in order."""

import re
from dataclasses import replace

from ccreport.report.blocks import Figure, ReportTable, Section, numbering
from ccreport.report.sections import checks, subgroups
from ccreport.report.sections.calibration import calibration
from ccreport.report.sections.centres import centres
from ccreport.report.sections.data import data
from ccreport.report.sections.discrimination import discrimination
from ccreport.report.sections.follow_up import follow_up
from ccreport.report.sections.methods import methods
from ccreport.report.sections.model import model
from ccreport.report.sections.summary import summary
from ccreport.report.sections.tails import tails
from ccreport.report.sections.tripod import tripod
from ccreport.result import Findings


def outline(findings: Findings) -> list[Section]:
    page_one, context = summary(findings)
    sections = [
        page_one,
        context,
        data(findings),
        follow_up(findings),
        model(findings),
        calibration(findings),
        discrimination(findings, roc_is_shown=any(block.key == "roc" for block in page_one.exhibits)),
        subgroups.comparison(findings),
        centres(findings),
        subgroups.subgroups(findings.without_centres()),
        tails(findings),
        checks.cross_check(findings),
        methods(findings),
        checks.provenance(findings),
    ]
    sections = [section for section in sections if section.blocks]
    if findings.document.submission:
        sections.append(tripod(findings, numbering(with_unique_keys(sections))))
    return with_unique_keys(sections)


def with_unique_keys(sections: list[Section]) -> list[Section]:
    """Keys become file names and anchors, and those of a result's own charts and tables could be anything."""
    taken: set[tuple[str, str]] = set()

    def unique(block: ReportTable | Figure) -> str:
        key = stem = re.sub(r"[^a-z0-9]+", "_", block.key.lower())[:60].strip("_") or block.kind
        count = 1
        while (block.kind, key) in taken:
            count += 1
            key = f"{stem}_{count}"
        taken.add((block.kind, key))
        return key

    return [
        replace(
            section,
            blocks=[
                replace(b, key=unique(b)) if isinstance(b, ReportTable | Figure) else b
                for b in section.blocks
            ],
            filed=[replace(table, key=unique(table)) for table in section.filed],
        )
        for section in sections
    ]
