"""An outcome's own weights reach every sample, subgroup and resample."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccreport.design import cohort_sampling
from ccreport.outcomes import Observed
from ccreport.stats.sample import Sample


class UpperHalfTwice(Observed):
    """Like censoring weights, these depend on the risks, and on who else is in the sample."""

    def take(self, rows):
        return UpperHalfTwice(self.indicator[rows])

    def weigh(self, sampling, risk):
        above = risk > np.average(risk, weights=sampling.weights)
        return replace(sampling, weights=sampling.weights * (1 + above))


@pytest.fixture
def sample():
    outcome = np.array([1.0, 0, 1, 0])
    return Sample.of_risks(UpperHalfTwice(outcome), np.array([0.4, 0.1, 0.3, 0.2]), cohort_sampling(outcome))


def test_a_sample_and_a_part_of_it_have_the_whole_samples_weights(sample):
    assert_allclose(sample.weights, np.array([1, 1, 2, 2]) / 6)
    assert_allclose(sample.take(np.array([2, 3])).weights, [0.5, 0.5])


def test_a_subgroup_estimates_its_own(sample):
    assert_allclose(sample.subgroup(np.array([2, 3])).weights, [1 / 3, 2 / 3])


def test_a_resample_estimates_them_again(sample):
    weights = sample.resampled_weights(np.array([0.0, 0, 2, 2]))
    assert_allclose(weights / weights.sum(), [0, 0, 1 / 3, 2 / 3])
