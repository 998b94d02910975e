"""The model, the people, and how their design enters the estimates."""

from ccreport import method_names
from ccreport.formatting import counted
from ccreport.genetics.methods import own_methods
from ccreport.notes import Code
from ccreport.report.blocks import Paragraph
from ccreport.report.designs import design_of, others_of, within_cells
from ccreport.report.wording import sentences, shortened, width
from ccreport.result import Findings, ModelSummary

FAMILY_NAMES = {
    "multiplicative": "Logistic regression",
    "additive": "Additive odds model",
    "probit": "Probit (liability threshold) model",
}
COHORT_TERMS = {
    "homogeneous": "Each cohort has its own intercept, and they share their effects",
    "heterogeneous": "Each cohort has its own intercept and its own effects",
}
_FAMILIES = {
    "multiplicative": "The log-odds are linear in the terms",
    "additive": "The odds are linear in the terms, and are constrained to stay positive",
    "probit": "The probit of the population's risk is linear in the terms",
}
_PROPORTIONS = {
    method_names.CLOPPER_PEARSON: (
        "A proportion of people with equal weights has Clopper and Pearson's exact interval"
    ),
    method_names.REWEIGHTED: (
        "A tail's event rate takes Clopper and Pearson's limits for its share of cases in the sample, and "
        "reweights them to the population"
    ),
    method_names.MOVER: (
        "A predictive value, or a subgroup's event rate, joins Clopper and Pearson's limits for the group's "
        "shares of the cases and of the others, by the method of variance estimates recovery"
    ),
    method_names.KORN_GRAUBARD: (
        "A proportion of people with unequal weights has Korn and Graubard's interval, which is Clopper and "
        "Pearson's at the effective sample size"
    ),
}
_LONGEST_NAME = 90


def family_name(summary: ModelSummary) -> str:
    return "Cox model" if summary.cox else FAMILY_NAMES[summary.family]


def answers(findings: Findings) -> list[Paragraph]:
    return [Paragraph(_model(findings), "Model"), Paragraph(_people(findings), "Data")]


def methods(findings: Findings) -> list[Paragraph]:
    return [Paragraph(_estimation(findings), "Estimates"), Paragraph(_fitting(findings), "Model")]


def _model(findings: Findings) -> str:
    return sentences(findings.model.polygenic_score, _form(findings))


def _form(findings: Findings) -> str:
    summary = findings.model
    name = _brief_formula(summary.name)
    if summary.is_score:
        adjusted = f", adjusted for {_brief_formula(summary.adjust)}" if summary.adjust else ""
        return f"The score in the column '{name}'{adjusted}."
    if summary.source == "risk_column":
        return f"The risks supplied in the column '{name}'."
    kind = family_name(summary) + (" with Firth's penalty" if summary.firth else "")
    kind = "Conditional logistic regression" if summary.conditional else kind
    origin = f", fitted to {summary.development}" if summary.development and not summary.apparent else ""
    if summary.source == "coefficients" and not summary.development:
        origin = ", from supplied coefficients"
    return sentences(
        f"{kind}, {name}{origin}",
        summary.cohorts and COHORT_TERMS[summary.cohorts],
        summary.recalibration and "It has been recalibrated",
    )


def _brief_formula(formula: str) -> str:
    terms = formula.split(" + ")
    if width(formula) > _LONGEST_NAME and len(terms) > 4:
        formula = " + ".join([*terms[:3], "...", terms[-1]])
    return shortened(formula, _LONGEST_NAME)


def _people(findings: Findings) -> str:
    study = findings.study
    not_sampled = sum(each.rows for each in study.dropped if each.reason == Code.NOT_SAMPLED.value)
    dropped = sum(reason.rows for reason in study.dropped) - not_sampled
    rows = f"{study.rows_supplied - not_sampled:,} {'sampled' if not_sampled else 'rows supplied'}"
    people = f"{counted(study.cases, 'case')} and {counted(study.controls, 'control')}"
    if others_of(findings).many != "controls":
        people = f"{study.cases + study.controls:,} people, with {counted(study.cases, 'event')}"
        people += " by the horizon" if study.follow_up else ""
    return sentences(
        f"{people}: {study.description}",
        f"Left out: {dropped:,} of the {rows}" if dropped else None,
        "The model was fitted to these same people, so the validation is apparent"
        if findings.model.apparent
        else None,
    )


def _estimation(findings: Findings) -> str:
    design, methods = design_of(findings), {row.method for row in findings.statistics}
    variance = design.variance
    if design.unstratified_variance is not None and not findings.study.strata:
        variance = design.unstratified_variance
    return sentences(
        design.weights,
        "Intervals are two-sided 95%. Unless stated otherwise they are Wald intervals, on the logit scale "
        "for mean risks and the Brier score. The variance is that of each person's influence on the estimate "
        "(Binder 1983)",
        variance.format(cells=within_cells(findings)),
        *(text for method, text in _PROPORTIONS.items() if method in methods),
        None if findings.model.is_score else "Intervals of performance take the model's risks as fixed",
    )


def _fitting(findings: Findings) -> str:
    model = findings.model
    if model.cox is not None:
        return sentences(
            "The log hazard is linear in the terms. The coefficients and the baseline survival were taken as "
            "given, and not estimated here",
            "The calibration slope and any recalibration are on the log-odds of the risk by the horizon, and "
            "not on the log hazard",
        )
    if model.source != "fitted":
        return ""
    fit = "maximum likelihood"
    if model.firth:
        fit = "penalised likelihood (Firth 1993)"
    elif model.conditional:
        fit = "the exact conditional likelihood of the matched sets, which has no intercept"
    elif model.weighted:
        fit = "weighted likelihood, with design-based standard errors"
    tests = "their intervals and p-values are Wald's"
    if model.family == "additive":
        tests = "the effects' intervals and p-values are from the likelihood ratio"
    is_corrected = model.family != "probit" and model.sample_intercept != model.population_intercept
    is_corrected &= not model.conditional and model.by_age is None
    return sentences(
        _FAMILIES[model.family],
        f"The coefficients were estimated by {fit}, and {tests}",
        model.cohorts and COHORT_TERMS[model.cohorts],
        own_methods(model),
        (
            "Sampling on the outcome changes only the intercept, within any stratum or cohort "
            "(Prentice and Pyke 1979)"
            if is_corrected
            else None
        ),
    )
