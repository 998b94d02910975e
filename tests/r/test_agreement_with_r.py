"""No false alarms. The authority is R; the tolerances are the cross-check's own (docs/cross-check.md)."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import ccreport as cc
from ccreport.stats import catalogue

pytestmark = pytest.mark.r


def by_site(*values):
    return dict(zip(["s1", "s2", "s3"], values, strict=True))


FRACTIONS = cc.CaseControl(case_fraction=0.8, control_fraction=0.05)
DESIGNS = {
    "cohort": cc.Cohort(),
    "unknown": cc.CaseControl(),
    "fractions": FRACTIONS,
    "prevalence": cc.CaseControl(prevalence=0.1, prevalence_interval=(0.08, 0.13)),
    "matched fractions": cc.CaseControl(
        case_fraction=0.8, control_fraction=by_site(0.1, 0.03, 0.2), strata="site"
    ),
    "matched prevalences": cc.CaseControl(
        prevalence=by_site(0.1, 0.03, 0.2), shares=by_site(1, 2, 3), strata="site"
    ),
    "weights": cc.Weighted("w"),
    "inclusion": cc.Weighted(inclusion_probabilities="inclusion", strata=["y", "site"]),
}
EVERY_OPTION = {"by": "sex", "thresholds": [0.05, 0.25], "risk_multiples": 2, "compare": "risk"}
FEW = {"statistics": ["population_intercept", "mean_risk", "log_loss", "windmeijer", "hosmer_lemeshow"]}
FEW |= {"p_values": "asymptotic"}


def agreed(*arguments, **options):
    check = cc.validate(*arguments, **options, r_check=True).cross_check
    assert [each for each in check.comparisons if not each.agrees] == []
    assert check.status == "agreed", check.reason
    return check


def quantities(check, authority):
    return {each.quantity for each in check.comparisons if each.authority == authority}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_every_statistic_under_each_design(people, design):
    check = agreed(cc.fit("y ~ x + region + offset(known)", people(), design=design), **EVERY_OPTION)
    assert "Coefficient of x" in quantities(check, "R glm")
    assert not any(text.startswith("These statistics") for text in check.not_checked)


@pytest.mark.parametrize("name", ["cohort", "unknown", "matched fractions", "inclusion"])
def test_on_new_data_r_fits_the_model_itself(people, name):
    model = cc.fit("y ~ ns(x, 3) + smoker", people(), design=DESIGNS["prevalence"])
    check = agreed(model, people(1), design=DESIGNS[name], **FEW)
    assert "Population intercept, standard error" in quantities(check, "R")


@pytest.mark.parametrize(
    "terms",
    [
        "region * smoker",
        "poly(age, 2) + scale(x) + factor(stage)",
        "cut(age, 3) + I(scale(x)^2) + factor(stage, labels = c('l', 'm', 'h'))",
        "relevel(region, ref = 'Zed') + bs(age, df = 4) + ns(x, 3)",
        "ifelse(x > 0, 'p', 'N') + I(region == 'Île c') + cut(age, c(0, 30, 100, 200))",
    ],
)
def test_formulas_fitted_and_then_saved(people, tmp_path, terms):
    model = cc.fit(f"y ~ {terms}", people(), design=FRACTIONS)
    agreed(model, **FEW)
    model.save(tmp_path / "model.json")
    # Other knots and fewer levels, were they learned afresh.
    others = people(1).query("30 < age < 70 and stage > 1 and region != 'A'")
    check = agreed(cc.load_model(tmp_path / "model.json"), others, design=FRACTIONS, **FEW)
    assert "takes as given" in check.not_checked[0]


@pytest.mark.parametrize("name", ["matched fractions", "matched prevalences", "weights"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"family": "additive"},
        {"family": "probit"},
        {"cohorts": "site"},
        {"cohorts": "site", "heterogeneous": True, "family": "additive"},
    ],
    ids=str,
)
def test_families_and_cohorts_with_missing_genotypes(people, name, options):
    model = cc.fit("y ~ smoker", people(rows=2000), design=DESIGNS[name], genotypes="rs*", **options)
    check = agreed(model, **FEW)
    assert {"Population intercept", "Windmeijer"} <= quantities(check, "R")


@pytest.mark.parametrize("family", ["multiplicative", "additive", "probit"])
def test_families_with_missing_genotypes_under_one_pair_of_fractions(people, family):
    agreed(cc.fit("y ~ smoker", people(rows=2000), design=FRACTIONS, genotypes="rs*", family=family), **FEW)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("matched prevalences", {}),
        ("inclusion", {}),
        ("fractions", {"genotypes": "rs*", "family": "additive"}),
    ],
)
def test_a_study_of_many_blocks_that_both_sides_first_fit_in_part(people, name, options):
    agreed(
        cc.fit("y ~ x + smoker", people(rows=70_000), design=DESIGNS[name], **options), p_values="asymptotic"
    )


def test_an_additive_fit_that_gives_a_case_odds_near_zero():
    x = np.append(np.linspace(0, 4, 6_000), -2.0)
    study = pd.DataFrame({"x": x, "y": np.random.default_rng(1).random(len(x)) < 0.05 * (x + 0.2)})
    study.loc[len(x) - 1, "y"] = True
    model = cc.fit("y ~ x", study, design=cc.Cohort(), family="additive")
    assert "Coefficient of x" in quantities(agreed(model, **FEW), "R")


def test_firth_under_separation(people):
    study = people().assign(rare=lambda frame: (frame.y == 1) & (frame.age > 77))
    agreed(cc.fit("y ~ x + rare", study, design=FRACTIONS, firth=True), **FEW)


def test_a_cohort_of_cases_alone_is_left_out_by_r_too(people):
    study = people().query("site != 's1' or y == 1")
    agreed(cc.fit("y ~ x", study, design=replace(FRACTIONS, strata="site"), cohorts="site"), **FEW)


def test_names_that_are_code_or_collide(people):
    study = people().rename(columns={"x": "q(); x", "age": "regionZed", "known": "v1"})
    study["region"] = study.region.replace("b", '"); q("no')
    agreed(cc.fit("y ~ `q(); x` + region + regionZed + v1", study, design=FRACTIONS), by="region", **FEW)


def test_a_column_of_tied_risks_with_certain_ones(people):
    study = people()
    study.loc[(study.y == 0) & (study.x < -1.5), "risk"] = 0.0
    agreed("risk", study, outcome="y", design=cc.Cohort(), thresholds=0.05, grid=cc.Grid(upper_risks=[0.3]))


def test_calibrated_and_recalibrated_models(people):
    model = cc.fit("y ~ x + smoker", people(), design=cc.CaseControl())
    assert "Population intercept" in quantities(agreed(model.calibrate(prevalence=0.07), **FEW), "R")
    on_reference = agreed(model.calibrate(prevalence=0.07, population=people(1).dropna()), **FEW)
    assert "Population intercept" not in quantities(on_reference, "R")
    agreed(model.recalibrate(people(1), design=FRACTIONS, slope=True), people(1), design=FRACTIONS, **FEW)


def test_esoph_against_glm_and_proc(fixtures):
    model = cc.fit(
        "cbind(ncases, ncontrols) ~ agegp + alcgp", fixtures / "esoph.csv", design=cc.CaseControl()
    )
    assert quantities(agreed(model), "pROC") == {"AUC", "AUC, lower limit", "AUC, upper limit"}


def test_nwtco_weighted_against_survey():
    cohort = pd.read_csv(files("ccreport.data") / "nwtco.csv")
    study = cohort[(cohort.rel == 1) | cohort["in.subcohort"]].assign(w=lambda f: np.where(f.rel, 1, 5.9))
    check = agreed(cc.fit("rel ~ histol + factor(stage) + age", study, design=cc.Weighted("w", strata="rel")))
    labels = {catalogue.CATALOGUE[key].label for key in ("observed_expected", "calibration_slope")}
    assert {*labels, "Standard errors of coefficients (worst of 6)"} <= quantities(check, "survey")
    assert {"R", "rpy2", "pROC", "survey"} == check.versions.keys()


def test_what_r_does_not_compute_is_listed(people):
    model = cc.fit("y ~ x", people(), design=FRACTIONS)
    listed = " ".join(agreed(model, bootstrap=20, prevalences=0.1).not_checked)
    assert catalogue.CATALOGUE["auc_corrected"].label in listed
    assert "These tables and figures" in listed
