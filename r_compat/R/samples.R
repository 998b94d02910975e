# What the core is told about a model, and about each sample that it is applied to.

# What a reader needs to compute the terms: R keeps centres and knots in `predvars`, and rms in `Design`.
definitions_of <- function(model) {
  calls <- function(name) vapply(as.list(attr(model$terms, name))[-1L], one_line, "")
  written <- calls("variables")
  learned <- calls("predvars")
  pairs <- if (length(learned) == length(written)) Map(c, written, learned)[written != learned]
  design <- model$fit[["Design"]]
  for (name in design$name[design$assume == "rcspline"]) {
    pairs <- c(pairs, list(c(paste0("rcs(", name, ")"), one_line(call("rcs", as.name(name), unname(design$parms[[name]]))))))
  }
  contrasts <- Filter(function(each) !identical(each, "contr.treatment"), model$fit[["contrasts"]])
  for (name in names(contrasts)) {
    used <- if (is.character(contrasts[[name]])) contrasts[[name]] else one_line(unname(contrasts[[name]]))
    levels <- toString(model$fit[["xlevels"]][[name]])
    pairs <- c(pairs, list(c(paste("the columns of", name), paste(used, "of the levels", levels))))
  }
  unname(as.list(pairs))
}

describe_model <- function(model) {
  texts <- function(values) as.list(enc2utf8(as.character(values)))
  formula <- stats::formula(model$terms)
  outside <- model$fit$call[["offset"]]
  if (!is.null(outside)) formula[[3L]] <- call("+", formula[[3L]], call("offset", outside))
  without_nulls(list(
    formula = enc2utf8(one_line(formula)), right_side = enc2utf8(one_line(formula[[3L]])),
    intercept = model$intercept, names = texts(model$names), labels = texts(model$labels),
    plain = as.list(model$plain), offsets = texts(vapply(model$offsets, one_line, "")),
    definitions = lapply(definitions_of(model), texts),
    variables = texts(names(described(model, model$data))), reads = texts(read_by(model)),
    texts = texts(Filter(function(name) is.character(evaluate(model, as.name(name))), model$variables)),
    renumbered = texts(Filter(function(name) length(renumbered(evaluate(model, as.name(name)))), model$variables)),
    outcome_reads = texts(variables_of(model, c(model$response, if (model$proportions) model$weights))),
    coefficients = if (!is.null(model$coefficients)) as.list(model$coefficients),
    event = model$outcomes[2L], value_labels = texts(model$value_labels),
    cox = model$cox, settings = model$settings, notes = texts(model$notes)
  ))
}

read_by <- function(model) {
  variables_of(model, c(as.list(attr(model$terms, "variables"))[-(1:2)], model$offsets))
}

own_sample <- function(model, columns = list()) {
  rows <- model$rows
  variables <- lapply(described(model, model$data), take, rows)
  columns[names(variables)] <- variables
  c(
    list(columns = as_columns(columns)),
    matrix_part(list(columns = lapply(model$own$columns, take, rows), offset = take(model$own$offset, rows))),
    outcome_part(model, model$data, rows, model$counted)
  )
}

new_sample <- function(model, newdata, columns = list(), outcome = TRUE) {
  built <- new_matrix(model, newdata)
  variables <- described(model, newdata)
  columns[names(variables)] <- variables
  sample <- c(list(columns = as_columns(columns)), matrix_part(built))
  if (!outcome) {
    return(sample)
  }
  columns_named(variables_of(model, c(model$response, if (model$proportions) model$weights)), newdata, nrow(newdata))
  refuse_repeated_counts(model, newdata)
  c(sample, outcome_part(model, newdata, NULL, has_own_counts(model, newdata), refuse_unseen))
}

matrix_part <- function(built) {
  list(matrix = lapply(c(built$columns, if (length(built$offset)) list(built$offset)), as_column))
}

# One column, perhaps with counts of people; or counts of cases and of controls.
outcome_part <- function(model, data, rows, counted, unseen = function(variable, levels) NULL) {
  weights <- if (counted || model$proportions) take(evaluate(model, model$weights, data), rows)
  counts <- if (counted) list(counts = as_column(weights, one_line(model$weights)))
  if (model$follow_up) {
    return(c(list(outcome = as_columns(lapply(follow_up_columns(model, data), take, rows)), follow_up = TRUE), counts))
  }
  response <- take(evaluate(model, model$response, data), rows)
  name <- one_line(model$response)
  if (NCOL(response) == 1L && !model$proportions) {
    if (!is.null(model$outcomes)) response <- with_levels(response, model$outcomes, name, unseen)
    if (!is.null(model$fit) && is.numeric(response)) response <- as.double(response)
    return(c(list(outcome = list(as_column(response, name))), counts))
  }
  if (model$proportions) response <- cbind(response, 1 - response)
  if (NCOL(response) != 2L || !is.numeric(response)) {
    refuse("The outcome ", quoted(name), " must be one column, or cbind(cases, controls).")
  }
  if (!is.null(weights)) response <- response * weights
  whole <- which(abs(response - round(response)) < 1e-6)
  response[whole] <- round(response[whole])
  unknown <- !stats::complete.cases(response)
  response[unknown, ] <- 0
  names <- c("(cases)", "(controls)")
  if (is.null(weights) && is.call(model$response) && identical(model$response[[1L]], quote(cbind))) {
    names <- vapply(as.list(model$response)[-1L], one_line, "", USE.NAMES = FALSE)
  }
  list(
    outcome = list(as_column(response[, 1L], names[1L]), as_column(response[, 2L], names[2L])),
    uncounted = sum(unknown)
  )
}
