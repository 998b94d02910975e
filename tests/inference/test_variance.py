"""Each route to a variance, against the textbook formula for a stratified sample."""

import numpy as np
import pytest

from ccreport.inference.variance import Variance


@pytest.mark.parametrize("count", [2, 7])
def test_every_route_gives_the_stratified_covariance(count):
    generator = np.random.default_rng(count)
    cells, bins = generator.integers(count, size=200), generator.integers(6, size=200)
    (x, y), (a, b) = generator.normal(1, size=(2, 200)), generator.normal(size=(2, 2, 3, 2))
    u = (a.reshape(2, 6)[:, bins] * x + b.reshape(2, 6)[:, bins] * y).T
    noise = generator.normal(size=(count, 3)) / 10
    parts = [u[cells == cell] for cell in range(count)]
    moved = noise.T @ [part.sum(axis=0) for part in parts]
    expected = sum(len(part) * np.cov(part.T) for part in parts) + moved.T @ moved

    variance = Variance(cells, np.bincount(cells).astype(float), noise)
    assert variance.of(u[:, 0]) == pytest.approx(expected[0, 0])
    assert variance.covariance([(slice(None), u, np.eye(2))]) == pytest.approx(expected)
    assert u.T @ variance.kernel(u) == pytest.approx(expected)
    assert variance.binned(bins, (3, 2), x, y).variance(a, b) == pytest.approx(expected.diagonal())
