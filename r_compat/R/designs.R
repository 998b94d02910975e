# How a sample was drawn. The core checks the values, so that each rule is written once.

new_design <- function(kind, ...) {
  structure(list(kind = kind, arguments = without_nulls(list(...))), class = "ccreport_design")
}

cohort <- function(clusters = NULL) new_design("cohort", clusters = require_names(clusters, "clusters"))

case_control <- function(..., prevalence = NULL, case_fraction = NULL, control_fraction = NULL,
                         prevalence_interval = NULL, strata = NULL, shares = NULL, matched_sets = NULL) {
  if (...length()) {
    refuse(
      "Name each argument of case_control() in full: prevalence, case_fraction, control_fraction, ",
      "prevalence_interval, strata or shares."
    )
  }
  if (length(require_names(strata, "strata")) > 1L) {
    refuse("A case-control design takes one column of strata. Combine them with interaction().")
  }
  by_stratum <- function(values) {
    if (is.null(values) || is.null(strata) || is.null(names(values))) {
      return(unname(c(values)))
    }
    if (anyDuplicated(names(values))) refuse("A stratum is named twice among ", quoted(names(values)), ".")
    lapply(as.list(values), unname)
  }
  new_design(
    "case_control",
    prevalence = by_stratum(prevalence), case_fraction = by_stratum(case_fraction),
    control_fraction = by_stratum(control_fraction), prevalence_interval = by_stratum(prevalence_interval),
    strata = strata, shares = by_stratum(shares), matched_sets = matched_sets
  )
}

weighted <- function(weights = NULL, inclusion_probabilities = NULL, strata = NULL, clusters = NULL) {
  new_design(
    "weighted",
    weights = weights, inclusion_probabilities = inclusion_probabilities, strata = require_names(strata, "strata"),
    clusters = require_names(clusters, "clusters")
  )
}

matched <- function(matched_sets = NULL) new_design("matched", matched_sets = matched_sets)

case_cohort <- function(subcohort, cohort_size = NULL, strata = NULL) {
  sizes <- if (is.null(strata) || is.null(names(cohort_size))) unname(c(cohort_size)) else as.list(c(cohort_size))
  if (anyDuplicated(names(sizes))) refuse("A stratum is named twice among ", quoted(names(sizes)), ".")
  new_design("case_cohort", subcohort = subcohort, cohort_size = sizes, strata = require_names(strata, "strata"))
}

nested <- function(sampled, controls, strata = NULL) {
  new_design("nested", sampled = sampled, controls = controls, strata = require_names(strata, "strata"))
}

# By design, the argument that names a column, or holds a value for each row.
marking_arguments <- c(case_cohort = "subcohort", nested = "sampled")

print.ccreport_design <- function(x, ...) {
  shown <- lapply(x$arguments, function(value) if (length(value) > 20L) quote(...) else value)
  cat("Design: ", one_line(as.call(c(as.name(x$kind), shown))), "\n", sep = "")
  invisible(x)
}

require_design <- function(design, argument = "design", what = "the sample") {
  if (!inherits(design, "ccreport_design")) {
    refuse(
      "Say how ", what, " was drawn: ", argument, " = cohort(), case_control(prevalence = ...), ",
      "case_control(case_fraction = ..., control_fraction = ...), case_control(), matched(\"set\"), ",
      "case_cohort(\"in_subcohort\"), nested(\"sampled\", controls = ...) or weighted(\"w\")."
    )
  }
  design
}

# The design with a column's name in place of any vector, and the columns that it reads.
design_in <- function(design, data, size, rows = NULL, own_weights = NULL) {
  arguments <- design$arguments
  columns <- columns_named(c(arguments$strata, arguments$clusters), data, size, rows)
  if (design$kind == "matched") {
    sets <- arguments$matched_sets
    if (is_string(sets)) {
      columns[sets] <- columns_named(sets, data, size, rows)
    } else if (is.atomic(sets) && length(sets) == size) {
      arguments$matched_sets <- "(set)"
      columns[["(set)"]] <- take(sets, rows)
    } else {
      refuse("matched() needs the name of the column of sets, or a set for each of the ", size, " rows of the data.")
    }
  }
  if (!is.na(role <- marking_arguments[design$kind])) {
    marks <- arguments[[role]]
    if (is_string(marks)) {
      columns[marks] <- columns_named(marks, data, size, rows)
    } else if (is.atomic(marks) && length(marks) == size) {
      arguments[[role]] <- paste0("(", role, ")")
      columns[[arguments[[role]]]] <- take(marks, rows)
    } else {
      refuse("`", role, "` must name a column, or be TRUE or FALSE for each of the ", size, " rows of the data.")
    }
  }
  if (design$kind == "weighted") {
    given <- intersect(c("weights", "inclusion_probabilities"), names(arguments))
    if (!length(given) && !is.null(own_weights)) {
      given <- "weights"
      arguments$weights <- own_weights
    }
    if (length(given) != 1L) refuse("Give weighted() either the sampling weights or the inclusion probabilities.")
    values <- arguments[[given]]
    if (is_string(values)) {
      columns[values] <- columns_named(values, data, size, rows)
    } else if (is.numeric(values) && length(values) == size) {
      arguments[[given]] <- paste0("(", given, ")")
      columns[[arguments[[given]]]] <- take(values, rows)
    } else {
      refuse("`", given, "` must name a column, or hold a number for each of the ", size, " rows of the data.")
    }
  }
  list(design = list(kind = design$kind, arguments = arguments), columns = columns)
}
