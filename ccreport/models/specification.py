"""What the user asked to be fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from ccreport.data.counts import Counts, require_counts
from ccreport.design import Design
from ccreport.errors import InputError, did_you_mean, quoted, require_flags, require_name
from ccreport.formula import Formula
from ccreport.models.families import Family
from ccreport.outcomes import CaseValue, CensoredValue
from ccreport.request import Censoring


@dataclass(frozen=True, kw_only=True)
class Specification:
    """`ccreport.fit` describes each field."""

    formula: str | Formula
    design: Design
    family: Family = "multiplicative"
    genotypes: str | Sequence[str] = ()
    complete_cases: bool = False
    cohorts: str | None = None
    heterogeneous: bool = False
    firth: bool = False
    case_value: CaseValue = None
    counts: Counts = None
    horizon: float | None = None
    censoring: Censoring | None = None
    censoring_by: str | None = None
    censored_value: CensoredValue = None
    tests_coefficients: bool = True
    """False spares the likelihood-ratio tests, for a fit whose coefficients nobody will see."""

    def __post_init__(self) -> None:
        families = get_args(Family)
        require_name(self.cohorts, "cohorts")
        require_counts(self.counts)
        require_flags(complete_cases=self.complete_cases, heterogeneous=self.heterogeneous, firth=self.firth)
        if not isinstance(self.formula, str | Formula):
            raise InputError("The formula must be text, such as 'case ~ age + smoker'.")
        if self.family not in families:
            raise InputError(
                f"There is no family {self.family!r}: choose among {quoted(families)}."
                + did_you_mean(str(self.family), families)
            )
        if self.design.conditions_on_sets:
            self._check_conditional()
        if self.family == "probit" and not self.design.knows_population:
            raise InputError(
                "The probit family needs the sampling fractions or the prevalence: its shape depends on them."
            )
        if self.heterogeneous and self.cohorts is None:
            raise InputError("Heterogeneous effects need `cohorts` (--cohorts): the column that names them.")
        if self.complete_cases and not self.genotypes:
            raise InputError(
                "The complete-case option is for `genotypes`. Rows that lack anything else are always left"
                " out."
            )

    def _check_conditional(self) -> None:
        if self.family != "multiplicative":
            raise InputError(f"Matched sets take the multiplicative family, not the {self.family}.")
        if self.firth:
            raise InputError("Firth's fit is not available for matched sets. Leave it out.")
        if self.cohorts is not None:
            raise InputError(
                "Matched sets absorb each cohort's intercept, so leave `cohorts` out. See that no two cohorts"
                " use the same name for a set."
            )
