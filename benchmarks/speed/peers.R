# Times one of R's jobs on a CSV file, and prints its seconds and its answer as JSON.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2], colClasses = "numeric")
predictors <- setdiff(names(data), c("y", "risk"))
formula <- reformulate(c("1", predictors), "y")
for (package in c("pROC", "rms")) suppressMessages(loadNamespace(package))
roc <- function() pROC::roc(data$y, data$risk, direction = "<", levels = c(0, 1), quiet = TRUE)
set.seed(1)

job <- switch(arguments[1],
  glm = function() sqrt(diag(vcov(glm(formula, binomial, data)))),
  auc = function() as.numeric(pROC::ci.auc(roc()))[c(2, 1, 3)],
  validation = function() c(rms::val.prob(data$risk, data$y, pl = FALSE)[c("Slope", "Brier")], pROC::ci.auc(roc())[1]),
  optimism = {
    fit <- rms::lrm(formula, data, x = TRUE, y = TRUE)
    function() 0.5 + rms::validate(fit, B = 200)["Dxy", "index.corrected"] / 2
  },
  auc_bootstrap = function() as.numeric(pROC::ci.auc(roc(), method = "bootstrap", boot.n = 2000, progress = "none"))[-2],
  refits = {
    matrix <- model.matrix(formula, data)
    fit <- glm.fit(matrix, data$y, family = binomial())
    function() {
      for (draw in 1:1000) glm.fit(matrix, rbinom(nrow(matrix), 1, fit$fitted.values), family = binomial())
      coef(fit)
    }
  }
)
times <- c()
while (length(times) < 3 && sum(times) < 4) times <- c(times, sum(system.time(answer <- job())[1:2]))
cat(jsonlite::toJSON(list(seconds = min(times), answer = I(unname(answer))), digits = NA, auto_unbox = TRUE))
