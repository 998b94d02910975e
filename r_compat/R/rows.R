# Rows that may not be one person each.

# The core decides whether a column marks stacked imputations, so any that might must reach it.
with_copy_markers <- function(columns, data, rows = NULL) {
  if (!is.data.frame(data)) {
    return(columns)
  }
  markers <- grep("^x?[._]?(imp|mi_m|mj$|mult_$)", names(data), ignore.case = TRUE, value = TRUE)
  markers <- setdiff(markers, names(columns))
  c(columns, lapply(as.list(data)[markers], take, rows))
}

# mice's imputations, one below another, after the original data.
stacked <- function(imputed) {
  if (!requireNamespace("mice", quietly = TRUE)) refuse("A mids needs the package mice. Install it.")
  mice::complete(imputed, "long", include = TRUE)
}

# The columns that keep imputed copies in order.
copy_columns <- function(imputations, data) {
  if (!is.null(imputations)) c(imputations, grep("^([.]id|X?_mi(_id|_miss)?)$", names(data), value = TRUE))
}

# Likewise the text that may head a total. Only a summary table is worth sending for that.
with_row_headings <- function(columns, data, rows = NULL) {
  if (!is.data.frame(data) || nrow(data) > 1e5) {
    return(columns)
  }
  text <- Filter(function(x) is.character(x) || is.factor(x), utils::head(as.list(data), 20L))
  c(columns, lapply(text[setdiff(names(text), c("", names(columns)))], take, rows))
}

counts_people <- function(model) {
  if (!is.null(model$text)) {
    return(!is.null(model$settings$counts) || startsWith(model$text, "cbind("))
  }
  model$counted || model$proportions || has_pairs(model)
}

has_pairs <- function(model) !model$follow_up && NCOL(evaluate(model, model$response)) == 2L

# The columns of new data that may count people: the one declared, or else the model's own, which the core asks about.
new_counts <- function(model, newdata, declared) {
  if (!is.null(declared) && !isFALSE(declared) && !is_string(declared)) {
    refuse("`newdata_counts` is the name of a column, or FALSE if each row is one person.")
  }
  if (is_string(declared)) {
    with_row_headings(columns_named(declared, newdata, nrow(newdata)), newdata)
  } else if (is.null(declared) && has_own_counts(model, newdata)) {
    stats::setNames(list(evaluate(model, model$weights, newdata)), one_line(model$weights))
  }
}

has_own_counts <- function(model, newdata) {
  counts <- if (isTRUE(model$counted)) variables_of(model, list(model$weights))
  length(counts) && all(counts %in% names(newdata))
}

# cbind() times prior weights is multiplied here, so the core cannot ask what the weights' column now means.
refuse_repeated_counts <- function(model, newdata) {
  if (has_pairs(model) && has_own_counts(model, newdata) && !identical(newdata, model$data)) {
    refuse(
      "The fit multiplied its cases and controls by ", quoted(one_line(model$weights)), ", and `newdata` have that ",
      "column too. If it is such a multiplier, multiply their cases and controls by it. Then remove it."
    )
  }
}

# Declares, of every sample in a request, that no row is a total or a copy of others.
with_all_rows <- function(request, all_rows) {
  if (isTRUE(all_rows)) {
    for (name in intersect(c("sample", "new_sample"), names(request))) request[[name]]$all_rows <- TRUE
    if (length(request$compare)) request$compare <- lapply(request$compare, with_all_rows, TRUE)
  }
  request
}
