"""Case-cohort and nested samples through the R package."""

import pytest

pytestmark = pytest.mark.r

IN_R = """
library(ccreport)
library(survival)
model <- rel ~ factor(histol) + age
quick <- function(...) cc_validate(..., statistics = "auc", r_check = FALSE)
sample <- subset(nwtco, in.subcohort | rel == 1)
weight <- ifelse(sample$rel == 1, 1, sum(nwtco$rel == 0) / sum(sample$rel == 0))
expected <- coef(glm(model, quasibinomial, sample, weight))
stopifnot(
  all.equal(coef(quick(model, case_cohort("in.subcohort"), nwtco)), expected, tolerance = 1e-6),
  all.equal(coef(quick(model, case_cohort(sample$in.subcohort, 4028), sample)), expected, tolerance = 1e-6)
)
refusal <- function(code) cat(tryCatch(code, error = conditionMessage))
refusal(quick(glm(model, binomial, sample), case_cohort("in.subcohort", 4028)))
refusal(quick(Surv(edrel, rel) ~ age, nested(nwtco$in.subcohort | nwtco$rel, 3), nwtco, horizon = 1000))
"""


def test_a_formula_is_weighted_to_the_cohort_and_an_unweighted_fit_is_refused(rscript, tmp_path):
    shown = rscript(IN_R, tmp_path)
    assert "does not have the weights that case_cohort() works out" in shown
    assert "drawing 3 for each case would give" in shown
