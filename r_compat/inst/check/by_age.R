# Each person's risk over so many years of age, from the saved baseline hazards and competing mortality.

risks_by_age <- function(model, own, data) {
  rates <- model$rates
  b <- head(own$b, length(own$b) - rates$components)
  relative_at <- function(age) {
    if (is.null(model$right_side)) return(exp(qlogis(data$v1) + b[1] - rates$centre))
    data[[rates$age]] <- rep(age, nrow(data))
    family <- family_of(model$family, model_columns(saved_form(model, data), data), own$frequencies)
    exp(log_odds_of(family, b, seq_len(nrow(data))) - rates$centre)
  }
  start <- data[[rates$age]]
  end <- start + rates$years
  level <- if (is.null(rates$by)) rep(1, nrow(data)) else match(as.character(data[[rates$by]]), unlist(rates$levels))
  relative <- relative_at(rates$typical)
  risk <- rep(0, nrow(data))
  free <- rep(1, nrow(data))
  for (age in seq(floor(min(start)), ceiling(max(end)) - 1)) {
    if (rates$interacts) relative <- relative_at(min(max(age, rates$fitted_ages[1]), rates$fitted_ages[2]))
    rate <- function(name) {
      vapply(rates$schedules, function(each) c(each[[name]][seq_along(each[[name]]) == age - each$first + 1], 0)[1], 0)[level]
    }
    event <- relative * rate("hazards")
    either <- event + rate("deaths")
    leaves <- pexp(either * pmax(pmin(end, age + 1) - pmax(start, age), 0))
    risk <- risk + free * ifelse(either > 0, event / either, 0) * leaves
    free <- free * (1 - leaves)
  }
  risk
}
