"""The `ccreport` program, which `python -m ccreport` also runs."""

import atexit
import gc
import io
import os
import sys

from ccreport.cli import main
from ccreport.cli.failures import unwind_on_signals


def run() -> None:
    # A small job would spend a sixth of its time on searching the libraries' objects for garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    unwind_on_signals()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives redirected output a code page, which lacks most characters.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
            atexit.register(_discard_if_unwritable, stream)
    # A pattern such as 'snp*' names columns, and click would expand it to files.
    main(prog_name="ccreport", windows_expand_args=False)


def _discard_if_unwritable(stream: io.TextIOWrapper) -> None:
    """Python's own last flush would fail again, and replace the exit status with 120."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


if __name__ == "__main__":
    run()
