# Risk at a horizon. The curves of censoring are survival's. Besides the design's columns, each person has
#   clock     time under observation, in 2^36 steps to the horizon, so that rounding errors do not break ties
#   status    by then: 0 for no event, 1 for the event, 2 for a competing one
#   censored  before the horizon
#   drawn     the design's weight, which `weight` divides by the chance of not having been censored

at_horizon <- 2^36

outcome.Surv <- function(study) {
  declared <- study$follow_up
  time <- declared$exit - if (is.null(declared$entry)) 0 else declared$entry
  clock <- round(pmin(time, 2 * declared$horizon) * (at_horizon / declared$horizon))
  status <- declared$status * (clock <= at_horizon)
  level <- if (is.null(declared$levels)) 0 else replace(declared$levels, is.na(declared$levels), 0)
  list(
    y = 1 * (status == 1), sampled_on = 1 * (declared$status == 1),
    seen = data.frame(
      clock = pmin(clock, at_horizon), status, censored = status == 0 & clock < at_horizon,
      censoring_level = level, pooled = declared$pooled
    )
  )
}

# Those whom the design drew, as they stand at the horizon.
followed_people <- function(study, keep) {
  sampled_on <- if (scheme_of(study$design)$whole_cohort) study$y else study$sampled_on
  people <- cbind(sampled_people(study$design, sampled_on, keep), rows_where(study$seen, keep))
  people$later_case <- people$y != study$y[keep]
  people$y <- study$y[keep]
  people$drawn <- people$weight
  people
}

# As many equal shares of the score as leave ten people followed to the horizon in each. Ties stay together.
shares_of <- function(score, followed) {
  rising <- order(score)
  ranked <- score[rising]
  followed <- followed[rising]
  count <- max(sum(followed) %/% 10, 1)
  repeat {
    share <- findInterval(ranked, unique(ranked[1 + ((seq_len(count) - 1) * as.numeric(length(score))) %/% count]))
    if (count == 1 || min(tabulate(share[followed], max(share))) >= 10) return(replace(share, rising, share))
    count <- (count * 9) %/% 10
  }
}

# Who is likely to drop out: a Poisson regression on the terms of one or more models.
censoring_score <- function(people, terms) {
  if (!any(people$censored) || people$pooled[1]) return(NULL)
  x <- do.call(cbind, lapply(terms, function(columns) {
    cbind(columns$x, if (length(columns$offset) > 1) pmin(pmax(columns$offset, -30), 30))
  }))
  ones <- matrix(1, nrow(x))
  x <- cbind(ones, not_aliased(scale(x, scale = FALSE), ones))
  # A level in which nobody was censored has no finite coefficient, but the order of the scores settles.
  fit <- suppressWarnings(glm.fit(
    x, people$censored, people$drawn / mean(people$drawn),
    offset = log(pmax(people$clock / at_horizon, 1e-6)), family = quasipoisson(), control = list(epsilon = 1e-12, maxit = 30)
  ))
  with_ties(drop(x %*% fit$coefficients))
}

# The people with weights for censoring, estimated within shares of the score. Others come back as they are.
weighed <- function(people, score) {
  if (is.null(people$clock)) return(people)
  attr(people, "censoring") <- NULL
  people$weight <- people$drawn
  if (!any(people$censored | people$later_case)) return(people)
  share <- if (people$pooled[1]) 1 else ave(seq_along(people$y), people$censoring_level, FUN = function(rows) {
    shares_of(score[rows], people$clock[rows] == at_horizon)
  })
  key <- people$censoring_level * (max(share) + 1) + share
  people$curve <- match(key, sort(unique(key)))
  people$row <- seq_len(nrow(people))
  curves <- censoring_curves(people)
  people$weight <- ifelse(people$censored, 0, people$drawn / curves$uncensored)
  people$by_outcome <- people$declared <- FALSE
  structure(people, censoring = list(everyone = people, with_term = curves$with_term))
}

is_censored <- function(people) !is.null(attr(people, "censoring"))

# Weights for censoring vary among cases and among controls, and a declared prevalence is not the rate by the horizon.
scheme_for <- function(people, scheme) {
  if (!is_censored(people)) return(scheme)
  scheme$censored_cohort <- scheme$whole_cohort
  replace(scheme, c("general_weights", "whole_cohort", "fixes_counts", "sets_prevalence"), list(TRUE, FALSE, FALSE, FALSE))
}

# Kaplan-Meier curves of censoring. At a tie events come first, so a censoring is half a step late.
censoring_curves <- function(people) {
  time <- people$clock + people$censored / 2
  # survfit searches everyone for each curve, so it is given a few hundred curves at a time.
  fits <- lapply(split(seq_along(time), people$curve %/% 200L), function(rows) {
    survival::survfit(
      survival::Surv(time[rows], people$censored[rows]) ~ people$curve[rows],
      weights = people$drawn[rows], se.fit = FALSE, robust = FALSE, timefix = FALSE
    )
  })
  fit <- sapply(c("time", "surv", "n.event", "n.risk"), simplify = FALSE, function(name) {
    unlist(lapply(fits, "[[", name), use.names = FALSE)
  })
  # survfit has a step for each time at which anyone leaves, curve by curve.
  rising <- order(people$curve, time)
  is_new <- c(TRUE, diff(time[rising]) != 0 | diff(people$curve[rising]) != 0)
  step <- replace(rising, rising, cumsum(is_new))
  stopifnot(identical(fit$time[step], time))
  curve <- people$curve[rising][is_new]
  last_step <- cumsum(tabulate(curve))
  last_person <- cumsum(tabulate(step))
  so_far <- function(values) {
    running <- cumsum(values)
    running - c(0, running[last_step])[curve]
  }
  hazard <- fit$n.event / fit$n.risk
  remaining <- ifelse(fit$n.event > 0, fit$n.risk - fit$n.event, Inf)
  # u + the integral of E(u | still there) over the person's martingale of censoring (Robins and Rotnitzky).
  with_term <- function(influence) {
    left <- cumsum(influence[rising])[last_person]
    mean_after <- (left[last_step][curve] - left) / remaining
    influence + people$drawn * (people$censored * mean_after[step] - so_far(hazard * mean_after)[step])
  }
  list(uncensored = fit$surv[step], with_term = with_term)
}

# The influences of everyone from whom censoring was estimated, given those of some of them.
with_censoring_term <- function(people, influence) {
  censoring <- attr(people, "censoring")
  influence <- as.matrix(part(influence, seq_len(nrow(people))))
  whole <- matrix(0, nrow(censoring$everyone), ncol(influence))
  whole[people$row, ] <- influence
  apply(whole, 2, censoring$with_term)
}

# Under pooled censoring, by convention, the expected risk is everyone's: the censored count too.
for_expected <- function(people) {
  if (!is_censored(people) || !people$pooled[1]) return(people)
  structure(replace(people, "weight", people["drawn"]), censoring = NULL)
}

pooled_observed_expected <- function(people) {
  observed <- ratio_of_totals(people, people$y)
  expected <- ratio_of_totals(for_expected(people), people$risk)
  ratio <- observed$value / expected$value
  influence <- with_censoring_term(people, observed$influence)[, 1] - ratio * expected$influence
  list(value = ratio, influence = influence / expected$value)
}

# The event rate by Aalen and Johansen's estimator in each group, which uses no weights for censoring.
by_survival <- function(people) {
  # survfit takes long over many strata, and over the standard errors that it will not leave out.
  if (max(people$curve) > 2000 || (any(people$status == 2) && nrow(people) > 20000)) return(NULL)
  ending <- if (any(people$status == 2)) factor(people$status, 0:2) else people$status
  fit <- survival::survfit(
    survival::Surv(people$clock, ending) ~ people$curve,
    weights = people$drawn, se.fit = FALSE, robust = is.factor(ending), timefix = FALSE
  )
  last <- if (is.null(fit$strata)) length(fit$time) else cumsum(fit$strata)
  rates <- if (is.factor(ending)) fit$pstate[last, fit$states == "1"] else 1 - fit$surv[last]
  list(estimate = weighted.mean(rates, rowsum(people$drawn, people$curve)[, 1]))
}

# riskRegression has one curve of censoring and no sampling weights, and takes those censored at the horizon as unknown.
by_risk_regression <- function(people, scheme) {
  if (!scheme$whole_cohort || max(people$curve) > 1 || !is_installed("riskRegression")) return(NULL)
  ended <- data.frame(time = people$clock + (people$status == 0 & !people$censored), status = people$status)
  # It looks for these two on the search path.
  attach(list(Hist = prodlim::Hist, Surv = survival::Surv), name = "ccreport:outcomes", warn.conflicts = FALSE)
  on.exit(detach("ccreport:outcomes"))
  found <- riskRegression::Score(
    list(model = people$risk), Hist(time, status) ~ 1, ended,
    times = at_horizon, cause = 1, null.model = FALSE, se.fit = FALSE, cens.model = "km"
  )
  list(auc = list(estimate = found$AUC$score$AUC), brier = list(estimate = found$Brier$score$Brier))
}

follow_up_opinions <- function(group, key) {
  Filter(length, list(
    survival = if (key == "event_rate") by_survival(group$people),
    riskRegression = if (key %in% c("auc", "brier")) group$scored_outside[[key]]
  ))
}
