# Reads a job from standard input, and prints R's model matrix for each formula, as glm() and predict() form it.
library(splines)
job <- jsonlite::fromJSON(file("stdin"), simplifyDataFrame = FALSE)

as_table <- function(columns) {
  convert <- function(column) {
    if (!is.null(column$levels)) factor(column$values, levels = column$levels)
    else if (is.character(column$values)) as.numeric(column$values) # hexadecimal, so exact
    else column$values
  }
  data.frame(lapply(columns, convert), check.names = FALSE)
}

matrices <- function(text, fitted, new) {
  frame <- model.frame(as.formula(text), fitted, drop.unused.levels = TRUE, na.action = na.fail)
  terms <- attr(frame, "terms")
  again <- model.frame(terms, new, xlev = .getXlevels(terms, frame), na.action = na.fail)
  x <- model.matrix(terms, frame)
  list(names = I(colnames(x)), fitted = x, new = model.matrix(terms, again),
       offset = as.vector(model.offset(again)))
}

tables <- lapply(job$tables, as_table)
answer <- function(text, fitted, new) {
  tryCatch(suppressWarnings(matrices(text, fitted, new)), error = function(e) list(error = conditionMessage(e)))
}
cat(jsonlite::toJSON(list(
  as_written = lapply(job$as_written, answer, tables$fitted, tables$new),
  regenerated = lapply(job$regenerated, answer, tables$renamed_fitted, tables$renamed_new)
), digits = NA, auto_unbox = TRUE, null = "null"))
