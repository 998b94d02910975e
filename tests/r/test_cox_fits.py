"""Cox fits from a live R. The authorities are survfit and rms's survest, on the fits themselves."""

import numpy as np
import pandas as pd
import pytest

import ccreport as cc

pytestmark = pytest.mark.r

STUDY = """
d <- survival::rotterdam[seq(1, 2982, 4), c("age", "size", "nodes", "grade", "pgr", "rtime", "recur")]
d$years <- ceiling(d$rtime / 30) / 12; d$age[5] <- NA; d$w <- 1 + d$grade / 2; d$ending <- d$recur + 1
new <- d[c(1, 200, 450, 700), ]
Surv <- survival::Surv; coxph <- survival::coxph; strata <- survival::strata
by_survfit <- function(fit, part = "surv") c(summary(survival::survfit(fit, new), times = 5)[[part]])
"""


@pytest.fixture(scope="module")
def r():
    from rpy2 import rinterface

    rinterface.initr()
    home = rinterface.evalr("new.env()")
    rinterface.evalr(STUDY, envir=home)
    return lambda code: rinterface.evalr(code, envir=home)


@pytest.mark.parametrize(
    "fit",
    [
        "coxph(Surv(years, recur) ~ splines::ns(age, 3) + size + nodes, d)",
        "coxph(Surv(years, ending) ~ age, d, ties = 'breslow', subset = grade == 3)",
        "coxph(Surv(years, recur == 1) ~ size * log(nodes + 1) + I(2 * age) + age, d, y = FALSE)",
    ],
)
def test_risks_and_their_errors_are_survfits(r, fit):
    risks = cc.RiskModel(r(f"fit <- {fit}"), design=cc.Cohort(), horizon=5).predict(r("new"))
    survival, error = np.array(r("by_survfit(fit)")), np.array(r("by_survfit(fit, 'std.err')"))
    np.testing.assert_allclose(risks["risk"], 1 - survival, rtol=1e-8)
    width = np.log(risks["upper"] / (1 - risks["upper"]) * survival / (1 - survival))
    np.testing.assert_allclose(width / 1.959963985 * survival * (1 - survival), error, rtol=1e-6)


def test_a_weighted_fit_has_survfits_risks_and_no_intervals(r):
    fit = r("fit <- coxph(Surv(years, recur) ~ age + size, d, weights = w)")
    risks = cc.RiskModel(fit, design=cc.Weighted("w"), horizon=5).predict(r("new"))
    np.testing.assert_allclose(risks["risk"], 1 - np.array(r("by_survfit(fit)")), rtol=1e-8)
    assert risks["lower"].isna().all()


def test_a_cph_has_survests_risks(r):
    fit = r(
        "rcs <- rms::rcs; fit <- rms::cph(Surv(years, recur) ~ rcs(age, 4) + size, d, x = TRUE, y = TRUE)"
    )
    risks = cc.RiskModel(fit, design=cc.Cohort(), horizon=5).predict(r("new"))
    expected = 1 - np.array(r("c(rms::survest(fit, new, times = 5)$surv)"))
    np.testing.assert_allclose(risks["risk"], expected, rtol=1e-6)


def test_it_is_apparent_on_its_own_data_even_once_saved(r, tmp_path):
    fit = r("coxph(Surv(years, recur) ~ age + size + nodes, d)")
    own = cc.validate(fit, design=cc.Cohort(), horizon=5, by="grade", draws=99, r_check=True)
    assert own.model.apparent
    assert own.cross_check.status == "agreed"
    assert any("competing event" in note for note in own.notes)
    live = cc.RiskModel(fit, design=cc.Cohort(), horizon=5)
    live.save(tmp_path / "cox.json")
    saved, options = cc.load_model(tmp_path / "cox.json"), {"design": cc.Cohort(), "statistics": "auc"}
    pd.testing.assert_frame_equal(saved.predict(r("new")), live.predict(r("new")))
    for model in (live, saved):
        assert cc.validate(model, r("d"), **options).model.apparent
        assert not cc.validate(model, r("d[1:400, ]"), **options).model.apparent
        with pytest.raises(cc.InputError, match="says nothing of a horizon of 3"):
            cc.validate(model, r("d"), horizon=3, **options)


@pytest.mark.parametrize(
    ("fit", "options", "words"),
    [
        ("Surv(years, recur) ~ age + strata(size), d", {}, "has strata"),
        (
            "Surv(years, recur) ~ tt(age), d[seq(6, 746, 9), ], tt = function(x, t, ...) x * t",
            {},
            "time-varying",
        ),
        ("Surv(age, age + years, recur) ~ nodes, d", {}, "start and stop"),
        ("Surv(years, recur) ~ survival::pspline(age), d", {}, "penalty"),
        ("Surv(years, recur) ~ age + survival::frailty(size), d", {}, "frailty"),
        ("Surv(years, recur) ~ age + offset(nodes / 9), d", {}, "offset"),
        ("Surv(years, factor(recur * grade)) ~ age, d, id = seq_along(age)", {}, "several kinds"),
        ("Surv(years, recur) ~ age, d, cluster = nodes", {}, "clusters"),
        ("Surv(years, recur) ~ age, d, weights = w", {}, "prior weights"),
        ("Surv(years, recur) ~ age, d", {"horizon": None}, "needs a horizon"),
        ("Surv(years, recur) ~ age, d", {"horizon": 50}, "Nobody was followed"),
        ("Surv(years, recur) ~ age, d", {"design": cc.CaseControl(prevalence=0.1)}, "fitted to a cohort"),
        ("Surv(years + runif(746), recur) ~ age, d", {}, "does not match its data"),
    ],
)
def test_what_the_baseline_cannot_describe_is_refused(r, fit, options, words):
    with pytest.raises(cc.InputError, match=words):
        cc.RiskModel(r(f"coxph({fit})"), **{"design": cc.Cohort(), "horizon": 5} | options)
