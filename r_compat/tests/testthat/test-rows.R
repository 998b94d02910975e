d <- transform(people(60, 1), n = 1:3)
size <- function(...) estimate(cc_validate(..., statistics = "auc", r_check = FALSE), "n")

test_that("other data must say whether the column of the model's counts counts them", {
  needs_core()
  fit <- glm(case ~ age, binomial, d, weights = n)
  new <- transform(people(40, 2), n = 1:40)
  new$event <- new$case
  on <- function(data, ...) size(fit, cohort(), counts = TRUE, newdata = data, newdata_design = cohort(), ...)
  expect_equal(on(d), sum(d$n))
  expect_error(on(new), "newdata_counts", class = "ccreport_input_error")
  expect_error(on(new, outcome = "event"), "newdata_counts", class = "ccreport_input_error")
  expect_equal(on(new, newdata_counts = FALSE), 40)
  expect_equal(on(transform(new, k = 2), newdata_counts = "k", outcome = "event"), 80)
  expect_error(on(new, newdata_counts = TRUE), "name of a column")
  expect_error(size(fit, cohort(), counts = TRUE, newdata_counts = "n"), "without `newdata`")
  fit <- glm(cbind(case, 1 - case) ~ age, binomial, d, weights = n)
  expect_error(on(new), "multiplier")
})

test_that("stacked imputations are refused, unless the rows are declared", {
  needs_core()
  long <- cbind(.imp = rep(1:2, each = 60), rbind(d, d))
  fit <- glm(case ~ age, binomial, long)
  expect_error(size(fit, cohort()), "'.imp' marks 2 stacked copies")
  expect_error(size(long$age / 100, cohort(), data = long, outcome = "case"), "stacked copies")
  expect_equal(size(fit, cohort(), newdata = long, newdata_design = cohort(), compare = fit, all_rows = TRUE), 120)
  expect_equal(size(update(fit, subset = .imp == 1), cohort()), 60)
})

test_that("subtotals are known by a heading that the formula does not use", {
  needs_core()
  table <- data.frame(
    region = rep(c("North", "South", "Total"), each = 2), x = 0:1,
    cases = c(5, 9, 7, 14, 12, 23), controls = c(50, 40, 60, 45, 110, 85)
  )
  formula <- cbind(cases, controls) ~ x
  expect_error(size(formula, cohort(), data = table), "'region' has 'Total' in 2 rows")
  expect_equal(size(formula, cohort(), data = table, all_rows = TRUE), 460)
})
