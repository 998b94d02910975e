"""The design in which each person has a sampling weight."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data import numbers
from ccreport.data.rows import refuse_rows
from ccreport.design.base import LIKE_THOSE_LEFT_OUT, BaseDesign, Kind
from ccreport.design.clusters import MOST_CLUSTERED_STRATA, cluster_caveats, clustered, require_cluster_name
from ccreport.design.strata import MOST_STRATA, in_use, strata_of
from ccreport.errors import InputError
from ccreport.inference.sampling import Sampling
from ccreport.inference.variance import Variance


@dataclass(frozen=True)
class Weighted(BaseDesign):
    """Each person was sampled with a known probability, which may depend on anything.

    Parameters
    ----------
    weights
        The column of sampling weights: inverse inclusion probabilities, on any scale. A weight of 0 keeps
        its row in the design, as in R's survey.
    inclusion_probabilities
        Instead, the column of the probabilities themselves.
    strata
        The columns within which the number of people sampled was fixed. Include the outcome if the
        numbers of cases and controls were. With clusters, those within which the clusters were drawn.
    clusters
        The column of a survey's primary sampling units, or of the person who has several rows. A label
        names a cluster only within its stratum.
    """

    name = "weighted"

    weights: str | None = None
    _: KW_ONLY
    inclusion_probabilities: str | None = None
    strata: str | Sequence[str] = ()
    clusters: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.strata, Sequence) or not all(isinstance(name, str) for name in self.strata):
            raise InputError("`strata` takes the name of a column, or a list of names.")
        given = [name for name in (self.weights, self.inclusion_probabilities) if name is not None]
        if len(given) != 1 or not isinstance(given[0], str):
            raise InputError("Name one column: either of sampling weights, or of inclusion probabilities.")
        require_cluster_name(self.clusters, (self.weight_column, *self.strata_columns))

    @property
    def kind(self) -> Kind:
        return "weighted"

    @property
    def weight_column(self) -> str:
        return self.weights or self.inclusion_probabilities or ""

    @property
    def strata_columns(self) -> tuple[str, ...]:
        return (self.strata,) if isinstance(self.strata, str) else tuple(self.strata)

    @property
    def cluster_column(self) -> str | None:
        return self.clusters

    def describe(self) -> str:
        what, strata = "sampling weights" if self.weights else "inclusion probabilities", self.strata_columns
        return (
            f"a sample with {what} in {self.weight_column}"
            + (f", stratified by {', '.join(strata)}" if strata else "")
            + (f", clustered by {self.clusters}" if self.clusters else "")
        )

    def weightless(self, frame: pd.DataFrame) -> Bools:
        zero: Bools = numbers(frame, self.weight_column) == 0
        return zero & (self.weights is not None)

    def declared(self, frame: pd.DataFrame, strata: list[str]) -> dict[str, Floats | bool]:
        return {"weights": numbers(frame, self.weight_column), "inverse": self.weights is None}

    def dropped_rows_note(self, by_outcome: bool) -> str:
        return f"{LIKE_THOSE_LEFT_OUT}, and the weights were adjusted for them."

    def caveats(self, sampling: Sampling) -> list[str]:
        undersampled = (
            "The cases have larger weights than the controls, so they were undersampled. Check that the"
            " weights are not inclusion probabilities or percentages."
        )
        assumed = (
            "Intervals take each stratum's size in the population as known."
            if self.strata_columns
            else "Intervals take the number of cases as random. If the design fixed it, name the outcome"
            " among the strata."
        )
        found = [undersampled] if sampling.offset < -np.log(1.5) else []
        if self.clusters:
            return found + cluster_caveats(sampling)
        independent = (
            "People are taken to be independent. If they were sampled in clusters, as in most surveys, the"
            " intervals are too narrow: name the clusters in the design."
        )
        return [*found, assumed, independent]

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        weightless = self.weightless(frame)
        outcome = np.where(weightless, np.nan, outcome)
        weightless &= frame[list(self.strata_columns)].notna().all(axis=1).to_numpy()
        most = MOST_CLUSTERED_STRATA if self.clusters else MOST_STRATA
        strata, labels = strata_of(frame, self.strata_columns, np.where(weightless, 0.0, outcome), most)
        weights = self._weights(frame, outcome)
        # Any scale will do, and on this one no product overflows.
        weights = weights / weights[~np.isnan(outcome)].max()
        # Those kept stand for those dropped with the same outcome in the same stratum.
        groups, known = 2 * strata + (outcome == 1), ~np.isnan(outcome)
        supplied = np.bincount(groups[known], weights[known])
        groups, weights = groups[keep], weights[keep]
        if (lost := (supplied > 0) & (np.bincount(groups, minlength=len(supplied)) == 0)).any():
            stratum, is_case = divmod(int(lost.argmax()), 2)
            raise InputError(
                f"Every {'case' if is_case else 'control'} of stratum {labels[stratum]!r} has a missing"
                " value, so nobody is left to stand for them. Merge it with a neighbouring stratum."
            )
        weights = weights * supplied[groups] / np.bincount(groups, weights)[groups]
        used, cells = in_use(strata[keep], len(labels))
        if self.clusters:
            variance = clustered(frame, self.clusters, self.strata_columns, outcome, keep)
            return replace(weighted_sampling(outcome[keep], weights, cells), variance=variance)
        idle = np.bincount(strata[weightless], minlength=len(labels))[used]
        sizes = np.bincount(cells) + idle
        if (sizes < 2).any():
            raise InputError(
                f"Stratum {labels[used[sizes.argmin()]]!r} has fewer than two usable rows, so its variance "
                "cannot be estimated. Merge it with a neighbouring stratum."
            )
        return weighted_sampling(outcome[keep], weights, cells, idle)

    def _weights(self, frame: pd.DataFrame, outcome: Floats) -> Floats:
        name = self.weight_column
        values, known = numbers(frame, name), ~np.isnan(outcome)
        if self.weights is None:
            valid = (values > 0) & (values <= 1)
            advice = "If these are their inverses, give the column as weights."
            refuse_rows(known & ~valid, values, name, "inclusion probabilities above 0 and at most 1", advice)
            return 1 / np.where(known, values, 1.0)
        advice = "Give 0 to those who stand for nobody, and remove those who were not sampled."
        refuse_rows(known & ~(values > 0), values, name, "sampling weights of 0 or more", advice)
        if values[known].max() <= 1 and values[outcome == 1].mean() > 1.5 * values[outcome == 0].mean():
            raise InputError(
                f"Column {name!r} looks like inclusion probabilities, not weights: no value exceeds 1, and "
                f"the cases have the larger ones. If so, use Weighted(inclusion_probabilities={name!r}) or "
                "--inclusion-probabilities. If they are weights, multiply them all by 1,000."
            )
        return values


def weighted_sampling(outcome: Floats, weights: Floats, strata: Ints, weightless: Ints | int = 0) -> Sampling:
    is_case = outcome.astype(np.intp)
    typical = np.bincount(is_case, weights) / np.bincount(is_case)
    leftover = weights / typical[is_case]
    sizes = np.bincount(strata).astype(np.float64) + weightless
    return Sampling(
        weights / weights.mean(),
        Variance(strata, sizes, np.zeros((len(sizes), 0)), weightless),
        float(np.log(typical[0] / typical[1])),
        leftover_weights=leftover if np.ptp(leftover) > 1e-9 else None,
    )
