test_that("a score is computed, and is still named after a merge", {
  skip_if_not(cc_available())
  stem <- tempfile()
  ids <- sprintf("%03d", 1:80)
  # Each byte holds 2 copies, 1, 0 and a missing call.
  writeBin(as.raw(c(0x6c, 0x1b, 0x01, rep(0x78, 20))), paste0(stem, ".bed"))
  writeLines("1 rs1 0 100 A G", paste0(stem, ".bim"))
  writeLines(paste(0, ids, 0, 0, 0, -9), paste0(stem, ".fam"))
  weights <- data.frame(rsID = "rs1", effect_allele = "G", effect_weight = 0.2)
  scores <- suppressMessages(cc_score(paste0(stem, ".bed"), weights))
  expect_equal(scores$IID, ids)
  expect_equal(as.vector(scores$score), rep(c(0, 0.2, 0.4, 0.2), 20))
  expect_true(attr(scores, "variants")$used)
  people <- merge(scores, data.frame(IID = rev(ids), case = rep(c(0, 0, 1), length.out = 80)), all = TRUE)
  result <- cc_validate(glm(case ~ score, binomial, people), cohort(), statistics = "auc", r_check = FALSE)
  expect_match(result$json, "Polygenic score weights", fixed = TRUE)
})

test_that("a score is adjusted as glm adjusts it", {
  skip_if_not(cc_available())
  result <- cc_validate(
    "age", cohort(), data = infert, outcome = "case", risk_scale = "score", adjust = ~ log(parity) + education,
    statistics = "odds_ratio_per_sd", r_check = FALSE
  )
  fit <- glm(case ~ scale(age) + log(parity) + education, binomial, infert)
  expect_equal(result$statistics$estimate[result$statistics$statistic == "odds_ratio_per_sd"], exp(coef(fit)[[2]]), tolerance = 1e-6)
})
