"""Prepare this machine for `make demo` or `make test`: system packages first, then `.venv`.

Only the standard library is used, because nothing else is installed yet.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
LOCK = ROOT / "requirements.lock"
PYTHON_PACKAGE = f"python{sys.version_info.major}.{sys.version_info.minor}"


class Need(NamedTuple):
    name: str
    packages: str
    """Debian's and Ubuntu's names."""
    is_met: Callable[[], object]
    essential: bool = False


def output_of(*command: str) -> str:
    """What a command prints; empty if it is missing or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def python_runs(code: str) -> bool:
    return bool(output_of(sys.executable, "-c", f"{code}; print(1)"))


def has_library(name: str) -> bool:
    return python_runs(f"import ctypes.util; assert ctypes.util.find_library({name!r})")


def r_version() -> str:
    return output_of("Rscript", "--vanilla", "-e", "cat(format(getRversion()))")


def can_link_to_r() -> bool:
    """Debian splits the compiler and the libraries that rpy2 links to from R itself."""
    if output_of("R", "RHOME") != "/usr/lib/R" or not shutil.which("dpkg-query"):
        return bool(r_version())
    return output_of("dpkg-query", "-W", "-f=${db:Status-Status}", "r-base-dev") == "installed"


def r_package(name: str) -> Need:
    probe = f"cat(system.file(package = '{name}'))"
    return Need(f"R package {name}", f"r-cran-{name.lower()}", lambda: output_of("Rscript", "-e", probe))


DEMO_NEEDS = [
    Need("Python's venv", f"{PYTHON_PACKAGE}-venv", lambda: python_runs("import ensurepip"), essential=True),
    Need(
        "Pango, to write PDF",
        "libpango-1.0-0 libpangoft2-1.0-0",
        lambda: has_library("pangoft2-1.0"),
        essential=True,
    ),
    Need("HarfBuzz, to embed fonts", "libharfbuzz-subset0", lambda: has_library("harfbuzz-subset")),
    Need("R, and the tools to build rpy2", "r-base-core r-base-dev", can_link_to_r),
    Need(
        "Python's headers, to build rpy2",
        f"{PYTHON_PACKAGE}-dev",
        lambda: Path(sysconfig.get_path("include"), "Python.h").exists(),
    ),
    *map(r_package, ["mice", "pROC", "survey", "survival"]),
]
TESTED_R_PACKAGES = "Epi brglm2 generics haven jsonlite metafor mgcv riskRegression rms testthat tibble withr"
TEST_NEEDS = [
    *DEMO_NEEDS,
    *map(r_package, TESTED_R_PACKAGES.split()),
    Need("PLINK 2, to check scores", "plink2", lambda: shutil.which("plink2")),
    Need("Poppler, to read PDF", "poppler-utils", lambda: shutil.which("pdftotext")),
    Need("A Chinese font", "fonts-wqy-microhei fontconfig", lambda: output_of("fc-list", ":lang=zh")),
    Need("Chromium, to view HTML", "chromium chromium-driver", lambda: shutil.which("chromedriver")),
]


def say(message: str) -> None:
    print(f"==> {message}", flush=True)


def install_system_packages(needs: list[Need]) -> None:
    missing = [need for need in needs if not need.is_met()]
    if not missing:
        return
    say("Missing on this machine:" + "".join(f"\n    {need.name} ({need.packages})" for need in missing))
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if all(map(shutil.which, [*as_root, "apt-get"])):
        say(f"Installing them with {' '.join([*as_root, 'apt-get'])}.")
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        # One unreachable repository fails the update, and one unknown package a whole install.
        if not as_root or subprocess.run([*as_root, "true"]).returncode == 0:
            subprocess.run([*apt, "update"])
            for need in missing:
                say(need.name)
                install = [*apt, "install", "-y", "--no-install-recommends", *need.packages.split()]
                subprocess.run(install, stdout=subprocess.DEVNULL)
        missing = [need for need in missing if not need.is_met()]
    if missing:
        packages = " ".join(need.packages for need in missing)
        say(f"Not installed. On Debian or Ubuntu, ask an administrator to run: apt-get install {packages}")
        if any(need.essential for need in missing):
            sys.exit("Cannot go on. docs/install.md has a conda-forge route that needs no administrator.")
        say("Going on without them.")


def install_python_packages(target: str) -> None:
    r = r_version()
    stamp = VENV / f".{target}-installed"
    state = hashlib.sha256(f"{ROOT}{r}".encode() + LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes())
    if stamp.exists() and stamp.read_text() == state.hexdigest():
        return
    say(f"Installing Python packages into .venv, at the versions in {LOCK.name}.")
    if not (VENV / "bin" / "pip").exists():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    python = str(VENV / "bin" / "python")
    pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-c", LOCK.name]
    subprocess.run([*pip, "-e", ".[test]" if target == "test" else "."], cwd=ROOT, check=True)

    if r and not output_of(python, "-c", "import rpy2.rinterface as r; r.initr(); print(1)"):
        say(f"Building rpy2 for R {r}.")
        # pip's cache may hold a build for another R.
        if subprocess.run([*pip, "--force-reinstall", "--no-cache-dir", "rpy2"], cwd=ROOT).returncode:
            say("rpy2 could not be built, so the R check will not run.")
            return
    stamp.write_text(state.hexdigest())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["demo", "test"])
    target = parser.parse_args().target
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"ccreport needs Python 3.11 or later. Name one, as in: make {target} PYTHON=python3.12")
    install_system_packages(TEST_NEEDS if target == "test" else DEMO_NEEDS)
    try:
        install_python_packages(target)
    except subprocess.CalledProcessError:
        sys.exit("The Python packages could not be installed: see the message above.")


if __name__ == "__main__":
    main()
