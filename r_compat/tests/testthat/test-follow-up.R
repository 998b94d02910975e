skip_if_not_installed("survival")

patients <- transform(
  survival::mgus2[1:700, ],
  months = ifelse(pstat == 1, ptime, futime), status = ifelse(pstat == 1, 1, 2 * death), risk = plogis(age / 50 - 4)
)
rate_of <- function(result) result$statistics$estimate[result$statistics$statistic == "event_rate"]
at_ten_years <- function(x, ...) {
  cc_validate(x, cohort(), ..., horizon = 120, censoring = "pooled", statistics = "event_rate", r_check = FALSE)
}
curves <- survival::survfit(survival::Surv(months, factor(status)) ~ 1, patients)
incidence <- summary(curves, times = 120)$pstate[, 2L]

test_that("every way to give competing events has survfit's incidence", {
  ending <- with(patients, survival::Surv(months, factor(status, 0:2, c("alive", "progressed", "died"))))
  expect_equal(rate_of(at_ten_years(patients$risk, outcome = ending, case_value = "progressed")), incidence)
  expect_equal(rate_of(at_ten_years(Surv(months, status) ~ age + sex, patients, case_value = 1)), incidence)
  fit <- survival::coxph(survival::Surv(months, status == 1) ~ age + sex, patients)
  result <- at_ten_years(
    fit,
    newdata = patients, newdata_design = cohort(), outcome = "Surv(months, status)", case_value = 1
  )
  expect_equal(rate_of(result), incidence)
  expect_match(result$notes, "These data have competing events", all = FALSE)
})

test_that("codes that Surv() would lose are refused", {
  expect_error(at_ten_years(patients$risk, outcome = survival::Surv(patients$months, patients$status)), "would drop")
})
