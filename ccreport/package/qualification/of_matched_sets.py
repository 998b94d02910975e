"""Checks of individually matched sets."""

import numpy as np
import pandas as pd

from ccreport.api.verbs import fit, validate
from ccreport.design import Matched
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import FORMULA, cohort

CHECKS = Checks()


def _in_sets() -> pd.DataFrame:
    """Each case takes the next three controls. `merged` joins those sets in threes."""
    people = cohort()
    outcome = people["y"]
    sets = np.where(outcome == 1, outcome.cumsum() - 1, ((1 - outcome).cumsum() - 1) // 3)
    chosen: pd.DataFrame = people.assign(set=sets, merged=sets // 3)[sets < outcome.sum()]
    return chosen


@CHECKS.add(
    "Conditional logistic regression, with one case in a set and with several", "R's survival: clogit"
)
def conditional_fit() -> Values:
    found: dict[str, object] = {}
    for name, column in (("one case", "set"), ("several cases", "merged")):
        table = fit(FORMULA, _in_sets(), design=Matched(column)).coefficients
        found |= {f"{name}.coefficients": table["estimate"], f"{name}.standard errors": table["std_error"]}
    return found


@CHECKS.add("AUC, slope and a test of fit within matched sets", "R's survival: concordance and clogit")
def within_sets() -> Values:
    keys = ["auc", "calibration_slope", "windmeijer"]
    single, merged = (
        validate("risk", _in_sets(), outcome="y", design=Matched(column), statistics=keys)
        .to_frame()
        .set_index("statistic")
        for column in ("set", "merged")
    )
    return {
        "auc": single["estimate"]["auc"],
        "slope": [single[part]["calibration_slope"] for part in ("estimate", "std_error")],
        "Windmeijer's z squared": merged["estimate"]["windmeijer"] ** 2,
    }
