"""What several statistics of one sample share. Each is computed once, and only if it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ccreport.inference.intervals import Estimate
from ccreport.stats.calibration import calibration_line
from ccreport.stats.fit.null import Hypothesis, fixed_risks
from ccreport.stats.fit.over_clusters import FitTestsOverClusters
from ccreport.stats.fit.p_values import FitTest, FitTests, Settings
from ccreport.stats.fit.within_sets import FitTestsWithinSets
from ccreport.stats.groups import RiskGroups
from ccreport.stats.linearised import Linearised
from ccreport.stats.markers import Marker
from ccreport.stats.sample import Sample
from ccreport.stats.smooth import SmoothCurve, smooth_curve
from ccreport.stats.thresholds import Thresholds, first_flagged


@dataclass
class Workings:
    sample: Sample
    make_hypothesis: Callable[[], Hypothesis] | None = None
    """By default, the risks are fixed."""
    keys: Sequence[str] = ()
    """All that will be asked for, since the tests among them share their draws."""
    settings: Settings = field(default_factory=Settings)
    thresholds: Sequence[float] = ()
    bootstrap: int = 0
    tests: dict[str, FitTest] = field(default_factory=dict, init=False)
    """Those run so far."""

    def test(self, key: str) -> FitTest:
        self.tests[key] = self._fit_tests.run(key)
        return self.tests[key]

    @cached_property
    def hypothesis(self) -> Hypothesis:
        return self.make_hypothesis() if self.make_hypothesis else fixed_risks(self.sample)

    @cached_property
    def smooth(self) -> SmoothCurve:
        return smooth_curve(self.sample)

    @cached_property
    def curve_errors(self) -> list[Estimate]:
        return self.smooth.errors()

    @cached_property
    def groups(self) -> RiskGroups:
        return RiskGroups(self.sample)

    @cached_property
    def line(self) -> list[Linearised]:
        return calibration_line(self.sample)

    @cached_property
    def two_by_two(self) -> Thresholds:
        return Thresholds(self.sample, self.thresholds)

    @cached_property
    def marker(self) -> Marker:
        return Marker(self.sample, first_flagged(self.sample, self.thresholds))

    @cached_property
    def _fit_tests(self) -> FitTests:
        return fit_tests(self.hypothesis, self.settings, self.keys)


def fit_tests(hypothesis: Hypothesis, settings: Settings, keys: Sequence[str]) -> FitTests:
    """With the null distribution that the design calls for."""
    sampling = hypothesis.sample.sampling
    if sampling.sets is not None:
        return FitTestsWithinSets(hypothesis, settings, keys)
    kind = FitTests if sampling.variance.cluster_count is None else FitTestsOverClusters
    return kind(hypothesis, settings, keys)
