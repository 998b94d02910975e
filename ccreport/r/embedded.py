"""Objects in the user's own R session, through rpy2.

Only rpy2's low-level interface is used, with every conversion spelled out, so the user's converters neither
matter nor change. The R package's code is read into a private environment, so that it need not be installed
and the workspace stays as it is.
"""

import os
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from ccreport.errors import InputError
from ccreport.r.worker import read_code, to_r


def is_r_object(value: object) -> bool:
    """Without importing rpy2, which would start R."""
    return any(kind.__module__.startswith("rpy2.rinterface") for kind in type(value).__mro__)


def refuse_converted(value: object) -> None:
    if type(value).__module__.startswith("rpy2.rlike"):
        raise InputError(
            "One of rpy2's converters has turned this R object into a Python list, which has lost its class. "
            "Fetch it unconverted: rpy2.rinterface.globalenv['fit']."
        )


def call(function: str, *arguments: object) -> Any:
    """Call `live_<function>` of the R package, and return its value as an R object."""
    answer = _code()["live_call"](*(to_r(_interface(), each) for each in (function, arguments)))
    if answer.names[0] == "error":
        raise InputError(answer[0][0])
    return answer[0]


def from_r(value: Any) -> Any:
    """Lists become lists or dicts, a column's values an array, and any other vector its one value."""
    r = _interface()
    if value.typeof == r.RTYPES.NILSXP:
        return None
    if value.typeof != r.RTYPES.VECSXP:
        return value[0]
    if "ccreport_values" in value.rclass:
        return np.array(value[0].memoryview(), dtype=np.float64)
    items = [from_r(item) for item in value]
    if value.names is r.NULL:
        return items
    return {name: item for name, item in zip(value.names, items, strict=True) if item is not None}


def as_robject(value: Any) -> Any:
    """The same R object in rpy2's high-level interface, whichever converter is active."""
    import rpy2.robjects as robjects

    with robjects.default_converter.context():
        return robjects.ListVector(value)


@cache
def _interface() -> Any:
    library_path = os.environ.get("LD_LIBRARY_PATH")
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:  # A missing or broken rpy2 raises ImportError, ValueError or cffi's own error.
        raise InputError("This needs R and rpy2. `ccreport doctor` says how to install them.") from error
    finally:
        # Starting R sets its own, under which a worker process can load the wrong libpython.
        os.environ.pop("LD_LIBRARY_PATH", None)
        if library_path is not None:
            os.environ["LD_LIBRARY_PATH"] = library_path
    return rinterface


@cache
def _code() -> Any:
    return read_code(_interface(), files("ccreport_r") / "R", _interface().baseenv)
