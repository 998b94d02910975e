"""Arrays in, frozen results out. A statistic that does not exist for the data raises `NotComputable`."""

from ccreport.stats.arrays import (
    auc,
    brier,
    calibration_in_the_large,
    calibration_slope,
    hosmer_lemeshow,
    observed_expected,
    spiegelhalter,
    stukel,
    tail_hinge,
    tail_max,
    windmeijer,
)

__all__ = [
    "auc",
    "brier",
    "calibration_in_the_large",
    "calibration_slope",
    "hosmer_lemeshow",
    "observed_expected",
    "spiegelhalter",
    "stukel",
    "tail_hinge",
    "tail_max",
    "windmeijer",
]
