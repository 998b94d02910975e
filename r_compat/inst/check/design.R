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
  stratum <- rep(1L, length(y))
  if (design$kind == "weighted" && length(design$strata)) {
    stratum <- as.integer(interaction(lapply(design$strata, as.integer), drop = TRUE))
  } else if (length(design$strata)) {
    stratum <- as.integer(design$strata[[1]])
  }
  strata <- max(stratum, length(design$case_fraction), length(design$prevalence), na.rm = TRUE)
  # Tables of strata by outcome.
  place <- stratum + strata * as.integer(y)
  count <- function(rows) matrix(tabulate(place[rows], 2 * strata), strata)
  total <- function(amount, rows) tapply(amount[rows], factor(place[rows], seq_len(2 * strata)), sum)
  own_cell <- place[keep]
  people <- data.frame(y = y[keep], stratum = stratum[keep], population = Inf, drift = 0, leftover = 1, weightless = 0)

  if (design$kind == "weighted") {
    weight <- if (design$inverse) 1 / design$weights else design$weights
    weight <- weight / max(weight[!is.na(y)])
    people$weight <- weight[keep] * as.vector(total(weight, !is.na(y)) / total(weight, keep))[own_cell]
    typical <- c(mean(people$weight[people$y == 0]), mean(people$weight[people$y == 1]))
    people$shift <- log(typical[1] / typical[2])
    people$leftover <- people$weight / typical[people$y + 1]
    if (diff(range(people$leftover)) <= 1e-9) people$leftover <- 1
    people$cell <- people$stratum
    people$weightless <- tabulate(stratum[which(weight == 0)], strata)[people$stratum]
  } else {
    kept <- count(keep)
    supplied <- count(!is.na(y))
    fraction <- switch(design$kind,
      fractions = cbind(design$control_fraction, design$case_fraction) * ifelse(supplied > 0, kept / supplied, 1),
      prevalence = kept / (cbind(1 - design$prevalence, design$prevalence) * design$share),
      matrix(1, strata, 2)
    )
    people$weight <- 1 / fraction[own_cell]
    people$shift <- unname(log(fraction[, 2] / fraction[, 1]))[people$stratum]
    people$cell <- 2L * people$stratum + as.integer(people$y)
    if (design$kind %in% c("cohort", "fractions")) people$population <- (kept / fraction)[own_cell]
    if (!is.null(design$lowest)) {
      logit_error <- (qlogis(design$highest) - qlogis(design$lowest)) / (2 * qnorm(0.975))
      people$drift <- (people$y - design$prevalence[people$stratum]) * logit_error[people$stratum]
    }
  }
  people$cell_size <- tabulate(people$cell)[people$cell] + people$weightless
  people
}

# Those with a weight of 0 are not analysed.
without_weightless <- function(study) replace(study, "y", list(replace(study$y, which(study$design$weights == 0), NA)))

# The rows of each cell that has any.
cells_in <- function(people) {
  numbered <- structure(people$cell, levels = as.character(seq_len(max(people$cell))), class = "factor")
  unname(Filter(length, split(seq_along(numbered), numbered)))
}

# The column sums of x, in a row for each group of rows.
totals_in <- function(groups, x) {
  sums <- function(rows) colSums(as.matrix(part(x, rows)))
  do.call(rbind, lapply(unname(groups), sum_over, sums))
}

# Covariance of the column sums of a and of b, which hold each person's influence. Without b, that of a alone.
design_covariance <- function(people, a, b = NULL, totals_a = totals_in(cells, a)) {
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
