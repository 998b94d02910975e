# Outcomes with follow-up: Surv() in a formula or in a string, and Surv objects.

follow_up_options <- c("horizon", "censoring", "censoring_by", "censored_value")

is_surv_call <- function(term) is.call(term) && sub("^(survival|rms)::", "", one_line(term[[1L]])) == "Surv"

# Surv() reads the codes 0, 1 and 2 as missing, censored and the event. The core knows competing events, so a
# formula's Surv() only marks the incomplete rows, and its arguments are sent as they stand.
with_plain_surv <- function(formula) {
  if (length(formula) < 3L || !is_surv_call(formula[[2L]])) {
    return(formula)
  }
  formula[[2L]] <- as.call(c(quote(Surv), unname(surv_arguments(formula[[2L]]))))
  marker <- function(...) ifelse(stats::complete.cases(...), 0, NA)
  environment(formula) <- list2env(list(Surv = marker), parent = environment(formula))
  formula
}

# Any entry, the exit and the status, each under the text of its expression.
surv_arguments <- function(call) {
  given <- tryCatch(as.list(match.call(function(time, time2, event, type) NULL, call))[-1L], error = function(e) NULL)
  parts <- given[setdiff(names(given), "type")]
  if (length(parts) < 2L || !all(as.character(given[["type"]]) %in% c("right", "counting", "mstate"))) {
    refuse("Write ", quoted(one_line(call)), " as Surv(time, status) or Surv(entry, exit, status).")
  }
  stats::setNames(parts, vapply(parts, one_line, ""))
}

strictly <- function(code) {
  withCallingHandlers(code, warning = function(warning) {
    if (is_surv_call(conditionCall(warning))) {
      refuse(
        "Surv() would drop some people: ", conditionMessage(warning), ". For competing events, or for other codes, ",
        "name the columns in quotes, as in outcome = \"Surv(time, status)\", with `case_value`."
      )
    }
  })
}

surv_columns <- function(x, name) {
  if (!attr(x, "type") %in% c("right", "counting", "mright", "mcounting")) {
    refuse(quoted(name), " is ", attr(x, "type"), "-censored, and ccreport takes only right-censored times.")
  }
  values <- unclass(x)
  columns <- lapply(stats::setNames(seq_len(ncol(values)), paste0(name, ".", colnames(values))), function(j) values[, j])
  if (length(states <- attr(x, "states"))) {
    labels <- make.unique(c("censored", states))
    columns[[length(columns)]] <- factor(values[, ncol(values)], seq_along(labels) - 1L, labels)
  }
  columns
}

# A fit's own Surv() is R's, with R's reading of the status.
follow_up_columns <- function(model, data) {
  if (is.null(model$fit) && is_surv_call(model$response)) {
    return(lapply(surv_arguments(model$response), evaluate, model = model, data = data))
  }
  columns <- surv_columns(strictly(evaluate(model, model$response, data)), one_line(model$response))
  if (is_surv_call(model$response) && length(model$response) == length(columns) + 1L) {
    names(columns) <- names(surv_arguments(model$response))
  }
  columns
}

# The `outcome` as the core names it, with its columns, if it has follow-up.
follow_up_in <- function(outcome, data, size) {
  name <- "outcome"
  if (is_string(outcome)) {
    name <- outcome
    outcome <- look_up(name, data)
    written <- if (is.null(outcome)) tryCatch(str2lang(name), error = function(error) NULL)
    if (is_surv_call(written)) {
      return(list(outcome = name, columns = columns_named(all.vars(written), data, size)))
    }
  }
  if (inherits(outcome, "Surv")) {
    if (NROW(outcome) != size) refuse("There are ", size, " rows, but ", NROW(outcome), " outcomes. Give one for each.")
    columns <- surv_columns(outcome, name)
    names(columns) <- utils::tail(make.names(c(names(data), names(columns)), unique = TRUE), length(columns))
    list(outcome = paste0("Surv(", toString(names(columns)), ")"), columns = columns)
  }
}

# The settings that say how the outcomes under validation are read, and not those of a fit.
validation_settings <- function(x, settings, newdata, outcome) {
  is_cox <- is_cox_fit(x)
  if (is.null(newdata) && !is_cox) {
    return(character())
  }
  names_event <- is_cox || (!inherits(x, "formula") && !is.null(follow_up_in(outcome, newdata, NROW(newdata))))
  intersect(names(settings), c(follow_up_options, if (names_event) "case_value"))
}
