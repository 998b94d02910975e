"""Every statistic that a validation can hold: its key, its label and its unit."""

from dataclasses import dataclass

from ccreport.formatting import Unit

TAIL_PERCENTS = (1, 5, 10)


@dataclass(frozen=True)
class Entry:
    label: str
    unit: Unit
    ideal: float | None = None
    """The value under perfect calibration, or under no difference; the p-value tests it."""


DESCRIPTION = {
    "n": Entry("People", "count"),
    "cases": Entry("Cases", "count"),
    "population_intercept": Entry("Population intercept", "index"),
}
OVERALL = {
    "event_rate": Entry("Population event rate", "share"),
    "mean_risk": Entry("Mean predicted risk", "share"),
    "observed_expected": Entry("Observed / expected", "number", 1.0),
    "calibration_in_the_large": Entry("Calibration-in-the-large", "number", 0.0),
    "calibration_slope": Entry("Calibration slope", "number", 1.0),
    "calibration_intercept": Entry("Intercept with the slope free", "number"),
    "auc": Entry("AUC", "index"),
    "brier": Entry("Brier score", "score"),
    "scaled_brier": Entry("Scaled Brier score", "index"),
    "log_loss": Entry("Log loss", "score"),
    "high_risk_share": Entry("Share at a multiple of the average risk", "share"),
    "auc_bootstrap": Entry("AUC, with a bootstrap interval", "index"),
}
CURVE_ERRORS = {
    "ici": Entry("Mean calibration error (ICI)", "score"),
    "e50": Entry("Median calibration error (E50)", "score"),
    "e90": Entry("90th percentile of calibration error (E90)", "score"),
    "emax": Entry("Largest calibration error (Emax)", "score"),
}
TAILS = {
    f"observed_expected_{side}_{percent}": Entry(f"Observed / expected, {side} {percent}%", "number", 1.0)
    for side in ("bottom", "top")
    for percent in TAIL_PERCENTS
}
TESTS = {
    "tail_max": Entry("Tail max-test", "test"),
    "tail_hinge": Entry("Hinge max-test", "test"),
    "hosmer_lemeshow": Entry("Hosmer-Lemeshow", "test"),
    "windmeijer": Entry("Windmeijer", "test"),
    "stukel": Entry("Stukel", "test"),
    "spiegelhalter": Entry("Spiegelhalter", "test"),
}
AT_THRESHOLDS = {
    "sensitivity": Entry("Sensitivity (cases caught)", "share"),
    "specificity": Entry("Specificity", "share"),
    "positive_predictive_value": Entry("Positive predictive value", "share"),
    "negative_predictive_value": Entry("Negative predictive value", "share"),
    "share_flagged": Entry("Share flagged", "share"),
    "net_benefit": Entry("Net benefit", "score"),
}
DIFFERENCES = {
    "auc_difference": Entry("Difference in AUC", "index", 0.0),
    "brier_difference": Entry("Difference in Brier score", "score", 0.0),
    "net_benefit_difference": Entry("Difference in net benefit", "score", 0.0),
}
OPTIMISM_CORRECTED = {
    f"{key}_corrected": Entry(f"{OVERALL[key].label}, corrected for optimism", OVERALL[key].unit)
    for key in ("auc", "brier", "calibration_slope")
}
CATALOGUE = (
    DESCRIPTION | OVERALL | CURVE_ERRORS | TAILS | TESTS | AT_THRESHOLDS | DIFFERENCES | OPTIMISM_CORRECTED
)
