"""People who lack a call are kept, by averaging over the allele's frequency f in controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.errors import InputError
from ccreport.genetics.assumptions import assumption_notes
from ccreport.models.families import EVERY_ROW, Additive, Predictor, Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    Sparse = csr_array[np.float64, tuple[int, int]]


def control_frequencies(
    frame: pd.DataFrame, names: Sequence[str], control_weights: Floats
) -> dict[str, float]:
    """Each counted allele's frequency among the controls who were genotyped for it."""
    controls = np.flatnonzero(control_weights)
    frequencies, weights = {}, control_weights[controls]
    for name in names:
        dosage = frame[name].to_numpy().take(controls)
        missing = np.flatnonzero(np.isnan(dosage))
        if len(missing) == len(controls):
            raise InputError(f"No control has a genotype for {name!r}. Leave that variant out.")
        dosage[missing] = 0.0
        frequency = weights @ dosage / (2 * (weights.sum() - weights[missing].sum()))
        frequencies[name] = min(float(frequency), 1.0)
    return frequencies


def averaging(model: Predictor, terms: Mapping[int, str], frequencies: Mapping[str, float]) -> Predictor:
    """The model, able to give a risk to those who lack a call. `terms` names its columns of effects.

    The gaps in its matrix are filled in place.
    """
    matrix = model.matrix
    gaps = {
        column: rows
        for column, name in terms.items()
        if name in frequencies and len(rows := np.flatnonzero(np.isnan(matrix[:, column])))
    }
    if not gaps:
        return model
    from scipy.sparse import csc_array

    variants = [terms[column] for column in gaps]
    for column, rows in gaps.items():
        matrix[rows, column] = 2 * frequencies[terms[column]] if isinstance(model, Additive) else 0.0
    rows, ends = np.concatenate(list(gaps.values())), np.cumsum([0, *map(len, gaps.values())])
    missing = csc_array((np.ones(len(rows)), rows, ends), shape=(len(matrix), len(gaps))).tocsr()
    own = np.array([frequencies[name] for name in variants])
    calls = MissingCalls(np.array(list(gaps)), missing, own, variants, list(frequencies))
    if isinstance(model, Additive):
        return _Additive(matrix, model.offset, inside=model.inside, calls=calls)
    return _Multiplicative(matrix, model.offset, calls=calls)


@dataclass(frozen=True)
class MissingCalls:
    """Which genotypes are missing, and the allele frequencies that stand in for them."""

    columns: Ints
    """Their columns in the model matrix."""
    missing: "Sparse"
    """Rows x those columns: 1 where the call is missing."""
    frequencies: Floats
    variants: list[str]
    """Of each column. With effects by cohort, several columns share one."""
    averaged: list[str]
    """Every variant that the model would average over."""

    nuisance_names: ClassVar[tuple[str, ...]] = ("any missing call", "number of missing calls")

    @property
    def per_person(self) -> Floats:
        return np.diff(self.missing.indptr).astype(np.float64)

    def among(self, rows: Rows) -> "Sparse":
        if not isinstance(rows, slice):
            return self.missing[rows]
        # Each pass asks for the same blocks, and cutting one out costs more than using it.
        if (key := rows.indices(self.missing.shape[0])) not in self._blocks:
            self._blocks[key] = self.missing[rows]
        return self._blocks[key]

    @cached_property
    def _blocks(self) -> dict[tuple[int, int, int], "Sparse"]:
        people = self.missing.shape[0]
        return {(0, people, 1): self.missing}

    def sums(self, rows: slice, values: Floats) -> Floats:
        """For each column, the sum of `values` over those who lack its call."""
        return np.asarray(values @ self.among(rows))

    def take(self, rows: Rows) -> "MissingCalls":
        return replace(self, missing=self.among(rows))

    def nuisance_terms(self, outcome: Floats) -> Floats | None:
        """Whether any call is missing, and how many are.

        Calls often fail more in cases than in controls. These terms absorb that, so that it passes neither
        for an effect of the variants nor for misfit.
        """
        count = self.per_person
        terms = [term for term in (np.sign(count), count) if _has_estimate(term, count, outcome)]
        if len(np.unique(count)) == 2:
            terms = terms[:1]
        return np.column_stack(terms) if terms else None

    def errors(self, control_weights: Floats) -> Floats:
        """Columns x variants: sqrt(f (1 - f) / 2 x sum w^2) / sum w, over the controls with a call."""
        shared = np.array([[own == name for name in dict.fromkeys(self.variants)] for own in self.variants])
        total, squares = (
            weights.sum() - weights @ self.missing @ shared
            for weights in (control_weights, control_weights**2)
        )
        variances = self.frequencies * (1 - self.frequencies) / 2
        errors: Floats = shared * np.sqrt(np.outer(variances, squares)) / total
        return errors

    def notes(self, frame: pd.DataFrame, outcome: Floats) -> list[str]:
        return assumption_notes(frame, self.averaged, self.per_person > 0, outcome)


def _has_estimate(term: Floats, count: Floats, outcome: Floats) -> bool:
    """Cases and controls overlap on it; for the count, among those with a missing call."""
    among = count > 0 if term is count else np.ones(len(count), dtype=bool)
    cases, controls = term[among & (outcome == 1)], term[among & (outcome == 0)]
    return bool(
        len(cases) and len(controls) and cases.max() > controls.min() and controls.max() > cases.min()
    )


@dataclass(frozen=True, kw_only=True)
class _WithMissingCalls(Predictor):
    calls: MissingCalls

    curved: ClassVar[bool] = True

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), calls=self.calls.take(rows))

    def stand_ins(self) -> MissingCalls:
        return self.calls


@dataclass(frozen=True, kw_only=True)
class _Multiplicative(_WithMissingCalls):
    """A missing genotype (0 in the matrix) adds 2 log(1 - f + f e^b).

    That is the log of its mean odds ratio among controls in Hardy-Weinberg equilibrium.
    """

    def _odds_ratios(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Per allele: the counted allele's odds ratio, and the mean one."""
        ratio, frequency = np.exp(coefficients[self.calls.columns]), self.calls.frequencies
        return ratio, 1 - frequency + frequency * ratio

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        _, mean = self._odds_ratios(coefficients)
        log_odds = super().log_odds(coefficients, rows)
        log_odds += self.calls.among(rows) @ (2 * np.log(mean))
        return log_odds

    def _case_means(self, coefficients: Floats) -> Floats:
        """What a missing call is in the derivative: the mean allele count among cases."""
        ratio, mean = self._odds_ratios(coefficients)
        return 2 * self.calls.frequencies * ratio / mean

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        jacobian, missing = self.matrix[rows].copy(order="F"), self.calls.among(rows)
        people, variants = np.arange(len(jacobian)).repeat(np.diff(missing.indptr)), missing.indices
        jacobian[people, self.calls.columns[variants]] = self._case_means(coefficients)[variants]
        return jacobian

    def block_sums(self, coefficients: Floats, rows: slice, values: Floats) -> Floats:
        sums = values @ self.matrix[rows]
        sums[..., self.calls.columns] += self.calls.sums(rows, values) * self._case_means(coefficients)
        return sums

    def stand_in_sums(self, coefficients: Floats, rows: slice, values: Floats) -> Floats:
        ratio, mean = self._odds_ratios(coefficients)
        return self.calls.sums(rows, values) * (2 * (ratio - 1) / mean)


@dataclass(frozen=True, kw_only=True)
class _Additive(_WithMissingCalls, Additive):
    """A missing genotype is 2f in the matrix."""

    def stand_in_sums(self, coefficients: Floats, rows: slice, values: Floats) -> Floats:
        sums = self.calls.sums(rows, values / self._relative_odds(coefficients, rows))
        return sums * (2 * coefficients[self.calls.columns])
