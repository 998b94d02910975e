"""The solver knows a likelihood only by its value, score and information."""

import numpy as np
import pytest
import statsmodels.api as sm

from ccreport.models.families import Predictor
from ccreport.models.likelihoods import Bernoulli, Firth, Likelihood
from ccreport.models.refits import Refitter
from ccreport.models.solver import maximise


class Poisson(Likelihood):
    def value(self, coefficients, log_odds):
        return float(self.outcome @ log_odds - np.exp(log_odds).sum())

    def blocks(self, coefficients, log_odds, fill=False):
        if fill:
            log_odds[:] = self.predictor.log_odds(coefficients)
        mean, jacobian = np.exp(log_odds), self.predictor.jacobian(coefficients)
        yield slice(None), self.outcome - mean, jacobian, jacobian * np.sqrt(mean)[:, None]

    def start(self):
        return np.zeros(self.predictor.size)


def test_a_new_likelihood_is_maximised_and_refitted_as_statsmodels_fits_it():
    generator = np.random.default_rng(0)
    matrix = sm.add_constant(generator.normal(size=(200, 2)))
    counts = generator.poisson(np.exp(matrix @ [1.0, 0.8, -0.5]), size=(2, 200)).astype(float)
    first, second = (sm.Poisson(outcome, matrix).fit(disp=False, tol=1e-12) for outcome in counts)
    fit = maximise(Poisson(Predictor(matrix), counts[0]))
    assert fit.coefficients == pytest.approx(first.params, rel=1e-8)
    assert fit.covariance == pytest.approx(first.cov_params(), rel=1e-6)
    (refit,) = Refitter(fit).refit(counts[1:])
    assert refit.coefficients == pytest.approx(second.params, rel=1e-6)


@pytest.mark.parametrize("kind", [Bernoulli, Firth])
def test_the_steps_end_where_the_value_is_flat(kind):
    generator = np.random.default_rng(1)
    predictor = Predictor(sm.add_constant(generator.normal(size=(40, 2))))
    likelihood = kind(predictor, generator.integers(2, size=40).astype(float))
    best = maximise(likelihood).coefficients
    for step in 1e-5 * np.eye(3):
        above, below = (likelihood.value(at, predictor.log_odds(at)) for at in (best + step, best - step))
        assert (above - below) / 2e-5 == pytest.approx(0, abs=1e-6)
