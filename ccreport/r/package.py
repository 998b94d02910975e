"""Installing the R package that ships inside the Python one. This needs R, but not rpy2."""

import json
import os
import shutil
import subprocess
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory

from ccreport.errors import InputError
from ccreport.r.installation import system_fix

_NO_JSONLITE = 3
# Paths arrive as arguments, never as code.
_INSTALL = f"""
given <- commandArgs(trailingOnly = TRUE)
library <- if (length(given) > 1) given[2] else .libPaths()[1]
if (length(given) == 1 && file.access(library, 2) != 0) {{
  library <- path.expand(strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1])
}}
if (!length(find.package("jsonlite", c(library, .libPaths()), quiet = TRUE))) quit(status = {_NO_JSONLITE})
dir.create(library, showWarnings = FALSE, recursive = TRUE)
status <- tools::Rcmd(c("INSTALL", shQuote(paste0("--library=", library)), shQuote(given[1])))
cat("\\n", normalizePath(library), sep = "")
quit(status = min(status, 1))
"""


def install(library: Path | None, rscript: Path | None) -> str:
    """Returns the library that it went into."""
    program = shutil.which(rscript or "Rscript")
    if program is None:
        raise InputError(
            f"There is no program {str(rscript)!r}. Give the path of Rscript."
            if rscript
            else "R was not found. Name its Rscript with --rscript, or install it: "
            + system_fix(debian="r-base-core r-cran-jsonlite", conda="r-base r-jsonlite")
        )
    with as_file(files("ccreport_r") / "DESCRIPTION") as description, TemporaryDirectory() as folder:
        source, script = Path(folder, "ccreport"), Path(folder, "install.R")
        shutil.copytree(description.parent, source, ignore=shutil.ignore_patterns("__*"))
        script.write_text(_INSTALL, "utf-8")
        places = [source, *([library.expanduser().absolute()] if library else [])]
        done = subprocess.run(
            [Path(program).absolute(), script, *places],
            cwd=folder,  # R reads start-up files from the working folder.
            env={name: value for name, value in os.environ.items() if name not in ("R_HOME", "R_TESTS")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode == _NO_JSONLITE:
        raise InputError(
            "The R package needs jsonlite. In R, run install.packages('jsonlite'), then try again."
        )
    if done.returncode:
        said = " ".join(done.stderr.splitlines()[-4:])
        raise InputError(f"R could not install the package: {said} To use another library, give --library.")
    return done.stdout.rpartition("\n")[2]


def r_string(text: str) -> str:
    """Text in R's quotes, whose escapes include JSON's."""
    return json.dumps(text, ensure_ascii=False)
