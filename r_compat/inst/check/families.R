# Each family as a function from coefficients to the log-odds `eta` of some rows, and their derivative `slope`.

# R evaluates each of the two only if it is used.
eta_and_slope <- function(eta, slope) environment()

linear <- function(x, offset = 0) {
  force(x)
  force(offset)
  structure(is_linear = TRUE, function(b, rows = NULL) {
    x <- part(x, rows)
    eta_and_slope(drop(x %*% b) + part(offset, rows), x)
  })
}

family_of <- function(name, columns, frequencies) {
  if (name == "multiplicative" && !length(columns$genotyped)) return(linear(columns$x, columns$offset))
  chosen <- case_of("family", name)
  f <- as.numeric(frequencies[columns$variant])
  function(b, rows = NULL) {
    chosen(b, part(columns$x, rows), part(columns$offset, rows), part(columns$absent, rows), f, columns)
  }
}

# The matrix with a dosage for each missing call.
filled <- function(x, genotyped, absent, dosage) {
  x[, genotyped] <- x[, genotyped] + absent * in_each_row(dosage, nrow(x))
  x
}

# Each takes the matrix and offset of some rows, which of their calls are `absent`, and the allele frequencies.
family.probit <- function(b, x, offset, ...) {
  liability <- drop(x %*% b) + offset
  above <- pnorm(liability, log.p = TRUE)
  below <- pnorm(liability, log.p = TRUE, lower.tail = FALSE)
  eta_and_slope(above - below, x * exp(dnorm(liability, log = TRUE) - above - below))
}

family.additive <- function(b, x, offset, absent, f, columns) {
  x <- filled(x, columns$genotyped, absent, 2 * f)
  outside <- seq_len(columns$intercepts)
  odds <- 1 + drop(x %*% replace(b, outside, 0))
  odds[odds <= 0] <- NA
  intercepts <- x[, outside, drop = FALSE]
  eta_and_slope(
    drop(intercepts %*% b[outside]) + log(odds) + offset, cbind(intercepts, x[, -outside, drop = FALSE] / odds)
  )
}

family.multiplicative <- function(b, x, offset, absent, f, columns) {
  g <- columns$genotyped
  mean_ratio <- 1 - f + f * exp(b[g])
  eta_and_slope(
    drop(x %*% b + absent %*% (2 * log(mean_ratio))) + offset, filled(x, g, absent, 2 * f * exp(b[g]) / mean_ratio)
  )
}

# A family of `size` coefficients, plus an offset and further linear terms.
extended <- function(family, size, offset, further = NULL) {
  force(offset)
  force(further)
  structure(is_linear = attr(family, "is_linear"), function(b, rows = NULL) {
    at <- family(b[seq_len(size)], rows)
    if (!length(further)) return(eta_and_slope(at$eta + part(offset, rows), at$slope))
    further <- part(further, rows)
    eta_and_slope(at$eta + part(offset, rows) + drop(further %*% b[-seq_len(size)]), cbind(at$slope, further))
  })
}

log_odds_of <- function(family, b, rows) unlist(lapply(in_blocks(rows), function(block) family(b, block)$eta))
