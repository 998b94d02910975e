# The authorities are R's own glm and predict.

test_that("a published model gives glm's risks and intervals, whatever the order of its covariance", {
  needs_core()
  d <- people(600, 1)
  fit <- glm(case ~ age + site, binomial, d, control = tight)
  model <- cc_published(coef(fit), levels = fit$xlevels, covariance = vcov(fit)[4:1, 4:1])
  link <- predict(fit, d[1:5, ], se.fit = TRUE)
  risks <- cc_population_risk(model, newdata = d[1:5, ])
  expect_equal(risks$risk, unname(plogis(link$fit)), tolerance = 1e-10)
  expect_equal(risks$upper, unname(plogis(link$fit + qnorm(0.975) * link$se.fit)), tolerance = 1e-8)

  corrected <- cc_published(coef(fit), levels = fit$xlevels, design = fractions)
  result <- cc_validate(
    glm(case ~ age, binomial, d), fractions,
    compare = list(paper = corrected), statistics = "brier", r_check = FALSE
  )
  error <- (d$case - plogis(predict(fit) - log(0.8 / 0.05)))^2
  expect_equal(estimate(result, "brier", "paper"), weighted.mean(error, ifelse(d$case == 1, 1 / 0.8, 1 / 0.05)))
})

test_that("a saved fit is loaded, and recalibrated as glm would do it", {
  needs_core()
  fit <- glm(case ~ age, binomial, people(300, 2), control = tight)
  file <- cc_save_model(cc_model(fit, fractions), withr::local_tempfile(fileext = ".json"))
  new <- people(500, 3)
  model <- cc_recalibrate(cc_load_model(file), cohort(), data = new, slope = TRUE)
  refit <- glm(new$case ~ predict(fit, new), binomial, control = tight)
  expect_equal(cc_population_risk(model, newdata = new)$risk, unname(fitted(refit)), tolerance = 1e-7)
})

test_that("a contrast averages over the fit's own people, or over a population", {
  needs_core()
  d <- people(600, 4)
  fit <- glm(case ~ age + site, binomial, d, control = tight)
  risks <- vapply(c("North", "east"), function(level) mean(predict(fit, transform(d, site = level), "response")), 0)
  expected <- unname(c(risks, risks[1] / risks[2], risks[1] - risks[2]))
  own <- cc_contrast(fit, cohort(), first = list(site = "North"), second = list(site = "east"))
  expect_equal(own$estimate, expected, tolerance = 1e-7)
  published <- cc_published(coef(fit), levels = fit$xlevels)
  given <- cc_contrast(published, first = c(site = "North"), second = data.frame(site = factor("east")), population = d)
  expect_equal(given$estimate, expected, tolerance = 1e-7)
})

test_that("the people for a sensitivity are those for a proportion of the cases", {
  needs_core()
  model <- cc_published(c("(Intercept)" = -3, age = 0.03))
  d <- people(2000, 5)
  found <- cc_sample_size(model, d, design = cohort(), widths = c(sensitivity = 0.05), thresholds = 0.2)
  risk <- plogis(-3 + 0.03 * d$age)
  caught <- weighted.mean(risk >= 0.2, risk)
  expect_equal(found$cases, caught * (1 - caught) * (2 * qnorm(0.975) / 0.05)^2, tolerance = 0.04)
  expect_equal(found$people, found$cases / mean(risk), tolerance = 1e-3)
})

test_that("a real value that looks like a code for missing can be declared", {
  needs_core()
  d <- transform(people(300, 8), age = replace(round(age / 2), 1:9, 999))
  model <- cc_published(c("(Intercept)" = -1, age = 0.001))
  expect_error(cc_recalibrate(model, cohort(), data = d, outcome = "case"), "999")
  model <- cc_recalibrate(model, cohort(), data = d, outcome = "case", not_missing = "age=999")
  risks <- cc_population_risk(model, newdata = d, not_missing = list(age = 999))
  expect_equal(mean(risks$risk), mean(d$case), tolerance = 1e-7)
})

test_that("what these verbs cannot use is refused", {
  refused <- function(call, words) expect_error(call, words, class = "ccreport_input_error")
  fit <- glm(case ~ age, binomial, people(100, 6))
  refused(cc_published(c(-3, 0.1)), "a name of their own")
  refused(cc_published(c(age = 1, age = 2)), "a name of their own")
  refused(cc_published(coef(fit), exponent = TRUE), "unnamed or unknown")
  refused(cc_published(c(a = 1, b = 2), covariance = vcov(fit)), "names of the coefficients")
  refused(cc_recalibrate(fit, cohort(), data = people(100, 7)), "cc_model")
  refused(cc_contrast(fit, cohort(), list(age = 50), list(age = 40)), "Name the two profiles")
  refused(cc_contrast(fit, cohort(), first = list(age = 50:51), second = list(age = 40)), "one value")
  refused(cc_sample_size(auc = 0.7, prevalence = 0.1, widths = c(auc = 0.1)), "Say how")
})
