"""Population risks from case-control and cohort studies, validated, checked by R and reported."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ccreport.errors import InputError, NotComputable
from ccreport.version import VERSION

if TYPE_CHECKING:
    from ccreport import models, stats
    from ccreport.api.result import Result, load_result
    from ccreport.api.scores import score
    from ccreport.api.verbs import cbrm_table, fit, validate
    from ccreport.design import CaseCohort, CaseControl, Cohort, Matched, Nested, Weighted
    from ccreport.inference.resample import parallel
    from ccreport.package.assembly import run
    from ccreport.package.planning import sample_size
    from ccreport.package.qualification import qualify
    from ccreport.package.verification import verify
    from ccreport.r.objects.live import read
    from ccreport.risk_model import RiskModel, load_model
    from ccreport.simulation.power import simulate
    from ccreport.stats.fit.directions import Grid

__version__ = VERSION
__all__ = [
    "CaseCohort",
    "CaseControl",
    "Cohort",
    "Grid",
    "InputError",
    "Matched",
    "Nested",
    "NotComputable",
    "Result",
    "RiskModel",
    "Weighted",
    "cbrm_table",
    "fit",
    "load_model",
    "load_result",
    "models",
    "parallel",
    "qualify",
    "read",
    "run",
    "sample_size",
    "score",
    "simulate",
    "stats",
    "validate",
    "verify",
]

# Imported on first use, so that `ccreport --help` does not wait for NumPy and pandas.
_HOMES = {
    name: home
    for home, names in {
        "api.result": "Result load_result",
        "api.scores": "score",
        "api.verbs": "cbrm_table fit validate",
        "design": "CaseCohort CaseControl Cohort Matched Nested Weighted",
        "package.assembly": "run",
        "package.planning": "sample_size",
        "package.qualification": "qualify",
        "package.verification": "verify",
        "inference.resample": "parallel",
        "r.objects.live": "read",
        "risk_model": "RiskModel load_model",
        "simulation.power": "simulate",
        "stats.fit.directions": "Grid",
    }.items()
    for name in names.split()
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"ccreport.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"ccreport.{name}")
    raise AttributeError(f"module 'ccreport' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
