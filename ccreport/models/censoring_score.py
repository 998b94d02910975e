"""Who is likely to drop out, by the terms of one or more models.

Shares of risk are too coarse for a fit, or for the difference of two models: drop-out that follows one
predictor then biases them. Both take shares of this score instead.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from ccreport.arrays import Floats, row_blocks, side_by_side, snap_ties
from ccreport.inference.censoring import HORIZON
from ccreport.models.families import Predictor, Probit
from ccreport.outcomes import FollowUp, Observed
from ccreport.study import Study

_MOST_STEPS = 25
_LARGEST_OFFSET = 30.0
_SHORTEST_EXPOSURE = 1e-6


def with_censoring_score(study: Study, *models: Predictor) -> Observed:
    """The study's outcomes, ready to be weighed within shares of the score."""
    observed = study.observed
    if not isinstance(observed, FollowUp) or observed.pooled or not observed.censored.any():
        return observed
    terms = [model.matrix for model in models]
    # A column of risks is an offset.
    known = [model.liability_offset if isinstance(model, Probit) else model.offset for model in models]
    offsets = [offset for offset in known if isinstance(offset, np.ndarray)]
    terms += [offset.clip(-_LARGEST_OFFSET, _LARGEST_OFFSET)[:, None] for offset in offsets]
    exposure = np.maximum(observed.ticks / HORIZON, _SHORTEST_EXPOSURE)
    weights = study.sampling.weights
    score = _log_rates(reduce(side_by_side, terms), weights * observed.censored, weights * exposure)
    order = np.argsort(score)
    score[order] = snap_ties(score[order])
    return replace(observed, score=score)


def _log_rates(columns: Floats, counts: Floats, exposure: Floats) -> Floats:
    """The linear predictor of a Poisson regression with an intercept, and the log exposure as its offset.

    Only its order is used. So unlike a model's fit, it takes columns that repeat one another, and stops
    where a level without any censoring has left the others behind.
    """
    centre, scale = columns.mean(axis=0), np.ptp(columns, axis=0)
    scale[scale == 0] = np.inf
    blocks = list(row_blocks(*columns.shape))

    def basis(rows: slice) -> Floats:
        return side_by_side(np.ones((rows.stop - rows.start, 1)), (columns[rows] - centre) / scale)

    def likelihood(log_rates: Floats) -> float:
        return float(counts @ log_rates - exposure @ np.exp(log_rates.clip(max=300)))

    log_rates = np.full(len(counts), np.log(counts.sum() / exposure.sum()))
    for _ in range(_MOST_STEPS):
        expected, size = exposure * np.exp(log_rates), columns.shape[1] + 1
        score, information = np.zeros(size), np.zeros((size, size))
        for rows in blocks:
            block = basis(rows)
            score += (counts[rows] - expected[rows]) @ block
            information += block.T * expected[rows] @ block
        step = np.linalg.lstsq(information, score, rcond=1e-13)[0]
        change, before = np.concatenate([basis(rows) @ step for rows in blocks]), likelihood(log_rates)
        while np.abs(change).max() > 0.5 and not likelihood(log_rates + change) > before:
            change /= 2
        log_rates += change
        if score @ step < 1e-14 * counts.sum():
            break
    return log_rates
