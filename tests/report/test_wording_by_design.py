"""What the report says of cohorts, p-values and resampling follows what the run did."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import ccreport as cc
from ccreport import report
from ccreport.logistic import SMALLEST_P
from ccreport.r.check.agreement import Ledger, tolerance
from ccreport.report.outline import outline
from ccreport.report.sections.tails import tests_table as table_of_tests
from ccreport.result import Row


@pytest.fixture(scope="module")
def people():
    generator = np.random.default_rng(5)
    frame = pd.DataFrame({"x": generator.normal(size=600), "z": generator.normal(size=600)})
    frame["y"] = (generator.random(600) < 1 / (1 + np.exp(-frame.x))).astype(int)
    return frame.assign(site=np.resize(["north", "south"], 600))


def words(result, key):
    (section,) = (section for section in outline(result) if section.key == key)
    return " ".join(getattr(block, "text", "") + getattr(block, "caption", "") for block in section.blocks)


@pytest.mark.parametrize(("design", "within"), [(cc.CaseControl(), True), (cc.Cohort(), False)])
def test_cohorts_are_named_and_so_is_an_auc_within_them(people, design, within):
    result = cc.validate(cc.fit("y ~ x", people, design=design, cohorts="site"), draws=99)
    assert "Each cohort has its own intercept" in words(result, "summary")
    assert ("a control of the same cohort" in words(result, "summary")) == within
    assert ("It is within cohorts" in words(result, "methods")) == within
    assert ("are not effects on risk" in words(result, "model")) == within


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y ~ x * site", {"site": "north"}),
        ("y ~ relevel(site, ref = 'south')", {'relevel(site, ref = "south")': "south"}),
        ("y ~ 0 + site", {}),
        ("y ~ I(site == 'south')", {}),
    ],
)
def test_reference_levels_are_those_without_a_coefficient(people, formula, expected):
    result = cc.validate(cc.fit(formula, people, design=cc.Cohort()), statistics="auc")
    assert result.model.reference_levels == expected
    assert ("The reference level is" in words(result, "model")) == bool(expected)


def test_page_one_has_a_figure_without_absolute_risk_and_with_comparators(people):
    model, other = (cc.fit(formula, people, design=cc.CaseControl()) for formula in ("y ~ x", "y ~ z"))
    result = cc.validate(model, compare={"The other one": other}, draws=99)
    assert [block.key for block in outline(result)[0].exhibits] == ["key_figures", "roc_of_model"]
    figures = report.figures(result)
    assert figures["roc"] != figures["roc_of_model"]


@pytest.mark.parametrize(
    ("rare", "said"), [(False, "is from the chi-squared distribution"), (True, "is simulated, because")]
)
def test_the_methods_say_how_hosmer_and_lemeshows_p_value_was_found(people, rare, said):
    risks = people.assign(risk=1 / (1 + np.exp(-people.x * (8 if rare else 1))))
    result = cc.validate("risk", risks, outcome="y", design=cc.Cohort(), statistics="hosmer_lemeshow")
    assert (result["hosmer_lemeshow"].draws is not None) == rare
    assert f"The Hosmer-Lemeshow p-value {said}" in words(result, "methods")


def test_the_methods_cover_a_p_value_simulated_only_in_a_subgroup(findings):
    overall = Row(statistic="hosmer_lemeshow", estimate=9, p_value=0.4, method="chi-square, 10 groups")
    subgroup = replace(overall, group="site=north", method="simulated scores", draws=999)
    said = words(replace(findings("short"), statistics=[overall, subgroup]), "methods")
    assert "simulated where an expected count is below 1" in said
    assert "Simulated p-values draw outcomes" in said


def test_a_cohort_is_said_to_be_resampled_whole(findings):
    assert "drawn from the whole cohort" in words(findings("cohort"), "methods")


def test_a_max_tests_asymptotic_p_value_at_its_floor_is_a_bound(findings):
    floor = {"p_value": 0.001, "p_asymptotic": 0.001, "draws": 999, "method": "simulated scores"}
    rows = [Row(statistic=key, estimate=3.3, **floor) for key in ("tail_max", "windmeijer")]
    table = table_of_tests(replace(findings("short"), statistics=rows)).only("Asymptotic p")
    assert [row[0].text for row in table.rows] == ["<=0.001", "0.0010"]


def test_a_p_value_that_underflowed_does_not_stand_for_its_kind():
    ledger = Ledger()
    for ours, theirs in [(SMALLEST_P, 0.0), (0.25, 0.25)]:
        ledger.add("p", "R", ours, theirs, tolerance("p_value", {"p_value": theirs}), kind="P-values")
    (line,) = ledger.table()
    assert (line.quantity, line.python, line.agrees) == ("P-values (worst of 2)", 0.25, True)


def table_of(result, key):
    (table,) = (b for part in outline(result) for b in part.exhibits if (b.kind, b.key) == ("table", key))
    return {row[0].text: row for row in table.rows}


@pytest.mark.parametrize(
    ("design", "holds"), [(cc.Cohort(), True), (cc.CaseControl(prevalence=0.003), False)]
)
def test_only_a_slope_of_one_is_said_to_hold_by_construction(people, design, holds):
    result = cc.validate(cc.fit("y ~ x", people, design=design), draws=99)
    slope = result["calibration_slope"]
    assert slope.by_construction
    assert (round(slope.estimate, 2) == 1) == holds
    for note in (slope.note, table_of(result, "key_figures")["Calibration slope"][1].note):
        assert note.startswith("Holds by construction" if holds else "Not an independent check")


def test_declared_fractions_are_shown_as_they_were_given(people):
    design = cc.CaseControl(case_fraction=1, control_fraction={"north": 0.0625, "south": 0.5}, strata="site")
    result = cc.validate(cc.fit("y ~ x", people, design=design), statistics="auc")
    assert [cell.text for cell in table_of(result, "strata")["north"][3:]] == ["100%", "6.25%"]


def test_a_tail_that_ties_have_swollen_gives_its_true_share(people):
    risks = people.assign(risk=np.maximum(np.arange(1, 601) / 1000, 0.06))
    tails = table_of(cc.validate("risk", risks, outcome="y", design=cc.Cohort(), draws=99), "tails")
    assert "10.0% of the population" in tails["Bottom 1%"][0].note
    assert tails["Top 5%"][0].note is None


@pytest.mark.parametrize(
    ("design", "recalibrated", "sees_level"),
    [
        (cc.Cohort(), False, True),
        (cc.Cohort(), True, False),
        (cc.Weighted("w"), False, False),
        (cc.CaseControl(case_fraction=1, control_fraction=0.9), False, False),
    ],
)
def test_tests_that_cannot_see_a_wrong_level_say_so(people, design, recalibrated, sees_level):
    too_high = people.assign(risk=1 / (1 + np.exp(-people.x - 1)), w=np.resize([1, 2, 3], 600))
    model = cc.RiskModel.from_risks("risk")
    if recalibrated:
        model = model.recalibrate(too_high, design=design, outcome="y")
    result = cc.validate(model, too_high, outcome="y", design=design, draws=99)
    assert (result["hosmer_lemeshow"].p_value < 1e-6) == sees_level
    for section in ("summary", "methods"):
        assert ("judge shape, not level" in words(result, section)) != sees_level


def test_sizes_of_strata_are_shown_as_they_were_given(people):
    design = cc.CaseControl(
        prevalence={"north": 0.1, "south": 0.2}, shares={"north": 12_345_678, "south": 7}, strata="site"
    )
    strata = table_of(cc.validate(cc.fit("y ~ x", people, design=design), statistics="auc"), "strata")
    assert [row[-1].text for row in strata.values()] == ["12,345,678", "7"]
