test_that("a repeated code stops a fit until not_missing says that it is real", {
  needs_core()
  d <- people(300, 1)
  d$age[1:6] <- 999
  fit <- glm(case ~ log(age), binomial, d, control = tight)
  expect_error(cc_population_risk(fit, cohort()), "holds 999", class = "ccreport_error")
  expect_equal(cc_population_risk(fit, cohort(), not_missing = list(age = 999))$risk, unname(fitted(fit)))
  risks <- cc_population_risk(case ~ log(age), cohort(), data = d, newdata = d[1:20, ], not_missing = "age=999")
  expect_equal(risks$risk, unname(fitted(fit))[1:20])
  result <- cc_validate(
    glm(case ~ site, binomial, d), cohort(),
    compare = list(aged = fit), not_missing = "age=999", statistics = "auc", r_check = FALSE
  )
  expect_equal(estimate(result, "auc", "aged"), auc(fitted(fit), d$case))
  expect_error(cc_population_risk(fit, cohort(), missing = 999), "to NA")
})

test_that("a word for missing does not turn counts into a category", {
  needs_core()
  d <- people(300, 1)
  d$kids <- rep(c("0", "1", "2", "unknown"), 75)
  expect_error(cc_population_risk(case ~ kids, cohort(), data = d), "'unknown' among numbers")
  expect_equal(cc_population_risk(case ~ factor(kids), cohort(), data = d)$risk, ave(d$case, d$kids))
})

test_that("labels and single precision mean what they do in a file", {
  needs_core()
  d <- people(300, 1)
  risk <- rep(c(0.2, 0.35, 0.7), 100)
  single <- readBin(writeBin(risk, raw(), size = 4), "double", 300, size = 4)
  coded <- structure(d$case + 1, labels = c(`0` = 1, `1` = 2))
  result <- cc_validate(single, cohort(), outcome = coded, case_value = 1, thresholds = 0.35, r_check = FALSE)
  expect_equal(estimate(result, "sensitivity"), mean(risk[d$case == 1] >= 0.35))
})

test_that("a fit to the codes behind labels of 0 and 1 is not given the labels", {
  needs_core()
  plain <- transform(people(300, 1), old = as.numeric(age > 60))
  coded <- plain
  coded$old <- structure(plain$old + 1, labels = c(`0` = 1, `1` = 2))
  fit <- glm(case ~ old, binomial, coded)
  expect_equal(cc_population_risk(fit, cohort(), newdata = coded)$risk, ave(plain$case, plain$old))
  expect_error(cc_population_risk(fit, cohort(), newdata = plain), "coded 1 = '0', 2 = '1'")
  expect_error(cc_save_model(fit, withr::local_tempfile(fileext = ".json"), cohort()), "fitted the codes of 'old'")
})
