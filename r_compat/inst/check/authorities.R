# The same numbers from packages that we did not write, where those packages can give them.

is_installed <- function(package) length(installed_version(package)) > 0

# pROC ignores weights, so it applies only where they are constant within cases and within controls.
by_proc <- function(people, kind) {
  if (any(tapply(people$weight, people$y, function(w) diff(range(w)) > 1e-12 * w[1]))) return(NULL)
  curve <- pROC::roc(people$y, rank(people$score), levels = c(0, 1), direction = "<", quiet = TRUE)
  found <- list(estimate = as.numeric(pROC::auc(curve)))
  if (kind != "weighted" && all(people$stratum == people$stratum[1]) && min(table(people$y)) > 1) {
    found[c("lower", "upper")] <- as.numeric(pROC::ci.auc(curve, method = "delong"))[c(1, 3)]
  }
  found
}

survey_design <- function(people) {
  people$weight <- people$weight / mean(people$weight)
  survey::svydesign(ids = ~1, strata = ~cell, weights = ~weight, data = people)
}

# The first run finds the fit, and the second takes its variance there.
survey_glm <- function(formula, design) {
  fit <- function(start) {
    arguments <- list(formula, design, family = quasibinomial(), start = start, epsilon = 1e-12, maxit = 100)
    do.call(survey::svyglm, arguments)
  }
  fit(coef(fit(NULL)))
}

# survey takes each cell's size in the population as known. Where it is not, only the estimate compares.
by_survey <- function(people, design, key) {
  if (!all(is.finite(people$eta) & abs(people$eta) < 30)) return(NULL)
  found <- switch(key,
    observed_expected = survey::svyratio(~y, ~risk, design),
    brier = survey::svymean(~ I((y - risk)^2), design),
    calibration_in_the_large = survey_glm(y ~ offset(eta), design),
    calibration_slope = survey_glm(y ~ eta, design)
  )
  last <- function(values) as.numeric(values)[length(values)]
  sizes_known <- all(people$population == Inf & people$drift == 0)
  c(list(estimate = last(coef(found))), if (sizes_known) list(std_error = last(survey::SE(found))))
}

coefficients_by_survey <- function(fit) {
  people <- fit$people
  people$x <- fit$columns$x
  people$known_part <- fit$columns$offset
  found <- survey_glm(y ~ 0 + x + offset(known_part), survey_design(people))
  Map(function(b, error) list(estimate = b, std_error = error), unname(coef(found)), unname(survey::SE(found)))
}

# By package, what each can say about one statistic of everyone.
outside_opinions <- function(group, key) {
  people <- group$people
  in_survey <- c("observed_expected", "brier", "calibration_in_the_large", "calibration_slope")
  Filter(length, list(
    pROC = if (key == "auc" && is.null(people$cohort) && is_installed("pROC")) by_proc(people, group$kind),
    survey = if (key %in% in_survey && uses_survey(people, group$kind)) by_survey(people, group$survey, key)
  ))
}

# A cohort has no weights to check, and survey refuses a cell of one.
uses_survey <- function(people, kind) kind != "cohort" && min(people$cell_size) > 1 && is_installed("survey")
