# Models that the core has finished: a model file's text, which holds nobody's data and needs no design.

is_stored <- function(x) inherits(x, "ccreport_model")

as_stored <- function(answer) structure(answer[c("json", "text")], class = "ccreport_model")

print.ccreport_model <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

# The core reads such a model's formula itself, so it gets every column.
whole_table <- function(table, argument, all_rows = NULL, columns = list(), not_missing = NULL) {
  if (is.null(table)) {
    return(NULL)
  }
  if (is_string(table)) {
    return(as_path(table, argument))
  }
  given <- as.list(require_frame(table, argument))
  given[names(columns)] <- columns
  list(columns = as_columns(given), all_rows = all_rows, not_missing = not_missing)
}

refuse_fitting <- function(design, data, ...) {
  if (!is.null(design) || !is.null(data) || ...length()) {
    refuse("This model is finished, so it takes no design, `data` or options of a fit. Name every other argument.")
  }
}

stored_request <- function(x, outcome, design, data, settings, compare) {
  size <- nrow(require_frame(data, "data"))
  declared <- design_in(design, data, size)
  others <- comparators(compare, design, data, size, settings$case_value, NULL, settings$not_missing, settings$horizon)
  follow_up <- follow_up_in(outcome, data, size)
  if (!is.null(follow_up)) outcome <- follow_up$outcome
  list(
    stored = x$json, design = declared$design,
    sample = whole_table(data, "data", columns = c(declared$columns, follow_up$columns), not_missing = settings$not_missing),
    outcome = require_names(outcome, "outcome"), counts = settings$counts, compare = comparators_in(others, data, size)
  )
}

cc_calibrate <- function(x, design, ..., data = NULL, incidence = NULL, mortality = NULL, per = NULL, age = NULL,
                         years = NULL, rates_by = NULL, prevalence = NULL, prevalence_interval = NULL,
                         population = NULL, population_weights = NULL, population_counts = NULL) {
  request <- list(
    tables = list(
      incidence = whole_table(incidence, "incidence"), mortality = whole_table(mortality, "mortality"),
      population = whole_table(population, "population")
    ),
    options = c(
      list(
        per = per, age = require_names(age, "age"), years = years, rates_by = require_names(rates_by, "rates_by"),
        prevalence = prevalence, prevalence_interval = prevalence_interval
      ),
      population_options(population_weights, population_counts)
    )
  )
  design <- if (!missing(design)) design
  of_cases <- if (is.null(population)) c(age, rates_by)
  as_stored(ask_of_model("calibrate", x, design, data, ..., request = request, needed = of_cases))
}

population_options <- function(weights, counts) {
  list(weights = require_names(weights, "population_weights"), counts = counts)
}

# One verb, for a finished model or for a fit with its design. `needed` names more columns of the fit's data.
ask_of_model <- function(verb, x, design, data, ..., request, needed = NULL) {
  if (is_stored(x)) {
    refuse_fitting(design, data, ...)
    return(call_core(paste0(verb, "_stored"), c(list(stored = x$json), request)))
  }
  given <- common_arguments(design, data, ..., x = x)
  fitted <- model_request(given$x, given$design, given$data, given$settings, needed = needed)
  fitted$compare <- NULL
  call_core(verb, c(with_all_rows(fitted, given$all_rows), request))
}
