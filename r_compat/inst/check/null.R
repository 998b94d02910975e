# The model that the fit tests examine, on the scale of the sample. It is a list of `people`, the
# log-odds `eta` with their derivative `slope` in whatever was estimated, the `root` of the information,
# the degrees of freedom `lost`, and the `noise` in eta for one standard error of each allele frequency.

null_model <- function(people, eta, lost, slope = NULL, root = NULL, noise = NULL) {
  ranked <- sort(people$eta)
  is_split <- !is.null(people$is_split)
  # Directions leave out the bends of an offset that was estimated here and, under weights, a score's `adjust` terms.
  plain_eta <- if (is_split) eta - people$shift + mean(people$shift) else eta
  if (is_split && length(people$adjust)) plain_eta <- lm.fit(cbind(1, people$eta - mean(people$eta)), plain_eta)$fitted.values
  list(
    people = people, eta = eta, lost = lost, slope = slope, root = root, noise = noise,
    variance = people$leftover * bernoulli_variance(eta), residual = people$leftover * response_residual(people$y, eta),
    ranked = ranked, local = if (is_split) local_weights(people, eta), plain_eta = plain_eta
  )
}

# An indicator for each group that has both cases and controls, but for the first.
group_terms <- function(y, group) {
  mixed <- sort(intersect(group[y == 0], group[y == 1]))
  if (length(mixed) > 1) vapply(mixed[-1], function(each) as.numeric(group == each), y)
}

stratum_terms <- function(people, scheme) if (!scheme$general_weights) group_terms(people$y, people$stratum)

# Those of the candidate columns that add something to the given ones.
not_aliased <- function(candidates, given) {
  if (!length(candidates)) return(NULL)
  # The triangle's columns have the same lengths and angles as the tall ones.
  both <- triangle_of(function(rows) cbind(part(given, rows), part(candidates, rows)), seq_len(nrow(candidates)))
  first <- seq_len(ncol(both) - ncol(candidates))
  decomposition <- qr(cbind(qr.Q(qr(both[, first, drop = FALSE], tol = 0)), both[, -first, drop = FALSE]))
  independent <- decomposition$pivot[seq_len(decomposition$rank)] - length(first)
  candidates[, independent[independent > 0], drop = FALSE]
}

# Risks that were not fitted to these people. Where the design set the share of cases, or other terms
# must be estimated, the intercept is too.
fixed_null <- function(people, scheme, absolute) {
  people <- with_split_weights(uncertain(people))
  if (any(scheme$whole_cohort, scheme$censored_cohort) && absolute && !length(people$nuisance)) {
    return(null_model(people, people$eta + if (is.null(people$is_split)) 0 else people$shift, lost = 0))
  }
  ones <- matrix(1, nrow(people))
  x <- cbind(ones, not_aliased(cbind(stratum_terms(people, scheme), people$nuisance), ones))
  family <- linear(x, people$eta + people$shift)
  level <- calibration_in_the_large(list(y = people$y, eta = people$eta + people$shift, weight = people$leftover))
  maximum <- maximise(family, c(level$value, numeric(ncol(x) - 1)), people$y, people$leftover)
  null_model(people, maximum$eta, lost = 1 + isTRUE(people$slope_refitted[1]), x, maximum$root)
}

# A model on its own data.
fitted_null <- function(people, scheme, fit, model) {
  people <- with_split_weights(people)
  size <- ncol(fit$columns$x)
  maximum <- fit$maximum
  further <- fit$nuisance
  with_frequencies <- function(f) extended(family_of(model$family, fit$columns, f), size, people$shift, further)
  f <- fit$frequencies$value
  slope <- function(rows) with_frequencies(f)(maximum$b, rows)$slope
  strata <- not_aliased(stratum_terms(people, scheme), slope)
  if (length(strata) || scheme$general_weights) {
    further <- cbind(further, strata)
    start <- c(maximum$b, numeric(length(strata) / nrow(people)))
    maximum <- maximise(with_frequencies(f), start, people$y, people$leftover, model$firth)
  }
  noise <- vapply(unique(fit$columns$variant), FUN.VALUE = people$y, function(variant) {
    rows <- which(rowSums(fit$columns$absent[, fit$columns$variant == variant, drop = FALSE]) > 0)
    eta_at <- function(change) log_odds_of(with_frequencies(replace(f, variant, f[variant] + change)), maximum$b, rows)
    replace(numeric(nrow(people)), rows, (eta_at(1e-5) - eta_at(-1e-5)) / 2e-5 * fit$frequencies$error[[variant]])
  })
  null_model(people, maximum$eta, lost = 2, slope, maximum$root, noise)
}
