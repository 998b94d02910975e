# Reading the data -----------------------------------------------------------------------------------------

give_up <- function(...) {
  message("Error: ", ...)
  quit(status = 2)
}

trust_rds <- "--trust-rds"

# The other arguments are one folder, or a file for each data set in order.
path_of <- function(role) {
  given <- commandArgs(trailingOnly = TRUE)
  given <- given[given != trust_rds]
  files <- vapply(data_sets, `[[`, "", "file")
  if (length(given) == 1 && dir.exists(given)) return(file.path(given, files[[role]]))
  if (length(given) == length(files)) return(given[match(role, names(files))])
  if (!length(given) && all(file.exists(files))) return(files[[role]])
  give_up("give the folder that holds the data, or these files in this order: ", toString(files))
}

tidy <- function(text) {
  for (accent in accents) text <- gsub(accent[[1]], accent[[2]], text, fixed = TRUE)
  trimws(gsub("[[:space:]\u00a0]+", " ", gsub("[\u200b\ufeff]", "", text)))
}

# With the encoding, separator and first line that ccreport used. file() also unpacks gzip, bzip2 and xz.
read_text <- function(path, declared) {
  connection <- file(path, encoding = declared$encoding)
  on.exit(close(connection))
  read.table(
    text = readLines(connection, warn = FALSE), sep = declared$separator, skip = declared$skip, header = TRUE,
    quote = "\"", comment.char = "", colClasses = "character", na.strings = character(), check.names = FALSE,
    strip.white = TRUE, fill = TRUE, row.names = NULL
  )
}

read_file <- function(path, declared) {
  if (grepl("[.](bed|pgen)$", path, ignore.case = TRUE)) {
    give_up(
      "this script does not read ", basename(path), ". For a polygenic score, give the file that 'ccreport score ",
      "GENOTYPES --model model.json -o scores.csv' writes. Otherwise give the text of 'plink2 --export A'."
    )
  }
  if (!file.exists(path)) give_up("there is no file ", path, ".")
  if (grepl("[.](xls[xmb]?|ods|parquet|pq|dta|z?sav|sas7bdat|xpt|rdata|rda)$", path, ignore.case = TRUE)) {
    give_up(
      "this script reads text and .rds files. Save ", basename(path), " as CSV, with the same column ",
      "names and with labels in place of codes, and give that file."
    )
  }
  is_rds <- grepl("[.]rds$", path, ignore.case = TRUE)
  if (is_rds && !trust_rds %in% commandArgs(trailingOnly = TRUE)) {
    give_up(
      "R can run code that is stored in an .rds file. If you trust whoever made ", basename(path), ", add ",
      trust_rds, ". Otherwise ask for a CSV copy, or use 'ccreport verify', which reads it as data alone."
    )
  }
  table <- tryCatch(
    if (is_rds) as.data.frame(readRDS(path)) else read_text(path, declared),
    condition = function(problem) give_up(basename(path), " cannot be read: ", conditionMessage(problem))
  )
  setNames(table, tidy(names(table)))
}

# A joined file is sought beside the first. Everyone in either is kept.
read_people <- function(role) {
  declared <- data_sets[[role]]
  path <- path_of(role)
  table <- read_file(path, declared)
  if (!is.null(joined <- declared$joined)) {
    other <- read_file(file.path(dirname(path), basename(joined$file)), joined)
    table <- merge(table, other, by.x = tidy(unlist(declared$on)), by.y = tidy(unlist(joined$on)), all = TRUE)
  }
  if (!is.null(declared[["copy"]])) table <- one_copy(table, declared$copy)
  columns <- tidy(unlist(declared$columns))
  if (!all(columns %in% names(table))) give_up(basename(path), " does not have the columns ", toString(columns), ".")
  lapply(table[columns], with_labels)
}

# One imputation. Stata's style mlong keeps the complete people among the original data alone.
one_copy <- function(table, copy) {
  number <- suppressWarnings(as.numeric(as.character(table[[tidy(copy$column)]])))
  wanted <- number %in% copy$number
  if (sum(wanted) < sum(number %in% 0)) {
    wanted <- wanted | number %in% 0 & table[[grep("^X?_mi_miss$", names(table))[1]]] %in% 0
  }
  cat("These numbers are of imputation ", copy$number, " alone. The pooled ones are not recomputed here.\n\n", sep = "")
  table[wanted, , drop = FALSE]
}

# A column that haven labelled, with labels in place of codes and without its declared missing values.
with_labels <- function(x) {
  if (!inherits(x, "haven_labelled") || !is.numeric(unclass(x))) return(x)
  codes <- as.vector(unclass(x))
  range <- attr(x, "na_range")
  codes[codes %in% attr(x, "na_values")] <- NA
  if (length(range)) codes[which(codes >= range[1] & codes <= range[2])] <- NA
  labels <- attr(x, "labels", exact = TRUE)
  labels <- labels[!is.na(labels) & nzchar(trimws(names(labels)))]
  shown <- trimws(names(labels))
  shared <- tolower(shown) %in% tolower(shown)[duplicated(tolower(shown))]
  shown[shared] <- sprintf("%s (%s)", shown, labels)[shared]
  ifelse(codes %in% labels, shown[match(codes, labels)], as.character(codes))
}

as_number <- function(text) {
  text <- chartr(",", ".", gsub("\u2212", "-", tolower(text)))
  suppressWarnings(ifelse(text %in% c("true", "false"), text == "true", as.numeric(text)))
}

# One column, for each row of the file: its numbers, or the `values` that its `labels` stand for.
# Among numbers, the value labels in `words` stand for their `codes`.
cells_of <- function(role, name, missing = list(), labels = NULL, values = seq_along(labels), flipped = FALSE,
                     words = list(), codes = list()) {
  text <- tidy(as.character(tables[[role]][[tidy(name)]]))
  number <- as_number(text)
  absent <- tolower(unlist(missing))
  is_missing <- is.na(text) | tolower(text) %in% absent | (!is.na(number) & number %in% as_number(absent))
  word <- match(text, tidy(as.character(words)))
  number[!is.na(word)] <- as.numeric(codes)[word[!is.na(word)]]
  is_blank <- grepl("^(|na|nan|#?n/a|<na>|null|#null!|\\\\n|[.][a-z_]?)$", tolower(text))
  if (is.null(labels)) {
    found <- if (flipped) 2 - number else number
    unknown <- is.na(number)
  } else {
    labels <- as.character(labels)
    at <- match(text, labels)
    at[is.na(at)] <- match(number, as_number(labels), incomparables = NA)[is.na(at)]
    at[is.na(at)] <- match(tolower(text), tolower(labels))[is.na(at)]
    found <- as.numeric(values)[replace(at, is_blank & !text %in% labels, NA)]
    unknown <- is.na(at)
  }
  if (any(odd <- unknown & !is_missing & !is_blank)) {
    give_up("column ", encodeString(name), " holds ", encodeString(text[odd][1]), ", which the package's data did not.")
  }
  replace(found, is_missing, NA)
}

# Each person's row in the file, and their outcome. A row may count several people.
people_of <- function(role) {
  outcome <- data_sets[[role]]$outcome
  read <- function(column) do.call(cells_of, c(list(role), column))
  count <- function(column) pmax(read(column), 0, na.rm = TRUE)
  if (is.null(outcome$cases)) {
    rows <- seq_along(tables[[role]][[1]])
    if (!is.null(outcome$counts)) rows <- rep(rows, count(outcome$counts))
    return(list(rows = rows, y = if (!is.null(outcome$y)) read(outcome$y)[rows]))
  }
  cases <- count(outcome$cases)
  counts <- rbind(cases, count(outcome$others) - outcome$others_include_cases * cases)
  list(rows = rep(c(col(counts)), counts), y = rep(2 - c(row(counts)), counts))
}

tables <- sapply(names(data_sets), read_people, simplify = FALSE)
everyone <- sapply(names(data_sets), people_of, simplify = FALSE)
outcome_in <- function(role) everyone[[role]]$y
column_in <- function(role, ..., otherwise = NA) {
  found <- cells_of(role, ...)[everyone[[role]]$rows]
  replace(found, is.na(found), otherwise)
}

# Each person's cluster as a number. Its label may identify a patient, so the script lists none.
clusters_in <- function(role, name, missing = list(), ...) {
  labels <- unique(tidy(as.character(tables[[role]][[tidy(name)]])))
  labels <- labels[!is.na(labels) & !grepl("^(|na|nan|[.])$", tolower(labels))]
  column_in(role, name, missing = missing, labels = labels)
}

# Recomputing and comparing --------------------------------------------------------------------------------

outside_opinions <- function(...) NULL  # No other package is needed.
found <- tryCatch(
  do.call(recompute, c(settings(), list(wanted = statistics))),
  error = function(error) give_up("R could not finish with these data: ", conditionMessage(error))
)

compare <- function(request, answer) {
  stated <- request$stated
  if (!is.null(answer$error)) message(request$label, ": ", answer$error)
  if (!is.null(answer$p_simulated) && !is.null(request$draws)) {
    # Two simulations of one p-value may differ by five standard errors.
    p <- (request$p_simulated + answer$p_simulated) / 2
    spread <- 1 / request$draws + 1 / answer$simulated_draws
    stated$p_simulated <- c(request$p_simulated, 5 * (sqrt(p * (1 - p) * spread) + spread))
  }
  parts <- if (is.null(answer$error)) intersect(names(stated), names(answer)) else "estimate"
  do.call(rbind, lapply(parts, function(part) {
    in_r <- if (length(answer[[part]])) as.numeric(answer[[part]]) else NA
    data.frame(
      quantity = if (part == "estimate") request$label else paste0(request$label, ", ", part),
      package = stated[[part]][[1]], R = in_r,
      agrees = isTRUE(abs(in_r - stated[[part]][[1]]) <= stated[[part]][[2]]),
      is_main = request$is_main && part %in% c("estimate", "p_value", "p_simulated")
    )
  }))
}

requests <- c(coefficients[seq_along(found$coefficients)], unlist(statistics, recursive = FALSE))
compared <- Map(compare, requests, c(unname(found$coefficients), unlist(found$statistics, recursive = FALSE)))
skipped <- c(vapply(requests[lengths(compared) == 0], `[[`, "", "label"), unlist(not_attempted))
compared <- do.call(rbind, compared)
shown <- compared[compared$is_main | !compared$agrees, ]
writeLines(paste(
  format(c("Quantity", shown$quantity)),
  formatC(c("Package", sprintf("%.8g", shown$package)), width = 15),
  formatC(c("R", sprintf("%.8g", shown$R)), width = 15),
  c(" Agrees", ifelse(shown$agrees, " yes", " NO"))
))
if (length(skipped)) writeLines(c("", strwrap(paste("Not recomputed:", paste(skipped, collapse = "; ")), 100)))
if (all(compared$agrees)) {
  cat(sprintf("\nAll %d numbers agree, of which the main ones are shown.\n", nrow(compared)))
} else {
  cat(sprintf("\n%d of %d numbers DISAGREE.\n", sum(!compared$agrees), nrow(compared)))
  quit(status = 1)
}
