"""On a model's own data, each centre is scored by the fit to all the others."""

from dataclasses import replace

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import InputError
from ccreport.models.intercept import calibrate_intercept
from ccreport.models.solver import NoSolution, maximise
from ccreport.stats.sample import Sample
from ccreport.validation.analysis import Analysis, sample_of


def held_out_sample(analysis: Analysis, centre_of: Ints, names: list[str]) -> Sample:
    """Levels, knots, stand-ins and weights stay those of the whole sample."""
    _require_repeatable(analysis)
    fit, outcome = analysis.model_fit, analysis.study.outcome
    likelihood, weights = fit.solution.likelihood, fit.sampling.weights
    has_nuisance = fit.solution.predictor.size > fit.score.size
    log_odds: Floats = np.empty(len(outcome))
    for centre in np.unique(centre_of):
        others = centre_of != centre
        kept = others * (1.0 if likelihood.weights is None else likelihood.weights)
        try:
            refit = maximise(
                replace(likelihood, weights=kept),
                start=None if fit.solution.binding.size else fit.solution.coefficients,
            )
        except NoSolution:
            raise InputError(
                f"The model cannot be fitted without the centre {names[centre]!r}: a term rests on that"
                " centre alone, as one for the centres does. A new centre would have no such term. Take it"
                " out of the formula, or give the column as `by`."
            ) from None
        if has_nuisance:
            found = fit.score.log_odds(refit.coefficients[: fit.score.size])
        else:
            found = refit.log_odds - fit.sampling.fit_offset
        if fit.sampling.prevalence is not None or has_nuisance:
            shares = weights[others] / weights[others].sum()
            rate = float(shares @ outcome[others])
            found = found + calibrate_intercept(found[others], prevalence=rate, weights=shares)
        log_odds[~others] = found[~others]
    if np.isnan(log_odds).any():
        raise InputError(
            "Fitted to the other centres, the additive model gives some people a negative risk. Use the"
            " multiplicative family, or give the column of centres as `by`."
        )
    return sample_of(analysis.stored, replace(analysis.scored, log_odds=log_odds))


def _require_repeatable(analysis: Analysis) -> None:
    if analysis.stored.equation.cohorts is not None:
        reason = "It has an intercept for each of its `cohorts`, which a new centre would lack"
    elif not analysis.fitted_here or analysis.stored.recalibration is not None:
        reason = "A Cox model or a recalibration cannot be fitted again without each centre"
    elif not analysis.refits_to_itself(rtol=1e-5, atol=1e-6):
        reason = "It has been calibrated since, or was fitted under another design"
    else:
        return
    raise InputError(
        f"`centres` cannot judge this model on the data that it was made from. {reason}. Validate it on"
        " other data, or give the column as `by`."
    )
