# A clogit fit is a Cox model in disguise. Its strata belong to the design, and the rest is a logistic model.

is_strata <- function(term) is.call(term) && one_line(term[[1L]]) %in% c("strata", "survival::strata")

# Each row's matched set, as the fit has it.
sets_of <- function(fit) {
  terms <- stats::terms(fit)
  calls <- Filter(is_strata, as.list(attr(terms, "variables"))[-1L])
  if (!length(calls)) refuse("This clogit fit has no strata(). Fit it with the matched sets, as in + strata(set).")
  sets <- tryCatch(
    lapply(calls, eval, data_of(fit), environment(terms)),
    error = function(error) refuse_changed(conditionMessage(error))
  )
  as.integer(interaction(sets, drop = TRUE))
}

# matched() takes the sets from the fit.
design_for <- function(fit, design) {
  if (inherits(fit, "clogit") && design$kind == "matched" && !length(design$arguments)) {
    design$arguments$matched_sets <- sets_of(fit)
  }
  design
}

check_clogit <- function(fit, design) {
  if (design$kind != "matched") {
    refuse("A clogit fit is of matched sets, and has no intercept. Say design = matched(\"set\").")
  }
  if (!is.null(fit$call[["weights"]]) || !is.null(fit$naive.var) || !is.null(fit$pterms) || is.null(fit[["y"]])) {
    refuse("This clogit fit has weights, a robust variance, a penalty or y = FALSE. Give the plain fit.")
  }
  if (anyNA(stats::coef(fit))) {
    refuse(
      "Matching absorbs ", quoted(names(which(is.na(stats::coef(fit))))), ", or the other terms determine it, so it ",
      "has no coefficient. Remove it from the formula. An interaction can stay, as in x + x:age."
    )
  }
}

check_sets <- function(model, sets, design) {
  declared <- design_in(design, model$data, model$size, model$kept)
  given <- declared$columns[[declared$design$arguments$matched_sets]]
  sets <- sets[model$kept]
  if (!identical(match(given, given), match(sets, sets))) {
    refuse("The design's matched sets are not the strata of this clogit fit. Name the same column in both.")
  }
}

without_strata <- function(term) {
  if (is_strata(term)) {
    return(1)
  }
  if (!is.call(term) || !one_line(term[[1L]]) %in% c("+", "-", "(")) {
    if ("strata" %in% setdiff(all.names(term), all.vars(term))) {
      refuse("The term ", quoted(one_line(term)), " gives each set its own effect. Remove it.")
    }
    return(term)
  }
  parts <- lapply(as.list(term)[-1L], without_strata)
  is_sum <- identical(term[[1L]], quote(`+`)) && length(parts) == 2L
  if (is_sum && identical(parts[[2L]], 1)) parts[[1L]] else as.call(c(term[[1L]], parts))
}

# The fit with the terms and coefficients of a logistic model whose intercept is 0.
as_logistic <- function(fit) {
  old <- stats::terms(fit)
  formula <- stats::formula(old)
  formula[[2L]] <- formula[[2L]][[3L]]
  formula[[3L]] <- without_strata(formula[[3L]])
  terms <- stats::terms(formula)
  names_in <- function(terms) vapply(as.list(attr(terms, "variables"))[-(1:2)], one_line, "")
  places <- match(names_in(terms), names_in(old))
  fit$terms <- structure(
    terms,
    intercept = 1L, dataClasses = attr(old, "dataClasses")[places + 1L],
    predvars = as.call(c(quote(list), formula[[2L]], as.list(attr(old, "predvars"))[places + 2L]))
  )
  fit$coefficients <- c("(Intercept)" = 0, fit$coefficients)
  names(fit$linear.predictors) <- rownames(fit[["y"]])
  fit
}
