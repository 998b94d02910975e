"""Whether R and rpy2 are usable, and the fix when they are not."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from ccreport.r import session

OUTSIDE_AUTHORITIES = {
    "pROC": "r-cran-proc",
    "mice": "r-cran-mice",
    "survey": "r-cran-survey",
    "survival": "r-cran-survival",
    "riskRegression": "r-cran-riskregression",
    "metafor": "r-cran-metafor",
}


@dataclass(frozen=True)
class Availability:
    usable: bool
    reason: str | None = None
    """Why R cannot be used, and the fix. It names no path, because it goes into the report."""
    versions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Diagnosis:
    """One line of `ccreport doctor`."""

    component: str
    works: bool
    found: str
    """The version, or what is wrong."""
    needed_for: str
    fix: str | None = None
    required: bool = False
    """Without it, a command fails. Otherwise ccreport does less, and says so."""


def system_fix(*, debian: str, conda: str) -> str:
    """The command that installs system packages where this Python runs."""
    if shutil.which("apt-get") and not Path(sys.prefix, "conda-meta").is_dir():
        return f"sudo apt-get install {debian}"
    return f"conda install -c conda-forge {conda}"


def installed_r_version() -> tuple[int, ...] | None:
    """The version of the R that rpy2 would use, or None if there is none."""
    home = os.environ.get("R_HOME")
    program = shutil.which("R", path=str(Path(home, "bin")) if home else None)
    if program is None:
        return None
    try:
        shown = subprocess.run([program, "--version"], capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return None
    number = re.search(rb"(\d+)\.(\d+)\.(\d+)", shown.stdout + shown.stderr)
    return tuple(map(int, number.groups())) if number else None


def _r_fix() -> str:
    if os.environ.get("R_HOME"):
        return "unset R_HOME, or set it to the folder that `R RHOME` prints"
    return system_fix(debian="r-base-core r-base-dev", conda="r-base")


def _rpy2_fix(r_version: tuple[int, ...] | None) -> str:
    if Path(sys.prefix, "conda-meta").is_dir() and sys.platform != "win32":  # It has no Windows build.
        return "conda install -c conda-forge rpy2"
    # rpy2 is compiled against one R, so a cached build will not do. From 3.6.6, its core needs R 4.5.
    cap = ' "rpy2-rinterface<3.6.6"' if r_version and r_version < (4, 5) else ""
    return f"python -m pip install --force-reinstall --no-cache-dir rpy2{cap}"


def availability() -> Availability:
    """Start R if possible. This never raises, prints or imports rpy2 into the caller's process."""
    problem = "rpy2 is not installed"
    if find_spec("rpy2"):
        try:
            return Availability(True, versions=session.versions())
        except (session.RError, OSError):
            problem = "rpy2 is installed but could not start R (`ccreport doctor` shows the error)"
    r_version = installed_r_version()
    if r_version is None:
        return Availability(False, f"R was not found. To fix: {_r_fix()}; then {_rpy2_fix(None)}")
    return Availability(False, f"{problem}. To fix: {_rpy2_fix(r_version)}")


def diagnose() -> list[Diagnosis]:
    """R, rpy2 and the R packages that serve as outside authorities."""
    purpose = "the R check"
    try:
        if not find_spec("rpy2"):
            raise session.RError("not installed")
        versions = session.versions()
    except (session.RError, OSError) as error:
        r_version = installed_r_version()
        return [
            Diagnosis("R", True, ".".join(map(str, r_version)), purpose)
            if r_version
            else Diagnosis("R", False, "not found", purpose, _r_fix()),
            Diagnosis("rpy2", False, str(error), purpose, _rpy2_fix(r_version)),
        ]
    found = [Diagnosis(name, True, version, purpose) for name, version in versions.items()]
    for package, debian in OUTSIDE_AUTHORITIES.items():
        version = session.call("installed_version", package=package)
        fix = None if version else system_fix(debian=debian, conda=f"r-{package.lower()}")
        purpose = "an outside authority in the R check"
        found.append(
            Diagnosis(package, bool(version), version[0] if version else "not installed", purpose, fix)
        )
    return found
