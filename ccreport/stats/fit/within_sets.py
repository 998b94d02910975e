"""Tests of fit in matched sets: the usual directions, scored under the conditional likelihood.

For directions A and each person's chance P of being a case of their set, U = A'(y - P). Its covariance is
that of the cases' sum of A, less what the fitted terms J absorbed.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ccreport.arrays import Floats, Ints
from ccreport.errors import NotComputable
from ccreport.inference.observed import Observed
from ccreport.inference.resample import repeat
from ccreport.models.conditional import Conditional
from ccreport.models.families import Predictor
from ccreport.models.set_laws import Batch
from ccreport.models.solver import NoSolution, Solution, maximise, solve
from ccreport.stats.fit.null import Hypothesis, Null
from ccreport.stats.fit.null_draws import NullDraws
from ccreport.stats.fit.p_values import FitTests, Settings
from ccreport.stats.fit.scores import Directions, Scores
from ccreport.stats.sample import Sample
from ccreport.stats.within_sets import complete_sets

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TESTS_WITHIN_SETS = ("tail_max", "tail_hinge", "windmeijer")
EXACT_CASES = 400
"""The sets with the most extreme scores are drawn exactly until they hold so many, and the rest as normal."""
_NO_VARIANCE = 1e-10


@dataclass(frozen=True)
class MatchedHypothesis(Hypothesis):
    """Its `fit` is an unconditional intercept, which only shapes the directions."""

    conditional: Conditional = field(kw_only=True)
    """In the sample's order. Its columns are the terms that were fitted to these people, whitened."""
    log_odds: Floats = field(kw_only=True)
    """Under the conditional fit."""
    slope_is_free: bool = field(kw_only=True)

    def fitted_again(self, outcome: Floats) -> "MatchedHypothesis":
        """To other outcomes, in the sample's order, with the same number of cases in each set."""
        columns, log_odds, fit = self.conditional.predictor.matrix, self.sample.log_odds, None
        if columns.size and not self.slope_is_free:
            model = Predictor(columns - columns.mean(axis=0), log_odds)
            fit = maximise(replace(self.conditional, predictor=model, outcome=outcome), most_iterations=30)
            log_odds = fit.log_odds
        sample = Sample.of_log_odds(Observed(outcome), log_odds, self.sample.sampling, self.sample.absolute)
        return matched_hypothesis(sample, fit, self.slope_is_free)

    def score(self, directions: Directions) -> Scores:
        count, size = len(directions.loadings), len(directions.loadings) + self.conditional.predictor.size
        totals, products, scale = np.zeros(size), np.zeros((size, size)), np.zeros(count)
        for batch in self.conditional.batches:
            law, values = batch.law(self.log_odds), self._values(directions, batch.rows)
            scale += np.einsum("cms,ms->c", np.square(values[:count]), law.chances * (1 - law.chances))
            values -= values[:, :1].copy()
            totals += np.einsum("cms,ms->c", values, self.sample.outcome[batch.rows] - law.chances)
            for factor in law.factors(values):
                products += factor.T @ factor
        absorbed = np.linalg.solve(products[count:, count:], products[count:, :count]).astype(np.float64)
        covariance = products[:count, :count] - products[:count, count:] @ absorbed
        kept = np.flatnonzero(covariance.diagonal() > _NO_VARIANCE * scale)
        if not len(kept):
            raise NotComputable(
                "Nothing is left to test: the sets and the model's terms fit these directions exactly."
            )
        return Scores(
            self.null,
            replace(directions, loadings=directions.loadings[kept]),
            kept,
            (totals[:count] - totals[count:] @ absorbed)[kept],
            covariance[kept][:, kept],
            absorbed[:, kept],
        )

    def effects(self, scores: Scores, rows: Ints) -> Floats:
        """Directions x members x sets: A*, in standard errors."""
        change = np.vstack([np.eye(len(scores.kept)), -scores.absorbed]) / scores.std_errors
        return np.tensordot(change.T, self._values(scores.directions, rows), 1)

    def _values(self, directions: Directions, rows: Ints) -> Floats:
        people = rows.ravel()
        values = np.vstack([directions.at(people).T, self.conditional.predictor.matrix[people].T])
        return values.reshape(-1, *rows.shape)


def matched_hypothesis(sample: Sample, fit: Solution | None, free_slope: bool = False) -> MatchedHypothesis:
    """For a model's `fit` to these sets, or for fixed risks, whose slope may be refitted."""
    sample, note = sample.interior()
    sample, sets = complete_sets(sample)
    sample.require_classes()
    log_odds, columns = sample.log_odds, np.zeros((len(sample), 0))
    line = Conditional.of(Predictor(log_odds[:, None]), sample.outcome, sets)
    if line.absorbed().size:
        raise NotComputable("The members of each set have the same risk, so there is no shape to test.")
    try:
        if fit is not None:
            columns = (fit.predictor.matrix @ fit.root)[sample.order]
        elif free_slope:
            fit = maximise(line)
            log_odds, columns = fit.log_odds, line.predictor.matrix @ fit.root
        intercept = solve(Predictor(np.ones((len(sample), 1)), log_odds - log_odds.mean()), sample.outcome)
    except NoSolution:
        raise NotComputable("The risks separate the cases from their own controls.") from None
    conditional = replace(line, predictor=Predictor(columns))
    return MatchedHypothesis(
        sample,
        None,
        intercept,
        0,
        note=note,
        conditional=conditional,
        log_odds=log_odds,
        slope_is_free=free_slope,
    )


class SetDraws(NullDraws):
    """Draws each set's cases from the conditional distribution, without refitting."""

    def __init__(self, hypothesis: MatchedHypothesis, draws: int, seed: int) -> None:
        super().__init__(hypothesis.null, draws, seed)
        self._hypothesis = hypothesis

    def simulated(self, scores: Scores) -> Floats:
        hypothesis, rest = self._hypothesis, scores.correlation
        drawn = np.zeros((self.draws, len(rest)))
        for batch, cases in self._exact:
            law, effects = batch.law(hypothesis.log_odds), hypothesis.effects(scores, batch.rows)
            for factor in law.factors(effects):
                rest = rest - factor.T @ factor
            by_row = np.ascontiguousarray(effects.reshape(len(effects), -1).T)
            drawn += cases @ by_row - law.chances.ravel() @ by_row
        return drawn + self._normal(rest)

    @cached_property
    def _exact(self) -> list[tuple[Batch, "csr_array[np.float64, tuple[int, int]]"]]:
        """The sets that are drawn exactly, and draws x their rows, which marks the cases."""
        from scipy.sparse import csr_array

        sample, generator = self._hypothesis.sample, np.random.default_rng([self._seed, 1])
        sets = sample.sampling.sets
        assert sets is not None
        below, above = (np.searchsorted(sample.score, sample.score, side) for side in ("left", "right"))
        depth = np.full(sets.max() + 1, len(sample))
        np.minimum.at(depth, sets, np.minimum(below, len(sample) - above))
        outermost = np.argsort(depth, kind="stable")
        chosen = outermost[np.bincount(sets, sample.outcome)[outermost].cumsum() <= EXACT_CASES]
        found = []
        for rows, cases in self._hypothesis.conditional.batches:
            batch = Batch(rows[:, np.isin(sets[rows[0]], chosen)], cases)
            if count := batch.rows.shape[1]:
                places = draw_cases(batch, self._hypothesis.log_odds, self.draws, generator).ravel()
                ends = np.arange(self.draws + 1) * cases * count
                marks = csr_array((np.ones(len(places)), places, ends), (self.draws, batch.rows.size))
                found.append((batch, marks))
        return found


def draw_cases(batch: Batch, log_odds: Floats, draws: int, generator: np.random.Generator) -> Ints:
    """Draws x cases: places among the batch's rows, flattened."""
    law, count = batch.law(log_odds), batch.rows.shape[1]
    return np.vstack([law.draw(which, draws, generator) * count + which for which in range(count)]).T


class FitTestsWithinSets(FitTests):
    def __init__(self, hypothesis: Hypothesis, settings: Settings, wanted: Collection[str]) -> None:
        super().__init__(hypothesis, settings, [key for key in wanted if key in TESTS_WITHIN_SETS])
        assert isinstance(hypothesis, MatchedHypothesis)
        self._matched = hypothesis
        self._draws = SetDraws(hypothesis, self._draws.draws, settings.seed)

    def _score(self, null: Null, along: Directions) -> Scores:
        return self._matched.score(along)

    def _bootstrap(self) -> Floats:
        """Draws x wanted tests: draw each set's cases, refit, and recompute regions and statistics."""
        if self._refitted is not None:
            return self._refitted
        hypothesis, wanted, settings = self._matched, self._wanted, self._settings
        quick = replace(settings, p_values="asymptotic", draws=19)

        def statistics(generator: np.random.Generator, count: int) -> Floats:
            outcomes, sizes = np.zeros((count, len(hypothesis.sample))), np.full((count, len(wanted)), np.nan)
            for batch in hypothesis.conditional.batches:
                cases = batch.rows.ravel()[draw_cases(batch, hypothesis.log_odds, count, generator)]
                np.put_along_axis(outcomes, cases, 1.0, axis=1)
            for draw, outcome in enumerate(outcomes):
                with suppress(NotComputable):
                    tests = FitTestsWithinSets(hypothesis.fitted_again(outcome), quick, wanted)
                    for column, key in enumerate(wanted):
                        with suppress(NotComputable):
                            sizes[draw, column] = abs(tests.run(key).statistic)
            return sizes

        name, rows = "Parametric bootstrap", len(hypothesis.sample)
        self._refitted = repeat(
            statistics, settings.draws or 999, settings.seed, rows=rows, stream=name, label=name
        )
        return self._refitted
