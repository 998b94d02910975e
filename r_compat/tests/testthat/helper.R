# The command is another package's, so its absence is a skip, except in CI.
needs_core <- function() {
  if (!nzchar(Sys.getenv("CI"))) skip_if_not(nzchar(Sys.which(getOption("ccreport.command", "ccreport"))))
}

people <- function(size, seed) {
  withr::with_seed(seed, {
    d <- data.frame(age = runif(size, 30, 80), site = sample(c("North", "east", "\u00cele"), size, TRUE))
    d$case <- rbinom(size, 1, plogis(-3 + 0.05 * d$age))
    d$w <- ifelse(d$case == 1, 1, 10) * sample(1:2, size, TRUE)
    d
  })
}

tight <- glm.control(epsilon = 1e-14, maxit = 100)
fractions <- case_control(case_fraction = 0.8, control_fraction = 0.05)

estimate <- function(result, statistic, model = NA) {
  rows <- as.data.frame(result)
  rows$estimate[rows$statistic == statistic & rows$group == "all" & rows$model %in% model]
}

auc <- function(risk, case) {
  unname(wilcox.test(risk[case == 1], risk[case == 0], exact = FALSE)$statistic) / sum(case) / sum(1 - case)
}

# A stand-in for the command, as a shell script whose $2 is the request's folder.
local_command <- function(..., envir = parent.frame()) {
  skip_on_os("windows")
  path <- withr::local_tempfile(lines = c("#!/bin/sh", ...), .local_envir = envir)
  Sys.chmod(path, "0700")
  withr::local_options(ccreport.command = path, .local_envir = envir)
}

leftovers <- function() list.files(tempdir(), "^ccreport")
