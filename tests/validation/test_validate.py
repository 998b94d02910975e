import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from statsmodels.stats.multitest import multipletests

import ccreport as cc
from ccreport.stats.catalogue import CATALOGUE, TESTS
from tests.studies import DESIGNS, FORMULA, FRACTIONS, R, genotyped, numbers, simulated

EVERYTHING = {
    "by": "site",
    "thresholds": 0.15,
    "risk_multiples": 2,
    "compare": "rival",
    "bootstrap": 20,
    "draws": 999,
}


def everything(data, design):
    return numbers(cc.validate(cc.fit(FORMULA, data, design=design), **EVERYTHING))


@pytest.mark.parametrize("name", DESIGNS)
def test_the_order_of_the_rows_changes_nothing(name):
    data = simulated()
    # The optimism bootstrap iterates in single precision.
    pd.testing.assert_frame_equal(
        everything(data.sample(frac=1, random_state=1), DESIGNS[name]),
        everything(data, DESIGNS[name]),
        rtol=1e-5,
        atol=1e-6,
    )


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.floats(1e-6, 1e6))
def test_the_scale_of_the_weights_changes_nothing(scale):
    data, design = simulated(), DESIGNS["weighted"]
    pd.testing.assert_frame_equal(
        everything(data.assign(w=scale * data["w"]), design), everything(data, design), rtol=1e-5, atol=1e-6
    )


def test_fractions_of_1_give_the_cohorts_estimates_and_intervals():
    whole = cc.CaseControl(case_fraction=1, control_fraction=1)
    first, second = (
        everything(simulated(), design).drop(index=list(TESTS), level="statistic")
        for design in (whole, cc.Cohort())
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-6, atol=1e-9)


RISKS = st.sampled_from([0.0, 1.0, 1e-300, 1e-9, 0.1, 0.5, 1 - 1e-12]) | st.floats(0, 1)
PEOPLE = st.lists(
    st.tuples(st.integers(0, 1), RISKS, st.floats(1, 1e3), st.sampled_from("ab")), min_size=0, max_size=60
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=150, derandomize=True, deadline=None, phases=[Phase.generate])
@given(
    PEOPLE,
    st.sampled_from(
        [cc.Cohort(), FRACTIONS, cc.CaseControl(), cc.CaseControl(prevalence=0.01), cc.Weighted("w")]
    ),
)
def test_any_risks_give_numbers_in_range_or_a_reason(people, design):
    data = pd.DataFrame(
        [(0, 0.2, 1.0, "a"), (1, 0.3, 2.0, "b"), *people], columns=["y", "risk", "w", "group"]
    )
    result = cc.validate(
        "risk", data, outcome="y", design=design, by="group", thresholds=0.1, risk_multiples=2, draws=19
    )
    for row in result.statistics:
        assert row.note if row.estimate is None else np.isfinite(row.estimate), row
        assert row.p_value is None or 0 < row.p_value <= 1, row
        if row.lower is not None:
            assert row.lower - 1e-9 <= row.estimate <= row.upper + 1e-9, row
            if CATALOGUE[row.statistic].unit == "share" or row.statistic in ("auc", "brier"):
                assert 0 <= row.lower <= row.upper <= 1, row


def test_a_saved_model_knows_its_own_data_and_no_other(tmp_path):
    data = simulated()
    model = cc.fit(FORMULA, data, design=FRACTIONS)
    model.save(tmp_path / "model.json")
    loaded = cc.load_model(tmp_path / "model.json")
    again = cc.validate(loaded, data[::-1], design=FRACTIONS)
    pd.testing.assert_frame_equal(again.to_frame(), cc.validate(model).to_frame(), rtol=1e-7, atol=1e-9)
    assert again.model.apparent
    assert "apparent" in again.notes[0]
    for key in ("observed_expected", "calibration_in_the_large", "calibration_slope"):
        assert (again[key].by_construction, again[key].p_value) == (True, None)
    other = cc.validate(loaded, data.assign(y=np.roll(data["y"], 1)), design=FRACTIONS)
    assert (other.model.apparent, other["hosmer_lemeshow"].df, again["hosmer_lemeshow"].df) == (False, 9, 8)


def test_a_level_set_by_one_prevalence_holds_by_construction():
    data = simulated()
    model = cc.fit(FORMULA, data[::2], design=cc.CaseControl(prevalence=0.1))
    same, other = (
        cc.validate(model, data[1::2], design=cc.CaseControl(prevalence=value)) for value in (0.1, 0.2)
    )
    assert (same["observed_expected"].by_construction, same["calibration_slope"].by_construction) == (
        True,
        False,
    )
    assert other["observed_expected"].p_value < 1e-6
    assert any("nested in a cohort" in note for note in same.notes)


def test_fitted_values_given_as_a_column_are_recognised():
    data = simulated()
    data["fitted"] = cc.fit(FORMULA, data, design=cc.Cohort()).predict(data)["risk"]
    assert cc.validate("fitted", data, outcome="y", design=cc.Cohort())["calibration_slope"].by_construction


def test_with_neither_fractions_nor_prevalence_nothing_absolute_is_given():
    result = cc.validate(cc.fit(FORMULA, simulated(), design=cc.CaseControl()), thresholds=0.1)
    assert {row.statistic for row in result.statistics if row.estimate is not None} == {
        "n",
        "cases",
        "auc",
        "calibration_slope",
        *TESTS,
    }
    assert (result.curves.calibration, result.curves.groups, result.curves.histogram) == (None, [], None)
    assert {region.risk_at_least for region in result.curves.regions} == {None}


def test_risks_on_the_samples_scale_are_corrected_when_declared_and_pointed_out_when_not():
    data = simulated()
    data["sampled"] = expit(logit(data["risk"]) + np.log(7))
    declared = cc.validate("sampled", data, outcome="y", design=FRACTIONS, risk_scale="sample")
    pd.testing.assert_frame_equal(
        numbers(declared), numbers(cc.validate("risk", data, outcome="y", design=FRACTIONS)), rtol=1e-7
    )
    assert "never corrected" in cc.validate("sampled", data, outcome="y", design=FRACTIONS).notes[0]


def test_subgroups_keep_the_whole_samples_weights():
    data = simulated()
    north, cases = data[data["site"] == "north"], data["y"].sum()
    weights = np.where(north["y"], 0.1 / cases, 0.9 / (len(data) - cases))
    result = cc.validate("risk", data, outcome="y", design=cc.CaseControl(prevalence=0.1), by="site")
    assert result.get("event_rate", group="site=north").estimate == pytest.approx(
        np.average(north["y"], weights=weights)
    )


def test_a_subgroup_that_is_too_small_says_so_and_stops_nothing():
    data = simulated()
    data.loc[data.index[data["y"] == 0][:3], "site"] = "west"
    data.loc[data.index[-40:], "site"] = None
    result = cc.validate("risk", data, outcome="y", design=FRACTIONS, by="site")
    assert "too small" in result.get("auc", group="site=west").note
    assert result.get("n", group="site=(missing)").estimate == 40
    assert result.get("auc", group="site=east").estimate > 0.5


def test_models_are_compared_on_the_same_people_and_the_main_one_keeps_its_own():
    data = simulated()
    data.loc[:99, "rival"] = np.nan
    result = cc.validate("risk", data, outcome="y", design=FRACTIONS, compare="rival")
    both = cc.validate("risk", data.dropna(), outcome="y", design=FRACTIONS, compare="rival")
    assert (result["n"].estimate, result.get("n", model="rival").estimate) == (len(data), len(data) - 100)
    assert result["auc_difference"].estimate == pytest.approx(both["auc_difference"].estimate)


def test_optimism_matches_rms_validate():
    result = cc.validate(cc.fit(FORMULA, simulated(), design=cc.Cohort()), bootstrap=2_000)
    for key, spread in (("auc", 0.015), ("calibration_slope", 0.08), ("brier", 0.006)):
        optimism = result[key].estimate - result[f"{key}_corrected"].estimate
        # One draw has this SD. Allow 3.5 standard errors of the difference from rms's 4,000 draws.
        assert optimism == pytest.approx(
            R["optimism"][key], abs=3.5 * spread * np.sqrt(1 / 2_000 + 1 / 4_000)
        ), key


@pytest.mark.parametrize("name", ["fractions", "prevalence", "weighted"])
def test_the_correction_for_optimism_unmasks_a_model_of_noise(name):
    data = (
        simulated()
        .head(400)[["y", "w"]]
        .join(pd.DataFrame(np.random.default_rng(1).standard_normal((400, 15))).add_prefix("z"))
    )
    result = cc.validate(cc.fit("y ~ . - w", data, design=DESIGNS[name]), bootstrap=100)
    assert result["auc"].estimate - result["auc_corrected"].estimate > 0.04
    assert result["calibration_slope_corrected"].estimate < 0.7


def test_holm_adjusts_the_tests_other_than_the_primary():
    result = cc.validate("risk", simulated(), outcome="y", design=FRACTIONS, primary_test="tail_hinge")
    others = [result[key] for key in TESTS if key != "tail_hinge"]
    assert [row.p_adjusted for row in others] == pytest.approx(
        multipletests([row.p_value for row in others], method="holm")[1]
    )
    assert result["tail_hinge"].p_adjusted is None


def test_a_statistic_is_the_same_alone_as_among_the_rest():
    model = cc.fit(FORMULA, simulated(), design=FRACTIONS)
    alone = cc.validate(model, statistics=["tail_max"])
    assert [row.statistic for row in alone.statistics] == ["n", "cases", "tail_max"]
    assert alone["tail_max"] == cc.validate(model)["tail_max"]
    assert alone["tail_max"].p_value != cc.validate(model, seed=1)["tail_max"].p_value


def test_the_table_of_prevalences_is_the_analysis_at_each():
    data = simulated()
    result = cc.validate(
        cc.fit(FORMULA, data, design=cc.CaseControl()), prevalences=[0.02, 0.1], thresholds=0.15
    )
    at_one = cc.validate(cc.fit(FORMULA, data, design=cc.CaseControl(prevalence=0.1)), thresholds=0.15)
    overall, at_thresholds = result.exhibits
    assert overall.rows[1][3][0] == pytest.approx(at_one["brier"].estimate)
    assert at_thresholds.rows[1][4][0] == pytest.approx(at_one["positive_predictive_value"].estimate)


def test_the_cbrm_style_table_has_a_column_for_each_fit():
    data = genotyped().assign(study=np.arange(3_000) % 2)
    options = {"design": cc.CaseControl(), "genotypes": "rs*", "cohorts": "study"}
    table = cc.cbrm_table("y ~ .", data, bootstrap=19, draws=999, **options)
    assert table.shape == (9, 8)
    assert table.notna().all(axis=None)
    one = cc.validate(
        cc.fit("y ~ .", data, family="additive", complete_cases=True, heterogeneous=True, **options),
        grid=10,
        draws=999,
    )
    column = table["additive", "complete cases", "heterogeneous"]
    assert (column["Tail max, 10 x 10"], column["Hosmer-Lemeshow"]) == (
        one["tail_max"].p_value,
        one["hosmer_lemeshow"].p_value,
    )
    sizes, chosen = (table.attrs[name] for name in ("tail_max", "selected"))
    rivals = [(family, "everyone", "homogeneous") for family in ("multiplicative", "additive")]
    assert [key for key in rivals if chosen[key]] == [min(rivals, key=sizes.get)]


def test_the_allele_count_chart_recovers_a_multiplicative_truth():
    result = cc.validate(cc.fit("y ~ .", genotyped(20_000), design=FRACTIONS, genotypes="rs*"))
    (chart,) = result.curves.charts
    assert [curve.label for curve in chart.curves] == [
        "Observed, smoothed",
        "Multiplicative",
        "Additive",
        "Probit",
    ]
    # The slope's standard error is 0.011.
    assert np.polyfit(chart.curves[1].x, chart.curves[1].y, 1)[0] == pytest.approx(0.25, abs=0.04)
    assert sum(chart.distribution.y) == pytest.approx(1)


def test_a_result_reloads_whole_and_does_not_grow_with_the_sample(tmp_path):
    sizes = []
    for copies in (5, 25):  # A small sample has coarser curves.
        data = pd.concat([simulated()] * copies)
        result = cc.validate(
            cc.fit(FORMULA, data, design=FRACTIONS),
            contrasts=[({"dose": 2}, {"dose": 0})],
            risk_curves="x",
            **EVERYTHING,
        )
        result.save(tmp_path / "result.json")
        assert cc.load_result(tmp_path / "result.json") == result
        sizes.append((tmp_path / "result.json").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]
    assert json.loads((tmp_path / "result.json").read_text())["format"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": None}, "Say how the sample was drawn"),
        ({"outcome": None}, "Name the outcome"),
        ({"thresholds": 5}, "divide them by 100"),
        ({"statistics": ["auk"]}, "Did you mean 'auc'"),
        ({"statistics": ["sensitivity"]}, "without `thresholds`"),
        ({"statistics": ["auc_corrected"], "bootstrap": 50}, "model's own data"),
        ({"statistics": ["auc"], "grid": 10}, "The grid is for"),
        ({"by": "x"}, "Group it first"),
        ({"by": "sight"}, "Did you mean 'site'"),
        ({"p_values": "exact"}, "p_values must be"),
        ({"seed": -1}, "The seed must be"),
        ({"cbrm_table": True}, "Give the formula"),
        ({"prevalences": 0.1, "design": cc.Cohort()}, "for case-control samples"),
    ],
)
def test_no_argument_is_silently_ignored(options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.validate("risk", simulated(), **{"outcome": "y", "design": FRACTIONS} | options)


def test_a_missing_row_says_what_there_is():
    result = cc.validate("risk", simulated(), outcome="y", design=FRACTIONS, thresholds=[0.1, 0.2])
    with pytest.raises(KeyError, match=r"threshold must be one of \[0.1, 0.2\]"):
        result["sensitivity"]
