# What Python calls, through rpy2, on objects in a running R. It reads these files into a private environment.

# An error comes back as a value, so that R prints nothing. Terms such as jitter(x) must not move the seed.
live_call <- function(name, arguments) {
  tryCatch(
    list(value = keeping_seed(do.call(get(paste0("live_", name)), arguments, quote = TRUE))),
    error = function(error) list(error = enc2utf8(conditionMessage(error)))
  )
}

live_frame <- function(frame) as_columns(require_frame(frame, "data"))

live_model <- function(fit, design, counts, case_value, horizon) model_of_fit(fit, design, counts, case_value, horizon)

# Python may later ask for any column, as a subgroup or for another model.
live_own <- function(model, names) {
  data <- model$data
  if (is.data.frame(data)) names <- setdiff(names(data), c("", names(data)[duplicated(names(data))]))
  list(
    model = describe_model(model),
    sample = own_sample(model, columns_named(as.character(names), data, model$size, model$rows))
  )
}

live_new <- function(model, columns, size, outcome) {
  restore <- function(column) {
    values <- replace(column$values, is.nan(column$values), NA)
    switch(column$kind,
      number = values,
      logical = as.logical(values),
      factor(values, seq_along(column$levels), as.character(column$levels))
    )
  }
  newdata <- list2DF(stats::setNames(lapply(columns, restore), vapply(columns, `[[`, "", "name")), size)
  new_sample(model, newdata, outcome = outcome)
}

live_result <- function(answer) {
  requireNamespace("ccreport", quietly = TRUE) # For its print, summary and plot methods.
  as_result(answer)
}
