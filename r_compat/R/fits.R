# Which fits can be taken, and the rows that each was given.
#
# The core fits the model again from its matrix. So a fit is refused unless it is a plain maximum of the
# binomial likelihood (or Firth's): anything else would be replaced, unseen, by another model.

fit_settings <- function(fit, design, horizon) {
  if (is_cox_fit(fit)) {
    check_cox(fit, design, horizon)
    return(list(horizon = horizon))
  }
  refuse_unused("with a fit that has no follow-up, unless new data have an outcome with Surv()", horizon = horizon)
  kind <- class(fit)[1L]
  if (kind == "clogit") {
    check_clogit(fit, design)
    return(list(family = "multiplicative", firth = FALSE))
  }
  if (inherits(fit, "svyglm")) {
    refuse("A svyglm can only be the first argument of the R package's functions. Here, give its formula or its risks.")
  }
  if (!kind %in% c("glm", "lrm", "brglmFit")) {
    refuse(
      "A fit of class ", quoted(kind), " cannot be fitted again from its model matrix. Give a glm, an lrm, a clogit, ",
      "a coxph, a cph or a formula; or validate its predicted risks, as in cc_validate(risks, outcome = y, design = ...)."
    )
  }
  if (design$kind == "matched") {
    refuse(
      "This fit ignores the matched sets. Give a clogit fit or the formula. If it was fitted to other people, ",
      "give their design, and the sets as `newdata` with newdata_design = matched(\"set\")."
    )
  }
  if (design$kind %in% names(marking_arguments)) {
    refuse(
      "This fit does not have the weights that ", design$kind, "() works out. Give its formula and the data. If it ",
      "was fitted to other people, give their design, and this sample as `newdata` with `newdata_design`."
    )
  }
  if (kind == "lrm") check_lrm(fit) else check_glm(fit, design)
  list(
    family = if (kind != "lrm" && fit$family$link == "probit") "probit" else "multiplicative",
    firth = kind == "brglmFit"
  )
}

check_lrm <- function(fit) {
  if (!requireNamespace("rms", quietly = TRUE)) refuse("An lrm needs the package rms. Install it.")
  if (isTRUE(fit$fail)) refuse("This lrm did not converge. Give its formula and data, and ccreport names the cause.")
  if (length(fit$freq) != 2L) {
    refuse("This lrm is ordinal, with ", length(fit$freq), " outcomes. Fit it to cases and controls.")
  }
  if (any(fit$penalty.matrix != 0)) {
    refuse(
      "This lrm is penalised, and the tests do not allow for a penalty. Fit it without one, or validate its ",
      "predicted risks on new data."
    )
  }
  # In rms 8 a plain fit keeps no variance, so bootcov() leaves no orig.var.
  if (any(c("orig.var", "boot.coef", "clusterInfo") %in% names(fit))) {
    refuse("This lrm's variance comes from robcov() or bootcov(), which ccreport would not use. Give the plain fit.")
  }
}

check_glm <- function(fit, design) {
  family <- fit$family$family
  link <- fit$family$link
  if (family == "quasibinomial" && design$kind != "weighted") {
    refuse(
      "A quasibinomial fit has a dispersion, which ccreport does not allow for. Use family = binomial or, if ",
      "it was chosen for the sake of sampling weights, declare them with design = weighted()."
    )
  }
  if (!family %in% c("binomial", "quasibinomial")) {
    refuse("This glm has the family ", quoted(family), ". Fit it with family = binomial.")
  }
  if (!link %in% c("logit", "probit")) {
    refuse("This glm has the link ", quoted(link), ". Use the logit link, or validate its predicted risks.")
  }
  if (link == "probit" && design$kind == "case_control") {
    refuse(
      "A probit glm of a case-control sample cannot be corrected through its intercept. Give its formula and ",
      "data with family = \"probit\", which fits it under the design."
    )
  }
  plain <- if (inherits(fit, "brglmFit")) {
    link == "logit" && fit$type %in% c("AS_mean", "AS_mixed")
  } else {
    identical(fit$method, "glm.fit") || identical(fit$method, stats::glm.fit)
  }
  if (!plain) {
    refuse("This glm was fitted by a method other than maximum likelihood or Firth's. Validate its predicted risks.")
  }
}

# A glm keeps its data. An lrm keeps only their name.
data_of <- function(fit) {
  home <- environment(stats::terms(fit))
  data <- if (!is.null(fit[["data"]])) fit[["data"]] else eval(fit$call[["data"]], home)
  if (is.null(data)) home else data
}

# The rows of the data that the fit used (`kept`, in its order), and those with the ones that it dropped.
rows_of <- function(fit, data, response) {
  dropped <- if (is.list(fit$na.action)) fit$na.action$omit else fit$na.action
  everyone <- seq_len(NROW(response))
  if (is.null(fit$call[["subset"]])) {
    return(list(kept = if (length(dropped)) everyone[-dropped] else everyone))
  }
  names <- if (is.data.frame(data)) row.names(data) else rownames(as.matrix(response))
  if (is.null(names)) names <- as.character(everyone)
  if (inherits(fit, "rms")) {
    chosen <- keeping_seed(eval(fit$call[["subset"]], data, environment(stats::terms(fit))))
    chosen <- if (is.character(chosen)) match(chosen, names) else everyone[chosen]
    return(list(kept = if (length(dropped)) chosen[-dropped] else chosen, supplied = sort(chosen)))
  }
  # A glm names its rows, which is as well: evaluating a random subset again would give others.
  kept <- match(names(fit$linear.predictors), names)
  if (!length(kept) || anyNA(kept)) {
    refuse("The rows of this fit's `subset` cannot be told apart. Take the subset of the data first, and fit that.")
  }
  list(kept = kept, supplied = sort(c(kept, match(names(dropped), names))))
}

keeping_seed <- function(code) {
  seed <- get0(".Random.seed", globalenv(), inherits = FALSE)
  on.exit(if (!is.null(seed)) {
    assign(".Random.seed", seed, globalenv())
  } else if (exists(".Random.seed", globalenv(), inherits = FALSE)) {
    rm(".Random.seed", envir = globalenv())
  })
  code
}

# Prior weights can count people or undo the sampling, and the intervals differ greatly between the two.
check_weights <- function(model, design, counts) {
  if (!is.null(counts) && !isTRUE(counts)) {
    refuse("For a fitted model, `counts = TRUE` says that its own weights count people.")
  }
  weights <- evaluate(model, model$weights)[model$kept]
  if (design$kind == "weighted") {
    refuse_unused("with a weighted design, in which the fit's weights are sampling weights", counts = counts)
    declared <- design_in(design, model$data, model$size, model$kept, evaluate(model, model$weights))
    arguments <- declared$design$arguments
    values <- declared$columns[[c(arguments$weights, arguments$inclusion_probabilities)]]
    if (is.null(weights)) weights <- 1
    ratio <- if (!is.numeric(values)) NA else if (is.null(arguments$weights)) weights * values else weights / values
    if (is.numeric(values)) ratio <- ratio[!(weights == 0 & values == 0)]
    if (!isTRUE(diff(range(ratio)) <= 1e-8 * max(ratio))) {
      refuse(
        "This model was not fitted with the design's sampling weights, so it is not the population's. Fit it ",
        "with them, or give its formula and data."
      )
    }
  } else if (isTRUE(counts) && is.null(weights)) {
    refuse("`counts = TRUE` says that the fit's weights count people, but it has none. Leave it out.")
  } else if (is.null(counts) && any(weights != 1) && !model$proportions) {
    refuse(
      "This fit has the prior weights ", quoted(strtrim(one_line(model$weights), 60L)), ". If they count ",
      "people, add counts = TRUE. If they are sampling weights, declare a weighted design."
    )
  }
}
