# Individually matched sets. The fits and the AUC are the survival package's.

# Of those to `keep`, the people whose set still has both a case and a control.
in_complete_sets <- function(set, y, keep = TRUE) {
  keep <- keep & !is.na(set)
  keep & set %in% intersect(set[keep & y == 1], set[keep & y == 0])
}

# What clogit does, but without its need for the package to be attached.
conditional_fit <- function(x, people, offset = 0) {
  strata <- survival::strata
  y <- people$y
  set <- people$set
  shift <- offset + 0 * y
  # With one case in each set Breslow's likelihood is the exact one, and much quicker.
  ties <- if (anyDuplicated(set[y == 1])) "exact" else "breslow"
  control <- survival::coxph.control(eps = 1e-12, toler.chol = 1e-14, iter.max = 100)
  survival::coxph(survival::Surv(1 + 0 * y, y) ~ x + offset(shift) + strata(set), ties = ties, control = control)
}

fit_in_sets <- function(model, study) {
  supplied <- model_data(model, study)
  data <- rows_where(supplied$data, supplied$usable)
  people <- sampled_people(study$design, study$y, supplied$usable)
  form <- list(terms = explicit_terms(model$right_side, data))
  columns <- model_columns(form, data)
  fit <- conditional_fit(columns$x[, -1, drop = FALSE], people, columns$offset)
  b <- unname(coef(fit))
  list(
    form = form, people = people, columns = columns, population = list(b = c(0, b)),
    table = Map(wald, b, sqrt(diag(fit$var)), ideal = 0), fitted_by = "survival"
  )
}

auc_in_sets <- function(people) {
  strata <- survival::strata
  # concordance() is slow to keep many strata apart, so it takes a few hundred at a time.
  pairs <- do.call(rbind, lapply(split(people, match(people$set, sort(unique(people$set))) %/% 500), function(some) {
    found <- survival::concordance(y ~ score + strata(set), some, keepstrata = TRUE, std.err = FALSE, timefix = FALSE)
    rbind(found$count)
  }))
  cases <- as.vector(rowsum(people$y, people$set))
  areas <- (pairs[, "concordant"] + pairs[, "tied.x"] / 2) / rowSums(pairs[, c("concordant", "discordant", "tied.x"), drop = FALSE])
  value <- weighted.mean(areas, cases)
  list(value = value, influence = cases * (areas - value) / sum(cases))
}

over_sets <- function(value, influence, ...) wald(value, sqrt(length(influence) * var(influence)), ..., df = length(influence) - 1)

# Every way to choose a set's cases is listed, which makes each set one draw among its choices. NULL if too many.
null_in_sets <- function(people, x) {
  sets <- split(seq_len(nrow(people)), people$set)
  cases <- vapply(sets, function(rows) sum(people$y[rows]), 0)
  counts <- choose(lengths(sets), cases)
  if (sum(counts * cases) > max(5e5, nrow(people))) return(NULL)
  member <- unlist(Map(function(rows, m) if (m == 1) rows else combn(rows, m), sets, cases), use.names = FALSE)
  set <- rep(seq_along(sets), counts)
  choice <- rep(seq_along(set), cases[set])
  summed <- function(values) unname(rowsum(as.matrix(values)[member, , drop = FALSE], choice))
  eta <- drop(summed(people$eta))
  chance <- exp(eta - ave(eta, set, FUN = max))
  chance <- chance / rowsum(chance, set)[set]
  centred <- function(values) {
    values <- summed(part(values, seq_len(nrow(people))))
    values <- values - values[match(set, set), , drop = FALSE]
    values - rowsum(values * chance, set)[set, , drop = FALSE]
  }
  slope <- if (!is.null(x)) centred(x)
  level <- calibration_in_the_large(list(y = people$y, eta = people$eta, weight = people$weight))$value
  list(
    people = people, eta = people$eta + level, plain_eta = people$eta + level,
    ranked = sort(people$eta), centred = centred,
    choices = list(
      eta = eta, set = set, variance = chance, residual = (drop(summed(people$y)) == cases[set]) - chance,
      slope = slope, root = if (!is.null(x)) triangle_of(function(rows) part(slope, rows) * sqrt(chance[rows]), seq_along(set))
    )
  )
}

# Choices by draws, less their chances: up to 4,000 draws, and none if 1,000 would be slow.
drawn_choices <- function(choices) {
  chance <- choices$variance
  draws <- min(4000, floor(1e7 / length(chance)))
  if (draws < 1000) return(NULL)
  up_to <- ave(chance, choices$set, FUN = cumsum)
  uniform <- matrix(runif(draws * max(choices$set)), ncol = draws)[choices$set, , drop = FALSE]
  (uniform <= up_to & uniform > up_to - chance) - chance
}

# `fit` is the model's own, if it was fitted to just these people.
answer_in_sets <- function(request, group, fit, options, simulate) {
  if (request$key %in% c("n", "cases")) return(measure(group, request$key))
  complete <- function(people) rows_where(people, in_complete_sets(people$set, people$y))
  people <- complete(group$people)
  if (request$is_test) {
    x <- if (!is.null(fit)) fit$columns$x[, -1, drop = FALSE]
    if (!is.null(people$adjust)) x <- cbind(people$eta <- people$eta * coef(conditional_fit(people$eta, people)))
    null <- null_in_sets(complete(uncertain(people)), x)
    if (is.null(null)) return(NULL)
    return(fit_test(null, request$key, options$grid, if (simulate) drawn_choices(null$choices)))
  }
  switch(request$key,
    auc = with(auc_in_sets(people), over_sets(value, influence, limits = c(0, 1))),
    auc_bootstrap = list(estimate = auc_in_sets(people)$value),
    auc_difference = {
      both <- Map("-", auc_in_sets(group$under_main_model), auc_in_sets(people))
      over_sets(both$value, both$influence, limits = c(-1, 1), ideal = 0)
    },
    calibration_slope = {
      inner <- uncertain(people)
      line <- conditional_fit(inner$eta, inner)
      wald(unname(coef(line)), sqrt(line$var[1]), ideal = 1)
    }
  )
}

design.matched <- c(
  scheme(knows_population = FALSE, function(design, y, keep) {
    people <- design.case_control$people(list(), y, keep)
    replace(people, "set", list(design$strata[[1]][keep]))
  }),
  list(
    comparable = function(design, y, keep) in_complete_sets(design$strata[[1]], y, keep),
    own_fit = fit_in_sets, own_answer = answer_in_sets
  )
)
