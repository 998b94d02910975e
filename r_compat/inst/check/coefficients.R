# The table of coefficients: Wald's tests and limits, but the likelihood ratio's for additive effects.

coefficient_table <- function(fit) {
  df <- design_df(fit$people)
  table <- Map(wald, fit$in_sample$b, fit$std_error, ideal = 0, df = df)
  if (is.null(fit$additive)) return(table)
  likelihood <- about_the_mean(fit)
  for (j in seq_along(table)[-seq_len(fit$columns$intercepts)]) {
    table[[j]] <- table[[j]][c("estimate", "std_error")]
    design_effect <- fit$std_error[j]^2 / fit$additive$variance[j]
    if (design_effect == 0) next
    search <- function(side) profile_search(likelihood, j, side, qf(0.95, 1, df) * design_effect)
    deviance <- search(0)
    if (length(deviance)) table[[j]]$p_value <- pf(deviance / design_effect, 1, df, lower.tail = FALSE)
    table[[j]]$lower <- search(-1)
    table[[j]]$upper <- search(1)
  }
  table
}

# The additive fit with its odds as 1 + (x - mean)'g. Effect j is then g[j] / (1 - sum(mean_for(j) * g)).
about_the_mean <- function(fit) {
  given <- fit$additive
  y <- fit$people$y
  at_zero <- given$family(0 * given$b)
  x <- at_zero$slope
  intercepts <- fit$columns$intercepts
  effects <- seq_len(ncol(fit$columns$x))[-seq_len(intercepts)]
  sets <- if (fit$form$heterogeneous) intercepts else 1
  set_of <- replace(numeric(ncol(x)), effects, rep(seq_len(sets), each = length(effects) / sets))
  own_set <- 1 + drop(x[, seq_len(sets)[-1], drop = FALSE] %*% seq_len(sets - 1))
  means <- matrix(0, sets, ncol(x))
  for (j in effects) {
    members <- own_set == set_of[j]
    means[set_of[j], j] <- mean(x[members, j])
    x[members, j] <- x[members, j] - means[set_of[j], j]
  }
  at_means <- 1 + drop(means %*% given$b)
  g <- replace(given$b, effects, given$b[effects] / at_means[set_of[effects]])
  g[seq_len(sets)] <- g[seq_len(sets)] + log(at_means / c(1, rep(at_means[1], sets - 1)))
  inside <- x[, effects, drop = FALSE]
  outside <- x[, -effects, drop = FALSE]
  # NULL where someone, or a baseline, would have no positive odds.
  evaluate <- function(g, with_root) {
    odds <- 1 + drop(inside %*% g[effects])
    if (min(odds, 1 - means %*% g) < 1e-5) return(NULL)
    eta <- drop(outside %*% g[-effects]) + log(odds) + at_zero$eta
    residual <- given$weight * response_residual(y, eta)
    score <- g
    score[effects] <- crossprod(inside, residual / odds)
    score[-effects] <- crossprod(outside, residual)
    if (with_root) x[, effects] <- inside / odds
    whitened <- function(rows) part(x, rows) * sqrt(part(given$weight, rows) * bernoulli_variance(eta[rows]))
    list(
      g = g, score = score, value = sum(given$weight * plogis((2 * y - 1) * eta, log.p = TRUE)),
      root = if (with_root) triangle_of(whitened, seq_along(y))
    )
  }
  list(evaluate = evaluate, top = evaluate(g, TRUE), mean_for = function(j) means[set_of[j], ])
}

# The lower (side -1) or upper (1) profile limit of effect j, or (0) the rise in deviance without it.
# NULL if the answer lies on the family's boundary, or is not reached.
profile_search <- function(likelihood, j, side, critical) {
  at <- likelihood$top
  if (is.null(at)) return(NULL)
  own <- replace(0 * at$g, j, 1)
  means <- likelihood$mean_for(j)
  ratio <- function(g) g[j] / (1 - sum(means * g))
  shortened <- 0
  for (iteration in 1:60) {
    if (!is.null(at$root)) inverse <- chol2inv(root <- at$root)
    newton <- drop(inverse %*% at$score)
    least <- 2 * (likelihood$top$value - at$value) - sum(newton * at$score)
    centre <- at$g + newton
    if (side == 0) {
      target <- centre - inverse[, j] * centre[j] / inverse[j, j]
      found <- least + centre[j]^2 / inverse[j, j]
    } else {
      target <- at$g
      for (again in 1:8) {
        contrast <- own + ratio(target) * means
        towards <- drop(inverse %*% contrast)
        target <- centre + side * towards * sqrt(max(critical - least, 0) / sum(contrast * towards))
        if (sum(means * target) >= 1) break
      }
      found <- ratio(target)
    }
    step <- target - at$g
    if (sum((root %*% step)^2) < 1e-8) return(found)
    # The information is renewed only once the first few steps have failed to settle.
    while (is.null(trial <- likelihood$evaluate(at$g + step, iteration > 4))) {
      if ((shortened <- shortened + 1) > 6) return(NULL)
      step <- step / 2
    }
    at <- trial
  }
  NULL
}
