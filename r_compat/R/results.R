# A result and its methods. Every number, label and rounding is the core's.

as_result <- function(answer) {
  frames <- function(parts) lapply(parts, as_frame)
  check <- answer$cross_check
  structure(
    list(
      statistics = as_frame(answer$statistics),
      coefficients = as_frame(answer$coefficients),
      tests = lapply(answer$tests, as_htest),
      notes = as.character(answer$notes),
      tables = frames(answer$tables),
      curves = frames(answer$curves),
      cross_check = list(
        status = check$status, reason = check$reason, comparisons = as_frame(check$comparisons),
        not_checked = as.character(check$not_checked)
      ),
      overview = as_frame(answer$overview),
      seed = as.double(answer$seed),
      text = answer$text,
      details = answer$details,
      json = answer$json
    ),
    class = "ccreport_result"
  )
}

as_htest <- function(test) {
  number <- function(value, name = NULL) if (!is.null(value)) stats::setNames(as.double(value), name)
  structure(
    without_nulls(list(
      statistic = number(test$statistic, test$statistic_name), parameter = number(test[["df"]], "df"),
      p.value = number(test$p_value), method = test$method, data.name = test$data_name,
      alternative = test$alternative
    )),
    class = "htest"
  )
}

print.ccreport_result <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

summary.ccreport_result <- function(object, ...) {
  structure(object[c("statistics", "coefficients", "text", "details")], class = "summary.ccreport_result")
}

print.summary.ccreport_result <- function(x, ...) {
  writeLines(c(x$text, "", x$details))
  invisible(x)
}

print.ccreport_table <- function(x, ...) {
  # The core's text is that of the whole table, so a part or an altered copy prints as any data frame.
  if (!identical(c(x), attr(x, "printed"))) {
    return(NextMethod())
  }
  writeLines(attr(x, "text"))
  invisible(x)
}

as.data.frame.ccreport_result <- function(x, row.names = NULL, optional = FALSE, ...) {
  as.data.frame(x$statistics, row.names = row.names, optional = optional)
}

coef.ccreport_result <- function(object, ...) {
  stats::setNames(object$coefficients$estimate, object$coefficients$term)
}

tidy.ccreport_result <- function(x, component = c("statistics", "coefficients"), ...) {
  refuse_unused("in tidy(): intervals are always given, at 95%", ...)
  frame <- x[[match.arg(component)]]
  broom_names <- c(
    statistic = "term", std_error = "std.error", lower = "conf.low", upper = "conf.high", p_value = "p.value",
    p_adjusted = "adj.p.value"
  )
  renamed <- names(frame) %in% names(broom_names)
  names(frame)[renamed] <- broom_names[names(frame)[renamed]]
  as_tibble(frame)
}

glance.ccreport_result <- function(x, ...) as_tibble(x$overview)

as_tibble <- function(frame) if (requireNamespace("tibble", quietly = TRUE)) tibble::as_tibble(frame) else frame
