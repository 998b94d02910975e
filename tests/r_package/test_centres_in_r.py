"""Centres through the R package."""

import pytest

pytestmark = pytest.mark.r

IN_R = """
library(ccreport)
set.seed(1)
d <- data.frame(x = rnorm(1500), site = rep(letters[1:5], 300))
d$y <- rbinom(1500, 1, plogis(d$x - 1))
fit <- glm(y ~ x, binomial, d)
result <- cc_validate(fit, cohort(), centres = "site", statistics = "auc", r_check = FALSE)
risks <- predict(glm(y ~ x, binomial, d, subset = site != "a"), d[d$site == "a", ], type = "response")
row <- subset(result$statistics, group == "site=a" & statistic == "observed_expected")
stopifnot(all.equal(row$estimate, mean(d$y[d$site == "a"]) / mean(risks), tolerance = 1e-6))
print(result)
"""


def test_a_glm_is_fitted_again_without_each_centre(rscript, tmp_path):
    assert "Pooled over 5 centres" in rscript(IN_R, tmp_path)
