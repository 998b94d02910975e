"""What is predicted: how the user declares it, and how it is read. Each kind has a file of its own."""

from collections.abc import Sequence

from ccreport.data.counts import Counts
from ccreport.formula import Formula, parse
from ccreport.outcomes.binary import CaseCounts, YesNo
from ccreport.outcomes.coding import CaseValue, code_outcome
from ccreport.outcomes.outcome import Observed, Outcome, Supplied

__all__ = [
    "CaseCounts",
    "CaseValue",
    "Observed",
    "Outcome",
    "Supplied",
    "YesNo",
    "code_outcome",
    "outcome_named",
    "outcome_of",
]


def outcome_of(formula: Formula, case_value: CaseValue = None, counts: Counts = None) -> Outcome:
    """The outcome on a formula's left side."""
    if len(formula.response) == 1:
        return YesNo(formula.response, case_value, counts)
    return CaseCounts(formula.response, case_value, counts, formula.second_is_total)


def outcome_named(text: str, columns: Sequence[str]) -> Outcome:
    """The user's `outcome=`: a column's name as it stands, or a left side such as cbind(cases, controls)."""
    if text in columns or not text.startswith("cbind("):
        return YesNo((text,))
    return outcome_of(parse(f"{text} ~ 1", columns))
