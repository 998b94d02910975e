"""Matched sets through the R package."""

import pytest

pytestmark = pytest.mark.r

IN_R = """
library(ccreport)
library(survival)
fit <- clogit(case ~ spontaneous + induced + strata(stratum), infert)
of_fit <- cc_validate(fit, matched(), statistics = "auc", r_check = FALSE)
model <- case ~ spontaneous + induced
of_formula <- cc_validate(model, matched("stratum"), infert, statistics = "auc", r_check = FALSE)
stopifnot(all.equal(coef(of_fit), coef(fit), tolerance = 1e-6), all.equal(coef(of_formula), coef(of_fit)))
cat(tryCatch(cc_validate(case ~ induced + strata(stratum), case_control(), infert), error = conditionMessage))
"""


def test_a_clogit_fit_and_its_formula_give_the_same_model(rscript, tmp_path):
    assert 'design = matched("set")' in rscript(IN_R, tmp_path)
