# Rubin's rules, by mice, on the scale of a link.

pooled_by_mice <- function(estimates, std_errors, link, complete_df) {
  scale <- make.link(link)
  linked <- scale$linkfun(estimates)
  pooled <- mice::pool.scalar(linked, (std_errors / scale$mu.eta(linked))^2, n = complete_df + 1, k = 1)
  list(
    estimate = scale$linkinv(pooled$qbar), std_error = sqrt(pooled$t) * scale$mu.eta(pooled$qbar),
    missing_information = pooled$fmi
  )
}
