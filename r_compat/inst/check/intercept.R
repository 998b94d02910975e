# The steps that change an intercept after the fit, with the covariance carried through by the delta method.

# The estimate after its first coefficients have solved colSums(z * weight * (y - risk)) = 0.
solved_afresh <- function(estimate, family, z, people, weight) {
  everyone <- seq_len(nrow(people))
  eta <- log_odds_of(family, estimate$b, everyone)
  own <- z * (weight * response_residual(people$y, eta))
  own_pull <- z * (weight * bernoulli_variance(eta))
  slopes <- sum_over(everyone, function(rows) crossprod(part(own_pull, rows), family(estimate$b, rows)$slope))
  free <- seq_len(ncol(z))
  to_free <- diag(length(estimate$b))[, free, drop = FALSE] %*% solve(slopes[, free, drop = FALSE])
  follow <- diag(length(estimate$b)) - to_free %*% slopes
  shared <- design_covariance(people, estimate$influence, own, expected_totals(estimate, people))
  shared <- follow %*% shared %*% t(to_free)
  list(
    b = estimate$b,
    covariance = follow %*% estimate$covariance %*% t(follow) +
      to_free %*% design_covariance(people, own) %*% t(to_free) + shared + t(shared),
    influence = function(rows) estimate$influence(rows) %*% t(follow) + part(own, rows) %*% t(to_free),
    pull = function(rows) estimate$pull(rows) %*% t(follow) + part(own_pull, rows) %*% t(to_free)
  )
}

# Each cell's total influence. Under the model, the residuals of a stratum's cases sum to its total variance, and
# its controls' to minus that. Where cells are the cases and the controls, these are steadier than the observed sums.
expected_totals <- function(estimate, people) {
  cells <- cells_in(people)
  if (identical(people$cell, people$stratum)) return(totals_in(cells, estimate$influence))
  first <- people[vapply(cells, "[", 0L, 1), ]
  in_strata <- rowsum(totals_in(cells, estimate$pull), first$stratum)
  (2 * first$y - 1) * unname(in_strata[as.character(first$stratum), , drop = FALSE])
}

# Beside the terms for missing calls, the intercepts describe only those with every call.
intercepts_for_everyone <- function(estimate, family, columns, people, weight) {
  free <- seq_len(columns$intercepts)
  z <- columns$x[, free, drop = FALSE]
  eta <- log_odds_of(family, estimate$b, seq_len(nrow(people)))
  estimate$b[free] <- estimate$b[free] + maximise(linear(z, eta), 0 * free, people$y, weight)$b
  solved_afresh(estimate, family, z, people, weight)
}

# The likelihood takes each stratum's share of cases as random. The design fixed it, and leaves only
# the uncertainty of the population's: for one stratum, var(logit P) - 1/n1 - 1/n0. With several, n1 and n0 are
# the counts that the fitted log-odds `eta` expect, which keeps every variance from falling below zero.
with_fixed_counts <- function(estimate, people, eta) {
  per_stratum <- function(values) rowsum(values / people$cell_size, people$stratum)[, 1]
  of_prevalence <- per_stratum(people$drift * (2 * people$y - 1))^2
  of_counts <- per_stratum(1 / people$cell_size)
  if (length(of_counts) > 1) of_counts <- rowSums(1 / rowsum(cbind(expit(eta), expit(-eta)), people$stratum))
  change <- per_stratum(1 / people$population) - of_counts + of_prevalence
  moved <- totals_in(split(seq_len(nrow(people)), people$stratum), estimate$pull)
  estimate$covariance <- estimate$covariance + crossprod(moved * change, moved)
  estimate
}

# The intercept at which the weighted mean risk is the weighted share of cases.
calibrated <- function(estimate, family, people) {
  moved <- function(change) replace(estimate$b, 1, estimate$b[1] + change)
  cases <- sum(people$weight * people$y)
  estimate$b <- moved(increasing_root(function(change) {
    log(sum(people$weight * expit(log_odds_of(family, moved(change), seq_len(nrow(people))))) / cases)
  }))
  solved_afresh(estimate, family, matrix(1, nrow(people)), people, people$weight)
}

reweighted_to <- function(people, prevalence) {
  share <- c(1 - prevalence, prevalence) / rowsum(people$weight, people$y)[, 1]
  people$weight <- people$weight * unname(share)[people$y + 1]
  people
}
