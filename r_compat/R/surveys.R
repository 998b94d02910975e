# A design from the survey package becomes weighted(), with its data. A svyglm becomes its formula as well.

is_survey <- function(design) {
  inherits(design, c("survey.design", "svyrep.design", "svyimputationList", "svyDBimputationList"))
}

check_survey <- function(design) {
  beyond <- c(
    svyrep.design = "replicate weights", twophase = "two phases", twophase2 = "two phases",
    multiphase = "several phases", multiframe = "several frames", pps = "sampling without replacement (pps)",
    DBIsvydesign = "its data in a database", svyimputationList = "imputations", svyDBimputationList = "imputations"
  )
  found <- c(
    unname(beyond[intersect(class(design), names(beyond))]),
    if (inherits(design, "survey.design2")) c(
      if (isTRUE(design$pps)) beyond[["pps"]],
      if (!is.null(design$fpc$popsize)) "a finite population correction (fpc)",
      if (!is.null(design$postStrata)) "calibration, raking or post-stratification"
    )
  )
  if (!length(found) && !inherits(design, "survey.design2")) found <- paste("the class", quoted(class(design)[1L]))
  if (length(found)) {
    refuse(
      "This survey design has ", paste(unique(found), collapse = " and "), ", which ccreport's standard errors ",
      "cannot honour. Give svydesign(ids, strata, weights, data) alone, with the final weights: it takes the ",
      "clusters as drawn with replacement, which is usually conservative."
    )
  }
}

# Only the first stage counts, as in survey itself when there is no fpc.
from_survey <- function(design) {
  check_survey(design)
  stratum <- as.integer(factor(design$strata[[1L]]))
  cluster <- as.integer(interaction(stratum, match(design$cluster[[1L]], design$cluster[[1L]]), drop = TRUE))
  # subset() drops rows but remembers how many clusters were drawn. Each lost one returns as a row of weight 0.
  first <- match(seq_len(max(stratum)), stratum)
  lost <- design$fpc$sampsize[first, 1L] - tabulate(stratum[!duplicated(cluster)])
  rows <- c(seq_along(stratum), rep(first, lost))
  data <- as.data.frame(design$variables)[rows, , drop = FALSE]
  data[["(weights)"]] <- c(1 / unname(design$prob), numeric(sum(lost)))
  if (design$has.strata) data[["(strata)"]] <- factor(design$strata[[1L]])[rows]
  # ids = ~1 and a column with one row in each cluster both mean that people were drawn one by one.
  has_clusters <- anyDuplicated(cluster) > 0L
  if (has_clusters) data[["(clusters)"]] <- c(cluster, max(cluster) + seq_len(sum(lost)))
  list(
    design = weighted("(weights)", strata = if (design$has.strata) "(strata)", clusters = if (has_clusters) "(clusters)"),
    data = data, own_rows = length(stratum)
  )
}

# Its terms keep the knots and scales that it was fitted with.
from_svyglm <- function(fit) {
  check_survey(fit$survey.design)
  link <- fit$family$link
  if (!fit$family$family %in% c("binomial", "quasibinomial") || !link %in% c("logit", "probit")) {
    refuse("This svyglm is not a logistic or probit regression. Fit it with family = quasibinomial().")
  }
  if (length(own <- intersect(c("weights", "offset", "contrasts"), names(fit$call)))) {
    refuse("This svyglm was given ", quoted(own), ". Put weights in the design, and an offset() in the formula.")
  }
  response <- stats::model.response(stats::model.frame(fit))
  if (NCOL(response) != 1L || nlevels(response) > 2L) {
    refuse("This svyglm's outcome must be one column with two values, such as I(outcome == \"case\").")
  }
  list(
    x = stats::terms(fit), design = fit$survey.design,
    settings = without_nulls(list(family = if (link == "probit") "probit", case_value = levels(response)[2L]))
  )
}
