"""The reviewer's questions, answered in sentences made from the numbers."""

from collections import Counter

from ccreport.errors import listed
from ccreport.formatting import counted, extra_digits, number, percent
from ccreport.report.blocks import Paragraph
from ccreport.report.cells import (
    CHANCE,
    computed,
    estimate,
    excludes,
    first,
    holds_exactly,
    ideal_of,
    is_no_evidence,
    present,
)
from ccreport.report.wording import p_clause, sentences, shortened, width
from ccreport.result import EVERYONE, Comparison, CrossCheck, Findings, Row, Verdict
from ccreport.stats.catalogue import CATALOGUE, TESTS

LEVEL = 0.05
NO_ABSOLUTE_RISK = (
    "Not assessed: without sampling fractions or a prevalence, these data give no absolute risk."
)
FAMILY_NAMES = {
    "multiplicative": "Logistic regression",
    "additive": "Additive odds model",
    "probit": "Probit (liability threshold) model",
}
COHORT_TERMS = {
    "homogeneous": "Each cohort has its own intercept, and they share their effects",
    "heterogeneous": "Each cohort has its own intercept and its own effects",
}
_LONGEST_NAME = 90
_LONGEST_REASON = 220


def answers(findings: Findings) -> list[Paragraph]:
    found = [
        *(Paragraph(alert, "Read first", "bad") for alert in findings.alerts),
        Paragraph(model(findings), "Model"),
        Paragraph(people(findings), "Data"),
        *on_calibration(findings),
        Paragraph(in_the_tails(findings), "Tails and fit"),
        Paragraph(ranking(findings), "Ranking"),
        Paragraph(in_subgroups(findings), "Subgroups"),
        cross_check(findings.cross_check),
        criteria(findings.criteria),
    ]
    return [answer for answer in found if answer]


def other_notes(findings: Findings) -> list[str]:
    return [note for note in findings.notes if note not in findings.alerts]


def model(findings: Findings) -> str:
    summary = findings.model
    name = _brief_formula(summary.name)
    if summary.source == "risk_column":
        return f"The risks supplied in the column '{name}'."
    kind = FAMILY_NAMES[summary.family] + (" with Firth's penalty" if summary.firth else "")
    origin = f", fitted to {summary.development}" if summary.development and not summary.apparent else ""
    if summary.source == "coefficients":
        origin = ", from supplied coefficients"
    return sentences(
        f"{kind}, {name}{origin}",
        summary.cohorts and COHORT_TERMS[summary.cohorts],
        summary.recalibration and "It has been recalibrated",
    )


def is_within_cohorts(findings: Findings) -> bool:
    """Nothing corrects each cohort for its own share of cases, so people are ranked within their cohort."""
    summary = findings.model
    lacks_level = summary.population_intercept is None or findings.study.design == "case_control"
    return summary.cohorts is not None and lacks_level


def _brief_formula(formula: str) -> str:
    terms = formula.split(" + ")
    if width(formula) > _LONGEST_NAME and len(terms) > 4:
        formula = " + ".join([*terms[:3], "...", terms[-1]])
    return shortened(formula, _LONGEST_NAME)


def people(findings: Findings) -> str:
    study = findings.study
    dropped = sum(reason.rows for reason in study.dropped)
    return sentences(
        f"{counted(study.cases, 'case')} and {counted(study.controls, 'control')}: {study.description}",
        f"Left out: {dropped:,} of the {study.rows_supplied:,} rows supplied" if dropped else None,
        "The model was fitted to these same people, so the validation is apparent"
        if findings.model.apparent
        else None,
    )


def on_calibration(findings: Findings) -> list[Paragraph]:
    return [
        Paragraph(on_average(findings), "On average"),
        Paragraph(across_the_range(findings), "Across the range"),
    ]


def on_average(findings: Findings) -> str:
    ratio = first(findings, "observed_expected")
    level = ratio or first(findings, "calibration_in_the_large")
    if level is None:
        return ""
    if level.estimate is None:
        return NO_ABSOLUTE_RISK if findings.study.design == "case_control" else _not_assessed(level)
    predicted, observed = computed(findings, "mean_risk"), computed(findings, "event_rate")
    rates = None
    if predicted and observed:
        rates = (
            f"The mean predicted risk is {percent(predicted.estimate)}, against "
            f"{'a declared' if findings.study.design == 'prevalence' else 'an'} event rate of "
            f"{percent(observed.estimate)}"
        )
    name = "observed / expected" if ratio else "calibration-in-the-large"
    if is_no_evidence(level):
        return sentences(f"These data cannot test the level of risk: {_why_untested(level, name)}", rates)
    verdict = {
        1: "Risks are too low",
        -1: "Risks are too high",
        0: "No evidence that risks are too high or too low",
    }[excludes(level, ideal_of(level))]
    if findings.study.design == "prevalence":
        return sentences(_judged(verdict, name, level, ", if the declared prevalence is right"), rates)
    return sentences(_judged(verdict, name, level), rates)


def across_the_range(findings: Findings) -> str:
    slope = first(findings, "calibration_slope")
    if slope is None:
        return ""
    if slope.estimate is None:
        return _not_assessed(slope)
    corrected = _less_optimism(computed(findings, "calibration_slope_corrected"))
    if is_no_evidence(slope):
        reason = _why_untested(slope, "the slope")
        return sentences(f"These data cannot test the calibration slope: {reason}", corrected)
    verdict = {
        1: "Risks are too moderate: true risks spread more widely",
        -1: "Risks are too extreme: true risks spread less widely",
        0: "No evidence that risks are too extreme or too moderate",
    }[excludes(slope, 1)]
    if excludes(slope, 0) < 0:
        verdict = "Risks run the wrong way: higher predictions go with fewer events"
    return sentences(_judged(verdict, "calibration slope", slope), corrected)


def in_the_tails(findings: Findings) -> str:
    primary = first(findings, findings.primary_test)
    others = [row for row in present(findings, TESTS) if row is not primary and row.p_value is not None]
    has_p_values = others or (primary and primary.p_value is not None)
    return sentences(
        _primary_test(findings, primary) if primary else None,
        _other_tests(others, primary is not None),
        "The tests judge shape, not level" if has_p_values and is_level_refitted(findings) else None,
        _tails_that_miss(findings),
    )


def is_level_refitted(findings: Findings) -> bool:
    """Whether the tests of fixed risks refit the intercept, and so cannot see a wrong level."""
    if findings.tests_refit_level is not None or findings.model.apparent:
        return bool(findings.tests_refit_level)
    levels = present(findings, ["observed_expected", "calibration_in_the_large"])
    was_recalibrated_here = findings.model.recalibration and any(row.by_construction for row in levels)
    lacks_level = any(row.estimate is None for row in present(findings, ["mean_risk"]))
    return findings.study.design != "cohort" or bool(was_recalibrated_here) or lacks_level


def _tails_that_miss(findings: Findings) -> str | None:
    """The tests may judge shape alone, and none says which way the risks are wrong."""
    misses = [
        f"too {'low' if excludes(row, 1) > 0 else 'high'} in the {side} 5% (observed / expected "
        f"{_shown(row)[0]})"
        for side in ("bottom", "top")
        if (row := computed(findings, f"observed_expected_{side}_5")) and excludes(row, 1)
    ]
    return f"By their intervals, risks are {listed(misses)}" if misses else None


def is_asymptotic(test: Row) -> bool:
    return test.method in ("asymptotic", "design-based")


def _primary_test(findings: Findings, test: Row) -> str:
    name = f"{_test_name(test)} (primary)"
    if test.p_value is None:
        return sentences(f"The {name} gives no p-value", _reason(test.note))
    p = ("asymptotic " if is_asymptotic(test) else "") + p_clause(test.p_value, test.draws)
    if test.p_value > LEVEL:
        return f"The {name} finds no evidence of misfit, {p}"
    if (again := test.p_slope_refitted) is not None:
        if again > LEVEL:
            cause = f"with the slope refitted it finds none, {p_clause(again, test.draws)}"
            return f"The {name} finds misfit, {p}, which the wrong slope explains: {cause}"
        p += f", and still with the slope refitted, {p_clause(again, test.draws)}"
    places = [r.description for r in findings.curves.regions if r.largest and r.test == test.statistic]
    return f"The {name} finds misfit, {p}" + "".join(f"; it is largest for {place}" for place in places[:1])


def _other_tests(tests: list[Row], beside_primary: bool) -> str | None:
    if not tests:
        return None
    p_values = [test.p_value if test.p_adjusted is None else test.p_adjusted for test in tests]
    rejecting = [test for test, p in zip(tests, p_values, strict=True) if p is not None and p <= LEVEL]
    opening = (
        "After Holm's adjustment, " if all(test.p_adjusted is not None for test in tests) else "Unadjusted, "
    )
    if len(tests) == 1:
        finding = "misfit" if rejecting else "no evidence of misfit"
        return f"The {_test_name(tests[0])} finds {finding}, {p_clause(p_values[0], tests[0].draws)}"
    pool = f"of the {len(tests)} {'other ' if beside_primary else ''}tests"
    if not rejecting:
        return f"{opening}none {pool} finds evidence of misfit"
    names = listed(CATALOGUE[test.statistic].label for test in rejecting)
    return f"{opening}{len(rejecting)} {pool} {'finds' if len(rejecting) == 1 else 'find'} misfit: {names}"


def _test_name(test: Row) -> str:
    name = CATALOGUE[test.statistic].label
    return name.lower() if name.endswith("test") else f"{name} test"


def ranking(findings: Findings) -> str:
    auc = first(findings, "auc")
    if auc is None:
        return ""
    if auc.estimate is None:
        return _not_assessed(auc)
    corrected = computed(findings, "auc_corrected")
    differences = [
        r for r in findings.statistics if r.statistic == "auc_difference" and r.estimate is not None
    ]
    doubt = {1: None, 0: "The interval includes chance", -1: "The model ranks worse than chance"}
    gain = "The uncorrected gain" if corrected else "The gain"
    control = "a control of the same cohort" if is_within_cohorts(findings) else "a control"
    return sentences(
        f"The AUC, the chance that a case ranks above {control}, is {_with_interval(auc)}",
        None if auc.lower is None else doubt[excludes(auc, CHANCE)],
        _less_optimism(corrected),
        *(
            f"{gain} over '{shortened(row.model or '', 40)}' is {_with_interval(row)}"
            for row in (differences if len(differences) <= 2 else [])
        ),
    )


def in_subgroups(findings: Findings) -> str:
    rows = [row for row in findings.statistics if row.group != EVERYONE and not is_no_evidence(row)]
    ratios = [row for row in rows if row.statistic == "observed_expected" and row.lower is not None]
    areas = [row.estimate for row in rows if row.statistic == "auc" and row.estimate is not None]
    missing = sum(excludes(row, 1) != 0 for row in ratios)
    level = f"Of {len(ratios)} assessed, {missing} {'has' if missing == 1 else 'have'} an interval of O/E"
    least, most = (number(end(areas, default=None), "index") for end in (min, max))
    spread = f"is {least} in each" if least == most else f"ranges from {least} to {most}"
    return sentences(
        f"{level} that excludes 1" if ratios else None, f"The AUC {spread}" if len(areas) > 1 else None
    )


def made_by_r(comparison: Comparison) -> bool:
    return not comparison.authority.startswith("statsmodels")


def cross_check(check: CrossCheck, in_full: bool = False) -> Paragraph:
    by_r = sum(map(made_by_r, check.comparisons))
    failed = sum(not comparison.agrees for comparison in check.comparisons)
    if check.status == "agreed":
        text = (
            f"Agreed. R recomputed the main results: {counted(by_r, 'comparison')}, none outside tolerance."
        )
        return Paragraph(text, "R check", "good")
    not_run = sentences(
        "R has checked none of these numbers", check.reason if in_full else _reason(check.reason)
    )
    if check.status == "not_run":
        return Paragraph(f"Not run. {not_run}", "R check", "open")
    text = sentences(
        f"Disagreed. Outside tolerance: {failed:,} of {counted(len(check.comparisons), 'comparison')}",
        "Do not rely on this report until that is explained",
        not_run if check.reason and not by_r else None,
    )
    return Paragraph(text, "R check", "bad")


def criteria(verdicts: list[Verdict]) -> Paragraph:
    if not verdicts:
        return Paragraph("")
    outcomes = Counter(verdict.outcome for verdict in verdicts)
    tally = f"{outcomes['pass']} of {len(verdicts)} passed"
    tally += f", {outcomes['fail']} failed" if outcomes["fail"] else ""
    tally += f", {outcomes['not_assessable']} could not be assessed" if outcomes["not_assessable"] else ""
    if outcomes["pass"] == len(verdicts):
        return Paragraph(f"Met. {tally}.", "Criteria", "good")
    return Paragraph(f"Not met. {tally}.", "Criteria", "bad" if outcomes["fail"] else "open")


def _less_optimism(row: Row | None) -> str | None:
    return f"Corrected for optimism, it is {_with_interval(row)}" if row else None


def _shown(row: Row) -> tuple[str, str]:
    """The estimate, and its interval in words."""
    cell = estimate(row)
    extra = extra_digits(row.estimate, row.lower, row.upper, cell.unit, cell.ideal)
    value, lower, upper = (number(each, cell.unit, extra) for each in (row.estimate, row.lower, row.upper))
    return value, "" if row.lower is None else f"95% CI {lower} to {upper}"


def _with_interval(row: Row) -> str:
    value, limits = _shown(row)
    return f"{value} ({limits})" if limits else value


def _judged(verdict: str, name: str, row: Row, proviso: str = "") -> str:
    value, limits = _shown(row)
    verdict += proviso or (", even on data that favour the model" if row.by_construction else "")
    return (
        f"{verdict} ({name} {value}, {limits})" if limits else f"Not judged: {name} {value} has no interval"
    )


def _why_untested(row: Row, name: str) -> str:
    if holds_exactly(row):
        return "it holds by construction"
    return (
        f"{name} is {_shown(row)[0]}, but the way that the model was made draws it towards {ideal_of(row):g}"
    )


def _not_assessed(row: Row) -> str:
    return sentences("Not assessed", _reason(row.note))


def _reason(text: str | None) -> str | None:
    return text and shortened(" ".join(text.split()), _LONGEST_REASON)
