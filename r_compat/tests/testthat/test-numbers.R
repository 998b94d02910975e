# The authorities are glm, predict and wilcox.test. Both fits converge within 1e-10, so 1e-8 allows only for that.

d <- people(500, 1)

test_that("population risks are glm's, less the log ratio of the fractions that remain", {
  needs_core()
  d$age[which(d$case == 1)[1:50]] <- NA
  row.names(d) <- paste0("id", 1:500)
  fit <- glm(case ~ splines::ns(age, 3) + site, binomial, d, na.action = na.exclude, control = tight)
  risks <- cc_population_risk(fit, fractions)
  ratio <- 0.8 * (1 - 50 / sum(d$case)) / 0.05
  expect_equal(setNames(risks$risk, row.names(risks)), plogis(predict(fit) - log(ratio)), tolerance = 1e-8)
  expect_equal(unique(risks$note[is.na(d$age)]), "missing splines::ns(age, 3)")
})

test_that("new data get the stored knots, and each comparator its own", {
  needs_core()
  new <- subset(people(400, 2), age > 50)
  d$dose <- sin(1:500)
  new$dose <- cos(seq_len(nrow(new)))
  fit <- glm(case ~ splines::ns(age, 3), binomial, d, control = tight)
  other <- glm(case ~ splines::ns(age, 3) + site + dose, binomial, d[d$age < 70, ], control = tight)
  result <- cc_validate(
    fit, fractions,
    newdata = new, newdata_design = cohort(), compare = list(other = other, plain = new$age / 100), r_check = FALSE
  )
  risk <- plogis(predict(fit, new) - log(16))
  expect_equal(estimate(result, "brier"), mean((new$case - risk)^2), tolerance = 1e-8)
  differences <- auc(risk, new$case) - c(auc(predict(other, new), new$case), auc(new$age, new$case))
  expect_equal(estimate(result, "auc_difference", c("other", "plain")), differences, tolerance = 1e-8)
  expect_false(result$overview$apparent)
})

test_that("a formula is fitted with the design's weights, which '.' leaves out", {
  needs_core()
  result <- cc_validate(case ~ ., d, weighted("w"), statistics = "auc", r_check = FALSE)
  expected <- coef(glm(case ~ age + site, quasibinomial, d, weights = w, control = tight))
  expect_equal(coef(result), expected, tolerance = 1e-8)
})

test_that("risks and weights can be vectors, and keep every digit", {
  needs_core()
  risk <- d$age / 300
  result <- cc_validate(risk, weighted(d$w), outcome = d$case == 1, thresholds = 1 / 7, r_check = FALSE)
  expect_equal(estimate(result, "observed_expected"), sum(d$w * d$case) / sum(d$w * risk), tolerance = 1e-12)
  expect_identical(unique(na.omit(result$statistics$threshold)), 1 / 7)
})

test_that("the core's refusal is a condition with its message", {
  needs_core()
  expect_error(
    cc_validate(case ~ age, case_control(prevalence = 3), data = d), "divide it by 100",
    class = "ccreport_input_error"
  )
  expect_length(leftovers(), 0)
})
