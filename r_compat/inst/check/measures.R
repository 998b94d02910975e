# Estimates for the population. `people` has the design's columns, log-odds `eta`, `risk`, and the
# `score` that ranks them. A linearised value is a list of `value` and each person's `influence`.

ratio_of_totals <- function(people, top, bottom = 1) {
  total <- sum(people$weight * bottom)
  value <- sum(people$weight * top) / total
  list(value = value, influence = people$weight * (top - value * bottom) / total)
}

# A 95% Wald interval on one of three scales, and the test of the ideal value on the same scale.
wald <- function(value, error, scale = "plain", limits = c(-Inf, Inf), ideal = NULL, df = Inf) {
  to <- switch(scale, plain = identity, log = log, logit = qlogis)
  from <- switch(scale, plain = identity, log = exp, logit = plogis)
  spread <- error / switch(scale, plain = 1, log = value, logit = value * (1 - value))
  ends <- pmin(pmax(from(to(value) + c(-1, 1) * qt(0.975, df) * spread), limits[1]), limits[2])
  found <- list(estimate = value, std_error = error, lower = ends[1], upper = ends[2])
  if (!is.null(ideal)) found$p_value <- 2 * pt(-abs(to(value) - to(ideal)) / spread, df)
  found
}

with_interval <- function(people, linearised, ..., df = Inf) {
  df <- min(df, design_df(people))
  if (df == 0) return(list(estimate = linearised$value))
  wald(linearised$value, sqrt(max(design_covariance(people, linearised$influence), 0)), ..., df = df)
}

# Student's t, with Satterthwaite's degrees of freedom for the sum of squared influences.
with_t_interval <- function(people, linearised, ...) {
  squares <- (linearised$influence / max(abs(linearised$influence)))^2
  spread <- max(sum((squares - mean(squares))^2), 1e-9 * sum(squares)^2)
  with_interval(people, linearised, ..., df = 2 * sum(squares)^2 / spread)
}

# A score's worse limit allows for two more controls with the risks of cases, and the weight that they lack.
with_unseen_controls <- function(people, linearised, loss, limit, ...) {
  found <- with_interval(people, linearised, ...)
  case <- people$y == 1
  if (all(case) || !any(case) || is.null(found$std_error)) return(found)
  excess <- max(mean(people$weight[!case]) - mean(people$weight[case]), 0) / sum(people$weight)
  departures <- (loss[case] - weighted.mean(loss[!case], people$weight[!case]))^2
  variance <- found$std_error^2 + 2 * excess^2 * weighted.mean(departures, people$weight[case])
  replace(found, limit, wald(found$estimate, sqrt(variance), ..., df = design_df(people))[limit])
}

# The chance that a case outranks a control, with ties as halves. The influences are DeLong's placements.
area_under_curve <- function(people) {
  if (is.null(people$cohort)) return(pooled_area(people))
  # Within cohorts: the mean of their areas, weighted by their cases.
  rows <- Filter(function(own) length(unique(people$y[own])) == 2, split(seq_len(nrow(people)), people$cohort))
  areas <- lapply(rows, function(own) pooled_area(people[own, ]))
  case_weight <- people$weight * people$y / sum((people$weight * people$y)[unlist(rows)])
  shares <- vapply(rows, function(own) sum(case_weight[own]), 0)
  value <- sum(shares * vapply(areas, "[[", 0, "value"))
  influence <- numeric(nrow(people))
  for (k in seq_along(rows)) {
    own <- rows[[k]]
    influence[own] <- shares[k] * areas[[k]]$influence + case_weight[own] * (areas[[k]]$value - value)
  }
  list(value = value, influence = influence)
}

pooled_area <- function(people) {
  rising <- order(people$score)
  score <- people$score[rising]
  y <- people$y[rising]
  weight <- people$weight[rising]
  share <- weight / c(sum(weight[y == 0]), sum(weight[y == 1]))[y + 1]
  below <- findInterval(score, score, left.open = TRUE)
  not_above <- findInterval(score, score)
  share_below <- function(members) {
    running <- c(0, cumsum(share * members))
    (running[1 + below] + running[1 + not_above]) / 2
  }
  placement <- y * share_below(1 - y) + (1 - y) * (1 - share_below(y))
  value <- sum(share * placement * y)
  list(value = value, influence = replace(share, rising, share * (placement - value)))
}

brier_score <- function(people) ratio_of_totals(people, (people$y - people$risk)^2)

scaled_brier_score <- function(people) {
  brier <- brier_score(people)
  rate <- ratio_of_totals(people, people$y)
  reference <- rate$value * (1 - rate$value)
  list(
    value = 1 - brier$value / reference,
    influence = brier$value * (1 - 2 * rate$value) * rate$influence / reference^2 - brier$influence / reference
  )
}

# A risk that went through its log-odds may fall a rounding error short of a threshold that it equals.
is_flagged <- function(people, threshold) {
  if (is.null(people$adjust)) people$risk >= threshold * (1 - people$rounding) else people$score >= threshold
}

share_among <- function(people, inside, class) ratio_of_totals(people, inside * (people$y == class), people$y == class)

likelihood_ratio <- function(people, inside) {
  cases <- share_among(people, inside, 1)
  controls <- share_among(people, inside, 0)
  value <- cases$value / controls$value
  if (value == 0) return(list(estimate = 0))
  with_interval(people, list(value = value, influence = (cases$influence - value * controls$influence) / controls$value), "log")
}

net_benefit <- function(people, threshold) {
  gain <- people$y - (1 - people$y) * threshold / (1 - threshold)
  ratio_of_totals(people, is_flagged(people, threshold) * gain)
}

# Risks of exactly 0 or 1 have no log-odds.
uncertain <- function(people) rows_where(people, is.finite(people$eta))

# The population's logistic regression of the outcome on x.
population_regression <- function(people, x) maximise(linear(x), numeric(ncol(x)), people$y, people$weight, most_steps = 60)

in_cohorts_of_both <- function(people) {
  if (is.null(people$cohort)) people else rows_where(people, ave(people$y, people$cohort) %% 1 != 0)
}

# Its intercept and slope on the log-odds, each linearised.
calibration_line <- function(people) {
  x <- cbind(1, people$eta, if (!is.null(people$cohort)) group_terms(people$y, people$cohort))
  fit <- population_regression(people, x)
  influence <- x %*% chol2inv(fit$root) * (people$weight * response_residual(people$y, fit$eta))
  lapply(1:2, function(j) list(value = fit$b[j], influence = influence[, j]))
}

calibration_in_the_large <- function(people) {
  risk_at <- function(change) expit(people$eta + change)
  value <- increasing_root(function(change) sum(people$weight * (risk_at(change) - people$y)))
  slope <- sum(people$weight * bernoulli_variance(people$eta + value))
  list(value = value, influence = people$weight * (people$y - risk_at(value)) / slope)
}

# A function of shares: the smallest value at or below which lies at least each share of the weight.
weighted_quantiles <- function(values, weight) {
  rising <- order(values)
  reached <- cumsum(weight[rising]) / sum(weight)
  function(shares) values[rising[1 + findInterval(shares - 1e-10, reached, left.open = TRUE)]]
}

in_population_tail <- function(group, side, share) {
  if (side == "bottom") group$people$score <= group$lowest(share) else -group$people$score <= group$highest(share)
}

# The interval is that of the observed rate, over the expected one.
ratio_from_rate <- function(people, rate, inside = TRUE) {
  inside <- rep_len(inside, nrow(people))
  ratio <- with_interval(people, ratio_of_totals(people, people$y * inside, people$risk * inside))
  limits <- lapply(rate[c("lower", "upper")], "/", weighted.mean(people$risk[inside], people$weight[inside]))
  c(ratio[c("estimate", "std_error")], limits)
}

# The event rate, if there are under ten events and their number is most of a measure's error.
rate_of_few_events <- function(people, relative_error) {
  if (sum(people$y) >= 10) return(NULL)
  rate <- event_rate(people)
  if (!any(people$y == 1) || isTRUE(2 * (rate$std_error / rate$estimate)^2 > relative_error^2)) rate
}

observed_expected <- function(people) {
  everyone <- for_expected(people)
  is_pooled <- is_censored(people) && !is_censored(everyone)
  ratio <- if (is_pooled) pooled_observed_expected(people) else ratio_of_totals(people, people$y, people$risk)
  found <- with_interval(everyone, ratio, "log", ideal = 1)
  rate <- rate_of_few_events(people, found$std_error / found$estimate)
  if (is.null(rate)) return(found)
  with_limits(found, c(rate$lower, rate$upper) / weighted.mean(people$risk, everyone$weight))
}

level_shift <- function(people) {
  found <- with_interval(people, calibration_in_the_large(people), ideal = 0)
  rate <- rate_of_few_events(people, found$std_error)
  if (is.null(rate)) return(found)
  shift_to <- function(limit) increasing_root(function(by) weighted.mean(expit(people$eta + by), people$weight) - limit)
  c(found[c("estimate", "std_error")], lapply(rate[c("lower", "upper")], shift_to))
}

# Distances from the risks to a natural spline of the log-odds, with Harrell's knots.
calibration_errors <- function(people) {
  placements <- list(c(0.1, 0.5, 0.9), c(0.05, 0.35, 0.65, 0.95), c(0.05, 0.275, 0.5, 0.725, 0.95))
  rarer <- min(sum(people$y), sum(1 - people$y))
  for (shares in rev(placements[seq_len(1 + (rarer >= 100) + (rarer >= 1000))])) {
    knots <- quantile(people$eta, shares, names = FALSE)
    if (anyDuplicated(knots)) next
    x <- cbind(1, splines::ns(people$eta, knots = knots[-c(1, length(knots))], Boundary.knots = range(knots)))
    full_rank <- qr(triangle_of(function(rows) part(x, rows), seq_len(nrow(x))))$rank == ncol(x)
    curve <- if (full_rank) tryCatch(population_regression(people, x), error = function(e) NULL)
    if (is.null(curve)) next
    distance <- abs(expit(curve$eta) - people$risk)
    middle <- weighted_quantiles(distance, people$weight)(c(0.5, 0.9))
    return(list(ici = weighted.mean(distance, people$weight), emax = max(distance), e50 = middle[1], e90 = middle[2]))
  }
  stop("no smooth curve fits")
}

high_risk_share <- function(people, multiple, has_level) {
  if (has_level) return(share_of(people, is_flagged(people, multiple * weighted.mean(people$risk, people$weight))))
  controls <- rows_where(people, people$y == 0)
  share_of(controls, exp(controls$eta) >= multiple * weighted.mean(exp(controls$eta), controls$weight))
}

# One statistic by its key, or NULL if it is not among those recomputed here. `group` is an environment
# that holds the people, and whatever several statistics share.
measure <- function(group, key, threshold) {
  people <- group$people
  y <- people$y
  if (grepl("^observed_expected_(top|bottom)_[0-9]+$", key)) {
    parts <- strsplit(key, "_")[[1]]
    inside <- in_population_tail(group, parts[3], as.numeric(parts[4]) / 100)
    return(ratio_from_rate(people, rate_of(people, 1, inside, is_tail = TRUE), inside))
  }
  switch(key,
    n = list(estimate = nrow(people)),
    cases = list(estimate = sum(y)),
    event_rate = event_rate(people),
    mean_risk = with_interval(for_expected(people), ratio_of_totals(for_expected(people), people$risk), "logit"),
    observed_expected = observed_expected(people),
    calibration_in_the_large = level_shift(group$inner),
    calibration_intercept = with_t_interval(group$on_line, group$line[[1]]),
    calibration_slope = with_t_interval(group$on_line, group$line[[2]], ideal = 1),
    auc = with_interval(people, area_under_curve(people), limits = c(0, 1)),
    auc_bootstrap = list(estimate = area_under_curve(people)$value),
    brier = with_unseen_controls(people, brier_score(people), people$risk^2, "upper", "logit"),
    scaled_brier = with_unseen_controls(
      people, scaled_brier_score(people), people$risk^2 / weighted.mean(y, people$weight) / weighted.mean(1 - y, people$weight),
      "lower", limits = c(-Inf, 1)
    ),
    log_loss = with_unseen_controls(
      people, ratio_of_totals(people, -plogis((2 * y - 1) * people$eta, log.p = TRUE)),
      ifelse(is.finite(people$eta), -plogis(-people$eta, log.p = TRUE), 0), "upper", "log"
    ),
    high_risk_share = high_risk_share(people, threshold, group$has_level),
    ici = ,
    e50 = ,
    e90 = ,
    emax = list(estimate = group$errors[[key]]),
    sensitivity = share_of(people, is_flagged(people, threshold), y),
    specificity = share_of(people, !is_flagged(people, threshold), 1 - y),
    positive_predictive_value = rate_of(people, 1, is_flagged(people, threshold)),
    negative_predictive_value = rate_of(people, 0, !is_flagged(people, threshold)),
    positive_likelihood_ratio = likelihood_ratio(people, is_flagged(people, threshold)),
    negative_likelihood_ratio = likelihood_ratio(people, !is_flagged(people, threshold)),
    sensitivity_difference = paired_difference(group, function(each) share_among(each, is_flagged(each, threshold), 1), 1),
    specificity_difference = paired_difference(group, function(each) share_among(each, !is_flagged(each, threshold), 0), 1),
    share_flagged = share_of(people, is_flagged(people, threshold)),
    net_benefit = with_interval(people, net_benefit(people, threshold), limits = c(-threshold / (1 - threshold), 1)),
    auc_difference = paired_difference(group, area_under_curve, 1),
    brier_difference = paired_difference(group, brier_score, 1),
    net_benefit_difference = paired_difference(
      group, function(people) net_benefit(people, threshold), max(1, threshold / (1 - threshold))
    )
  )
}

# The main model less the comparator, on the same people.
paired_difference <- function(group, linearise, limit) {
  difference <- Map("-", linearise(group$under_main_model), linearise(group$paired))
  with_interval(group$paired, difference, limits = c(-limit, limit), ideal = 0)
}
