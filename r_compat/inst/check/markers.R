# A score that only ranks people. `people$adjust` has a column of ones, and then the terms that it is adjusted for.

as_scored <- function(people, eta, keep) {
  x <- part(attr(eta, "columns")$x, keep[!is.na(eta)])
  people$adjust <- x[, -2, drop = FALSE]
  people$score <- x[, 2]
  people$eta <- (people$score - mean(people$score)) / max(sd(people$score), 1e-300)
  people$risk <- plogis(people$eta)
  people
}

# Each person's share of those who set the standard deviation and the percentiles.
reference_shares <- function(people, scheme) proportions(people$weight * (scheme$knows_population | people$y == 0))

in_sds <- function(people, scheme) {
  share <- reference_shares(people, scheme)
  centred <- people$score - sum(share * people$score)
  centred / sqrt(sum(share * centred^2) / (1 - 1 / sum(share > 0)))
}

# The regression on `own` and then the adjustment, by glm or coxph. `own` may be NULL.
score_regression <- function(people, scheme, own, rows = TRUE) {
  if (!is.null(people$set)) rows <- in_complete_sets(people$set, people$y, rows)
  own <- if (!is.null(own)) as.matrix(own)[rows, , drop = FALSE]
  people <- rows_where(people, rep_len(rows, nrow(people)))
  ones <- people$adjust[, 1, drop = FALSE]
  if (!is.null(people$set)) {
    x <- cbind(own, not_aliased(people$adjust - people$adjust[match(people$set, people$set), , drop = FALSE], ones))
    if (!length(x)) return(list(log_likelihood = conditional_fit(people$eta, people)$loglik[1]))
    fit <- conditional_fit(x, people)
    return(list(b = unname(coef(fit)), errors = sqrt(diag(fit$var)), log_likelihood = fit$loglik[2], people = people))
  }
  x <- cbind(own, ones, not_aliased(people$adjust, ones))
  all <- cbind(x, not_aliased(stratum_terms(people, scheme), people$adjust))
  weight <- if (scheme$general_weights) people$weight / mean(people$weight) else 1 + 0 * people$y
  offset <- if (!scheme$general_weights) people$shift
  fit <- glm.fit(all, people$y, weight, offset = offset, family = quasibinomial(), control = list(epsilon = 1e-13, maxit = 60))
  inverse <- chol2inv(qr.R(qr(all * sqrt(weight * bernoulli_variance(fit$linear.predictors)), tol = 0)))
  b <- unname(fit$coefficients)
  list(
    b = b, errors = sqrt(diag(inverse)), log_likelihood = -fit$deviance / 2, people = people,
    influence = if (scheme$general_weights) all %*% inverse * (weight * (people$y - fit$fitted.values)),
    log_odds = with_ties(drop(x %*% b[seq_len(ncol(x))]))
  )
}

score_odds_ratio <- function(fit, column = 1) {
  ratio <- exp(fit$b[column])
  if (is.null(fit$influence)) return(wald(ratio, ratio * fit$errors[column], "log", ideal = 1))
  with_t_interval(fit$people, list(value = ratio, influence = ratio * fit$influence[, column]), "log", ideal = 1)
}

# Bands are numbered from 1. An edge within four people of one that is already there moves to the nearest.
percentile_bands <- function(people, scheme, thresholds, percentiles) {
  rising <- order(people$score)
  score <- people$score[rising]
  before <- c(0, cumsum(reference_shares(people, scheme)[rising]))
  middle <- (before[1 + findInterval(score, score, left.open = TRUE)] + before[1 + findInterval(score, score)]) / 2
  taken <- c(0, nrow(people), findInterval(unlist(thresholds), score, left.open = TRUE))
  edges <- NULL
  for (wanted in findInterval(percentiles[-1] / 100 - 1e-10, middle, left.open = TRUE)) {
    if (all(abs(taken - wanted) >= 5)) taken <- c(taken, wanted)
    taken <- sort(taken)
    edges <- c(edges, taken[which.min(abs(taken - wanted))])
  }
  replace(rising, rising, 1 + findInterval(seq_along(score) - 1, sort(edges)))
}

band_odds_ratio <- function(people, scheme, from, thresholds) {
  percentiles <- c(0, 1, 5, 10, 20, 40, 60, 80, 90, 95, 99)
  band <- percentile_bands(people, scheme, thresholds, percentiles)
  mixed <- intersect(band[people$y == 1], band[people$y == 0 & people$weight > 0])
  others <- setdiff(mixed, match(40, percentiles))
  fit <- score_regression(people, scheme, 1 * outer(band, others, "=="), band %in% mixed)
  score_odds_ratio(fit, match(match(from, percentiles), others))
}

# Lee et al. (2012), equation 15. The estimate only.
liability_r2 <- function(people, scheme) {
  as_drawn <- !scheme$general_weights && people$by_outcome[1]
  weight <- if (as_drawn) 1 + 0 * people$y else people$weight
  K <- weighted.mean(people$y, people$weight)
  P <- weighted.mean(people$y, weight)
  t <- qnorm(1 - K)
  m <- dnorm(t) / K
  C <- K * (1 - K) / dnorm(t)^2 * K * (1 - K) / (P * (1 - P))
  theta <- m * (P - K) / (1 - K) * (m * (P - K) / (1 - K) - t)
  r2 <- function(x) {
    observed <- 1 - weighted.mean(lm.wfit(x, people$y, weight)$residuals^2, weight) / (P * (1 - P))
    C * observed / (1 + C * theta * observed)
  }
  list(estimate = r2(cbind(people$adjust, people$eta)) - r2(people$adjust))
}

# NULL for a statistic that risks have too.
score_measure <- function(group, key, thresholds) {
  people <- group$people
  scheme <- group$scheme
  scheme$general_weights <- is.null(people$set) && (scheme$general_weights || is_censored(people))
  if (startsWith(key, "odds_ratio_percentile_")) {
    return(band_odds_ratio(people, scheme, as.numeric(strsplit(key, "_")[[1]][4]), thresholds))
  }
  delayedAssign("full", score_regression(people, scheme, in_sds(people, scheme)))
  delayedAssign("base", score_regression(people, scheme, NULL))
  area <- function(fit) area_under_curve(replace(people, "score", list(fit$log_odds)))
  switch(key,
    odds_ratio_per_sd = score_odds_ratio(full),
    auc_with_score = with_interval(people, area(full), limits = c(0, 1)),
    auc_without_score = if (var(base$log_odds) > 0) with_interval(people, area(base), limits = c(0, 1)) else list(estimate = 0.5),
    auc_gain = with_interval(people, Map("-", area(full), area(base)), limits = c(-1, 1)),
    added_value_test = if (scheme$general_weights) {
      with(score_odds_ratio(full), list(estimate = (log(estimate) * estimate / std_error)^2, p_value = p_value))
    } else {
      ratio <- 2 * (full$log_likelihood - base$log_likelihood)
      list(estimate = ratio, p_value = pchisq(ratio, 1, lower.tail = FALSE))
    },
    liability_r2 = liability_r2(people, scheme)
  )
}
