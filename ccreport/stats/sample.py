"""Outcomes, predicted risks and their sampling: what every statistic takes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ccreport.arrays import Floats, Ints, snap_ties
from ccreport.errors import NotComputable
from ccreport.formatting import counted
from ccreport.inference.censoring import Censored
from ccreport.inference.intervals import TOO_FEW_CLUSTERS, critical_value
from ccreport.inference.observed import Observed
from ccreport.inference.sampling import Sampling
from ccreport.logistic import expit, logit
from ccreport.stats.fit.weights import SplitWeights

NEGLIGIBLE = 1e-60
"""A total this small is taken as 0, since a ratio to it could overflow."""


@dataclass(frozen=True)
class Sample:
    """People in order of rising risk."""

    outcome: Floats
    risk: Floats
    sampling: Sampling
    order: Ints
    """Each person's position in the arrays that the sample was made from."""
    observed: Observed
    as_drawn: Sampling
    """These two are in those arrays' order, and are kept to estimate the outcome's weights again."""
    exact_log_odds: Floats | None = None
    absolute: bool = True
    """The risks are on the population's scale. If not, only their order and log odds ratios mean anything."""
    cohorts: Ints | None = None
    """Each person's cohort, where cases can be ranked only against the controls of their own."""
    adjusted_for: Floats | None = None
    """Set only for a score, which replaces the log-odds: its `adjust` terms, in the arrays' order."""

    @classmethod
    def of_scores(
        cls, observed: Observed, score: Floats, adjusted_for: Floats, sampling: Sampling
    ) -> "Sample":
        """`risk` then only keeps people's order, for the estimate of censoring."""
        order = np.argsort(score)
        ranked = cls._ranked(observed, sampling, order, expit(standardised(score[order])))
        return replace(
            ranked, exact_log_odds=score[order], absolute=False, adjusted_for=standardised(adjusted_for)
        )

    @property
    def is_score(self) -> bool:
        return self.adjusted_for is not None

    @cached_property
    def adjustment(self) -> Floats:
        assert self.adjusted_for is not None
        return self.adjusted_for[self.order]

    @classmethod
    def of_risks(cls, observed: Observed, risk: Floats, sampling: Sampling) -> "Sample":
        order = np.argsort(risk)
        return cls._ranked(observed, sampling, order, risk[order])

    @classmethod
    def of_log_odds(
        cls, observed: Observed, log_odds: Floats, sampling: Sampling, absolute: bool = True
    ) -> "Sample":
        order = np.argsort(log_odds)
        log_odds = snap_ties(log_odds[order])
        ranked = cls._ranked(observed, sampling, order, expit(log_odds))
        return replace(ranked, exact_log_odds=log_odds, absolute=absolute)

    @classmethod
    def _ranked(cls, observed: Observed, as_drawn: Sampling, order: Ints, risk: Floats) -> "Sample":
        """Every sample is made here: these people, with the design's weights times the outcome's."""
        own = observed.take(order)
        return cls(own.indicator, risk, own.weigh(as_drawn.take(order), risk), order, observed, as_drawn)

    def subgroup(self, rows: Ints) -> "Sample":
        """Some of these people as a sample of their own: the outcome's weights are estimated anew."""
        part = self.take(rows)
        return replace(part, sampling=part._observed_here.weigh(part._drawn_here, part.risk))

    def observed_as(self, observed: Observed) -> "Sample":
        """The same people and outcomes, weighed in another way."""
        sampling = observed.take(self.order).weigh(self._drawn_here, self.risk)
        return replace(self, observed=observed, sampling=sampling)

    def resampled_weights(self, counts: Floats) -> Floats:
        """Weights, up to a constant, in a resample that draws each person `counts` times."""
        drawn = replace(self._drawn_here, weights=self._drawn_here.weights * counts)
        return self._observed_here.weigh(drawn, self.risk).weights

    @property
    def for_expected(self) -> "Sample":
        """Whose mean risk is expected. Under pooled censoring, by convention, the censored count too."""
        if self.observed.expects_of_everyone and isinstance(self.sampling.variance, Censored):
            return replace(self, sampling=self._drawn_here)
        return self

    @cached_property
    def _observed_here(self) -> Observed:
        return self.observed.take(self.order)

    @cached_property
    def _drawn_here(self) -> Sampling:
        return self.as_drawn.take(self.order)

    @cached_property
    def split_weights(self) -> SplitWeights | None:
        """For the tests of fit, where weights depend on more than the outcome and stratum."""
        if self.sampling.leftover_weights is None:
            return None
        return SplitWeights.of(self.outcome, self.log_odds, self.sampling.weights)

    def take(self, rows: Ints | slice) -> "Sample":
        """Some of these people, with the weights that they have here. Their positions must rise."""
        return replace(
            self,
            outcome=self.outcome[rows],
            risk=self.risk[rows],
            sampling=self.sampling.take(rows),
            order=self.order[rows],
            cohorts=None if self.cohorts is None else self.cohorts[rows],
            exact_log_odds=None if self.exact_log_odds is None else self.exact_log_odds[rows],
        )

    def __len__(self) -> int:
        return len(self.outcome)

    @cached_property
    def log_odds(self) -> Floats:
        return logit(self.risk) if self.exact_log_odds is None else self.exact_log_odds

    @property
    def score(self) -> Floats:
        """What people are ranked by: the risks or the log-odds, whichever were given."""
        return self.risk if self.exact_log_odds is None else self.exact_log_odds

    @cached_property
    def weights(self) -> Floats:
        """Shares of the population, which sum to 1."""
        return self.sampling.weights / float(self.sampling.weights.sum())

    @cached_property
    def share_before(self) -> Floats:
        """The share of the population before each position, from 0 to 1."""
        return np.append(0.0, self.weights.cumsum())

    @cached_property
    def cases(self) -> int:
        return int(self.outcome.sum())

    @cached_property
    def controls(self) -> int:
        """Those known to be no case. A censored person, who has no weight, is neither."""
        return int(np.count_nonzero(self.sampling.weights)) - self.cases

    @property
    def band_multiple(self) -> float:
        """The standard errors on each side of a curve, in its pointwise 95% band."""
        if (df := self.sampling.variance.df) == 0:
            raise NotComputable(f"No band: {TOO_FEW_CLUSTERS}.")
        return critical_value(df)

    def lowest(self, shares: Floats) -> Ints:
        """Where the lowest `shares` of the population end. Tied people stay together, and are included."""
        last = np.searchsorted(self.share_before[1:], shares - 1e-10).clip(max=len(self) - 1)
        last[shares >= 1] = len(self) - 1  # Those at the top may have no weight.
        return np.asarray(np.searchsorted(self.score, self.score[last], side="right"))

    def highest(self, shares: Floats) -> Ints:
        """Where the highest `shares` of the population start."""
        first = np.searchsorted(self.share_before[:-1], 1 - shares + 1e-10, side="right") - 1
        return np.searchsorted(self.score, self.score[first], side="left")

    def canonical_order(self) -> Ints:
        """Positions in an order that the order of the rows cannot change, so that no resample does."""
        return np.lexsort((*self._observed_here.tie_breakers, self.weights, self.outcome, self.score))

    def require_classes(self, each: int = 2) -> None:
        if min(self.cases, self.controls) < each:
            raise NotComputable(
                f"Too few people: {counted(self.cases, 'case')} and"
                f" {counted(self.controls, 'control')}, where at least {each} of each are needed."
            )

    def require_absolute(self) -> None:
        if not self.absolute:
            raise NotComputable(
                "The model gives no absolute risk: its sampling fractions and prevalence are unknown."
            )

    def require_unmatched(self) -> None:
        if self.sampling.sets is not None:
            raise NotComputable(
                "Matched sets cannot show this: their controls were chosen to resemble the cases, and do not"
                " stand for the population. It needs a cohort or an unmatched sample."
            )

    def require_population(self) -> None:
        self.require_unmatched()
        if not self.sampling.knows_population:
            raise NotComputable(
                "This needs the sampling fractions or the prevalence of the validation sample."
            )

    def require_level(self) -> None:
        """Both the risks and the weights must be the population's."""
        self.require_population()
        self.require_absolute()

    @cached_property
    def uncertain(self) -> slice:
        """Those whose risk is neither exactly 0 nor exactly 1."""
        return slice(
            int(np.searchsorted(self.log_odds, -np.inf, side="right")),
            int(np.searchsorted(self.log_odds, np.inf)),
        )

    def interior(self) -> tuple["Sample", str | None]:
        """Those with finite log-odds, and a note if that is not everyone.

        A certain prediction that came true adds nothing to a likelihood. One that failed refutes the model.
        """
        rows = self.uncertain
        certain = len(self) - (rows.stop - rows.start)
        if not certain:
            return self, None
        cases = self.outcome[: rows.start].sum()
        controls = (1 - self.outcome[rows.stop :]) @ (self.sampling.weights[rows.stop :] > 0)
        if cases or controls:
            failures = []
            if cases:
                failures.append(f"{counted(int(cases), 'case')} with risk 0")
            if controls:
                failures.append(f"{counted(int(controls), 'control')} with risk 1")
            raise NotComputable(
                f"The data hold {counted(certain, 'risk')} equal to 0 or 1, among them"
                f" {' and '.join(failures)}, which the model says cannot happen."
            )
        if certain == len(self):
            raise NotComputable("Every risk is exactly 0 or 1. Give predicted risks, not predicted classes.")
        return self.take(rows), f"Leaves out {counted(certain, 'risk')} equal to 0 or 1, which came true."


def standardised(values: Floats) -> Floats:
    """Each column with mean 0 and, unless it is constant, standard deviation 1."""
    scaled: Floats = (values - values.mean(axis=0)) / np.where(
        np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf
    )
    return scaled
