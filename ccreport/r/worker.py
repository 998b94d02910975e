"""The program that hosts R: it reads pickled calls on stdin, and answers each on stdout.

It runs as a script and imports nothing of ccreport, so that it starts quickly.
"""

import os
import pickle
import sys
import time
from array import array
from numbers import Real
from pathlib import Path
from typing import Any


def to_r(r: Any, value: Any) -> Any:
    """A Python value as an R object, for the check and the user's own session. `r` is rpy2.rinterface."""
    match value:
        case None:
            return r.NULL
        case bool():
            return r.BoolSexpVector([value])
        case Real():
            return r.FloatSexpVector([float(value)])
        case str():
            return r.StrSexpVector([value])
        case array() | memoryview():
            return (
                r.FloatSexpVector.from_memoryview(memoryview(value)) if len(value) else r.FloatSexpVector([])
            )
        case dict():
            named = to_r(r, list(value.values()))
            named.names = r.StrSexpVector(list(value))
            return named
        case list() | tuple():
            return r.ListSexpVector([to_r(r, item) for item in value])
    return value


def read_code(r: Any, folder: Any, parent: Any) -> Any:
    """A private environment that holds the functions of a folder's R files."""
    base = r.baseenv
    code = base["new.env"](parent=parent)
    for script in sorted(map(str, folder.iterdir())):
        if script.endswith(".R"):
            base["eval"](base["parse"](script, **{"keep.source": False}), code)
    return code


class EmbeddedR:
    """R inside this process, with every conversion spelled out."""

    def __init__(self, code: Path) -> None:
        from rpy2 import rinterface
        from rpy2.rinterface_lib import embedded

        options: Any = ("ccreport", "--quiet", "--no-save", "--no-restore", "--no-site-file")
        embedded.set_initoptions(options)
        rinterface.initr(interactive=False)
        self.r: Any = rinterface
        # By default R reads each matrix once more before a product, to look for NaN.
        self.r.baseenv["options"](matprod="blas")
        self.functions = read_code(self.r, code, self.r.globalenv)

    def call(self, function: str, arguments: dict[str, Any]) -> Any:
        return self.from_r(
            self.functions.find(function)(**{k: to_r(self.r, v) for k, v in arguments.items()})
        )

    def from_r(self, value: Any) -> Any:
        """A named or empty list becomes a dict; any other list, or a vector of numbers or strings, a list."""
        if value.typeof == self.r.RTYPES.STRSXP:
            return [str(item) for item in value]
        if value.typeof != self.r.RTYPES.VECSXP:
            return [float(item) for item in self.r.baseenv["as.double"](value)]
        items = [self.from_r(item) for item in value]
        if "names" in value.list_attrs():
            return dict(zip(value.names, items, strict=True))
        return items or {}


def serve(code: Path, packages: list[str]) -> None:
    from importlib.metadata import version  # Every model imports this file, for `to_r`.

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What R prints must not land among the answers.
    os.chdir(code)  # R reads start-up files from the working folder, which may be a stranger's.

    def answer(succeeded: bool, content: object) -> None:
        pickle.dump((succeeded, content), answers)
        answers.flush()

    try:
        r = EmbeddedR(code)
        answer(True, {"R": r.call("r_version", {})[0], "rpy2": version("rpy2")})
    except Exception as error:  # A broken rpy2 raises ValueError, OSError or cffi's own error.
        answer(False, str(error).strip() or type(error).__name__)
        return
    for package in packages:
        r.call("installed_version", {"package": package})
    requests = os.fdopen(0, "rb", closefd=False)
    while requests.peek(1):
        function, arguments = pickle.load(requests)
        started = time.monotonic()
        try:
            answer(True, r.call(function, arguments))
        except Exception as error:
            answer(False, " ".join(str(error).split()))
        if time.monotonic() - started > 3:  # An idle R would keep a large study's memory.
            r.call("gc", {})


if __name__ == "__main__":
    serve(Path(sys.argv[1]), sys.argv[2:])
