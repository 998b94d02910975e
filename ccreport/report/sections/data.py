"""Data and design: who was analysed, and what became of every row."""

from ccreport.report.blocks import Cell, Paragraph, Section, Table
from ccreport.report.cells import precise
from ccreport.report.sections.extras import extras
from ccreport.report.wording import counted, listed, sentences
from ccreport.result import Characteristic, Findings, StudySummary


def data(findings: Findings) -> Section:
    study, own = findings.study, findings.document.text
    design = sentences(
        f"The data were declared to be {study.description}",
        f"Sampling strata are defined by {listed(study.strata)}" if study.strata else None,
        None if study.dropped else f"All {counted(study.rows_supplied, 'row')} supplied were analysed",
    )
    outcome = sentences(
        own.get("outcome"),
        f"In the column '{study.outcome}', a case is '{study.case_label}' and a control is "
        f"'{study.control_label}'",
    )
    blocks = [
        Paragraph(own.get("population", ""), "Population"),
        Paragraph(design, "Sampling"),
        Paragraph(outcome, "Outcome"),
        _rows_table(study) if study.dropped else None,
        _characteristics_table(study),
        *extras(findings, "data"),
    ]
    return Section.of("data", "Data and design", blocks)


def _rows_table(study: StudySummary) -> Table:
    cases = study.cases + sum(reason.cases for reason in study.dropped)
    controls = study.controls + sum(reason.controls for reason in study.dropped)
    lines = [
        ("Supplied", study.rows_supplied, cases, controls),
        *((f"Left out: {d.reason}", d.rows, d.cases, d.controls) for d in study.dropped),
        ("Analysed", study.cases + study.controls, study.cases, study.controls),
    ]
    return Table(
        "rows",
        "What became of each row",
        ["Step", "Rows", "Cases", "Controls"],
        [[Cell(step), *(Cell(count, "count") for count in counts)] for step, *counts in lines],
        "A row is counted under the first reason that applies. One without an outcome is neither case nor "
        "control.",
    )


def _characteristics_table(study: StudySummary) -> Table:
    def cells(line: Characteristic) -> list[Cell]:
        if line.level is None:
            return [
                Cell(f"{line.column}, mean (SD)"),
                *(precise(v, 3) for v in (*line.cases, *line.controls)),
            ]
        pairs = [(Cell(count, "count"), Cell(share, "share")) for count, share in (line.cases, line.controls)]
        return [Cell(f"{line.column} = {line.level}, n (%)"), *pairs[0], *pairs[1]]

    return Table(
        "characteristics",
        "Characteristics of the sample, by outcome",
        ["Characteristic", "Cases: mean or n", "Cases: SD or %", "Controls: mean or n", "Controls: SD or %"],
        [cells(line) for line in study.characteristics],
        f"{counted(study.cases, 'case')} and {counted(study.controls, 'control')}, unweighted.",
    )
