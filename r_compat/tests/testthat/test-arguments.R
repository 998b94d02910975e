d <- people(200, 1)
fit <- glm(case ~ age, binomial, d)
refused <- function(code, message) expect_error(code, message, class = "ccreport_input_error")

test_that("there is no default design, and no bare number in one", {
  refused(cc_validate(fit), "Say how the sample was drawn")
  refused(cc_validate(case ~ age, d), "Say how the sample was drawn")
  refused(cc_validate(fit, cohort(), newdata = d), "how the new sample was drawn")
  refused(case_control(0.03), "Name each argument")
})

test_that("no argument is ignored", {
  refused(cc_validate(fit, cohort(), threshold = 0.1), "no argument 'threshold'")
  refused(cc_validate(fit, cohort(), 0.1), "needs its name")
  refused(cc_validate(fit, cohort(), family = "additive"), "'family' cannot be used with a fitted model")
  refused(cc_validate(fit, cohort(), data = d), "new data as `newdata`")
  refused(cc_validate(fit, cohort(), newdata_design = cohort()), "without `newdata`")
  refused(cc_validate(fit, cohort(), counts = TRUE), "it has none")
  refused(cc_validate(d$age / 100, cohort(), outcome = d$case, firth = TRUE), "'firth' cannot be used")
  refused(cbrm_table(case ~ age, cohort(), data = d, family = "probit"), "'family' cannot be used")
})

test_that("columns are checked, and never taken from the workspace", {
  refused(cc_validate(fit, cohort(), by = "region"), "no column 'region'")
  refused(cc_validate(fit, cohort(), by = d$age), "names of columns")
  refused(cc_validate(d$age / 100, cohort(), outcome = d$case[-1]), "199 values of the outcome")
  age <- d$age
  refused(cc_population_risk(glm(case ~ age, binomial, d), cohort(), newdata = d["case"]), "no column 'age'")
})

test_that("a misplaced or doubled argument is named", {
  refused(cc_validate(case ~ age, fractions, d, cohorts = "site", strata = "site"), "Give 'strata' to the design")
  refused(cc_validate(case ~ age, cohort(), d, firth = TRUE, firth = FALSE), "'firth' is given twice")
  refused(cc_tail_test(fit, cohort(), by = "site"), "'by' cannot be used in cc_tail_test")
  refused(cc_validate(fit, cohort(), compare = case ~ site), "Fit the formula with glm")
  refused(cc_save_model(fit, c("a.json", "b.json"), cohort()), "must be a path")
})

test_that("a comparator that was fitted to other people does not borrow the design", {
  other <- people(200, 2)
  refused(cc_validate(other$age / 100, cohort(), other, outcome = "case", compare = fit), "its own sampling")
  refused(cc_validate(fit, fractions, compare = glm(case ~ age, binomial, other)), "its own sampling")
})

test_that("a factor's case is declared for a fit and for those compared with it", {
  needs_core()
  d$status <- factor(d$case, labels = c("well", "ill"))
  named <- glm(status ~ age, binomial, d, control = tight)
  refused(cc_population_risk(named, cohort()), "say case_value = 'ill'")
  result <- cc_validate(
    named, cohort(), case_value = "ill", compare = list(coded = fit, named = update(named, . ~ site)),
    statistics = "auc", r_check = FALSE
  )
  expect_equal(estimate(result, "auc"), auc(fitted(named), d$case))
})
