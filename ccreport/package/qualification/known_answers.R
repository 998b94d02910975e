# Regenerates known_answers.json, against which `ccreport qualify` checks an installation:
#   Rscript ccreport/package/qualification/known_answers.R
# It calls no code of ccreport's. samples.py builds the same samples, and each check names its reference.
# In a checkout, fixtures/reference/make_reference.R runs this, and reuses its functions for the tests.
suppressPackageStartupMessages({
  library(pROC)
  library(survey)
  library(rms)
  library(brglm2)
  library(splines)
  library(survival)
})
if (!exists("here")) here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
set.seed(1)

# Samples ------------------------------------------------------------------------------------------------

everyone <- with(read.csv(file.path(here, "..", "..", "data", "nwtco.csv")), data.frame(
  seqno, y = rel, trial = study, unfavourable = histol - 1, local = instit - 1, stage, age = age / 12,
  late = as.numeric(stage > 2), years = edrel / 365.25,
  g1 = ifelse(seqno %% 11 == 0, NA, pmin(stage - 1, 2)),
  g2 = ifelse(seqno %% 7 == 0, NA, histol + instit - 2)
))
everyone <- within(everyone, {
  risk <- plogis(-3.1 + 1.7213 * unfavourable + 0.2517 * stage + 0.0793 * age)
  rival <- plogis(-2.6 + 1.4319 * local + 0.1187 * age)
  w <- ifelse(y == 1 | local == 1, 1, 5)
  lp <- qlogis(risk)
})
cohort <- subset(everyone, trial == 4)
sampled <- subset(cohort, ifelse(y == 1, seqno %% 5 != 0, seqno %% 4 == 0))
weighted <- subset(cohort, w == 1 | seqno %% 5 == 0)
fractions <- c(case = 0.8, control = 0.25)
prevalence <- 0.13
threshold <- 0.2
model <- y ~ unfavourable + stage + age

# Helpers ------------------------------------------------------------------------------------------------

answers <- list()
known <- function(value, tolerance = NULL) c(list(values = I(unname(c(value)))), tolerance = tolerance)
record <- function(check, ...) {
  answers[[check]] <<- lapply(c(...), function(each) if (is.list(each)) each else known(each))
}
# Monte Carlo error of a share, from draws on both sides. Four standard errors.
simulated <- function(share, ...) known(share, 4 * sqrt(share * (1 - share) * sum(1 / c(...))))
tight <- glm.control(epsilon = 1e-14, maxit = 200)
# Restarted, because glm's standard errors are those of the step before its last.
converged <- function(formula, data, family = binomial(), start = NULL) {
  first <- suppressWarnings(glm(formula, family, data, start = start, control = tight))
  suppressWarnings(glm(formula, family, data, start = coef(first), control = tight))
}
table_of <- function(fit) list(coefficients = coef(fit), `standard errors` = sqrt(diag(vcov(fit))))
with_error <- function(found) c(coef(found), SE(found))
solve_for <- function(f) uniroot(f, c(-10, 10), tol = 1e-14)$root
by_prevalence <- function(y) ifelse(y == 1, prevalence / sum(y), (1 - prevalence) / sum(1 - y))

# Models -------------------------------------------------------------------------------------------------

fit <- converged(model, cohort)
record("logistic", table_of(fit), list(
  `odds ratio limits` = exp(confint.default(fit))[-1, ], `log p-values` = log(summary(fit)$coefficients[, 4])
))
record("formulas", list(
  splines = coef(converged(y ~ ns(age, df = 3) + bs(stage + age, df = 4), cohort)),
  `factors and interactions` = coef(converged(y ~ factor(stage) * unfavourable + poly(age, 2), cohort)),
  `transformations and offsets` = coef(converged(
    y ~ log(age + 1) + I(stage^2) + cut(age, c(-1, 2, 5, 99)) + offset(unfavourable), cohort
  ))
))
counted <- aggregate(cbind(cases = y, controls = 1 - y) ~ unfavourable + stage, cohort, sum)
record("counts", table_of(converged(cbind(cases, controls) ~ unfavourable + stage, counted)))
record("probit", table_of(converged(model, cohort, binomial("probit"))))
odds <- structure(class = "link-glm", list(
  linkfun = function(p) p / (1 - p), linkinv = function(o) o / (1 + o), mu.eta = function(o) (1 + o)^-2,
  valideta = function(o) all(o > 0), name = "odds"
))
linear <- coef(converged(y ~ unfavourable + late, cohort, binomial(odds), c(0.1, 0.1, 0.1)))
record("additive", list(coefficients = c(log(linear[1]), linear[-1] / linear[1])))
record("firth", list(coefficients = coef(glm(
  model, binomial, head(cohort, 80), method = "brglmFit", type = "AS_mean", epsilon = 1e-12, maxit = 500
))))
record("cohorts", list(
  homogeneous = coef(converged(y ~ factor(trial) + unfavourable, everyone)),
  heterogeneous = coef(converged(y ~ factor(trial) + factor(trial):unfavourable, everyone))
))
stratified <- svydesign(~1, strata = ~ interaction(y, local), weights = ~w, data = weighted)
survey_fit <- function(formula, design) {
  first <- svyglm(formula, design, family = quasibinomial(), control = tight)
  do.call(svyglm, list(formula, design, family = quasibinomial(), control = tight, start = coef(first)))
}
record("weighted_fit", table_of(survey_fit(model, stratified)))

calls <- as.matrix(cohort[c("g1", "g2")])
frequency <- colMeans(calls[cohort$y == 0, ], na.rm = TRUE) / 2
gaps <- rowSums(is.na(calls))
deviance_of <- function(b) {
  effects <- sapply(1:2, function(j) {
    ifelse(is.na(calls[, j]), 2 * log(1 - frequency[j] + frequency[j] * exp(b[1 + j])), b[1 + j] * calls[, j])
  })
  -sum(dbinom(cohort$y, 1, plogis(b[1] + rowSums(effects) + b[4] * (gaps > 0) + b[5] * gaps), log = TRUE))
}
best <- optim(rep(0, 5), deviance_of, method = "BFGS")$par
for (step in 1:4) best <- best - solve(numDeriv::hessian(deviance_of, best), numDeriv::grad(deviance_of, best))
record("genotypes", list(
  `effects, everyone` = best[2:3], `effects, complete cases` = coef(converged(y ~ g1 + g2, cohort))[-1]
))

# Risk by age: made-up rates for each year from 50, and the states well, ill and dead ---------------------------

by_age <- local({
  effects <- coef(glm(y ~ unfavourable + stage, binomial, cohort, control = glm.control(epsilon = 1e-14)))[-1]
  relative <- exp(drop(as.matrix(cohort[names(effects)]) %*% effects))
  disease_free <- exp(-cumsum(rep(c(300, 500, 900), c(5, 5, 10)) / 1e5))
  cumulative <- sapply(disease_free, function(free) {
    uniroot(function(total) mean(exp(-total * relative)) - free, c(0, 1), tol = 1e-15)$root
  })
  hazard <- diff(c(0, cumulative))
  death <- rep(c(400, 700, 1500), c(5, 5, 10)) / 1e5
  function(x, from, to) {
    years <- lapply(1:20, function(year) {
      ill <- exp(sum(x * effects)) * hazard[year]
      lived <- max(0, min(to, 50 + year) - max(from, 49 + year))
      as.matrix(Matrix::expm(lived * rbind(c(-ill - death[year], ill, death[year]), 0, 0)))
    })
    Reduce(`%*%`, years)[1, 2]
  }
})
record("risk_by_age", list(
  `over 10 years` = c(by_age(c(0, 1), 50, 60), by_age(c(1, 4), 53.5, 63.5)),
  `to 70` = c(by_age(c(0, 1), 50, 70), by_age(c(1, 4), 53.5, 70))
))

# Matched sets: each case takes the next three controls. `merged` joins those sets in threes ------------------

in_sets <- within(cohort, {
  set <- ifelse(y == 1, cumsum(y) - 1, (cumsum(1 - y) - 1) %/% 3)
  merged <- set %/% 3
})
in_sets <- subset(in_sets, set < sum(y))
conditional <- function(formula, ...) clogit(formula, in_sets, control = coxph.control(eps = 1e-12, toler.chol = 1e-14, ...))
record("conditional_fit", unlist(recursive = FALSE, list(
  `one case` = table_of(conditional(y ~ unfavourable + stage + age + strata(set))),
  `several cases` = table_of(conditional(y ~ unfavourable + stage + age + strata(merged)))
)))
line <- conditional(y ~ lp + strata(set))
in_sets$direction <- with(in_sets, {
  p <- fitted(converged(y ~ offset(lp), in_sets))
  (1 - 2 * p) / (p * (1 - p))
})
record("within_sets", list(
  auc = concordance(y ~ lp + strata(set), in_sets)$concordance,
  slope = c(coef(line), sqrt(vcov(line))),
  `Windmeijer's z squared` = conditional(y ~ direction + offset(lp) + strata(merged))$score
))

# Risk by three years. `ending` calls every fourth relapse a competing event -------------------------------

followed <- within(cohort, {
  ending <- y * (1 + (seqno %% 4 == 0))
  by_stage <- stage / 20
})
incidence <- function(formula) summary(survfit(formula, followed), times = 3)
pooled <- incidence(Surv(years, factor(ending)) ~ 1)
Hist <- prodlim::Hist
scored <- riskRegression::Score(list(followed$risk), Hist(years, ending) ~ 1, followed, times = 3, cause = 1, null.model = FALSE)
# The three packages differ in such factors as n / (n - 1).
with_near_error <- function(name, value, error) setNames(list(value, known(error, error / 100)), paste0(name, c("", ", standard error")))
record(
  "pooled_censoring", with_near_error("event_rate", pooled$pstate[, 2], pooled$std.err[, 2]),
  with(scored$AUC$score, with_near_error("auc", AUC, se)), with(scored$Brier$score, with_near_error("brier", Brier, se))
)
record("censoring_within_risk", list(
  `event rate` = weighted.mean(incidence(Surv(years, factor(ending)) ~ stage)$pstate[, 2], table(followed$stage))
))
redistributed <- rttright(Surv(years, y) ~ 1, followed, times = 3)
record("fit_at_a_horizon", list(coefficients = coef(glm(
  (y & years <= 3) ~ unfavourable + stage + age, quasibinomial, followed, weights = redistributed, control = tight
))))
# Rounded coefficients, as a paper gives them. The baseline is survfit's for a score of 1.
rounded <- coxph(Surv(years, y) ~ stage + age, followed, init = c(0.25, 0.08), iter.max = 0)
survival_of <- function(stage, age) c(summary(survfit(rounded, data.frame(stage, age)), times = 3)$surv)
stopifnot(abs(survival_of(4, 0) - 0.842186225062) < 1e-11) # What the check is given.
record("cox_risks", list(risks = 1 - survival_of(1:3, c(1, 5, 12))))

# Samples from a cohort: the study's own subcohort, and a nested sample on the scale of age ------------------

whole <- with(nwtco, cbind(everyone, sub = in.subcohort, days = edrel, entry = 30 * age, exit = 30 * age + edrel))
rate_at_three_years <- function(people, weight) {
  1 - summary(survfit(Surv(days, y) ~ 1, people, weights = weight), times = 1095.5)$surv
}
two_phase <- twophase(
  list(~seqno, ~seqno), strata = list(NULL, ~ interaction(y, local)), subset = ~ I(sub | y == 1), data = whole,
  method = "approx"
)
two_phase_fit <- svyglm(model, two_phase, family = quasibinomial(), control = tight)
errors <- lapply(SE(two_phase_fit), function(error) known(error, 0.01 * error))
record("case_cohort", c(
  list(coefficients = coef(two_phase_fit)), setNames(errors, paste("standard error of", names(errors))),
  list(`event rate` = rate_at_three_years(subset(whole, sub | y == 1), weights(two_phase)))
))
in_study <- subset(whole, y == 1 | seqno %% 4 == 0 & entry < 3000 & days > 365)
risk_sets <- lapply(split(whole, whole$trial), function(trial) survfit(Surv(entry, exit, y) ~ 1, trial))
chance <- mapply(in_study$entry, in_study$exit, risk_sets[as.character(in_study$trial)], FUN = function(entry, exit, sets) {
  1 - prod((pmax(1 - 2 / (sets$n.risk - 1), 0)^sets$n.event)[sets$time > entry & sets$time <= exit])
})
record("nested", list(`event rate` = rate_at_three_years(in_study, ifelse(in_study$y == 1, 1, 1 / chance))))

# Population risks ---------------------------------------------------------------------------------------

sampled$shift <- log(fractions[["case"]] / fractions[["control"]])
gapped <- within(sampled, age[y == 0 & seqno %% 3 == 0] <- NA)
gapped$shift <- gapped$shift - log(mean(!is.na(gapped$age[gapped$y == 0])))
corrected <- function(data) coef(converged(update(model, ~ . + offset(shift)), data))
record("fractions", list(
  `population coefficients` = corrected(sampled),
  `with rows dropped` = corrected(gapped),
  `with fractions by stratum` = corrected(within(weighted, shift <- ifelse(local == 1, 0, log(5))))
))
sample_fit <- converged(model, sampled)
calibrated <- function(lp, weights) {
  coef(sample_fit)[1] + solve_for(function(a) weighted.mean(plogis(a + lp), weights) - prevalence)
}
record("prevalence", list(
  `on the reweighted sample` = calibrated(predict(sample_fit), by_prevalence(sampled$y)),
  `on a weighted population` = calibrated(predict(sample_fit, weighted), weighted$w)
))
record("worked_correction", list(`risk at sampled odds of 4` = 0.5))
record("worked_risks", list(
  `risk at log-odds -5.5` = known(0.004, 0.0005), `risk at log-odds -2.1` = known(0.11, 0.005),
  `risks at ages 24 and 16` = known(c(0.82, 0.97), 0.005),
  `ratio and difference` = known(c(0.85, -0.15), 0.01)
))
profiles <- data.frame(unfavourable = c(1, 0), stage = 3, age = 4)
link <- predict(fit, profiles, se.fit = TRUE)
limits <- plogis(link$fit + outer(link$se.fit, qnorm(c(0.5, 0.025, 0.975))))
record("prediction", list(`risks and limits` = limits, `after saving and loading` = limits,
  `from statsmodels` = limits))
shifted <- predict(sample_fit, profiles, se.fit = TRUE)
drawn <- c(sum(sampled$y), sum(1 - sampled$y))
spread <- sqrt(shifted$se.fit^2 - sum(1 / drawn) + sum(fractions / drawn))
record("population_intervals", list(
  `risks and limits` = plogis(shifted$fit - sampled$shift[1] + outer(spread, qnorm(c(0.5, 0.025, 0.975))))
))
names(fit$coefficients)[1] <- "a"
b <- structure(coef(fit), var = vcov(fit), class = "svystat", statistic = "coefficient")
risk_at <- function(u) bquote(1 / (1 + exp(-(a + .(u) * unfavourable + 3 * stage + 4 * age))))
logged <- with_error(svycontrast(b, bquote(log(.(risk_at(1)) / .(risk_at(0))))))
difference <- with_error(svycontrast(b, bquote(.(risk_at(1)) - .(risk_at(0)))))
wald <- function(found) found[1] + qnorm(c(0.5, 0.025, 0.975)) * found[2]
fit <- converged(model, cohort)
averaged <- function(...) mean(predict(fit, transform(cohort, ...), type = "response"))
record("contrasts", list(
  `risk ratio and limits` = exp(wald(logged)), `risk difference and limits` = wald(difference),
  `risk curve, averaged` = c(averaged(age = 1), averaged(age = 8))
))
record("recalibration", list(
  `risks, intercept refitted` = head(fitted(converged(y ~ offset(lp), cohort)), 3),
  `risks, slope refitted` = head(fitted(converged(y ~ lp, cohort)), 3)
))

# Performance --------------------------------------------------------------------------------------------

curve <- function(risk, y = cohort$y) roc(y, risk, direction = "<", quiet = TRUE)
record("description", list(n = nrow(sampled), cases = sum(sampled$y), population_intercept = corrected(sampled)[1]))
record("auc", list(`AUC and standard error` = c(auc(curve(cohort$risk)), sqrt(var(curve(cohort$risk)))),
  `DeLong limits` = ci.auc(curve(cohort$risk))[c(1, 3)]))
# A 2.5% point from B normal draws has a standard error of 2.67 SD / sqrt(B).
record("auc_bootstrap", list(`percentile limits` = known(
  ci.auc(curve(cohort$risk), method = "bootstrap", boot.n = 10000, progress = "none")[c(1, 3)],
  4 * 2.67 * sqrt(var(curve(cohort$risk))) * sqrt(1 / 10000 + 1 / 10000)
)))
paired <- roc.test(curve(cohort$risk), curve(cohort$rival))
record("auc_difference", list(`difference and p-value` = c(-diff(paired$estimate), paired$p.value)))
validated <- val.prob(cohort$risk, cohort$y, pl = FALSE)
record("cohort_measures", list(
  brier = validated[["Brier"]], calibration_slope = validated[["Slope"]],
  calibration_intercept = validated[["Intercept"]], spiegelhalter = validated[["S:z"]]
))

performance <- function(design) {
  design <- update(design,
    flagged = as.numeric(risk >= threshold), squared = (y - risk)^2,
    loss = -dbinom(y, 1, risk, log = TRUE), gain = (y - threshold) / (1 - threshold)
  )
  mean_of <- function(expression) with_error(svymean(eval(bquote(~ I(.(substitute(expression))))), design))
  ratio <- function(above, below) with_error(svyratio(above, below, design))
  cells <- svymean(~ y + flagged + caught, update(design, caught = y * flagged))
  line <- survey_fit(y ~ lp, design)
  list(
    mean_risk = mean_of(risk), observed_expected = ratio(~y, ~risk),
    calibration_in_the_large = with_error(survey_fit(y ~ offset(lp), design)),
    calibration_intercept = with_error(line)[c(1, 3)], calibration_slope = with_error(line)[c(2, 4)],
    brier = mean_of(squared), log_loss = mean_of(loss),
    scaled_brier = with_error(svycontrast(svymean(~ squared + y, design), quote(1 - squared / (y * (1 - y))))),
    sensitivity = ratio(~ I(y * flagged), ~y), specificity = ratio(~ I((1 - y) * (1 - flagged)), ~ I(1 - y)),
    positive_predictive_value = ratio(~ I(y * flagged), ~flagged),
    negative_predictive_value = ratio(~ I((1 - y) * (1 - flagged)), ~ I(1 - flagged)),
    positive_likelihood_ratio = with_error(svycontrast(cells, quote(caught / y / ((flagged - caught) / (1 - y))))),
    negative_likelihood_ratio = with_error(
      svycontrast(cells, quote((1 - caught / y) / (1 - (flagged - caught) / (1 - y))))
    ),
    share_flagged = mean_of(flagged), net_benefit = mean_of(flagged * gain)
  )
}
sampled$w <- by_prevalence(sampled$y)
record("prevalence_measures", performance(svydesign(~1, strata = ~y, weights = ~w, data = sampled)))
record("other_prevalences", list(`O/E` = sapply(c(0.05, 0.2), function(rate) {
  with(sampled, rate / (rate * mean(risk[y == 1]) + (1 - rate) * mean(risk[y == 0])))
})))
logit_error <- diff(qlogis(c(0.1, 0.16))) / (2 * qnorm(0.975))
squared_error <- svyby(~ I((y - risk)^2), ~y, svydesign(~1, weights = ~w, data = sampled), svymean)
exact <- performance(svydesign(~1, strata = ~y, weights = ~w, data = sampled))$brier
record("uncertain_prevalence", list(brier = c(
  exact[1], sqrt(exact[2]^2 + (diff(coef(squared_error)) * prevalence * (1 - prevalence) * logit_error)^2)
)))
matched <- within(sampled, {
  rate <- ifelse(late == 1, 0.2, 0.1)
  w <- ifelse(late == 1, 0.3, 0.7) * ifelse(y == 1, rate, 1 - rate) / ave(y, y, late, FUN = length)
})
record("matched_measures", performance(svydesign(~1, strata = ~ interaction(y, late), weights = ~w, data = matched)))
unstratified <- svydesign(~1, weights = ~w, data = weighted)
record("weighted_measures", performance(unstratified), list(event_rate = with_error(svymean(~y, unstratified))))
rate <- svyciprop(~y, unstratified, method = "beta")
record("intervals", list(
  `event rate, Korn-Graubard` = confint(rate),
  `O/E, log scale` = exp(confint(svycontrast(svymean(~ y + risk, unstratified), quote(log(y / risk)))))
))
surveyed <- transform(weighted, region = seqno %% 8, psu = seqno %/% 8 %% 3, clinic = seqno %/% 50, one = 1)
in_clusters <- list(
  survey = svydesign(~psu, strata = ~region, weights = ~w, data = surveyed, nest = TRUE),
  cohort = svydesign(~clinic, weights = ~one, data = surveyed)
)
record("clustered_measures", performance(in_clusters$survey))
record("clustered_intervals", unlist(recursive = FALSE, lapply(in_clusters, function(design) {
  fit <- survey_fit(y ~ unfavourable + stage + age, design)
  list(
    `standard errors` = SE(fit), `upper limits` = confint(fit, ddf = degf(design))[, 2],
    `event rate` = confint(svyciprop(~y, design, method = "beta"))
  )
})))
sampled$w <- 1 / ifelse(sampled$y == 1, fractions[["case"]], fractions[["control"]])
inflated <- svydesign(~1, strata = ~y, weights = ~w, data = sampled)
sizes <- tapply(sampled$w, sampled$y, sum)
record("fraction_measures", lapply(performance(inflated), `[`, 1), list(
  event_rate = sizes[["1"]] / sum(sizes),
  `standard error of the event rate` = sqrt(prod(sizes) / sum(sizes)^3)
))
record("weighted_auc", list(
  `under weights` = with(weighted, auc(rep(y, w), rep(risk, w), direction = "<", quiet = TRUE)),
  `with no prevalence` = with(sampled, auc(y, risk, direction = "<", quiet = TRUE))
))
record("sample_scale", list(observed_expected = coef(svyratio(~y, ~ I(plogis(lp - shift)), inflated))))
by_stage <- svyby(~y, ~late, stratified, svyratio, denominator = ~risk)
# survey's factor n / (n - 1) counts a whole stratum, and ccreport's its members in the subgroup. That moves a
# standard error by less than 1 / (2 (m - 1)) of itself, for the fewest such members m.
fewest <- min(with(weighted, table(y, local, late)))
record("subgroups", list(
  `O/E` = coef(by_stage), `standard errors` = known(SE(by_stage), min(SE(by_stage)) / (2 * (fewest - 1)))
))
benefit <- function(risk, y) (risk >= threshold) * (y - threshold) / (1 - threshold)
differences <- function(design) list(
  brier_difference = with_error(svymean(~ I((y - risk)^2 - (y - rival)^2), design)),
  net_benefit_difference = with_error(svymean(~ I(benefit(risk, y) - benefit(rival, y)), design))
)
reclassified <- update(stratified, more_flagged = (risk >= threshold) - (rival >= threshold))
record("differences", differences(stratified), list(
  sensitivity_difference = with_error(svyratio(~ I(y * more_flagged), ~y, reclassified)),
  specificity_difference = with_error(svyratio(~ I((y - 1) * more_flagged), ~ I(1 - y), reclassified))
))
tails <- list()
for (side in c("bottom", "top")) for (percent in c(1, 5, 10)) {
  signed <- update(stratified, signed = if (side == "top") -risk else risk)
  edge <- coef(svyquantile(~signed, signed, percent / 100, qrule = "math", ci = FALSE))
  tails[[sprintf("observed_expected_%s_%d", side, percent)]] <-
    with_error(svyratio(~y, ~risk, subset(signed, signed <= edge)))
}
twice <- 2 * coef(svymean(~risk, stratified))
record("tails", tails, list(high_risk_share = with_error(svymean(~ I(as.numeric(risk >= twice)), stratified))))
knots <- quantile(cohort$lp, c(0.05, 0.35, 0.65, 0.95))
error <- abs(fitted(converged(y ~ rcspline.eval(lp, knots, inclx = TRUE), cohort)) - cohort$risk)
record("curve_errors", list(
  ici = mean(error), e50 = quantile(error, 0.5, type = 1), e90 = quantile(error, 0.9, type = 1), emax = max(error)
))
small <- head(cohort, 400)
runs <- replicate(20, validate(lrm(model, small, x = TRUE, y = TRUE), B = 200)[c("Dxy", "B", "Slope"), 5])
runs[1, ] <- (runs[1, ] + 1) / 2
optimism <- function(row) known(mean(runs[row, ]), 4 * sd(runs[row, ]) * sqrt(200 / 4000 + 200 / 4000))
record("optimism", list(
  auc_corrected = optimism(1), brier_corrected = optimism(2), calibration_slope_corrected = optimism(3)
))

# Tests of fit: each direction's z is that of R's score test for adding it to the model ---------------------

rao <- function(null, added) {
  data <- null$data
  data$added <- added
  larger <- suppressWarnings(glm(update(formula(null), ~ . + added), binomial, data))
  anova(null, larger, test = "Rao")[2, c("Rao", "Pr(>Chi)")]
}
squared <- function(null) (1 - 2 * fitted(null)) / (fitted(null) * (1 - fitted(null)))
regions <- function(null, size = 5) {
  eta <- round(qlogis(fitted(null)), 10)
  pairs <- expand.grid(low = (1:size - 1) / (2 * size), high = (1:size - 1) / (2 * size))[-1, ]
  squared(null) * mapply(function(low, high) {
    (low > 0 & eta <= quantile(eta, low)) | (high > 0 & eta >= quantile(eta, 1 - high))
  }, pairs$low, pairs$high)
}
hinges <- function(eta) {
  do.call(cbind, lapply(c(0.01, 0.025, 0.05, 0.1, 0.25, 0.5), function(share) {
    low <- pmax(quantile(eta, share) - eta, 0)
    high <- pmax(eta - quantile(eta, 1 - share), 0)
    cbind(low, high, low + high, if (share < 0.5) high - low)
  }))
}
largest <- function(null, directions) sqrt(max(apply(directions, 2, function(each) rao(null, each)[[1]])))
grouped <- function(null, lost) {
  p <- round(fitted(null), 12)
  group <- cut(p, unique(quantile(p, 0:10 / 10)), include.lowest = TRUE)
  cells <- function(x) rowsum(cbind(x, 1 - x), group)
  statistic <- sum((cells(null$y) - cells(p))^2 / cells(p))
  c(statistic, pchisq(statistic, nlevels(group) - lost, lower.tail = FALSE))
}
level_refitted <- converged(y ~ offset(lp), sampled)
eta <- predict(sample_fit)
record("hosmer_lemeshow", list(
  `fitted here` = grouped(sample_fit, 2), `fixed risks, case-control` = grouped(level_refitted, 1),
  `fixed risks, cohort` = grouped(converged(y ~ 0 + offset(lp), cohort), 0)
))
windmeijer <- unlist(rao(sample_fit, squared(sample_fit)))
stukel <- unlist(rao(sample_fit, eta^2 * cbind(eta > 0, eta < 0)))
record("score_tests", list(`Windmeijer, squared` = windmeijer, Stukel = stukel))
observed <- largest(sample_fit, regions(sample_fit))
record("tail_max", list(
  `fitted here` = observed, `fine grid` = largest(sample_fit, regions(sample_fit, 10)),
  `fixed risks` = largest(level_refitted, regions(level_refitted))
))
record("tail_hinge", list(`fitted here` = largest(sample_fit, hinges(eta))))
# Under weights, as docs/methods.md defines the tests: survey refits the intercept and totals the scores.
typical <- function(among) {
  own <- weighted[among, ]
  line <- predict(lm(log(w) ~ lp, own), data.frame(lp = pmin(pmax(weighted$lp, min(own$lp)), max(own$lp))))
  ratio <- own$w / exp(line[among])
  starts <- sort(own$lp)[(c(0, 5, 15, 35, 65, 85, 95) * nrow(own)) %/% 100 + 1]
  band <- cut(own$lp, unique(c(starts, Inf)), right = FALSE)
  level <- tapply(ratio, band, function(each) log(mean(c(each, rep(mean(ratio), 3)))))
  bent <- line + approx(tapply(own$lp, band, mean), level, weighted$lp, rule = 2)$y
  pmin(pmax(exp(bent), min(own$w)), max(own$w))
}
m1 <- typical(weighted$y == 1)
m0 <- typical(weighted$y == 0)
weighted$r <- weighted$w / ifelse(weighted$y == 1, m1, m0)
weighted$bend <- log(m0 / m1)
on_scale <- svydesign(~1, weights = ~r, data = weighted)
null <- survey_fit(y ~ offset(lp + bend), on_scale)
nearby <- function(outcome) {
  own <- weighted[weighted$y == outcome, ]
  own <- own[order(own$lp), ]
  t(sapply(weighted$lp, function(at) {
    first <- min(max((sum(own$lp < at) + sum(own$lp <= at)) %/% 2 - 75, 0), nrow(own) - 150) + 1
    colMeans(outer(own$r[own$lp >= own$lp[first] & own$lp <= own$lp[first + 149]], 1:4, "^"))
  }))
}
weighted_z <- function(directions, cases = nearby(1), controls = nearby(0)) {
  p <- c(fitted(null))
  left <- as.matrix(lm.wfit(model.matrix(null), directions, weighted$r * p * (1 - p))$residuals)
  drawn <- (p / cases[, 1]) / (p / cases[, 1] + (1 - p) / controls[, 1])
  moment <- function(k) drawn * (1 - p)^k * cases[, k] + (1 - drawn) * p^k * controls[, k]
  modelled <- colSums(left^2 * moment(2))
  events <- modelled^2 / colSums(left^4 * (moment(4) - moment(2)^2))
  share <- 0.3 + 0.7 * events / (events + 20)
  variance <- share * colSums((left * weighted$r * (weighted$y - p))^2) + (1 - share) * modelled
  effective <- min(tapply(weighted$r, weighted$y, function(r) sum(r)^2 / sum(r^2)))
  coef(svytotal(left * (weighted$y - p), on_scale)) / sqrt(variance * (1 + 5 / effective))
}
plain <- list(fitted.values = plogis(weighted$lp + coef(null) + mean(weighted$bend)))
tenths <- cut(weighted$lp, unique(quantile(weighted$lp, 0:10 / 10)), include.lowest = TRUE)
record("weighted_tests", list(
  windmeijer = weighted_z(squared(plain)), tail_max = max(abs(weighted_z(regions(plain)))),
  hosmer_lemeshow = sum(weighted_z(model.matrix(~ 0 + droplevels(tenths)))^2)
))
standardised <- function(null) {
  variance <- fitted(null) * (1 - fitted(null))
  left <- lm.wfit(model.matrix(null), regions(null), variance)$residuals
  sweep(left, 2, sqrt(colSums(variance * left^2)), "/")
}
p <- fitted(sample_fit)
scores <- standardised(sample_fit)
maximum <- function(scores, residuals) apply(abs(crossprod(scores, residuals)), 2, max)
exceeding <- function(maxima) mean(maxima >= observed)
outcomes <- function(draws) matrix(rbinom(length(p) * draws, 1, p), length(p))
normal <- mvtnorm::rmvnorm(2e5, sigma = crossprod(scores * sqrt(p * (1 - p))))
refitted <- apply(outcomes(4000), 2, function(drawn) {
  refit <- glm(model, binomial, transform(sampled, y = drawn))
  maximum(standardised(refit), drawn - fitted(refit))
})
record("p_values", list(
  asymptotic = simulated(exceeding(apply(abs(normal), 1, max)), 2e5, 49999),
  simulated = simulated(exceeding(maximum(scores, outcomes(50000) - p)), 50000, 49999),
  bootstrap = simulated(exceeding(refitted), 4000, 999)
))
hosmer <- grouped(sample_fit, 2)[2]
record("holm", list(`adjusted p-values` = p.adjust(c(hosmer, windmeijer[2], stukel[2]), "holm")))
record("cbrm_table", list(`Hosmer-Lemeshow p-value` = hosmer, tail_max = observed))
# Table 2 of the paper, for 10 SNPs and 20,000 people, taken to be from 1,000 runs.
record("power", list(hosmer_lemeshow = simulated(0.28, 1000, 400), tail_max = simulated(0.47, 1000, 400)))
formats <- c("CSV", "CSV with decimal commas", "Parquet", "Stata", "SPSS", "SAS transport")
record("files", sapply(formats, function(format) coef(fit), simplify = FALSE))
record("scoring_file", list(auc = with(
  na.omit(cohort), auc(y, 0.31 * g1 + 0.87 * g2, direction = "<", quiet = TRUE)
)))

# Centres, made up by rule so that they differ.
centres <- sapply(split(weighted, with(weighted, pmin(seqno %% 6 + y * late, 5))), function(people) {
  own <- svydesign(~1, weights = ~w, data = people)
  ratio <- svyratio(~y, ~risk, own)
  line <- survey_fit(y ~ lp, own)
  unname(c(log(coef(ratio)), SE(ratio) / coef(ratio), coef(line)[2], SE(line)[2]))
})
by_metafor <- function(each, back) {
  fit <- metafor::rma(each[1, ], sei = each[2, ], test = "knha", control = list(threshold = 1e-12, maxiter = 1000))
  range <- fit$beta[1] + c(-1, 1) * qt(0.975, fit$k - 2) * sqrt(fit$se^2 + fit$tau2)
  c(back(c(fit$beta, fit$ci.lb, fit$ci.ub, range)), sqrt(fit$tau2), fit$I2 / 100, fit$QE)
}
centre_aucs <- sapply(split(cohort, with(cohort, pmin(seqno %% 6 + y * late, 5))), function(people) {
  own <- curve(people$risk, people$y)
  c(qlogis(c(auc(own))), sqrt(var(own)) / dlogis(qlogis(c(auc(own)))))
})
record("over_centres", list(
  auc = by_metafor(centre_aucs, plogis),
  observed_expected = by_metafor(centres[1:2, ], exp),
  calibration_slope = known(by_metafor(centres[3:4, ], identity), 1e-6)
))

pointed <- transform(sampled, points = 3 * unfavourable + stage)
points_sd <- sqrt(cov.wt(pointed["points"], by_prevalence(pointed$y), method = "ML")$cov[1] / (1 - 1 / nrow(pointed)))
with_points <- converged(y ~ points + age, pointed)
age_alone <- converged(y ~ age, pointed)
areas <- lapply(list(pointed$points, fitted(age_alone), fitted(with_points)), function(score) {
  roc(pointed$y, score, direction = "<", quiet = TRUE)
})
at_four <- coords(areas[[1]], 3.5, ret = c("sensitivity", "specificity"))
gained <- roc.test(areas[[3]], areas[[2]])
# Lee, Goddard, Wray and Visscher, Genetic Epidemiology 36:214 (2012), for an ascertained sample.
liability_r2 <- function(formula, K = prevalence, P = mean(pointed$y)) {
  observed <- summary(lm(formula, pointed))$r.squared
  cut_off <- qnorm(K, lower.tail = FALSE)
  mean_of_cases <- dnorm(cut_off) / K
  C <- K * (1 - K) / dnorm(cut_off)^2 * K * (1 - K) / (P * (1 - P))
  theta <- mean_of_cases * (P - K) / (1 - K) * (mean_of_cases * (P - K) / (1 - K) - cut_off)
  observed * C / (1 + observed * theta * C)
}
record("liability", list(
  alone = liability_r2(y ~ points), `added to age` = liability_r2(y ~ points + age) - liability_r2(y ~ age)
))
record("marker", list(
  `gain in AUC and standard error` = -diff(gained$estimate) / c(1, gained$statistic),
  `odds ratio per SD` = exp(points_sd * c(coef(with_points)[2], confint.default(with_points)[2, ])),
  `likelihood-ratio test` = anova(age_alone, with_points)$Deviance[2],
  AUCs = sapply(areas, auc),
  `likelihood ratios` = with(at_four, c(sensitivity / (1 - specificity), (1 - sensitivity) / specificity))
))

# Age as a score. Equal ages share their middle percentile in the population.
percentiles <- c(0, 1, 5, 10, 20, 40, 60, 80, 90, 95, 99, 100)
banded <- within(everyone, {
  share <- by_prevalence(y)
  middle <- sapply(age, function(own) sum(share[age < own]) + sum(share[age == own]) / 2)
  band <- relevel(cut(100 * middle, percentiles, paste0(head(percentiles, -1), "_", percentiles[-1]), right = FALSE), "40_60")
})
by_band <- converged(y ~ band + unfavourable, banded)
band_ratios <- exp(cbind(coef(by_band), confint.default(by_band)))
record("percentiles", sapply(levels(banded$band)[-1], function(band) band_ratios[paste0("band", band), ], simplify = FALSE))

# plink2 prints six digits.
plink2_scores <- function(dosages, ...) {
  files <- paste0(stem <- tempfile(), c(".vcf", ".txt", ".sscore"))
  variants <- seq_len(nrow(dosages))
  calls <- ifelse(is.na(dosages), "./.:.", paste0(c("0/0", "0/1", "1/1")[floor(dosages) + 1], ":", dosages))
  names <- c("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", paste0("p", seq_len(ncol(dosages))))
  lines <- rbind(names, cbind(1, variants, paste0("rs", variants), "G", "A", ".", ".", ".", "GT:DS", calls))
  header <- c("##fileformat=VCFv4.2", '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">')
  writeLines(c(header, apply(lines, 1, paste, collapse = "\t")), files[1])
  writeLines(paste(paste0("rs", variants), ifelse(variants %% 2, "A", "G"), (variants - 4) / 8), files[2])
  arguments <- c("--vcf", files[1], ..., "--score", files[2], "cols=scoresums", "--bad-freqs", "--out", stem)
  stopifnot(system2("plink2", c(arguments, "--memory 640"), stdout = FALSE) == 0)
  read.delim(files[3])$SCORE1_SUM
}
quarters <- outer(1:9, 1:13, function(variant, person) (variant * person + person^2 + variant^2) %% 11)
dosages <- ifelse(quarters > 8, NA, quarters / 4)
record("polygenic_scores", list(
  calls = known(plink2_scores(dosages), 5e-6), dosages = known(plink2_scores(dosages, "dosage=DS"), 5e-6)
))

# Imputations ----------------------------------------------------------------------------------------------

# Made-up copies, in which a third of the children take another child's age.
copies <- lapply(1:3, function(copy) transform(cohort, age = ifelse(seqno %% 3 == 0, c(tail(age, -copy), head(age, copy)), age)))
fits <- lapply(copies, converged, formula = model)
pooled <- mice::pool(fits)$pooled
aucs <- vapply(copies, function(copy) {
  curve <- roc(copy$y, round(copy$unfavourable + copy$age / 8, 10), direction = "<", quiet = TRUE)
  c(auc(curve), var(curve))
}, numeric(2))
record("pooled_over_imputations", list(
  coefficients = pooled$estimate, `standard errors` = sqrt(pooled$t),
  AUC = with(mice::pool.scalar(aucs[1, ], aucs[2, ]), c(qbar, sqrt(t)))
))

packages <- c("pROC", "survey", "rms", "Hmisc", "brglm2", "mvtnorm", "survival", "riskRegression", "metafor", "mice")
versions <- c(list(R = format(getRversion())), sapply(packages, packageDescription, fields = "Version"))
jsonlite::write_json(
  list(versions = versions, answers = answers), file.path(here, "known_answers.json"),
  auto_unbox = TRUE, digits = I(12), pretty = TRUE
)
