"""What was seen of each person's outcome, as the statistics take it."""

from dataclasses import dataclass

from ccreport.arrays import Bools, Floats, Ints
from ccreport.formatting import counted
from ccreport.inference.sampling import Sampling


@dataclass(frozen=True)
class Observed:
    """People's outcomes, each seen in full. A kind that sees only some in full overrides these methods."""

    indicator: Floats
    """1 for a case, 0 for a control, and NaN where missing."""

    @property
    def sampled_on(self) -> Floats:
        """What a design calls a case."""
        return self.indicator

    @property
    def tie_breakers(self) -> tuple[Floats | Ints, ...]:
        """All else that tells two people with the same indicator apart."""
        return ()

    @property
    def expects_of_everyone(self) -> bool:
        """Those whose outcome was not seen still count in the mean predicted risk."""
        return False

    def describe(self) -> str:
        cases = int(self.indicator.sum())
        return f"{counted(cases, 'case')} and {counted(len(self.indicator) - cases, 'control')}"

    def require_enough(self) -> None:
        """Refuse people of whom too little was seen."""

    def notes(self) -> list[str]:
        return []

    def caveat(self) -> str | None:
        """For an interval that rests on these people alone, such as a tail's or a subgroup's."""
        return None

    def take(self, rows: Ints | Bools) -> "Observed":
        return Observed(self.indicator[rows])

    def weigh(self, sampling: Sampling, risk: Floats) -> Sampling:
        """The design's `sampling` with the outcome's own weights, and their term in its variance.

        Such weights may depend on each person's predicted `risk`. Here they are all 1.
        """
        return sampling
