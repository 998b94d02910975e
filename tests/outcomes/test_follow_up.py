"""Risks at a horizon: against R's packages, against brute force, and through every verb."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from numpy.testing import assert_allclose

import ccreport as cc
from benchmarks.evidence import follow_up as simulated
from ccreport.cli import main
from ccreport.design import weighted_sampling
from ccreport.outcomes import FollowUp
from ccreport.outcomes.follow_up import equal_shares
from ccreport.package.execution import analyse, measure, open_data
from ccreport.package.plan_file import read_plan

REFERENCE = Path(__file__).parents[2] / "fixtures" / "reference"
SURV, COHORT = "Surv(time, status)", cc.Cohort()
AT_FIVE = {"design": COHORT, "horizon": 5, "case_value": 1}
MAIN = ["event_rate", "observed_expected", "calibration_slope", "auc", "brier"]


@pytest.fixture(scope="module")
def people():
    data = simulated.cohort(np.random.default_rng(1), 1500)
    return data.assign(site=np.where(np.arange(len(data)) % 3, "north", "south"))


def validated(data, **options):
    return cc.validate("risk", data, **({"outcome": SURV, "statistics": MAIN} | AT_FIVE | options))


def values(result, group="all"):
    rows = [result.get(key, group=group) for key in MAIN]
    return np.array([(row.estimate, row.std_error) for row in rows])


@pytest.mark.parametrize("name", ["gbsg", "mgus2"])
def test_pooled_censoring_agrees_with_survfit_and_riskregression(name):
    known, data = json.loads((REFERENCE / "follow_up.json").read_text())[name], REFERENCE / f"{name}.csv"
    keys = [*known["statistics"], "observed_expected"]
    result = validated(data, horizon=known["horizon"], censoring="pooled", compare="rival", statistics=keys)
    for key, (estimate, error) in known["statistics"].items():
        row = result.get(key, model="rival" if key.endswith("difference") else None)
        assert row.estimate == pytest.approx(estimate, abs=1e-9), key
        assert row.std_error == pytest.approx(error, rel=0.01), key
    expected = pd.read_csv(data)["risk"].mean()
    assert result["observed_expected"].estimate == pytest.approx(
        known["statistics"]["event_rate"][0] / expected
    )


def test_drop_out_that_follows_risk_misleads_only_pooled_censoring():
    data = simulated.cohort(np.random.default_rng(2), 60_000)
    truths = simulated.truths()[: len(MAIN)]
    by_risk, pooled = (values(validated(data, censoring=how)) for how in ("risk", "pooled"))
    assert (np.abs(by_risk[:, 0] - truths) < 3 * by_risk[:, 1]).all()
    assert (np.abs(pooled[:, 0] - truths) > 3 * pooled[:, 1]).all()


def test_a_fit_recovers_the_population_when_drop_out_follows_one_predictor():
    data = simulated.cohort(np.random.default_rng(3), 60_000, simulated.DROP_OUT["One predictor"])
    for how, is_right in (("risk", True), ("pooled", False)):
        found = cc.fit(f"{SURV} ~ x + z", data, censoring=how, **AT_FIVE).coefficients[1:]
        assert (abs(found["estimate"] - simulated.truths()[-2:]) < 3 * found["std_error"]).all() == is_right


def small_sample():
    generator = np.random.default_rng(4)
    time, status = generator.integers(0, 9, 240).astype(float), generator.integers(0, 3, 240).astype(float)
    y = 1.0 * ((status == 1) & (time <= 5))
    observed = FollowUp(y, exit=time, entry=None, status=status, horizon=5.0)
    drawn = weighted_sampling(y, generator.uniform(1, 4, 240), np.arange(240) % 2)
    return observed, drawn, np.sort(generator.random(240))


def test_the_censoring_term_is_the_derivative_in_each_persons_weight():
    observed, drawn, risk = small_sample()

    def mean(weights):
        weighed = observed.weigh(type(drawn)(weights, drawn.variance), risk).weights
        return weighed @ (observed.indicator * risk) / weighed.sum()

    steps = 1e-6 * np.diag(drawn.weights)
    numeric = [(mean(drawn.weights + step) - mean(drawn.weights - step)) / 2e-6 for step in steps]
    sampling = observed.weigh(drawn, risk)
    influence = sampling.weights * (observed.indicator * risk - mean(drawn.weights)) / sampling.weights.sum()
    assert_allclose(sampling.variance.with_term(influence), numeric, atol=1e-9)


@pytest.mark.parametrize("rows", [slice(None), np.arange(30, 200)])
def test_every_shortcut_gives_the_variance_of_the_whole_influence(rows):
    observed, drawn, risk = small_sample()
    sampling, generator = observed.weigh(drawn, risk).take(rows), np.random.default_rng(5)
    variance, x, y = sampling.variance, sampling.weights, sampling.weights * risk[rows]
    bins = 2 * (3 * risk[rows]).astype(int) + observed.indicator[rows].astype(int)
    a, b = generator.standard_normal((2, 7, 3, 2))
    influences = np.array([p.take(bins) * x + q.take(bins) * y for p, q in zip(a, b, strict=True)]).T
    direct = [variance.of(column) for column in influences.T]
    assert_allclose(variance.binned(bins, (3, 2), x, y).variance(a, b), direct)
    blocks = [(part, influences[part], np.eye(7)) for part in (slice(0, 90), slice(90, None))]
    assert_allclose(variance.covariance(blocks).diagonal(), direct)
    assert_allclose(influences.T @ variance.kernel(influences), variance.covariance(blocks))


def test_shares_keep_ties_together_and_ten_followed_in_each():
    generator = np.random.default_rng(6)
    score, followed = generator.integers(0, 200, 3000).astype(float), generator.random(3000) < 0.3
    shares = equal_shares(score, followed)
    assert shares.max() > 20
    assert np.bincount(shares, followed).min() >= 10
    assert pd.Series(shares).groupby(score).nunique().max() == 1


def test_without_censoring_it_is_the_binary_analysis(people):
    complete = people[(people["status"] > 0) | (people["time"] >= 5)]
    complete = complete.assign(y=(complete["status"] == 1) & (complete["time"] <= 5))
    binary = cc.validate("risk", complete, outcome="y", design=COHORT, statistics=MAIN)
    assert_allclose(values(validated(complete)), values(binary))


def test_ties_at_the_horizon_and_between_events_and_censorings():
    # Of 20, one has the event and one is censored at 2; one has it at 5; the rest are censored at 5.
    data = pd.DataFrame({"time": [2, 2] + [5] * 18, "status": [1, 0, 1] + [0] * 17, "risk": 0.1})
    assert validated(data)["event_rate"].estimate == pytest.approx(1 - 19 / 20 * 17 / 18)


def test_the_horizon_counts_from_entry(people):
    rounded = people.assign(time=people["time"].round(1))
    aged = rounded.assign(start=40.3 + people.index % 7 / 10).eval("stop = start + time")
    assert_allclose(values(validated(aged, outcome="Surv(start, stop, status)")), values(validated(rounded)))


def test_a_subgroup_estimates_its_own_censoring(people):
    inside = values(validated(people, by="site"), "site=south")
    assert_allclose(inside, values(validated(people.query("site == 'south'"))), rtol=2e-3)


def test_censoring_by_joins_the_levels_own_curves(people):
    rates = [validated(part, censoring="pooled")["event_rate"].estimate for _, part in people.groupby("site")]
    joined = validated(people, censoring="pooled", censoring_by="site")["event_rate"].estimate
    assert joined == pytest.approx(np.average(rates, weights=[2, 1]))


def test_a_subgroup_with_nobody_followed_has_no_estimate(people):
    data = people.assign(early=(people["time"] < 3) & (people.index < 300))
    row = validated(data, by="early").get("event_rate", group="early=TRUE")
    assert row.estimate is None
    assert "followed to the horizon" in row.note
    with pytest.raises(cc.InputError, match="Nobody with early=TRUE was followed"):
        validated(data, censoring_by="early")


def test_fractions_are_of_those_who_ever_had_the_event(people):
    """A control sampled one time in three stands for three, as a row that counts three people does."""
    sample = people.assign(people=np.where(people["status"] == 1, 1, 3))
    options = {"censoring": "pooled", "thresholds": 0.2, "statistics": None}
    counted = values(validated(sample, counts="people", **options))[:, 0]
    ever = (sample["status"] == 1).sum() / sample["people"].sum()
    for design in (
        cc.CaseControl(case_fraction=0.9, control_fraction=0.3),
        cc.CaseControl(prevalence=ever),
        cc.Weighted("people"),
    ):
        assert_allclose(values(validated(sample, design=design, **options))[:, 0], counted)
        fits = (
            cc.fit(f"{SURV} ~ x", sample, censoring="pooled", **(AT_FIVE | how)).population_intercept
            for how in ({"design": design}, {"counts": "people"})
        )
        assert next(fits) == pytest.approx(next(fits))


def test_the_bootstrap_estimates_censoring_again_whatever_the_order(people):
    options = {"bootstrap": 400, "statistics": ["auc", "auc_bootstrap"]}
    result, shuffled = (
        validated(people, **options),
        validated(people.sample(frac=1, random_state=1), **options),
    )
    assert result["auc_bootstrap"].std_error == pytest.approx(result["auc"].std_error, rel=0.12)
    assert result["auc_bootstrap"].lower == pytest.approx(shuffled["auc_bootstrap"].lower)


def test_a_pooled_fit_is_the_regression_weighted_by_kaplan_meier(people):
    lost = sm.SurvfuncRight(people["time"], people["status"] == 0)
    remaining = np.append(1, lost.surv_prob)[np.searchsorted(lost.surv_times, people["time"].clip(upper=5))]
    weights = ((people["status"] > 0) | (people["time"] >= 5)) / remaining
    y = (people["status"] == 1) & (people["time"] <= 5)
    other = sm.GLM(y, sm.add_constant(people[["x", "z"]]), sm.families.Binomial(), var_weights=weights).fit()
    model = cc.fit(f"{SURV} ~ x + z", people, censoring="pooled", **AT_FIVE)
    assert_allclose(model.coefficients["estimate"], other.params, atol=1e-7)


def test_a_model_remembers_its_horizon_and_refuses_another(people, tmp_path):
    coded = people.assign(status=people["status"].map({0: "left", 1: "relapse", 2: "death"}))
    model = cc.fit(
        f"{SURV} ~ x + z", coded, design=COHORT, horizon=5, case_value="relapse", censored_value="left"
    )
    model.save(tmp_path / "model.json")
    loaded = cc.load_model(tmp_path / "model.json")
    assert loaded.horizon == 5
    for result in (
        cc.validate(model, statistics=MAIN),
        cc.validate(loaded, coded, design=COHORT, statistics=MAIN),
    ):
        assert result["calibration_slope"].estimate == pytest.approx(1)
        assert result["calibration_slope"].by_construction
    for attempt in (
        lambda: cc.validate(loaded, coded, design=COHORT, horizon=4),
        lambda: loaded.recalibrate(coded, design=COHORT, horizon=4),
        lambda: validated(people, horizon=4, compare=[loaded]),
    ):
        with pytest.raises(cc.InputError, match="risk by time 5, and says nothing of a horizon of 4"):
            attempt()


def test_recalibration_is_to_the_risk_by_the_horizon(people):
    model = cc.RiskModel.from_risks("risk").recalibrate(people, outcome=SURV, slope=True, **AT_FIVE)
    assert model.horizon == 5
    assert model.stored.baseline.line[1] == pytest.approx(validated(people)["calibration_slope"].estimate)
    result = cc.validate(model, people, outcome=SURV, design=COHORT, case_value=1, statistics=MAIN)
    assert result["observed_expected"].estimate == pytest.approx(1)


def test_the_command_and_a_plan_give_what_python_does(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.assign(status=people["status"].replace(0, 9)).to_csv("people.csv", index=False)
    declared = [
        "people.csv",
        "--risk",
        "risk",
        "--outcome",
        SURV,
        "--cohort",
        "--horizon",
        "5",
        "--case-value",
        "1",
    ]
    declared += ["--censored-value", "9", "--censoring", "pooled", "--censoring-by", "site"]
    for words in (
        ["validate", *declared, "--no-r-check", "--statistics", ",".join(MAIN), "-o", "result.json"],
        ["init", *declared, "-o", "plan.toml"],
    ):
        finished = CliRunner().invoke(main, words, catch_exceptions=False)
        assert finished.exit_code == 0, finished.output
    expected = values(validated(people, censoring="pooled", censoring_by="site"))
    assert_allclose(values(cc.load_result("result.json")), expected)
    plan = read_plan(tmp_path / "plan.toml")
    analysis = analyse(plan, tmp_path, open_data(plan, {("validation", "file"): tmp_path / "people.csv"}))
    assert_allclose(values(measure(plan, analysis)), expected)


def dated(data):
    return pd.Timestamp("2020-01-01") + pd.to_timedelta(data["time"] * 365, "D")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"horizon": None}, "needs a horizon"),
        ({}, {"horizon": -1}, "one number above 0"),
        ({}, {"horizon": [3, 5]}, "one number above 0"),
        ({}, {"horizon": 9}, "Nobody was followed to the horizon, 9: follow-up ends at 8"),
        (
            {"time": lambda d: d["time"].where(d.index < 12, d["time"] / 2)},
            {},
            "people were followed.*at most",
        ),
        ({"time": lambda d: d["time"] + 40}, {}, "Nobody had the event by.*Surv.entry, exit, status"),
        ({"time": lambda d: d["time"].where(d.index != 6, -1)}, {}, "0 or more.*row 7"),
        ({"start": 1.0}, {"outcome": "Surv(start, time, status)"}, "exits at or after 'start'"),
        ({"time": dated}, {}, "dates"),
        ({"time": lambda d: dated(d).dt.strftime("%Y-%m-%d")}, {}, "dates"),
        ({"time": lambda d: dated(d).dt.strftime("%d%b%Y")}, {}, "dates"),
        ({}, {"case_value": None}, "several kinds of event"),
        ({}, {"case_value": 0}, "both the event and censored"),
        ({}, {"case_value": 3}, "is '3', but the status"),
        ({}, {"censored_value": "lost"}, "is 'lost', but the status"),
        ({"status": lambda d: 1 + (d["status"] == 1)}, {"case_value": 2}, "not clear which means censored"),
        ({"CNSR": lambda d: 1 * (d["status"] == 0)}, {"outcome": "Surv(time, CNSR)"}, "CDISC"),
        ({"status": 0}, {"case_value": None}, "everyone is censored"),
        ({}, {"outcome": "Surv(status, time)"}, "time first and the status last"),
        ({}, {"outcome": "Surv(time, status == 1)"}, "give the case value"),
        ({}, {"outcome": "Surv(time)"}, "must name different columns"),
        ({}, {"outcome": "site", "case_value": "north"}, "'horizon' cannot go with"),
        ({}, {"censoring": "cox"}, "'risk' or 'pooled'"),
        ({}, {"censoring_by": "status"}, "known at entry"),
        ({}, {"design": cc.CaseControl()}, "does not know its population"),
        ({}, {"design": cc.CaseControl(prevalence=0.2), "prevalences": 0.1}, "without follow-up"),
        ({}, {"design": cc.CaseControl(prevalence=0.2), "risk_scale": "sample"}, "by a horizon"),
    ],
)
def test_bad_input(people, change, options, message):
    with pytest.raises(cc.InputError, match=message):
        validated(people.assign(**change), **options)


def test_a_person_split_over_several_rows_is_refused_unless_declared(people):
    first = people.assign(start=0.0, time=people["time"] / 9, status=0)
    split = pd.concat([first, people.assign(start=first["time"])]).sort_index(kind="stable")
    with pytest.raises(cc.InputError, match="1,500 rows start just when the row above ends"):
        validated(split, outcome="Surv(start, time, status)")
    assert validated(cc.read(split, all_rows=True), outcome="Surv(start, time, status)")["n"].estimate == 3000


def test_other_codings_can_be_declared(people):
    adam = people.assign(CNSR=np.where(people["status"] == 1, 0, 1 + people.index % 2))
    plain = people.assign(status=people["status"] == 1)
    declared = validated(adam, outcome="Surv(event = CNSR, time)", case_value=None, censored_value=[1, 2])
    assert_allclose(values(declared), values(validated(plain, case_value=None)))


@pytest.mark.parametrize("label", ["Lost to follow-up", "withdrew", "dropped out", "censored.", "unknown"])
def test_a_second_word_for_censored_does_not_compete_unless_declared(people, label):
    words = people["status"].map({0: "censored", 1: "relapse", 2: "death"})
    worded = people.assign(status=words.mask((words == "censored") & (people.index % 2 == 0), label))
    with pytest.raises(cc.InputError, match=f"'{label}' would count as a competing event"):
        validated(worded, case_value="relapse")
    declared = validated(worded, case_value="relapse", censored_value=["censored", label])
    assert_allclose(values(declared), values(validated(people)))
    assert "competing event (coded 'death')" in " ".join(repr(declared).split())
    competes = validated(worded, case_value="relapse", censored_value="censored")
    assert label in competes.study.follow_up.competing_labels


def closed_early(people, kept_on):
    """The south stopped following all but its first few people before the horizon."""
    south = people["site"] == "south"
    stopped = south & (south.cumsum() > kept_on) & (people["time"] > 3)
    return people.assign(time=people["time"].mask(stopped, 3.0), status=people["status"].mask(stopped, 0))


@pytest.mark.parametrize(
    ("terms", "options", "level"),
    [
        ("risk + site", {}, "site=south"),
        ("risk", {"cohorts": "site"}, "site=south"),
        ("south", {}, "south=1"),
    ],
)
def test_a_fit_refuses_a_level_that_nobody_followed(people, terms, options, level):
    data = closed_early(people, 0).assign(south=(people["site"] == "south").astype(int))
    with pytest.raises(cc.InputError, match=f"Nobody with {level} was followed"):
        cc.fit(f"{SURV} ~ {terms}", data, **AT_FIVE, **options)


def test_a_fit_names_a_level_that_its_weights_do_not_restore(people):
    def is_named(data, **options):
        model = cc.fit(f"{SURV} ~ risk + site", data, censoring="pooled", **AT_FIVE, **options)
        return any("censoring_by='site'" in note for note in model.notes)

    assert is_named(closed_early(people, 40))
    assert not is_named(closed_early(people, 40), censoring_by="site")
    assert not is_named(people)


def test_a_simulation_says_that_it_has_no_censoring(people):
    model = cc.fit(f"{SURV} ~ risk", people, **AT_FIVE)
    assert "censoring" in cc.simulate(model, people, people=100, runs=1, statistics="auc").description


def test_a_cox_comparator_among_competing_events_is_noted(people):
    cox = cc.RiskModel.from_coefficients({"risk": 0.5}, baseline_survival=0.8, mean_score=0, horizon=5)
    assert any("Fine-Gray" in note for note in validated(people, compare=cox).notes)
    assert not any("Fine-Gray" in note for note in validated(people).notes)


def test_a_fit_names_late_entry_that_its_weights_do_not_restore(people):
    year = np.random.default_rng(2).uniform(0, 10, len(people))
    closed = people["time"] > 11 - year
    data = people.assign(
        year=year, time=people["time"].mask(closed, 11 - year), status=people["status"].mask(closed, 0)
    )
    assert any("highest fifth of 'year'" in note for note in cc.fit(f"{SURV} ~ year", data, **AT_FIVE).notes)
    assert not cc.fit(f"{SURV} ~ year", people.assign(year=year), **AT_FIVE).notes


def test_a_rare_value_of_a_count_needs_no_follow_up_of_its_own(people):
    births = np.arange(len(people)) % 4
    births[((people["status"] == 0) & (people["time"] < 5)).argmax()] = 5
    assert not cc.fit(f"{SURV} ~ births", people.assign(births=births), **AT_FIVE).notes
    with pytest.raises(cc.InputError, match="births=5"):
        cc.fit(f"{SURV} ~ factor(births)", people.assign(births=births), **AT_FIVE)
