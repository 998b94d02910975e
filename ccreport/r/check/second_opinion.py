"""Where R is absent, statsmodels fits the model again."""

import warnings

import numpy as np

from ccreport.r.check.agreement import Ledger
from ccreport.r.check.comparing import compare_coefficients
from ccreport.result import SECOND_OPINION, Findings
from ccreport.validation import Analysis


def second_opinion(analysis: Analysis, findings: Findings) -> Ledger:
    """Empty unless the model is an ordinary logistic regression whose data are at hand.

    statsmodels gets ccreport's model matrix, so this checks the solver and not the formula.
    """
    ledger, origin = Ledger(), analysis.model.origin
    if origin is None or origin.model_fit.predictor.curved or origin.specification.firth:
        return ledger
    if origin.specification.design.conditions_on_sets:
        return ledger
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    predictor, study = origin.model_fit.predictor, origin.model_fit.study
    sampling = origin.model_fit.sampling
    offset = np.zeros(len(study.outcome)) + predictor.offset
    if sampling.common_offset is None:
        offset += sampling.offset
    weights = sampling.fit_weights
    # Scaled columns keep statsmodels' pseudo-inverse from taking a large one for a sign of collinearity.
    sizes = np.abs(predictor.matrix).max(axis=0)
    glm = GLM(study.outcome, predictor.matrix / sizes, Binomial(), offset=offset, var_weights=weights)
    with warnings.catch_warnings(action="ignore"):
        fit = glm.fit(start_params=glm.fit(tol=1e-10).params, tol=1e-10)
    # Its standard errors know nothing of weights or strata, and then only set the tolerance.
    is_plain = not sampling.general_weights and sampling.matching_strata is None
    answers = [
        {"estimate": estimate, "std_error" if is_plain else "unit": error}
        for estimate, error in zip((fit.params / sizes).tolist(), (fit.bse / sizes).tolist(), strict=True)
    ]
    compare_coefficients(ledger, findings.coefficients, answers, SECOND_OPINION)
    return ledger
