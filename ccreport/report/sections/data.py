"""Data and design: who was analysed, and what became of every row."""

from ccreport.errors import listed
from ccreport.populations import WITHOUT_CONTROLS
from ccreport.report.blocks import Cell, Paragraph, ReportTable, Section
from ccreport.report.designs import others_of
from ccreport.report.sections import follow_up
from ccreport.report.sections.characteristics import characteristics_table
from ccreport.report.sections.extras import extras, own_words
from ccreport.report.wording import sentences
from ccreport.result import Findings, StudySummary


def data(findings: Findings) -> Section:
    study, own = findings.study, findings.document.text
    design = sentences(
        f"The data were declared to be {study.description}",
        f"Sampling strata are defined by {listed(study.strata)}"
        if any(name not in study.description for name in study.strata)
        else None,
        None if study.dropped else f"All {study.rows_supplied:,} people supplied were analysed",
    )
    others = others_of(findings)
    case, control = f"'{study.case_label}'", f"'{study.control_label}'"
    coding = f"In the column '{study.outcome}', a case is {case} and {others.one} is {control}"
    if study.design in WITHOUT_CONTROLS:
        coding = f"In the column '{study.outcome}', a case is {case}, and {control} means no event"
    if study.rows_are_counts:
        coding = f"Each row counts its cases in {case}, and its {others.many} in {control}"
    if study.follow_up:
        coding = follow_up.coding(study.case_label, study.follow_up)
    blocks = [
        *own_words(findings, "population", "Population"),
        Paragraph(design, "Sampling"),
        Paragraph(sentences(own.get("outcome"), coding), "Outcome"),
        _rows_table(study, others.heading) if study.dropped else None,
        *extras(findings, "data"),
        characteristics_table(findings),
    ]
    return Section.of("data", "Data and design", blocks)


def _rows_table(study: StudySummary, others: str) -> ReportTable:
    cases = study.cases + sum(reason.cases for reason in study.dropped)
    controls = study.controls + sum(reason.controls for reason in study.dropped)
    lines = [
        ("Supplied", study.rows_supplied, cases, controls),
        *((f"Left out: {d.reason}", d.rows, d.cases, d.controls) for d in study.dropped),
        ("Analysed", study.cases + study.controls, study.cases, study.controls),
    ]
    return ReportTable(
        "rows",
        "What became of each row",
        ["Step", "Rows", "Cases", others],
        [[Cell(step), *(Cell(count, "count") for count in counts)] for step, *counts in lines],
        "A row is counted under the first reason that applies. One without an outcome is in neither of the "
        "last two columns.",
    )
