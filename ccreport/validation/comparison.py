"""Paired differences between two models on the same people."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ccreport.disclosure import is_few
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate, Linearised, normal
from ccreport.result import Row
from ccreport.stats.accuracy import linearised_brier
from ccreport.stats.discrimination import linearised_auc
from ccreport.stats.fit.null import fixed_risks
from ccreport.stats.sample import Sample
from ccreport.stats.thresholds import linearised_net_benefit
from ccreport.validation.analysis import Analysis, Comparator, sample_of
from ccreport.validation.by_construction import mark_by_construction
from ccreport.validation.measures import Measures, row_of
from ccreport.validation.withholding import has_few_of_a_class, without_sums

_COMPARATORS_OWN = ("n", "observed_expected", "calibration_slope", "auc", "brier", "net_benefit")


def comparison_rows(analysis: Analysis, other: Comparator, keys: Sequence[str]) -> list[Row]:
    main, second = sample_of(analysis.stored, other.main), sample_of(other.model.stored, other.scored)
    own = [key for key in keys if key in _COMPARATORS_OWN]
    rows = Measures(second, partial(fixed_risks, second), analysis.options, own).rows(model=other.name)
    rows = mark_by_construction(Analysis(other.model, other.scored, analysis.options), rows, other.apparent)
    # With the difference, its Brier score gives the main model's on these people, and so on the rest.
    if is_few(len(analysis.sample) - len(second)) or has_few_of_a_class(second):
        rows = list(map(without_sums, rows))

    def difference(measure: Callable[[Sample], Linearised], limits: tuple[float, float]) -> Estimate:
        if (main.cohorts is None) != (second.cohorts is None):
            raise NotComputable(
                "One model ranks people within cohorts and the other does not. Give both the same cohorts."
            )
        found = _in_study_order(measure(main), main) - _in_study_order(measure(second), second)
        return normal(
            found.value,
            found.std_error(other.main.study.sampling),
            ideal=0.0,
            limits=limits,
            method="paired Wald",
        )

    measures: list[tuple[str, float | None, Callable[[Sample], Linearised], float]] = [
        ("auc_difference", None, linearised_auc, 1.0),
        ("brier_difference", None, linearised_brier, 1.0),
    ]
    for value in analysis.options.thresholds:
        benefit = partial(linearised_net_benefit, threshold=value)
        measures.append(("net_benefit_difference", value, benefit, max(1, value / (1 - value))))
    for key, threshold, measure, limit in measures:
        if key in keys:
            rows.append(
                row_of(
                    key, partial(difference, measure, (-limit, limit)), model=other.name, threshold=threshold
                )
            )
    return rows


def _in_study_order(found: Linearised, sample: Sample) -> Linearised:
    influence = np.empty(len(sample))
    influence[sample.order] = found.influence
    return Linearised(found.value, influence)
