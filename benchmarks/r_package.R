# Times cc_validate on a fitted glm beside the glm call itself. Needs the R package installed.
#
#   Rscript benchmarks/r_package.R [ROWS] [REPEATS]

library(ccreport)
given <- as.numeric(commandArgs(trailingOnly = TRUE))
rows <- if (length(given) > 0) given[1] else 1e6
repeats <- if (length(given) > 1) given[2] else 5

set.seed(1)
people <- as.data.frame(matrix(rnorm(rows * 20), rows))
people$case <- rbinom(rows, 1, plogis(-1 + 0.2 * rowSums(people)))

# CPU time includes that of the Python core, which is a child process.
seconds <- function(code) {
  spent <- system.time(code)
  c(wall = spent[["elapsed"]], cpu = sum(spent[c("user.self", "sys.self", "user.child", "sys.child")], na.rm = TRUE))
}

times <- replicate(repeats, {
  fitting <- seconds(fit <- glm(case ~ ., binomial, people))
  validating <- seconds(result <- cc_validate(fit, case_control(prevalence = 0.03), r_check = FALSE))
  stopifnot(max(abs(coef(result) - coef(fit))) < 1e-6)
  rbind(glm = fitting, cc_validate = validating)
})

cat(R.version.string, "with", extSoftVersion()[["BLAS"]], "\n")
cat("Median seconds of", repeats, "runs, at", format(rows, big.mark = ",", scientific = FALSE), "x 20:\n")
print(round(apply(times, 1:2, median), 2))
cat("cc_validate was the faster in", sum(times[2, "wall", ] < times[1, "wall", ]), "of", repeats, "runs.\n")
