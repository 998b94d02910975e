# The data are looked up again, and may have changed since the fit. So they must give the fit back.

check_reproduced <- function(model, built, coefficients, response) {
  fit <- model$fit
  if (length(coefficients) != length(built$names)) refuse_changed("the terms differ")
  score <- (built$values %*% replace(coefficients, is.na(coefficients), 0))[model$kept]
  log_odds <- if (is.null(built$offset)) score else score + built$offset[model$kept]
  if (inherits(fit, "coxph")) {
    centred <- function(values) values - mean(values)
    if (!same(centred(log_odds), centred(fit$linear.predictors))) refuse_changed("the linear predictors differ")
    if (is_cox_fit(fit)) {
      return() # Its likelihood checks the outcomes.
    }
    events <- as.double(take(response, model$kept))
    if (!same(events - min(events), fit[["y"]][, 2L])) refuse_changed("the outcomes differ")
    return()
  }
  is_lrm <- inherits(fit, "lrm")
  # Some versions of rms leave the offset out of an lrm's linear predictors.
  if (!same(log_odds, fit$linear.predictors) && !(is_lrm && same(score, fit$linear.predictors))) {
    refuse_changed("the linear predictors differ")
  }
  response <- take(response, model$kept)
  weights <- if (is.null(model$weights)) 1 else evaluate(model, model$weights)[model$kept]
  events <- if (NCOL(response) == 2L) {
    response[, 1L]
  } else if (is.null(model$outcomes)) {
    as.double(response)
  } else {
    as.character(response) == model$outcomes[2L]
  }
  if (is_lrm) {
    if (isTRUE(evaluate(model, fit$call[["normwt"]]))) weights <- weights / mean(weights)
    # An lrm may keep no outcomes, but its deviance depends on every one.
    deviance <- -2 * sum(weights * stats::plogis((2 * events - 1) * log_odds, log.p = TRUE))
    if (!same(deviance, utils::tail(fit$deviance, 1L), 1e-5)) refuse_changed("the outcomes differ")
    return()
  }
  totals <- if (NCOL(response) == 2L) rowSums(response) else 1
  if (!same(totals * weights, fit$prior.weights)) refuse_changed("the weights differ")
  # A glm may keep no outcomes either, but its working residuals give them.
  outcomes <- fit[["y"]]
  if (is.null(outcomes)) outcomes <- fit$fitted.values + fit$residuals * fit$family$mu.eta(fit$linear.predictors)
  if (!same(events * weights, outcomes * fit$prior.weights)) refuse_changed("the outcomes differ")
}

same <- function(ours, theirs, tolerance = 1e-7) isTRUE(all(abs(ours - theirs) <= tolerance * (1 + abs(theirs))))

refuse_changed <- function(detail) {
  refuse(
    "This fit does not match its data (", detail, "). If either has changed, or part of the call is ",
    "random, fit it again to a fixed data frame. To validate altered coefficients, give their predicted risks."
  )
}
