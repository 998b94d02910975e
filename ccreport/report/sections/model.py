"""The model: its equation, its coefficients, and how its intercept became the population's."""

import math
import re
from dataclasses import replace
from functools import partial

from ccreport.errors import listed
from ccreport.formatting import significant
from ccreport.report.blocks import Block, Cell, Figure, Paragraph, ReportTable, Section
from ccreport.report.cells import coefficients_table, estimate, first, precise
from ccreport.report.plots import forest
from ccreport.report.sections.equation import MOST_TERMS_WRITTEN_OUT, equation
from ccreport.report.sections.extras import extras
from ccreport.report.topics.by_age import assumptions
from ccreport.report.topics.study import COHORT_TERMS, family_name
from ccreport.report.wording import sentences, shortened
from ccreport.result import Findings, ModelSummary

_BASIS = re.compile(r"\b(ns|bs|poly|rcs)\(")
_MOST_TERMS_DRAWN = 11
_LARGEST_LOG_ODDS = 700
_NEGLIGIBLE_SHIFT = 0.01
"""A fit with the sampling as an offset is the population's already, and calibration barely moves it."""
_UPDATE_IN_WORDS = re.compile(r": the log-odds are now \S+ \+ \S+ x those of the equation")
"""Files of format 1 say this of a recalibration, which the equation shown already holds."""


def model(findings: Findings) -> Section:
    summary = findings.model
    if summary.is_score:
        text = sentences(
            f"The score was read from the column '{summary.name}'. How it was made was not examined",
            summary.adjust
            and f"All but its own AUC and the figures at thresholds are adjusted for {summary.adjust}",
        )
        return Section.of("model", "Score", [Paragraph(text), *extras(findings, "model")])
    corrections = [_UPDATE_IN_WORDS.sub("", step) for step in summary.corrections]
    if summary.source == "risk_column":
        text = (
            f"The risks were read from the column '{summary.name}'. The model that made them was not examined"
        )
        opening = [Paragraph(sentences(text, *corrections)), *equation(summary, []), *_rates(summary)]
        return Section.of("model", "Model", [*opening, *extras(findings, "model")])
    origin = "Its coefficients were supplied, not fitted here"
    if summary.source == "fitted" or summary.development:
        origin = f"It was fitted to {summary.development}" if summary.development else ""
    is_corrected = summary.corrections and summary.sample_intercept not in (
        None,
        summary.population_intercept,
    )
    caption = sentences(
        "The intercept is as fitted, before any later correction" if is_corrected else None,
        "The coefficients are from before the recalibration" if summary.recalibration else None,
        _reference_levels(summary),
        "The effects' limits and p-values are from the likelihood ratio. Where one has a p-value and lacks a "
        "limit, the data set no bound on that side"
        if summary.family == "additive"
        and any(term.p_value is not None for term in findings.coefficients[1:])
        else None,
        "The cohorts' own terms reflect how many cases and controls each sampled, and are not effects on risk"
        if summary.cohorts and summary.population_intercept is None
        else None,
    )
    cohorts = summary.cohorts and COHORT_TERMS[summary.cohorts]
    blocks = [
        Paragraph(sentences(f"{family_name(summary)}: {summary.name}", cohorts, origin)),
        *equation(summary, findings.coefficients),
        Paragraph(
            "" if summary.by_age else sentences(*corrections, _odds_check(summary)),
            "Baseline" if summary.cox else "Intercept",
        ),
        *_rates(summary),
        None if summary.by_age else _intercept_table(findings),
        _coefficients_table(findings, caption),
        *extras(findings, "model"),
    ]
    return Section.of("model", "Model", blocks)


def _coefficients_table(findings: Findings, caption: str) -> ReportTable:
    table = coefficients_table(findings.coefficients, caption, of_hazards=findings.model.cox is not None)
    curved = [bool(_BASIS.search(term.term)) for term in findings.coefficients]
    if not any(curved):
        return table
    # A column of a spline cannot rise by 1 while the others stay as they are.
    rows = [
        [
            replace(c, shown="") if is_curved and "ratio" in h else c
            for h, c in zip(table.headers, row, strict=True)
        ]
        for row, is_curved in zip(table.rows, curved, strict=True)
    ]
    return replace(
        table, rows=rows, caption=sentences(caption, "The terms of a curve mean nothing one by one")
    )


def compared_models(findings: Findings) -> list[Block]:
    """Each comparator's equation."""
    blocks: list[Block] = []
    for other in findings.comparators:
        summary = other.model
        if summary.is_score:
            blocks.append(Paragraph("Its scores were supplied.", shortened(other.name, 90)))
            continue
        text = sentences(
            "Its risks were supplied" if summary.source == "risk_column" else family_name(summary),
            summary.development and f"It was fitted to {summary.development}",
        )
        blocks += [Paragraph(text, shortened(other.name, 90)), *equation(summary, other.coefficients)]
        if len(other.coefficients) > MOST_TERMS_WRITTEN_OUT:
            table = coefficients_table(other.coefficients).only("Term", "Coefficient")
            blocks.append(replace(table, key="comparator", title=f"Coefficients of {other.name}"))
    return blocks


def odds_ratios_figure(findings: Findings) -> Figure | None:
    """For a conditional fit, whose main result they are."""
    terms = findings.coefficients
    if not findings.model.conditional or len(terms) > _MOST_TERMS_DRAWN:
        return None
    cells = [Cell(term.odds_ratio, "number", term.odds_ratio_lower, term.odds_ratio_upper) for term in terms]
    return Figure(
        "odds_ratios",
        "Odds ratios",
        "From the fit to matched sets, for one unit of each term, with 95% intervals.",
        "The odds ratio of each term, with its interval.",
        partial(forest.odds_ratios, [term.term for term in terms], cells),
        height=forest.MARGINS + forest.ROW * max(len(terms), 4),
    )


def _rates(summary: ModelSummary) -> list[Block]:
    if summary.by_age is None:
        return []
    return [
        Paragraph(sentences(*summary.by_age.description), "Risk by age"),
        Paragraph(assumptions(summary.by_age), "Assumptions"),
    ]


def _reference_levels(summary: ModelSummary) -> str | None:
    levels = [f"'{level}' for {name}" for name, level in summary.reference_levels.items()]
    opening = "The reference level is" if len(levels) == 1 else "The reference levels are"
    return f"{opening} {listed(levels)}" if levels else None


def _intercepts(summary: ModelSummary) -> tuple[float, float] | None:
    """The fitted and the population's, if they are log-odds that only the correction parts."""
    before, after = summary.sample_intercept, summary.population_intercept
    if summary.recalibration:
        return None
    if (
        before is None
        or after is None
        or summary.family == "probit"
        or abs(before - after) < _NEGLIGIBLE_SHIFT
    ):
        return None
    return before, after


def _odds(log_odds: float) -> float:
    return math.exp(min(log_odds, _LARGEST_LOG_ODDS))


def _odds_check(summary: ModelSummary) -> str | None:
    if (intercepts := _intercepts(summary)) is None:
        return None
    before, after = intercepts
    factor = significant(_odds(abs(before - after)), 3)
    if after < before:
        change = f"divides everyone's odds by {factor}: right if cases are commoner"
    else:
        change = f"multiplies everyone's odds by {factor}: right only if cases are rarer"
    return f"As a check of its direction, the correction {change} in the fitting data than in the population"


def _intercept_table(findings: Findings) -> ReportTable | None:
    if (intercepts := _intercepts(findings.model)) is None:
        return None
    before, after = intercepts
    row = first(findings, "population_intercept")
    corrected = estimate(row) if row and row.estimate == after else Cell(after, "index")
    rows = [
        [Cell(name), cell, precise(_odds(value), 3), Cell(_odds(value) / (1 + _odds(value)), "share")]
        for name, cell, value in (
            ("As fitted", Cell(before, "index"), before),
            ("Population", corrected, after),
        )
    ]
    headers = ["Scale", "Intercept (95% CI)" if corrected.has_interval else "Intercept", "Odds", "Risk"]
    caption = "Odds and risk are for a person whose terms are all zero, who need not exist."
    return ReportTable("intercept", "The intercept before and after correction", headers, rows, caption)
