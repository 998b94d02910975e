# The result's curves in base graphics, so that R's devices, layouts and annotations apply.

plot.ccreport_result <- function(x, which = c("calibration", "tails", "roc", "decision"), ...) {
  which <- match.arg(which)
  needs <- c(calibration = "groups", tails = "tails", roc = "roc", decision = "decision")[[which]]
  if (!NROW(x$curves[[needs]])) {
    refuse(
      "This result has no ", which, " plot. Curves are left out when `statistics` is given, and all but the ",
      "ROC curve need a design that gives absolute risks."
    )
  }
  # The user's own graphical arguments win.
  frame <- function(...) do.call(graphics::plot, utils::modifyList(list(x = NA, type = "n", ...), chosen))
  chosen <- list(...)
  switch(which,
    calibration = plot_calibration(x$curves$groups, x$curves$calibration, frame),
    tails = plot_tails(x$curves$tails, frame),
    roc = {
      frame(xlim = 0:1, ylim = 0:1, xlab = "1 - specificity", ylab = "Sensitivity")
      graphics::abline(0, 1, col = "grey60", lty = 3)
      labelled_lines(x$curves$roc, "bottomright")
    },
    decision = {
      curves <- x$curves$decision
      top <- max(curves$y, na.rm = TRUE)
      frame(xlim = range(curves$x), ylim = c(-0.1 * top, top), xlab = "Risk threshold", ylab = "Net benefit")
      graphics::abline(h = 0, col = "grey60", lty = 3)
      labelled_lines(curves, "topright")
    }
  )
  invisible(x)
}

plot_calibration <- function(groups, smooth, frame) {
  limits <- c(0, max(groups$expected, groups$observed, groups$observed_upper, na.rm = TRUE))
  frame(xlim = limits, ylim = limits, xlab = "Predicted risk", ylab = "Observed rate in the population")
  if (nrow(band <- smooth[stats::complete.cases(smooth), ])) {
    graphics::polygon(c(band$x, rev(band$x)), c(band$lower, rev(band$upper)), col = "grey90", border = NA)
  }
  graphics::abline(0, 1, col = "grey40", lty = 3)
  graphics::lines(smooth$x, smooth$y, lwd = 2)
  graphics::segments(groups$expected, groups$observed_lower, y1 = groups$observed_upper)
  graphics::points(groups$expected, groups$observed, pch = 21, bg = "white")
  graphics::box()
}

plot_tails <- function(tails, frame) {
  at <- seq_len(nrow(tails))
  # A tail with no cases can have an upper limit in the hundreds, which would flatten the others.
  top <- max(2, tails$ratio, tails$ratio_upper[tails$cases > 0], na.rm = TRUE)
  frame(xlim = range(at) + c(-0.5, 0.5), ylim = c(0, top), xaxt = "n", xlab = "", ylab = "Observed / expected")
  graphics::axis(1, at, sub(" ", "\n", tails$label), padj = 0.5)
  graphics::abline(h = 1, col = "grey40", lty = 3)
  graphics::segments(at, tails$ratio_lower, y1 = tails$ratio_upper)
  graphics::points(at, tails$ratio, pch = 21, bg = "white")
}

labelled_lines <- function(curves, corner) {
  labels <- unique(curves$label)
  for (index in seq_along(labels)) {
    line <- curves[curves$label == labels[index], ]
    graphics::lines(line$x, line$y, lty = index, lwd = 2)
  }
  if (length(labels) > 1L) graphics::legend(corner, labels, lty = seq_along(labels), lwd = 2, bty = "n")
}
