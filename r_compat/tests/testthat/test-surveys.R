# The authority is survey. A svyglm's standard errors are those of the step before its last, hence 1e-5.

skip_if_not_installed("survey")
utils::data("nhanes", package = "survey", envir = environment())
nhanes$risk <- plogis(-4 + 0.6 * as.integer(nhanes$agecat) + 0.2 * nhanes$RIAGENDR)
drawn <- survey::svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~WTMEC2YR, nest = TRUE, data = nhanes)
error_of_ratio <- function(result) with(as.data.frame(result), std_error[statistic == "observed_expected"])

test_that("a svyglm keeps its design, even for a subset that has lost a whole cluster", {
  needs_core()
  part <- subset(drawn, !(SDMVSTRA == 75 & SDMVPSU == 1))
  fit <- survey::svyglm(factor(HI_CHOL) ~ agecat + scale(race), part, family = quasibinomial(), epsilon = 1e-14)
  found <- cc_validate(fit, statistics = "auc", r_check = FALSE)$coefficients
  expect_equal(found$estimate, unname(coef(fit)), tolerance = 1e-5)
  expect_equal(found$std_error, unname(survey::SE(fit)), tolerance = 1e-5)
  expect_equal(cc_population_risk(fit)$risk, unname(fitted(fit)), tolerance = 1e-5)
})

test_that("a svydesign is both the design and the data", {
  needs_core()
  result <- cc_validate("risk", drawn, outcome = "HI_CHOL", statistics = "observed_expected", r_check = FALSE)
  ratio <- survey::svyratio(~HI_CHOL, ~risk, drawn, na.rm = TRUE)
  expect_equal(error_of_ratio(result), as.numeric(survey::SE(ratio)), tolerance = 1e-8)
})

test_that("another fit is validated on a survey", {
  needs_core()
  fit <- glm(HI_CHOL ~ agecat, binomial, nhanes[1:2000, ])
  result <- cc_validate(fit, cohort(), newdata_design = drawn, statistics = "observed_expected", r_check = FALSE)
  ratio <- survey::svyratio(~HI_CHOL, ~p, update(drawn, p = predict(fit, nhanes, "response")), na.rm = TRUE)
  expect_equal(error_of_ratio(result), as.numeric(survey::SE(ratio)), tolerance = 1e-5)
})

test_that("what the variance cannot honour is refused by name", {
  refused <- function(design, words) expect_error(cc_validate(HI_CHOL ~ agecat, design), words)
  refused(survey::as.svrepdesign(drawn), "replicate weights")
  refused(survey::postStratify(drawn, ~RIAGENDR, data.frame(RIAGENDR = 1:2, Freq = 1e8)), "post-stratification")
  refused(survey::svydesign(~1, fpc = rep(1e6, nrow(nhanes)), data = nhanes), "finite population correction")
  expect_error(cc_validate(HI_CHOL ~ agecat, drawn, data = nhanes), "brings its own data")
  expect_error(cc_validate(survey::svyglm(HI_CHOL ~ agecat, drawn)), "not a logistic")
})
