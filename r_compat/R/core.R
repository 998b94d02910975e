# Running the Python core. A request is a folder that holds JSON, and the columns as raw doubles.

core_command <- function() {
  chosen <- getOption("ccreport.command")
  if (!is.null(chosen) && !is_string(chosen)) {
    failure("ccreport_core_error", "The option ccreport.command must be the path of the ccreport command.")
  }
  found <- unname(Sys.which(path.expand(if (is.null(chosen)) "ccreport" else chosen)))
  if (!nzchar(found)) {
    failure(
      "ccreport_core_error",
      if (is.null(chosen)) "The ccreport command is not on PATH" else paste("There is no command", quoted(chosen)),
      ". Install the Python package ccreport, then put its command on PATH or name it: ",
      "options(ccreport.command = \"/path/to/bin/ccreport\")."
    )
  }
  found
}

cc_available <- function() {
  tryCatch(is.list(call_core("hello", list())), ccreport_error = function(error) FALSE)
}

call_core <- function(verb, request) {
  force(request)
  command <- core_command()
  folder <- tempfile("ccreport")
  on.exit(unlink(folder, recursive = TRUE, force = TRUE, expand = FALSE))
  if (!dir.create(folder, mode = "0700")) failure("ccreport_core_error", "Cannot create ", quoted(folder), ".")
  remove_if_killed(folder)
  inside <- function(name) file.path(folder, name)
  write_request(c(list(version = getNamespaceVersion("ccreport")[[1L]], verb = verb), request), inside)
  status <- with_variables(
    core_variables(folder),
    suppressWarnings(system2(command, c("r-request", shQuote(folder)), stdout = inside("log"), stderr = inside("log")))
  )
  said <- readLines(inside("log"), warn = FALSE)
  # R ignores Ctrl-C while it waits. A shell that died of it gives 2, as does a command that reports an error.
  if (status == 130L || (status == 2L && !any(startsWith(said, "Error")))) {
    stop(structure(list(message = "Interrupted.", call = NULL), class = c("interrupt", "condition")))
  }
  if (!file.exists(inside("answer.json"))) {
    failure(
      "ccreport_core_error", "The command ", quoted(command), " gave no answer (exit status ", status, "). If it is ",
      "not version ", getNamespaceVersion("ccreport"), " of ccreport, run `ccreport install-r` and restart R. ",
      "Otherwise run `ccreport doctor`. It said:\n",
      paste(utils::tail(said, 8L), collapse = "\n")
    )
  }
  answer <- jsonlite::read_json(inside("answer.json"))
  if (!is.null(answer[["error"]])) failure(answer[["class"]], answer[["error"]])
  if (file.exists(inside("answer.bin"))) {
    answer$numbers <- readBin(inside("answer.bin"), "double", file.size(inside("answer.bin")) / 8)
  }
  if (file.exists(inside("answer.csv"))) {
    answer$table <- utils::read.csv(inside("answer.csv"), colClasses = "character", encoding = "UTF-8")
  }
  answer
}

# R runs no on.exit() when it is terminated, so a shell watches over the people's data for as long as they exist.
remove_if_killed <- function(folder) {
  if (.Platform$OS.type != "unix") return(invisible())
  watch <- 'trap "" HUP INT TERM; while [ -d "$0" ]; do kill -0 "$1" || rm -rf -- "$0"; sleep 1; done'
  system2("/bin/sh", shQuote(c("-c", watch, folder, Sys.getpid())), stdout = FALSE, stderr = FALSE, wait = FALSE)
}

write_request <- function(request, inside) {
  connection <- file(inside("columns.bin"), "wb")
  on.exit(close(connection))
  written <- 0
  store <- function(part) {
    if (inherits(part, "ccreport_values")) {
      writeBin(part[[1L]], connection)
      written <<- written + length(part[[1L]])
      list(start = written - length(part[[1L]]), stop = written)
    } else if (is.list(part)) {
      lapply(without_nulls(part), store)
    } else if (is.numeric(part) && all(is.finite(part))) {
      # 17 digits carry a double exactly, and jsonlite may stop at 15.
      digits <- paste(sprintf("%.17g", as.double(part)), collapse = ",")
      structure(if (length(part) == 1L) digits else paste0("[", digits, "]"), class = "json")
    } else if (is.atomic(part)) {
      if (is.factor(part)) as.character(part) else as.vector(part)
    } else {
      refuse("An argument is of class ", quoted(class(part)[1L]), ", where numbers or names are needed.")
    }
  }
  # NA goes as text, which the core refuses, and not as a default.
  text <- jsonlite::toJSON(store(request), auto_unbox = TRUE, json_verbatim = TRUE, na = "string")
  writeLines(enc2utf8(text), inside("request.json"), useBytes = TRUE)
}

# The core's R check may start another R, and its Python has libraries of its own. Neither may inherit this R's.
core_variables <- function(folder) {
  own <- grep("^R_", names(Sys.getenv()), value = TRUE)
  variables <- stats::setNames(rep(NA_character_, length(own)), own)
  for (name in c("LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH")) variables[name] <- users_library_path(name)
  path <- paste(Sys.getenv("PATH"), R.home("bin"), sep = .Platform$path.sep)
  # The core's products are too small to share among threads, which only wait on each other on a busy machine.
  c(variables, PATH = path, TMPDIR = folder, OPENBLAS_NUM_THREADS = Sys.getenv("OPENBLAS_NUM_THREADS", "1"))
}

# A search path without the folders that R's start-up script put in it.
users_library_path <- function(name) {
  folders <- strsplit(Sys.getenv(name), ":", fixed = TRUE)[[1L]]
  script <- file.path(paste0(R.home("etc"), Sys.getenv("R_ARCH")), "ldpaths")
  if (length(folders) && file.exists(script)) {
    show <- sprintf("unset %s; . \"$0\"; echo \"$%s\"", name, name)
    added <- system2("/bin/sh", shQuote(c("-c", show, script)), stdout = TRUE)
    folders <- setdiff(folders, unlist(strsplit(added, ":", fixed = TRUE)))
  }
  if (length(folders)) paste(folders, collapse = ":") else NA_character_
}

with_variables <- function(variables, code) {
  set <- function(values) {
    Sys.unsetenv(names(values)[is.na(values)])
    do.call(Sys.setenv, as.list(values[!is.na(values)]))
  }
  before <- Sys.getenv(names(variables), unset = NA, names = TRUE)
  on.exit(set(before))
  set(variables)
  code
}
