# Python names a kind of design, outcome or family, and R looks up `<what>.<name>`. Every file of this folder
# is read, so a new kind is a new file that defines its name. Without one, the check says that it did not run.
case_of <- function(what, name) {
  found <- get0(paste0(what, ".", name), environment(case_of), inherits = FALSE)
  if (is.null(found)) stop("R does not recompute the ", what, " '", name, "'", call. = FALSE)
  found
}

# An outcome is a function from a study to each person's 0, 1 or NA. Counts arrive as one row for each person.
outcome.YesNo <- outcome.CaseCounts <- function(study) study$y
