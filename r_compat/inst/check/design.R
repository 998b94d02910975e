# From the declared design to a data frame of people, and the variance that the design implies.

# One row for each person kept:
#   weight      how many of the population they stand for
#   shift       log-odds in the sample less log-odds in the population
#   cell        the group whose size the design fixed, with cell_size rows
#   weightless  how many of those have a weight of 0, and so an influence of 0 and no row here
#   population  the size of that group in the population; Inf where it adds no uncertainty
#   drift       the relative change in weight for one standard error of the prevalence
#   leftover    the part of the weight that shift does not account for
sampled_people <- function(design, y, keep) {
  people <- scheme_of(design)$people(design, y, keep)
  people$cell_size <- tabulate(people$cell)[people$cell] + people$weightless
  people
}

scheme_of <- function(design) case_of("design", design$kind)

comparable <- function(study, keep) {
  narrow <- scheme_of(study$design)$comparable
  if (is.null(narrow)) keep else narrow(study$design, study$y, keep)
}

# A kind of design: how it weights `people`, and all that the rest of the check may ask about it.
#   general_weights   weights vary among cases or among controls, so a fit is weighted and not offset
#   whole_cohort      people were drawn without regard to the outcome
#   knows_population  it says how common the outcome is
#   fixes_counts      it set the numbers of cases and controls, whose variance the likelihood overstates
#   sets_prevalence   the event rate is declared and not estimated
# A design that is not analysed by weighting adds functions: who is `comparable`, its `own_fit` and `own_answer`.
scheme <- function(people, general_weights = FALSE, whole_cohort = FALSE, knows_population = TRUE,
                   fixes_counts = FALSE, sets_prevalence = FALSE) {
  as.list(environment())
}

# Sampling by outcome and stratum. `fraction` gives the shares sampled, as a table of strata by outcome.
by_outcome <- function(fraction, finite = FALSE) {
  function(design, y, keep) {
    stratum <- if (length(design$strata)) as.integer(design$strata[[1]]) else rep(1L, length(y))
    strata <- max(stratum, length(design$case_fraction), length(design$prevalence), na.rm = TRUE)
    place <- stratum + strata * as.integer(y)
    count <- function(rows) matrix(tabulate(place[rows], 2 * strata), strata)
    kept <- count(keep)
    sampled <- matrix(fraction(design, kept, count(!is.na(y))), strata, 2)
    people <- list2DF(lapply(FUN = rep_len, length.out = sum(keep), list(
      y = y[keep], stratum = stratum[keep], population = Inf, drift = 0, leftover = 1, weightless = 0
    )))
    people$weight <- 1 / sampled[place[keep]]
    people$shift <- log(sampled[, 2] / sampled[, 1])[people$stratum]
    people$cell <- 2L * people$stratum + as.integer(people$y)
    if (finite) people$population <- (kept / sampled)[place[keep]]
    if (!is.null(design$lowest)) {
      logit_error <- (qlogis(design$highest) - qlogis(design$lowest)) / (2 * qnorm(0.975))
      people$drift <- (people$y - design$prevalence[people$stratum]) * logit_error[people$stratum]
    }
    people
  }
}

design.cohort <- scheme(by_outcome(function(...) 1, finite = TRUE), whole_cohort = TRUE)

design.case_control <- scheme(by_outcome(function(...) 1), knows_population = FALSE)

design.fractions <- scheme(fixes_counts = TRUE, by_outcome(finite = TRUE, function(design, kept, supplied) {
  cbind(design$control_fraction, design$case_fraction) * ifelse(supplied > 0, kept / supplied, 1)
}))

design.prevalence <- scheme(fixes_counts = TRUE, sets_prevalence = TRUE, by_outcome(function(design, kept, supplied) {
  kept / (cbind(1 - design$prevalence, design$prevalence) * design$share)
}))

with_leftover <- function(people) {
  typical <- c(mean(people$weight[people$y == 0]), mean(people$weight[people$y == 1]))
  people$shift <- log(typical[1] / typical[2])
  people$leftover <- people$weight / typical[people$y + 1]
  if (diff(range(people$leftover)) <= 1e-9) people$leftover <- 1
  people
}

design.weighted <- scheme(general_weights = TRUE, function(design, y, keep) {
  stratum <- rep(1L, length(y))
  if (length(design$strata)) stratum <- as.integer(interaction(lapply(design$strata, as.integer), drop = TRUE))
  strata <- max(stratum, na.rm = TRUE)
  place <- stratum + strata * as.integer(y)
  weight <- if (design$inverse) 1 / design$weights else design$weights
  weight <- weight / max(weight[!is.na(y)])
  total <- function(rows) tapply(weight[rows], factor(place[rows], seq_len(2 * strata)), sum)
  people <- data.frame(y = y[keep], stratum = stratum[keep], cell = stratum[keep], population = Inf, drift = 0)
  people$weight <- weight[keep] * as.vector(total(!is.na(y)) / total(keep))[place[keep]]
  people <- with_leftover(people)
  people$weightless <- tabulate(stratum[which(weight == 0)], strata)[people$stratum]
  people
})

# The study with its outcome as `y`. Those with a weight of 0 are not analysed.
with_outcome <- function(study) {
  read <- case_of("outcome", study$outcome)(study)
  # A design may have drawn people by their follow-up.
  study$design$follow_up <- study$follow_up
  without(replace(study, names(read), read), which(study$design$weights == 0))
}

# As if these rows had not been supplied.
without <- function(study, rows) {
  for (name in intersect(c("y", "sampled_on"), names(study))) study[[name]][rows] <- NA
  study
}

people_in <- function(study, keep) {
  if (is.null(study$seen)) sampled_people(study$design, study$y, keep) else followed_people(study, keep)
}

last_cells <- new.env()

# The rows of each cell that has any.
cells_in <- function(people) {
  # Each statistic asks again about the same people.
  if (!identical(people$cell, last_cells$cell)) {
    numbered <- structure(people$cell, levels = as.character(seq_len(max(people$cell))), class = "factor")
    last_cells$rows <- unname(Filter(length, split(seq_along(numbered), numbered)))
    last_cells$cell <- people$cell
  }
  last_cells$rows
}

# The column sums of x, in a row for each group of rows.
totals_in <- function(groups, x) {
  if (is.numeric(x) && !is.matrix(x)) return(cbind(vapply(unname(groups), function(rows) sum(part(x, rows)), 0)))
  sums <- function(rows) colSums(as.matrix(part(x, rows)))
  do.call(rbind, lapply(unname(groups), sum_over, sums))
}

# Covariance of the column sums of a and of b, which hold each person's influence. Without b, that of a alone.
design_covariance <- function(people, a, b = NULL, totals_a = totals_in(cells, a)) {
  if (is_censored(people)) {
    everyone <- attr(people, "censoring")$everyone
    return(design_covariance(everyone, with_censoring_term(people, a), if (!is.null(b)) with_censoring_term(people, b)))
  }
  if (is_clustered(people)) return(cluster_covariance(people, a, b))
  cells <- cells_in(people)
  first <- vapply(cells, "[", 0L, 1)
  weightless <- people$weightless[first]
  size <- lengths(cells) + weightless
  totals_b <- if (is.null(b)) totals_a else totals_in(cells, b)
  within_cells <- 0
  for (k in seq_along(cells)) {
    centred <- function(x, rows) part(x, rows) - in_each_row(totals_b[k, ] / size[k], length(rows))
    products <- function(rows) if (is.null(b)) crossprod(centred(a, rows)) else crossprod(part(a, rows), centred(b, rows))
    of_weightless <- if (is.null(b)) weightless[k] * tcrossprod(totals_b[k, ] / size[k]) else 0
    within_cells <- within_cells + (sum_over(cells[[k]], products) + of_weightless) * size[k] / max(size[k] - 1, 1)
  }
  # A subgroup's share of each cell is random, and so is the cell's size in the population.
  relative_variance <- 1 / size - 1 / people$cell_size[first] + 1 / people$population[first]
  of_sizes <- crossprod(totals_a * relative_variance, totals_b)
  moved <- function(totals) rowsum(totals * people$drift[first], people$stratum[first])
  within_cells + of_sizes + crossprod(moved(totals_a), moved(totals_b))
}
