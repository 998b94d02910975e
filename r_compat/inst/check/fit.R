# Fitting a model to a study, and moving it to the population's scale.

# The model's variables for everyone supplied, and who has all that it needs.
model_data <- function(model, study) {
  data <- data.frame(row = seq_along(study$y))
  data[names(model$columns)] <- lapply(model$columns, as_column)
  required <- setdiff(names(data), unlist(model$variants))
  list(data = data, usable = comparable(study, !is.na(study$y) & complete.cases(data[required])))
}

# A fit leaves out any cohort that has only cases, or only controls.
one_sided_cohorts <- function(model, study) {
  supplied <- model_data(model, study)
  share_of_cases <- tapply(study$y[supplied$usable], supplied$data$cohort[supplied$usable], mean)
  names(which(share_of_cases == 0 | share_of_cases == 1))
}

# Whether any call is missing, and how many are, so far as the data can estimate their effects.
missingness_terms <- function(calls, y) {
  count <- Reduce(function(count, dosage) count + is.na(dosage), calls, 0)
  overlap <- function(term, among) {
    cases <- term[among & y == 1]
    controls <- term[among & y == 0]
    length(cases) && length(controls) && max(cases) > min(controls) && max(controls) > min(cases)
  }
  if (any(count > 0)) {
    cbind(if (overlap(sign(count), TRUE)) sign(count), if (overlap(count, count > 0)) count)
  }
}

# Frequencies among the genotyped controls, with their binomial standard errors.
allele_frequencies <- function(calls, people, value = NULL) {
  controls <- which(people$y == 0)
  sums <- vapply(calls, FUN.VALUE = c(copies = 0, weight = 0, squares = 0), function(dosage) {
    called <- controls[!is.na(dosage[controls])]
    weight <- people$weight[called]
    c(sum(weight * dosage[called]), sum(weight), sum(weight^2))
  })
  if (is.null(value)) value <- setNames(sums["copies", ] / sums["weight", ] / 2, names(calls))
  effective <- setNames(sums["weight", ]^2 / sums["squares", ], names(calls))
  list(value = value, error = sqrt(value * (1 - value) / (2 * effective)))
}

# An estimate has coefficients b and their covariance. Two matrices of people by coefficients go with
# it: each person's influence, and its `pull`, which is what a unit rise in their true log-odds adds to b.
fit_model <- function(model, study, known_frequencies = NULL) {
  if (!is.null(own_fit <- scheme_of(study$design)$own_fit)) return(own_fit(model, study))
  supplied <- model_data(model, study)
  data <- rows_where(supplied$data, supplied$usable)
  people <- people_in(study, supplied$usable)
  y <- people$y
  form <- list(
    terms = explicit_terms(model$right_side, data), variants = unlist(model$variants),
    cohorts = if (!is.null(data$cohort)) levels(droplevels(data$cohort)), heterogeneous = model$heterogeneous
  )
  columns <- model_columns(form, data)
  size <- ncol(columns$x)
  frequencies <- allele_frequencies(data[form$variants], people, known_frequencies)
  family <- family_of(model$family, columns, frequencies$value)
  nuisance <- missingness_terms(data[form$variants], y)
  if (length(form$cohorts)) nuisance <- not_aliased(nuisance, columns$x[, seq_along(form$cohorts), drop = FALSE])
  if (!length(nuisance)) nuisance <- NULL

  people <- weighed(people, censoring_score(people, list(columns)))
  scheme <- scheme_for(people, scheme_of(study$design))
  weighted <- scheme$general_weights
  weight <- if (weighted) people$weight / mean(people$weight) else 1
  shift <- if (weighted) 0 else people$shift
  # Where one shift suits everyone, the fit is the ordinary one, and the intercept is corrected afterwards.
  correction <- if (model$family != "probit" && all(shift == shift[1])) shift[1] else 0
  in_sample <- extended(family, size, shift - correction, nuisance)
  start <- numeric(size + NCOL(nuisance) * !is.null(nuisance))
  if (columns$intercepts) {
    level <- qlogis(mean(weight * y)) - mean(shift - correction)
    start[1] <- (if (model$family == "probit") qnorm(plogis(level)) else level) - mean(columns$offset)
  }
  maximum <- maximise(in_sample, start, y, weight, model$firth)
  suits_glm <- !model$firth && !is.null(attr(family, "is_linear"))
  if (suits_glm) {
    b <- by_glm(in_sample, maximum$b, y, weight)
    has_moved <- max(abs(in_sample(b)$eta - maximum$eta)) > 1e-10
    maximum <- if (has_moved) likelihood_at(b, in_sample, y, weight) else replace(maximum, "b", list(b))
  }

  b <- maximum$b
  inverse <- chol2inv(maximum$root)
  own <- seq_len(size)
  lever <- function(rows) in_sample(b, rows)$slope %*% inverse[, own, drop = FALSE]
  estimate <- list(
    b = b[own], covariance = inverse[own, own, drop = FALSE],
    influence = function(rows) lever(rows) * (part(weight, rows) * response_residual(y[rows], maximum$eta[rows])),
    pull = function(rows) lever(rows) * (part(weight, rows) * bernoulli_variance(maximum$eta[rows]))
  )
  if (weighted) estimate$covariance <- design_covariance(people, estimate$influence)
  if (!is.null(nuisance) && columns$intercepts) {
    as_drawn <- if (weighted) people else sampled_people(list(kind = "cohort"), y, rep(TRUE, length(y)))
    everyone <- extended(family, size, shift - correction)
    estimate <- intercepts_for_everyone(estimate, everyone, columns, as_drawn, weight)
  }
  # Everyone's log-odds in the population, under the fit to some of them.
  fitted_to <- function(among) {
    refit <- maximise(in_sample, b, y, weight * among, model$firth)$b[own]
    eta <- log_odds_of(family, replace(refit, 1, refit[1] - correction), seq_along(y))
    if (scheme$sets_prevalence || !is.null(nuisance)) levelled_among(eta, people, among) else eta
  }
  population <- estimate
  population$b[1] <- estimate$b[1] - correction
  variance <- diag(estimate$covariance)
  if (scheme$fixes_counts) {
    population <- with_fixed_counts(population, people, maximum$eta)
    # Otherwise only the intercept's variance changes, and the table shows the sample's intercept.
    if (model$family == "probit" || any(people$stratum != people$stratum[1])) {
      variance <- diag(population$covariance) * (diag(population$covariance) > 1e-7 * variance)
    }
  }
  if (scheme$sets_prevalence) population <- calibrated(population, family, people)
  list(
    form = form, people = people, columns = columns, frequencies = frequencies, family = family,
    nuisance = nuisance, in_sample = estimate, std_error = sqrt(variance), population = population,
    additive = if (model$family == "additive") list(family = in_sample, b = b, weight = weight, variance = diag(inverse)),
    fitted_to = fitted_to, by_glm = suits_glm, maximum = replace(maximum, "b", list(replace(b, 1, b[1] - correction)))
  )
}
