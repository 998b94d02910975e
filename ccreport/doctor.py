"""What is installed, what works, and the fix for what does not."""

import io
import platform
import shutil
import subprocess
from contextlib import redirect_stdout

from ccreport import r
from ccreport.r.installation import Diagnosis, system_fix
from ccreport.version import VERSION


def diagnose() -> list[Diagnosis]:
    """Try each thing that ccreport needs from outside Python's packages."""
    return [
        Diagnosis("ccreport", True, f"{VERSION}, on Python {platform.python_version()}", "everything"),
        *_pdf_libraries(),
        *_fonts(),
        *r.diagnose(),
    ]


def _pdf_libraries() -> list[Diagnosis]:
    try:
        with redirect_stdout(io.StringIO()):  # WeasyPrint prints its own advice.
            from weasyprint import HTML
            from weasyprint.text.ffi import harfbuzz_subset, pango
        HTML(string="ccreport").write_pdf()
    except OSError:
        fix = system_fix(debian="libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0", conda="pango")
        return [Diagnosis("Pango", False, "could not be loaded", "PDF reports", fix, required=True)]
    major, rest = divmod(pango.pango_version(), 10_000)
    return [
        Diagnosis("Pango", True, f"{major}.{rest // 100}.{rest % 100}", "PDF reports", required=True),
        _optional(
            "HarfBuzz subsetting",
            harfbuzz_subset is not None,
            "PDF files that are the same, byte for byte, on each run",
            system_fix(debian="libharfbuzz-subset0", conda="harfbuzz"),
        ),
    ]


def _fonts() -> list[Diagnosis]:
    """The report brings its own font. Scripts that it lacks come from the system's."""
    if not shutil.which("fc-list"):
        return []
    listed = subprocess.run(["fc-list", ":lang=zh"], capture_output=True).stdout
    fix = (
        "sudo apt-get install fonts-noto-cjk" if shutil.which("apt-get") else "install the Noto Sans CJK font"
    )
    return [_optional("CJK font", bool(listed), "labels in Chinese, Japanese or Korean", fix)]


def _optional(component: str, present: bool, needed_for: str, fix: str) -> Diagnosis:
    return Diagnosis(
        component, present, "installed" if present else "not found", needed_for, None if present else fix
    )
