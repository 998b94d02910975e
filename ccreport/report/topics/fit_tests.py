"""What the tests of fit found, and how their p-values were obtained."""

from ccreport import method_names
from ccreport.errors import listed
from ccreport.report.blocks import Paragraph
from ccreport.report.cells import computed, excludes, first, present
from ccreport.report.topics.phrases import brief, estimated, in_words
from ccreport.report.wording import p_clause, sentences
from ccreport.result import Findings, Row
from ccreport.stats.catalogue import CATALOGUE, TESTS

LEVEL = 0.05
_P_VALUES = {
    method_names.SIMULATED: (
        "Simulated p-values draw outcomes from the model without refitting it: one by one at the ends of "
        "the range of risk, and as a normal sum between them where events are many"
    ),
    method_names.SIMULATED_WEIGHTS: (
        "Under weights, the typical weights of cases and of others at each risk become an offset, and the "
        "rest weights the residuals. A score's variance blends its own sum of squares with the model's. "
        "P-values are simulated without refitting: each drawn outcome takes the weight of someone near in "
        "risk who had it. The Hosmer-Lemeshow statistic is then the sum of the groups' squared z"
    ),
    method_names.BOOTSTRAP: (
        "Bootstrap p-values draw outcomes from the model, refit it, and recompute the regions and the "
        "statistic"
    ),
    method_names.DESIGN_BASED: (
        "Under sampling weights the residuals are weighted, and the p-values are large-sample ones with a "
        "design-based variance"
    ),
    method_names.OVER_CLUSTERS: (
        "Each score's variance is that for independent people, plus what the clusters add to its sandwich "
        "variance. The p-values are simulated, with a normal term for the clusters and a standard error that "
        "varies as in Student's t. The Hosmer-Lemeshow statistic is then the sum of the groups' squared z"
    ),
    method_names.OVER_IMPUTATIONS: (
        "Each test's scores and their covariance are pooled over the imputations. The p-values are "
        "simulated, with a normal term for the variance between imputations and a standard error that varies "
        "as in Student's t. The Hosmer-Lemeshow statistic is then the sum of the groups' squared z"
    ),
    method_names.ASYMPTOTIC: (
        "The p-values are large-sample ones, which are too small when a tail holds few events"
    ),
    method_names.RAO_SCOTT: (
        "The Hosmer-Lemeshow p-value has the second-order correction of Rao and Scott 1984"
    ),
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


def answers(findings: Findings) -> list[Paragraph]:
    return [Paragraph(in_the_tails(findings), "Tails and fit")]


def methods(findings: Findings) -> list[Paragraph]:
    return [Paragraph(_tests(findings), "Tests of fit"), Paragraph(_p_values(findings), "Their p-values")]


def in_the_tails(findings: Findings) -> str:
    primary = first(findings, findings.primary_test)
    others = [row for row in present(findings, TESTS) if row is not primary and row.p_value is not None]
    has_p_values = others or (primary and primary.p_value is not None)
    scope = "The tests judge shape, not level"
    if findings.model.is_score:
        scope = "The tests ask whether the log-odds stay linear in the score at its extremes"
    return sentences(
        _primary_test(findings, primary) if primary else None,
        _other_tests(others, primary is not None),
        scope if has_p_values and findings.tests_refit_level else None,
        _tails_that_miss(findings),
    )


def _tails_that_miss(findings: Findings) -> str | None:
    """The tests may judge shape alone, and none says which way the risks are wrong."""
    misses = [
        f"too {'low' if excludes(row, 1) > 0 else 'high'} in the {side} 5% (observed / expected "
        f"{in_words(row)[0]})"
        for side in ("bottom", "top")
        if (row := computed(findings, f"observed_expected_{side}_5")) and excludes(row, 1)
    ]
    return f"By their intervals, risks are {listed(misses)}" if misses else None


def is_asymptotic(test: Row) -> bool:
    return test.method in (method_names.ASYMPTOTIC, method_names.DESIGN_BASED)


def _primary_test(findings: Findings, test: Row) -> str:
    name = f"{_test_name(test)} (primary)"
    if test.p_value is None:
        return sentences(f"The {name} gives no p-value", brief(test.note))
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


def _tests(findings: Findings) -> str:
    used = estimated(findings)
    tests = [used[key] for key in TESTS if key in used]
    if not tests:
        return ""
    if findings.model.is_score:
        scope = (
            "The tests first fit an intercept, a slope for the score and any adjustment terms, and cut the"
            " tails on the score. A wrong form for those terms can also show as misfit"
        )
    elif findings.model.apparent and findings.model.cox is None:
        scope = (
            "The tests judge the shape of the risks in the sample, and allow for the coefficients "
            "estimated there"
        )
    elif findings.tests_refit_level:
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
            if findings.ranks_within_cohorts
            else None
        ),
        *(TESTS[test.statistic].definition for test in tests),
    )


def _p_values(findings: Findings) -> str:
    # A subgroup's p-value can be found in another way than everyone's.
    tests = [row for row in findings.statistics if row.statistic in TESTS and row.p_value is not None]
    found = {(test.statistic, method_names.without_details(test.method)) for test in tests}
    methods = {method for _, method in found}
    grouped = {method for key, method in found if key == "hosmer_lemeshow"}
    return sentences(
        *(text for method, text in _P_VALUES.items() if method in methods),
        _HOSMER_LEMESHOW_P.get((method_names.CHI_SQUARE in grouped, method_names.SIMULATED in grouped)),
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
