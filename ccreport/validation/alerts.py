"""The notes that change how every number is to be read."""

from collections.abc import Sequence

import numpy as np

from ccreport.formatting import number, percent
from ccreport.logistic import expit, logit, two_sided_p
from ccreport.models.scoring import Scored
from ccreport.result import Row
from ccreport.validation.analysis import Analysis

NEAR_THE_SAMPLES = (
    "in the sample, which is near its share of cases. If they were never corrected for case-control sampling"
)


def scale_alerts(analysis: Analysis) -> list[str]:
    if not (analysis.sample.absolute and (mean := uncorrected_mean(analysis.scored))):
        return []
    advice = (
        "say so (risk_scale='sample', --risk-scale sample)"
        if analysis.stored.equation.encoding is None
        else "give the model the design of its own sample"
    )
    return [
        "These risks are probably on the sample's scale, and not the population's, which would make them far"
        f" too high. They average {percent(mean)} {NEAR_THE_SAMPLES}, {advice}."
    ]


def strata_alerts(analysis: Analysis, in_subgroups: Sequence[Row]) -> list[str]:
    """Strata that differ in risk, in a way that the model does not know of."""
    strata = analysis.study.design.matched_on
    if strata in (None, *analysis.stored.equation.variables):
        return []
    ratios = sorted(
        (row.estimate, row.std_error / row.estimate, row.group)
        for row in in_subgroups
        if row.statistic == "observed_expected" and row.group.startswith(f"{strata}=")
        if row.estimate and row.std_error
    )
    if len(ratios) < 2:
        return []
    (low, low_error, lowest), (high, high_error, highest) = ratios[0], ratios[-1]
    pairs = len(ratios) * (len(ratios) - 1) / 2
    if pairs * two_sided_p(np.log(high / low) / np.hypot(low_error, high_error)) > 0.05:
        return []
    return [
        f"The risks are wrong within the sampling strata: observed / expected is {number(low, 'number')} for"
        f" {lowest} and {number(high, 'number')} for {highest}. The model has no term for {strata!r}."
    ]


def uncorrected_mean(scored: Scored) -> float | None:
    """The risks' mean in the sample, if it is what risks on the sample's own scale would have."""
    study = scored.study
    if (ratio := float(np.mean(study.sampling.offset))) <= np.log(2) or not study.sampling.outcome_dependent:
        return None
    mean = float(expit(scored.log_odds).mean())
    return mean if abs(logit(mean) - logit(study.cases / len(study.outcome))) < ratio / 3 else None
