"""How much a model's performance on its own data flatters it, by Harrell's bootstrap.

Each draw resamples people within the design's cells, refits the model, and measures it on the draw and on
the sample. The mean gap is the optimism. Levels, knots and stand-ins stay those of the sample.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.formatting import counted
from ccreport.inference.intervals import Estimate
from ccreport.inference.resample import repeat
from ccreport.logistic import expit
from ccreport.models.families import Predictor
from ccreport.models.intercept import calibrate_intercept
from ccreport.models.refits import Refitter
from ccreport.models.solver import NoSolution, solve
from ccreport.result import Row
from ccreport.stats.catalogue import OPTIMISM_CORRECTED
from ccreport.stats.discrimination import area_under, rankings
from ccreport.stats.sample import snap_ties
from ccreport.validation.analysis import Analysis, ranking_score
from ccreport.validation.measures import Measures, row_of

_MEASURES = [key.removesuffix("_corrected") for key in OPTIMISM_CORRECTED]
_LIMITS = {"auc": (0, 1), "brier": (0, 1), "calibration_slope": (-np.inf, np.inf)}


def optimism_rows(analysis: Analysis, keys: Sequence[str]) -> list[Row]:
    wanted = [key.removesuffix("_corrected") for key in keys if key in OPTIMISM_CORRECTED]
    if not wanted:
        return []
    apparent = Measures(analysis.sample, analysis.hypothesis, analysis.options, wanted).rows()
    optimism = cache(partial(_optimism, analysis))

    def corrected(row: Row) -> Estimate:
        if row.estimate is None:
            raise NotComputable(row.note)
        gaps = optimism()[:, _MEASURES.index(row.statistic)]
        usable = gaps[~np.isnan(gaps)]
        if len(usable) < len(gaps) / 2:
            raise NotComputable(f"Only {len(usable):,} of {len(gaps):,} bootstrap samples could be refitted.")
        limits = _LIMITS[row.statistic]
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

    return [row_of(f"{row.statistic}_corrected", partial(corrected, row)) for row in apparent]


def _optimism(analysis: Analysis) -> Floats:
    """Draws x measures: the refitted model's performance on its draw, minus that on the sample."""
    fit, sample, study = analysis.model_fit, analysis.sample, analysis.study
    outcome, weights = study.outcome, study.sampling.weights / study.sampling.weights.sum()
    # A cohort's share of cases is random too, and the intercept overfits it.
    resample = study.sampling.variance.bootstrap(
        sample.order[sample.canonical_order()], pooled=study.sampling.is_whole_cohort
    )
    cohorts = None if sample.cohorts is None else sample.cohorts[np.argsort(sample.order)]
    refitter = Refitter(fit.solution)
    to_score = ranking_score(analysis.stored, analysis.scored)
    has_nuisance = fit.solution.predictor.size > fit.score.size
    # The refit's intercept needs the same last step as the model's had.
    recalibrate = study.sampling.prevalence is not None or has_nuisance

    def gaps(generator: np.random.Generator, count: int) -> Floats:
        counts = resample(generator, count)
        found = np.full((count, len(_MEASURES)), np.nan)
        fit_weights = counts if study.sampling.fit_weights is None else counts * study.sampling.fit_weights
        for draw, refit in enumerate(refitter.refit(outcome, fit_weights)):
            if refit is None:
                continue
            if has_nuisance:
                log_odds = fit.score.log_odds(refit.coefficients[: fit.score.size])
            else:
                log_odds = refit.log_odds - study.sampling.fit_offset
            drawn = sample.resampled_weights(counts[draw])
            if recalibrate:
                log_odds += calibrate_intercept(log_odds, prevalence=float(drawn @ outcome), weights=drawn)
            found[draw] = _gap(outcome, to_score(log_odds), drawn, weights, cohorts)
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


def _gap(
    outcome: Floats, log_odds: Floats, drawn: Floats, original: Floats, cohorts: Ints | None
) -> list[float]:
    order = np.argsort(log_odds)
    ranked = rankings(outcome[order], snap_ties(log_odds[order]), None if cohorts is None else cohorts[order])
    line = Predictor(np.vstack([np.ones(len(log_odds)), log_odds]).T)
    try:
        # The last step squares the error, so this stops within about 0.0001 of the slope.
        slopes = [
            solve(line, outcome, w, start=np.array([0.0, 1.0]), tolerance=0.03).coefficients[1]
            for w in (drawn, original)
        ]
    except NoSolution:
        slopes = [np.nan, np.nan]
    return [
        area_under(ranked, drawn[order]) - area_under(ranked, original[order]),
        float((drawn - original) @ np.square(outcome - expit(log_odds))),
        slopes[0] - slopes[1],
    ]
