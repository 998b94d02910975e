"""Checks of case-cohort and nested case-control samples."""

from importlib.resources import files
from typing import Any

import pandas as pd

from ccreport.api.verbs import fit, validate
from ccreport.design import CaseCohort, Design, Nested
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import FORMULA, everyone

CHECKS = Checks()


def _whole_study() -> pd.DataFrame:
    """`sub` is the study's own subcohort. Times are in days since birth."""
    with files("ccreport.data").joinpath("nwtco.csv").open("rb") as file:
        raw = pd.read_csv(file)
    entry = 30 * raw["age"]
    return everyone().assign(sub=raw["in.subcohort"], entry=entry, exit=entry + raw["edrel"])


def _rate_at_three_years(people: pd.DataFrame, design: Design) -> Any:
    outcome: dict[str, Any] = {"outcome": "Surv(entry, exit, y)", "horizon": 1095.5, "censoring": "pooled"}
    result = validate("risk", people, design=design, statistics="event_rate", **outcome)
    return result["event_rate"].estimate


@CHECKS.add(
    "Case-cohort: a fit, and the event rate at a horizon",
    "survey's twophase, with standard errors within 1%; survfit, with its weights",
)
def case_cohort() -> Values:
    people, design = _whole_study(), CaseCohort("sub", strata="local")
    table = fit(FORMULA, people, design=design).coefficients
    errors = {f"standard error of {term}": error for term, error in table["std_error"].items()}
    return {"coefficients": table["estimate"], **errors, "event rate": _rate_at_three_years(people, design)}


@CHECKS.add(
    "Nested case-control: the event rate at a horizon, with strata and delayed entry",
    "survfit, with Samuelsen's weights from survfit's risk sets",
    "Definition in R",
)
def nested() -> Values:
    people = _whole_study()
    people["drawn"] = people.eval("y == 1 | seqno % 4 == 0 & entry < 3000 & exit - entry > 365")
    return {"event rate": _rate_at_three_years(people, Nested("drawn", controls=2, strata="trial"))}
