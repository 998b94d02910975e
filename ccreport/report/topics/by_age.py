"""Absolute risk from a registry's rates by age."""

from ccreport.report.blocks import Paragraph
from ccreport.report.wording import sentences
from ccreport.result import ByAge, Findings


def answers(findings: Findings) -> list[Paragraph]:
    if (rates := findings.model.by_age) is None:
        return []
    untested = (
        "These data cannot test those risks: the statistics here are of the model without its rates. That"
        " takes another cohort, or a sample nested in one"
    )
    return [Paragraph(sentences(rates.description[0], None if rates.validated else untested), "Risk by age")]


def methods(findings: Findings) -> list[Paragraph]:
    if (rates := findings.model.by_age) is None:
        return []
    text = sentences(
        "A person's hazard is their relative risk times a baseline that is constant within each year of age",
        "The baseline is solved year by year, so that those in the reference population who are still free of"
        " the event have the registry's incidence",
        "The study's cases stand in for that population, each weighted by the registry's chance of diagnosis"
        " at their age over their own"
        if rates.from_cases
        else None,
        "With hazard h and competing mortality m, a year adds to the risk the chance of reaching it, times"
        " h / (h + m), times 1 - exp(-h - m)",
        "A risk's interval is the delta method's on its log-odds. It carries the error of the coefficients,"
        " also through the baseline, and that of the"
        f" {'cases' if rates.from_cases else 'reference population'}",
    )
    return [Paragraph(text, "Risk by age")]


def assumptions(rates: ByAge) -> str:
    return sentences(
        "The odds ratios stand for hazard ratios, which is exact for controls drawn from risk sets and close"
        " for a rare event",
        "The rates are taken as exact, and as holding for these people in the years ahead",
        "The cases are taken to be typical of the registry's at their ages"
        if rates.from_cases
        else "The reference population is taken to describe people at the first age of the incidence table",
        "Predictors other than age do not change with time",
        "Death from other causes does not depend on them" if rates.competing_mortality else None,
    )
