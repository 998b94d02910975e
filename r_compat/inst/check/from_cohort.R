# Case-cohort and nested case-control samples. `drawn` marks the subcohort, or the nested study's people.

# One number for each combination of the strata.
cohort_strata <- function(design, size) {
  if (length(design$strata)) as.integer(factor(do.call(paste, lapply(design$strata, as.integer)))) else rep(1L, size)
}

# The people kept, with these weights and cells.
from_cohort <- function(y, weight, stratum, cell, population) {
  people <- data.frame(y, stratum, cell, population, drift = 0, weightless = 0, weight)
  with_leftover(people)
}

design.case_cohort <- scheme(general_weights = TRUE, function(design, y, keep) {
  stratum <- if (length(design$cohort_size) > 1) as.integer(design$strata[[1]]) else cohort_strata(design, length(y))
  strata <- max(stratum, length(design$cohort_size), na.rm = TRUE)
  place <- stratum + strata * as.integer(y)
  cohort <- matrix(tabulate(place, 2 * strata), strata)
  if (length(design$cohort_size)) cohort[, 1] <- design$cohort_size - cohort[, 2]
  place <- place[keep]
  from_cohort(y[keep], cohort[place] / tabulate(place)[place], stratum[keep], place, cohort[place])
})

design.case_cohort$comparable <- function(design, y, keep) {
  ever_case <- if (is.null(design$follow_up)) y else design$follow_up$status
  keep & (ever_case %in% 1 | design$drawn %in% 1)
}

# Samuelsen's chance of ever being drawn as a control, for the people of one stratum.
ever_drawn <- function(entry, exit, is_index, controls) {
  index <- which(is_index)[order(exit[is_index])]
  time <- exit[index]
  at_risk <- findInterval(time, sort(entry), left.open = TRUE) - findInterval(time, sort(exit), left.open = TRUE)
  passed_over <- pmax(1 - controls / (at_risk - (entry[index] < time)), 0)
  while_at_risk <- function(x) c(0, cumsum(x))[findInterval(exit, time) + 1] - c(0, cumsum(x))[findInterval(entry, time) + 1]
  ifelse(while_at_risk(passed_over == 0) > 0, 1, 1 - exp(while_at_risk(log(replace(passed_over, passed_over == 0, 1)))))
}

design.nested <- scheme(general_weights = TRUE, function(design, y, keep) {
  exit <- design$follow_up$exit
  entry <- if (is.null(design$follow_up$entry)) rep(-Inf, length(y)) else design$follow_up$entry
  known <- !is.na(y + exit) & !is.na(entry)
  stratum <- cohort_strata(design, length(y))
  weight <- numeric(length(y))
  for (rows in split(which(known), stratum[known])) {
    drawn <- design$drawn[rows] == 1
    chance <- ever_drawn(entry[rows], exit[rows], drawn & y[rows] == 1, design$controls)
    weight[rows] <- ifelse(y[rows] == 1, 1, ifelse(drawn, 1 / chance, 0))
  }
  # Those kept stand for the others with their outcome: in their stratum, or failing that in any.
  carried <- weight * keep
  for (group in list(paste(stratum, y), paste(y))) {
    carried[keep] <- (carried * ave(weight, group, FUN = sum) / ave(carried, group, FUN = sum))[keep]
  }
  from_cohort(y[keep], carried[keep], 1L, 1L, Inf)
})

design.nested$comparable <- function(design, y, keep) keep & design$drawn %in% 1
