# The entry point of the cross-check: from raw columns, a formula and a declared design to the numbers.
#
# A study is a kind of `outcome`, its values `y`, and a `design`. A model has its formula and its
# `columns` for that study, and what it `saved`. Only a model with a `development` study is fitted afresh.

# The model as R has it: its form, allele frequencies and coefficients, and its own fit if it made one.
own_model <- function(model) {
  own <- list(b = model$saved$coefficients, frequencies = unlist(model$saved$frequencies))
  if (is.null(model$development)) return(own)
  fit <- fit_model(replace(model, "columns", model$development["columns"]), model$development)
  population <- fit$population
  if (!is.null(model$later_prevalence)) {
    population <- list(b = calibrated(population, fit$family, reweighted_to(fit$people, model$later_prevalence))$b)
  }
  b <- if (model$intercept_is_given) replace(population$b, 1, own$b[1]) else population$b
  list(b = b, frequencies = fit$frequencies$value, form = fit$form, fit = fit, covariance = population$covariance)
}

# The population's log-odds for everyone supplied; NA for those who are left out.
log_odds_under <- function(model, own, study) {
  supplied <- model_data(model, study)
  supplied$usable <- supplied$usable & !in_left_out_cohorts(model, model$columns)
  data <- rows_where(supplied$data, supplied$usable)
  if (!is.null(model$rates)) {
    return(replace(rep(NA_real_, length(study$y)), supplied$usable, qlogis(risks_by_age(model, own, data))))
  }
  baseline <- case_of("baseline", model$baseline)
  size <- length(own$b) - baseline$size
  if (is.null(model$right_side)) {
    columns <- list(offset = qlogis(data$v1))
    eta <- columns$offset + own$b[1]
  } else {
    form <- if (is.null(own$form)) saved_form(model, data) else own$form
    columns <- if (isTRUE(model$is_development)) own$fit$columns else model_columns(form, data)
    eta <- log_odds_of(family_of(model$family, columns, own$frequencies), own$b[seq_len(size)], seq_len(nrow(data)))
  }
  eta <- replace(rep(NA_real_, length(study$y)), supplied$usable, baseline$log_odds(eta, own$b[-seq_len(size)], model$saved))
  structure(eta, columns = if (!is.null(study$seen) || model$is_score) columns[c("x", "offset")])
}

# The censoring score of these people, from the terms behind each model's log-odds.
score_by_terms <- function(people, keep, ...) {
  censoring_score(people, lapply(list(...), function(eta) lapply(attr(eta, "columns"), part, keep[!is.na(eta)])))
}

saved_form <- function(model, data) {
  list(
    terms = explicit_terms(model$right_side, data, model$saved$parameters), variants = unlist(model$variants),
    cohorts = unlist(model$saved$cohorts), heterogeneous = model$heterogeneous
  )
}

# Equal sums, taken in a different order, differ in their last digits. They are still ties.
with_ties <- function(eta) {
  rising <- order(eta)
  ranked <- eta[rising]
  is_first <- c(TRUE, diff(ranked) >= 1e-10) %in% TRUE
  replace(eta, rising, ranked[is_first][cumsum(is_first)])
}

# With no absolute risk, each cohort's intercept is its own sampling ratio, and people are ranked without it.
within_cohorts <- function(model) !is.null(model$columns$cohort) && !model$absolute

in_left_out_cohorts <- function(model, columns) {
  if (is.null(columns$cohort)) FALSE else as_column(columns$cohort) %in% unlist(model$left_out)
}

scored_people <- function(study, model, eta, keep) {
  people <- people_in(study, keep)
  people$by_outcome <- !scheme_of(study$design)$general_weights && all(people$stratum == people$stratum[1])
  people$declared <- scheme_of(study$design)$sets_prevalence
  people$sample_size <- nrow(people)
  if (model$is_score) {
    people <- as_scored(people, eta, keep)
  } else if (is.null(model$right_side) && is.null(model$rates) && identical(model$saved$coefficients, 0)) {
    people$eta <- eta[keep]
    people$score <- people$risk <- model$columns$v1$values[keep]
    people$rounding <- 0
  } else {
    eta <- eta[keep]
    if (within_cohorts(model)) {
      people$cohort <- model$columns$cohort$values[keep]
      reference <- people$y == 0 | ave(people$y, people$cohort) == 1
      eta <- eta - ave(eta * reference, people$cohort) / ave(1 * reference, people$cohort)
    }
    people$score <- people$eta <- with_ties(eta)
    people$risk <- plogis(people$eta)
    people$rounding <- 1e-10
  }
  people$shared_by <- people$risk
  people
}

# Some people, and what several statistics share, each computed when it is first needed.
group_of <- function(people, scheme, absolute) {
  people <- weighed(people, people$shared_by)
  delayedAssign("scored_outside", by_risk_regression(people, as_drawn))
  as_drawn <- scheme
  scheme <- scheme_for(people, scheme)
  has_level <- absolute && scheme$knows_population
  delayedAssign("null", fixed_null(people, scheme, absolute))
  delayedAssign("inner", uncertain(people))
  delayedAssign("on_line", in_cohorts_of_both(inner))
  delayedAssign("line", calibration_line(on_line))
  delayedAssign("lowest", weighted_quantiles(people$score, people$weight))
  delayedAssign("highest", weighted_quantiles(-people$score, people$weight))
  delayedAssign("errors", calibration_errors(inner))
  delayedAssign("residuals", null_residuals(null))
  delayedAssign("survey", survey_design(people))
  environment()
}

# An error in one number must not hide a disagreement in another.
attempt <- function(expression) {
  found <- tryCatch(expression, error = function(error) list(error = conditionMessage(error)))
  if (is.null(found)) list() else found
}

population_intercept <- function(own) {
  covariance <- own$covariance
  # A sum of modelled and empirical parts can fall just short of a covariance matrix.
  valid <- !is.null(covariance) && all(diag(covariance) > 0) && min(eigen(cov2cor(covariance))$values) > -1e-9
  if (valid) wald(own$b[1], sqrt(covariance[1, 1]), df = design_df(own$fit$people)) else list(estimate = own$b[1])
}

# `wanted` lists groups of requests. Each has a `key` and a `threshold`, and the `column` and `level` of its
# subgroup or the number of its `comparator`. Each gets an answer, which is empty if R has none.
recompute <- function(study, model, comparators, subgroups, wanted, options) {
  set.seed(1)
  scheme <- scheme_of(study$design)
  study <- with_outcome(study)
  if (!is.null(model$development)) model$development <- with_outcome(model$development)
  # Cohorts that the model left out are no part of its population. Given its data, R finds them for itself.
  if (model$is_development) model$development <- c(study, model["columns"])
  if (!is.null(model$development$columns$cohort)) {
    model$left_out <- one_sided_cohorts(replace(model, "columns", model$development["columns"]), model$development)
    model$development <- without(model$development, in_left_out_cohorts(model, model$development$columns))
  }
  study <- without(study, in_left_out_cohorts(model, model$columns))
  own <- own_model(model)
  eta <- log_odds_under(model, own, study)
  keep <- !is.na(eta)
  people <- scored_people(study, model, eta, keep)
  # On a model's own data, censoring is estimated as it was for the fit.
  if (options$apparent && !is.null(score <- score_by_terms(people, keep, eta))) people$shared_by <- score
  calls <- rows_where(list2DF(lapply(model$columns[unlist(model$variants)], "[[", "values"), length(keep)), keep)
  as_they_stand <- scheme$whole_cohort && model$absolute && options$refitted_here == "nothing"
  people$nuisance <- cbind(
    switch(options$refitted_here, nothing = NULL, intercept = rep(1, nrow(people)), slope = people$eta),
    if (model$is_score) cbind(people$eta, people$adjust),
    if (within_cohorts(model)) group_terms(people$y, people$cohort),
    if (!as_they_stand) missingness_terms(calls, people$y)
  )

  people$slope_refitted <- options$refitted_here == "slope"
  everyone <- group_of(people, scheme, model$absolute)
  if (options$apparent) {
    own_fit <- function() if (model$is_development) own$fit else fit_model(model, study, own$frequencies)
    delayedAssign("null", fitted_null(everyone$people, everyone$scheme, own_fit(), model), assign.env = everyone)
  }
  delayedAssign("held_out", {
    held <- held_out_log_odds(own$fit, subgroups[[options$centres]][keep])
    if (!is.null(held)) scored_people(study, model, replace(eta, keep, held), keep)
  })
  group_for <- function(request) {
    if (options$apparent && isTRUE(request$column == options$centres)) {
      if (is.null(held_out)) return(NULL)
      group_of(rows_where(held_out, subgroups[[request$column]][keep] == request$level), scheme, model$absolute)
    } else if (!is.null(request$column)) {
      group_of(rows_where(people, subgroups[[request$column]][keep] == request$level), scheme, model$absolute)
    } else if (!is.null(request$comparator)) {
      other <- comparators[[request$comparator]]
      other_eta <- log_odds_under(other, own_model(other), study)
      both <- comparable(study, keep & !is.na(other_eta))
      theirs <- scored_people(study, other, other_eta, both)
      group <- group_of(theirs, scheme, other$absolute)
      # A difference needs the same weights on both sides.
      score <- score_by_terms(theirs, both, eta, other_eta)
      group$paired <- weighed(theirs, score)
      group$under_main_model <- weighed(scored_people(study, model, eta, both), score)
      group
    } else {
      everyone
    }
  }
  answer <- function(request, group) {
    if (is.null(group) || is_over_centres(request)) return(NULL)
    overall <- identical(group, everyone)
    if (request$key == "population_intercept") return(population_intercept(own))
    if (!is.null(group$people$adjust) && length(found <- score_measure(group, request$key, options$thresholds))) return(found)
    if (!is.null(scheme$own_answer)) {
      fit <- if (overall && options$apparent && request$is_test) own_fit()
      return(scheme$own_answer(request, group, fit, options, overall && options$simulate))
    }
    if (request$key == "risk_groups") return(list(groups = risk_groups(group)))
    if (request$is_test) {
      if (is_clustered(group$people) && is_censored(group$people)) return(NULL)
      residuals <- function() if (overall && options$simulate) group$residuals
      return(fit_test(group$null, request$key, options$grid, residuals(), !options$asymptotic))
    }
    found <- measure(group, request$key, request$threshold)
    c(found, if (overall) list(outside = outside_opinions(group, request$key, found$estimate)))
  }
  statistics <- lapply(wanted, function(requests) {
    group <- group_for(requests[[1]])
    lapply(requests, function(request) attempt(answer(request, group)))
  })
  if (!is.null(options$centres)) statistics <- with_pooled(statistics, wanted, options$centres)
  c(list(statistics = statistics), if (!is.null(own$fit)) about_the_fit(own$fit, scheme_of(model$development$design)))
}

about_the_fit <- function(fit, scheme) {
  if (!is.null(fit$table)) return(list(coefficients = fit$table, fitted_by = fit$fitted_by, survey_coefficients = list()))
  in_survey <- scheme$general_weights && fit$by_glm && uses_survey(fit$people, scheme)
  list(
    coefficients = coefficient_table(fit), fitted_by = if (fit$by_glm) "R glm" else "R",
    survey_coefficients = attempt(if (in_survey) coefficients_by_survey(fit))
  )
}
