# Rows that may not be one person each.

# The core decides whether a column marks stacked imputations, so any that might must reach it.
with_copy_markers <- function(columns, data, rows = NULL) {
  if (!is.data.frame(data)) {
    return(columns)
  }
  markers <- grep("^x?[._]?(imp|mi_m|mj$|mult_$)", names(data), ignore.case = TRUE, value = TRUE)
  markers <- setdiff(markers, names(columns))
  c(columns, lapply(as.list(data)[markers], take, rows))
}
