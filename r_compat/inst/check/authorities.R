# The same numbers from packages that we did not write, where those packages can give them.

is_installed <- function(package) length(installed_version(package)) > 0

# pROC ignores weights, so it applies only where they are constant within cases and within controls.
by_proc <- function(people, scheme) {
  is_case <- people$y == 1
  varies <- function(w) diff(range(w)) > 1e-12 * w[1]
  if (varies(people$weight[is_case]) || varies(people$weight[!is_case])) return(NULL)
  # Ranks, because pROC refuses infinite scores.
  rising <- order(people$score)
  rank <- findInterval(people$score[rising], people$score[rising])
  curve <- pROC::roc(controls = rank[!is_case[rising]], cases = rank[is_case[rising]], direction = "<", quiet = TRUE)
  found <- list(estimate = as.numeric(pROC::auc(curve)))
  if (!scheme$general_weights && all(people$stratum == people$stratum[1]) && min(sum(is_case), sum(!is_case)) > 1) {
    found[c("lower", "upper")] <- as.numeric(pROC::ci.auc(curve, method = "delong"))[c(1, 3)]
  }
  found
}

survey_design <- function(people) {
  # Clusters, or people, are numbered across the strata, so there is no nesting to check.
  design <- survey::svydesign(
    ids = if (is_clustered(people)) ~cluster else ~1, strata = factor(people$cell),
    probs = data.frame(1), data = people, check.strata = FALSE
  )
  # Given as `probs`, each would be multiplied out over the stages in a call of its own.
  design$prob <- mean(people$weight) / people$weight
  # As in a subset() of a design, those with a weight of 0 stay in their stratum's size.
  design$fpc$sampsize[] <- if (is_clustered(people)) people$clusters else people$cell_size
  # Otherwise glm spends half its time on spelling out row numbers.
  attr(design$variables, "row.names") <- character(nrow(people))
  design
}

# It starts from R's own estimate, which it would leave if that were not its maximum too.
survey_glm <- function(formula, design, start) {
  settled_glm(start = start, function(start) {
    settings <- list(start = start, epsilon = 1e-12, maxit = 100, na.action = na.fail)
    do.call(survey::svyglm, c(list(formula, quote(design), family = quasibinomial()), settings))
  })
}

# survey takes each cell's size in the population as known. Where it is not, only the estimate compares.
by_survey <- function(group, key, estimate) {
  people <- group$people
  if (!all(is.finite(people$eta) & abs(people$eta) < 30)) return(NULL)
  design <- group$survey
  found <- switch(key,
    observed_expected = survey::svyratio(~y, ~risk, design),
    brier = survey::svymean(~ I((y - risk)^2), design),
    calibration_in_the_large = survey_glm(y ~ offset(eta), design, estimate),
    calibration_slope = survey_glm(y ~ eta, design, c(group$line[[1]]$value, estimate))
  )
  last <- function(values) as.numeric(values)[length(values)]
  sizes_known <- all(people$population == Inf & people$drift == 0)
  c(list(estimate = last(coef(found))), if (sizes_known) list(std_error = last(survey::SE(found))))
}

coefficients_by_survey <- function(fit) {
  people <- fit$people
  people$x <- fit$columns$x
  people$known_part <- fit$columns$offset
  found <- survey_glm(y ~ 0 + x + offset(known_part), survey_design(people), fit$in_sample$b)
  part <- if (all(people$population == Inf)) "std_error" else "unit"
  Map(function(b, error) setNames(list(b, error), c("estimate", part)), unname(coef(found)), unname(survey::SE(found)))
}

# By package, what each can say about one statistic of everyone.
outside_opinions <- function(group, key, estimate) {
  people <- group$people
  if (is_censored(people)) return(follow_up_opinions(group, key))
  in_survey <- c("observed_expected", "brier", "calibration_in_the_large", "calibration_slope")
  Filter(length, list(
    pROC = if (key == "auc" && is.null(people$cohort) && is_installed("pROC")) by_proc(people, group$scheme),
    survey = if (key %in% in_survey && is.null(people$cohort) && uses_survey(people, group$scheme)) by_survey(group, key, estimate)
  ))
}

# A cohort has no weights to check, and survey refuses a cell of one.
uses_survey <- function(people, scheme) {
  if (is_censored(people)) return(FALSE)
  (is_clustered(people) || (!scheme$whole_cohort && min(people$cell_size) > 1)) && is_installed("survey")
}
