"""What a validation at a horizon adds: where everyone stood, the other way to estimate censoring, curves."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ccreport.disclosure import all_rounded, rounded
from ccreport.outcomes import FollowUp, Surv
from ccreport.outcomes.status import COMPETING
from ccreport.result import Curve, FollowUpSummary, Incidence, Row
from ccreport.stats.groups import RiskGroups
from ccreport.stats.incidence import AT_RISK_STEPS, cumulative_incidence, even_times, numbers_at_risk
from ccreport.stats.sample import Sample
from ccreport.validation.analysis import Analysis
from ccreport.validation.measures import Measures
from ccreport.validation.withholding import has_few_of_a_class, without_sums

COMPARED = ("event_rate", "observed_expected", "calibration_slope", "auc", "brier")
_FIFTHS, _THREE_GROUPS = (0.2, 0.4, 0.6, 0.8), (0.3, 0.7)
_EVENTS_FOR_FIFTHS = 500


def follow_up_summary(analysis: Analysis) -> FollowUpSummary | None:
    supplied, observed = analysis.study.supplied, analysis.study.observed
    if not isinstance(observed, FollowUp):
        return None
    assert isinstance(supplied.response, Surv)
    events, censored = analysis.study.cases, int(observed.censored.sum())
    competing = int(np.count_nonzero((observed.status == COMPETING) & ~observed.followed))
    is_whole = analysis.options.statistics is None
    return FollowUpSummary(
        horizon=observed.horizon,
        columns=list(supplied.response.columns),
        censored_labels=list(observed.censored_labels),
        competing_labels=list(observed.competing_labels),
        competing=competing,
        censored=censored,
        followed=len(observed.indicator) - events - competing - censored,
        censoring="pooled" if observed.pooled else "risk",
        censoring_by=supplied.response.censoring_by,
        alternative=_alternative(analysis) if censored and is_whole else [],
    )


def _alternative(analysis: Analysis) -> list[Row]:
    """The main figures with censoring pooled or, if that was asked for, within shares of risk."""
    observed = analysis.sample.observed
    assert isinstance(observed, FollowUp)
    sample = analysis.sample.observed_as(replace(observed, pooled=not observed.pooled))
    rows = Measures(
        sample, None, analysis.options, ["odds_ratio_per_sd", "auc"] if sample.is_score else COMPARED
    ).rows()
    return list(map(without_sums, rows)) if has_few_of_a_class(sample) else rows


def incidence_curves(sample: Sample, groups: RiskGroups) -> list[Incidence]:
    """For groups of whole tenths, so that they cut the ranking nowhere new."""
    if not isinstance(sample.observed, FollowUp):
        return []
    shares = np.array(_FIFTHS if sample.cases >= _EVENTS_FOR_FIFTHS else _THREE_GROUPS)
    edges = groups.edges_of_tenths
    nearest = np.abs(sample.share_before[edges] - shares[:, None]).argmin(axis=1)
    found = []
    for start, stop in pairwise(np.unique([0, *edges[nearest], len(sample)]).tolist()):
        weights, risk = sample.weights[start:stop], sample.risk[start:stop]
        if not weights.any():
            continue
        people = sample.observed.take(sample.order[start:stop])
        times, incidence = cumulative_incidence(people, weights)
        found.append(
            Incidence(
                lowest_risk=rounded(risk[0]) if start else None,
                highest_risk=rounded(risk[-1]) if stop < len(sample) else None,
                population_share=min(float(weights.sum()), 1.0),
                expected=float(np.average(risk, weights=weights)),
                observed=Curve(x=times.tolist(), y=all_rounded(incidence).tolist()),
                at_risk_times=even_times(people.horizon, AT_RISK_STEPS).tolist(),
                at_risk=numbers_at_risk(people),
            )
        )
    return found
