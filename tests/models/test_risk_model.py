import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

import ccreport as cc
from tests.studies import DESIGNS, FORMULA, FRACTIONS, R, genotyped, simulated

COHORT = cc.Cohort()
LIMITS = ["risk", "lower", "upper"]


def test_a_persons_interval_matches_predict_glm():
    risks = cc.fit(FORMULA, simulated(), design=COHORT).predict({"x": [1], "dose": [2], "site": ["north"]})
    assert risks[LIMITS].iloc[0].tolist() == pytest.approx(R["profile"], rel=1e-7)


def test_the_prevalences_uncertainty_widens_each_risk():
    data = simulated()
    exact, uncertain = (
        cc.fit(FORMULA, data, design=cc.CaseControl(prevalence=0.1, prevalence_interval=limits)).predict(data)
        for limits in (None, (0.07, 0.14))
    )
    assert (uncertain["upper"] > exact["upper"]).all()
    assert uncertain["risk"].tolist() == exact["risk"].tolist()


def test_predict_keeps_every_row_and_says_why_a_risk_is_missing():
    people = pd.DataFrame(
        {"x": [0, np.nan, 99, np.nan], "dose": [0, 1, 1, np.nan], "site": "east"}, index=list("dcba")
    )
    risks = cc.fit(FORMULA, simulated(), design=FRACTIONS).predict(people)
    assert risks.index.tolist() == list("dcba")
    assert risks["risk"].isna().tolist() == [False, True, False, True]
    assert risks["outside_range"].tolist() == [False, False, True, False]
    assert risks["note"].tolist() == [
        "",
        "missing x",
        "x is outside the fitted range",
        "missing x; missing dose",
    ]


def test_an_additive_model_gives_no_negative_risk():
    model = cc.RiskModel.from_coefficients({"(Intercept)": -3, "x": 0.5}, family="additive")
    assert model.predict({"x": [2, -3]})["note"].tolist() == ["", "the additive model gives a negative risk"]
    data = simulated()
    (dropped,) = cc.validate(model, data, outcome="y", design=FRACTIONS).study.dropped
    assert dropped.rows == (data["x"] <= -2).sum()


@pytest.mark.parametrize("name", [name for name in DESIGNS if name != "unknown"])
@pytest.mark.parametrize("family", ["multiplicative", "probit"])
def test_a_saved_model_gives_the_same_predictions(name, family, tmp_path):
    data = simulated()
    model = cc.fit("y ~ ns(x, 3) + factor(dose) * site", data, design=DESIGNS[name], family=family)
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(
        cc.load_model(tmp_path / "model.json").predict(data), model.predict(data), check_exact=True
    )


def test_the_breastfeeding_equation():
    model = cc.RiskModel.from_coefficients({"(Intercept)": 7.29, "age": -0.24})
    found = model.contrast({"age": 24}, {"age": 16})
    assert found["estimate"].round(2).tolist() == [0.82, 0.97, 0.85, -0.15]
    assert found["lower"].isna().all()


def test_an_average_contrast_matches_the_marginal_effect_of_statsmodels():
    data = simulated().assign(exposed=lambda frame: (frame["dose"] > 0).astype(float))
    found = (
        cc.fit("y ~ x + exposed", data, design=COHORT)
        .contrast({"exposed": 1}, {"exposed": 0})
        .loc["risk_difference"]
    )
    theirs = smf.logit("y ~ x + exposed", data).fit(disp=False).get_margeff(dummy=True)
    assert found["estimate"] == pytest.approx(theirs.margeff[1], rel=1e-7)
    # statsmodels holds the people fixed; their sampling adds very little to a difference.
    assert [found["lower"], found["upper"]] == pytest.approx(theirs.conf_int()[1], abs=1e-3)


def test_an_average_is_over_the_population_and_not_the_sample():
    data = simulated()
    model = cc.fit(FORMULA, data, design=FRACTIONS)
    expected = np.average(model.predict(data.assign(site="north"))["risk"], weights=np.where(data["y"], 1, 7))
    assert model.contrast({"site": "north"}, {"site": "east"}).loc["risk_first", "estimate"] == pytest.approx(
        expected
    )


def test_a_risk_curve_at_a_profile_is_the_prediction_there():
    model = cc.fit(FORMULA, simulated(), design=FRACTIONS)
    curve = model.risk_curve("x", at={"dose": 1, "site": "east"})
    predicted = model.predict(pd.DataFrame({"x": curve.index, "dose": 1, "site": "east"}))
    assert curve[LIMITS].to_numpy() == pytest.approx(predicted[LIMITS].to_numpy())


@pytest.mark.parametrize("design", [FRACTIONS, COHORT])
def test_a_statsmodels_fit_gives_our_risks(design):
    data = simulated()
    theirs = smf.glm("y ~ x + I(x**2) + C(dose) + site + x:site", data, family=sm.families.Binomial()).fit(
        tol=1e-12
    )
    ours = cc.fit("y ~ x + I(x^2) + factor(dose) + site + x:site", data, design=design)
    taken_over = cc.RiskModel.from_statsmodels(theirs, design=design)
    assert taken_over.predict(data)["risk"].to_numpy() == pytest.approx(
        ours.predict(data)["risk"].to_numpy(), rel=1e-7
    )


def test_a_statsmodels_fit_to_arrays_is_taken_over():
    data = simulated()
    theirs = sm.Logit(data["y"], sm.add_constant(data[["x", "dose"]])).fit(disp=False)
    assert cc.RiskModel.from_statsmodels(theirs, design=COHORT).predict(data)[
        "risk"
    ].to_numpy() == pytest.approx(theirs.predict())


def test_a_statsmodels_fit_with_reversed_signs_is_refused():
    data = simulated().assign(y=lambda frame: frame["y"].map({0: "no", 1: "yes"}))
    with pytest.raises(cc.InputError, match="reverses every sign"):
        cc.RiskModel.from_statsmodels(
            smf.glm("y ~ x", data, family=sm.families.Binomial()).fit(), design=COHORT
        )


def test_a_sample_scale_intercept_is_corrected_once():
    model = cc.RiskModel.from_coefficients({"(Intercept)": 0.0, "x": 1.0}, design=FRACTIONS)
    assert model.population_intercept == pytest.approx(-np.log(7))
    with pytest.raises(cc.InputError, match="never corrected twice"):
        cc.validate(model, simulated(), outcome="y", design=FRACTIONS, risk_scale="sample")
    with pytest.raises(cc.InputError, match="case_share"):
        cc.RiskModel.from_coefficients({"(Intercept)": 0.0}, design=cc.CaseControl(prevalence=0.1))


def test_recalibration_matches_svyglm_and_survives_saving(tmp_path):
    data, design = simulated(), cc.Weighted("w")
    reference = {key: value for key, (value, _) in R["weights"]["statistics"].items()}
    lines = {
        False: (reference["calibration_in_the_large"], 1),
        True: (reference["calibration_intercept"], reference["calibration_slope"]),
    }
    for slope, (a, b) in lines.items():
        cc.RiskModel.from_risks("risk").recalibrate(data, design=design, outcome="y", slope=slope).save(
            tmp_path / "new.json"
        )
        model = cc.load_model(tmp_path / "new.json")
        assert model.predict(data)["risk"].to_numpy() == pytest.approx(
            expit(a + b * logit(data["risk"])), rel=1e-7
        )
        again = model.recalibrate(data, design=design, outcome="y", slope=slope)
        assert again.stored.coefficients == pytest.approx(model.stored.coefficients, abs=1e-8)
        result = cc.validate(model, data, design=design, outcome="y")
        assert (result["observed_expected"].by_construction, result["calibration_slope"].by_construction) == (
            True,
            slope,
        )


def test_a_scoring_file_is_a_model_that_needs_calibrating(tmp_path):
    path = tmp_path / "PGS1.txt"
    path.write_text(
        "#weight_type=log(OR)\nrsID\teffect_allele\tother_allele\teffect_weight\nrs0\tG\tA\t0.2\nrs1\tA\tG\t-0.3\n"
    )
    data = genotyped(missing=0)
    pairs = data.assign(**{name: data[name].map({0: "AA", 1: "AG", 2: "GG"}) for name in ("rs0", "rs1")})
    risks = cc.load_model(path).calibrate(prevalence=0.1, population=pairs).predict(pairs)["risk"]
    assert np.ptp(logit(risks) - 0.2 * data["rs0"] - 0.3 * data["rs1"]) < 1e-10
    assert risks.mean() == pytest.approx(0.1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path, data = (
        tmp_path_factory.mktemp("model") / "model.json",
        genotyped(400, 2).assign(x=simulated()["x"], site=simulated()["site"]),
    )
    model = cc.fit("y ~ ns(x, 2)", data, design=cc.Cohort(), genotypes="rs*", cohorts="site")
    model.recalibrate(data, design=cc.Cohort()).save(path)
    return path, data


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    (tmp_path / "new.json").write_text(json.dumps(json.loads(saved[0].read_text()) | {"format": 99}))
    with pytest.raises(cc.InputError, match="Upgrade"):
        cc.load_model(tmp_path / "new.json")


JUNK = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        2,
        1e308,
        "",
        "x",
        "additive",
        "probit",
        "y ~ system('ls')",
        [],
        [1.0],
        [[1.0]],
        {},
        ["a", "a"],
    ]
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.data())
def test_a_damaged_model_file_ends_in_risks_or_an_input_error(saved, draws):
    path, people = saved
    part = whole = json.loads(path.read_text())
    while True:
        key = draws.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (isinstance(part[key], dict | list) and part[key] and draws.draw(st.booleans())):
            break
        part = part[key]
    if draws.draw(st.booleans()):
        del part[key]
    else:
        part[key] = draws.draw(JUNK)
    damaged = path.with_name("damaged.json")
    damaged.write_text(json.dumps(whole))
    with suppress(cc.InputError):
        model = cc.load_model(damaged)
        assert repr(model)
        assert len(model.predict(people)) == len(people)


def test_a_recalibrated_model_file_that_denies_its_baseline_is_damaged(tmp_path):
    path = tmp_path / "model.json"
    people = {"risk": [0.2, 0.4, 0.6, 0.8] * 10, "y": [0, 1, 0, 1] * 10}
    cc.RiskModel.from_risks("risk").recalibrate(people, outcome="y", design=cc.Cohort()).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"absolute": False}))
    with pytest.raises(cc.InputError, match="recalibrated, yet gives no absolute risk"):
        cc.load_model(path)


def test_a_refitted_intercept_gives_no_interval_to_a_contrast_of_published_effects(tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=300)})
    data["y"] = random.logistic(size=300) < data["x"]
    effects, options = {"(Intercept)": -1, "x": 1}, {"outcome": "y", "design": cc.Cohort()}
    published = cc.RiskModel.from_coefficients(effects)
    uncertain = cc.RiskModel.from_coefficients(effects, covariance=np.eye(2) / 100)

    def has_interval(model):
        return model.contrast({"x": 1}, {"x": 0})["lower"].notna().tolist()

    here = published.recalibrate(data, **options)
    here.save(tmp_path / "m.json")
    for model in (here, cc.load_model(tmp_path / "m.json"), here.calibrate(prevalence=0.2, population=data)):
        assert has_interval(model)[2:] == [False, False]
    assert all(has_interval(here)[:2])
    assert all(has_interval(published.recalibrate(data, slope=True, **options)))
    assert all(has_interval(uncertain.recalibrate(data, **options)))
