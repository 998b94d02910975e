# The steps that change an intercept after the fit, with the covariance carried through by the delta method.

# The estimate after its first coefficients have solved colSums(z * weight * (y - risk)) = 0.
# `at` has the log-odds at that solution, and their derivative.
solved_afresh <- function(estimate, at, z, people, weight) {
  free <- seq_len(ncol(z))
  variance <- weight * bernoulli_variance(at$eta)
  slopes <- crossprod(z * variance, at$slope)
  to_free <- diag(length(estimate$b))[, free, drop = FALSE] %*% solve(slopes[, free, drop = FALSE])
  follow <- diag(length(estimate$b)) - to_free %*% slopes
  carried <- estimate$influence %*% t(follow)
  own <- (z * weight * response_residual(people$y, at$eta)) %*% t(to_free)
  pull <- estimate$pull %*% t(follow)
  shared <- design_covariance(people, with_expected_totals(carried, pull, people), own)
  list(
    b = estimate$b,
    covariance = follow %*% estimate$covariance %*% t(follow) + design_covariance(people, own) + shared + t(shared),
    influence = carried + own,
    pull = pull + (z * variance) %*% t(to_free)
  )
}

# Under the model, the residuals of a stratum's cases sum to its total variance, and its controls' to minus
# that. Where cells are the cases and the controls, these sums are steadier than the observed ones.
with_expected_totals <- function(influence, pull, people) {
  if (identical(people$cell, people$stratum)) return(influence)
  total_in <- function(x, group) unname(rowsum(x, group))[match(group, sort(unique(group))), , drop = FALSE]
  expected <- (2 * people$y - 1) * total_in(pull, people$stratum)
  influence + (expected - total_in(influence, people$cell)) / people$cell_size
}

# Beside the terms for missing calls, the intercepts describe only those with every call.
intercepts_for_everyone <- function(estimate, family, columns, people, weight) {
  free <- seq_len(columns$intercepts)
  z <- columns$x[, free, drop = FALSE]
  estimate$b[free] <- estimate$b[free] + maximise(linear(z, family(estimate$b)$eta), 0 * free, people$y, weight)
  solved_afresh(estimate, family(estimate$b), z, people, weight)
}

# The likelihood takes each stratum's share of cases as random. The design fixed it, and leaves only
# the uncertainty of the population's: for one stratum, var(logit P) - 1/n1 - 1/n0.
with_fixed_counts <- function(estimate, people) {
  per_stratum <- function(values) rowsum(values / people$cell_size, people$stratum)[, 1]
  of_prevalence <- per_stratum(people$drift * (2 * people$y - 1))^2
  change <- per_stratum(1 / people$population - 1 / people$cell_size) + of_prevalence
  moved <- rowsum(estimate$pull, people$stratum)
  estimate$covariance <- estimate$covariance + crossprod(moved * change, moved)
  estimate
}

# The intercept at which the weighted mean risk is the weighted share of cases.
calibrated <- function(estimate, family, people) {
  moved <- function(change) replace(estimate$b, 1, estimate$b[1] + change)
  rate <- weighted.mean(people$y, people$weight)
  estimate$b <- moved(increasing_root(function(change) {
    weighted.mean(plogis(family(moved(change))$eta), people$weight) / rate - 1
  }))
  solved_afresh(estimate, family(estimate$b), matrix(1, nrow(people)), people, people$weight)
}

reweighted_to <- function(people, prevalence) {
  share <- ifelse(people$y == 1, prevalence, 1 - prevalence)
  people$weight <- share * people$weight / ave(people$weight, people$y, FUN = sum)
  people
}
