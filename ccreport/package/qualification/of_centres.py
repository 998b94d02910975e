"""Checks of pooling over centres."""

import pandas as pd

from ccreport.api.verbs import validate
from ccreport.design import Cohort, Design, Weighted
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import cohort, weighted

CHECKS = Checks()


def _pooled(people: pd.DataFrame, design: Design, *keys: str) -> Values:
    people = people.assign(centre=(people["seqno"] % 6 + people["y"] * people["late"]).clip(upper=5))
    result = validate("risk", people, outcome="y", design=design, centres="centre", statistics="n")
    spreads = {each.statistic: each for each in result.centres.spreads} if result.centres else {}
    tests = {each.statistic: each for each in result.heterogeneity}
    found = {}
    for key in keys:
        pooled, new, spread = result[f"{key}_pooled"], result[f"{key}_new_centre"], spreads[key]
        limits = [pooled.lower, pooled.upper, new.lower, new.upper]
        found[key] = [pooled.estimate, *limits, spread.tau, spread.i_squared, tests[key].chi_squared]
    return found


@CHECKS.add(
    "Centres: pooled values, the range for a new one, tau, I-squared and Q", "pROC, survey and metafor"
)
def over_centres() -> Values:
    return {
        **_pooled(cohort(), Cohort(), "auc"),
        **_pooled(weighted(), Weighted("w"), "observed_expected", "calibration_slope"),
    }
