"""Families, likelihoods, the one solver, baselines and the model file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ccreport.models.intercept import calibrate_intercept, correct_intercept

__all__ = ["calibrate_intercept", "correct_intercept"]


def __getattr__(name: str) -> Any:
    """These need pandas, which drawing a saved result does not wait for."""
    if name in __all__:
        return getattr(import_module("ccreport.models.intercept"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
