# A fit or a formula becomes a "model": its terms, its data, and all that is needed to build its matrix again.

new_model <- function(terms, data, ...) {
  expressions <- as.list(attr(terms, "variables"))[-1L]
  if (!attr(terms, "response")) refuse("The formula needs the outcome on its left, as in case ~ age + smoker.")
  factors <- attr(terms, "factors")
  if (length(factors) && any(factors[1L, ] > 0)) refuse("The outcome is also on the right of the formula. Remove it.")
  in_terms <- if (length(factors)) which(rowSums(factors) > 0)
  model <- list(
    terms = terms, data = data, response = expressions[[1L]], predictors = expressions[in_terms],
    offsets = expressions[attr(terms, "offset")], proportions = FALSE, counted = FALSE, notes = character()
  )
  response <- evaluate(model, model$response)
  c(model, list(size = NROW(response), follow_up = is_surv_call(model$response) || inherits(response, "Surv"), ...))
}

evaluate <- function(model, expression, data = model$data) eval(expression, data, environment(model$terms))

model_of_fit <- function(fit, design, counts = NULL, case_value = NULL, horizon = NULL) {
  settings <- fit_settings(fit, design, horizon)
  is_cox <- is_cox_fit(fit)
  if (is_cox) {
    refuse_unused("for a Cox fit's own outcome, whose event it has already chosen", case_value = case_value)
    fit <- as_cox(fit)
  }
  settings$case_value <- case_value
  design <- design_for(fit, design)
  sets <- if (inherits(fit, "clogit")) sets_of(fit)
  if (!is.null(sets)) fit <- as_logistic(fit)
  lost <- function(error) refuse_changed(conditionMessage(error))
  model <- tryCatch(new_model(stats::terms(fit), data_of(fit), fit = fit, settings = settings), error = lost)
  model$weights <- fit$call[["weights"]]
  model$offsets <- c(model$offsets, fit$call[["offset"]])
  model$levels <- fit$xlevels
  model$contrasts <- fit$contrasts
  response <- evaluate(model, model$response)
  model[c("kept", "rows")] <- rows_of(fit, model$data, response)[c("kept", "supplied")]
  if (length(model$kept) != length(fit$linear.predictors)) refuse_changed("the number of rows differs")
  if (!is.null(sets)) check_sets(model, sets, design)
  if (!is_cox) model <- with_outcome(model, take(response, model$kept), design)
  model$value_labels <- value_labels(response)
  check_weights(model, design, counts)
  model$counted <- isTRUE(counts)

  built <- tryCatch(build_matrix(model, model$data), error = lost)
  coefficients <- c(if (is_cox) 0, unname(stats::coef(fit)))
  check_reproduced(model, built, coefficients, response)
  if (is_cox) model$cox <- cox_baseline(model, built, coefficients, response, design)
  model$coefficients <- coefficients[!is.na(coefficients)]
  if (!is.null(model$rows)) {
    model$notes <- sprintf(
      "The fit took a subset of %s of the data's %s rows, and the design is taken to describe that subset.",
      format(length(model$rows), big.mark = ","), format(model$size, big.mark = ",")
    )
  }
  with_matrix(model, built, aliased = is.na(coefficients))
}

model_of_formula <- function(formula, data, design, settings) {
  formula <- with_plain_surv(formula)
  reserved <- c(settings$counts, settings$cohorts, settings$censoring_by, Filter(is.character, design$arguments[
    intersect(names(design$arguments), c("weights", "inclusion_probabilities", "matched_sets", marking_arguments))
  ]))
  reserved <- c(reserved, "(strata)", design$arguments$clusters)
  terms <- stats::terms(formula, data = data[0L, setdiff(names(data), unlist(reserved)), drop = FALSE])
  if (any(settings$cohorts %in% all.vars(terms))) {
    refuse(quoted(settings$cohorts), " names the cohorts, and each gets its own intercept. Take it out of the formula.")
  }
  if (any(vapply(as.list(attr(terms, "variables"))[-1L], is_strata, NA))) {
    refuse("Matched sets are part of the design. Leave strata() out of the formula, and say design = matched(\"set\").")
  }
  unusable <- function(error) refuse("R cannot evaluate the formula: ", conditionMessage(error), ".")
  frame <- tryCatch(
    stats::model.frame(terms, data, na.action = stats::na.omit, drop.unused.levels = TRUE),
    error = unusable
  )
  if (!nrow(frame)) refuse("No row has every variable of the formula. Check the missing values.")
  model <- new_model(attr(frame, "terms"), data, settings = settings[names(settings) != "counts"])
  if (model$size != nrow(data)) refuse("The outcome must be a column of `data`.")
  model$levels <- stats::.getXlevels(model$terms, frame)
  model$contrasts <- attr(tryCatch(stats::model.matrix(model$terms, frame), error = unusable), "contrasts")
  model$kept <- setdiff(seq_len(model$size), attr(frame, "na.action"))
  if (!is.null(settings$counts)) {
    model$weights <- as.name(names(columns_named(settings$counts, data, model$size)))
    model$counted <- TRUE
  }
  built <- build_matrix(model, data)
  with_matrix(model, built, aliased = logical(length(built$names)))
}

# glm takes every level but the first as the event, and so does lrm with two.
with_outcome <- function(model, response, design) {
  if (is.factor(response) || (inherits(model$fit, "lrm") && !is.logical(response))) {
    levels <- levels(factor(response))
    if (length(levels) != 2L) {
      refuse(
        "The outcome ", quoted(one_line(model$response)), " has the levels ", quoted(levels), ". Fit the model to ",
        "an outcome with two, such as I(outcome == \"case\")."
      )
    }
    model$outcomes <- levels
  } else if (NCOL(response) == 1L && design$kind != "weighted") {
    model$proportions <- any(response > 0 & response < 1, na.rm = TRUE)
    if (model$proportions && is.null(model$weights)) {
      refuse("The outcome holds proportions, but no weights give their totals. Fit cbind(cases, controls) ~ ...")
    }
  }
  model
}

# What haven's labels call 0 and 1, if they name both.
value_labels <- function(response) {
  labels <- attr(response, "labels", exact = TRUE)
  if (is.numeric(labels) && all(0:1 %in% labels) && all(unclass(response) %in% c(0, 1, NA))) {
    names(labels)[match(0:1, labels)]
  }
}

# Settles which columns the core gets, and keeps those of the model's own rows.
with_matrix <- function(model, built, aliased) {
  model$intercept <- attr(model$terms, "intercept") == 1L
  model$used <- setdiff(which(!aliased), if (model$intercept) 1L)
  model$names <- built$names[model$used]
  model$labels <- built$labels[model$used]
  if (any(aliased)) {
    model$aliased <- stats::setNames(aliased, built$names)
    own <- built$values[model$kept, , drop = FALSE]
    model$aliases <- qr.coef(qr(own[, !aliased, drop = FALSE], tol = 1e-12), own[, aliased, drop = FALSE])
    model$notes <- c(model$notes, paste0(
      "R gave no coefficient to ", quoted(built$names[aliased]), ", which the other terms determine. The model ",
      "is without ", if (sum(aliased) == 1L) "it." else "them."
    ))
  }
  # R also drops a row for a gap in something that has no column, such as the `id` of `. - id`.
  supplied <- if (is.null(model$rows)) seq_len(model$size) else model$rows
  dropped <- if (length(supplied) > length(model$kept)) setdiff(supplied, model$kept) else integer()
  whole <- dropped[stats::complete.cases(
    built$values[dropped, model$used, drop = FALSE], built$offset[dropped],
    take(evaluate(model, model$response), dropped)
  )]
  if (length(whole)) {
    if (!length(model$used)) refuse("R dropped rows that have every term. Remove them from the data, and fit again.")
    built$values[whole, model$used[1L]] <- NA
    model$labels[1L] <- "other values"
  }
  model$variables <- variables_of(model)
  variables <- described(model, model$data)
  # A column that is just a variable travels once. Only in a glm does the term's label prove that it is.
  model$plain <- vapply(seq_along(model$used), function(index) {
    variable <- variables[[model$names[index]]]
    is.numeric(variable) &&
      (identical(model$labels[index], model$names[index]) || identical(variable, built$values[, model$used[index]]))
  }, NA)
  model$own <- derived_part(model, built)
  model
}

# The names in these expressions that hold a value for each row, and are not constants such as knots.
variables_of <- function(model, expressions = c(model$predictors, model$offsets)) {
  names <- unique(unlist(lapply(expressions, all.vars)))
  has_rows <- function(name) {
    tryCatch(NROW(evaluate(model, as.name(name))) == model$size, error = function(error) FALSE)
  }
  as.character(Filter(has_rows, names))
}

# The variables as the report describes them. In `d$x`, the name `x` is no variable.
described <- function(model, data) {
  if ("$" %in% all.names(model$terms)) {
    return(list())
  }
  variables <- lapply(stats::setNames(nm = model$variables), function(name) evaluate(model, as.name(name), data))
  lapply(Filter(is_usable, variables), function(x) {
    if (is.character(x)) factor(x) else if (is.numeric(x) && !inherits(x, "ccreport_score")) as.double(x) else x
  })
}
