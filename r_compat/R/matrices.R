# The model matrix of any rows, from the stored terms: knots, levels and contrasts are those of the fit.

# Every row of `data` is kept. One that lacks a variable, or has a level that the fit never saw, holds NA.
build_matrix <- function(model, data, unseen = function(variable, levels) NULL) {
  built <- if (inherits(model$fit, "rms")) rms_matrix(model, data) else glm_matrix(model, data, unseen)
  if (length(model$offsets)) {
    built$offset <- as.double(Reduce(`+`, lapply(model$offsets, evaluate, model = model, data = data)))
  }
  built
}

predictor_frame <- function(model, data) {
  terms <- stats::delete.response(model$terms)
  if (!is.data.frame(data) && length(attr(terms, "variables")) == 1L) data <- list2DF(nrow = model$size)
  stats::model.frame(terms, data, na.action = stats::na.pass)
}

glm_matrix <- function(model, data, unseen) {
  frame <- predictor_frame(model, data)
  for (name in intersect(names(model$levels), names(frame))) {
    frame[[name]] <- with_levels(frame[[name]], model$levels[[name]], name, unseen)
  }
  terms <- attr(frame, "terms")
  stats::.checkMFClasses(attr(model$terms, "dataClasses"), frame, ordNotOK = FALSE)
  values <- stats::model.matrix(terms, frame, contrasts.arg = model$contrasts)
  labels <- c("(Intercept)", attr(terms, "term.labels"))[attr(values, "assign") + 1L]
  list(values = values, names = colnames(values), labels = labels)
}

rms_matrix <- function(model, data) {
  fit <- model$fit
  variables <- lapply(stats::setNames(nm = variables_of(model)), function(name) evaluate(model, as.name(name), data))
  variables <- list2DF(variables)
  usable <- stats::complete.cases(variables)
  # rms stops at a level that it does not know, which a row outside the fit's subset may have.
  if (!is.null(model$rows) && identical(data, model$data)) usable[-model$kept] <- FALSE
  names <- c(if (is_cox_fit(fit)) "Intercept", names(stats::coef(fit)))
  values <- matrix(1, nrow(variables), length(names))
  values[usable, -1L] <- stats::predict(fit, droplevels(variables[usable, , drop = FALSE]), type = "x")
  values[!usable, -1L] <- NA
  list(values = values, names = names, labels = rep("model terms", length(names)))
}

with_levels <- function(x, levels, name, unseen, ordered = is.ordered(x)) {
  if (is.factor(x) && identical(levels(x), levels) && is.ordered(x) == ordered) {
    return(x)
  }
  coded <- factor(as.character(x), levels, exclude = NULL, ordered = ordered)
  if (any(strange <- is.na(coded) & !is.na(x))) unseen(name, unique(as.character(x[strange])))
  coded
}

refuse_unseen <- function(variable, levels) {
  refuse(
    "In the new data, ", quoted(variable), " has ", quoted(utils::head(levels, 8L)), ", which the model was not ",
    "fitted to. Correct the spelling, or leave those people out."
  )
}

new_matrix <- function(model, newdata) {
  # Otherwise R would take a variable of that name from the workspace, without a word.
  columns_named(read_by(model), newdata, nrow(newdata))
  refuse_shifting_terms(model)
  for (name in model$variables) {
    fitted <- evaluate(model, as.name(name))
    given <- newdata[[name]]
    if (!setequal(renumbered(fitted), renumbered(given))) {
      refuse(
        quoted(name), " is coded ", toString(union(renumbered(fitted), renumbered(given))), " in only one of the ",
        "two data sets, and R uses the codes. Give it as the same plain numbers in both."
      )
    }
    if (is.factor(fitted)) {
      newdata[[name]] <- with_levels(given, levels(fitted), name, refuse_unseen, is.ordered(fitted))
    } else if (is.character(fitted)) {
      newdata[[name]] <- as.character(given)
    } else if (is.numeric(fitted) && is.logical(given) && all(is.na(given))) {
      newdata[[name]] <- as.double(given)
    } else if (is.numeric(fitted) && !is.numeric(given)) {
      refuse(quoted(name), " held numbers in the fit, but is of class ", quoted(class(given)[1L]), " in the new data.")
    }
  }
  built <- tryCatch(build_matrix(model, newdata, refuse_unseen), error = function(error) {
    if (inherits(error, "ccreport_error")) stop(error)
    refuse("R cannot apply the model to the new data: ", conditionMessage(error), ".")
  })
  if (nrow(built$values) != nrow(newdata) || !length(built$offset) %in% c(0L, nrow(newdata))) {
    refuse("The model's terms or offset do not come from the new data. Write them with the names of columns.")
  }
  refuse_inestimable(model, built$values)
  derived_part(model, built)
}

derived_part <- function(model, built) {
  values <- built$values[, model$used[!model$plain], drop = FALSE]
  dimnames(values) <- NULL # Here and no sooner, which would copy the whole matrix.
  list(columns = lapply(seq_len(ncol(values)), function(index) values[, index]), offset = built$offset)
}

# I(x - mean(x)) or cut(x, 3) would be worked out afresh on new data, and so mean something else. Such a term
# gives a person one value among everyone and another among a few.
refuse_shifting_terms <- function(model) {
  stored <- attr(model$terms, "predvars")
  if (is.null(stored)) stored <- attr(model$terms, "variables")
  expressions <- c(as.list(stored)[-(1:2)], model$offsets)
  labels <- c(as.list(attr(model$terms, "variables"))[-(1:2)], model$offsets)
  kept <- model$kept
  samples <- list(kept[1L], kept[length(kept)], utils::head(kept, min(50L, length(kept) %/% 2L)))
  for (index in which(vapply(expressions, is.call, NA))) {
    expression <- expressions[[index]]
    if (inherits(model$fit, "rms")) expression <- without_rms(expression)
    variables <- lapply(stats::setNames(nm = variables_of(model, list(expression))), function(name) {
      evaluate(model, as.name(name))
    })
    value_among <- function(rows) suppressWarnings(evaluate(model, expression, lapply(variables, take, rows)))
    everyone <- value_among(NULL)
    for (rows in samples) {
      few <- tryCatch(list(value_among(rows)), error = function(error) NULL)
      if (length(few) && !isTRUE(all.equal(as.vector(few[[1L]]), as.vector(take(everyone, rows))))) {
        refuse(
          "The term ", quoted(one_line(labels[[index]])), " depends on the other rows, so on new data it would ",
          "mean something else. Write its constants as numbers, and fit the model again."
        )
      }
    }
  }
}

# What rms's own transformations are applied to. They keep their parameters in the fit.
without_rms <- function(expression) {
  name <- if (is.call(expression)) sub("^rms::", "", one_line(expression[[1L]])) else ""
  if (name %in% c("rcs", "lsp", "pol", "catg", "scored")) {
    without_rms(expression[[2L]])
  } else if (name == "%ia%") {
    call("cbind", without_rms(expression[[2L]]), without_rms(expression[[3L]]))
  } else {
    expression
  }
}

# Leaving out an aliased column is harmless only where the others still determine it.
refuse_inestimable <- function(model, values) {
  if (is.null(model$aliases)) {
    return()
  }
  aliased <- values[, model$aliased, drop = FALSE]
  implied <- values[, !model$aliased, drop = FALSE] %*% model$aliases
  apart <- colSums(abs(aliased - implied) > 1e-6 * (1 + abs(aliased)), na.rm = TRUE) > 0
  if (any(apart)) {
    refuse(
      "The fit has no coefficient for ", quoted(names(which(model$aliased))[apart]), ", and some people in the ",
      "new data need one. Leave them out, or take the term out of the model."
    )
  }
}
