# Each family as a function from coefficients to log-odds `eta` and their derivative `slope`.

linear <- function(x, offset = 0) {
  structure(function(b) list(eta = drop(x %*% b) + offset, slope = x), is_linear = TRUE)
}

family_of <- function(name, columns, frequencies) {
  x <- columns$x
  g <- columns$genotyped
  f <- as.numeric(frequencies[columns$variant])
  if (name == "probit") {
    return(function(b) {
      liability <- drop(x %*% b) + columns$offset
      above <- pnorm(liability, log.p = TRUE)
      below <- pnorm(liability, log.p = TRUE, lower.tail = FALSE)
      list(eta = above - below, slope = x * exp(dnorm(liability, log = TRUE) - above - below))
    })
  }
  if (name == "additive") {
    x[, g] <- x[, g] + sweep(columns$absent, 2, 2 * f, "*")
    outside <- seq_len(columns$intercepts)
    return(function(b) {
      odds <- 1 + drop(x %*% replace(b, outside, 0))
      odds[odds <= 0] <- NA
      intercepts <- x[, outside, drop = FALSE]
      list(
        eta = drop(intercepts %*% b[outside]) + log(odds) + columns$offset,
        slope = cbind(intercepts, x[, -outside, drop = FALSE] / odds)
      )
    })
  }
  if (!length(g)) return(linear(x, columns$offset))
  function(b) {
    mean_ratio <- 1 - f + f * exp(b[g])
    slope <- x
    slope[, g] <- x[, g] + sweep(columns$absent, 2, 2 * f * exp(b[g]) / mean_ratio, "*")
    list(eta = drop(x %*% b + columns$absent %*% (2 * log(mean_ratio))) + columns$offset, slope = slope)
  }
}

# A family of `size` coefficients, plus an offset and further linear terms.
extended <- function(family, size, offset, further = NULL) {
  force(family)
  structure(is_linear = attr(family, "is_linear"), function(b) {
    at <- family(b[seq_len(size)])
    added <- if (length(further)) drop(further %*% b[seq_along(b) > size]) else 0
    list(eta = at$eta + offset + added, slope = cbind(at$slope, further))
  })
}

bernoulli_variance <- function(eta) plogis(eta) * plogis(-eta)

response_residual <- function(y, eta) ifelse(y == 1, plogis(-eta), -plogis(eta))

inverse_information <- function(at, weight) {
  chol2inv(qr.R(qr(at$slope * sqrt(weight * bernoulli_variance(at$eta)), tol = 0)))
}

# Fisher scoring with step halving, for what glm cannot fit.
maximise <- function(family, start, y, weight = 1, firth = FALSE, most_steps = 5000) {
  objective <- function(at) {
    penalty <- if (firth) -determinant(inverse_information(at, weight))$modulus / 2 else 0
    sum(weight * plogis((2 * y - 1) * at$eta, log.p = TRUE)) + penalty
  }
  b <- start
  at <- family(b)
  reached <- objective(at)
  for (iteration in seq_len(most_steps)) {
    inverse <- inverse_information(at, weight)
    residual <- weight * response_residual(y, at$eta)
    if (firth) {
      leverage <- rowSums((at$slope %*% inverse) * at$slope) * bernoulli_variance(at$eta)
      residual <- residual + leverage * (0.5 - plogis(at$eta))
    }
    step <- drop(inverse %*% crossprod(at$slope, residual))
    if (max(abs(at$slope %*% step)) < 1e-10 * max(1, abs(at$eta))) return(b + step)
    for (halving in 0:60) {
      trial <- family(b + step)
      if (isTRUE((gained <- objective(trial)) >= reached - 1e-13 * abs(reached))) break
      step <- step / 2
    }
    b <- b + step
    at <- trial
    reached <- gained
  }
  stop("the fit did not converge")
}

# glm's stopping rule leaves errors of 1e-5 in the standard errors, so it is restarted from its own answer.
converged_glm <- function(x, y, weight, offset) {
  fit <- NULL
  for (run in 1:3) {
    fit <- glm.fit(
      x, y, rep_len(weight / mean(weight), length(y)), fit$coefficients,
      offset = offset, family = quasibinomial(), control = list(epsilon = 1e-10, maxit = 100)
    )
  }
  if (!fit$converged || anyNA(fit$coefficients)) stop("glm did not converge")
  unname(fit$coefficients)
}

increasing_root <- function(f) uniroot(f, c(-1, 1), extendInt = "upX", tol = 1e-14)$root
