"""A private R session, in a process of its own.

R cannot be restarted or shared between threads, and loading a package changes its options. In its own
process, the check can neither disturb the user's R session nor be misled by it, and a crash of R costs
only the check. The process is started when first wanted, and ends when this one does.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cached_property
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, cast


class RError(RuntimeError):
    """R could not start, or could not finish a call. The message is R's or rpy2's."""


_SETTINGS = {
    # No profile may redefine what the check calls. R_TESTS is left behind by `R CMD check`.
    "R_PROFILE_USER": os.devnull,
    "R_DEFAULT_PACKAGES": "stats,utils,methods",
    "R_TESTS": "",
    # The check's loops are over blocks of people, too few turns to repay compiling them.
    "R_ENABLE_JIT": "0",
    # From its small default heap, R spends a third of its time on collecting garbage.
    "R_NSIZE": "3M",
    "R_VSIZE": "128M",
    "R_GC_MEM_GROW": "2",
    # glibc would hand each long vector back to the system, and fault the next one in page by page.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # A block is too small to share among threads.
    "OPENBLAS_NUM_THREADS": "1",
}


class _Worker:
    def __init__(self, environment: dict[str, str], *packages: str) -> None:
        script = Path(__file__).with_name("worker.py")
        code = files("ccreport_r") / "inst" / "check"
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(script), str(code), *packages],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | _SETTINGS,
            cwd=script.parent,  # R obeys a .Renviron where it starts, which must not be anyone's folder.
            start_new_session=True,  # Ctrl-C is for the caller, which ends the worker if it must.
        )
        self._requests = cast(IO[bytes], self.process.stdin)
        self._answers = cast(IO[bytes], self.process.stdout)
        self.owner = os.getpid()
        atexit.register(self.stop)

    @cached_property
    def versions(self) -> dict[str, str]:
        """The worker's first words, once R has started."""
        try:
            return dict(self.exchange(None))
        except RError:
            self.stop()
            raise

    def is_ready(self) -> bool:
        return self.owner == os.getpid() and self.process.poll() is None

    def exchange(self, request: tuple[str, dict[str, Any]] | None) -> Any:
        try:
            if request:
                pickle.dump(request, self._requests)
                self._requests.flush()
            succeeded, content = pickle.load(self._answers)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.stop()
            raise RError(f"R stopped unexpectedly, with exit status {self.process.returncode}") from error
        except BaseException:  # After an interrupt, the next caller would get this call's answer.
            self.process.kill()
            self.stop()
            raise
        if not succeeded:
            raise RError(content)
        return content

    def stop(self) -> None:
        """Close the worker's input, on which R removes its temporary folder and ends."""
        if self.owner != os.getpid():
            return
        for pipe in (self._requests, self._answers):
            with suppress(OSError):
                pipe.close()
        try:
            self.process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


_lock = threading.Lock()
_worker: _Worker | None = None


def _without_parent_r(environment: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environment.items()
        if not name.startswith("R_") and not name.endswith("LIBRARY_PATH")
    }


def _launched(*packages: str) -> _Worker:
    global _worker
    if _worker is None or not _worker.is_ready():
        _worker = _Worker(dict(os.environ), *packages)
    return _worker


def _greeted() -> tuple[_Worker, dict[str, str]]:
    global _worker
    try:
        worker = _launched()
        return worker, worker.versions
    except RError:
        if "R_SESSION_TMPDIR" not in os.environ:
            raise
        # R started this Python, and may not be the R that rpy2 was built for.
        _worker = _Worker(_without_parent_r(dict(os.environ)))
        return _worker, _worker.versions


def start(*packages: str) -> None:
    """Let R start, and load these, while other work goes on. Its first use reports any failure."""
    if find_spec("rpy2"):
        with _lock, suppress(OSError):
            _launched(*packages)


def versions() -> dict[str, str]:
    """The versions of R and rpy2. Raises `RError` if R does not start."""
    with _lock:
        return dict(_greeted()[1])


def call(function: str, /, **arguments: Any) -> Any:
    """Call a function of `r_compat/inst/check`.

    Arguments are None, booleans, numbers, strings, `array("d")`, and lists or dicts of these.
    """
    with _lock:
        return _greeted()[0].exchange((function, arguments))
