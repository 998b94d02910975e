"""Page 1, and the section that takes whatever would not fit on it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from ccreport.report import topics
from ccreport.report.blocks import Block, Cell, Heading, Paragraph, ReportTable, Section, Tone
from ccreport.report.cells import ESTIMATE, computed, estimate, holds_exactly, present
from ccreport.report.sections.calibration import calibration_figure
from ccreport.report.sections.discrimination import roc_figure
from ccreport.report.sections.extras import extras, own_words
from ccreport.report.sections.model import odds_ratios_figure
from ccreport.report.wording import sentence, sentences, shortened, width
from ccreport.result import Findings, Verdict
from ccreport.stats.catalogue import CATALOGUE, about, in_reading_order

KEY_FIGURES = in_reading_order(key for key, each in CATALOGUE.items() if each.key_figure)
OUTCOMES: dict[str, tuple[str, Tone]] = {
    "fail": ("Fail", "bad"),
    "not_assessable": ("Not assessable", "open"),
    "pass": ("Pass", "good"),
}
_FOOTNOTE = 100

# What page 1 holds, in points, as style.css sets it. Lines are counted short, to be safe.
_PAGE = 684.0
_LINE = 11.6
_MASTHEAD = 50
_HEADING = 21
_TABLE_FRAME = 44
_TALLEST_FIGURE = 2.7
_LETTERS = {"title": 68, "answer": 100, "note": 118, "half": 56}


def title(findings: Findings) -> str:
    subject = "score" if findings.model.is_score else "risk model"
    follow_up = findings.study.follow_up
    outcome = shortened(follow_up.columns[-1] if follow_up else findings.study.outcome, 60)
    by = f" by time {follow_up.horizon:g}" if follow_up else ""
    return findings.document.title or f"Validation of a {subject} for the outcome '{outcome}'{by}"


def key_figures(findings: Findings) -> ReportTable:
    rows = []
    for row in present(findings, KEY_FIGURES):
        if row.estimate is not None:
            cell = estimate(row)
            note = cell.note and shortened(cell.note, _FOOTNOTE)
            if row.by_construction:
                note = "Holds by construction." if holds_exactly(row) else "Not an independent check."
            rows.append([Cell(CATALOGUE[row.statistic].key_figure), replace(cell, note=note)])
    whom = "the population" if findings.study.knows_population else "the sample"
    heading = f"Key figures for {whom}" + (", apparent" if findings.model.apparent else "")
    has_tails = any(computed(findings, key) for key in about("tails").keys() & KEY_FIGURES)
    caption = sentences(
        "O/E is observed / expected; top and bottom are by predicted risk" if has_tails else None,
        "The correction is for optimism" if computed(findings, "auc_corrected") else None,
    )
    return ReportTable("key_figures", heading, ["Measure", ESTIMATE], rows, caption, is_half=True)


def criteria_table(verdicts: Sequence[Verdict]) -> ReportTable:
    rows = []
    for verdict in verdicts:
        word, tone = OUTCOMES[verdict.outcome]
        outcome = Cell(word, tone=tone, note=sentence(verdict.reason) or None)
        rows.append([Cell(verdict.criterion), Cell(verdict.observed), outcome])
    return ReportTable("criteria", "Acceptance criteria", ["Criterion", "Observed", "Verdict"], rows)


def summary(findings: Findings) -> tuple[Section, Section]:
    said, table = topics.answers(findings), key_figures(findings)
    findings = msgspec.structs.replace(findings, notes=topics.other_notes(findings))
    # Page 1 has no room for the legend of comparators.
    figure = calibration_figure(findings) or roc_figure(findings, model_alone=True)
    figure = figure or odds_ratios_figure(findings)
    has_own_limits = bool(findings.document.text.get("limits", "").strip())
    room = _PAGE - _MASTHEAD - _HEADING - 15 * _lines(title(findings), "title")
    room -= _LINE * _lines(findings.document.text.get("author", ""), "title")
    room -= sum(2.5 + _LINE * _lines(answer.text, "answer") for answer in said)
    room -= max(_half_table_height(table), 72 * figure.height + 46 if figure else 0)
    room -= _HEADING + _LINE if findings.notes or has_own_limits else 0

    # The weightiest notes come before the criteria, and the criteria before the other notes.
    notes = _notes_that_fit(findings.notes, room / 2 if findings.criteria else room)
    criteria = _criteria_that_fit(findings.criteria, room - sum(map(_note_height, notes)))
    notes = _notes_that_fit(findings.notes, room - _criteria_height(criteria))
    more = findings.notes[len(notes) :]
    spare = room - _criteria_height(criteria) - sum(map(_note_height, notes))
    if figure and figure.key != "odds_ratios" and spare > 0:
        figure = replace(figure, height=min(figure.height + spare / 72, _TALLEST_FIGURE))

    all_criteria, brief = criteria_table(findings.criteria), criteria_table(criteria)
    is_cut = len(criteria) < len(findings.criteria)
    if is_cut:
        caption = "Any not met come first; Section 2 has them all."
        brief = replace(
            brief, key="criteria_in_brief", title="Some of the acceptance criteria", caption=caption
        )
    limits = _items("Limits", notes)
    if more or has_own_limits:
        limits = [
            *(limits or [Heading("Limits")]),
            Paragraph("Further limits are in Section 2.", style="item"),
        ]
    context: list[Block | None] = [
        *own_words(findings, "intended_use", "Intended use"),
        *own_words(findings, "limits", "Limits stated by the author"),
        *_items("Further limits", more),
        all_criteria if is_cut else None,
        *extras(findings, "summary"),
    ]
    return (
        Section.of("summary", "Summary", [*said, table, figure, brief, *limits]),
        Section.of("context", "Context and limits", context),
    )


def _items(heading: str, notes: Sequence[str]) -> list[Block]:
    return [Heading(heading), *(Paragraph(sentence(note), style="item") for note in notes)] if notes else []


def _lines(text: str, kind: str) -> int:
    # Capitals are about half as wide again as other letters.
    return math.ceil((width(text) + sum(map(str.isupper, text)) // 2) / _LETTERS[kind])


def _note_height(note: str) -> float:
    return 1.5 + _LINE * _lines(note, "note")


def _notes_that_fit(notes: Sequence[str], room: float) -> Sequence[str]:
    count = 0
    while count < len(notes) and (room := room - _note_height(notes[count])) >= 0:
        count += 1
    return notes[:count]


def _half_table_height(table: ReportTable) -> float:
    notes = {cell.note for row in table.rows for cell in row if cell.note}
    lines = sum(_lines(text, "half") for text in (*notes, f"Table 1. {table.title}. {table.caption}"))
    return _TABLE_FRAME + 14 * len(table.rows) + _LINE * lines if table else 0


def _criteria_height(verdicts: Sequence[Verdict]) -> float:
    if not verdicts:
        return 0
    widest = max(width(v.criterion) for v in verdicts) + max(width(v.observed) for v in verdicts)
    lines = len(verdicts) * math.ceil(widest / 96)
    lines += sum(_lines(reason, "note") for reason in {v.reason for v in verdicts} if reason)
    return _TABLE_FRAME + 2.5 * len(verdicts) + _LINE * lines


def _criteria_that_fit(verdicts: Sequence[Verdict], room: float) -> Sequence[Verdict]:
    if _criteria_height(verdicts) <= room:
        return verdicts
    worst_first = sorted(verdicts, key=lambda verdict: list(OUTCOMES).index(verdict.outcome))
    while worst_first and _criteria_height(worst_first) > room:
        worst_first.pop()
    return worst_first
