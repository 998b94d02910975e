# Polygenic scores. The column remembers which score it is, so that a report can name it.

cc_score <- function(genotypes, weights, min_matched = 0.75) {
  if (!is.character(genotypes) || !length(genotypes) || anyNA(genotypes)) {
    refuse("`genotypes` takes the paths of .bed or .pgen files, in quotes.")
  }
  weights <- if (is_string(weights)) path.expand(weights) else as_columns(require_frame(weights, "weights"))
  answer <- call_core("score", list(genotypes = path.expand(genotypes), weights = weights, min_matched = min_matched))
  scores <- list2DF(lapply(answer$people, as.character))
  scores$score <- structure(answer$numbers, record = answer$record, class = c("ccreport_score", "numeric"))
  record <- jsonlite::fromJSON(answer$record)
  for (note in record$notes) message("Note: ", note)
  variants <- answer$table
  variants$weight <- as.numeric(variants$weight)
  variants$used <- as.logical(variants$used)
  structure(scores, variants = variants, notes = as.character(record$notes))
}

`[.ccreport_score` <- function(x, ...) {
  structure(NextMethod(), record = attr(x, "record"), class = class(x))
}

print.ccreport_score <- function(x, ...) {
  print(as.vector(x), ...)
  invisible(x)
}
