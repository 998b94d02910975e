"""Checks of people who were drawn in clusters."""

import pandas as pd

from ccreport.api.verbs import fit, validate
from ccreport.design import Cohort, Weighted
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.of_statistics import MEASURES, with_errors
from ccreport.package.qualification.samples import FORMULA, weighted

CHECKS = Checks()
_SURVEY = Weighted("w", strata="region", clusters="psu")


def _surveyed() -> pd.DataFrame:
    """Made-up clusters, numbered from 0 to 2 in each of eight strata."""
    people = weighted()
    return people.assign(
        region=people["seqno"] % 8, psu=people["seqno"] // 8 % 3, clinic=people["seqno"] // 50
    )


@CHECKS.add("Clusters: the measures and their standard errors", "survey's svymean, svyratio and svyglm")
def clustered_measures() -> Values:
    return with_errors(_surveyed(), _SURVEY, MEASURES)


@CHECKS.add("Clusters: coefficients, and intervals on the design's t", "survey's svyglm and svyciprop")
def clustered_intervals() -> Values:
    found: dict[str, object] = {}
    for name, design in (("survey", _SURVEY), ("cohort", Cohort(clusters="clinic"))):
        table = fit(FORMULA, _surveyed(), design=design).coefficients
        rate = validate("risk", _surveyed(), outcome="y", design=design, statistics="event_rate")[
            "event_rate"
        ]
        found |= {
            f"{name}.standard errors": table["std_error"].tolist(),
            f"{name}.upper limits": table["upper"].tolist(),
            f"{name}.event rate": [rate.lower, rate.upper],
        }
    return found
