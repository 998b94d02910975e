"""Data and design: who was analysed, and what became of every row."""

from dataclasses import replace

from ccreport.disclosure import FEWEST_SHOWN
from ccreport.errors import listed
from ccreport.formatting import counted
from ccreport.report.blocks import Cell, Paragraph, ReportTable, Section
from ccreport.report.cells import precise
from ccreport.report.sections import follow_up
from ccreport.report.sections.extras import extras, own_words
from ccreport.report.wording import sentences
from ccreport.result import Characteristic, Findings, StudySummary


def data(findings: Findings) -> Section:
    study, own = findings.study, findings.document.text
    design = sentences(
        f"The data were declared to be {study.description}",
        f"Sampling strata are defined by {listed(study.strata)}"
        if any(name not in study.description for name in study.strata)
        else None,
        None if study.dropped else f"All {study.rows_supplied:,} people supplied were analysed",
    )
    case, control = f"'{study.case_label}'", f"'{study.control_label}'"
    coding = f"In the column '{study.outcome}', a case is {case} and a control is {control}"
    if study.rows_are_counts:
        coding = f"Each row counts its cases in {case}, and its controls in {control}"
    if study.follow_up:
        coding = follow_up.coding(study.case_label, study.follow_up)
    blocks = [
        *own_words(findings, "population", "Population"),
        Paragraph(design, "Sampling"),
        Paragraph(sentences(own.get("outcome"), coding), "Outcome"),
        _rows_table(study) if study.dropped else None,
        *extras(findings, "data"),
        _characteristics_table(study),
    ]
    return Section.of("data", "Data and design", blocks)


def _others(study: StudySummary) -> str:
    """Under follow-up they include the censored, who are not known to be controls."""
    return "Others" if study.follow_up else "Controls"


def _rows_table(study: StudySummary) -> ReportTable:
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
        ["Step", "Rows", "Cases", _others(study)],
        [[Cell(step), *(Cell(count, "count") for count in counts)] for step, *counts in lines],
        "A row is counted under the first reason that applies. One without an outcome is neither case nor "
        "control.",
    )


def _characteristics_table(study: StudySummary) -> ReportTable:
    def cells(line: Characteristic) -> list[Cell]:
        pairs = line.cases, line.controls
        if line.level is None:
            return [
                Cell(line.column),
                *(
                    replace(precise(mean, 3), detail=precise(sd, 3))
                    if mean is not None
                    else Cell(None, "score")
                    for mean, sd in pairs
                ),
            ]
        return [
            Cell(f"{line.column} = {line.level}"),
            *(
                Cell(count, "count", detail=None if share is None else Cell(share, "share"))
                for count, share in pairs
            ),
        ]

    has_gaps = any(None in (*line.cases, *line.controls) for line in study.characteristics)
    return ReportTable(
        "characteristics",
        "Characteristics of the sample, by outcome",
        ["Characteristic", "Cases", _others(study)],
        [cells(line) for line in study.characteristics],
        f"Mean (SD) or count (share), unweighted, of {counted(study.cases, 'case')} and "
        f"{counted(study.controls, 'other' if study.follow_up else 'control')}."
        + (f" What would describe under {FEWEST_SHOWN} people is not shown." if has_gaps else ""),
    )
