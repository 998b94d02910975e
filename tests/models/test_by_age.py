"""Absolute risk from a registry's rates by age."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import ccreport as cc
from benchmarks.evidence import by_age as simulated
from ccreport.cli import main
from ccreport.errors import InputError
from ccreport.package import qualification
from ccreport.package.qualification import of_risk_by_age

BANDS = ["30-49", "50-64", "65+"]
INCIDENCE = pd.DataFrame({"age": BANDS, "rate": [100, 400, 900]})
RATES = {"incidence": INCIDENCE, "per": 100_000, "age": "age", "years": 10}
MORTALITY = pd.DataFrame({"age": BANDS, "rate": [200, 800, 4000]})
SURVEY = pd.DataFrame({"x": np.random.default_rng(1).normal(size=300), "smoker": np.arange(300) % 3 // 2})
PEOPLE = pd.DataFrame({"x": [-1.0, 1.5], "smoker": [0, 1], "age": [45.0, 60.5]})


def published(covariance=None, **effects):
    given = {"(Intercept)": 0.0, "x": 0.6, "smoker": 0.8, **effects}
    return cc.RiskModel.from_coefficients(given, covariance=covariance, design=cc.CaseControl())


def calibrated(model=None, **changes):
    return (model or published()).calibrate(**{**RATES, "population": SURVEY, **changes})


def log_odds(model, people=PEOPLE):
    risk = model.predict(people)["risk"].to_numpy()
    return np.log(risk / (1 - risk))


def std_errors(model):
    upper = model.predict(PEOPLE)["upper"].to_numpy()
    return (np.log(upper / (1 - upper)) - log_odds(model)) / 1.959963984540054


@pytest.fixture(scope="module")
def sets():
    return simulated.matched_sample(np.random.default_rng(2), 150)


@pytest.fixture(scope="module")
def matched(sets):
    return cc.fit("case ~ x + smoker", sets, design=cc.Matched("set"))


@pytest.fixture(scope="module")
def cohort():
    """People followed for up to 12 years under the true hazards."""
    generator = np.random.default_rng(3)
    kinds = simulated.KINDS[generator.choice(len(simulated.KINDS), 4000, p=simulated.SHARES)]
    people = pd.DataFrame(kinds, columns=["x", "smoker"]).assign(age=generator.integers(40, 66, 4000))
    years = people["age"].to_numpy()[:, None] - 40 + np.arange(12)
    rates = [
        simulated.BASELINE[years] * np.exp(kinds @ simulated.EFFECTS)[:, None],
        simulated.MORTALITY[years],
    ]
    waits = generator.exponential(size=(2, *years.shape)) / rates
    times = np.where(waits < 1, waits + np.arange(12), np.inf).min(axis=2)
    times = np.vstack([generator.uniform(4, 30, 4000).clip(max=12), times])
    return people.assign(time=times.min(axis=0), status=times.argmin(axis=0))


@pytest.mark.parametrize("effects", [{}, {"age": 0.3, "x:age": -0.01}])
def test_survivors_get_the_registrys_own_risk(effects):
    survey = SURVEY.assign(w=1 + np.arange(300) % 4)
    model = calibrated(published(**effects), population=survey, weights="w")
    free = survey["w"] * (1 - model.predict(survey.assign(age=30), to_age=50)["risk"])
    risk = np.average(model.predict(survey.assign(age=50), to_age=80)["risk"], weights=free)
    assert risk == pytest.approx(-np.expm1(-15 * 0.004 - 15 * 0.009), abs=1e-10)


def test_risks_are_those_of_the_process_that_made_the_rates():
    population = pd.DataFrame(simulated.KINDS, columns=["x", "smoker"]).assign(w=simulated.SHARES)
    model = published().calibrate(
        **simulated.RATES, per=1, age="age", years=10, population=population, weights="w"
    )
    truth = [simulated.true_risk(*row) for row in simulated.PEOPLE.itertuples(False)]
    np.testing.assert_allclose(model.predict(simulated.PEOPLE)["risk"], truth, rtol=1e-8)


def test_the_known_answer_from_r():
    (check,) = of_risk_by_age.CHECKS
    assert qualification.run_check(check, qualification.known_answers().answers[check.key]).passed


def test_the_baseline_absorbs_the_intercept_and_main_effects_of_age():
    other = calibrated(published(**{"(Intercept)": -7.0, "age": 0.2, "log(age)": 3.0}))
    np.testing.assert_allclose(log_odds(other), log_odds(calibrated()), atol=1e-9)


@pytest.mark.parametrize("effects", [{}, {"age": 0.0, "x:age": -0.01}])
def test_intervals_are_the_delta_methods_by_numerical_derivatives(effects):
    survey, step = SURVEY[:25].assign(w=1.0), 1e-5
    values = {"x": 0.6, "smoker": 0.8, **effects}
    errors = np.array([0.5, 0.1, 0.2, 0.01, 0.002])[: len(values) + 1]
    options = {
        "mortality": MORTALITY,
        "weights": "w",
        "incidence": INCIDENCE.assign(age=["40-49", "50-64", "65-72"]),
    }

    def slope(weights=1.0, **changed):
        return (
            log_odds(
                calibrated(published(**values | changed), population=survey.assign(w=weights), **options)
            )
            / step
        )

    centre = slope()
    of_effects = np.array([slope(**{name: value + step}) - centre for name, value in values.items()])
    of_rows = np.array([slope(1 + step * row) - centre for row in np.eye(25)])
    expected = np.square(of_effects.T * errors[1:]).sum(axis=1) + np.square(of_rows).sum(axis=0) * 25 / 24
    model = calibrated(published(np.diag(errors**2), **effects), population=survey, **options)
    np.testing.assert_allclose(std_errors(model), np.sqrt(expected), rtol=1e-3)


@pytest.mark.parametrize("formula", ["case ~ x + smoker", "case ~ x + smoker + x:age"])
def test_with_the_cases_the_baseline_follows_the_coefficients(sets, formula):
    fitted = cc.fit(formula, sets, design=cc.Matched("set"))
    model, estimated = fitted.calibrate(**RATES), fitted.estimated
    for term in range(1, len(estimated.coefficients)):
        moved = estimated.coefficients + 1e-7 * np.eye(len(estimated.coefficients))[term]
        again = cc.RiskModel(fitted.stored, fitted.origin, type(estimated)(moved)).calibrate(**RATES)
        before, after = (each.stored.by_age.schedules[0] for each in (model, again))
        change = np.log(np.divide(after.hazards, before.hazards)) / 1e-7
        np.testing.assert_allclose(change, np.array(before.slopes)[:, term], rtol=1e-3, atol=1e-4)


def test_the_cases_recover_the_population():
    sample = simulated.matched_sample(np.random.default_rng(4), 6000)
    model = cc.fit("case ~ x + smoker", sample, design=cc.Matched("set"))
    risks = model.calibrate(**simulated.RATES, per=1, age="age", years=10).predict(simulated.PEOPLE)
    truth = [simulated.true_risk(*row) for row in simulated.PEOPLE.itertuples(False)]
    assert (abs(risks["risk"] - truth) < 1.5 * (risks["upper"] - risks["risk"])).all()


@pytest.mark.parametrize(
    "labels", [["30 to 49", "50\u201364 years", "65 and over"], ["Age 30-49", "50 - 64", "\u226565"]]
)
def test_bands_as_registries_write_them(labels):
    other = calibrated(incidence=INCIDENCE.assign(age=labels)[::-1].rename(columns=str.title))
    np.testing.assert_array_equal(log_odds(other), log_odds(calibrated()))


def test_a_bands_rate_holds_for_each_of_its_years():
    single = pd.DataFrame({"age": range(30, 100), "rate": np.repeat([1, 4, 9], [20, 15, 35])})
    np.testing.assert_allclose(log_odds(calibrated(incidence=single, per=1000)), log_odds(calibrated()))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"incidence": INCIDENCE.assign(age=["30-44", "50-64", "65+"])}, "gap .* 45-49 has no rate"),
        ({"incidence": INCIDENCE.assign(age=[30, 50, 65])}, "write its band out"),
        ({"incidence": INCIDENCE.assign(age=["30-50", "50-64", "65+"])}, "30-50 and 50-64 overlap"),
        ({"incidence": pd.concat([INCIDENCE.assign(sex=sex) for sex in "fm"])}, "'sex'.*rates_by"),
        ({"incidence": INCIDENCE.assign(age=["30-49", "50+", "All ages"])}, "Row 3 .*'All ages'"),
        ({"mortality": MORTALITY.assign(rate=[1, None, 2])}, "mortality table.*row 2"),
        ({"incidence": INCIDENCE.assign(rate=0)}, "no rate above 0"),
        ({"per": 1}, "30-49 is implausible"),
        ({"incidence": INCIDENCE.assign(rate=[0.001, 0.004, 0.009])}, "implausible"),
        ({"per": None}, "Give `per`"),
        ({"years": None}, "Give `years`"),
        ({"age": None}, "Give `age`"),
        ({"rates_by": "sex"}, "No table of rates has"),
        ({"prevalence": 0.1}, "not to both"),
        ({"population": SURVEY[:4]}, "give away"),
        ({"population": None}, "no cases of its own"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        calibrated(**changes)


def test_spans_and_verbs_that_cannot_be_honoured_are_refused(sets):
    model = calibrated(incidence=INCIDENCE[:2])
    for call, message in (
        (lambda: model.predict(PEOPLE), "outside the table of rates .*row 2"),
        (lambda: model.predict(PEOPLE.assign(age=29)), "outside the table"),
        (lambda: model.predict(PEOPLE, to_age=50), "backwards"),
        (lambda: model.predict(PEOPLE, years=1, to_age=64), "only one"),
        (lambda: published().predict(PEOPLE, years=5), "calibrated to rates"),
        (lambda: model.calibrate(prevalence=0.1, population=SURVEY), "rates set its level"),
        (lambda: model.recalibrate(sets, design=cc.Cohort(), outcome="case"), "rates set its level"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_each_level_has_its_own_rates_and_people():
    both = pd.concat([INCIDENCE.assign(sex="f"), INCIDENCE.assign(sex="m", rate=[10, 90, 50])])
    both = both.rename(columns=str.upper)
    survey = SURVEY.assign(sex=np.where(SURVEY["x"] > 0.3, "m", "f"))
    covariance = np.eye(3) / 100
    model = calibrated(
        published(covariance), incidence=both, mortality=MORTALITY, population=survey, rates_by="sex"
    )
    for sex in "fm":
        alone = calibrated(
            published(covariance),
            incidence=both[both["SEX"] == sex],
            mortality=MORTALITY,
            population=survey[survey["sex"] == sex],
        )
        pd.testing.assert_frame_equal(model.predict(PEOPLE.assign(sex=sex)), alone.predict(PEOPLE))
    with pytest.raises(InputError, match="no rates for 'x'"):
        model.predict(PEOPLE.assign(sex="x"))


def test_the_file_gives_the_same_risks_and_holds_only_groups(matched, tmp_path):
    model, path = matched.calibrate(**RATES, mortality=MORTALITY), tmp_path / "model.json"
    model.save(path)
    pd.testing.assert_frame_equal(cc.load_model(path).predict(PEOPLE), model.predict(PEOPLE))
    content = json.loads(path.read_text())
    (schedule,) = content["by_age"]["schedules"]
    assert max(len(spread["risks"]) for spread in schedule["spreads"]) == 150 // 5
    matched.save(plain := tmp_path / "plain.json")
    assert cc.load_model(path).without_rates().stored == replace(
        cc.load_model(plain).stored, covariance_root=model.without_rates().stored.covariance_root
    )
    schedule["hazards"].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="rates by age are incomplete"):
        cc.load_model(path)


def test_the_shares_above_a_threshold_are_the_reference_populations(matched):
    model = calibrated(matched, mortality=MORTALITY)
    result = cc.validate(model, thresholds=0.012, statistics="auc")
    assert not result.model.by_age.validated
    (above,) = (each for each in result.exhibits if each.key == "above_threshold")
    risks = model.predict(SURVEY.assign(age=30))["risk"]
    expected = [(risks >= 0.012).mean(), risks[risks >= 0.012].sum() / risks.sum()]
    assert above.rows[0][1:] == pytest.approx(expected, abs=5 / 300)


def test_validation_at_any_horizon_is_that_of_the_predicted_risks(cohort):
    model = published().calibrate(**simulated.RATES, per=1, age="age", years=5, population=cohort)
    options = {"design": cc.Cohort(), "outcome": "Surv(time, status)", "case_value": 1, "horizon": 10}
    options["statistics"] = ["observed_expected", "auc"]
    ours = cc.validate(model, cohort, **options).to_frame()
    column = cc.validate("risk", cohort.assign(risk=model.predict(cohort, years=10)["risk"]), **options)
    np.testing.assert_allclose(ours["estimate"], column.to_frame()["estimate"], rtol=1e-9)
    ratio = ours.set_index("statistic").loc["observed_expected"]
    assert ratio["lower"] < 1 < ratio["upper"]


@pytest.mark.r
def test_r_recomputes_each_persons_risk(sets, cohort):
    both = pd.concat([INCIDENCE.assign(sex="f"), INCIDENCE.assign(sex="m", rate=[50, 900, 500])])
    people = cohort[:800].assign(sex=["f", "m"] * 400, age=cohort["age"] + 0.25)
    model = calibrated(
        cc.fit("case ~ x + smoker + x:age", sets, design=cc.Matched("set")),
        incidence=both,
        mortality=MORTALITY,
        population=people,
        rates_by="sex",
    )
    options = {"outcome": "Surv(time, status)", "case_value": 1, "statistics": ["mean_risk", "auc"]}
    check = cc.validate(model, people, design=cc.Cohort(), r_check=True, **options).cross_check
    assert check.status == "agreed", check
    assert any("baseline hazard" in text for text in check.not_checked)


def test_a_plan_is_run_and_verified(sets, tmp_path):
    for name, table in {"sets": sets, "incidence": INCIDENCE, "survey": SURVEY}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "plan.toml").write_text(
        """format = 2
        development = {file = "sets.csv", design = "matched", matched_sets = "set"}
        model = {formula = "case ~ x + smoker"}
        rates = {per = 100000, age = "age", years = 10}
        incidence = {file = "incidence.csv"}
        population = {file = "survey.csv"}
        analysis = {statistics = "auc", r_check = false}"""
    )
    folder = str(tmp_path / "package")
    for words in (
        ["run", str(tmp_path / "plan.toml"), "-o", folder],
        ["verify", folder, "--data", str(tmp_path)],
    ):
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == 0, done.output
    assert "Assumptions" in (tmp_path / "package" / "report.html").read_text()
    expected = calibrated(cc.fit("case ~ x + smoker", sets, design=cc.Matched("set")))
    np.testing.assert_allclose(log_odds(cc.load_model(f"{folder}/model.json")), log_odds(expected))


def test_a_scoring_file_gives_the_risks_of_its_score(tmp_path):
    (path := tmp_path / "PGS000001.txt").write_text(
        "###PGS CATALOG SCORING FILE\nrsID\teffect_allele\tother_allele\teffect_weight\n"
        "rs1\tA\tG\t0.6\nrs2\tC\tT\t0.8\n"
    )
    copies = np.random.default_rng(5).binomial(2, 0.3, (300, 2))
    pairs = pd.DataFrame(
        {"rs1": np.array(["GG", "AG", "AA"])[copies[:, 0]], "rs2": np.array(["TT", "CT", "CC"])[copies[:, 1]]}
    )
    counted = pd.DataFrame(copies, columns=["x", "smoker"])
    np.testing.assert_allclose(
        log_odds(calibrated(cc.load_model(path), population=pairs), pairs.assign(age=50)),
        log_odds(calibrated(population=counted), counted.assign(age=50)),
    )


def test_rates_replace_a_cox_models_baseline():
    cox = cc.RiskModel.from_coefficients(
        {"x": 0.6, "smoker": 0.8}, baseline_survival=0.9, mean_score=0.2, horizon=3
    )
    model = calibrated(cox)
    np.testing.assert_allclose(log_odds(model), log_odds(calibrated()))
    assert "survival" not in repr(model)
    assert model.without_rates().stored == cox.stored


@pytest.mark.parametrize("r_check", [False, pytest.param(True, marks=pytest.mark.r)])
def test_a_column_of_risks_is_validated_with_its_rates(cohort, r_check):
    people = cohort.head(1000).assign(risk=lambda frame: 1 / (1 + np.exp(-frame["x"])))
    model = calibrated(cc.RiskModel.from_risks("risk"), population=people)
    follow_up = {"outcome": "Surv(time, status)", "case_value": 1, "horizon": 4}
    result = cc.validate(
        model, people, design=cc.Cohort(), statistics="mean_risk", r_check=r_check, **follow_up
    )
    assert result["mean_risk"].estimate == pytest.approx(model.predict(people, years=4)["risk"].mean())
    assert not r_check or result.cross_check.status == "agreed"


def test_follow_up_must_be_in_years_from_the_age_at_entry(cohort):
    def validated(people, outcome, horizon):
        given = {"design": cc.Cohort(), "case_value": 1, "statistics": "observed_expected"}
        return cc.validate(calibrated(), people, outcome=outcome, horizon=horizon, **given).statistics

    with pytest.raises(InputError, match="in years"):
        validated(cohort.assign(time=cohort["time"] * 12), "Surv(time, status)", 24)
    by_age = cohort.assign(entry=cohort["age"], exit=cohort["age"] + cohort["time"])
    with pytest.raises(InputError, match="age at exit"):
        validated(by_age.assign(age=np.floor(by_age["exit"])), "Surv(entry, exit, status)", 5)
    assert validated(by_age, "Surv(entry, exit, status)", 5) == validated(cohort, "Surv(time, status)", 5)


@pytest.mark.parametrize("proxy", ["band", "centred"])
def test_age_under_another_name_is_refused(cohort, proxy):
    people = cohort.assign(
        case=cohort["status"] == 1,
        band=np.where(cohort["age"] < 55, "young", "old"),
        centred=cohort["age"] - 50,
    )
    fitted = cc.fit(f"case ~ x + {proxy}", people, design=cc.CaseControl())
    for model, population in (
        (fitted, None),
        (fitted, people.drop(columns="age")),
        (published(centred=0.05), people),
    ):
        with pytest.raises(InputError, match="follows from 'age'"):
            calibrated(model, population=population)


def test_a_predictor_that_may_be_age_is_noted(cohort):
    people = cohort.assign(age_then=cohort["age"] + 2 * cohort["x"], age_at_menarche=12 + cohort["x"])

    def is_noted(name, population):
        return any(
            name in note for note in calibrated(published(**{name: 0.05}), population=population).notes
        )

    assert is_noted("age_then", people)
    assert is_noted("age_at_menarche", people.drop(columns="age"))
    assert not is_noted("age_at_menarche", people)


def test_the_refusal_of_an_age_proxy_names_ways_that_work(cohort):
    people = cohort.assign(
        case=cohort["status"] == 1, onset=30 + 0.5 * cohort["x"], born=2020 - cohort["age"]
    )
    people["since"] = people["age"] - people["onset"]
    with pytest.raises(InputError, match=r"I\(age - age_then\)"):
        calibrated(cc.fit("case ~ smoker + since", people, design=cc.CaseControl()), population=people)
    rewritten = cc.fit("case ~ smoker + I(age - onset)", people, design=cc.CaseControl())
    assert calibrated(rewritten, population=people).predict(people[:5])["risk"].between(0, 0.5).all()
    with pytest.raises(InputError, match="leave 'age' out of the reference population"):
        calibrated(published(born=0.01), population=people)
    assert calibrated(published(born=0.01), population=people.drop(columns="age")).stored.by_age


def test_a_fits_own_cohort_is_known_at_any_horizon(cohort):
    own, other = cohort[:2000], cohort[2000:]
    fitted = cc.fit("Surv(time, status) ~ x", own, design=cc.Cohort(), case_value=1, horizon=5)
    model, options = calibrated(fitted, population=own), {"design": cc.Cohort(), "statistics": "auc"}
    assert cc.validate(model, own, horizon=5, **options).model.apparent
    with pytest.raises(InputError, match=r"was fitted to these people.*horizon of 5"):
        cc.validate(model, own, horizon=8, **options)
    assert cc.validate(model, other, horizon=8, **options).model.by_age.validated


def test_stacked_imputations_are_no_reference_population():
    stacked = pd.concat([SURVEY.assign(**{".imp": copy}) for copy in (1, 2, 3)])
    with pytest.raises(InputError, match="3 stacked copies"):
        calibrated(population=stacked)
    with pytest.raises(InputError, match="3 stacked copies"):
        published().calibrate(prevalence=0.1, population=stacked)
    assert calibrated(population=cc.read(stacked, all_rows=True)).stored.by_age.schedules[0].people == 900
