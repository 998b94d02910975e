"""What is said of a model from R speaks of the user's variables, and not of its matrix's columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.arrays import Ints
from ccreport.models.scoring import outside_fitted_range, outside_range_note
from ccreport.r.objects.fits import Link, link_of, missing_terms
from ccreport.result import Characteristic, DroppedRows, Findings
from ccreport.validation import Analysis
from ccreport.validation.description import MOST_DESCRIBED, characteristics


def reworded(findings: Findings, analysis: Analysis) -> Findings:
    if (link := link_of(analysis.stored)) is None:
        return findings
    study, notes = analysis.study, findings.notes
    frame = study.kept(link.described(study.supplied.table))
    if not analysis.apparent and (outside := outside_fitted_range(analysis.stored, frame)):
        of_columns = outside_fitted_range(analysis.stored, analysis.scored.frame)
        replaced = outside_range_note(of_columns) if of_columns else None
        both = of_columns | outside
        in_order = {name: both[name] for name in link.fit.variables if name in both}
        notes = [*(note for note in notes if note != replaced), outside_range_note(in_order)]
    wanted = link.fit.variables[:MOST_DESCRIBED] if analysis.options.statistics is None else []
    lines = _characteristics(wanted, findings, analysis, frame)
    return replace(
        findings,
        study=replace(findings.study, dropped=_dropped(findings.study.dropped, link), characteristics=lines),
        model=replace(findings.model, offsets=link.fit.offsets),
        notes=list(dict.fromkeys([*notes, *study.supplied.table.notes])),
    )


def _dropped(entries: Iterable[DroppedRows], link: Link) -> list[DroppedRows]:
    reasons = missing_terms(link)
    totals: dict[str, Ints] = {}
    for entry in entries:
        reason = reasons.get(entry.reason, entry.reason)
        totals.setdefault(reason, np.zeros(3, dtype=int))
        totals[reason] += entry.rows, entry.cases, entry.controls
    return [
        DroppedRows(reason=reason, rows=int(rows), cases=int(cases), controls=int(controls))
        for reason, (rows, cases, controls) in totals.items()
    ]


def _characteristics(
    names: list[str], findings: Findings, analysis: Analysis, frame: pd.DataFrame
) -> list[Characteristic]:
    cohorts = analysis.stored.equation.cohorts
    lines = []
    for name in [*names, *([cohorts.column] if cohorts else [])]:
        if ready := [line for line in findings.study.characteristics if line.column == name]:
            lines += ready
        elif name in names:
            column = frame.get(name, analysis.scored.frame.get(name))
            if column is not None and not column.hasnans:
                lines += characteristics(name, column, analysis.study.outcome)
    return lines
