"""What a qualification found. This is the layout of its JSON."""

from msgspec import Struct

from ccreport.formatting import printable

QUALIFICATION_FORMAT = 1


class Value(Struct, frozen=True, kw_only=True):
    quantity: str
    found: float | None
    expected: float
    tolerance: float

    @property
    def difference(self) -> float | None:
        return None if self.found is None else abs(self.found - self.expected)

    @property
    def share_of_tolerance(self) -> float:
        return float("inf") if self.difference is None else self.difference / self.tolerance

    @property
    def agrees(self) -> bool:
        return self.share_of_tolerance <= 1


class CheckResult(Struct, frozen=True, kw_only=True):
    check: str
    method: str
    kind: str
    reference: str
    passed: bool
    error: str | None = None
    values: list[Value] = []

    @property
    def worst(self) -> Value | None:
        return max(self.values, key=lambda value: value.share_of_tolerance, default=None)

    @property
    def failure(self) -> str:
        if (worst := self.worst) is None:
            return f"It could not run. {self.error}"
        found = "not computed" if worst.found is None else f"{worst.found:.10g}"
        return f"{worst.quantity} is {found}, where the known answer is {worst.expected:.10g}."


class Qualification(Struct, frozen=True, kw_only=True):
    """What `qualify` found. It is true only if every check passed."""

    format: int = QUALIFICATION_FORMAT
    passed: bool
    created: str
    system: str
    versions: dict[str, str]
    code_sha256: str
    """Of the installed files of ccreport, which names the build."""
    reference_versions: dict[str, str]
    checks: list[CheckResult]

    def __bool__(self) -> bool:
        return self.passed

    @property
    def verdict(self) -> str:
        if failed := sum(not check.passed for check in self.checks):
            return f"NOT QUALIFIED: {failed} of {len(self.checks)} checks failed."
        values = sum(len(check.values) for check in self.checks)
        return f"All {len(self.checks)} checks passed, on {values} known values."

    def __repr__(self) -> str:
        lines = []
        for check in self.checks:
            lines.append(f"{'pass' if check.passed else 'FAIL'}  {check.method}")
            if not check.passed:
                lines.append(f"      {printable(check.failure)}")
        return "\n".join([*lines, "", self.verdict])
