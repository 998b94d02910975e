"""When two computations of a number agree, and how many comparisons become a short table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from ccreport.logistic import SMALLEST_P
from ccreport.result import WORST_OF, Comparison

RELATIVE = 1e-6
ROUNDING = 1e-10
SIMULATION_ERRORS = 5
"""Two honest simulations differ by this many standard errors less than once in a million times."""
MOST_DISAGREEMENTS = 100


def tolerance(part: str, other: Mapping[str, float]) -> float:
    """A millionth of the number or, for one that may be near 0, of its standard error."""
    value = other[part]
    if part.startswith("p_"):
        # A relative error e in z is one of about e z^2 in its p-value.
        growth = (1 - 4 * math.log(max(value, SMALLEST_P))) * other.get("unit", 1.0)
        return RELATIVE * value * growth + SMALLEST_P
    if part == "std_error":
        # A variance near 0 is a difference of squares, which keeps only half its digits.
        return RELATIVE * max(value, 0.1 * abs(other["estimate"])) + ROUNDING
    return RELATIVE * max(abs(value), other.get("std_error", 0.0), other.get("unit", 0.0)) + ROUNDING


def simulation_tolerance(first: float, first_draws: float, second: float, second_draws: float) -> float:
    """For two p-values that were simulated independently. The last term allows for very few hits."""
    pooled = (first * first_draws + second * second_draws) / (first_draws + second_draws)
    spread = 1 / first_draws + 1 / second_draws
    return SIMULATION_ERRORS * (math.sqrt(max(pooled * (1 - pooled), 0) * spread) + spread)


def _closeness(comparison: Comparison) -> float:
    """The share of its tolerance that a difference uses. A p-value that underflowed shows nothing."""
    difference = abs(comparison.difference or 0)
    return -1.0 if 0 < difference <= SMALLEST_P else difference / (comparison.tolerance or 1)


@dataclass
class Ledger:
    """Every comparison made. Those of one `kind` that agree take a single line of the table."""

    entries: list[tuple[str | None, Comparison]] = field(default_factory=list)

    def add(
        self,
        quantity: str,
        authority: str,
        python: float,
        other: float,
        allowed: float,
        kind: str | None = None,
    ) -> None:
        finite = math.isfinite(python) and math.isfinite(other)
        allowed = allowed if math.isfinite(allowed) else 0.0
        comparison = Comparison(
            quantity=quantity,
            authority=authority,
            python=python if math.isfinite(python) else None,
            other=other if math.isfinite(other) else None,
            difference=python - other if finite else None,
            tolerance=allowed,
            agrees=finite and abs(python - other) <= allowed,
        )
        self.entries.append((kind, comparison))

    @property
    def agrees(self) -> bool:
        return all(comparison.agrees for _, comparison in self.entries)

    def table(self) -> list[Comparison]:
        listed = [each for kind, each in self.entries if kind is None and each.agrees]
        kinds: dict[tuple[str, str], list[Comparison]] = {}
        for kind, each in self.entries:
            if kind is not None and each.agrees:
                kinds.setdefault((kind, each.authority), []).append(each)
        for (kind, _), members in kinds.items():
            worst = max(members, key=_closeness)
            listed.append(
                worst if len(members) == 1 else replace(worst, quantity=f"{kind} {WORST_OF}{len(members):,})")
            )
        failed = [each for _, each in self.entries if not each.agrees]
        if (more := len(failed) - MOST_DISAGREEMENTS) > 0:
            last = failed[MOST_DISAGREEMENTS - 1]
            failed[MOST_DISAGREEMENTS - 1 :] = [replace(last, quantity=f"{last.quantity}, and {more:,} more")]
        return [*failed, *listed]
