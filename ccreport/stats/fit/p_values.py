"""Tests of a model's fit, and their p-values."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import InputError, NotComputable
from ccreport.formatting import counted
from ccreport.inference.resample import repeat
from ccreport.logistic import SMALLEST_P, expit, two_sided_p
from ccreport.method_names import (
    ASYMPTOTIC,
    BOOTSTRAP,
    CHI_SQUARE,
    DESIGN_BASED,
    RAO_SCOTT,
    SIMULATED,
    SIMULATED_WEIGHTS,
)
from ccreport.models.refits import Refitter
from ccreport.stats.fit import directions
from ccreport.stats.fit.directions import Grid, Tails
from ccreport.stats.fit.null import Hypothesis, Null
from ccreport.stats.fit.null_draws import NullDraws, WeightedDraws
from ccreport.stats.fit.scores import Directions, Scores, score

PValues = Literal["simulated", "asymptotic", "bootstrap"]
FINE_TAIL_MAX = "tail_max_fine"
"""The tail max-test on the 10 x 10 grid, for tables that show it beside another grid."""
MAX_TESTS = ("tail_max", FINE_TAIL_MAX, "tail_hinge")
SCORE_TESTS = (*MAX_TESTS, "windmeijer", "stukel", "spiegelhalter")
_FINE_GRID = Grid.of(10)
MOST_DRAWS = 200_000
FEWEST_WEIGHTED_CASES = 30
"""Under general weights, fewer effective cases or controls than this give no p-value."""


@dataclass(frozen=True)
class TailRegion:
    """Where one direction of a max-test lies, and its z."""

    lower_share: float
    upper_share: float
    lower_stop: int
    upper_start: int
    """The region is the people before `lower_stop` and from `upper_start`, in order of rising risk."""
    z: float
    lower_sign: float


@dataclass(frozen=True)
class Basis:
    """What a test is made of, so that it can be pooled with others."""

    scores: Scores
    draw: Callable[[], Floats]
    """Gives draws x directions of z under the null."""


@dataclass(frozen=True)
class FitTest:
    statistic: float
    p_value: float | None
    method: str
    df: float | None = None
    p_asymptotic: float | None = None
    draws: int | None = None
    """Set when `p_value` is simulated; it is then at least 1 / (1 + draws)."""
    note: str | None = None
    regions: list[TailRegion] = field(default_factory=list, repr=False)
    basis: Basis | None = field(default=None, repr=False, compare=False)

    @property
    def region(self) -> TailRegion:
        """The region that gives a max-test's statistic; the first, of several that differ by rounding."""
        return next(region for region in self.regions if abs(region.z) >= self.statistic * (1 - 1e-7))


@dataclass(frozen=True)
class Settings:
    grid: Grid = field(default_factory=lambda: Grid.of(5))
    p_values: PValues = "simulated"
    draws: int | None = None
    """By default 9,999, or 999 refits."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.p_values not in get_args(PValues):
            raise InputError(
                f"p_values must be 'simulated', 'asymptotic' or 'bootstrap', not {self.p_values!r}."
            )
        if self.draws is not None:
            require_whole("The number of draws", self.draws, 19, MOST_DRAWS)
        require_whole("The seed", self.seed, 0, 2**53)


def require_whole(what: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{what} must be a whole number from {least:,} to {most:,}, not {value!r}.")


class FitTests:
    """Any of the tests on one hypothesis. Those in `wanted` share their parametric bootstrap."""

    def __init__(self, hypothesis: Hypothesis, settings: Settings, wanted: Collection[str]) -> None:
        self._hypothesis, self._settings = hypothesis, settings
        self._wanted = [key for key in SCORE_TESTS if key in wanted]
        bootstrap = settings.p_values == "bootstrap"
        draws = 9_999 if bootstrap else settings.draws or 9_999
        kind = NullDraws if hypothesis.split is None else WeightedDraws
        self._draws = kind(hypothesis.null, draws, settings.seed)
        self._refitted: Floats | None = None

    def run(self, key: str) -> FitTest:
        test = self.hosmer_lemeshow() if key == "hosmer_lemeshow" else self._score_test(key)
        draw = self._draws.normal if self._settings.p_values == "asymptotic" else self._draws.simulated
        return replace(
            test,
            note=" ".join(filter(None, [test.note, self._hypothesis.note])) or None,
            basis=Basis(self._last_scores, partial(draw, self._last_scores)),
        )

    def hosmer_lemeshow(self, groups: int = 10) -> FitTest:
        """Observed against expected cases in groups between the sample's quantiles of risk.

        Notes
        -----
        Tied risks stay together, so there may be fewer groups. The degrees of freedom are g - 2 on the
        fitting data, g - 1 with a refitted intercept, and g for fixed risks on a cohort. For fixed risks
        with an expected count below 1, chi-square rejects too often, and the p-value is simulated. Under
        general weights, the statistic is the sum of the groups' squared z.
        """
        hypothesis = self._hypothesis
        null = hypothesis.null
        grouped = directions.quantile_groups(null, groups)
        starts = grouped.edges[:-1]
        people, expected = np.diff(grouped.edges), np.add.reduceat(expit(null.log_odds), starts)
        controls = np.add.reduceat(expit(-null.log_odds), starts)
        variances = expected * controls / people
        df: float = len(starts) - hypothesis.lost_df
        if df < 1:
            raise NotComputable(
                f"The risks form only {len(starts)} groups, which leaves no degrees of freedom."
            )
        scores = self._last_scores = self._score(null, grouped)
        if null.weights is not None:
            statistic, count = float(scores.z @ scores.z), len(scores.kept)
            df = float(count**2 / np.square(scores.correlation).sum())
            test = FitTest(statistic, None, f"{RAO_SCOTT}, {len(starts)} groups", df)
            return self._weighted(test, "hosmer_lemeshow", scores, _chi_square_p(statistic * df / count, df))
        statistic = float(np.sum(np.add.reduceat(null.residual, starts) ** 2 / variances))
        method = f"{CHI_SQUARE}, {len(starts)} groups"
        smallest = min(expected.min(), controls.min())
        p_value = _chi_square_p(statistic, df)
        note = f"The smallest expected count in a group is {smallest:.2g}"
        fixed_and_sparse = smallest < 1 and hypothesis.lost_df < 2
        if fixed_and_sparse and self._settings.p_values != "asymptotic":
            drawn = np.square(self._draws.simulated(scores) * scores.std_errors) @ (
                1 / variances[scores.kept]
            )
            return FitTest(
                statistic,
                _exceedance(drawn, statistic),
                SIMULATED,
                df,
                p_value,
                len(drawn),
                f"{note}, so the p-value is simulated.",
            )
        return FitTest(
            statistic,
            p_value,
            method,
            df,
            note=f"{note}, so the p-value is approximate." if smallest < 5 else None,
        )

    def _score(self, null: Null, along: Directions) -> Scores:
        return score(null, along)

    def _score_test(self, key: str) -> FitTest:
        null, sample = self._hypothesis.null, self._hypothesis.sample
        if key == "tail_max" and self._settings.grid.has_risks:
            sample.require_absolute()
        scores, tails = _scores(null, key, self._settings.grid, scorer=self._score)
        z, self._last_scores = scores.z, scores
        size = float(_sizes(key, z[None], scores)[0])
        test = FitTest(size if key in (*MAX_TESTS, "stukel") else float(z[0]), None, ASYMPTOTIC)
        if tails is not None:
            regions = [
                TailRegion(
                    lower_share=float(tails.lower_shares[index]),
                    upper_share=float(tails.upper_shares[index]),
                    lower_stop=int(tails.lower_stops[index]),
                    upper_start=int(tails.upper_starts[index]),
                    z=float(value),
                    lower_sign=float(tails.lower_signs[index]),
                )
                for index, value in zip(scores.kept, z, strict=True)
            ]
            asymptotic = _exceedance(_sizes(key, self._draws.normal(scores), scores), size)
            test = replace(test, regions=regions, draws=self._draws.draws)
        elif key == "stukel":
            test = replace(test, df=int(np.linalg.matrix_rank(scores.correlation, tol=1e-6)))
            asymptotic = _chi_square_p(size, test.df or 1)
        else:
            asymptotic = two_sided_p(size)
        if null.weights is not None:
            return self._weighted(replace(test, method=DESIGN_BASED), key, scores, asymptotic)
        if self._settings.p_values == "asymptotic":
            return replace(test, p_value=asymptotic, p_asymptotic=asymptotic)
        if self._settings.p_values == "simulated":
            method, drawn = SIMULATED, _sizes(key, self._draws.simulated(scores), scores)
        else:
            method, drawn = BOOTSTRAP, self._bootstrap()[:, self._wanted.index(key)]
        usable = drawn[~np.isnan(drawn)]
        if len(usable) < len(drawn) / 2:
            raise NotComputable(
                f"Only {len(usable):,} of {len(drawn):,} bootstrap samples could be refitted."
            )
        note = (
            f"{counted(len(drawn) - len(usable), 'bootstrap sample')} had no fit."
            if len(usable) < len(drawn)
            else None
        )
        p_value = _exceedance(usable, size)
        return replace(
            test, p_value=p_value, p_asymptotic=asymptotic, method=method, draws=len(usable), note=note
        )

    def _weighted(self, test: FitTest, key: str, scores: Scores, asymptotic: float) -> FitTest:
        """The test with its p-value, under general weights."""
        if self._settings.p_values == "bootstrap" and key in SCORE_TESTS:
            raise NotComputable("A parametric bootstrap cannot repeat selection by general weights.")
        if (people := scores.null.effective_people) < FEWEST_WEIGHTED_CASES:
            note = (
                f"No p-value: with these weights the test needs {FEWEST_WEIGHTED_CASES} effective cases "
                f"and controls to hold its level, and has {int(people)}."
            )
            return replace(test, draws=None, note=note)
        if self._settings.p_values == "asymptotic":
            return replace(test, p_value=asymptotic, p_asymptotic=asymptotic)
        drawn = _sizes(key, self._draws.simulated(scores), scores)
        p_value = _exceedance(drawn, abs(test.statistic))
        return replace(
            test, p_value=p_value, p_asymptotic=asymptotic, method=SIMULATED_WEIGHTS, draws=len(drawn)
        )

    def _bootstrap(self) -> Floats:
        """Draws x wanted tests: draw outcomes from the fit, refit, and recompute regions and statistics."""
        if self._refitted is not None:
            return self._refitted
        hypothesis, wanted, grid = self._hypothesis, self._wanted, self._settings.grid
        fit = hypothesis.fit
        risk, refitter = expit(fit.log_odds), Refitter(fit)
        rank = np.arange(len(risk)) if hypothesis.rows is None else np.argsort(hypothesis.rows)
        # A refit's score may be on the sample's scale, and the grid's risks are the population's.
        own = hypothesis.null.score if hypothesis.rescore is None else hypothesis.rescore(fit)
        shift = float(np.mean(hypothesis.null.score) - np.mean(own))

        def statistics(generator: np.random.Generator, count: int) -> Floats:
            outcomes = (generator.random((count, len(risk)), dtype=np.float32)[:, rank] < risk).astype(
                np.float64
            )
            refits = refitter.refit_with_roots(outcomes) if fit.predictor.size else [fit] * count
            sizes = np.full((count, len(wanted)), np.nan)
            for draw, refit in enumerate(refits):
                if refit is None:
                    continue
                null = hypothesis.refitted(refit, outcomes[draw])
                for column, key in enumerate(wanted):
                    try:
                        scores, _ = _scores(null, key, grid, shift)
                    except (NotComputable, np.linalg.LinAlgError):
                        continue
                    sizes[draw, column] = _sizes(key, scores.z[None], scores)[0]
            return sizes

        draws, seed = self._settings.draws or 999, self._settings.seed
        self._refitted = repeat(
            statistics,
            draws,
            seed,
            rows=len(risk),
            stream="Parametric bootstrap",
            label="Parametric bootstrap",
        )
        return self._refitted


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment for testing all of these.

    >>> holm([0.04, 0.01, 0.5])
    [0.08, 0.03, 0.5]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(value) for value in adjusted.clip(max=1)]


def _scores(
    null: Null,
    key: str,
    grid: Grid,
    score_shift: float = 0.0,
    scorer: Callable[[Null, Directions], Scores] = score,
) -> tuple[Scores, Tails | None]:
    if key in MAX_TESTS:
        grid = _FINE_GRID if key == FINE_TAIL_MAX else grid
        tails = (
            directions.hinges(null)
            if key == "tail_hinge"
            else directions.tail_regions(null, grid, score_shift)
        )
        return scorer(null, tails.directions), tails
    along = {
        "windmeijer": directions.windmeijer,
        "stukel": directions.stukel,
        "spiegelhalter": directions.spiegelhalter,
    }
    return scorer(null, along[key](null)), None


def _sizes(key: str, z: Floats, scores: Scores) -> Floats:
    """For each row of z, the statistic whose large values count against the model."""
    sizes: Floats = np.abs(z).max(axis=1)
    if key == "stukel":
        sizes = (z @ np.linalg.pinv(scores.correlation, 1e-6, hermitian=True) * z).sum(axis=1)
    elif key == "hosmer_lemeshow":
        sizes = np.square(z).sum(axis=1)
    return sizes


def _exceedance(drawn: Floats, observed: float) -> float:
    return (1 + int((drawn >= observed * (1 - 1e-9)).sum())) / (1 + len(drawn))


def _chi_square_p(statistic: float, df: float) -> float:
    from scipy.special import chdtrc

    return max(float(chdtrc(df, statistic)), SMALLEST_P)
