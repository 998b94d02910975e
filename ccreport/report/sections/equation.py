"""A model's equation, with all that a reader needs to apply it."""

from collections.abc import Sequence
from itertools import groupby

from ccreport.errors import listed
from ccreport.formatting import INTERCEPT
from ccreport.report.blocks import BLANK, Block, Cell, Paragraph, ReportTable
from ccreport.report.cells import styled
from ccreport.report.wording import MINUS, NO_BREAK, TIMES, sentences, typeset
from ccreport.result import ByAge, Coefficient, CoxSummary, ModelSummary, YearlyHazards

MOST_TERMS_WRITTEN_OUT = 30
_MOST_STEPS_IN_WORDS = 20
_PHI = "\N{GREEK CAPITAL LETTER PHI}"


def equation(summary: ModelSummary, coefficients: Sequence[Coefficient]) -> list[Block]:
    if summary.source == "risk_column" and summary.by_age is None:
        return _updated_risks(summary)
    terms = [term for term in coefficients if term.term != INTERCEPT]
    score, remarks = _score(summary, terms), list[str | None]()
    if summary.by_age is not None:
        score = " + logit(the supplied risk)" if summary.source == "risk_column" else score
        lines = [f"log(hazard) = log(baseline hazard at that age){score}"]
        remarks += _by_age(summary.by_age)
    elif summary.cox is not None:
        lines = _cox(summary, summary.cox, score)
        remarks.append(f"The risk is by time {summary.cox.horizon:g}, and the model gives no other horizon")
    else:
        lacks_intercept = len(terms) == len(coefficients) and not summary.conditional
        lines, remarks = _linear(summary, score, lacks_intercept)
    lines += [f"{term} = {meaning}" for term, meaning in summary.definitions.items()]
    remark = sentences(*remarks, *_notation(summary, [term.term for term in terms]))
    return [*(Paragraph(line, style="equation") for line in lines), Paragraph(remark), *_hazards(summary)]


def _by_age(by_age: ByAge) -> list[str | None]:
    low, high = by_age.age_in_terms or (None, None)
    held = f"{low:.6g} for everyone" if low and low == high else f"that attained, held from {low} to {high}"
    return [
        f"With a hazard h and a competing mortality m, a year of age adds h / (h + m) {TIMES} (1 {MINUS} exp("
        f"{MINUS}h {MINUS} m)) to the risk, times the chance of reaching it, which each earlier year"
        f" multiplies by exp({MINUS}h {MINUS} m). For part of a year, scale h and m"
        if by_age.competing_mortality
        else f"The risk is 1 {MINUS} exp({MINUS}the sum of the hazards over the years of age that it covers)",
        f"In the terms, the age is {held}" if by_age.age_in_terms else None,
    ]


def _hazards(summary: ModelSummary) -> list[ReportTable]:
    """A line for each ten years of age."""

    def decades(
        name: str, each: YearlyHazards, values: Sequence[float | None], style: str
    ) -> list[list[Cell]]:
        at = {age: styled(value, style) for age, value in enumerate(values, each.first_age)}
        return [
            [Cell(name), Cell(str(start)), *(at.get(start + year, BLANK) for year in range(10))]
            for start in sorted({age - age % 10 for age in at})
        ]

    tables = []
    for each in summary.by_age.hazards if summary.by_age else []:
        rows = decades("Log of the baseline hazard", each, each.log_baseline, ".3f")
        per_1000 = [1000 * rate for rate in each.mortality]
        steps = [next(run) for _, run in groupby(enumerate(per_1000, each.first_age), lambda pair: pair[1])]
        in_words = listed(f"{rate:.4g} from age {age}" for age, rate in steps)
        if len(steps) > _MOST_STEPS_IN_WORDS:
            rows, in_words = rows + decades("Competing mortality per 1,000", each, per_1000, ".4g"), ""
        title = "Hazards for each year of age" + (f" ({each.level})" if each.level else "")
        caption = sentences(
            "Where the log is n/a, the hazard is 0" if None in each.log_baseline else None,
            in_words and f"Competing mortality per 1,000 is {in_words}",
        )
        headers = ["Hazard", "Age", *(f"+{year}" for year in range(10))]
        tables.append(ReportTable("hazards", title, headers, rows, caption, grouped=True))
    return tables


def _score(summary: ModelSummary, terms: Sequence[Coefficient]) -> str:
    def total(chosen: Sequence[Coefficient], kind: str) -> str:
        if len(terms) > MOST_TERMS_WRITTEN_OUT and chosen:
            return f" + the sum of each {kind}coefficient times its term"
        return "".join(_times(term.estimate, term.term) for term in chosen)

    offsets = "".join(f" + {offset}" for offset in summary.offsets)
    if summary.family != "additive":
        return total(terms, "") + offsets
    own = summary.cohort_intercepts
    cohorts, effects = [t for t in terms if t.term in own], [t for t in terms if t.term not in own]
    return f"{total(cohorts, 'cohort ')} + log(1{total(effects, 'other ' if own else '')}){offsets}"


def _linear(summary: ModelSummary, score: str, lacks_intercept: bool) -> tuple[list[str], list[str | None]]:
    intercept, line = summary.population_intercept, summary.recalibration
    start = _exact(intercept) if intercept is not None else "" if lacks_intercept else "intercept"
    link, right = "probit(risk)" if summary.family == "probit" else "log-odds", _without_plus(start + score)
    if line and summary.family == "probit":
        link, right = "log-odds", _updated(line, f"logit({_PHI}({right}))")
    elif line and score:
        # The population's intercept already holds the recalibration's.
        right = _updated((line[0] if intercept is None else intercept, line[1]), f"({_without_plus(score)})")
    whom = "people within a cohort" if summary.cohorts else "people"
    if start == "intercept":
        risk = (
            f"The population's intercept is unknown, so the equation ranks {whom} but gives no absolute risk"
        )
    elif link == "log-odds":
        risk = f"The risk is 1 / (1 + exp({MINUS}log-odds))"
    else:
        risk = f"The risk is {_PHI} of this, the standard normal distribution function"
    return [f"{link} = {right}"], ["This equation includes the recalibration" if line else None, risk]


def _cox(summary: ModelSummary, cox: CoxSummary, score: str) -> list[str]:
    centred = f"score {MINUS if cox.mean_score >= 0 else '+'} {_exact(abs(cox.mean_score))}"
    lines = [
        f"score = {_without_plus(score)}",
        f"risk = 1 {MINUS} {cox.baseline_survival:.8g} ^ exp({centred})",
    ]
    if summary.recalibration:
        lines.append(f"recalibrated log-odds = {_updated(summary.recalibration, 'logit(risk)')}")
    return lines


def _notation(summary: ModelSummary, terms: Sequence[str]) -> list[str | None]:
    levels = (term for term in terms if term.startswith(tuple(summary.reference_levels)) and ":" not in term)
    level = next((term for term in levels if term not in summary.reference_levels), None)
    return [
        f"An offset enters with a coefficient of 1: {listed(summary.offsets)}" if summary.offsets else None,
        level and f"The term of a level, such as {level}, is 1 at that level and otherwise 0",
        "A colon joins terms that are multiplied" if any(":" in t.replace("::", "") for t in terms) else None,
        "A spline is as R computes it, and the number after its term picks a column"
        if any("knots" in meaning for meaning in summary.definitions.values())
        else None,
        "For a missing genotype, the model averages over its possible values"
        if summary.missing_genotypes
        else None,
    ]


def _updated_risks(summary: ModelSummary) -> list[Block]:
    if not summary.recalibration:
        return []
    return [
        Paragraph(f"log-odds = {_updated(summary.recalibration, 'logit(r)')}", style="equation"),
        Paragraph("Here r is the risk from before the recalibration, after any correction of its scale."),
    ]


def _exact(value: float) -> str:
    """Enough digits for a term such as a calendar year, which is large and varies little."""
    return typeset(f"{value:z.6g}")


def _updated(line: tuple[float, float], log_odds: str) -> str:
    return _exact(line[0]) + _times(line[1], log_odds)


def _without_plus(terms: str) -> str:
    return terms.strip().removeprefix("+").strip()


def _times(value: float, term: str) -> str:
    """One term of a sum, kept on one line."""
    return " " + NO_BREAK.join([MINUS if value < 0 else "+", _exact(abs(value)), TIMES, term])
