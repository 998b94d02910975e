"""Situations in which a plausible number would be the wrong one."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import ccreport as cc
from ccreport.stats.catalogue import TESTS
from tests.studies import BY_SITE, FORMULA, FRACTIONS, genotyped, numbers, simulated

COHORT = cc.Cohort()
BY_STUDY = replace(FRACTIONS, strata="study")


def two_studies():
    """Variants with no effect, in studies of 70% and of 20% cases."""
    data = genotyped(2_000, 4).assign(study=np.resize(["A", "B"], 2_000))
    return data.assign(
        y=(np.random.default_rng(2).random(2_000) < np.where(data["study"] == "A", 0.7, 0.2)).astype(int)
    )


def with_a_study_of_cases(data):
    return pd.concat([data, data[data["y"] == 1].head(150).assign(study="C")], ignore_index=True)


def test_a_studys_own_share_of_cases_is_not_discrimination():
    data = two_studies()
    model = cc.fit("y ~ 1", data, design=cc.CaseControl(), genotypes="rs*", cohorts="study")
    for result in (
        cc.validate(model, risk_multiples=2),
        cc.validate(
            model,
            data[::2].assign(study=np.resize(["A", "B"], 1_000)),
            design=cc.CaseControl(),
            risk_multiples=2,
        ),
    ):
        assert result["auc"].estimate < 0.56
        assert result["high_risk_share"].estimate == 0
    assert cc.validate(model, bootstrap=50)["auc_corrected"].estimate == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("design", "advice"),
    [
        (FRACTIONS, "strata='study'"),
        (cc.CaseControl(prevalence=0.05), "each its prevalence"),
        (replace(FRACTIONS, strata="sex"), "combines 'study' with 'sex'"),
    ],
)
def test_a_studys_own_share_of_cases_is_not_its_level_of_risk(design, advice):
    data = two_studies().assign(sex=np.resize(["f", "f", "m"], 2_000))
    with pytest.raises(cc.InputError, match=advice):
        cc.fit("y ~ rs0", data.dropna(), design=design, cohorts="study")
    model = cc.fit("y ~ rs0", data, design=BY_STUDY, cohorts="study")
    for use in (partial(cc.validate, model), model.recalibrate):
        with pytest.raises(cc.InputError, match=advice):
            use(data[::3], design=design)


def test_studies_declared_apart_get_the_risk_that_they_share():
    data = two_studies().dropna()
    data = data.assign(part=data["study"] + np.resize(["f", "f", "m"], len(data)))
    for strata in ("study", "part"):
        each = dict.fromkeys(data[strata], 0.05)
        design = cc.CaseControl(prevalence=each, shares=each, strata=strata)
        risks = cc.fit("y ~ 1", data, design=design, cohorts="study").predict(data)["risk"]
        assert risks.to_numpy() == pytest.approx(0.05)


def test_no_one_shift_calibrates_studies_whose_sampling_is_unknown():
    data = two_studies()
    model = cc.fit("y ~ 1", data, design=cc.CaseControl(), cohorts="study")
    with pytest.raises(cc.InputError, match="own share of cases"):
        model.calibrate(prevalence=0.05)
    with pytest.raises(cc.InputError, match="own share of cases"):
        model.recalibrate(data, design=COHORT)
    with pytest.raises(cc.InputError, match="without strata or cohorts"):
        cc.validate(model, prevalences=0.05)


def test_a_single_code_for_missing_in_a_reference_population_is_pointed_out():
    data = simulated()
    model, people = cc.fit("y ~ x + dose", data, design=FRACTIONS), data.copy()
    people.loc[0, "dose"] = 999
    for notes in (
        model.calibrate(prevalence=0.1, population=people).notes,
        model.recalibrate(people, design=FRACTIONS).notes,
        model.contrast({"x": 0}, {"x": 1}, population=people).attrs["notes"],
        model.risk_curve("x", population=people).attrs["notes"],
    ):
        assert "999" in " ".join(notes)


def test_a_comparator_on_the_samples_scale_is_pointed_out():
    data = simulated()
    data["fitted"] = smf.logit("y ~ x", data).fit(disp=False).predict()
    model = cc.fit(FORMULA, data, design=FRACTIONS)
    notes = cc.validate(model, data, design=FRACTIONS, compare="fitted", statistics="auc").notes
    assert [note[:21] for note in notes if "never corrected" in note] == ["The risks of 'fitted'"]


@pytest.mark.r
def test_a_stray_code_leaves_every_test_as_r_has_it():
    data = simulated()
    data.loc[data["y"].idxmin(), "x"] = -99_999
    result = cc.validate(
        cc.fit(FORMULA, data, design=BY_SITE), statistics=["hosmer_lemeshow", "stukel"], r_check=True
    )
    assert None not in (result["hosmer_lemeshow"].p_value, result["stukel"].p_value)
    assert result.cross_check.status == "agreed", result.cross_check


def test_a_stray_code_with_a_large_weight_does_not_stop_a_recalibration():
    data = simulated()
    model, design = (
        cc.fit("y ~ x", data, design=COHORT),
        cc.CaseControl(case_fraction=0.5, control_fraction=1e-5),
    )
    slopes = []
    for code in (-100, -9_999):
        data.loc[data["y"].idxmin(), "x"] = code
        slopes.append(model.recalibrate(data, design=design, slope=True).stored.coefficients[-1])
    assert slopes[0] == pytest.approx(slopes[1])


def test_a_table_does_not_follow_later_edits_to_the_arrays_that_it_was_read_from():
    arrays = {name: np.array(column) for name, column in simulated()[["y", "x"]].items()}
    table = cc.read(arrays)
    before = cc.fit("y ~ x", table, design=COHORT).stored
    arrays["x"] /= 10
    assert cc.fit("y ~ x", table, design=COHORT).stored == before


def test_text_is_not_taken_for_true():
    with pytest.raises(cc.InputError, match="`firth` must be True or False"):
        cc.fit(FORMULA, simulated(), design=COHORT, firth="no")


def test_values_by_stratum_may_be_a_series():
    each = {"a": 0.1, "b": 0.2}
    designs = [cc.CaseControl(prevalence=p, shares=p, strata="site") for p in (each, pd.Series(each))]
    assert designs[0] == designs[1]


@pytest.mark.parametrize("design", [BY_STUDY, cc.Weighted("w")])
def test_a_study_that_is_left_out_changes_nobodys_risk(design, tmp_path):
    data = two_studies().assign(w=1.0)
    more = with_a_study_of_cases(data)
    without, model = (
        cc.fit("y ~ 1", each, design=design, genotypes="rs*", cohorts="study") for each in (data, more)
    )
    assert model.stored.coefficients == pytest.approx(without.stored.coefficients)
    model.save(tmp_path / "model.json")
    loaded = cc.load_model(tmp_path / "model.json")
    assert loaded.predict(more)["note"].iloc[-1].startswith("study C had only cases")
    assert cc.validate(loaded, more, design=design, statistics="auc").model.apparent


def test_a_variant_that_one_study_never_typed_is_averaged_over():
    data = genotyped(missing=0).assign(study=np.resize(["A", "B", "C"], 3_000))
    data.loc[data["study"] == "C", "rs0"] = np.nan
    assert (
        cc.validate(cc.fit("y ~ 1", data, design=BY_STUDY, genotypes="rs*", cohorts="study"))["n"].estimate
        == 3_000
    )


@pytest.mark.r
@pytest.mark.parametrize("design", [cc.CaseControl(), BY_STUDY])
def test_r_agrees_on_studies_that_are_left_out_or_ranked_apart(design):
    data = with_a_study_of_cases(two_studies())
    model = cc.fit("y ~ 1", data, design=design, genotypes="rs*", cohorts="study")
    for result in (
        cc.validate(model, r_check=True),
        cc.validate(model, data[::3], design=design, r_check=True),
    ):
        assert result.cross_check.status == "agreed", result.cross_check


def test_a_comparator_fitted_to_these_people_and_a_few_more_gets_no_p_value():
    data = simulated()
    data.loc[:40, "dose"] = np.nan
    main, other = (cc.fit(formula, data, design=COHORT) for formula in (FORMULA, "y ~ x"))
    rows = cc.validate(main, compare={"other": other}, statistics="calibration_slope").statistics
    (slope,) = (row for row in rows if (row.model, row.statistic) == ("other", "calibration_slope"))
    assert (slope.by_construction, slope.p_value) == (True, None)


def test_a_declared_prevalence_interval_is_in_the_result():
    overall = cc.CaseControl(prevalence=0.06, prevalence_interval=(0.05, 0.07))
    assert "6.0% (95% interval 5.0% to 7.0%)" in overall.describe()
    sites = dict.fromkeys(["east", "north", "south"], 0.06)
    limits = dict.fromkeys(sites, (0.05, 0.07))
    design = cc.CaseControl(prevalence=sites, prevalence_interval=limits, shares=sites, strata="site")
    (strata,) = cc.validate("risk", simulated(), outcome="y", design=design, statistics="auc").exhibits
    assert list(strata.rows[0][3:6]) == [0.06, 0.05, 0.07]


def test_a_wrong_level_is_never_said_to_hold_by_construction():
    data = simulated()
    model, by_prevalence = (
        cc.fit(FORMULA, data, design=design) for design in (COHORT, cc.CaseControl(prevalence=0.05))
    )
    for result in (
        cc.validate(model.calibrate(prevalence=0.02)),
        cc.validate(model, data, design=cc.CaseControl(prevalence=0.05)),
        cc.validate(model.recalibrate(data, design=FRACTIONS), data, design=COHORT),
        cc.validate(by_prevalence, data.assign(x=data["x"] + 1), design=cc.CaseControl(prevalence=0.05)),
    ):
        assert not result["observed_expected"].by_construction
        assert result["observed_expected"].p_value < 1e-10


def test_a_subgroups_level_holds_by_construction_only_with_a_term_of_its_own():
    result = cc.validate(cc.fit(FORMULA, simulated(), design=FRACTIONS), by=["site", "dose"])
    assert [
        result.get("observed_expected", group=group).by_construction for group in ("site=east", "dose=1")
    ] == [True, False]


def test_a_few_missing_calls_do_not_hide_a_cohorts_wrong_level():
    model = cc.fit(
        "y ~ .", genotyped(), design=cc.CaseControl(case_fraction=1, control_fraction=0.3), genotypes="rs*"
    )
    assert (
        cc.validate(model, genotyped(missing=0.002, seed=2), design=COHORT)["hosmer_lemeshow"].p_value < 1e-20
    )


def test_a_model_remembers_its_counts_and_its_case_value():
    counted = simulated()[["y", "site"]].value_counts().rename("n").reset_index()
    model = cc.fit("y ~ site", counted, design=COHORT, counts="n", case_value=0)
    again = model.recalibrate(counted, design=COHORT, outcome="y")
    assert again.population_intercept == pytest.approx(model.population_intercept)


def test_spellings_that_the_fit_merged_are_merged_in_prediction():
    data = simulated()
    mixed = data.assign(site=data["site"].mask(data.index % 7 == 0, data["site"].str.upper()))
    model = cc.fit(FORMULA, mixed, design=FRACTIONS)
    assert model.predict(mixed)["risk"].tolist() == pytest.approx(
        cc.fit(FORMULA, data, design=FRACTIONS).predict(data)["risk"].tolist()
    )


def test_an_imported_fit_has_the_designs_uncertainty():
    data = simulated()
    theirs = smf.logit("y ~ x", data).fit(disp=False)
    imported, ours = (
        cc.RiskModel.from_statsmodels(theirs, design=FRACTIONS),
        cc.fit("y ~ x", data, design=FRACTIONS),
    )
    assert imported.predict(data)["upper"].tolist() == pytest.approx(ours.predict(data)["upper"].tolist())
    exact = cc.CaseControl(prevalence=0.05)
    # The import shifts the intercept, where the fit also calibrates it.
    widths = [
        np.log(each.predict(data).eval("upper / lower"))
        for each in (cc.RiskModel.from_statsmodels(theirs, design=exact), cc.fit("y ~ x", data, design=exact))
    ]
    assert widths[0].median() == pytest.approx(widths[1].median(), rel=0.05)
    vague = cc.CaseControl(prevalence=0.05, prevalence_interval=(0.02, 0.12))
    risk = cc.RiskModel.from_statsmodels(theirs, design=vague).predict({"x": [0]}).iloc[0]
    assert risk["upper"] > 2 * risk["risk"]


def test_a_covariance_is_matched_by_name():
    covariance = pd.DataFrame(np.diag([4.0, 1.0]), index=["x", "const"], columns=["x", "const"])
    model = cc.RiskModel.from_coefficients({"(Intercept)": -2, "x": 1}, covariance=covariance)
    assert model.coefficients["std_error"].tolist() == pytest.approx([1, 2])


def test_a_weighted_stratum_that_loses_all_its_cases_is_refused():
    data = simulated()
    data.loc[(data["site"] == "east") & (data["y"] == 1), "x"] = np.nan
    with pytest.raises(cc.InputError, match="Every case of stratum 'east'"):
        cc.fit("y ~ x", data, design=cc.Weighted("w", strata="site"))


def test_nearly_the_fitting_data_are_pointed_out():
    data = simulated()
    assert "very like" in cc.validate(cc.fit(FORMULA, data, design=COHORT), data[1:], design=COHORT).notes[0]


def test_a_result_describes_no_group_of_fewer_than_five_people():
    data = simulated().head(40).assign(id=np.arange(40), clinic=["small"] + ["large"] * 39)
    result = cc.validate("risk", data, outcome="y", design=COHORT, by="clinic")
    assert min(group.people for group in (*result.curves.groups, *result.curves.tails)) >= 5
    assert sum(group.people for group in result.curves.groups) == 40
    assert numbers(result).loc["clinic=small", "estimate"].dropna().to_dict() == {"n": 1}
    with pytest.raises(cc.InputError, match="would show individuals"):
        cc.validate("risk", data, outcome="y", design=COHORT, by="id")


def test_hosmer_lemeshow_is_simulated_where_an_expected_count_is_below_1():
    generator = np.random.default_rng(1)
    risk = expit(generator.normal(-4.5, 1.2, 600))
    row = cc.validate(
        "risk",
        {"risk": risk, "y": generator.random(600) < risk},
        outcome="y",
        design=COHORT,
        statistics=list(TESTS),
    )["hosmer_lemeshow"]
    assert (row.method, row.draws, row.df) == ("simulated scores", 9_999, 10)
    assert row.p_asymptotic != row.p_value


def test_a_genotypes_profile_is_in_copies_of_the_counted_allele():
    data = genotyped(missing=0)
    model = cc.fit(
        "y ~ 1",
        data.assign(rs0=data["rs0"].map({0: "AA", 1: "AG", 2: "GG"})),
        design=FRACTIONS,
        genotypes="rs0",
    )
    pd.testing.assert_frame_equal(
        model.contrast({"rs0": 2}, {"rs0": 0}), model.contrast({"rs0": "GG"}, {"rs0": "AA"})
    )
    assert "Counted alleles: rs0 G" in repr(model)


@pytest.mark.parametrize(
    "call",
    [
        lambda data: cc.CaseControl(prevalence=0.1, strata=["a", "b"]),
        lambda data: cc.Weighted("w", strata=None),
        lambda data: cc.fit("y ~ x", data, design=COHORT, cohorts=["site"]),
        lambda data: cc.fit("y ~ x", data, design=COHORT, counts=data["dose"]),
        lambda data: cc.fit("y ~ x", data, design=COHORT).calibrate(
            prevalence=0.1, population=data, weights=data["w"]
        ),
        lambda data: cc.fit("y ~ x", data, design=COHORT).contrast("x", "y"),
        lambda data: cc.RiskModel.from_coefficients([1, 2]),
        lambda data: cc.RiskModel.from_coefficients({"const": 1}, covariance="a"),
        lambda data: cc.models.correct_intercept(0, case_fraction=None, control_fraction=None),
    ],
)
def test_an_argument_of_the_wrong_kind_is_an_input_error(call):
    with pytest.raises(cc.InputError):
        call(simulated())
