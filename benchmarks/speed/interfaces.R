# Times R code on a file of columns, and prints its seconds and its answer as JSON.
given <- as.list(commandArgs(trailingOnly = TRUE))
names(given) <- c("library", "command", "file", "setup", "code", "answer")
library(ccreport, lib.loc = given$library)
library(splines)
Surv <- function(...) survival::Surv(...)
options(ccreport.command = given$command)
set.seed(1)

layout <- jsonlite::fromJSON(sub("bin$", "json", given$file))
connection <- file(given$file, "rb")
people <- list2DF(sapply(layout$names, simplify = FALSE, function(name) {
  values <- readBin(connection, "double", layout$rows)
  if (is.null(layout$levels[[name]])) values else factor(values, labels = layout$levels[[name]])
}))
close(connection)

run <- function(code) eval(str2expression(code), globalenv())
invisible(run(given$setup))
times <- c()
# All but the third, the elapsed time, are CPU seconds: R's own and its children's.
while (length(times) < 3 && sum(times) < 1.5) times <- c(times, sum(system.time(found <- run(given$code))[-3]))
cat(jsonlite::toJSON(list(seconds = min(times), answer = I(c(unname(run(given$answer)), numeric()))), digits = NA, auto_unbox = TRUE))
