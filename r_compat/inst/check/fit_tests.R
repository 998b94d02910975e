# Tests of fit. Each is a set of directions A, a matrix with a row for each person. With V the
# variances and J the derivative of the log-odds, A* = A - J (J'VJ)^-1 J'VA and z = A*'(y - p) / sd.

is_weighted <- function(null) !is.null(null$local)

scores_along <- function(null, directions) {
  if (!is.null(null$choices)) return(scores_along(null$choices, null$centred(directions)))
  everyone <- seq_along(null$eta)
  variance <- null$variance
  if (length(null$root)) {
    along_slope <- sum_over(everyone, function(rows) {
      crossprod(part(null$slope, rows), variance[rows] * part(directions, rows))
    })
    explained <- backsolve(null$root, along_slope, transpose = TRUE)
    absorbed <- backsolve(null$root, explained)
  }
  project <- function(rows) {
    along <- as.matrix(part(directions, rows))
    if (length(null$root)) along - part(null$slope, rows) %*% absorbed else along
  }
  sums <- sum_over(everyone, function(rows) {
    projected <- project(rows)
    list(
      score = drop(crossprod(projected, null$residual[rows])), covariance = crossprod(projected * sqrt(variance[rows])),
      by_frequency = if (length(null$noise)) crossprod(part(null$noise, rows), variance[rows] * projected)
    )
  })
  left <- diag(sums$covariance)
  share_left <- left / (left + if (length(null$root)) colSums(explained^2) else 0)
  kept <- !is.na(share_left) & share_left > 1e-10
  if (!any(kept)) stop("the model's own parameters absorb every direction")
  projected <- function(rows = everyone) project(rows)[, kept, drop = FALSE]
  by_frequency <- if (length(null$noise)) sums$by_frequency[, kept, drop = FALSE]
  from_frequencies <- if (length(by_frequency)) crossprod(by_frequency) else 0
  covariance <- sums$covariance[kept, kept, drop = FALSE] + from_frequencies
  if (is_weighted(null)) covariance <- blended_covariance(null, projected, diag(covariance), from_frequencies)
  error <- sqrt(diag(covariance))
  list(
    z = sums$score[kept] / error, kept = kept, error = error, covariance = covariance,
    projected = projected, by_frequency = by_frequency,
    # z is compared on this scale. A variance that is nearly all absorbed has lost that many of its digits.
    unit = max(1, 1e-8 / share_left[kept])
  )
}

# The highest of these rising values at or below each type 7 quantile. Comparing with the quantile itself
# would let its last digit move a person who lies exactly on it.
at_or_below <- function(ranked, shares) ranked[floor(1 + (length(ranked) - 1) * shares + 5e-7)]

squared_residual_direction <- function(null) (1 - 2 * plogis(null$plain_eta)) / bernoulli_variance(null$plain_eta)

tail_directions <- function(null, grid) {
  # `inside` has a column for each tail, and a row for each `band` between their cuts.
  one_side <- function(values, ranked, shares, limits) {
    cuts <- c(-Inf, at_or_below(ranked, shares), limits + 1e-10)
    list(
      band = 1 + findInterval(values, sort(cuts), left.open = TRUE), inside = outer(c(sort(cuts), Inf), cuts, "<="),
      shares = c(0, shares, findInterval(limits + 1e-10, ranked) / length(ranked))
    )
  }
  grid <- lapply(grid, as.numeric)
  lower <- one_side(null$people$eta, null$ranked, grid$lower_shares, qlogis(grid$lower_risks))
  upper <- one_side(-null$people$eta, -rev(null$ranked), grid$upper_shares, -qlogis(grid$upper_risks))
  regions <- expand.grid(lower = seq_along(lower$shares), upper = seq_along(upper$shares))
  bands <- expand.grid(lower = seq_len(nrow(lower$inside)), upper = seq_len(nrow(upper$inside)))
  inside <- 1 * (lower$inside[bands$lower, regions$lower] | upper$inside[bands$upper, regions$upper])
  dim(inside) <- c(nrow(bands), nrow(regions))
  band <- lower$band + nrow(lower$inside) * (upper$band - 1)
  direction <- squared_residual_direction(null)
  structure(
    function(rows) direction[rows] * inside[band[rows], , drop = FALSE],
    lower_share = lower$shares[regions$lower], upper_share = upper$shares[regions$upper]
  )
}

hinge_directions <- function(null) {
  shares <- c(0.01, 0.025, 0.05, 0.1, 0.25, 0.5)
  knots <- quantile(null$ranked, c(shares, 1 - shares), names = FALSE)
  function(rows) {
    eta <- null$people$eta[rows]
    beyond <- function(distance) array(pmax.int(distance, 0), c(length(rows), 6))
    lower <- beyond(in_each_row(knots[1:6], length(rows)) - eta)
    upper <- beyond(eta - in_each_row(knots[7:12], length(rows)))
    cbind(lower, upper, lower + upper, upper - lower)
  }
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

tenth_of <- function(null) findInterval(null$people$eta, unique(at_or_below(null$ranked, 1:10 / 10)), left.open = TRUE)

group_directions <- function(null) {
  group <- tenth_of(null)
  groups <- sort(unique(group))
  function(rows) 1 * outer(group[rows], groups, "==")
}

hosmer_lemeshow <- function(null, residuals, simulate) {
  totals <- rowsum(cbind(all = 1, y = null$people$y, p = plogis(null$eta), q = plogis(-null$eta)), tenth_of(null))
  total <- function(name) unname(totals[, name])
  expected <- total("p")
  variance <- expected * total("q") / total("all")
  statistic <- sum((total("y") - expected)^2 / variance)
  df <- length(expected) - null$lost
  found <- list(estimate = statistic, unit = 1, df = df, p_value = pchisq(statistic, df, lower.tail = FALSE))
  sparse <- min(expected, total("q")) < 1
  if (!simulate || !sparse || null$lost == 2) return(found)
  # Fixed risks with an expected count below 1: the chi-square p-value is only the large-sample one.
  names(found)[4] <- "p_asymptotic"
  if (length(residuals)) {
    scores <- scores_along(null, group_directions(null))
    drawn <- crossprod(residuals, scores$projected())^2 %*% (1 / variance[scores$kept])
    found$simulated_draws <- length(drawn)
    found$p_simulated <- (1 + sum(drawn >= statistic * (1 - 1e-9))) / (1 + length(drawn))
  }
  found
}

# One test by its key. With `residuals`, people by draws from the null, it has a simulated p-value too.
fit_test <- function(null, key, grid, residuals = NULL, simulate = TRUE) {
  if (key == "hosmer_lemeshow" && !is_weighted(null) && !is_clustered(null$people)) return(hosmer_lemeshow(null, residuals, simulate))
  directions <- switch(key,
    tail_max = tail_directions(null, grid),
    tail_hinge = hinge_directions(null),
    windmeijer = squared_residual_direction(null),
    spiegelhalter = 1 - 2 * plogis(null$plain_eta),
    hosmer_lemeshow = group_directions(null),
    stukel = stukel_directions(null),
    return(NULL) # Not recomputed, and listed as such.
  )
  alone <- scores_along(null, directions)
  scores <- if (is_clustered(null$people)) with_clusters(null, alone) else c(alone, widen = identity)
  # From rows of z to the size of the departure.
  size <- function(z) {
    switch(key,
      stukel = rowSums((z %*% whitening(scores))^2),
      hosmer_lemeshow = rowSums(z^2),
      do.call(pmax, data.frame(abs(z)))
    )
  }
  observed <- size(t(scores$z))
  share_beyond <- function(z) (1 + sum(size(scores$widen(z)) >= observed * (1 - 1e-9))) / (1 + nrow(z))
  normal_draws <- function(draws, root) matrix(rnorm(draws * nrow(root)), draws) %*% root

  found <- list(estimate = observed)
  from_draws <- function() {
    parts <- eigen(cov2cor(alone$covariance), symmetric = TRUE)
    root <- t(parts$vectors) * sqrt(pmax(parts$values, 0))
    list(asymptotic_draws = 5000, p_asymptotic = share_beyond(normal_draws(5000, root)))
  }
  if (is_clustered(null$people)) {
    found <- c(list(estimate = if (key %in% c("windmeijer", "spiegelhalter")) scores$z else observed), from_draws())
  } else if (key == "stukel") {
    found$df <- ncol(whitening(scores))
    found$p_asymptotic <- pchisq(observed, found$df, lower.tail = FALSE)
  } else if (key == "hosmer_lemeshow") {
    # Rao and Scott's second-order correction.
    effects <- eigen(cov2cor(scores$covariance), symmetric = TRUE)$values
    found$df <- sum(effects)^2 / sum(effects^2)
    found$p_asymptotic <- pchisq(observed * found$df / sum(effects), found$df, lower.tail = FALSE)
  } else if (key %in% c("windmeijer", "spiegelhalter")) {
    found <- list(estimate = scores$z, p_asymptotic = 2 * pnorm(-observed))
  } else {
    found <- c(found, from_draws())
  }
  found$unit <- scores$unit
  if (key == "tail_max") {
    found$regions <- lapply(attributes(directions)[c("lower_share", "upper_share")], "[", scores$kept)
    found$regions[c("z", "unit")] <- scores[c("z", "unit")]
  }
  if (length(residuals)) {
    totals <- crossprod(residuals, scores$projected())
    if (length(scores$by_frequency)) totals <- totals + normal_draws(nrow(totals), scores$by_frequency)
    found$simulated_draws <- nrow(totals)
    errors <- if (is_weighted(null)) attr(alone$covariance, "errors_of")(residuals) else in_each_row(scores$error, nrow(totals))
    found$p_simulated <- share_beyond(totals / errors)
  }
  found
}

# Outcomes drawn from the null, less their means: up to 4,000 draws, and none if 1,000 would be slow.
null_residuals <- function(null) {
  risk <- plogis(null$eta)
  draws <- min(4000, floor(1e7 / length(risk)))
  draw <- if (is_weighted(null)) null$local$draw else function() (runif(length(risk)) < risk) - risk
  if (draws >= 1000) vapply(seq_len(draws), function(each) draw(), risk)
}
