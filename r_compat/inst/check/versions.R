# What this R has installed.

r_version <- function() as.character(getRversion())

# Empty if the package is missing or does not load.
installed_version <- function(package) {
  if (requireNamespace(package, quietly = TRUE)) as.character(packageVersion(package)) else character()
}
