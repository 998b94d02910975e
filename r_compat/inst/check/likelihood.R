# The binomial likelihood of a family, and its maximum.

expit <- function(eta) 1 / (1 + exp(-eta))

# p (1 - p)
bernoulli_variance <- function(eta) dlogis(eta)

# y - p, without the digits that the subtraction would lose.
response_residual <- function(y, eta) {
  sign <- 2 * y - 1
  sign / (1 + exp(sign * eta))
}

# At coefficients b: the log-odds, the log-likelihood, its derivative `score`, and the `root` R of the
# information R'R. If `cautious`, no variance is taken as below its squared residual.
likelihood_at <- function(b, family, y, weight, firth = FALSE, rows = seq_along(y), cautious = FALSE) {
  whitened <- function(at, rows) {
    variance <- bernoulli_variance(at$eta)
    if (cautious) variance <- pmax(variance, response_residual(y[rows], at$eta)^2)
    at$slope * sqrt(part(weight, rows) * variance)
  }
  blocks <- lapply(in_blocks(rows), function(rows) {
    at <- family(b, rows)
    list(
      eta = at$eta, information = crossprod(whitened(at, rows)),
      value = sum(part(weight, rows) * plogis((2 * y[rows] - 1) * at$eta, log.p = TRUE)),
      score = crossprod(at$slope, part(weight, rows) * response_residual(y[rows], at$eta))
    )
  })
  total <- function(name) Reduce("+", lapply(blocks, "[[", name))
  found <- list(b = b, eta = unlist(lapply(blocks, "[[", "eta")), value = total("value"), score = total("score"))
  if (!is.finite(found$value)) return(found)
  found$root <- triangle_of(function(rows) whitened(family(b, rows), rows), rows, total("information"))
  if (firth) {
    inverse <- chol2inv(found$root)
    found$value <- found$value + sum(log(abs(diag(found$root))))
    penalty <- sum_over(rows, function(rows) {
      at <- family(b, rows)
      leverage <- rowSums((at$slope %*% inverse) * at$slope) * part(weight, rows) * bernoulli_variance(at$eta)
      list(
        score = crossprod(at$slope, leverage * (0.5 - expit(at$eta))),
        curvature = tcrossprod(backsolve(found$root, t(whitened(at, rows) * sqrt(leverage)), transpose = TRUE))
      )
    })
    found$score <- found$score + penalty$score
    # Each row counts 1 + leverage times, or the step for a level of one person would be twice too long.
    found$step_root <- chol(diag(length(b)) + penalty$curvature) %*% found$root
  }
  found
}

# Quasi-Newton steps (BFGS) from a rough inverse information, for as long as they close in. Each reads the matrix
# twice, and copies none of it. They give only a start, which `maximise` then puts to the test.
by_scores_alone <- function(family, b, inverse, y, weight, otherwise) {
  best <- otherwise
  for (iteration in 1:15) {
    at <- family(b)
    score <- drop(crossprod(at$slope, weight * (y - expit(at$eta))))
    if (iteration > 1) {
      fall <- last$score - score
      kept <- diag(length(b)) - tcrossprod(last$step, fall) / sum(last$step * fall)
      inverse <- kept %*% inverse %*% t(kept) + tcrossprod(last$step) / sum(last$step * fall)
    }
    step <- drop(inverse %*% score)
    gain <- sum(step * score) / mean(weight) / length(y)
    if (iteration > 1 && !isTRUE(gain >= 0 && gain < last$gain / 2)) break
    last <- list(score = score, step = step, gain = gain)
    b <- b + step
    if (iteration > 1) best <- b
    if (gain < 1e-22) break
  }
  best
}

# Fisher scoring with step halving. Returns likelihood_at() the maximum.
maximise <- function(family, start, y, weight = 1, firth = FALSE, most_steps = 5000, rows = seq_along(y)) {
  likelihood <- function(b, cautious = FALSE) likelihood_at(b, family, y, weight, firth, rows, cautious)
  is_newton <- !firth && !is.null(attr(family, "is_linear"))
  # In a large study, a fit to a few of the rows is a closer start.
  few <- rows[seq(1, length(rows), by = 17)]
  if (length(few) > 2000) {
    start <- tryCatch(error = function(error) start, {
      thin <- maximise(family, start, y, weight, firth, most_steps = 15, rows = few)
      if (is_newton && length(rows) == length(y)) {
        by_scores_alone(family, thin$b, chol2inv(thin$root) / 17, y, weight, otherwise = start)
      } else {
        change <- log_odds_of(family, thin$b, rows) - log_odds_of(family, start, rows)
        if (isTRUE(max(abs(change)) < 20)) thin$b else start
      }
    })
  }
  # For Newton's method, a step of 1e-6 leaves an error of 1e-12.
  small <- if (is_newton) 1e-6 else 0
  at <- likelihood(start)
  for (iteration in seq_len(most_steps)) {
    step <- drop(chol2inv(if (firth) at$step_root else at$root) %*% at$score)
    if (is_newton && iteration == 1 && length(few) > 2000) {
      if (max(abs(family(at$b + step, if (length(rows) < length(y)) rows)$eta - at$eta)) < 1e-10) return(at)
    }
    # Scoring never settles where an additive model gives a case odds near zero.
    cautious <- iteration > 40 && is.null(attr(family, "is_linear"))
    for (halving in 0:60) {
      trial <- likelihood(at$b + step / 2^halving, cautious)
      moved <- max(abs(trial$eta - at$eta))
      if (!halving && isTRUE(moved < max(small, 1e-10 * max(1, abs(at$eta))))) {
        return(if (cautious) likelihood(trial$b) else trial)
      }
      if (isTRUE(trial$value >= at$value - 1e-13 * abs(at$value))) break
    }
    at <- trial
  }
  stop("the fit did not converge")
}

# glm stops before it has settled, so `fit_from` is run until a single step leaves its start where it was.
settled_glm <- function(fit_from, start) {
  for (run in 1:3) {
    fit <- fit_from(start)
    start <- unname(fit$coefficients)
    if (fit$iter == 1) break
  }
  if (!fit$converged || anyNA(start)) stop("glm did not converge")
  fit
}

# glm's coefficients for a linear family. It would leave a start that was not its own maximum.
by_glm <- function(family, start, y, weight) {
  at_zero <- family(0 * start)
  fit <- settled_glm(start = start, function(start) {
    glm.fit(
      at_zero$slope, y, rep_len(weight / mean(weight), length(y)), start,
      offset = at_zero$eta, family = quasibinomial(), control = list(epsilon = 1e-10, maxit = 100)
    )
  })
  unname(fit$coefficients)
}

increasing_root <- function(f) uniroot(f, c(-1, 1), extendInt = "upX", tol = 1e-14)$root
