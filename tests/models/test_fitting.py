import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit, ndtr
from scipy.stats import norm

import ccreport as cc
from ccreport.models.families import Probit
from tests.studies import BY_SITE, FORMULA, FRACTIONS, R, genotyped, nwtco, simulated

COHORT = cc.Cohort()


def assert_matches(model, reference, rel=1e-6):
    # Both sides are fully converged, so 1e-6 leaves room for rounding alone.
    for column in ("estimate", "std_error"):
        assert model.coefficients[column].to_dict() == pytest.approx(reference[column], rel=rel)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("nwtco", "rel ~ factor(histol) + factor(stage) + age"),
        ("esoph", "cbind(ncases, ncontrols) ~ agegp + alcgp + tobgp"),
        ("simulated", FORMULA),
    ],
)
def test_fit_matches_glm_and_its_auc_matches_proc(name, formula, fixtures):
    data = {"nwtco": nwtco(), "esoph": fixtures / "esoph.csv", "simulated": simulated()}[name]
    model = cc.fit(formula, data, design=cc.CaseControl())
    assert_matches(model, R[name])
    auc = cc.validate(model, statistics="auc")["auc"]
    assert [auc.estimate, auc.lower, auc.upper] == pytest.approx(R[name]["auc"], rel=1e-9)


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("probit", FORMULA, {"design": COHORT, "family": "probit"}),
        ("cohorts", "y ~ x + dose", {"design": COHORT, "cohorts": "site"}),
        ("heterogeneous", "y ~ x + dose", {"design": COHORT, "cohorts": "site", "heterogeneous": True}),
    ],
)
def test_other_models_match_glm(name, formula, options):
    assert_matches(cc.fit(formula, simulated(), **options), R[name])


def test_a_frequency_matched_fit_has_glms_estimates_and_breslow_and_cains_errors():
    data = simulated()
    found = cc.fit("y ~ x", data, design=BY_SITE).coefficients
    assert found.estimate.to_dict() == pytest.approx(R["matched"]["estimate"], rel=1e-6)
    found = cc.fit("y ~ x + site", data, design=BY_SITE).coefficients
    x = sm.add_constant(pd.get_dummies(data[["x", "site"]], drop_first=True, dtype=float))
    fractions = BY_SITE.control_fraction
    risk = expit(x @ found.estimate.to_numpy() + np.log(0.7 / data.site.map(fractions)))
    scaled = x.mul(risk * (1 - risk), axis=0)
    inverse = np.linalg.inv(x.T @ scaled)
    variances = inverse.diagonal().copy()
    for site, y in data.y.groupby(data.site):
        fixed = (1 - 0.7) / y.sum() + (1 - fractions[site]) / (1 - y).sum()
        variances -= fixed * (inverse @ scaled.loc[y.index].sum()) ** 2
    assert found.std_error.to_list() == pytest.approx(np.sqrt(variances), rel=1e-6)


def test_additive_fit_matches_glm_with_odds_linear_in_the_predictors():
    model = cc.fit("y ~ dose + site", simulated(), design=cc.CaseControl(), family="additive")
    assert model.coefficients["estimate"].to_dict() == pytest.approx(R["additive"], rel=1e-6)
    assert model.coefficients["odds_ratio"].isna().all()


def test_firth_matches_brglm2():
    assert_matches(cc.fit(FORMULA, simulated().head(60), design=COHORT, firth=True), R["firth"])


@pytest.mark.parametrize(("name", "strata"), [("weights", ()), ("stratified_weights", "y")])
def test_weighted_fit_matches_svyglm(name, strata):
    assert_matches(cc.fit(FORMULA, simulated(), design=cc.Weighted("w", strata=strata)), R[name]["fit"])


def test_probit_under_case_control_sampling_maximises_the_sample_likelihood():
    data = simulated()

    def loss(theta):
        risk = ndtr(theta[0] + theta[1] * data["x"])
        sampled = 7 * risk / (7 * risk + 1 - risk)
        return -np.log(np.where(data["y"], sampled, 1 - sampled)).sum()

    model = cc.fit("y ~ x", data, design=FRACTIONS, family="probit")
    # A derivative-free search stops within about 1e-6.
    best = minimize(loss, [-1, 0], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12})
    assert model.coefficients["estimate"].to_numpy() == pytest.approx(best.x, abs=1e-5)


def test_additive_fit_on_its_boundary_is_the_constrained_maximum_and_says_so():
    data = simulated().assign(x=lambda frame: frame["x"] + 4)
    model = cc.fit("y ~ x + dose", data, design=FRACTIONS, family="additive")
    assert "negative risk" in model.notes[0]
    assert model.coefficients["std_error"].isna().all()
    columns = np.column_stack([np.ones(len(data)), data[["x", "dose"]]])

    def loss(odds):
        return -(data["y"] * np.log(odds) - np.log1p(odds)).sum()

    best = minimize(
        lambda theta: loss(columns @ theta), [0.5, 0.1, 0.1], bounds=[(1e-9, None)] * 3, tol=1e-14
    )
    risks = model.predict(data)
    assert loss(7 * risks["risk"] / (1 - risks["risk"])) == pytest.approx(best.fun, abs=1e-3)
    assert risks["lower"].isna().all()


def test_a_large_fit_from_its_warm_start_matches_statsmodels():
    generator = np.random.default_rng(1)
    data = pd.DataFrame(generator.standard_normal((70_000, 3)), columns=list("abc"))
    # So rare that the warm start's rows hardly see it.
    data["rare"] = (np.arange(len(data)) % 3_100 == 7).astype(float)
    data["y"] = (generator.random(len(data)) < expit(data["a"] - 1)).astype(int)
    theirs = sm.Logit(data["y"], sm.add_constant(data.drop(columns="y"))).fit(disp=False, tol=1e-12)
    ours = cc.fit("y ~ .", data, design=COHORT).coefficients
    assert ours["estimate"].to_numpy() == pytest.approx(theirs.params.to_numpy(), rel=1e-8)
    assert ours["std_error"].to_numpy() == pytest.approx(theirs.bse.to_numpy(), rel=1e-6)


@pytest.mark.parametrize("design", [COHORT, FRACTIONS, cc.CaseControl(prevalence=0.1), cc.Weighted("w")])
def test_a_calendar_year_and_its_square_give_the_centred_fit(design):
    data = simulated().assign(year=lambda frame: 2000 + frame["x"])
    raw, centred = (cc.fit(f"y ~ {name} + I({name}^2)", data, design=design) for name in ("year", "x"))
    assert raw.coefficients.iloc[2, :2].to_numpy() == pytest.approx(
        centred.coefficients.iloc[2, :2].to_numpy(), rel=1e-6
    )
    columns = ["risk", "lower", "upper"]
    assert raw.predict(data)[columns].to_numpy() == pytest.approx(
        centred.predict(data)[columns].to_numpy(), rel=1e-5
    )


def test_an_extreme_value_is_not_taken_for_separation():
    data = simulated()
    extreme = pd.concat([data, data[data["y"] == 1].head(1).assign(x=1e7)])
    with_it, without = (cc.fit("y ~ x", each, design=COHORT) for each in (extreme, data))
    assert with_it.coefficients["estimate"].to_numpy() == pytest.approx(
        without.coefficients["estimate"].to_numpy()
    )
    assert cc.validate(with_it)["hosmer_lemeshow"].p_value > 0


@pytest.mark.parametrize("family", ["multiplicative", "additive", "probit"])
def test_separation_names_the_level_and_nothing_else(family):
    data = simulated()
    data.loc[data.index[data["y"] == 0][:4], "site"] = "west"
    with pytest.raises(cc.InputError, match="separation: 'sitewest' can tell"):
        cc.fit(FORMULA, data, design=COHORT, family=family)


@pytest.mark.parametrize("family", ["multiplicative", "probit"])
@pytest.mark.parametrize("seed", range(10))
def test_separation_is_refused_even_when_its_score_sinks_below_rounding_error(family, seed):
    data = genotyped(300, seed=seed).assign(site=np.resize(["b", "c"], 300))
    data.loc[data.dropna().query("y == 0").index[:2], "site"] = "a"
    with pytest.raises(cc.InputError, match="separation"):
        cc.fit("y ~ .", data, design=FRACTIONS, family=family, genotypes="rs*")


@pytest.mark.parametrize("controls_every", [2, 31])
def test_a_large_study_is_diagnosed_by_all_of_its_rows(controls_every):
    rows = np.arange(31_000)
    data = pd.DataFrame({"y": (rows % controls_every > 0).astype(int), "x": np.sin(rows)})
    data["rare"] = np.isin(rows, [1, 3, 5]).astype(float)
    with pytest.raises(cc.InputError, match="separation: 'rare' can tell"):
        cc.fit("y ~ x + rare", data, design=COHORT)


def test_a_large_fits_ranges_and_checks_reach_its_last_row():
    rows = np.arange(250_000)
    data = pd.DataFrame({"y": rows % 3 // 2, "x": np.append(np.sin(rows[1:]), 3.0)})
    flags = cc.fit("y ~ x", data, design=COHORT).predict({"x": [3.0, 3.1]})["outside_range"]
    assert flags.tolist() == [False, True]
    with pytest.raises(cc.InputError, match="row 250,000"):
        cc.fit("y ~ x", data.replace({"x": {3.0: np.inf}}), design=COHORT)


def test_probit_log_odds_and_slopes_keep_their_digits_far_out():
    liability = np.array([-200, -37.6, -30.1, -29.9, -8, 0, 0.3, 8, 40])
    probit, tails = Probit(liability[:, None]), (norm.logcdf(liability), norm.logsf(liability))
    assert probit.log_odds(np.ones(1)) == pytest.approx(tails[0] - tails[1], rel=1e-12)
    slopes = np.exp(norm.logpdf(liability) - sum(tails))
    assert probit.jacobian(np.ones(1))[:, 0] == pytest.approx(liability * slopes, rel=1e-10)


def test_collinearity_names_the_columns():
    data = simulated().assign(total=lambda frame: frame["x"] + 2 * frame["dose"], one=1)
    with pytest.raises(cc.InputError, match="'total' is determined by 'x' and 'dose'"):
        cc.fit(FORMULA + " + total", data, design=COHORT)
    with pytest.raises(cc.InputError, match="'one' is the same for everyone"):
        cc.fit("y ~ x + one", data, design=COHORT)


def test_a_cohort_with_cases_only_is_left_out_and_counted():
    data = simulated()
    data.loc[data.index[data["y"] == 1][:5], "site"] = "west"
    model = cc.fit("y ~ x", data, design=cc.CaseControl(), cohorts="site")
    (dropped,) = cc.validate(model, statistics="auc").study.dropped
    assert (dropped.reason, dropped.cases) == ("site west had only cases or only controls", 5)


def test_counts_give_what_the_expanded_rows_give():
    people = simulated()[["y", "dose", "site"]]
    counted = people.value_counts().rename("n").reset_index()
    wide = (
        counted.pivot_table(index=["dose", "site"], columns="y", values="n")
        .rename(columns={0: "well", 1: "ill"})
        .reset_index()
    )
    wide["all"] = wide["well"] + wide["ill"]
    expected = cc.validate(cc.fit("y ~ dose + site", people, design=FRACTIONS)).to_frame()
    for formula, data, counts in (
        ("y", counted, "n"),
        ("cbind(ill, well)", wide, None),
        ("cbind(ill, all - ill)", wide, None),
    ):
        model = cc.fit(f"{formula} ~ dose + site", data, design=FRACTIONS, counts=counts)
        pd.testing.assert_frame_equal(cc.validate(model).to_frame(), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"design": None}, "Say how the sample was drawn"),
        ("~ x", {}, "outcome on its left"),
        ("y ~ x", {"family": "additiv"}, "Did you mean 'additive'"),
        ("y ~ x", {"family": "probit", "design": cc.CaseControl()}, "probit family needs"),
        ("y ~ 0 + x", {"design": FRACTIONS}, "needs an intercept"),
        ("y ~ x", {"heterogeneous": True}, "need `cohorts`"),
        ("y ~ x", {"complete_cases": True}, "is for `genotypes`"),
        ("y ~ x + site", {"cohorts": "site"}, "Take it out of the formula"),
        ("y ~ x", {"firth": True, "design": cc.Weighted("w")}, "Firth's fit is for"),
        ("y ~ x", {"counts": "w"}, "counts of people"),
    ],
)
def test_what_cannot_be_honoured_is_refused(formula, options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.fit(formula, simulated(), **{"design": COHORT} | options)


def test_a_single_class_is_refused():
    with pytest.raises(cc.InputError, match="only controls"):
        cc.fit("y ~ x", simulated().query("y == 0"), design=COHORT)
