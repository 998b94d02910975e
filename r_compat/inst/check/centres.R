# Centres: each is left out in turn on a model's own data, and their estimates are pooled.

# Everyone's log-odds under the fit to the other centres. NULL for a fit that R cannot repeat so.
held_out_log_odds <- function(fit, centre) {
  if (is.null(fit$fitted_to)) return(NULL)
  eta <- numeric(length(centre))
  for (each in unique(centre)) eta[centre == each] <- fit$fitted_to(centre != each)[centre == each]
  eta
}

# The log-odds, shifted so that these people's mean risk is their event rate.
levelled_among <- function(eta, people, among) {
  excess <- function(shift) weighted.mean(plogis(eta[among] + shift) - people$y[among], people$weight[among])
  eta + uniroot(excess, c(-1, 1), extendInt = "upX", tol = 1e-12)$root
}

between_variance <- function(y, v) {
  restricted <- function(tau2) {
    w <- 1 / (v + tau2)
    sum(log(w)) - log(sum(w)) - sum(w * (y - weighted.mean(y, w))^2)
  }
  grid <- c(0, exp(seq(log(min(v) / 1e4), log(10 * (diff(range(y))^2 + max(v))), length.out = 200)))
  best <- which.max(vapply(grid, restricted, 0))
  optimize(restricted, grid[c(max(best - 1, 1), min(best + 1, length(grid)))], maximum = TRUE, tol = 1e-14)$maximum
}

# `key` ends in _pooled or _new_centre, and `centres` has R's own answers for each centre.
over_centres <- function(key, centres) {
  is_mean <- endsWith(key, "_pooled")
  base <- sub("_(pooled|new_centre)$", "", key)
  centres <- Filter(function(each) isTRUE(each$std_error > 1e-14) && !is.null(each$lower), lapply(centres, "[[", base))
  if (length(centres) < 3) return(NULL)
  scale <- switch(base, auc = "logit", observed_expected = "log", "plain")
  slope <- switch(scale, logit = function(x) x * (1 - x), log = identity, plain = function(x) 1)
  from <- switch(scale, logit = plogis, log = exp, plain = identity)
  value <- vapply(centres, "[[", 0, "estimate")
  y <- switch(scale, logit = qlogis(value), log = log(value), plain = value)
  v <- (vapply(centres, "[[", 0, "std_error") / slope(value))^2
  answer <- function(mean, variance, tau2) {
    error <- sqrt(variance + if (is_mean) 0 else tau2) * slope(from(mean))
    wald(from(mean), error, scale, ideal = if (is_mean && base != "auc") 1, df = length(y) - 2 + is_mean)
  }
  tau2 <- between_variance(y, v)
  w <- 1 / (v + tau2)
  mean <- weighted.mean(y, w)
  found <- answer(mean, weighted.mean((y - mean)^2, w) / (length(y) - 1), tau2)
  if (!is_installed("metafor")) return(found)
  # It starts from R's own estimate, which it would leave if that were not its maximum too.
  control <- list(tau2.init = tau2, threshold = 1e-12, maxiter = 1000, stepadj = 0.5)
  theirs <- metafor::rma(y, v, method = "REML", test = "knha", control = control)
  opinion <- answer(theirs$beta[1], theirs$se^2, theirs$tau2)
  c(found, list(outside = list(metafor = opinion[c("estimate", "std_error")])))
}

# The answers, with those that pool the centres filled in.
with_pooled <- function(statistics, wanted, column) {
  of_centres <- vapply(wanted, function(requests) isTRUE(requests[[1]]$column == column && requests[[1]]$level > 0), NA)
  named <- function(answers, requests) setNames(answers, vapply(requests, "[[", "", "key"))
  centres <- Map(named, statistics[of_centres], wanted[of_centres])
  pooled <- function(answer, request) if (is_over_centres(request)) attempt(over_centres(request$key, centres)) else answer
  Map(function(answers, requests) Map(pooled, answers, requests), statistics, wanted)
}

is_over_centres <- function(request) grepl("_(pooled|new_centre)$", request$key)
