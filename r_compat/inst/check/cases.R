# Python names a kind of design, outcome, family or baseline, and R looks up `<what>.<name>`. Every file here
# is read, so a new kind is a new file that defines its name. Without one, the check says that it did not run.
case_of <- function(what, name) {
  found <- get0(paste0(what, ".", name), environment(case_of), inherits = FALSE)
  if (is.null(found)) stop("R does not recompute the ", what, " '", name, "'", call. = FALSE)
  found
}

# An outcome is a function from a study to `y`, each person's 0, 1 or NA, and whatever else it adds to the study.
# Counts arrive as one row for each person.
outcome.YesNo <- outcome.CaseCounts <- function(study) study["y"]

# A baseline owns the last `size` coefficients, with which it turns the family's log-odds into the model's.
baseline.Intercept <- baseline.NoBaseline <- list(size = 0, log_odds = function(eta, ...) eta)
baseline.RecalibrationLine <- list(size = 2, log_odds = function(eta, b, ...) b[1] + b[2] * eta)
baseline.BaselineSurvival <- list(size = 0, log_odds = function(eta, b, saved) {
  qlogis(log(saved$cox$survival) * exp(eta - saved$cox$mean), lower.tail = FALSE, log.p = TRUE)
})
baseline.RecalibratedSurvival <- list(size = 2, log_odds = function(eta, b, saved) {
  b[1] + b[2] * baseline.BaselineSurvival$log_odds(eta, NULL, saved)
})
