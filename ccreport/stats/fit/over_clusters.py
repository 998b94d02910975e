"""The tests of fit where people were drawn in clusters."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import NotComputable
from ccreport.inference.sampling import Sampling
from ccreport.method_names import OVER_CLUSTERS
from ccreport.stats.fit.null import Hypothesis
from ccreport.stats.fit.p_values import MAX_TESTS, Basis, FitTest, FitTests, Settings, _exceedance, _sizes
from ccreport.stats.fit.scores import Scores

FEWEST_DEGREES = 8
"""With fewer degrees of freedom, what the clusters add is too poorly known for a p-value."""


class FitTestsOverClusters(FitTests):
    """The test for independent people, plus what the clusters add to each score's variance.

    Notes
    -----
    That is the sandwich over clusters less the sandwich over people, or 0 if it is negative. The sandwich
    alone shrinks just when a tail happens to hold too few cases, and then rejects far too often. The null's
    draws are those for independent people plus a normal term for the clusters. Each is divided by a
    standard error that varies as a chi-square on the design's degrees of freedom, as in Student's t.
    """

    def __init__(self, hypothesis: Hypothesis, settings: Settings, wanted: Collection[str]) -> None:
        sample = hypothesis.sample
        self._variance, self._method = sample.sampling.variance, settings.p_values
        people = replace(sample, sampling=_one_by_one(sample.sampling), as_drawn=_one_by_one(sample.as_drawn))
        super().__init__(replace(hypothesis, sample=people), replace(settings, p_values="asymptotic"), wanted)

    def run(self, key: str) -> FitTest:
        if self._method == "bootstrap" and key != "hosmer_lemeshow":
            raise NotComputable(
                "A parametric bootstrap draws people one by one, so it cannot repeat clusters."
            )
        if (df := self._variance.df or 0) < FEWEST_DEGREES:
            raise NotComputable(
                f"The test needs {FEWEST_DEGREES} degrees of freedom (clusters less strata), and has {df}."
            )
        test, alone = super().run(key), self._last_scores
        added = self._added_by_clusters(alone)
        scores = replace(alone, covariance=alone.covariance + added @ added.T)
        size = float(_sizes(key, scores.z[None], scores)[0])
        test = replace(
            test,
            statistic=float(scores.z[0]) if key in ("windmeijer", "spiegelhalter") else size,
            regions=[
                replace(each, z=float(z)) for each, z in zip(test.regions, scores.z, strict=key in MAX_TESTS)
            ],
            method=OVER_CLUSTERS,
            df=None,
        )
        if test.p_value is None:
            return test
        generator, draws = np.random.default_rng([self._settings.seed, 3]), self._draws.draws
        shared = generator.standard_normal((draws, len(added))) @ added.T
        errors = np.sqrt(generator.chisquare(df, (draws, 1)) / df) * scores.std_errors

        def drawn(method: str) -> Floats:
            independent = (self._draws.normal if method == "asymptotic" else self._draws.simulated)(alone)
            return (independent * alone.std_errors + shared) / errors

        def p_value(method: str) -> float:
            return _exceedance(_sizes(key, drawn(method), scores), size)

        asymptotic = p_value("asymptotic")
        return replace(
            test,
            p_value=asymptotic if self._method == "asymptotic" else p_value(self._method),
            basis=Basis(scores, partial(drawn, self._method)),
            p_asymptotic=asymptotic,
            draws=draws,
            note=self._hypothesis.note,
        )

    def _added_by_clusters(self, scores: Scores) -> Floats:
        """A root of that covariance. Its correlations are those of the difference's positive part."""
        over_people = self._hypothesis.sample.sampling.variance
        excess = self._variance.covariance(scores.influences()) - over_people.covariance(scores.influences())
        excess /= np.outer(scores.std_errors, scores.std_errors)
        values, vectors = np.linalg.eigh(excess)
        root = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T
        lengths = np.linalg.norm(root, axis=1).clip(min=1e-100)
        scaled: Floats = (
            root * (np.sqrt(excess.diagonal().clip(min=0)) / lengths * scores.std_errors)[:, None]
        )
        return scaled


def _one_by_one(sampling: Sampling) -> Sampling:
    return replace(sampling, variance=sampling.variance.unclustered())
