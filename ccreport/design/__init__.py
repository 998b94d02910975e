"""How a sample was drawn. The user declares it once, and `resolve` turns it into arrays."""

from ccreport.design.base import NO_SINGLE_CORRECTION, Times
from ccreport.design.case_cohort import CaseCohort
from ccreport.design.case_control import CaseControl, Interval, logit_standard_error
from ccreport.design.cohort import Cohort, cohort_sampling
from ccreport.design.matched import Matched
from ccreport.design.nested import Nested
from ccreport.design.weighted import Weighted, weighted_sampling
from ccreport.errors import InputError

__all__ = [
    "NO_SINGLE_CORRECTION",
    "CaseCohort",
    "CaseControl",
    "Cohort",
    "Design",
    "Interval",
    "Matched",
    "Nested",
    "Times",
    "Weighted",
    "cohort_sampling",
    "logit_standard_error",
    "require_design",
    "weighted_sampling",
]

Design = Cohort | CaseControl | Weighted | Matched | CaseCohort | Nested
"""Every design. Each is a `BaseDesign` in a file of its own."""


def require_design(design: object) -> Design:
    if not isinstance(design, Design):
        raise InputError(
            "Say how the sample was drawn: design=Cohort(), CaseControl(case_fraction=..., "
            "control_fraction=...), CaseControl(prevalence=...), CaseControl(), Matched('set'), "
            "CaseCohort('in_subcohort'), Nested('sampled', controls=...) or Weighted('w')."
        )
    return design
