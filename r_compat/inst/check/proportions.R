# Intervals for proportions: Clopper and Pearson's, on whichever counts the design makes binomial.

exact_limits <- function(count, size) c(qbeta(0.025, count, size - count + 1), qbeta(0.975, count + 1, size - count))

with_limits <- function(found, limits) c(found[c("estimate", "std_error")], list(lower = limits[1], upper = limits[2]))

is_whole_cohort <- function(people) !is_censored(people) && all(abs(people$population / people$cell_size - 1) < 1e-9)

# The share of `among` who are `counted`. `movers` says who could move it off 0, and who off 1.
share_of <- function(people, counted, among = TRUE, movers = list(among, among)) {
  among <- rep_len(as.logical(among), nrow(people))
  found <- with_interval(people, ratio_of_totals(people, counted * among, among))
  equal_weights <- is_whole_cohort(people) || (people$by_outcome[1] && length(unique(people$y[among])) == 1)
  if (equal_weights) return(with_limits(found, exact_limits(sum(counted & among), sum(among))))

  if (design_df(people) == 0) return(found)

  # Korn and Graubard's effective size; at 0 and 1, the total weight over that of the row not seen.
  share <- found$estimate
  size <- share * (1 - share) / found$std_error^2
  if (share < 1e-12 || share > 1 - 1e-12) {
    share <- round(share)
    unseen <- vapply(unique(people$y[as.logical(movers[[1 + share]])]), size_biased_weight, 0, people = people)
    size <- sum(people$weight[among]) / if (length(unseen)) max(unseen) else size_biased_weight(0:1, people)
  }
  if (is_clustered(people)) size <- size * (qt(0.975, nrow(people) - 1) / qt(0.975, design_df(people)))^2
  if (is.finite(size)) with_limits(found, exact_limits(share * size, size)) else found
}

size_biased_weight <- function(outcome, people) {
  weight <- people$weight[people$y %in% outcome]
  sum(weight^2) / sum(weight)
}

# The share of a group that has this outcome.
rate_of <- function(people, outcome, among = TRUE, is_tail = FALSE) {
  counted <- people$y == outcome
  found <- share_of(people, counted, among, list(counted, !counted))
  if (is_whole_cohort(people) || !people$by_outcome[1]) return(found)

  counts <- c(sum(among & counted), sum(among & !counted))
  shift <- if (outcome == 1) -people$shift[1] else people$shift[1]
  in_sample <- qlogis(exact_limits(counts[1], sum(counts)))
  if (!all(counts)) return(with_limits(found, plogis(in_sample + shift)))

  centre <- log(counts[1] / counts[2])
  classes <- people[c(which.max(counted), which.min(counted)), ]
  variance <- diff(classes$drift)^2
  distances <- in_sample - centre
  if (!is_tail) {
    variance <- variance + sum(1 / classes$population)
    gaps <- function(k) log(exact_limits(counts[k], classes$cell_size[k]) * classes$cell_size[k] / counts[k])
    distances <- sqrt(gaps(1)^2 + rev(gaps(2))^2)
  }
  with_limits(found, plogis(centre + shift + c(-1, 1) * sqrt(distances^2 + qnorm(0.975)^2 * variance)))
}

event_rate <- function(people) {
  if (nrow(people) < people$sample_size[1]) return(rate_of(people, 1))
  if (people$declared[1]) return(with_interval(people, ratio_of_totals(people, people$y), "logit"))
  share_of(people, people$y)
}
