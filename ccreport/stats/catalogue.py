"""Every statistic that a validation can hold, each declared once, in the order of a result's rows."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from ccreport.arrays import Floats
from ccreport.formatting import Unit
from ccreport.inference.intervals import LOG, LOGIT, Estimate, Scale
from ccreport.stats import accuracy, calibration, discrimination, within_sets
from ccreport.stats.fit.p_values import FitTest
from ccreport.stats.fit.within_sets import TESTS_WITHIN_SETS
from ccreport.stats.groups import TAIL_PERCENTS
from ccreport.stats.linearised import Linearised
from ccreport.stats.markers import MIDDLE, PERCENTILES, band_name
from ccreport.stats.sample import Sample
from ccreport.stats.slices import CASE, CONTROL
from ccreport.stats.statistic import Compute, Reweighted, Statistic, Topic
from ccreport.stats.thresholds import Thresholds, high_risk_share
from ccreport.stats.workings import Workings

CHANCE = 0.5
POOLING_SCALES = {"auc": LOGIT, "observed_expected": LOG, "calibration_slope": Scale()}
"""What is pooled over centres and compared between subgroups, and on which scale."""
CATALOGUE: dict[str, Statistic] = {}


def declare(statistic: Statistic) -> None:
    CATALOGUE[statistic.key] = statistic


def of_sample(function: Callable[[Sample], Linearised | Estimate]) -> Compute:
    return lambda on, _: function(on.sample)


def about(*topics: Topic) -> dict[str, Statistic]:
    """In the order of a result's rows."""
    return {key: each for key, each in CATALOGUE.items() if each.topic in topics}


def ideal_of(key: str) -> float:
    """Of a measure of calibration. The intercept has none in the catalogue, since nothing tests it."""
    return CATALOGUE[key].ideal or 0.0


def in_reading_order(keys: Iterable[str]) -> list[str]:
    """Each follows the statistic that it is based on."""
    return sorted(keys, key=lambda key: list(CATALOGUE).index(CATALOGUE[key].based_on or key))


def _calibration_intercept(on: Workings, _: None) -> Linearised:
    on.sample.require_level()
    return on.line[0]


def _net_benefit(on: Workings, threshold: float) -> Linearised:
    on.sample.require_level()
    return on.two_by_two.net_benefit(on.thresholds.index(threshold))


def _curve_error(key: str, label: str, index: int) -> Statistic:
    return Statistic(key, label, "score", "curve", lambda on, _: on.curve_errors[index])


def _tail(side: str, percent: int) -> Statistic:
    return Statistic(
        f"observed_expected_{side}_{percent}", f"Observed / expected, {side} {percent}%", "number", "tails",
        lambda on, _: on.groups.tail_ratio(side, percent), LOG, ideal=1.0, based_on="observed_expected",
        key_figure=f"O/E, {side} 5%" if percent == 5 else None,
    )  # fmt: skip


def _test(key: str, label: str, definition: str, in_subgroups: bool = False) -> Statistic:
    def run(on: Workings, _: None) -> FitTest:
        return on.test(key)

    return Statistic(
        key, label, "test", "tests", run, definition=definition, in_subgroups=in_subgroups,
        within_sets=run if key in TESTS_WITHIN_SETS else None,
        of="both" if key.startswith("tail_") else "risks",
    )  # fmt: skip


def _at_thresholds(
    function: Callable[[Thresholds, int], Linearised | Estimate],
    label: str,
    column: str,
    unit: Unit = "share",
    **more: Any,
) -> Statistic:
    """Its key is the function's name."""
    return Statistic(
        function.__name__, label, unit, "thresholds",
        lambda on, threshold: function(on.two_by_two, on.thresholds.index(threshold)),
        needs=("thresholds",), in_subgroups=True, column=column, **{"of": "both", **more},
    )  # fmt: skip


def _difference(
    key: str, name: str, largest: Callable[[float], float], compute: Compute | None = None
) -> Statistic:
    """The model's value less a comparator's. `largest` bounds it, given the threshold."""
    base = CATALOGUE[key]
    return Statistic(
        f"{key}_difference", f"Difference in {name}", base.unit, "differences", compute or base.compute,
        lambda threshold: Scale(limits=(-largest(threshold), largest(threshold)), method="paired Wald"),
        ideal=0.0, needs=("compare", *base.needs), based_on=key, within_sets=base.within_sets, of=base.of,
    )  # fmt: skip


def _rightly(among: Floats) -> Compute:
    return lambda on, threshold: on.two_by_two.classified_rightly(on.thresholds.index(threshold), among)


def _of_score(
    key: str, label: str, unit: Unit, compute: Compute, scale: Scale, topic: Topic = "score", **more: Any
) -> Statistic:
    """Each allows for matched sets itself, or refuses them."""
    return Statistic(
        key, label, unit, topic, compute, scale, within_sets=compute, in_subgroups=True, of="scores", **more
    )


def _band(key: str, band: int) -> Statistic:
    label = f"Odds ratio, percentiles {band_name(band)}"
    return _of_score(
        key, label, "number", lambda on, _: on.marker.band_odds_ratio(band), LOG, "percentiles", ideal=1.0
    )


def _corrected(
    key: str, reweighted: Reweighted, in_sets: Reweighted | None = None, key_figure: str | None = None
) -> Statistic:
    base = CATALOGUE[key]
    return Statistic(
        f"{key}_corrected", f"{base.label}, corrected for optimism", base.unit, base.topic, None, base.scale,
        yardstick=base.yardstick or base.ideal, needs=("bootstrap", "own_data"), based_on=key,
        reweighted=reweighted, reweighted_within_sets=in_sets, key_figure=key_figure,
        withheld=base.withheld,
    )  # fmt: skip


def _over_centres(key: str) -> list[Statistic]:
    base, scale = CATALOGUE[key], POOLING_SCALES[key]
    shared: dict[str, Any] = {"needs": ("centres",), "based_on": key}
    return [
        Statistic(
            f"{key}_pooled", f"{base.label}, pooled over centres", base.unit, "centres", None, scale,
            ideal=base.ideal, yardstick=base.yardstick, of=base.of, **shared,
        ),
        Statistic(
            f"{key}_new_centre", f"{base.label} in a new centre", base.unit, "centres", None, scale,
            yardstick=base.yardstick or base.ideal, of=base.of, **shared,
        ),
    ]  # fmt: skip


# fmt: off
declare(Statistic(
    "n", "People", "count", "description", lambda on, _: Estimate(float(len(on.sample))),
    in_subgroups=True, of_comparators=True, column="People", of="both",
))
declare(Statistic(
    "cases", "Cases", "count", "description", lambda on, _: Estimate(float(on.sample.cases)),
    in_subgroups=True, column="Cases", of="both",
))
declare(Statistic("population_intercept", "Population intercept", "index", "description", None))
declare(Statistic(
    "event_rate", "Population event rate", "share", "calibration", of_sample(calibration.event_rate), LOGIT,
    in_subgroups=True, key_figure="Event rate",
))
declare(Statistic(
    "mean_risk", "Mean predicted risk", "share", "calibration", of_sample(calibration.mean_risk), LOGIT,
    in_subgroups=True, withheld="interval", key_figure="Mean predicted risk",
))
declare(Statistic(
    "observed_expected", "Observed / expected", "number", "calibration",
    of_sample(calibration.observed_expected), LOG, ideal=1.0, fixed_by="level",
    in_subgroups=True, of_comparators=True, key_figure="Observed / expected", column="O/E",
    definition="Observed / expected (O/E) is the event rate over the mean predicted risk, with its interval "
    "on the log scale",
))
declare(Statistic(
    "calibration_in_the_large", "Calibration-in-the-large", "number", "calibration",
    of_sample(calibration.calibration_in_the_large), ideal=0.0, fixed_by="level", in_subgroups=True,
    definition="Calibration-in-the-large is what must be added to every log-odds to make the mean risk right",
))
declare(Statistic(
    "calibration_slope", "Calibration slope", "number", "calibration",
    lambda on, _: on.line[1], ideal=1.0, fixed_by="spread", within_sets=of_sample(within_sets.slope),
    in_subgroups=True, of_comparators=True, key_figure="Calibration slope", column="Slope",
    definition="The calibration slope is that of a logistic regression of the outcome on the predicted "
    "log-odds (Cox 1958), with Student's t on Satterthwaite's degrees of freedom",
))
declare(Statistic(
    "calibration_intercept", "Intercept with the slope free", "number", "calibration",
    _calibration_intercept, fixed_by="spread",
))
declare(Statistic(
    "auc", "AUC", "index", "discrimination",
    of_sample(discrimination.auc), Scale(limits=(0, 1), method="DeLong"), yardstick=CHANCE,
    within_sets=of_sample(within_sets.auc),
    in_subgroups=True, of_comparators=True, key_figure="AUC", column="AUC", of="both",
))
declare(Statistic(
    "brier", "Brier score", "score", "accuracy", of_sample(accuracy.brier), LOGIT,
    in_subgroups=True, of_comparators=True, withheld="value", key_figure="Brier score",
    definition="The Brier score is the mean squared difference between outcome and risk (Brier 1950)",
))
declare(Statistic(
    "scaled_brier", "Scaled Brier score", "index", "accuracy",
    of_sample(accuracy.scaled_brier), Scale(limits=(-math.inf, 1)), withheld="value",
    definition="The scaled Brier score is the gain over giving everyone the event rate",
))
declare(Statistic(
    "log_loss", "Log loss", "score", "accuracy", of_sample(accuracy.log_loss), LOG, withheld="value",
    definition="The log loss is the mean of minus the log of the probability given to what happened",
))
declare(Statistic(
    "high_risk_share", "Share at a multiple of the average risk", "share", "accuracy",
    lambda on, multiple: high_risk_share(on.sample, multiple), needs=("risk_multiples",),
))
declare(Statistic(
    "auc_bootstrap", "AUC, with a bootstrap interval", "index", "discrimination",
    lambda on, _: discrimination.bootstrap_auc(on.sample, on.bootstrap, on.settings.seed),
    Scale(limits=(0, 1)), yardstick=CHANCE, needs=("bootstrap",), based_on="auc", of="both",
    within_sets=lambda on, _: within_sets.bootstrap_auc(on.sample, on.bootstrap, on.settings.seed),
))

declare(_of_score(
    "odds_ratio_per_sd", "Odds ratio per SD", "number", lambda on, _: on.marker.with_score.odds_ratio(0), LOG,
    ideal=1.0, of_comparators=True, key_figure="Odds ratio per SD", column="Odds ratio per SD",
))
declare(_of_score(
    "auc_without_score", "AUC of the adjustment terms", "index", lambda on, _: on.marker.without_score.auc,
    CATALOGUE["auc"].scale_at(None), needs=("adjust",), key_figure="AUC of the adjustment terms",
))
declare(_of_score(
    "auc_with_score", "AUC of those and the score", "index", lambda on, _: on.marker.with_score.auc,
    CATALOGUE["auc"].scale_at(None), needs=("adjust",), key_figure="AUC of those and the score",
))
declare(_of_score(
    "auc_gain", "Gain in AUC", "index", lambda on, _: on.marker.auc_gain(),
    Scale(limits=(-1, 1), method="paired Wald"), yardstick=0.0, needs=("adjust",), key_figure="Gain in AUC",
    definition="The gain in AUC compares two regressions fitted to these people, and takes both as fixed. "
    "Its interval is no test of the score, since it does not hold where the score adds nothing",
))
declare(_of_score(
    "added_value_test", "Test of added value (chi-squared)", "test",
    lambda on, _: on.marker.added_value_test(), Scale(), needs=("adjust",),
    definition="The test of added value is that of the likelihood ratio or, where the regression is "
    "weighted, Wald's",
))
declare(_of_score(
    "liability_r2", "Liability-scale R-squared", "index", lambda on, _: on.marker.liability_r2(),
    Scale(limits=(0, 1)), key_figure="Liability-scale R-squared",
    definition="The liability-scale R-squared is what the score adds to any adjustment terms in a linear "
    "regression, corrected for ascertainment. It assumes a normal liability and score (Lee et al. 2012)",
))
BANDS = {
    f"odds_ratio_percentile_{PERCENTILES[band]}_{PERCENTILES[band + 1]}": band
    for band in range(len(PERCENTILES) - 1) if band != MIDDLE
}
for _key, _index in BANDS.items():
    declare(_band(_key, _index))

declare(_curve_error("ici", "Mean calibration error (ICI)", 0))
declare(_curve_error("e50", "Median calibration error (E50)", 1))
declare(_curve_error("e90", "90th percentile of calibration error (E90)", 2))
declare(_curve_error("emax", "Largest calibration error (Emax)", 3))
for _side in ("bottom", "top"):
    for _percent in TAIL_PERCENTS:
        declare(_tail(_side, _percent))

declare(_test(
    "tail_max", "Tail max-test",
    "The tail max-test, after Song et al. 2015, sums squared Pearson residuals, less their expectation, over "
    "a lower tail, an upper tail or both, and takes the largest |z| among those regions", in_subgroups=True,
))
declare(_test(
    "tail_hinge", "Hinge max-test",
    "The hinge max-test, an extension that is ccreport's own, takes the largest |z| for a change of slope in "
    "the outer 1, 2.5, 5, 10, 25 or 50% of the sample, at either end or both",
))
declare(_test(
    "hosmer_lemeshow", "Hosmer-Lemeshow",
    "The Hosmer-Lemeshow test compares observed and expected cases between the sample's deciles of risk, "
    "keeping tied risks together (Hosmer and Lemeshow 1980)", in_subgroups=True,
))
declare(_test(
    "windmeijer", "Windmeijer",
    "Windmeijer's test sums the squared Pearson residuals over everyone (Windmeijer 1990)", in_subgroups=True,
))
declare(_test(
    "stukel", "Stukel",
    "Stukel's score test looks for curvature on either side of the sample's even odds (Stukel 1988)",
))
declare(_test(
    "spiegelhalter", "Spiegelhalter",
    "Spiegelhalter's test compares the sample's Brier score with its expectation (Spiegelhalter 1986)",
))

declare(_at_thresholds(Thresholds.sensitivity, "Sensitivity (cases caught)", "Sensitivity"))
declare(_at_thresholds(Thresholds.specificity, "Specificity", "Specificity"))
declare(_at_thresholds(Thresholds.positive_predictive_value, "Positive predictive value", "PPV"))
declare(_at_thresholds(Thresholds.negative_predictive_value, "Negative predictive value", "NPV"))
declare(_at_thresholds(
    Thresholds.positive_likelihood_ratio, "Positive likelihood ratio", "LR+", "number", scale=LOG,
    definition="The likelihood ratios, LR+ and LR-, are the share of cases over the share of the others who "
    "are flagged, or are not, with intervals on the log scale",
))
declare(_at_thresholds(
    Thresholds.negative_likelihood_ratio, "Negative likelihood ratio", "LR-", "number", scale=LOG,
))
declare(_at_thresholds(Thresholds.share_flagged, "Share flagged", "Flagged"))
declare(_at_thresholds(
    Thresholds.net_benefit, "Net benefit", "Net benefit", "score",
    scale=lambda threshold: Scale(limits=(-threshold / (1 - threshold), 1)), of_comparators=True, of="risks",
))
# fmt: on

declare(_difference("auc", "AUC", lambda _: 1))
declare(_difference("brier", "Brier score", lambda _: 1))
declare(_difference("sensitivity", "sensitivity", lambda _: 1, _rightly(CASE)))
declare(_difference("specificity", "specificity", lambda _: 1, _rightly(CONTROL)))
declare(_difference("net_benefit", "net benefit", lambda risk: max(1, risk / (1 - risk)), _net_benefit))

declare(
    _corrected("auc", discrimination.reweighted_auc, within_sets.reweighted_auc, key_figure="AUC, corrected")
)
declare(_corrected("brier", accuracy.reweighted_brier))
declare(_corrected("calibration_slope", calibration.reweighted_slope, within_sets.reweighted_slope))
for _key in POOLING_SCALES:
    for _statistic in _over_centres(_key):
        declare(_statistic)

CURVE_ERRORS, TAILS, TESTS = about("curve"), about("tails"), about("tests")
AT_THRESHOLDS, DIFFERENCES = about("thresholds"), about("differences")
OPTIMISM_CORRECTED = {key: each for key, each in CATALOGUE.items() if each.reweighted}
