# A Cox fit is validated as it stands. The core gets its coefficients, and its baseline survival at the horizon.

is_cox_fit <- function(fit) inherits(fit, "coxph") && !inherits(fit, "clogit")

refuse_cox <- function(what) {
  refuse(
    "This Cox fit ", what, ". Validate its predicted risks instead, as in ",
    "cc_validate(risks, outcome = \"Surv(time, status)\", horizon = 5, data = d, design = cohort())."
  )
}

check_cox <- function(fit, design, horizon) {
  if (!requireNamespace(if (inherits(fit, "cph")) "rms" else "survival", quietly = TRUE)) {
    refuse("This fit needs the package that made it. Install it.")
  }
  right_side <- stats::formula(stats::terms(fit))[[3L]]
  uses <- function(...) any(c(...) %in% setdiff(all.names(right_side), all.vars(right_side, unique = TRUE)))
  specials <- names(without_nulls(as.list(attr(stats::terms(fit), "specials"))))
  if (inherits(fit, "coxphms")) refuse_cox("has several kinds of event")
  if (inherits(fit, "coxph.penal")) refuse_cox("has a frailty or a penalty")
  if (!class(fit)[1L] %in% c("coxph", "cph")) refuse_cox(paste("is of class", quoted(class(fit)[1L])))
  if (uses("strata", "strat") || any(c("strata", "strat") %in% specials)) refuse_cox("has strata, each with its own baseline")
  if (uses("tt") || "tt" %in% specials) refuse_cox("has time-varying terms")
  if (uses("offset")) refuse_cox("has an offset")
  if (isTRUE(fit$fail)) refuse("This Cox fit did not converge.")
  if (!design$kind %in% c("cohort", "weighted")) {
    refuse(
      "A Cox fit's baseline survival is the population's only if it was fitted to a cohort, or with sampling ",
      "weights. Say design = cohort() or weighted(). Otherwise give a formula with Surv(), which is fitted under the design."
    )
  }
  if (!is.numeric(horizon) || length(horizon) != 1L || !isTRUE(horizon > 0 && is.finite(horizon))) {
    refuse("A Cox fit needs a horizon: one time above 0, within which its risks are meant, as in horizon = 5.")
  }
}

# The terms as those of a model with an intercept, and the rows under their names.
as_cox <- function(fit) {
  attr(fit$terms, "intercept") <- 1L
  names(fit$linear.predictors) <- names(fit$residuals)
  fit
}

# survival's own baseline, from a fit to the model's matrix that stays at the model's coefficients.
cox_baseline <- function(model, built, coefficients, response, design) {
  fit <- model$fit
  if (attr(response, "type") != "right") refuse_cox("has start and stop times, for late entry or time-varying terms")
  used <- which(!is.na(coefficients))[-1L]
  b <- coefficients[used]
  x <- built$values[model$kept, used, drop = FALSE]
  weights <- if (is.null(model$weights)) rep(1, nrow(x)) else evaluate(model, model$weights)[model$kept]
  means <- colSums(x * weights) / sum(weights)
  x <- unname(sweep(x, 2L, means))
  y <- response[model$kept]
  again <- survival::coxph(
    y ~ x,
    weights = weights, init = b, ties = fit$method, robust = FALSE, x = TRUE, nocenter = NULL,
    control = survival::coxph.control(iter.max = 0L, timefix = !isFALSE(fit$timefix))
  )
  if (!same(again$loglik[2L], fit$loglik[2L], 1e-6)) refuse_changed("the times or the outcomes differ")
  # The mean person, and one a step away along each column. Their variances give the baseline's covariances.
  steps <- sqrt(colMeans(x^2))
  curves <- survival::survfit(again, list(x = rbind(0, diag(steps, length(b)))), censor = FALSE)
  last <- sum(curves$time <= model$settings$horizon * (1 + 1e-11))
  if (!last) refuse("Nobody in this fit had the event by the horizon. Check that it is in the units of the times.")
  at_horizon <- function(values) unname(matrix(values, ncol = length(b) + 1L)[last, ])
  hazard <- at_horizon(curves$cumhaz)
  variance <- (at_horizon(curves$std.err) / hazard)^2
  shared <- ((variance[-1L] - variance[1L]) / steps - steps * diag(again$var)) / 2
  to_origin <- rbind(c(1, -means), cbind(0, diag(length(b))))
  covariance <- to_origin %*% rbind(c(variance[1L], shared), cbind(shared, again$var)) %*% t(to_origin)
  is_plain <- design$kind == "cohort" && !any(c("naive.var", "orig.var", "boot.coef") %in% names(fit))
  without_nulls(list(
    baseline_survival = exp(-hazard[1L]), mean_score = sum(means * b),
    covariance = if (is_plain) lapply(seq_len(nrow(covariance)), function(row) as.list(unname(covariance[row, ]))),
    clustered = any(c("cluster", "id") %in% names(fit$call)) || !is.null(fit$clusterInfo)
  ))
}
