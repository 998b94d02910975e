# The thing to be validated, with its people, as the parts of a request.

# A fit, or a formula with data. `needed` names further columns, and `compare` holds other models.
model_request <- function(x, design, data, settings, newdata = NULL, newdata_design = NULL, needed = NULL,
                          compare = NULL, outcome = NULL, newdata_counts = NULL, predicting = FALSE,
                          of_validation = character()) {
  # What only the validation reads is kept from the fit. A formula with Surv() reads it too.
  for_fit <- settings[setdiff(names(settings), setdiff(of_validation, if (is_cox_fit(x)) "horizon"))]
  if (inherits(x, "formula")) {
    require_frame(data, "data")
    require_names(settings$cohorts, "cohorts")
    require_names(settings$counts, "counts")
    model <- if (is.null(settings$genotypes) && is.null(settings$imputations)) {
      model_of_formula(x, data, design, settings)
    } else {
      genotype_model(x, data, settings)
    }
    if (!isTRUE(model$follow_up)) model$settings[of_validation] <- NULL
  } else {
    do.call(refuse_unused, c(
      list("with a fitted model. Give its formula and data instead, or new data as `newdata`", data = data),
      for_fit[!names(for_fit) %in% c("counts", "case_value", "not_missing", "horizon")]
    ))
    design <- design_for(x, design)
    model <- model_of_fit(x, design, settings$counts, for_fit$case_value, for_fit$horizon)
    model$settings$not_missing <- settings$not_missing
  }
  others <- comparators(
    compare, design, model$data, model$size, settings$case_value, if (isTRUE(settings$counts)) TRUE,
    settings$not_missing, settings$horizon
  )
  follow_up <- if (!is.null(newdata)) follow_up_in(outcome, newdata, NROW(newdata))
  needed <- c(needed, others$names, if (is.null(follow_up)) outcome, settings$cohorts, settings$censoring_by)
  own <- design_in(design, model$data, model$size, model$rows, fitted_weights(model))
  here <- if (is.null(newdata)) needed else c(settings$cohorts, model$settings$censoring_by)
  here <- c(here, intersect(column_of_entry(settings$not_missing), names(model$data)))
  own$columns[here] <- columns_named(here, model$data, model$size, model$rows)[here]
  request <- list(model = model_part(model), design = own$design, sample = sample_part(model, NULL, own$columns))
  if (is.null(newdata)) {
    refuse_unused(
      "without `newdata`",
      newdata_design = newdata_design, newdata_counts = newdata_counts, outcome = outcome
    )
    return(c(request, list(compare = comparators_in(others, model$data, model$size, model$rows))))
  }
  size <- nrow(require_frame(newdata, "newdata"))
  new <- list(columns = list())
  if (!predicting) {
    require_design(newdata_design, "newdata_design", "the new sample")
    new <- design_in(newdata_design, newdata, size)
    counts <- new_counts(model, newdata, newdata_counts)
    new$columns[names(counts)] <- counts
  }
  if (predicting) needed <- setdiff(needed, settings$censoring_by)
  new$columns[needed] <- columns_named(needed, newdata, size)[needed]
  new$columns[names(follow_up$columns)] <- follow_up$columns
  if (!is.null(follow_up)) outcome <- follow_up$outcome
  c(request, list(
    new_design = new$design, new_counts = newdata_counts, outcome = outcome,
    compare = comparators_in(others, newdata, size),
    new_sample = sample_part(model, newdata, new$columns, outcome = !predicting && is.null(outcome))
  ))
}

fitted_weights <- function(model) if (!is.null(model$fit)) evaluate(model, model$weights)

# People who lack a genotype are kept and averaged over, which no fixed matrix can express. So the core reads
# such a formula itself, as it does one that is fitted to each of several imputations.
genotype_model <- function(formula, data, settings) {
  patterns <- require_names(settings$genotypes, "genotypes")
  variables <- all.vars(formula)
  is_pattern <- !all(patterns %in% names(data))
  reads <- if (is_pattern || "." %in% variables) names(data) else c(variables, patterns, settings$counts, copy_columns(settings$imputations, data))
  list(
    text = enc2utf8(one_line(formula)), reads = unique(reads), settings = settings, data = data, size = nrow(data),
    follow_up = is_surv_call(formula[[2L]])
  )
}

model_part <- function(model) {
  if (is.null(model$text)) describe_model(model) else list(formula = model$text, settings = model$settings)
}

sample_part <- function(model, newdata, columns, outcome = TRUE) {
  data <- if (is.null(newdata)) model$data else newdata
  rows <- if (is.null(newdata)) model$rows
  columns <- with_copy_markers(columns, data, rows)
  if (counts_people(model)) columns <- with_row_headings(columns, data, rows)
  if (!is.null(model$text)) {
    reads <- intersect(model$reads, names(data))
    columns[reads] <- columns_named(reads, data, nrow(data))
    list(columns = as_columns(columns))
  } else if (is.null(newdata)) {
    own_sample(model, columns)
  } else {
    new_sample(model, newdata, columns, outcome)
  }
}

# Risks and outcomes, each a vector or the name of a column of `data`.
risks_request <- function(risks, outcome, design, data, settings, needed, compare) {
  if (is.null(outcome)) refuse("Risks need their outcomes: outcome = y, or outcome = \"case\" with `data`.")
  size <- if (is.null(data)) length(risks) else nrow(require_frame(data, "data"))
  declared <- design_in(design, data, size)
  others <- comparators(compare, design, data, size, settings$case_value, NULL, settings$not_missing, settings$horizon)
  follow_up <- follow_up_in(outcome, data, size)
  given <- without_nulls(list(risk = risks, outcome = if (is.null(follow_up)) outcome, counts = settings$counts))
  is_name <- vapply(given, is_string, NA)
  needed <- unname(c(needed, others$names, unlist(given[is_name]), settings$censoring_by, copy_columns(settings$imputations, data)))
  columns <- declared$columns
  columns[names(follow_up$columns)] <- follow_up$columns
  columns[needed] <- columns_named(needed, data, size)[needed]
  for (role in names(given)[!is_name]) {
    if (NROW(given[[role]]) != size) {
      refuse("There are ", size, " rows, but ", NROW(given[[role]]), " values of the ", role, ". Give one for each.")
    }
    name <- utils::tail(make.unique(c(names(columns), role)), 1L)
    columns[[name]] <- given[[role]]
    given[[role]] <- name
  }
  if (!is.null(settings$counts)) columns <- with_row_headings(columns, data)
  c(given, follow_up["outcome"], list(
    design = declared$design, sample = list(columns = as_columns(with_copy_markers(columns, data))),
    compare = comparators_in(others, data, size)
  ))
}
