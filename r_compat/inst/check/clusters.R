# People drawn in clusters. They gain a `cluster`, and `clusters`: how many its stratum has in the whole design.

in_clusters <- function(unclustered) {
  function(design, y, keep) {
    people <- unclustered(design, y, keep)
    stratum <- as.integer(interaction(c(list(rep(1L, length(y))), lapply(design$strata, as.integer)), drop = TRUE))
    label <- as.integer(design$clusters) + as.numeric(length(y)) * stratum
    is_first <- !duplicated(label) & !is.na(label)
    people$cluster <- match(label, label[is_first])[keep]
    people$cell <- stratum[keep]
    people$clusters <- tabulate(stratum[is_first])[people$cell]
    people$population <- Inf
    people
  }
}

# This file is read before the designs that it builds on.
delayedAssign("design.clustered_cohort", scheme(in_clusters(design.cohort$people), TRUE, whole_cohort = TRUE))
delayedAssign("design.clustered_weighted", scheme(in_clusters(design.weighted$people), TRUE))

is_clustered <- function(people) !is.null(people[["cluster"]])

# Clusters less strata, among those that have someone here.
design_df <- function(people) {
  if (is_clustered(people)) length(unique(people$cluster)) - length(unique(people$cell)) else Inf
}

# Between the clusters of each stratum. Those that have nobody here have totals of 0.
cluster_covariance <- function(people, a, b) {
  totals <- function(x) rowsum(as.matrix(part(x, seq_len(nrow(people)))), people$cluster, reorder = FALSE)
  is_first <- !duplicated(people$cluster)
  stratum <- people$cell[is_first]
  size <- people$clusters[is_first]
  of_a <- totals(a)
  of_b <- if (is.null(b)) of_a else totals(b)
  crossprod(of_a * size / (size - 1), of_b) - crossprod(rowsum(of_a / (size - 1), stratum), rowsum(of_b, stratum))
}

# Scores for independent people, plus what the clusters add to their sandwich. `widen` takes null draws of z there.
with_clusters <- function(null, alone) {
  people <- null$people
  influence <- alone$projected() * null$residual
  one_by_one <- transform(people, cluster = NULL, cell = 1L, weightless = 0, cell_size = people$sample_size)
  excess <- (design_covariance(people, influence) - design_covariance(one_by_one, influence)) / tcrossprod(alone$error)
  parts <- eigen(excess, symmetric = TRUE)
  root <- t(parts$vectors) * sqrt(pmax(parts$values, 0))
  root <- sweep(root, 2, alone$error * sqrt(pmax(diag(excess), 0) / pmax(colSums(root^2), 1e-200)), "*")
  covariance <- alone$covariance + crossprod(root)
  error <- sqrt(diag(covariance))
  widen <- function(z) {
    totals <- sweep(z, 2, alone$error, "*") + matrix(rnorm(length(z)), nrow(z)) %*% root
    sweep(totals, 2, error, "/") / sqrt(rchisq(nrow(z), design_df(people)) / design_df(people))
  }
  modifyList(alone, list(z = alone$z * alone$error / error, covariance = covariance, widen = widen))
}
