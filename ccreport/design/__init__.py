"""How a sample was drawn. The user declares it once, and `resolve` turns it into arrays."""

from ccreport.design.base import NO_SINGLE_CORRECTION
from ccreport.design.case_control import CaseControl, Interval, logit_standard_error
from ccreport.design.cohort import Cohort, cohort_sampling
from ccreport.design.matched import Matched
from ccreport.design.weighted import Weighted, weighted_sampling
from ccreport.errors import InputError

__all__ = [
    "NO_SINGLE_CORRECTION",
    "CaseControl",
    "Cohort",
    "Design",
    "Interval",
    "Matched",
    "Weighted",
    "cohort_sampling",
    "logit_standard_error",
    "require_design",
    "weighted_sampling",
]

Design = Cohort | CaseControl | Weighted | Matched
"""Every design. Each is a `BaseDesign` in a file of its own."""


def require_design(design: object) -> Design:
    if not isinstance(design, Design):
        raise InputError(
            "Say how the sample was drawn: design=Cohort(), CaseControl(case_fraction=..., "
            "control_fraction=...), CaseControl(prevalence=...), CaseControl(), Matched('set') "
            "or Weighted('w')."
        )
    return design
