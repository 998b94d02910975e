cc_validate <- function(x, design, ..., data = NULL, newdata = NULL, newdata_design = NULL, outcome = NULL,
                        by = NULL, thresholds = NULL, risk_multiples = NULL, compare = NULL, contrasts = NULL,
                        risk_curves = NULL, prevalences = NULL, cbrm_table = NULL, statistics = NULL,
                        primary_test = NULL, grid = NULL, p_values = NULL, draws = NULL, bootstrap = NULL,
                        risk_scale = NULL, seed = NULL, r_check = TRUE, newdata_counts = NULL, centres = NULL,
                        newdata_imputations = NULL, adjust = NULL) {
  given <- common_arguments(if (!missing(design)) design, data, ..., x = x)
  x <- given$x
  settings <- given$settings
  if (is_survey(newdata_design)) {
    refuse_unused("with a survey design, which brings its own data", newdata = newdata)
    survey <- from_survey(newdata_design)
    newdata <- survey$data
    newdata_design <- survey$design
  }
  if (inherits(newdata, "mids")) {
    refuse_unused("with a mids, which numbers its own copies", newdata_imputations = newdata_imputations)
    newdata <- stacked(newdata)
    newdata_imputations <- ".imp"
  }
  if (is.null(newdata)) refuse_unused("without `newdata`", newdata_imputations = newdata_imputations)
  require_flags(list(r_check = r_check, cbrm_table = cbrm_table))
  # Every argument that is not about the model or the people is an option of the core's, under the same name.
  about_people <- c("x", "design", "...", "data", "newdata", "newdata_design", "newdata_counts", "outcome", "compare")
  options <- mget(setdiff(names(formals(cc_validate)), c(about_people, "newdata_imputations")))
  options[c("by", "contrasts")] <- list(require_names(by, "by"), profile_pairs(contrasts))
  by <- union(by, require_names(centres, "centres"))
  if (inherits(adjust, "formula")) adjust <- options$adjust <- sub("^~", "", deparse1(adjust))
  if (!is.null(adjust) && !is_string(adjust)) refuse("`adjust` is a formula or its right side, such as ~ age + sex.")
  adjusted_for <- if (!is.null(adjust)) all.vars(str2lang(adjust))
  strictly(outcome)
  is_risks <- is.numeric(x) || is.character(x) || is_stored(x)
  if (is_risks) {
    do.call(refuse_unused, c(
      list("with risks or a finished model, whose people are `data`", newdata = newdata, newdata_design = newdata_design),
      list(newdata_counts = newdata_counts),
      settings[!names(settings) %in% c("counts", "case_value", "imputations", follow_up_options, if (!is.null(compare) || is_stored(x)) "not_missing")]
    ))
    request <- if (is_stored(x)) {
      stored_request(x, outcome, given$design, given$data, settings, compare)
    } else {
      risks_request(x, outcome, given$design, given$data, settings, c(by, adjusted_for), compare)
    }
    options <- c(options, settings[intersect(names(settings), c("case_value", "imputations", follow_up_options))])
  } else {
    of_validation <- validation_settings(x, settings, newdata, require_names(outcome, "outcome"))
    options <- c(options, settings[of_validation], list(imputations = require_names(newdata_imputations, "newdata_imputations")))
    # The core builds each copy's matrix, and so needs the variables themselves.
    in_copies <- if (!is.null(newdata_imputations)) {
      c(copy_columns(newdata_imputations, newdata), intersect(all.vars(stats::formula(x)), names(newdata)))
    }
    request <- model_request(
      x, given$design, given$data, settings, newdata, newdata_design, c(by, in_copies), compare, outcome,
      newdata_counts,
      of_validation = of_validation
    )
  }
  request <- with_all_rows(request, given$all_rows)
  options$seed <- seed_from(seed)
  verb <- if (is_stored(x)) "validate_stored" else if (is_risks) "validate_risks" else "validate"
  result <- as_result(call_core(verb, c(request, list(options = options, call = recorded(match.call())))))
  if (result$cross_check$status == "disagreed") {
    warning(warningCondition(
      "R's recomputation disagrees with these results. See $cross_check$comparisons before you use them.",
      class = "ccreport_disagreement"
    ))
  }
  result
}

# A call for the report. do.call() puts whole objects in a call, and their values may be people's.
recorded <- function(call) {
  without_data <- function(part, name = "") {
    if (is.call(part)) {
      if (name %in% c("data", "newdata") && !all(all.names(part) %in% c(all.vars(part), selecting))) {
        return(as.name("<data>"))
      }
      part <- as.list(part)
      return(as.call(Map(without_data, part, if (is.null(names(part))) "" else names(part))))
    }
    is_brief <- is.atomic(part) && length(part) <= 1L
    if (is.name(part) || is.null(part) || is_brief) part else as.name(paste0("<", class(part)[1L], ">"))
  }
  selecting <- c("[", "[[", "$", "(", "subset", "==", "!=", "<", "<=", ">", ">=", "&", "|", "!", "-", ":", "%in%")
  call[[1L]] <- quote(cc_validate)
  enc2utf8(one_line(without_data(call)))
}

cc_tail_test <- function(x, ..., test = "tail_max") {
  if (!is_string(test)) refuse("`test` names one test, such as \"tail_max\".")
  if (!inherits(x, "ccreport_result")) {
    beyond_one_test <- c(
      "by", "thresholds", "risk_multiples", "compare", "contrasts", "risk_curves", "prevalences", "cbrm_table",
      "statistics", "primary_test", "bootstrap", "r_check", "centres"
    )
    if (length(idle <- intersect(...names(), beyond_one_test))) {
      refuse(quoted(idle), " cannot be used in cc_tail_test(), which gives one test of everyone. Use cc_validate().")
    }
    x <- cc_validate(x, ..., statistics = test, primary_test = test, r_check = FALSE)
  } else if (...length()) {
    refuse("A result's tests are already computed. Give other arguments to cc_validate().")
  }
  if (is.null(x$tests[[test]])) {
    why <- x$statistics$note[x$statistics$statistic == test & x$statistics$group == "all"]
    if (!length(why)) why <- "Name one that was computed, such as \"tail_max\"."
    refuse("The result has no test ", quoted(test), ". ", why[1L])
  }
  x$tests[[test]]
}

cc_population_risk <- function(x, design, ..., data = NULL, newdata = NULL, offset = TRUE, years = NULL,
                               to_age = NULL) {
  require_flags(list(offset = offset))
  options <- list(offset = offset, years = years, to_age = to_age)
  if (is_stored(x)) {
    codes_among <- function(..., not_missing = NULL) {
      refuse_fitting(...)
      code_entries(not_missing)
    }
    own_design <- if (!missing(design)) design
    codes <- codes_among(own_design, data, ...)
    people <- whole_table(require_frame(newdata, "newdata"), "newdata", not_missing = codes)
    answer <- call_core("predict_stored", list(stored = x$json, sample = people, options = options))
  } else {
    given <- common_arguments(if (!missing(design)) design, data, ..., x = x)
    x <- given$x
    if (is.null(newdata) && !is.null(given$settings$imputations)) refuse("Give `newdata`: imputed data hold each person several times.")
    if (is.null(newdata) && !is.null(given$own_rows)) newdata <- given$data[seq_len(given$own_rows), , drop = FALSE]
    request <- model_request(x, given$design, given$data, given$settings, newdata, predicting = TRUE)
    answer <- call_core("predict", c(with_all_rows(request, given$all_rows), list(options = options)))
  }
  numbers <- matrix(replace(answer$numbers, is.nan(answer$numbers), NA), ncol = 5L)
  risks <- data.frame(
    risk = numbers[, 1L], lower = numbers[, 2L], upper = numbers[, 3L], outside_range = numbers[, 4L] == 1,
    note = as.character(answer$remarks)[numbers[, 5L] + 1]
  )
  people <- if (!is.null(newdata)) newdata else if (inherits(x, "formula")) given$data else data_of(x)
  if (is.data.frame(people)) {
    rows <- if (nrow(people) != nrow(risks)) rows_of(x, people, people)$supplied
    row.names(risks) <- take(attr(people, "row.names"), rows)
  }
  structure(risks, notes = as.character(answer$notes))
}

cc_save_model <- function(x, file, design, ..., data = NULL) {
  if (is_stored(x)) {
    refuse_fitting(if (!missing(design)) design, data, ...)
    call_core("save_stored", list(stored = x$json, path = as_path(file, "file")))
    return(invisible(file))
  }
  given <- common_arguments(if (!missing(design)) design, data, ..., x = x)
  x <- given$x
  request <- model_request(x, given$design, given$data, given$settings)
  call_core("save", c(with_all_rows(request, given$all_rows), list(path = as_path(file, "file"))))
  invisible(file)
}

cbrm_table <- function(x, design, ..., data = NULL, families = NULL, bootstrap = NULL, draws = NULL, seed = NULL) {
  given <- common_arguments(if (!missing(design)) design, data, ..., x = x)
  x <- given$x
  settings <- given$settings
  do.call(refuse_unused, c(
    list("for the CBRM-style table, which tries each choice itself"),
    settings[names(settings) %in% c("family", "complete_cases", "heterogeneous", "firth")]
  ))
  refuse_unused("for the CBRM-style table, which cannot be pooled", imputations = settings$imputations)
  request <- model_request(x, given$design, given$data, settings)
  options <- list(families = families, bootstrap = bootstrap, draws = draws, seed = seed_from(seed))
  answer <- call_core("cbrm_table", c(with_all_rows(request, given$all_rows), list(options = options)))
  table <- as_frame(answer$table)
  structure(
    table,
    fits = as_frame(answer$fits), text = answer$text, printed = c(table), class = c("ccreport_table", "data.frame")
  )
}

cc_report <- function(result, file, title = NULL, paper = NULL, logo = NULL, templates = NULL) {
  if (!inherits(result, "ccreport_result")) refuse("Give cc_report() the result of cc_validate().")
  call_core("report", list(
    result = result$json, paths = lapply(unname(file), as_path, "file"), title = title, paper = paper,
    logo = if (!is.null(logo)) as_path(logo, "logo"),
    templates = if (!is.null(templates)) as_path(templates, "templates")
  ))
  invisible(file)
}

# R users write (formula, data, design) as readily as (formula, design, data), and the two cannot be confused.
common_arguments <- function(design, data, ..., x = NULL) {
  others <- list(...)
  unnamed <- if (is.null(names(others))) rep(TRUE, length(others)) else !nzchar(names(others))
  loose <- without_nulls(c(list(design, data), others[unnamed]))
  survey <- NULL
  if (inherits(x, "svyglm")) {
    if (length(loose) || any(names(others) != "not_missing")) {
      refuse("A svyglm brings its own design, data and family, so leave those out. Give new data as `newdata`.")
    }
    fitted <- from_svyglm(x)
    x <- fitted$x
    loose <- list(fitted$design)
    others <- c(others, fitted$settings)
    unnamed <- logical(length(others))
  }
  if (any(vapply(loose, is_survey, NA))) {
    if (length(loose) > 1L) refuse("A survey design brings its own data. Leave out `data` and any other design.")
    if (!is_string(x) && !inherits(x, "formula") && !is_stored(x)) {
      refuse(
        "With a survey design, give a formula, or name a column of risks that update() has added to it. To ",
        "validate another fit on a survey, give that as `newdata_design`."
      )
    }
    survey <- from_survey(loose[[1L]])
    loose <- survey[c("design", "data")]
  }
  if (any(is_mids <- vapply(loose, inherits, NA, "mids"))) {
    loose[is_mids] <- lapply(loose[is_mids], stacked)
    others <- c(others, list(imputations = ".imp"))
    unnamed <- c(unnamed, FALSE)
  }
  is_design <- vapply(loose, inherits, NA, "ccreport_design")
  is_data <- vapply(loose, is.data.frame, NA)
  if (!any(is_design)) require_design(NULL)
  if (sum(is_design) > 1L || sum(is_data) > 1L || !all(is_design | is_data)) {
    refuse("Give one design and, as `data`, one data frame. Every other argument needs its name.")
  }
  settings <- fit_arguments(others[!unnamed])
  list(
    x = x, own_rows = survey$own_rows, design = loose[is_design][[1L]], data = if (any(is_data)) loose[is_data][[1L]],
    settings = settings[names(settings) != "all_rows"], all_rows = settings[["all_rows"]]
  )
}

fit_arguments <- function(given) {
  if (length(misplaced <- intersect(names(given), c(names(formals(case_control)), names(formals(weighted)))))) {
    refuse("Give ", quoted(misplaced), " to the design: see ?designs for case_control() and weighted().")
  }
  if (anyDuplicated(names(given))) refuse(quoted(names(given)[anyDuplicated(names(given))]), " is given twice.")
  if ("missing" %in% names(given)) refuse("In R, set the values that mean missing to NA, and leave out `missing`.")
  known <- c(
    "family", "genotypes", "complete_cases", "cohorts", "heterogeneous", "firth", "case_value", "counts",
    "not_missing", "all_rows", "imputations", follow_up_options
  )
  if (length(unknown <- setdiff(names(given), known))) {
    refuse("There is no argument ", quoted(unknown), ". Write each name in full, as the help page has it.")
  }
  if (!is.null(given[["family"]]) && !is.character(given[["family"]])) {
    refuse("`family` is \"multiplicative\" (logistic, the default), \"additive\" or \"probit\".")
  }
  require_flags(given[names(given) %in% c("complete_cases", "heterogeneous", "firth", "all_rows")])
  if (length(given[["censored_value"]]) > 1L) given$censored_value <- as.list(given$censored_value)
  require_names(given[["censoring_by"]], "censoring_by")
  require_names(given[["imputations"]], "imputations")
  given$not_missing <- code_entries(given[["not_missing"]])
  without_nulls(given)
}

# 99, "skin=99" or list(skin = 99), as the command spells them.
code_entries <- function(codes) {
  if (!length(codes)) {
    return(NULL)
  }
  values <- unlist(codes, use.names = FALSE)
  if (!(is.numeric(values) || is.character(values)) || anyNA(values)) {
    refuse("`not_missing` takes codes such as 99, \"skin=99\" or list(skin = 99).")
  }
  columns <- rep(if (is.null(names(codes))) character(length(codes)) else names(codes), lengths(codes))
  enc2utf8(paste0(columns, ifelse(nzchar(columns), "=", ""), values))
}

column_of_entry <- function(entries) sub("=?[^=]*$", "", entries)

require_flags <- function(given) {
  for (name in names(without_nulls(given))) {
    if (!isTRUE(given[[name]]) && !isFALSE(given[[name]])) refuse("`", name, "` must be TRUE or FALSE.")
  }
}

profile_pairs <- function(contrasts) {
  if (!is.null(contrasts)) unname(lapply(contrasts, function(pair) unname(lapply(pair, as.list))))
}

seed_from <- function(seed) if (is.null(seed)) sample.int(.Machine$integer.max, 1L) else seed

as_path <- function(path, argument) {
  if (!is_string(path) || is.na(path)) refuse("`", argument, "` must be a path, in quotes.")
  enc2utf8(path.expand(unname(path)))
}
