"""How much a model's performance on its own data flatters it, by Harrell's bootstrap.

Each draw resamples people within the design's cells, refits the model, and measures it on the draw and on
the sample. The mean gap is the optimism. Levels, knots and stand-ins stay those of the sample.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import NotComputable
from ccreport.formatting import counted
from ccreport.inference.intervals import Estimate
from ccreport.inference.resample import repeat
from ccreport.models.intercept import calibrate_intercept
from ccreport.models.refits import Refitter
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.statistic import Reweighted
from ccreport.validation.analysis import Analysis, ranking_score
from ccreport.validation.measures import Measures, row_of


def optimism_rows(analysis: Analysis, keys: Sequence[str]) -> list[Row]:
    wanted = {key: measure for key in keys if (measure := CATALOGUE[key].reweighted)}
    keys = list(wanted)
    bases = [CATALOGUE[key].based_on or key for key in wanted]
    apparent = Measures(analysis.sample, analysis.hypothesis, analysis.options, bases).rows()
    if analysis.study.sampling.sets is not None:
        wanted = {key: measure for key in wanted if (measure := CATALOGUE[key].reweighted_within_sets)}
    measured = [CATALOGUE[key].based_on for key in wanted]
    optimism = cache(partial(_optimism, analysis, list(wanted.values())))

    def corrected(row: Row) -> Estimate:
        if row.estimate is None:
            raise NotComputable(row.note)
        gaps = optimism()[:, measured.index(row.statistic)]
        usable = gaps[~np.isnan(gaps)]
        if len(usable) < len(gaps) / 2:
            raise NotComputable(f"Only {len(usable):,} of {len(gaps):,} bootstrap samples could be refitted.")
        limits = CATALOGUE[row.statistic].scale_at(None).limits
        estimate, lower, upper = (
            None if value is None else float(np.clip(value - usable.mean(), *limits))
            for value in (row.estimate, row.lower, row.upper)
        )
        lost = len(gaps) - len(usable)
        note = (
            f"{counted(lost, 'bootstrap sample')} had no fit, so the optimism may be understated."
            if lost
            else None
        )
        method = f"bootstrap, {len(usable):,} refits; the apparent interval, shifted"
        return Estimate(estimate or 0.0, lower, upper, method=method, note=note)

    return [row_of(key, partial(corrected, row)) for key, row in zip(keys, apparent, strict=True)]


def _optimism(analysis: Analysis, measures: Sequence[Reweighted]) -> Floats:
    """Draws x measures: the refitted model's performance on its draw, minus that on the sample."""
    fit, sample, study = analysis.model_fit, analysis.sample, analysis.study
    places = np.argsort(sample.order)  # Of the study's rows, in the sample.
    outcome, weights = study.outcome, sample.weights[places]
    # A cohort's share of cases is random too, and the intercept overfits it.
    resample = study.sampling.variance.bootstrap(
        sample.order[sample.canonical_order()], pooled=study.sampling.is_whole_cohort
    )
    cohorts = None if sample.cohorts is None else sample.cohorts[places]
    groups = cohorts if study.sampling.sets is None else study.sampling.sets
    refitter = Refitter(fit.solution)
    to_score = ranking_score(analysis.stored, analysis.scored)
    has_nuisance = fit.solution.predictor.size > fit.score.size
    # The refit's intercept needs the same last step as the model's had.
    recalibrate = fit.sampling.prevalence is not None or has_nuisance

    def gaps(generator: np.random.Generator, count: int) -> Floats:
        counts = resample(generator, count)
        found = np.full((count, len(measures)), np.nan)
        resampled = np.array([sample.resampled_weights(each[sample.order])[places] for each in counts])
        fit_weights = resampled if fit.sampling.general_weights else counts
        for draw, refit in enumerate(refitter.refit(outcome, fit_weights)):
            if refit is None:
                continue
            if has_nuisance:
                log_odds = fit.score.log_odds(refit.coefficients[: fit.score.size])
            else:
                log_odds = refit.log_odds - fit.sampling.fit_offset
            drawn = resampled[draw] / resampled[draw].sum()
            if recalibrate:
                log_odds += calibrate_intercept(log_odds, prevalence=float(drawn @ outcome), weights=drawn)
            score = to_score(log_odds)
            under = [measure(outcome, score, groups) for measure in measures]
            found[draw] = [value(drawn) - value(weights) for value in under]
        return found

    options = analysis.options
    return repeat(
        gaps,
        options.bootstrap,
        options.seed,
        rows=len(outcome),
        stream="Optimism bootstrap",
        label="Optimism bootstrap",
    )
