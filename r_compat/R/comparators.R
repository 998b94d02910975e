# The models to compare with. Each is a fit, a finished model, a vector of population risks, or the name of such a column.

# `design` describes `data`, which has `size` rows.
comparators <- function(compare, design, data, size, case_value, counts = NULL, not_missing = NULL, horizon = NULL) {
  if (is.object(compare) || is.numeric(compare)) compare <- list(compare)
  compare <- as.list(compare)
  labels <- if (is.null(names(compare))) character(length(compare)) else names(compare)
  is_name <- vapply(compare, is_string, NA)
  for (index in which(!nzchar(labels))) {
    other <- compare[[index]]
    labels[index] <- if (is_name[index]) {
      other
    } else if (inherits(other, c("glm", "lrm", "coxph"))) {
      one_line(stats::formula(other))
    } else {
      paste(if (is_stored(other)) "model" else "risks", index)
    }
  }
  if (anyDuplicated(labels)) refuse("Two of the models to compare have the same name. Give a list with names.")
  if (any(vapply(compare, inherits, NA, "formula"))) {
    refuse("`compare` takes fits, risks and names of columns. Fit the formula with glm(), and give that.")
  }
  list(
    each = unname(compare), labels = enc2utf8(labels), names = unlist(compare[is_name], use.names = FALSE),
    design = design, data = data, size = size, counts = counts, case_value = case_value, not_missing = not_missing,
    horizon = horizon
  )
}

comparators_in <- function(others, data, size, rows = NULL) {
  if (!length(others$each)) {
    return(NULL)
  }
  unname(Map(others$each, others$labels, f = function(other, label) {
    if (is_string(other)) {
      return(list(kind = "risks", name = label, risks = other))
    }
    if (is.numeric(other)) {
      if (length(other) != size) refuse(quoted(label), " must hold a risk for each of the data's ", size, " rows.")
      return(list(kind = "risks", name = label, risks = as_column(take(other, rows), label)))
    }
    if (is_stored(other)) {
      columns <- require_frame(data, "data")
      people <- whole_table(if (is.null(rows)) columns else columns[rows, , drop = FALSE], "data")
      return(list(kind = "stored", name = label, stored = other$json, sample = people))
    }
    model <- model_of_fit(other, others$design, others$counts, horizon = if (is_cox_fit(other)) others$horizon)
    # Its outcome may be coded in another way than the main model's.
    if (any(others$case_value %in% model$outcomes)) model$settings$case_value <- others$case_value
    entries <- others$not_missing[column_of_entry(others$not_missing) %in% c("", model$variables)]
    model$settings$not_missing <- if (length(entries)) entries
    if (!is_fitted_among(model, others$data, others$size)) {
      refuse(
        quoted(label), " was not fitted to the rows that `design` describes, so its own sampling is unknown. ",
        "Compare with its population risks: cc_population_risk(fit, its_design, newdata = people)$risk."
      )
    }
    own <- design_in(others$design, model$data, model$size, model$rows, fitted_weights(model))
    people <- list2DF(columns_named(read_by(model), data, size, rows), if (is.null(rows)) size else length(rows))
    list(
      kind = "fit", name = label, model = describe_model(model), design = own$design,
      sample = own_sample(model, own$columns), new_sample = new_sample(model, people, outcome = FALSE)
    )
  }))
}

# Rows are matched by name, and must agree in each of the model's variables that `data` has.
is_fitted_among <- function(model, data, size) {
  row_names <- function(data, size) if (is.data.frame(data)) attr(data, "row.names") else seq_len(size)
  rows <- match(row_names(model$data, model$size)[model$kept], row_names(data, size))
  agrees <- function(name) {
    given <- look_up(name, data)
    fitted <- take(evaluate(model, as.name(name)), model$kept)
    is.null(given) || isTRUE(all.equal(as.vector(fitted), as.vector(take(given, rows)), check.attributes = FALSE))
  }
  !anyNA(rows) && all(vapply(variables_of(model, c(model$response, model$predictors)), agrees, NA))
}
