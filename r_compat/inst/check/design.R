# From the declared design to a data frame of people, and the variance that the design implies.

# One row for each person kept:
#   weight      how many of the population they stand for
#   shift       log-odds in the sample less log-odds in the population
#   cell        the group whose size the design fixed, with cell_size rows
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
  total <- function(amount, rows) {
    by <- list(factor(stratum[rows], seq_len(strata)), factor(as.integer(y[rows]), 0:1))
    tapply(rep_len(amount, length(y))[rows], by, sum, default = 0)
  }
  own_cell <- cbind(stratum[keep], y[keep] + 1)
  people <- data.frame(y = y[keep], stratum = stratum[keep], population = Inf, drift = 0, leftover = 1)

  if (design$kind == "weighted") {
    weight <- if (design$inverse) 1 / design$weights else design$weights
    people$weight <- weight[keep] * (total(weight, !is.na(y)) / total(weight, keep))[own_cell]
    typical <- c(mean(people$weight[people$y == 0]), mean(people$weight[people$y == 1]))
    people$shift <- log(typical[1] / typical[2])
    people$leftover <- people$weight / typical[people$y + 1]
    if (diff(range(people$leftover)) <= 1e-9) people$leftover <- 1
    people$cell <- people$stratum
  } else {
    kept <- total(1, keep)
    supplied <- total(1, !is.na(y))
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
  people$cell_size <- tabulate(people$cell)[people$cell]
  people
}

# Covariance of the column sums of a and of b, which hold each person's influence.
design_covariance <- function(people, a, b = a) {
  a <- as.matrix(a)
  b <- as.matrix(b)
  cell <- match(people$cell, unique(people$cell))
  first <- !duplicated(cell)
  rows <- tabulate(cell)
  centred <- function(x) x - unname(rowsum(x, cell) / rows)[cell, , drop = FALSE]
  within_cells <- crossprod(centred(a) * (rows / pmax(rows - 1, 1))[cell], centred(b))
  # A subgroup's share of each cell is random, and so is the cell's size in the population.
  relative_variance <- 1 / rows - 1 / people$cell_size[first] + 1 / people$population[first]
  of_sizes <- crossprod(rowsum(a, cell) * relative_variance, rowsum(b, cell))
  moved <- function(x) rowsum(x * people$drift, people$stratum)
  within_cells + of_sizes + crossprod(moved(a), moved(b))
}
