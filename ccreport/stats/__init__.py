"""Arrays in, frozen results out. A statistic that does not exist for the data raises `NotComputable`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    """These need pandas, which drawing a saved result does not wait for."""
    if name in __all__:
        return getattr(import_module("ccreport.stats.arrays"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
