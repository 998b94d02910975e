"""What there is to know about a statistic. `catalogue.py` declares each one."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from ccreport.arrays import Floats, Ints
from ccreport.formatting import Unit
from ccreport.inference.intervals import Estimate, Scale
from ccreport.method_names import WITHIN_SETS
from ccreport.stats.fit.p_values import FitTest
from ccreport.stats.linearised import Linearised
from ccreport.stats.workings import Workings

Topic = Literal[
    "description", "calibration", "curve", "accuracy", "discrimination", "tails", "tests", "thresholds",
    "differences", "centres", "score", "percentiles",
]  # fmt: skip
Need = Literal["thresholds", "risk_multiples", "bootstrap", "compare", "own_data", "centres", "adjust"]
Compute = Callable[[Workings, Any], Linearised | Estimate | FitTest]
"""Takes the threshold too, or None. An `Estimate` has its own interval, such as an exact one."""
Reweighted = Callable[[Floats, Floats, Ints | None], Callable[[Floats], float]]
"""From outcomes, log-odds and cohorts in any order, to the bare value under any weights that sum to 1."""


@dataclass(frozen=True)
class Statistic:
    key: str
    label: str
    unit: Unit
    topic: Topic
    """Which table of the report has it."""
    compute: Compute | None
    """None if it takes more than a sample. A difference's gives what is subtracted."""
    scale: Scale | Callable[[float], Scale] = field(default_factory=Scale)
    """A function, if its range depends on the threshold."""
    _: KW_ONLY
    ideal: float | None = None
    """The value under perfect calibration, or under no difference; the p-value tests it."""
    yardstick: float | None = None
    """An untested value from which rounding must not hide its distance, such as an AUC of 0.5."""
    needs: tuple[Need, ...] = ()
    """The first is the option that brings it."""
    based_on: str | None = None
    """The key that it follows in a table, and that a correction for optimism corrects."""
    reweighted: Reweighted | None = None
    """What a correction for optimism measures on each resample."""
    within_sets: Compute | None = None
    reweighted_within_sets: Reweighted | None = None
    """What takes the place of `compute` and of `reweighted` in matched sets, if those can show it at all."""
    in_subgroups: bool = False
    """By default. Any statistic of one sample is there if it is named."""
    of_comparators: bool = False
    of: Literal["risks", "scores", "both"] = "risks"
    """A score only ranks people, and is never judged too high or too low."""
    withheld: Literal["value", "interval"] | None = None
    """What would help to solve for the risks of a few cases or controls."""
    fixed_by: Literal["level", "spread"] | None = None
    """It holds by construction once the intercept, or the slope, is fitted to the same people."""
    key_figure: str | None = None
    """Its label on page 1."""
    column: str | None = None
    """Its heading in the main table of subgroups, or in that of thresholds."""
    definition: str | None = None
    """Its sentence in the report's methods."""

    @property
    def is_of_one_sample(self) -> bool:
        return self.compute is not None and "compare" not in self.needs

    def scale_at(self, threshold: float | None) -> Scale:
        return self.scale if isinstance(self.scale, Scale) else self.scale(threshold or 0.0)

    def measure(self, on: Workings, threshold: float | None = None) -> Estimate | FitTest:
        found, scale = self.computed(on, threshold), self.scale_at(threshold)
        if on.sample.sampling.sets is not None:
            scale = replace(scale, method=WITHIN_SETS)
        return found.estimate(scale, self.ideal) if isinstance(found, Linearised) else found

    def computed(self, on: Workings, threshold: float | None) -> Linearised | Estimate | FitTest:
        if self.within_sets is not None and on.sample.sampling.sets is not None:
            return self.within_sets(on, threshold)
        if self.unit != "count":
            on.sample.require_unmatched()
        assert self.compute is not None
        return self.compute(on, threshold)

    def estimate(self, on: Workings) -> Estimate:
        """For a statistic that is no test."""
        found = self.measure(on)
        assert isinstance(found, Estimate)
        return found
