"""The case-cohort design: a cohort's cases, and a random subcohort."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data.rows import level_label
from ccreport.design.base import Kind
from ccreport.design.case_control import PerStratum
from ccreport.design.from_cohort import IMPLAUSIBLE, FromCohort
from ccreport.design.strata import in_use, strata_of, values_by_stratum
from ccreport.design.weighted import weighted_sampling
from ccreport.errors import InputError
from ccreport.formatting import percent
from ccreport.inference.sampling import Sampling


@dataclass(frozen=True)
class CaseCohort(FromCohort):
    """Everyone in a cohort who ever had the event was sampled, and so was a random subcohort.

    A case has the weight 1. The subcohort's other members stand for all of the cohort's, within any strata
    (Borgan and others' estimator II). Cases who were not measured stay in the data, with empty predictors.

    Parameters
    ----------
    subcohort
        The column that marks the subcohort's members.
    cohort_size
        Where the data hold only the cases and the subcohort: the number of people in the whole cohort, or
        with strata a mapping from each to its own. Without it, the data are the whole cohort's.
    strata
        The columns within which the subcohort was drawn.
    """

    name = "case_cohort"

    subcohort: str
    _: KW_ONLY
    cohort_size: PerStratum | None = None
    strata: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.cohort_size, pd.Series):
            object.__setattr__(self, "cohort_size", self.cohort_size.to_dict())
        if (sizes := self.cohort_size) is None:
            return
        if isinstance(sizes, Mapping) != bool(self.strata_columns) or len(self.strata_columns) > 1:
            raise InputError(
                "`cohort_size` is one number or, with one column of `strata`, a number for each stratum, as"
                " in {'young': 6000, 'old': 4000} (--cohort-size young=6000,old=4000)."
            )
        for size in sizes.values() if isinstance(sizes, Mapping) else [sizes]:
            if not isinstance(size, Real) or not 1 < float(size) < 1e15 or size % 1:
                raise InputError(f"`cohort_size` must be a whole number of people, not {size!r}.")

    @property
    def kind(self) -> Kind:
        return "case_cohort"

    @property
    def selection_column(self) -> str:
        return self.subcohort

    def describe(self) -> str:
        sizes, strata = self.cohort_size, self.strata_columns
        size = sum(sizes.values()) if isinstance(sizes, Mapping) else sizes
        return (
            "a case-cohort sample"
            + ("" if size is None else f" from a cohort of {size:,.0f}")
            + f", with the subcohort in {self.subcohort}"
            + (f", stratified by {', '.join(strata)}" if strata else "")
        )

    def not_sampled(self, frame: pd.DataFrame, outcome: Floats) -> Bools:
        outside: Bools = (self._drawn(frame) == 0) & (outcome == 0)
        return outside

    def declared(self, frame: pd.DataFrame, strata: list[str]) -> dict[str, Floats | bool]:
        found: dict[str, Floats | bool] = {"drawn": self._drawn(frame)}
        if isinstance(self.cohort_size, Mapping):
            sizes = {level_label(stratum): size for stratum, size in self.cohort_size.items()}
            found["cohort_size"] = np.array([sizes.get(label, 0) for label in strata], dtype=np.float64)
        elif self.cohort_size is not None:
            found["cohort_size"] = np.array([self.cohort_size], dtype=np.float64)
        return found

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        drawn = self._drawn(frame)
        self._require_stated(np.isnan(drawn) & (outcome == 0))
        strata, labels = strata_of(frame, self.strata_columns, outcome)
        cells, known = 2 * strata + (outcome == 1), ~np.isnan(outcome)
        supplied, members, kept = (
            np.bincount(cells[rows], minlength=2 * len(labels)).astype(np.float64).reshape(-1, 2)
            for rows in (known, known & (drawn == 1), keep)
        )
        cohort = self._cohort(supplied, labels, self.not_sampled(frame, outcome))
        self._require_random(cohort, members)
        self._require_enough(cohort, kept, labels)
        used, cells = in_use(cells[keep], cohort.size)
        sampling = _sampling(outcome[keep], cells, cohort.ravel()[used])
        note = (
            f"Of the cohort's {cohort.sum():,.0f} people, {cohort[:, 1].sum():,.0f} ever had the event. The"
            f" subcohort holds {percent(members[:, 0].sum() / cohort[:, 0].sum())} of the others, who stand"
            " for them all."
        )
        return replace(sampling, notes=(note,))

    def _cohort(self, supplied: Floats, labels: list[str], not_sampled: Bools) -> Floats:
        """Strata x (others, cases), in the whole cohort."""
        if self.cohort_size is None:
            if not not_sampled.any():
                raise InputError(
                    f"Everyone here is a case or in the subcohort {self.subcohort!r}, so this is not the"
                    " whole cohort's file. Give that, or the cohort's size: cohort_size=, or --cohort-size."
                )
            return supplied
        if not_sampled.any():
            raise InputError(
                f"With `cohort_size`, the data hold only cases and the subcohort {self.subcohort!r}, but"
                f" {not_sampled.sum():,} rows are neither (first: row {not_sampled.argmax() + 1:,}). If this"
                " is the whole cohort's file, leave the size out."
            )
        sizes = values_by_stratum(self.cohort_size, "cohort size", labels, "".join(self.strata_columns))
        if (short := sizes < supplied.sum(axis=1)).any():
            at = int(short.argmax())
            raise InputError(
                f"The cohort's size{_in_stratum(labels[at])} is given as {sizes[at]:,.0f}, but"
                f" {supplied[at].sum():,.0f} of its people are in the data. Count the whole cohort."
            )
        return np.column_stack([sizes - supplied[:, 1], supplied[:, 1]])

    def _require_random(self, cohort: Floats, members: Floats) -> None:
        """A random subcohort holds a hypergeometric number of cases. Some files mark none of them, or all."""
        cases, people = cohort[:, 1], cohort.sum(axis=1)
        found, fraction = members[:, 1].sum(), members.sum(axis=1) / people
        expected, variance = fraction @ cases, fraction * (1 - fraction) @ (cases * (1 - cases / people))
        # The allowance of 5 keeps the normal approximation safe for small counts.
        if 0 < found < cases.sum() and abs(found - expected) > IMPLAUSIBLE * np.sqrt(variance) + 5:
            size = "" if self.cohort_size is None else "the cohort's size, that every case is in the data, "
            raise InputError(
                f"The subcohort {self.subcohort!r} holds {found:,.0f} of the {cases.sum():,.0f} cases, where"
                f" a random one would hold about {expected:,.0f}. Check {size}the column, and any strata that"
                " it was drawn within. If it marks cases for some other reason, give every case 0."
            )

    def _require_enough(self, cohort: Floats, kept: Floats, labels: list[str]) -> None:
        if (short := kept < np.minimum(cohort, [2, 1])).any():
            stratum, is_case = divmod(int(short.argmax()), 2)
            raise InputError(
                f"Too few usable {'cases' if is_case else 'members of the subcohort'} are left to stand"
                f" for the cohort's {'cases' if is_case else 'others'}{_in_stratum(labels[stratum])}. Check"
                " the missing values, or merge strata."
            )


def _in_stratum(label: str) -> str:
    return f" in stratum {label!r}" if label else ""


def _sampling(outcome: Floats, cells: Ints, in_cohort: Floats) -> Sampling:
    """Each cell is a random sample of its people in the cohort, whose number is a Poisson count."""
    sampling = weighted_sampling(outcome, (in_cohort / np.bincount(cells))[cells], cells)
    return replace(sampling, variance=replace(sampling.variance, size_noise=np.diag(in_cohort**-0.5)))
