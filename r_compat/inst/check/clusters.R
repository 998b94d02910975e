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
