"""A validation of each imputed copy of the data, pooled."""
