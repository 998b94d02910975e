"""Each statistic of one group of people, as rows of the long table."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from msgspec.structs import replace

from ccreport.disclosure import FEWEST_SHOWN
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate
from ccreport.result import Row
from ccreport.stats import accuracy, calibration, catalogue, discrimination
from ccreport.stats.fit.null import Hypothesis
from ccreport.stats.fit.p_values import FitTest, FitTests, holm
from ccreport.stats.group_rates import Group, is_shown
from ccreport.stats.groups import RiskGroups
from ccreport.stats.sample import Sample
from ccreport.stats.smooth import SmoothCurve, smooth_curve
from ccreport.stats.thresholds import Thresholds, high_risk_share
from ccreport.validation.options import Options

_OF_SAMPLE: dict[str, Callable[[Sample], Estimate]] = {
    "n": lambda sample: Estimate(float(len(sample))),
    "cases": lambda sample: Estimate(float(sample.cases)),
    "event_rate": calibration.event_rate,
    "mean_risk": calibration.mean_risk,
    "observed_expected": calibration.observed_expected,
    "calibration_in_the_large": calibration.calibration_in_the_large,
    "auc": discrimination.auc,
    "brier": accuracy.brier,
    "scaled_brier": accuracy.scaled_brier,
    "log_loss": accuracy.log_loss,
}
_OF_MORE_THAN_ONE_SAMPLE = {"population_intercept", *catalogue.DIFFERENCES, *catalogue.OPTIMISM_CORRECTED}


def row_of(key: str, compute: Callable[[], Estimate | FitTest], **place: Any) -> Row:
    """A statistic's row; if it cannot be computed, one that says why."""
    try:
        found = compute()
    except NotComputable as reason:
        return Row(statistic=key, note=str(reason), **place)
    if isinstance(found, Estimate):
        return Row(statistic=key, **vars(found), **place)
    shared = {
        name: getattr(found, name) for name in ("p_value", "df", "method", "note", "p_asymptotic", "draws")
    }
    return Row(statistic=key, estimate=found.statistic, **shared, **place)


def with_note(row: Row, note: str) -> Row:
    return replace(row, note=" ".join(filter(None, [note, row.note])))


class Measures:
    """Computes what several statistics share once, and only if one of them is asked for."""

    def __init__(
        self, sample: Sample, hypothesis: Callable[[], Hypothesis], options: Options, keys: Sequence[str]
    ) -> None:
        self.sample, self._make_hypothesis, self._options = sample, hypothesis, options
        self._keys = [key for key in keys if key not in _OF_MORE_THAN_ONE_SAMPLE]
        self.tests: dict[str, FitTest] = {}

    def rows(self, **place: Any) -> list[Row]:
        rows = []
        for key in self._keys:
            at = self._options.thresholds if key in catalogue.AT_THRESHOLDS else [None]
            for threshold in self._options.risk_multiples if key == "high_risk_share" else at:
                rows.append(row_of(key, partial(self._compute, key, threshold), threshold=threshold, **place))
        primary = self._options.primary_test
        others = [
            i for i, row in enumerate(rows) if row.statistic in self.tests.keys() - {primary} and row.p_value
        ]
        for index, adjusted in zip(
            others, holm([rows[index].p_value or 1.0 for index in others]), strict=True
        ):
            rows[index] = replace(rows[index], p_adjusted=adjusted)
        return rows

    def _compute(self, key: str, threshold: float | None) -> Estimate | FitTest:
        if key in _OF_SAMPLE:
            return _OF_SAMPLE[key](self.sample)
        if key in catalogue.TESTS:
            self.tests[key] = self._fit_tests.run(key)
            return self.tests[key]
        if key in catalogue.CURVE_ERRORS:
            return self._curve_errors[key]
        if key in catalogue.TAILS:
            side, percent = key.split("_")[-2:]
            if (side, int(percent)) not in self.tails:
                raise NotComputable(
                    f"This tail holds, or should hold, fewer than {FEWEST_SHOWN} people, or differs from"
                    " another by so few."
                )
            if (ratio := self.tails[side, int(percent)].ratio) is None:
                raise NotComputable("Every risk in this tail is 0.")
            return ratio
        if threshold is not None:
            if key == "high_risk_share":
                return high_risk_share(self.sample, threshold)
            return self._thresholds.estimate(key, self._options.thresholds.index(threshold))
        if key == "auc_bootstrap":
            return discrimination.bootstrap_auc(self.sample, self._options.bootstrap, self._options.seed)
        if key == "calibration_intercept":
            self.sample.require_level()
        intercept, slope = self._line
        return slope if key == "calibration_slope" else intercept

    @cached_property
    def hypothesis(self) -> Hypothesis:
        return self._make_hypothesis()

    @cached_property
    def smooth(self) -> SmoothCurve:
        return smooth_curve(self.sample)

    @cached_property
    def groups(self) -> RiskGroups:
        return RiskGroups(self.sample)

    @cached_property
    def tails(self) -> dict[tuple[str, int], Group]:
        return {tail: group for tail, group in self.groups.tails().items() if is_shown(group, self.sample)}

    @cached_property
    def _line(self) -> tuple[Estimate, Estimate]:
        return calibration.calibration_line(self.sample)

    @cached_property
    def _curve_errors(self) -> dict[str, Estimate]:
        return self.smooth.errors()

    @cached_property
    def _thresholds(self) -> Thresholds:
        return Thresholds(self.sample, self._options.thresholds)

    @cached_property
    def _fit_tests(self) -> FitTests:
        return FitTests(self.hypothesis, self._options.tests, self._keys)
