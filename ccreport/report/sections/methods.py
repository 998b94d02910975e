"""The methods that this run used, and no others."""

from collections.abc import Mapping

from ccreport.report.answers import COHORT_TERMS, is_level_refitted, is_within_cohorts
from ccreport.report.blocks import Heading, Paragraph, Section
from ccreport.report.sections.references import REFERENCES
from ccreport.report.wording import sentences
from ccreport.result import Findings, Row
from ccreport.stats.catalogue import AT_THRESHOLDS, CURVE_ERRORS, DIFFERENCES, OPTIMISM_CORRECTED, TESTS

_WEIGHTS = {
    "cohort": "The people are taken to be a random sample of the population, so each counts once",
    "fractions": (
        "Each person is weighted by the inverse of the fraction sampled, so that estimates describe the "
        "population. The fractions allow for any rows left out"
    ),
    "prevalence": (
        "Cases and controls are weighted so that the cases make up the declared prevalence, and estimates "
        "then describe the population. The prevalence is an assumption, which these data cannot check"
    ),
    "case_control": (
        "Neither the sampling fractions nor the prevalence is known, so only what does not depend on them "
        "is estimated"
    ),
    "weighted": "Each person carries the supplied sampling weight, so that estimates describe the population",
}
_PROPORTIONS = {
    "Clopper-Pearson": "A proportion of people with equal weights has Clopper and Pearson's exact interval",
    "Clopper-Pearson, reweighted": (
        "A tail's event rate takes Clopper and Pearson's limits for its share of cases in the sample, and "
        "reweights them to the population"
    ),
    "Clopper-Pearson, MOVER": (
        "A predictive value, or a subgroup's event rate, joins Clopper and Pearson's limits for the group's "
        "shares of the cases and of the controls, by the method of variance estimates recovery"
    ),
    "Korn-Graubard": (
        "A proportion of people with unequal weights has Korn and Graubard's interval, which is Clopper and "
        "Pearson's at the effective sample size"
    ),
}
_FAMILIES = {
    "multiplicative": "The log-odds are linear in the terms",
    "additive": "The odds are linear in the terms, and are constrained to stay positive",
    "probit": "The probit of the population's risk is linear in the terms",
}
_MEASURES = {
    "observed_expected": (
        "Observed / expected (O/E) is the event rate over the mean predicted risk, with its interval on "
        "the log scale"
    ),
    "calibration_in_the_large": (
        "Calibration-in-the-large is what must be added to every log-odds to make the mean risk right"
    ),
    "calibration_slope": (
        "The calibration slope is that of a logistic regression of the outcome on the predicted log-odds "
        "(Cox 1958), with Student's t on Satterthwaite's degrees of freedom"
    ),
    "brier": "The Brier score is the mean squared difference between outcome and risk (Brier 1950)",
    "scaled_brier": "The scaled Brier score is the gain over giving everyone the event rate",
    "log_loss": "The log loss is the mean of minus the log of the probability given to what happened",
}
_TESTS = {
    "tail_max": (
        "The tail max-test, after Song et al. 2015, sums squared Pearson residuals, less their "
        "expectation, over a lower tail, an upper tail or both, and takes the largest |z| among those "
        "regions"
    ),
    "tail_hinge": (
        "The hinge max-test, an extension that is ccreport's own, takes the largest |z| for a change of "
        "slope in the outer 1, 2.5, 5, 10, 25 or 50% of the sample, at either end or both"
    ),
    "hosmer_lemeshow": (
        "The Hosmer-Lemeshow test compares observed and expected cases between the sample's deciles of "
        "risk, keeping tied risks together (Hosmer and Lemeshow 1980)"
    ),
    "windmeijer": "Windmeijer's test sums the squared Pearson residuals over everyone (Windmeijer 1990)",
    "stukel": (
        "Stukel's score test looks for curvature on either side of the sample's even odds (Stukel 1988)"
    ),
    "spiegelhalter": (
        "Spiegelhalter's test compares the sample's Brier score with its expectation (Spiegelhalter 1986)"
    ),
}
_P_VALUES = {
    "simulated scores": (
        "Simulated p-values draw outcomes from the model without refitting it: one by one at the ends of "
        "the range of risk, and as a normal sum between them where events are many"
    ),
    "parametric bootstrap": (
        "Bootstrap p-values draw outcomes from the model, refit it, and recompute the regions and the "
        "statistic"
    ),
    "design-based": (
        "Under sampling weights the residuals are weighted, and the p-values are large-sample ones with a "
        "design-based variance"
    ),
    "asymptotic": "The p-values are large-sample ones, which are too small when a tail holds few events",
    "Rao-Scott": "The Hosmer-Lemeshow p-value has the second-order correction of Rao and Scott 1984",
}
# By whether any came from the chi-squared distribution, and whether any was simulated.
_HOSMER_LEMESHOW_P = {
    (True, False): "The Hosmer-Lemeshow p-value is from the chi-squared distribution",
    (False, True): "The Hosmer-Lemeshow p-value is simulated, because an expected count is below 1",
    (True, True): (
        "A Hosmer-Lemeshow p-value is simulated where an expected count is below 1 and the model is held"
        " fixed, and otherwise is from the chi-squared distribution"
    ),
}

Used = Mapping[str, Row]


def methods(findings: Findings) -> Section:
    used = {row.statistic: row for row in reversed(findings.statistics) if row.estimate is not None}
    paragraphs = [
        Paragraph(_estimation(findings), "Estimates"),
        Paragraph(_model(findings), "Model"),
        Paragraph(_calibration(findings, used), "Calibration"),
        Paragraph(_tests(findings, used), "Tests of fit"),
        Paragraph(_p_values(findings), "Their p-values"),
        Paragraph(_discrimination(findings, used), "Discrimination"),
        Paragraph(_optimism(findings, used), "Optimism"),
    ]
    text = " ".join(paragraph.text for paragraph in paragraphs)
    # The reporting checklist cites its guideline.
    text += " Collins et al. 2024" if findings.document.submission else ""
    cited = [Paragraph(work, style="reference") for citation, work in REFERENCES.items() if citation in text]
    return Section.of("methods", "Methods", [*paragraphs, Heading("References") if cited else None, *cited])


def _estimation(findings: Findings) -> str:
    design, within = findings.study.design, f"It is taken {_within_cells(findings)}"
    methods = {row.method for row in findings.statistics}
    variance = {
        "cohort": None,
        "fractions": f"{within}, and adds the uncertainty of the population's event rate",
        "prevalence": (
            f"{within}, and adds the uncertainty of the prevalence if an interval was declared. Such an "
            "interval keeps its width on the logit scale, but is centred on the prevalence"
        ),
        "case_control": within,
        "weighted": within if findings.study.strata else None,
    }[design]
    return sentences(
        _WEIGHTS[design],
        "Intervals are two-sided 95%. Unless stated otherwise they are Wald intervals, on the logit scale "
        "for mean risks and the Brier score. The variance is that of each person's influence on the estimate "
        "(Binder 1983)",
        variance,
        *(text for method, text in _PROPORTIONS.items() if method in methods),
        "Intervals of performance take the model's risks as fixed",
    )


def _model(findings: Findings) -> str:
    model = findings.model
    if model.source != "fitted":
        return ""
    fit = "maximum likelihood"
    if model.firth:
        fit = "penalised likelihood (Firth 1993)"
    elif model.weighted:
        fit = "weighted likelihood, with design-based standard errors"
    tests = "their intervals and p-values are Wald's"
    if model.family == "additive":
        tests = "the effects' intervals and p-values are from the likelihood ratio"
    is_corrected = model.family != "probit" and model.sample_intercept != model.population_intercept
    return sentences(
        _FAMILIES[model.family],
        f"The coefficients were estimated by {fit}, and {tests}",
        model.cohorts and COHORT_TERMS[model.cohorts],
        (
            "A missing genotype is averaged over, taking variants to be independent and in Hardy-Weinberg "
            "equilibrium among controls (Song et al. 2015). Terms for missing calls enter the fit and the "
            "tests, but not the risks"
            if model.missing_genotypes
            else None
        ),
        (
            "Sampling on the outcome changes only the intercept, within any stratum or cohort "
            "(Prentice and Pyke 1979)"
            if is_corrected
            else None
        ),
    )


def _calibration(findings: Findings, used: Used) -> str:
    curves = findings.curves
    errors = used.keys() & CURVE_ERRORS
    return sentences(
        *(text for key, text in _MEASURES.items() if key in used),
        (
            "The smooth curve is a logistic regression of the outcome on a restricted cubic spline of the "
            "predicted log-odds, drawn over the middle 99% of the sample"
            if curves.calibration or errors
            else None
        ),
        (
            "Calibration errors are its distances from the predicted risks, after Austin and Steyerberg 2019."
            " Their intervals span the curve's confidence region, and so are conservative. That of the"
            " largest is wide, because the curve is poorly known at the most extreme person"
            if errors
            else None
        ),
        (
            "Groups and tails are cut at the population's percentiles of risk, and tied risks stay together."
            " A tail includes those at its cut, so the top 10% can hold more people than the highest tenth."
            " In each, the interval of O/E is that of the event rate, over the mean risk"
            if curves.groups or curves.tails
            else None
        ),
    )


def _tests(findings: Findings, used: Used) -> str:
    tests = [used[key] for key in TESTS if key in used]
    if not tests:
        return ""
    if findings.model.apparent:
        scope = (
            "The tests judge the shape of the risks in the sample, and allow for the coefficients "
            "estimated there"
        )
    elif is_level_refitted(findings):
        scope = (
            "The tests are made on the sample's scale with the intercept refitted, so they judge shape, "
            "not level"
        )
    elif "observed_expected" in used:
        scope = "The tests take the risks as they stand, so they respond to both level and shape"
    else:
        scope = ""
    return sentences(
        scope,
        (
            "People are ordered by their log-odds less the mean among their own cohort's controls"
            if is_within_cohorts(findings)
            else None
        ),
        *(_TESTS[test.statistic] for test in tests),
    )


def _p_values(findings: Findings) -> str:
    # A subgroup's p-value can be found in another way than everyone's.
    tests = [row for row in findings.statistics if row.statistic in TESTS and row.p_value is not None]
    methods = {_method(test) for test in tests}
    grouped = {_method(test) for test in tests if test.statistic == "hosmer_lemeshow"}
    return sentences(
        *(text for method, text in _P_VALUES.items() if method in methods),
        _HOSMER_LEMESHOW_P.get(("chi-square" in grouped, "simulated scores" in grouped)),
        (
            "A p-value from draws is (1 + those as extreme) / (1 + draws)"
            if any(t.draws for t in tests)
            else None
        ),
        (
            "One test is primary, and the others are adjusted for their number (Holm 1979)"
            if any(test.p_adjusted is not None for test in tests)
            else None
        ),
        "The summary speaks of misfit when p is at most 0.05" if tests else None,
    )


def _method(test: Row) -> str:
    return (test.method or "").partition(",")[0]


def _discrimination(findings: Findings, used: Used) -> str:
    auc, resampled = used.get("auc"), used.get("auc_bootstrap")
    return sentences(
        "The AUC counts ties as a half" if auc or resampled else None,
        (
            "It is within cohorts: each case is compared only with the controls of the same cohort, because"
            " each cohort's intercept reflects its own share of cases"
            if (auc or resampled) and is_within_cohorts(findings)
            else None
        ),
        (
            "Its variance is from placement values (DeLong et al. 1988)"
            if auc and auc.lower is not None
            else None
        ),
        (
            f"Its bootstrap interval resamples {_within_cells(findings)} ({resampled.method})"
            if resampled
            else None
        ),
        (
            "The ROC curve pools the cohorts, on the log-odds less the mean among each one's controls, so its"
            " area can differ from the AUC"
            if findings.curves.roc and is_within_cohorts(findings)
            else None
        ),
        (
            "People are flagged when their risk is at or above a threshold"
            if used.keys() & AT_THRESHOLDS
            else None
        ),
        (
            "Net benefit follows Vickers and Elkin 2006"
            if findings.curves.decision or "net_benefit" in used
            else None
        ),
        "Differences between models are paired, person by person" if used.keys() & DIFFERENCES else None,
    )


def _within_cells(findings: Findings) -> str:
    study = findings.study
    if study.design == "weighted":
        return "within the sampling strata" if study.strata else "from the whole sample"
    return "within cases and within controls" + (", in each stratum" if study.strata else "")


def _optimism(findings: Findings, used: Used) -> str:
    corrected = next((used[key] for key in OPTIMISM_CORRECTED if key in used), None)
    if corrected is None:
        return ""
    drawn = "from the whole cohort" if findings.study.design == "cohort" else _within_cells(findings)
    return sentences(
        f"The model was refitted to bootstrap samples drawn {drawn}",
        "Optimism is the mean gap between a refit's performance in its own sample and in the original one "
        "(Harrell et al. 1996)",
        corrected.method and f"Estimate and interval: {corrected.method}",
        "It does not cover choices made before the formula was written",
    )
