"""Fits from a live R. The R package describes a fit with the same R code, so these cases hold for it too.

The authorities are R's own glm, lrm and predict, run to convergence, and the core given the same analysis
as a formula. Both sides stop within 1e-10 of the maximum, so 1e-8 allows only for that.
"""

import json

import numpy as np
import pandas as pd
import pytest

import ccreport as cc
from tests.studies import FIXTURES

pytestmark = pytest.mark.r

FRACTIONS = cc.CaseControl(case_fraction=0.8, control_fraction=0.05)
QUICK = {"statistics": ["population_intercept", "auc", "brier", "calibration_slope", "hosmer_lemeshow"]}
STUDY = """
people <- function(n) {
  d <- data.frame(
    age = runif(n, 30, 80), bmi = rnorm(n, 26, 4), exposure = runif(n, 1, 3), n = sample(1:3, n, TRUE),
    site = sample(c("North", "east", "west"), n, TRUE), smoker = runif(n) < 0.4,
    grade = factor(sample(c("low", "mid", "high"), n, TRUE), c("low", "mid", "high"), ordered = TRUE)
  )
  d$case <- rbinom(n, 1, plogis(-3.5 + 0.05 * d$age + 0.6 * d$smoker))
  d$status <- factor(ifelse(d$case == 1, "yes", "no"))
  d$w <- ifelse(d$case == 1, 1, 10) * (1 + d$smoker)
  d
}
set.seed(1); d <- people(600); new <- people(300)
gappy <- d; gappy$bmi[which(d$case == 1)[1:60]] <- NA; gappy$site[c(3, 500)] <- NA; gappy$case[7] <- NA
tight <- glm.control(epsilon = 1e-14, maxit = 100)
"""


@pytest.fixture(scope="module")
def r():
    from rpy2 import rinterface

    rinterface.initr()
    scope = rinterface.baseenv["new.env"](parent=rinterface.globalenv)

    def run(code):
        return rinterface.baseenv["eval"](rinterface.parse(code), scope)

    run(STUDY)
    return run


def pandas_of(frame):
    table = cc.read(frame)
    return table.select(table.columns)


def assert_same(first, second):
    numbers = [result.to_frame().select_dtypes("number") for result in (first, second)]
    pd.testing.assert_frame_equal(*numbers, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    "arguments",
    [
        "case ~ age + smoker * site",
        "status ~ splines::ns(age, 3) + grade",
        "I(case == 1) ~ poly(age, bmi, degree = 2) + scale(exposure)",
        "case ~ site + age, contrasts = list(site = 'contr.sum')",
        "case ~ age + offset(log(exposure)), offset = bmi / 100",
        "case ~ (function(x) tanh(x / 50))(age) + cut(bmi, c(0, 25, 30, 99)) + as.numeric(grade)",
        "case ~ 0 + site + age",
        "case ~ 1",
    ],
)
def test_any_formula_has_rs_names_coefficients_and_predictions(r, arguments):
    # Fitted loosely on purpose: the core must finish the job.
    loose = r(f"glm({arguments}, binomial, d, control = list(epsilon = 1e-3))")
    r(f"best <- glm({arguments}, binomial, d, control = tight); best <- update(best, start = coef(best))")
    model = cc.RiskModel(loose, design=cc.Cohort())
    assert list(model.coefficients.index) == list(r("names(coef(best))"))
    assert model.coefficients["estimate"].tolist() == pytest.approx(list(r("coef(best)")), abs=1e-8)
    assert model.coefficients["std_error"].tolist() == pytest.approx(
        list(r("sqrt(diag(vcov(best)))")), abs=1e-8
    )
    # These rows lack levels, and have another range, so only the stored terms give the right risks.
    few = r("few <- droplevels(subset(new, site != 'east' & age > 60 & grade != 'low'))")
    r("whole <- subset(new, site != 'east' & age > 60 & grade != 'low')")
    expected = list(r("predict(best, whole, type = 'response')"))
    assert model.predict(few)["risk"].tolist() == pytest.approx(expected, abs=1e-8)
    assert model.predict(pandas_of(few))["risk"].tolist() == pytest.approx(expected, abs=1e-8)


def test_a_fit_is_apparent_and_described_in_the_users_terms(r):
    result = cc.validate(r("glm(case ~ splines::ns(age, 3) + site, binomial, gappy)"), design=FRACTIONS)
    assert result.model.apparent
    assert result.model.name == "case ~ splines::ns(age, 3) + site"
    assert {line.column for line in result.study.characteristics} == {"age", "site"}
    assert [(lost.reason, lost.rows) for lost in result.study.dropped] == [
        ("missing case", 1),
        ("missing site", 2),
    ]
    assert not any("fitted again" in note for note in result.notes)


@pytest.mark.parametrize("action", ["na.omit", "na.exclude"])
def test_dropped_rows_lower_the_sampling_fractions(r, action):
    fit = r(f"fit <- glm(case ~ age + bmi + site, binomial, gappy, na.action = {action}, control = tight)")
    kept = "sum(fit$y == {0}) / sum(gappy$case == {0}, na.rm = TRUE)"
    expected = r(f"coef(fit)[[1]] - log((0.8 * {kept.format(1)}) / (0.05 * {kept.format(0)}))")[0]
    assert cc.RiskModel(fit, design=FRACTIONS).population_intercept == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("fit", "formula", "data", "counts"),
    [
        ("glm(case ~ age + bmi, binomial, gappy, subset = site != 'west')", "case ~ age + bmi",
         "subset(gappy, site != 'west')", None),
        ("{set.seed(2); rows <- sample(600, 400); set.seed(2); glm(case ~ bmi, binomial, gappy, "
         "subset = sample(600, 400))}", "case ~ bmi", "gappy[sort(rows), ]", None),
        ("glm(case ~ age + site, binomial, d, subset = site != 'east')", "case ~ age + site",
         "subset(d, site != 'east')", None),
        ("glm(case ~ age, binomial, d, weights = n)", "case ~ age", "d", "n"),
        ("with(gappy, glm(case ~ age + bmi, binomial))", "case ~ age + bmi", "gappy", None),
        ("glm(d$case ~ d$age, binomial)", "case ~ age", "d", None),
        ("glm(case ~ age + I(2 * age) + bmi, binomial, d)", "case ~ age + bmi", "d", None),
        ("glm(case ~ . - bmi, binomial, gappy[c('case', 'age', 'bmi')], model = FALSE, y = FALSE)",
         "case ~ age", "transform(gappy, age = age + 0 * bmi)", None),
        ("glm(cbind(ncases, ncontrols) ~ alcgp, binomial, esoph)", "cbind(ncases, ncontrols) ~ alcgp",
         "esoph", None),
        ("glm(ncases / (ncases + ncontrols) ~ alcgp, binomial, esoph, weights = ncases + ncontrols)",
         "cbind(ncases, ncontrols) ~ alcgp", "esoph", None),
        ("rms::lrm(status ~ age + bmi + site, gappy)", "status ~ age + bmi + site", "gappy", None),
        ("rms::lrm(case ~ bmi + site, gappy, subset = site != 'west')", "case ~ bmi + site",
         "subset(gappy, site != 'west')", None),
        ("suppressWarnings(rms::lrm(case ~ age, d, weights = n))", "case ~ age", "d", "n"),
        ("rms::lrm(case ~ age + offset(log(exposure)), d)", "case ~ age + offset(log(exposure))", "d", None),
    ],
)  # fmt: skip
def test_a_fit_gives_what_the_core_gives_on_the_same_people(r, fit, formula, data, counts):
    from_r = cc.validate(r(fit), design=FRACTIONS, counts=counts, statistics=QUICK["statistics"][1:])
    model = cc.fit(formula, r(data), design=FRACTIONS, counts=counts)
    assert_same(from_r, cc.validate(model, statistics=QUICK["statistics"][1:]))
    assert not any("fitted again" in note for note in from_r.notes)


@pytest.mark.parametrize(
    ("fit", "design", "options"),
    [
        ("glm(case ~ age, quasibinomial, d, weights = w)", cc.Weighted("w"), {}),
        ("glm(case ~ age, binomial('probit'), d)", cc.Cohort(), {"family": "probit"}),
        ("glm(case ~ age, binomial, d, method = brglm2::brglmFit)", FRACTIONS, {"firth": True}),
    ],
)
def test_weighted_probit_and_firth_fits_stay_what_they_are(r, fit, design, options):
    from_r = cc.validate(r(fit), design=design, **QUICK)
    assert_same(from_r, cc.validate(cc.fit("case ~ age", r("d"), design=design, **options), **QUICK))
    assert not any("fitted again" in note for note in from_r.notes)


def test_a_fit_that_the_design_changes_says_so(r):
    fractions = {"North": 0.01, "east": 0.1, "west": 0.5}
    design = cc.CaseControl(case_fraction=1, control_fraction=fractions, strata="site")
    assert "fitted again" in cc.RiskModel(r("glm(case ~ age, binomial, d)"), design=design).notes[0]


def test_an_unconverged_glm_is_finished_and_says_so(r):
    fit = r("suppressWarnings(glm(case ~ age, binomial, d, start = c(0, 0), control = list(maxit = 1)))")
    model = cc.RiskModel(fit, design=cc.Cohort())
    expected = list(r("fitted(glm(case ~ age, binomial, d, control = tight))"))
    assert model.predict(r("d"))["risk"].tolist() == pytest.approx(expected, abs=1e-8)
    assert "fitted again" in model.notes[0]


def test_a_level_that_is_not_evidently_the_case_must_be_declared_and_modelled(r):
    folder = FIXTURES / "cases" / "event-is-first-level"
    expected = json.loads((folder / "case.json").read_text())["expect"]["numbers"]
    people = r(f"e <- read.csv('{(folder / 'data.csv').as_posix()}', stringsAsFactors = TRUE)")
    as_written = r("glm(status ~ age + hba1c, binomial, e)")
    releveled = r("glm(status ~ age + hba1c, binomial, transform(e, status = relevel(status, 'healthy')))")
    design = cc.CaseControl(prevalence=0.02)
    for fit, case_value, message in [
        (as_written, None, "is 'healthy', but either that or 'disease'"),
        (as_written, "disease", "chance of 'healthy', not of 'disease'"),
        (releveled, None, "say case_value = 'disease'"),
        (releveled, "ill", "holds 'healthy' and 'disease'"),
    ]:
        with pytest.raises(cc.InputError, match=message):
            cc.RiskModel(fit, design=design, case_value=case_value)
    result = cc.validate(releveled, design=design, case_value="disease", statistics="cases")
    assert result["cases"].estimate == expected["cases"]
    risks = cc.RiskModel(releveled, design=design, case_value="disease").predict(people)["risk"]
    assert risks[:3].tolist() == pytest.approx(expected["first_risks"], rel=1e-5)


@pytest.mark.parametrize(
    ("outcome", "modelled", "other"),
    [
        ("case", 1, 0),
        ("case == 1", True, False),
        ("factor(case, labels = c('case', 'control'))", "control", "case"),
        ("structure(case, labels = c(case = 0, control = 1))", "control", "case"),
        ("structure(case, labels = c(alive = 0, dead = 1))", None, "alive"),
    ],
)
def test_a_declared_case_is_held_against_what_r_modelled(r, outcome, modelled, other):
    fit = r(f"fit <- glm(y ~ age, binomial, within(d, y <- {outcome}), control = tight)")
    model = cc.RiskModel(fit, design=cc.Cohort(), case_value=modelled)
    assert model.coefficients["estimate"].tolist() == pytest.approx(list(r("coef(fit)")), abs=1e-8)
    with pytest.raises(cc.InputError, match="this fit models the chance of"):
        cc.RiskModel(fit, design=cc.Cohort(), case_value=other)


def test_an_lrm_keeps_its_knots_on_new_data(r):
    fit = r("rcs <- rms::rcs; fit <- rms::lrm(case ~ rcs(age, 4) * smoker + site, d, eps = 1e-10)")
    model = cc.RiskModel(fit, design=cc.Cohort())
    assert list(model.coefficients.index[1:]) == list(r("names(coef(fit))[-1]"))
    risks = model.predict(r("subset(new, age > 60)"))["risk"].tolist()
    assert risks == pytest.approx(list(r("predict(fit, subset(new, age > 60), type = 'fitted')")), abs=1e-8)


def test_new_data_and_comparators_match_the_core_and_pass_the_r_check(r):
    fits = [("case ~ splines::ns(age, 2) + bmi", "d[d$age < 70, ]"), ("case ~ splines::ns(age, 2)", "d")]
    design = cc.CaseControl(prevalence=0.05)
    from_r = [
        cc.RiskModel(r(f"glm({formula}, binomial, {data})"), design=FRACTIONS) for formula, data in fits
    ]
    native = [cc.fit(formula, r(data), design=FRACTIONS) for formula, data in fits]
    options = {"design": design, "by": "grade", "r_check": True, **QUICK}
    results = [
        cc.validate(main, r("new"), compare={"other": other}, **options) for main, other in (from_r, native)
    ]
    assert_same(*results)
    assert not results[0].model.apparent
    assert results[0].cross_check.status == "agreed"
    outside = [[note for note in result.notes if "range" in note] for result in results]
    assert outside[0] == outside[1] != []


def test_predictions_flag_the_variable_and_not_its_columns(r):
    model = cc.RiskModel(r("glm(case ~ splines::ns(age, 3) + site, binomial, d)"), design=FRACTIONS)
    risks = model.predict({"age": [50, 95, 50], "site": ["east", "east", None]})
    assert risks["note"].tolist() == ["", "age is outside the fitted range", "missing site"]
    assert risks["outside_range"].tolist() == [False, True, False]


def test_a_formula_that_the_core_can_read_is_saved_and_contrasted(r, tmp_path):
    model = cc.RiskModel(r("glm(status ~ splines::ns(age, 3) + smoker, binomial, d)"), design=FRACTIONS)
    model = model.calibrate(prevalence=0.02)
    model.save(tmp_path / "model.json")
    saved = cc.load_model(tmp_path / "model.json")
    pd.testing.assert_frame_equal(saved.predict(r("new")), model.predict(r("new")), rtol=1e-9)
    native = cc.fit("case ~ ns(age, 3) + smoker", r("d"), design=FRACTIONS).calibrate(prevalence=0.02)
    profiles = {"smoker": True}, {"smoker": False}
    pd.testing.assert_frame_equal(model.contrast(*profiles), native.contrast(*profiles), rtol=1e-8)
    with pytest.raises(cc.InputError, match="other columns than R's"):
        cc.RiskModel(r("glm(case ~ grade, binomial, d)"), design=FRACTIONS).save(tmp_path / "no.json")


def test_names_that_collide_or_look_like_code_stay_text(r):
    fit = r("""
        odd <- data.frame(case = d$case, g = factor(d$smoker, labels = c("0", "11")),
                          g1 = factor(d$n > 1, labels = c("0", "1")), g11 = d$bmi)
        odd[["stop('x') \\u00e2ge"]] <- d$age
        odd$site <- factor(d$site, labels = c("a", "b `q()`", "b `q()` "))
        fit <- glm(case ~ ., binomial, odd, control = tight)
    """)
    coefficients = cc.RiskModel(fit, design=cc.Cohort()).coefficients
    assert coefficients.index.is_unique
    assert coefficients["estimate"].tolist() == pytest.approx(list(r("coef(fit)")), abs=1e-8)


@pytest.mark.parametrize(
    ("fit", "design", "message"),
    [
        ("lm(case ~ age, d)", FRACTIONS, "class 'lm'"),
        ("glm(case ~ age, poisson, d)", FRACTIONS, "family 'poisson'"),
        ("glm(case ~ age, binomial('cloglog'), d)", FRACTIONS, "link 'cloglog'"),
        ("glm(case ~ age, binomial('probit'), d)", FRACTIONS, "probit glm of a case-control"),
        ("glm(case ~ age, quasibinomial, d)", FRACTIONS, "quasibinomial"),
        ("glm(case ~ age, binomial, d, weights = w)", FRACTIONS, "prior weights 'w'"),
        ("glm(case ~ age, binomial, d)", cc.Weighted("w"), "not fitted with the design's sampling weights"),
        ("glm(case ~ age, binomial, d, weights = n)", cc.Weighted("w"), "not fitted with the design's"),
        ("glm(grade ~ age, binomial, d)", FRACTIONS, "levels 'low', 'mid', 'high'"),
        ("glm(factor(ifelse(case, 'case', 'control')) ~ age, binomial, d)", FRACTIONS, "chance of 'control'"),
        ("glm(case ~ age, binomial, d, subset = c(1:600, 1))", FRACTIONS, "cannot be told apart"),
        ("suppressWarnings(glm(case ~ status, binomial, d))", FRACTIONS, "separation: 'statusyes'"),
        ("glm(case ~ age, binomial, d, method = brglm2::brglmFit, type = 'AS_median')", FRACTIONS, "method"),
        ("{f <- glm(case ~ age, binomial, d); f$coefficients[2] <- 0.04; f}", FRACTIONS, "does not match"),
        ("local({y <- d$case; f <- glm(y ~ d$age, binomial); y <- rev(y); f})", FRACTIONS, "outcomes differ"),
        ("local({e <- d; f <- rms::lrm(case ~ age, e); e$case <- rev(e$case); f})", FRACTIONS, "outcomes"),
        ("local({e <- d; f <- rms::lrm(case ~ age, e); e$age <- e$age + 1; f})", FRACTIONS, "does not match"),
        ("rms::lrm(case ~ age, d, penalty = 5)", FRACTIONS, "penalised"),
        ("rms::robcov(rms::lrm(case ~ age, d, x = TRUE, y = TRUE), d$site)", FRACTIONS, "robcov"),
        ("rms::bootcov(rms::lrm(case ~ age, d, x = TRUE, y = TRUE), d$n, B = 5)", FRACTIONS, "bootcov"),
        # What rms 8 returns, whichever version is installed.
        ("{f <- rms::bootcov(rms::lrm(case ~ age, d, x = TRUE, y = TRUE), B = 5); f$orig.var <- NULL; f}",
         FRACTIONS, "bootcov"),
        ("rms::lrm(I(case + 1) ~ age, d)", FRACTIONS, "either that or '1' could be the case"),
        ("glm(y ~ age, binomial, within(d, y <- structure(case, labels = c(case = 0, control = 1))))",
         FRACTIONS, "chance of 'control'"),
        ("rms::lrm(grade ~ age, d)", FRACTIONS, "ordinal"),
        ("mgcv::gam(case ~ s(age), binomial, d)", FRACTIONS, "class 'gam'"),
        ("glm(case ~ age, binomial, d)", None, "Say how the sample was drawn"),
    ],
)  # fmt: skip
def test_a_fit_that_would_mislead_is_refused_by_name(r, fit, design, message):
    with pytest.raises(cc.InputError, match=message):
        cc.validate(r(fit), design=design)


@pytest.mark.parametrize(
    ("formula", "data", "new", "message"),
    [
        ("case ~ I(age - mean(age))", "d", "new", "depends on the other rows"),
        ("case ~ cut(age, 3)", "d", "new", "depends on the other rows"),
        ("case ~ as.numeric(factor(site))", "d", "new", "depends on the other rows"),
        ("case ~ site", "d", "transform(new, site = toupper(site))", "which the model was not fitted to"),
        ("case ~ age", "d", "transform(new, age = factor(age > 50))", "held numbers in the fit"),
        ("case ~ bmi", "{bmi <- d$bmi; d['case']}", "new['case']", "no column 'bmi'"),
        ("case ~ site * smoker", "subset(d, site != 'west' | !smoker)", "new", "no coefficient for"),
        ("status ~ age", "d", "transform(new, status = 'dead')", "'status' has 'dead'"),
    ],
)  # fmt: skip
def test_new_data_that_r_would_misread_are_refused(r, formula, data, new, message):
    model = cc.RiskModel(r(f"glm({formula}, binomial, {data})"), design=FRACTIONS)
    with pytest.raises(cc.InputError, match=message):
        cc.validate(model, r(new), design=FRACTIONS)


def test_a_frames_missing_values_and_levels_survive(r):
    table = cc.read(r("""data.frame(
        i = c(1L, NA, 3L), l = c(TRUE, NA, FALSE), s = c("\\u00e9", NA, "NA"), day = Sys.Date(),
        f = factor(c("b", NA, "A"), c("b", "A")))"""))  # fmt: skip
    frame = table.select(["i", "l", "s", "f"])
    assert np.array_equal(frame.isna(), [[False] * 4, [True] * 4, [False] * 4])
    assert frame.iloc[0].tolist() == [1, True, "é", "b"]
    assert list(frame["f"].cat.categories) == ["b", "A"]
    with pytest.raises(cc.InputError, match="'day' is of class 'Date'"):
        table.select(["day"])
