# The model that the fit tests examine, on the scale of the sample. It is a list of `people`, the
# log-odds `eta` with their derivative `slope` in whatever was estimated, the degrees of freedom `lost`,
# and the `noise` in eta for one standard error of each allele frequency.

# An indicator for each matching stratum that has both cases and controls, but for the first.
stratum_terms <- function(people, kind) {
  share_of_cases <- tapply(people$y, people$stratum, mean)
  mixed <- as.integer(names(which(share_of_cases > 0 & share_of_cases < 1)))
  if (kind != "weighted" && length(mixed) > 1) 1 * outer(people$stratum, mixed[-1], "==")
}

# Those of the candidate columns that add something to the given ones.
not_aliased <- function(candidates, given) {
  if (!length(candidates)) return(NULL)
  decomposition <- qr(cbind(qr.Q(qr(given, tol = 0)), candidates))
  independent <- decomposition$pivot[seq_len(decomposition$rank)] - ncol(given)
  candidates[, independent[independent > 0], drop = FALSE]
}

# Risks that were not fitted to these people. Where the design set the share of cases, or other terms
# must be estimated, the intercept is too.
fixed_null <- function(people, kind, absolute) {
  people <- uncertain(people)
  if (kind == "cohort" && absolute && !length(people$nuisance)) {
    return(list(people = people, eta = people$eta, slope = matrix(0, nrow(people), 0), lost = 0))
  }
  ones <- matrix(1, nrow(people))
  x <- cbind(ones, not_aliased(cbind(stratum_terms(people, kind), people$nuisance), ones))
  family <- linear(x, people$eta + people$shift)
  level <- calibration_in_the_large(list(y = people$y, eta = people$eta + people$shift, weight = people$leftover))
  b <- maximise(family, c(level$value, numeric(ncol(x) - 1)), people$y, people$leftover)
  c(family(b), list(people = people, lost = 1))
}

# A model on its own data.
fitted_null <- function(people, kind, fit, model) {
  size <- ncol(fit$columns$x)
  b <- fit$at_maximum
  further <- fit$nuisance
  with_frequencies <- function(f) extended(family_of(model$family, fit$columns, f), size, people$shift, further)
  f <- fit$frequencies$value
  strata <- not_aliased(stratum_terms(people, kind), with_frequencies(f)(b)$slope)
  if (length(strata) || kind == "weighted") {
    further <- cbind(further, strata)
    b <- c(b, numeric(length(strata) / nrow(people)))
    b <- maximise(with_frequencies(f), b, people$y, people$leftover, model$firth)
  }
  noise <- vapply(unique(fit$columns$variant), FUN.VALUE = people$y, function(variant) {
    eta_at <- function(change) with_frequencies(replace(f, variant, f[variant] + change))(b)$eta
    (eta_at(1e-5) - eta_at(-1e-5)) / 2e-5 * fit$frequencies$error[[variant]]
  })
  c(with_frequencies(f)(b), list(people = people, lost = 2, noise = noise))
}
