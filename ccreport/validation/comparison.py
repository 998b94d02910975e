"""Paired differences between two models on the same people."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ccreport.disclosure import is_few
from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate
from ccreport.models.censoring_score import with_censoring_score
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE, about
from ccreport.stats.linearised import Linearised
from ccreport.stats.statistic import Statistic
from ccreport.stats.workings import Workings
from ccreport.validation.analysis import Analysis, Comparator, sample_of
from ccreport.validation.by_construction import mark_by_construction
from ccreport.validation.measures import Measures, row_of
from ccreport.validation.withholding import has_few_of_a_class, without_sums


def comparison_rows(analysis: Analysis, other: Comparator, keys: Sequence[str]) -> list[Row]:
    main, second = sample_of(analysis.stored, other.main), sample_of(other.model.stored, other.scored)
    options = analysis.options
    theirs = Measures(second, None, options, [key for key in keys if CATALOGUE[key].of_comparators])
    rows = theirs.rows(model=other.name)
    rows = mark_by_construction(Analysis(other.model, other.scored, analysis.options), rows, other.apparent)
    # With the difference, its Brier score gives the main model's on these people, and so on the rest.
    if is_few(len(analysis.sample) - len(second)) or has_few_of_a_class(second):
        rows = list(map(without_sums, rows))

    ours, paired = (
        Workings(main, thresholds=options.thresholds),
        Workings(second, thresholds=options.thresholds),
    )
    if other.main.study.horizon is not None:
        # A difference needs the same censoring weights on both sides.
        terms = other.main.before_recalibration, other.scored.before_recalibration
        observed = with_censoring_score(other.main.study, *terms)
        ours = replace(ours, sample=sample_of(analysis.stored, other.main, observed))
        paired = replace(paired, sample=sample_of(other.model.stored, other.scored, observed))

    def difference(statistic: Statistic, threshold: float | None) -> Estimate:
        if (main.cohorts is None) != (second.cohorts is None):
            raise NotComputable(
                "One model ranks people within cohorts and the other does not. Give both the same cohorts."
            )
        found, rival = (statistic.computed(on, threshold) for on in (ours, paired))
        assert isinstance(found, Linearised)
        assert isinstance(rival, Linearised)
        return (found - rival).estimate(statistic.scale_at(threshold), statistic.ideal)

    return rows + [
        row_of(key, partial(difference, statistic, threshold), model=other.name, threshold=threshold)
        for key, statistic in about("differences").items()
        if key in keys
        for threshold in options.thresholds_of(key)
    ]
