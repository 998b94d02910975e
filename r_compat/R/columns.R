# Columns as the core receives them: always doubles, so that one binary layout and one missing value serve all.

as_column <- function(x, name = "") {
  column <- function(kind, values, ...) {
    values <- structure(list(as.double(values)), class = "ccreport_values")
    list(name = enc2utf8(name), kind = kind, values = values, ...)
  }
  if (!is_usable(x)) {
    list(name = enc2utf8(name), kind = "unusable", levels = list(class(x)[1L]))
  } else if (is.factor(x) || is.character(x)) {
    levels <- if (is.factor(x)) levels(x) else unique(as.vector(x))
    known <- levels[!is.na(levels)]
    codes <- if (is.factor(x)) match(levels, known)[x] else match(x, known)
    column(if (is.factor(x)) "factor" else "text", codes, levels = as.list(enc2utf8(known)))
  } else if (is.numeric(labels <- attr(x, "labels", exact = TRUE))) {
    values <- replace(as.double(unclass(x)), is.na(x), NA)
    labels <- labels[!is.na(labels)]
    column("number", values, levels = as.list(enc2utf8(names(labels))), codes = as.list(as.double(labels)))
  } else if (inherits(x, "ccreport_score")) {
    column("number", x, record = attr(x, "record"))
  } else {
    column(if (is.logical(x)) "logical" else "number", x)
  }
}

is_usable <- function(x) {
  if (inherits(x, "integer64") && !isNamespaceLoaded("bit64")) {
    return(FALSE) # Its bits would be read as a double's.
  }
  is.atomic(x) && length(x) == NROW(x) && (is.numeric(x) || is.logical(x) || is.factor(x) || is.character(x))
}

# The value labels that are numbers other than their codes, as when haven has saved a factor of 0 and 1.
renumbered <- function(x) {
  labels <- attr(x, "labels", exact = TRUE)
  if (!is.numeric(labels)) {
    return(character())
  }
  other <- which(suppressWarnings(as.numeric(names(labels))) != labels)
  sprintf("%s = '%s'", labels[other], names(labels)[other])
}

as_columns <- function(columns) unname(Map(as_column, columns, as.character(names(columns))))

take <- function(x, rows) {
  if (is.null(rows)) x else if (length(dim(x)) == 2L) x[rows, , drop = FALSE] else x[rows]
}

look_up <- function(name, data) if (is.environment(data)) get0(name, data) else data[[name]]

# The named columns of a data frame, or variables of an environment, which has `size` rows.
columns_named <- function(names, data, size, rows = NULL) {
  columns <- lapply(stats::setNames(nm = unique(names)), look_up, data)
  absent <- vapply(columns, function(x) is.null(x) || NROW(x) != size, NA)
  if (any(absent)) {
    refuse(
      "There is no column ", quoted(names(columns)[absent]), " in the data.",
      if (is.data.frame(data) && length(data)) {
        paste0(" Their columns are ", quoted(utils::head(names(data), 12L)), if (length(data) > 12L) " and more", ".")
      }
    )
  }
  if (is.data.frame(data) && length(twice <- intersect(names, names(data)[duplicated(names(data))]))) {
    refuse("The data have several columns named ", quoted(twice), ". Rename all but one.")
  }
  lapply(columns, take, rows)
}

require_frame <- function(data, argument) {
  if (!is.data.frame(data)) refuse("`", argument, "` must be a data frame, not ", class(data)[1L], ".")
  if (!nrow(data)) refuse("`", argument, "` has no rows. Check the filter that made it.")
  data
}

require_names <- function(names, argument) {
  if (!is.null(names) && (!is.character(names) || anyNA(names))) {
    refuse("`", argument, "` takes names of columns, in quotes.")
  }
  unname(names)
}

# A data frame from the core's columns, each of which has a kind and a list of values.
as_frame <- function(columns) {
  missing <- list(number = NA_real_, text = NA_character_, logical = NA)
  values <- lapply(columns, function(column) {
    absent <- missing[[column$kind]]
    vapply(column$values, function(value) if (is.null(value)) absent else value, absent)
  })
  list2DF(stats::setNames(values, vapply(columns, `[[`, "", "name")))
}
