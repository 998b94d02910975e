"""Weights of 0, against R's survey given the whole sample; and counts in a live fit's new data."""

import numpy as np
import pytest

import ccreport as cc
from ccreport.data import memory

pytestmark = pytest.mark.r

SURVEY = """
set.seed(1)
d <- data.frame(x = rnorm(120), site = rep(letters[1:12], each = 10), w = runif(120, 1, 5), n = 1:3)
d$y <- rbinom(120, 1, plogis(d$x))
d$risk <- plogis(0.8 * d$x)
d$w[runif(120) < 0.3 | d$site == "b"] <- 0
d$w[21:30] <- c(2, rep(0, 9))
d$y[which(d$w == 0)[1:8]] <- NA
d$x[which(d$w == 0)[5:12]] <- NA
"""


@pytest.fixture(scope="module")
def r():
    cc.r.start()
    from rpy2.robjects import r

    r(f"rows <- new.env(); local({{{SURVEY}}}, rows)")
    return lambda code: r(f"local({{{code}}}, rows)")


@pytest.mark.parametrize("strata", [(), "site"])
def test_a_weight_of_0_keeps_its_row_in_the_design(strata, r):
    r(f"s <- survey::svydesign(~1, weights = ~w, data = d{', strata = ~site' if strata else ''})")
    r("g <- suppressWarnings(survey::svyglm(y ~ x, s, family = quasibinomial(), epsilon = 1e-14))")
    design = cc.Weighted("w", strata=strata)
    model = cc.fit("y ~ x", r("d"), design=design)
    assert model.coefficients["estimate"].tolist() == pytest.approx(list(r("coef(g)")), rel=1e-7)
    assert model.coefficients["std_error"].tolist() == pytest.approx(list(r("survey::SE(g)")), rel=1e-6)
    fixed = cc.validate("risk", r("d"), outcome="y", design=design, r_check=True)
    ratio = fixed.to_frame().query("statistic == 'observed_expected'").iloc[0]
    expected = r("e <- survey::svyratio(~y, ~risk, s, na.rm = TRUE); c(coef(e), survey::SE(e))")
    assert [ratio["estimate"], ratio["std_error"]] == pytest.approx(list(expected), rel=1e-9)
    for check in (fixed.cross_check, cc.validate(model, by="n", r_check=True).cross_check):
        assert [each for each in check.comparisons if not each.agrees] == []
        assert check.status == "agreed", check.reason
        assert any("survey" in each.authority for each in check.comparisons)


def test_a_glm_may_have_weights_of_0(r):
    design = cc.Weighted("w")
    model = cc.RiskModel(r("glm(y ~ x, quasibinomial, d, weights = w)"), design=design)
    assert np.allclose(
        model.coefficients, cc.fit("y ~ x", r("d"), design=design).coefficients, equal_nan=True
    )


def test_a_live_fits_counts_in_new_data(r):
    r("known <- na.omit(d)")
    model = cc.RiskModel(r("glm(y ~ x, binomial, known, weights = n)"), design=cc.Cohort(), counts="n")

    def people(data, **declared):
        return cc.validate(
            model, r(data), design=cc.Cohort(), statistics="auc", **declared
        ).study.rows_supplied

    assert people("known") == r("sum(known$n)")[0]
    with pytest.raises(cc.InputError, match="counts=False"):
        people("known[1:60, ]")
    assert people("known[1:60, ]", counts=False) == 60
    assert people("known[1:60, ]", counts="n") == r("sum(known$n[1:60])")[0]


def test_a_live_fit_to_stacked_imputations_is_refused(r):
    fit = r("long <- cbind(.imp = rep(1:2, each = 120), rbind(d, d)); glm(y ~ x, binomial, long)")
    with pytest.raises(cc.InputError, match=r"'\.imp' marks 2 stacked copies"):
        cc.RiskModel(fit, design=cc.Cohort())
    declared = cc.RiskModel(fit, design=cc.Cohort(), all_rows=True)
    assert cc.validate(declared, statistics="auc").study.rows_supplied == 240


def test_r_is_not_given_more_people_than_it_can_hold(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 10**8)
    table = {"risk": [0.1, 0.3], "a": [10_000, 30_000], "b": [90_000, 70_000]}
    check = cc.validate(
        "risk", table, outcome="cbind(a, b)", design=cc.Cohort(), statistics="auc", r_check=True
    ).cross_check
    assert check.status == "not_run"
    assert "200,000 people" in check.reason
