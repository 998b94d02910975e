# Tests of fit. Each is a set of directions A, a matrix with a row for each person. With V the
# variances and J the derivative of the log-odds, A* = A - J (J'VJ)^-1 J'VA and z = A*'(y - p) / sd.

is_weighted <- function(null) any(null$people$leftover != 1)

scores_along <- function(null, directions) {
  directions <- as.matrix(directions)
  weight <- null$people$leftover
  variance <- weight * bernoulli_variance(null$eta)
  residual <- weight * response_residual(null$people$y, null$eta)
  projected <- directions
  if (ncol(null$slope)) {
    absorbed <- qr.coef(qr(null$slope * sqrt(variance), tol = 0), directions * sqrt(variance))
    projected <- directions - null$slope %*% absorbed
  }
  share_left <- colSums(variance * projected^2) / colSums(variance * directions^2)
  kept <- !is.na(share_left) & share_left > 1e-10
  if (!any(kept)) stop("the model's own parameters absorb every direction")
  projected <- projected[, kept, drop = FALSE]
  covariance <- crossprod(projected * sqrt(variance))
  if (is_weighted(null)) covariance <- weighted_covariance(null, projected, residual)
  by_frequency <- if (length(null$noise)) crossprod(null$noise, variance * projected)
  if (length(by_frequency)) covariance <- covariance + crossprod(by_frequency)
  error <- sqrt(diag(covariance))
  list(
    z = drop(crossprod(projected, residual)) / error, kept = kept, error = error, covariance = covariance,
    projected = projected, by_frequency = by_frequency,
    # z is compared on this scale. A variance that is nearly all absorbed has lost that many of its digits.
    unit = max(1, 1e-8 / share_left[kept])
  )
}

# Under general weights: each variance is the larger of the design's sandwich and what the model
# expects, given the typical weight of a case and of a control in each tenth of risk.
weighted_covariance <- function(null, projected, residual) {
  people <- null$people
  weight <- people$leftover
  tenth <- findInterval(people$eta, sort(people$eta)[floor(0:9 * nrow(people) / 10) + 1])
  typical_weight <- function(members) {
    # Two average people join each tenth, so that none is empty.
    local_total <- function(values) ave(values * members, tenth, FUN = sum) + 2 * mean(values[members])
    local_total(weight^2) / local_total(weight)
  }
  risk <- plogis(null$eta)
  typical <- (1 - risk) * typical_weight(people$y == 1) + risk * typical_weight(people$y == 0)
  modelled <- crossprod(projected * sqrt(weight * bernoulli_variance(null$eta) * typical))
  sandwich <- design_covariance(people, projected * residual)
  error <- sqrt(pmax(diag(sandwich), diag(modelled)))
  cov2cor(sandwich + modelled) * outer(error, error)
}

# The highest value at or below each type 7 quantile. Comparing with the quantile itself would let
# its last digit move a person who lies exactly on it.
at_or_below <- function(values, shares) sort(values)[floor(1 + (length(values) - 1) * shares + 5e-7)]

squared_residual_direction <- function(null) (1 - 2 * plogis(null$eta)) / bernoulli_variance(null$eta)

tail_directions <- function(null, grid) {
  eta <- null$people$eta
  one_side <- function(values, shares, limits) {
    inside <- outer(values, c(-Inf, at_or_below(values, unlist(shares)), limits + 1e-10), "<=")
    list(inside = inside, shares = c(0, unlist(shares), tail(colMeans(inside), length(limits))))
  }
  lower <- one_side(eta, grid$lower_shares, qlogis(as.numeric(grid$lower_risks)))
  upper <- one_side(-eta, grid$upper_shares, -qlogis(as.numeric(grid$upper_risks)))
  pairs <- expand.grid(lower = seq_along(lower$shares), upper = seq_along(upper$shares))
  structure(
    squared_residual_direction(null) * (lower$inside[, pairs$lower] | upper$inside[, pairs$upper]),
    lower_share = lower$shares[pairs$lower], upper_share = upper$shares[pairs$upper]
  )
}

hinge_directions <- function(null) {
  eta <- null$people$eta
  shares <- c(0.01, 0.025, 0.05, 0.1, 0.25, 0.5)
  lower <- pmax(outer(-eta, quantile(eta, shares, names = FALSE), "+"), 0)
  upper <- pmax(outer(eta, quantile(eta, 1 - shares, names = FALSE), "-"), 0)
  cbind(lower, upper, lower + upper, upper - lower)
}

stukel_directions <- function(null) {
  eta <- null$people$eta + mean(null$eta - null$people$eta)
  cbind(eta^2 * (eta < 0), eta^2 * (eta > 0))
}

# Columns that turn z into independent standard normals.
whitening <- function(scores) {
  parts <- eigen(cov2cor(scores$covariance), symmetric = TRUE)
  used <- parts$values > 1e-6 * parts$values[1]
  sweep(parts$vectors[, used, drop = FALSE], 2, sqrt(parts$values[used]), "/")
}

hosmer_lemeshow <- function(null, residuals, simulate) {
  people <- null$people
  group <- findInterval(people$eta, unique(at_or_below(people$eta, 1:10 / 10)), left.open = TRUE)
  total <- function(values) as.vector(rowsum(people$leftover * values, group))
  expected <- total(plogis(null$eta))
  variance <- expected * total(plogis(-null$eta)) / total(1)
  statistic <- sum((total(people$y) - expected)^2 / variance)
  df <- length(expected) - null$lost
  scale <- 1
  if (is_weighted(null)) {
    # Rao and Scott's second-order correction, from the eigenvalues of the design effects.
    scores <- scores_along(null, 1 * outer(group, sort(unique(group)), "=="))
    effects <- eigen(scores$covariance / sqrt(outer(variance, variance))[scores$kept, scores$kept])$values
    df <- sum(effects)^2 / sum(effects^2)
    scale <- df / sum(effects)
  }
  found <- list(estimate = statistic, unit = 1, df = df, p_value = pchisq(statistic * scale, df, lower.tail = FALSE))
  sparse <- min(expected, total(plogis(-null$eta))) < 1
  if (!simulate || !sparse || null$lost == 2 || is_weighted(null)) return(found)
  # Fixed risks with an expected count below 1: the chi-square p-value is only the large-sample one.
  names(found)[4] <- "p_asymptotic"
  if (length(residuals)) {
    scores <- scores_along(null, 1 * outer(group, sort(unique(group)), "=="))
    drawn <- crossprod(residuals, scores$projected)^2 %*% (1 / variance[scores$kept])
    found$simulated_draws <- length(drawn)
    found$p_simulated <- (1 + sum(drawn >= statistic * (1 - 1e-9))) / (1 + length(drawn))
  }
  found
}

# One test by its key. With `residuals`, people by draws from the null, it has a simulated p-value too.
fit_test <- function(null, key, grid, residuals = NULL, simulate = TRUE) {
  if (key == "hosmer_lemeshow") return(hosmer_lemeshow(null, residuals, simulate))
  directions <- switch(key,
    tail_max = tail_directions(null, grid),
    tail_hinge = hinge_directions(null),
    windmeijer = squared_residual_direction(null),
    spiegelhalter = 1 - 2 * plogis(null$eta),
    stukel = stukel_directions(null)
  )
  scores <- scores_along(null, directions)
  # From rows of z to the size of the departure.
  size <- function(z) if (key == "stukel") rowSums((z %*% whitening(scores))^2) else apply(abs(z), 1, max)
  observed <- size(t(scores$z))
  share_beyond <- function(z) (1 + sum(size(z) >= observed * (1 - 1e-9))) / (1 + nrow(z))
  normal_draws <- function(draws, root) matrix(rnorm(draws * nrow(root)), draws) %*% root

  found <- list(estimate = observed)
  if (key == "stukel") {
    found$df <- ncol(whitening(scores))
    found$p_asymptotic <- pchisq(observed, found$df, lower.tail = FALSE)
  } else if (key %in% c("windmeijer", "spiegelhalter")) {
    found <- list(estimate = scores$z, p_asymptotic = 2 * pnorm(-observed))
  } else {
    parts <- eigen(cov2cor(scores$covariance), symmetric = TRUE)
    found$asymptotic_draws <- 5000
    found$p_asymptotic <- share_beyond(normal_draws(5000, t(parts$vectors) * sqrt(pmax(parts$values, 0))))
  }
  found$unit <- scores$unit
  if (key == "tail_max") {
    found$regions <- lapply(attributes(directions)[c("lower_share", "upper_share")], "[", scores$kept)
    found$regions[c("z", "unit")] <- scores[c("z", "unit")]
  }
  if (length(residuals)) {
    totals <- crossprod(residuals, scores$projected)
    if (length(scores$by_frequency)) totals <- totals + normal_draws(nrow(totals), scores$by_frequency)
    found$simulated_draws <- nrow(totals)
    found$p_simulated <- share_beyond(sweep(totals, 2, scores$error, "/"))
  }
  found
}

# Outcomes drawn from the null, less their means: up to 4,000 draws, and none if 1,000 would be slow.
null_residuals <- function(null) {
  risk <- plogis(null$eta)
  draws <- min(4000, floor(1e7 / length(risk)))
  if (draws >= 1000 && !is_weighted(null)) matrix((runif(length(risk) * draws) < risk) - risk, ncol = draws)
}
