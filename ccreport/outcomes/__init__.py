"""What is predicted: how the user declares it, and how it is read. Each kind has a file of its own."""

from collections.abc import Sequence

from ccreport.data.counts import Counts
from ccreport.formula import Formula, parse
from ccreport.inference.observed import Observed
from ccreport.outcomes.binary import CaseCounts, YesNo
from ccreport.outcomes.coding import CaseValue, code_outcome
from ccreport.outcomes.follow_up import FollowUp
from ccreport.outcomes.outcome import Outcome, Supplied
from ccreport.outcomes.status import CensoredValue
from ccreport.outcomes.surv import Surv

__all__ = [
    "CaseCounts",
    "CaseValue",
    "CensoredValue",
    "FollowUp",
    "Observed",
    "Outcome",
    "Supplied",
    "Surv",
    "YesNo",
    "code_outcome",
    "outcome_named",
    "outcome_of",
]


def outcome_of(formula: Formula, case_value: CaseValue = None, counts: Counts = None) -> Outcome:
    """The outcome on a formula's left side."""
    if formula.has_follow_up:
        return Surv(formula.response, case_value, counts)
    if len(formula.response) == 1:
        return YesNo(formula.response, case_value, counts)
    return CaseCounts(formula.response, case_value, counts, formula.second_is_total)


def outcome_named(text: str, columns: Sequence[str]) -> Outcome:
    """The user's `outcome=`: a column's name as it stands, or a left side such as Surv(time, status)."""
    if text in columns or not text.lstrip().startswith(("cbind(", "Surv(", "survival::Surv(")):
        return YesNo((text,))
    return outcome_of(parse(f"{text} ~ 1", columns))
