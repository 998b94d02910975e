# The population's tenths of risk, with tied people together.
risk_groups <- function(people, quantiles) {
  cuts <- unique(quantiles(1:10 / 10))
  # A tenth of fewer than five people joins the next.
  big_enough <- function(kept, cut) {
    if (sum(people$score > max(kept, -Inf) & people$score <= cut) >= 5 && sum(people$score > cut) >= 5) c(kept, cut) else kept
  }
  cuts <- c(Reduce(big_enough, cuts, numeric()), Inf)
  group <- findInterval(people$score, cuts, left.open = TRUE)
  lapply(unname(split(seq_along(group), group)), function(rows) {
    weight <- people$weight[rows]
    list(
      people = length(rows), cases = sum(people$y[rows]), population_share = sum(weight) / sum(people$weight),
      expected = weighted.mean(people$risk[rows], weight), observed = weighted.mean(people$y[rows], weight)
    )
  })
}
