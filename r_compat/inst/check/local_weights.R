# General weights in the tests of fit: an offset, a weight on each residual, and the neighbours' weights.

has_general_weights <- function(people) any(people$leftover != 1) || is_censored(people)

# The log of the typical weight of these members, at everyone's score: a line, bent to meet each band's mean.
log_typical_weight <- function(people, members) {
  eta <- people$eta[members]
  weight <- people$weight[members]
  slope <- if (var(eta) > 0) cov(eta, log(weight)) / var(eta) else 0
  line <- function(at) slope * (pmin(pmax(at, min(eta)), max(eta)) - mean(eta))
  ratio <- weight / exp(line(eta))
  band <- findInterval(eta, unique(sort(eta)[1 + floor(c(0, 5, 15, 35, 65, 85, 95) / 100 * length(eta) + 1e-6)]))
  level <- log((rowsum(ratio, band)[, 1] + 3 * mean(ratio)) / (tabulate(band) + 3))
  bend <- if (max(band) > 1) approx(tapply(eta, band, mean), level, people$eta, rule = 2)$y else unname(level)
  pmin(pmax(line(people$eta) + bend, log(min(weight))), log(max(weight)))
}

with_split_weights <- function(people) {
  if (!has_general_weights(people)) return(people)
  typical <- lapply(0:1, function(y) log_typical_weight(people, people$y == y & people$weight > 0))
  people$shift <- typical[[1]] - typical[[2]]
  people$leftover <- people$weight / exp(ifelse(people$y == 1, typical[[2]], typical[[1]]))
  people$is_split <- TRUE
  people
}

# Each person's 150 nearest with this outcome, and any tied with them: `weight[first:last]`.
neighbours_with <- function(people, y) {
  members <- which(people$y == y & people$leftover > 0)
  members <- members[order(people$eta[members])]
  eta <- people$eta[members]
  below <- function(values) findInterval(values, eta, left.open = TRUE)
  count <- min(150, length(eta))
  middle <- (below(people$eta) + findInterval(people$eta, eta)) %/% 2
  skipped <- pmin(pmax(middle - count %/% 2, 0), length(eta) - count)
  first <- below(eta[skipped + 1]) + 1
  last <- findInterval(eta[skipped + count], eta)
  weight <- people$leftover[members]
  list(
    mean_power = function(power) {
      running <- c(0, cumsum(weight^power))
      (running[last + 1] - running[first]) / (last - first + 1)
    },
    draw = function() weight[first + floor(runif(length(first)) * (last - first + 1))],
    effective = sum(weight)^2 / sum(weight^2)
  )
}

# The weighted residual's distribution, if the model is right.
local_weights <- function(people, eta) {
  controls <- neighbours_with(people, 0)
  cases <- neighbours_with(people, 1)
  drawn_eta <- eta + log(controls$mean_power(1) / cases$mean_power(1))
  known <- people$leftover > 0
  moment <- function(power) {
    as_case <- plogis(drawn_eta) * plogis(-eta)^power * cases$mean_power(power)
    known * (as_case + plogis(-drawn_eta) * plogis(eta)^power * controls$mean_power(power))
  }
  list(
    square = moment(2), variance_of_square = pmax(moment(4) - moment(2)^2, 0),
    effective = min(cases$effective, controls$effective),
    draw = function() {
      known * ifelse(runif(length(eta)) < plogis(drawn_eta), cases$draw() * plogis(-eta), -controls$draw() * plogis(eta))
    }
  )
}

# Each variance blends the score's own sum of squares with what the model expects of it.
blended_covariance <- function(null, projected, rough, from_frequencies) {
  sums <- sum_over(seq_along(null$eta), function(rows) {
    along <- projected(rows)
    list(
      expected = crossprod(along * sqrt(null$local$square[rows])), own = colSums((along * null$residual[rows])^2),
      # Over a rough variance, so that no fourth power overflows.
      noise = colSums((along^2 / in_each_row(rough, length(rows)))^2 * null$local$variance_of_square[rows])
    )
  })
  expected <- sums$expected + from_frequencies
  share <- 1 - 0.7 * sums$noise / (sums$noise + (diag(expected) / rough)^2 / 20)
  but_own <- diag(expected) - share * diag(sums$expected)
  if (is_censored(null$people)) {
    influence <- function(rows) projected(rows) * null$residual[rows]
    as_if_known <- design_covariance(structure(null$people, censoring = NULL), influence)
    sums$own <- pmax(sums$own - diag(as_if_known - design_covariance(null$people, influence)), 0)
  }
  error <- sqrt((but_own + share * sums$own) * (1 + 5 / null$local$effective))
  structure(
    cov2cor(expected) * outer(error, error),
    errors_of = function(residuals) sqrt(t(but_own + share * crossprod(projected()^2, residuals^2)))
  )
}
