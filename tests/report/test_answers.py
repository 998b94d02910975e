"""The sentences of page 1 follow from the numbers, and never say more than those show."""

import pytest
from msgspec.structs import replace

from ccreport import report
from ccreport.result import Comparison, CrossCheck, Row, Verdict


@pytest.fixture
def said(findings):
    def say(*rows, **changes):
        return " ".join(
            report.summary_text(replace(findings("short"), statistics=list(rows), **changes)).split()
        )

    return say


@pytest.mark.parametrize(
    ("statistic", "lower", "upper", "verdict"),
    [
        ("observed_expected", 1.01, 1.3, "Risks are too low"),
        ("observed_expected", 0.7, 0.99, "Risks are too high"),
        ("observed_expected", 0.9, 1.1, "No evidence that risks are too high or too low"),
        ("calibration_in_the_large", 0.1, 0.3, "Risks are too low"),
        ("calibration_slope", 0.5, 0.9, "Risks are too extreme"),
        ("calibration_slope", 1.1, 1.5, "Risks are too moderate"),
        ("calibration_slope", 0.5, 1.5, "No evidence that risks are too extreme"),
        ("calibration_slope", -0.9, -0.5, "Risks run the wrong way"),
        ("observed_expected_top_5", 1.1, 1.5, "too low in the top 5%"),
        ("observed_expected_bottom_5", 0.2, 0.6, "too high in the bottom 5%"),
        ("auc", 0.45, 0.6, "The interval includes chance"),
        ("auc", 0.3, 0.4, "worse than chance"),
    ],
)
def test_the_verdict_follows_the_interval(said, statistic, lower, upper, verdict):
    assert verdict in said(Row(statistic=statistic, estimate=(lower + upper) / 2, lower=lower, upper=upper))


@pytest.mark.parametrize("statistic", ["observed_expected", "calibration_slope"])
@pytest.mark.parametrize(
    ("row", "verdict"),
    [
        ({"estimate": 1, "lower": 0.9, "upper": 1.1, "by_construction": True}, "holds by construction"),
        ({"estimate": 2}, "Not judged"),
        ({"note": "Too few people."}, "Not assessed. Too few people."),
    ],
)
def test_what_was_not_tested_does_not_read_as_reassurance(said, statistic, row, verdict):
    text = said(Row(statistic=statistic, **row))
    assert verdict in text
    assert "No evidence" not in text


def test_a_limit_that_decides_the_verdict_is_not_rounded_onto_the_ideal(said):
    row = Row(statistic="observed_expected", estimate=0.89, lower=0.7957, upper=0.9961)
    assert "Risks are too high (observed / expected 0.890, 95% CI 0.796 to 0.996)" in said(row)


@pytest.mark.parametrize(
    ("upper", "verdict"),
    [
        (1.13, "the slope is 0.83, but the way that the model was made draws it towards 1"),
        (0.93, "Risks are too extreme"),
    ],
)
def test_a_slope_that_is_visibly_not_one_is_not_said_to_hold(said, upper, verdict):
    row = Row(statistic="calibration_slope", estimate=0.83, lower=0.73, upper=upper, by_construction=True)
    assert verdict in said(row)
    assert "by construction" not in said(row)


def test_a_level_whose_interval_excludes_one_is_not_said_to_hold(said):
    row = Row(statistic="observed_expected", estimate=0.996, lower=0.993, upper=0.999, by_construction=True)
    assert "Risks are too high, even on data that favour the model" in said(row)


@pytest.mark.parametrize("by_construction", [False, True])
def test_a_verdict_on_the_level_rests_on_a_declared_prevalence(findings, said, by_construction):
    row = Row(
        statistic="observed_expected", estimate=0.94, lower=0.93, upper=0.95, by_construction=by_construction
    )
    study = replace(findings("short").study, design="prevalence")
    assert "Risks are too high, if the declared prevalence is right (" in said(row, study=study)


def test_an_auc_that_excludes_chance_is_seen_to(said):
    row = Row(statistic="auc", estimate=0.46, lower=0.42, upper=0.4998)
    assert "0.4200 to 0.4998). The model ranks worse than chance" in said(row)


def test_a_gain_does_not_pass_for_one_corrected_for_optimism(said):
    auc = Row(statistic="auc", estimate=0.7)
    gain = Row(statistic="auc_difference", estimate=0.1, model="Age")
    assert "The gain over 'Age'" in said(auc, gain)
    assert "The uncorrected gain over 'Age'" in said(auc, gain, replace(auc, statistic="auc_corrected"))


def test_a_large_p_value_is_only_an_absence_of_evidence(said):
    text = said(Row(statistic="tail_max", estimate=1, p_value=0.9))
    assert "no evidence of misfit, p = 0.90" in text
    assert "well calibrated" not in text


def test_the_other_tests_are_judged_after_holm(said):
    text = said(
        Row(statistic="tail_max", estimate=9, p_value=0.001, draws=999),
        Row(statistic="stukel", estimate=6, p_value=0.04, p_adjusted=0.06),
        Row(statistic="windmeijer", estimate=3, p_value=0.002, p_adjusted=0.004),
    )
    assert "(primary) finds misfit, p <= 0.001" in text
    assert "1 of the 2 other tests finds misfit: Windmeijer." in text


def test_an_asymptotic_p_value_is_called_so(said):
    assert "asymptotic p = 0.20" in said(
        Row(statistic="tail_max", estimate=2, p_value=0.2, method="asymptotic")
    )


def test_apparent_validation_is_called_apparent(findings):
    assert "the validation is apparent" in " ".join(report.summary_text(findings("cohort")).split())
    assert "apparent" not in report.summary_text(findings("case_control"))


def compared(authority, agrees=True):
    return Comparison(
        quantity="AUC",
        authority=authority,
        python=0.7,
        other=0.7,
        difference=0,
        tolerance=1e-6,
        agrees=agrees,
    )


def test_a_second_opinion_does_not_pass_for_agreement_by_r(findings, said):
    check = CrossCheck(status="not_run", reason="R is not installed.", comparisons=[compared("statsmodels")])
    assert "Not run. R has checked none of these numbers. R is not installed." in said(cross_check=check)
    result = replace(findings("short"), cross_check=check)
    assert "Agreed" not in report.render(result, ["html"])["html"].decode()
    assert report.tables(result).keys() & {"cross_check", "second_opinion"} == {"second_opinion"}


def test_agreement_counts_only_what_r_computed(said):
    check = CrossCheck(status="agreed", comparisons=[compared("R glm"), compared("statsmodels")])
    assert "Agreed. R recomputed the main results: 1 comparison," in said(cross_check=check)


def test_a_disagreement_is_on_page_one_and_first_in_its_table(findings, said):
    check = CrossCheck(status="disagreed", comparisons=[compared("R glm"), compared("pROC", agrees=False)])
    assert "Disagreed. Outside tolerance: 1 of 2" in said(cross_check=check)
    assert list(report.tables(replace(findings("short"), cross_check=check))["cross_check"].Agrees) == [
        "No",
        "Yes",
    ]


@pytest.mark.parametrize(
    ("second", "verdict"), [("pass", "Met."), ("fail", "Not met."), ("not_assessable", "Not met.")]
)
def test_only_a_pass_meets_a_criterion(said, second, verdict):
    criteria = [Verdict(criterion="c", observed="o", outcome=outcome) for outcome in ("pass", second)]
    assert f"Criteria {verdict}" in said(criteria=criteria)
