"""Everything that has to do with R: its objects in, results out, and the check. Only this uses rpy2."""

from typing import TYPE_CHECKING

from ccreport.r.installation import Availability, Diagnosis, availability, diagnose
from ccreport.r.session import start

if TYPE_CHECKING:
    from ccreport.result import CrossCheck, Findings
    from ccreport.validation import Analysis

__all__ = ["Availability", "Diagnosis", "availability", "cross_check", "diagnose", "start"]


def cross_check(analysis: "Analysis", findings: "Findings") -> "CrossCheck":
    """Whether R, given the same raw inputs, finds what `findings` holds. See docs/cross-check.md."""
    from ccreport.r.check.recomputation import run  # Asking whether R is there should not wait for pandas.

    if analysis.imputed is not None:
        from ccreport.r.check.imputations import run_imputed

        return run_imputed(analysis.imputed, findings)
    return run(analysis, findings)
