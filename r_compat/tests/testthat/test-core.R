run <- function() cc_validate(c(0.1, 0.2), cohort(), outcome = 0:1)

test_that("a missing command gives the fix", {
  withr::local_options(ccreport.command = NULL)
  withr::local_envvar(PATH = paste(dirname(Sys.which("which"))))
  skip_if(nzchar(Sys.which("ccreport")))
  expect_error(run(), "options(ccreport.command", fixed = TRUE, class = "ccreport_core_error")
  expect_false(cc_available())
})

test_that("a command of another version gives the fix", {
  needs_core()
  local_command(
    "sed 's/\"version\":\"[^\"]*\"/\"version\":\"0.0.1\"/' \"$2/request.json\" > \"$2/older\"",
    "mv \"$2/older\" \"$2/request.json\"", paste(shQuote(core_command()), "\"$@\"")
  )
  expect_error(run(), "version 0.0.1.*ccreport install-r", class = "ccreport_core_error")
})

test_that("a command that fails is quoted, and its data are removed", {
  local_command("echo 'Error: No such command' >&2", "exit 2")
  expect_error(run(), "ccreport install-r.*No such command", class = "ccreport_core_error")
  expect_length(leftovers(), 0)
})

test_that("an interrupt removes the data", {
  local_command("exit 130")
  expect_identical(tryCatch(run(), interrupt = conditionMessage), "Interrupted.")
  expect_length(leftovers(), 0)
})

test_that("the data are private, and the child has none of this R's environment", {
  seen <- withr::local_tempfile()
  local_command(paste("(ls -ld \"$2\"; env) >", shQuote(seen)))
  withr::local_envvar(LD_LIBRARY_PATH = paste0(Sys.getenv("LD_LIBRARY_PATH"), ":/opt/my libraries"))
  before <- Sys.getenv()
  expect_error(run(), class = "ccreport_core_error")
  expect_identical(Sys.getenv(), before)
  lines <- readLines(seen)
  expect_match(lines[1], "^drwx------")
  expect_false(any(startsWith(lines, "R_")))
  skip_on_os("mac")
  libraries <- grep("^LD_LIBRARY_PATH=", lines, value = TRUE)
  expect_match(libraries, "/opt/my libraries", fixed = TRUE)
  expect_false(grepl(R.home(), libraries, fixed = TRUE))
})
