# The verbs that make a `ccreport_model`, or that need nothing more than one.

cc_model <- function(x, design, ..., data = NULL) {
  if (is_stored(x)) refuse("This model is already finished.")
  as_stored(ask_of_model("finish", x, if (!missing(design)) design, data, ..., request = list()))
}

cc_load_model <- function(file, min_matched = NULL) {
  as_stored(call_core("load", list(path = as_path(file, "file"), min_matched = min_matched)))
}

cc_published <- function(coefficients, ..., levels = NULL, covariance = NULL, family = NULL, design = NULL,
                         case_share = NULL, exponentiated = NULL, baseline_survival = NULL, mean_score = NULL,
                         horizon = NULL) {
  refuse_others("cc_published", ...)
  if (!is.numeric(coefficients)) refuse("`coefficients` is a named vector, such as c(\"(Intercept)\" = -5.5, age = 0.04).")
  require_flags(list(exponentiated = exponentiated))
  options <- list(
    coefficients = by_name(coefficients, "coefficients"),
    levels = if (length(levels)) lapply(by_name(levels, "levels"), function(each) as.list(enc2utf8(as.character(each)))),
    covariance = covariance_rows(covariance, names(coefficients)), family = family, case_share = case_share,
    exponentiated = exponentiated, baseline_survival = baseline_survival, mean_score = mean_score, horizon = horizon
  )
  declared <- if (!is.null(design)) unclass(require_design(design, what = "the model's own sample"))
  as_stored(call_core("published", list(options = options, design = declared)))
}

# A matrix that names its rows is put in the order of the coefficients.
covariance_rows <- function(covariance, terms) {
  if (is.null(covariance)) {
    return(NULL)
  }
  if (!is.matrix(covariance) || !is.numeric(covariance) || any(dim(covariance) != length(terms))) {
    refuse("`covariance` must be a matrix of numbers, with a row and a column for each coefficient.")
  }
  if (length(named <- without_nulls(as.list(dimnames(covariance))))) {
    if (!all(vapply(named, identical, NA, named[[1L]])) || !setequal(named[[1L]], terms)) {
      refuse("The rows and columns of `covariance` must have the names of the coefficients, or none.")
    }
    order <- match(terms, named[[1L]])
    covariance <- covariance[order, order, drop = FALSE]
  }
  lapply(seq_along(terms), function(row) as.list(unname(covariance[row, ])))
}

cc_recalibrate <- function(model, design, ..., data = NULL, slope = FALSE, outcome = NULL) {
  require_finished(model, "cc_recalibrate")
  require_flags(list(slope = slope))
  given <- common_arguments(if (!missing(design)) design, data, ..., x = model)
  coding <- names(given$settings) %in% c("case_value", follow_up_options)
  do.call(refuse_unused, c(list("to recalibrate"), given$settings[!coding & !names(given$settings) %in% c("counts", "not_missing")]))
  request <- stored_request(model, outcome, given$design, given$data, given$settings, NULL)
  options <- c(list(slope = slope), given$settings[coding])
  as_stored(call_core("recalibrate", c(with_all_rows(request, given$all_rows), list(options = options))))
}

cc_contrast <- function(x, design, ..., first, second, data = NULL, population = NULL, population_weights = NULL,
                        population_counts = NULL) {
  if (missing(first) || missing(second)) {
    refuse("Name the two profiles, as in first = list(smoker = 1), second = list(smoker = 0).")
  }
  profiles <- list(first = by_name(first, "first"), second = by_name(second, "second"))
  if (any(unlist(lapply(profiles, lengths)) != 1L)) refuse("A profile has one value for each of its variables.")
  request <- list(
    tables = list(population = whole_table(population, "population")),
    options = c(profiles, population_options(population_weights, population_counts))
  )
  with_notes(ask_of_model("contrast", x, if (!missing(design)) design, data, ..., request = request))
}

cc_sample_size <- function(model = NULL, population = NULL, ..., design = NULL, widths = NULL, thresholds = NULL,
                           auc = NULL, prevalence = NULL, case_share = NULL, departure = NULL, true_risk = NULL,
                           population_weights = NULL, population_counts = NULL) {
  refuse_others("cc_sample_size", ...)
  if (!is.null(model)) require_finished(model, "cc_sample_size")
  options <- list(
    auc = auc, prevalence = prevalence, case_share = case_share, true_risk = require_names(true_risk, "true_risk"),
    departure = if (!is.null(departure)) by_name(departure, "departure"),
    widths = by_name(widths, "widths"), thresholds = thresholds
  )
  with_notes(call_core("sample_size", list(
    stored = model$json, design = unclass(require_design(design)),
    tables = list(population = whole_table(population, "population")),
    options = c(options, population_options(population_weights, population_counts))
  )))
}

require_finished <- function(model, verb) {
  if (!is_stored(model)) {
    refuse(verb, "() takes a finished model. Make one with cc_model(fit, its_design), cc_published() or cc_load_model().")
  }
}

refuse_others <- function(verb, ...) {
  if (...length()) refuse("An argument of ", verb, "() is unnamed or unknown. Write each name in full, as the help page has it.")
}

by_name <- function(values, argument) {
  names <- names(values)
  if (!length(names) || anyNA(names) || !all(nzchar(names)) || anyDuplicated(names)) {
    refuse("`", argument, "` needs values that each have a name of their own.")
  }
  stats::setNames(lapply(as.list(values), unname), enc2utf8(names))
}

with_notes <- function(answer) structure(as_frame(answer$frame), notes = as.character(answer$notes))
