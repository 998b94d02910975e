# The population's tenths of risk, with tied people together. A cut is the number of people below it.
risk_groups <- function(group) {
  people <- group$people
  in_tail <- function(side, share) sum(in_population_tail(group, side, share))
  # No two cuts are under five people apart. The tails choose first, from the widest.
  with_room <- function(cuts, cut) if (all(abs(cuts - cut) >= 5)) sort(c(cuts, cut)) else cuts
  cuts <- c(0, nrow(people))
  for (share in c(0.1, 0.05, 0.01)) {
    cuts <- with_room(with_room(cuts, nrow(people) - in_tail("top", share)), in_tail("bottom", share))
  }
  ends <- numeric()
  for (share in 1:10 / 10) {
    wanted <- if (share < 1) in_tail("bottom", share) else nrow(people)
    cuts <- with_room(cuts, wanted)
    ends <- c(ends, cuts[which.min(abs(cuts - wanted))])
  }
  rising <- order(people$score)
  not_above <- replace(rising, rising, findInterval(people$score[rising], people$score[rising]))
  tenth <- findInterval(not_above, sort(ends), left.open = TRUE)
  known <- Filter(function(rows) any(people$weight[rows] > 0), unname(split(seq_along(tenth), tenth)))
  lapply(known, function(rows) {
    weight <- people$weight[rows]
    list(
      people = length(rows), cases = sum(people$y[rows]), population_share = sum(weight) / sum(people$weight),
      expected = weighted.mean(people$risk[rows], weight), observed = weighted.mean(people$y[rows], weight)
    )
  })
}
