# The authority is the registry: without mortality, a population at the table's first age has its risk.

rates <- data.frame(age = c("20-29", "30-39", "40+"), rate = c(300, 500, 200))

test_that("a matched fit calibrated to rates gives its reference population the registry's risk", {
  needs_core()
  survey <- infert[infert$case == 0, c("spontaneous", "induced")]
  model <- cc_calibrate(
    case ~ spontaneous + induced, matched("stratum"),
    data = infert, incidence = rates, per = 1e5, age = "age", years = 5, population = survey
  )
  expect_output(print(model), "over 5 years")
  risks <- cc_population_risk(model, newdata = cbind(survey, age = 20), to_age = 45)
  expect_equal(mean(risks$risk), 1 - exp(-0.09), tolerance = 1e-8)
  expect_equal(row.names(risks), row.names(survey))
  expect_error(cc_population_risk(model, cohort(), newdata = survey), "finished")
})

test_that("the cases stand in for a population, and the model is saved and validated", {
  needs_core()
  model <- cc_calibrate(
    case ~ spontaneous + induced, matched("stratum"),
    data = infert, incidence = rates, per = 1e5, age = "age", years = 5
  )
  file <- cc_save_model(model, withr::local_tempfile(fileext = ".json"))
  expect_true(jsonlite::read_json(file)$by_age$from_cases)
  new <- transform(infert[1:200, ], age = age + 1)
  result <- cc_validate(model, cohort(), data = new, statistics = "brier", r_check = FALSE)
  risk <- cc_population_risk(model, newdata = new)$risk
  expect_equal(estimate(result, "brier"), mean((new$case - risk)^2), tolerance = 1e-8)
})
