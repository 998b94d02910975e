needs_core()
fit <- glm(cbind(ncases, ncontrols) ~ agegp + alcgp + tobgp, binomial, esoph)
set.seed(1)
result <- cc_validate(fit, case_control(prevalence = 0.003), r_check = FALSE)

test_that("print and summary show the user's formula and R's names", {
  expect_output(print(result), "cbind(ncases, ncontrols) ~ agegp + alcgp + tobgp", fixed = TRUE)
  expect_output(print(summary(result)), "agegp^4", fixed = TRUE)
  expect_named(coef(result), names(coef(fit)))
})

test_that("tests are htest objects, and set.seed repeats them", {
  set.seed(1)
  again <- cc_tail_test(fit, case_control(prevalence = 0.003))
  expect_s3_class(again, "htest")
  expect_identical(again[c("statistic", "p.value")], cc_tail_test(result)[c("statistic", "p.value")])
  expect_identical(result$tests$hosmer_lemeshow$parameter, c(df = 8))
  expect_false(withr::with_seed(2, seed_from(NULL)) == result$seed)
})

test_that("tidy and glance follow broom", {
  skip_if_not_installed("generics")
  tidied <- generics::tidy(result)
  expect_identical(tidied$conf.low, as.data.frame(result)$lower)
  expect_identical(generics::tidy(result, "coefficients")$term, names(coef(fit)))
  expect_identical(generics::glance(result)$auc, tidied$estimate[tidied$term == "auc"])
  expect_error(generics::tidy(result, conf.level = 0.9), "conf.level")
})

test_that("each plot draws, with the user's limits", {
  withr::local_pdf(NULL)
  for (which in c("calibration", "tails", "roc", "decision")) {
    expect_silent(plot(result, which, ylim = c(0, 7), yaxs = "i"))
    expect_equal(par("usr")[3:4], c(0, 7))
  }
})
