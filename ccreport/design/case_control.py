"""The case-control design: with sampling fractions, a prevalence, or neither."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data.rows import level_label
from ccreport.design.base import LIKE_THOSE_LEFT_OUT, BaseDesign, InterceptShift, Kind
from ccreport.design.strata import MATCHED_SETS, strata_of, values_by_stratum
from ccreport.errors import InputError, require_name
from ccreport.formatting import percent
from ccreport.inference.sampling import Sampling
from ccreport.inference.variance import ByOutcome
from ccreport.logistic import Z_95, logit

PerStratum = float | Mapping[Any, float]
Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class CaseControl(BaseDesign):
    """Cases and controls were sampled separately.

    Give both sampling fractions, or the prevalence, or neither. With neither there are odds ratios, the
    AUC and tests of shape, but no absolute risk.

    Parameters
    ----------
    case_fraction, control_fraction
        The share of the source population's cases, and of its controls, that are in the data.
    prevalence, prevalence_interval
        The share of the population that are cases, and its 95% interval.
    strata
        The column on which controls were frequency matched. The other values may then be mappings from
        each stratum to its own value.
    shares
        With a prevalence per stratum: each stratum's size in the population, on any scale.
    matched_sets
        For individually matched sets, use `Matched`. False says that a model's many
        small groups are not such sets.
    """

    name = "case_control"
    shifts_intercept = True

    case_fraction: PerStratum | None = None
    control_fraction: PerStratum | None = None
    prevalence: PerStratum | None = None
    prevalence_interval: Interval | Mapping[Any, Interval] | None = None
    strata: str | None = None
    shares: Mapping[Any, float] | None = None
    matched_sets: str | Literal[False] | None = None

    def __post_init__(self) -> None:
        require_name(self.strata, "strata")
        for name, value in vars(self).items():
            if isinstance(value, pd.Series) and (self.strata or name != "prevalence_interval"):
                if not value.index.is_unique:
                    raise InputError(f"`{name}` names a stratum twice. Give one value for each.")
                object.__setattr__(self, name, value.to_dict())
        if self.matched_sets is not None and self.matched_sets is not False:
            raise InputError(MATCHED_SETS)
        if (self.case_fraction is None) != (self.control_fraction is None):
            raise InputError("Give both the case fraction and the control fraction, or neither.")
        if self.case_fraction is not None and self.prevalence is not None:
            raise InputError(
                "Give the sampling fractions or the prevalence, not both: either fixes the other."
            )
        self._check(
            "case fraction", self.case_fraction, lambda value: 0 < value <= 1, "above 0 and at most 1"
        )
        self._check(
            "control fraction", self.control_fraction, lambda value: 0 < value <= 1, "above 0 and at most 1"
        )
        self._check("prevalence", self.prevalence, lambda value: 0 < value < 1, "between 0 and 1")
        self._check("population share", self.shares, lambda value: 0 < value < np.inf, "above 0")
        self._check_strata()
        self._check_interval()

    def _check(self, name: str, given: object, valid: Callable[[Any], bool], must: str) -> None:
        if isinstance(given, Mapping) and self.strata is None:
            raise InputError(f"A {name} per stratum needs `strata` (--strata): the column that names them.")
        for value in given.values() if isinstance(given, Mapping) else [] if given is None else [given]:
            if not isinstance(value, Real) or not valid(value):
                advice = (
                    " If it is a percentage, divide it by 100."
                    if isinstance(value, Real) and 1 <= float(value) <= 100
                    else ""
                )
                raise InputError(f"The {name} must be a number {must}, not {value!r}.{advice}")

    def _check_strata(self) -> None:
        if self.strata is not None and self.kind == "case_control":
            raise InputError(
                "Matching changes the mix of the controls, so strata need sampling fractions or prevalences. "
                f"Without them, if {self.strata!r} holds a few broad groups (frequency matching), leave "
                "`strata` out and put it in the formula. If it names individually matched sets, that would "
                f"inflate the odds ratios: use Matched({self.strata!r}), or --matched-sets."
            )
        stratified_prevalence = self.strata is not None and self.kind == "prevalence"
        if stratified_prevalence and not (isinstance(self.prevalence, Mapping) and self.shares):
            raise InputError(
                "With strata, give each stratum's prevalence and its share of the population, as in "
                "prevalence={'young': 0.01, 'old': 0.05}, shares={'young': 0.6, 'old': 0.4} "
                "(--prevalence young=0.01,old=0.05 --shares young=0.6,old=0.4)."
            )
        if self.shares is not None and not stratified_prevalence:
            raise InputError("Population shares go only with a prevalence per stratum. Leave them out.")

    def _check_interval(self) -> None:
        interval, prevalence = self.prevalence_interval, self.prevalence
        if interval is None:
            return
        if prevalence is None:
            raise InputError("A prevalence interval needs the prevalence itself.")
        if not isinstance(prevalence, Mapping):
            logit_standard_error(prevalence, interval)
        elif isinstance(interval, Mapping) and interval.keys() == prevalence.keys():
            for stratum, limits in interval.items():
                logit_standard_error(prevalence[stratum], limits)
        else:
            raise InputError("With a prevalence per stratum, give one interval for each of those strata.")

    @property
    def kind(self) -> Kind:
        if self.case_fraction is not None:
            return "fractions"
        return "case_control" if self.prevalence is None else "prevalence"

    @property
    def strata_columns(self) -> tuple[str, ...]:
        return () if self.strata is None else (self.strata,)

    @property
    def matched_on(self) -> str | None:
        return self.strata

    @property
    def knows_population(self) -> bool:
        return self.kind != "case_control"

    @property
    def declares_prevalence(self) -> bool:
        return self.prevalence is not None

    @property
    def may_hide_matched_sets(self) -> bool:
        return self.matched_sets is None

    def taken_as_exact(self) -> Self:
        return replace(self, prevalence_interval=None)

    def intercept_shift(self, case_share: float | None, people: int | None) -> InterceptShift:
        fractions, prevalence, variance = np.zeros(2), None, 0.0
        if isinstance(self.case_fraction, Real) and isinstance(self.control_fraction, Real):
            fractions = np.array([self.case_fraction, self.control_fraction], dtype=np.float64)
            shift = math.log(fractions[0] / fractions[1])
        elif isinstance(case_share, Real) and 0 < case_share < 1 and isinstance(self.prevalence, Real):
            prevalence = float(self.prevalence)
            shift = float(logit(case_share) - logit(prevalence))
            if self.prevalence_interval is not None:
                variance = logit_standard_error(prevalence, self.prevalence_interval) ** 2
        else:
            raise InputError(
                "With a prevalence, give `case_share` too: the share of cases in the model's own sample."
            )
        if people is not None and case_share is not None:
            # Fixed counts take off 1/n1 + 1/n0. With fractions, the source cohort's 1/N1 + 1/N0 comes back.
            variance -= float((1 - fractions) @ (1 / (people * np.array([case_share, 1 - case_share]))))
        return InterceptShift(shift, variance, prevalence)

    def declared(self, frame: pd.DataFrame, strata: list[str]) -> dict[str, Floats | bool]:
        # Apart from `resolve` and its lookup, so that R would catch a mistake in either.
        def by_stratum(given: object, absent: object = 0.0) -> Floats:
            if not isinstance(given, Mapping):
                return np.array([given] * len(strata), dtype=np.float64)
            values = {level_label(stratum): value for stratum, value in given.items()}
            return np.array([values.get(label, absent) for label in strata], dtype=np.float64)

        found: dict[str, Floats | bool] = {
            name: by_stratum(given)
            for name in ("case_fraction", "control_fraction", "prevalence")
            if (given := getattr(self, name)) is not None
        }
        found["share"] = by_stratum(self.shares or 1.0)
        if self.prevalence_interval is not None:
            found["lowest"], found["highest"] = by_stratum(self.prevalence_interval, (0.0, 0.0)).T
        return found

    def dropped_rows_note(self, by_outcome: bool) -> str:
        adjusted = ", and the sampling fractions were adjusted for them" if self.kind == "fractions" else ""
        return f"{LIKE_THOSE_LEFT_OUT}{adjusted}."

    def caveats(self, sampling: Sampling) -> list[str]:
        notes = []
        if self.kind != "fractions":
            notes.append(
                "Nothing here shows that the study is nested in a cohort. If its cases and controls came from"
                " different populations, every estimate may be biased."
            )
        if self.declares_prevalence and self.prevalence_interval is None:
            notes.append(
                "The prevalence is taken as exact. Give its interval, and the other intervals will carry its"
                " uncertainty."
            )
        return notes

    def describe(self) -> str:
        if self.strata is not None:
            known = "sampling fractions" if self.kind == "fractions" else "a prevalence"
            return f"a case-control sample with {known} for each stratum of {self.strata}"
        if isinstance(self.case_fraction, Real) and isinstance(self.control_fraction, Real):
            cases, controls = percent(float(self.case_fraction)), percent(float(self.control_fraction))
            return (
                f"a case-control sample of {cases} of the population's cases and {controls} of its controls"
            )
        if isinstance(self.prevalence, Real):
            stated = percent(float(self.prevalence))
            if self.prevalence_interval is not None:
                stated += " (95% interval {} to {})".format(*map(percent, self.prevalence_interval))
            return f"a case-control sample from a population with prevalence {stated}"
        return "a case-control sample with unknown sampling fractions and prevalence"

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        strata, labels = strata_of(frame, self.columns, outcome)
        cells = 2 * strata + (outcome == 1)
        supplied = np.bincount(cells[~np.isnan(outcome)], minlength=2 * len(labels))
        cells = cells[keep]
        kept = np.bincount(cells, minlength=2 * len(labels)).astype(np.float64)
        if self.matched_sets is None and len(labels) >= 10 and np.median(kept[1::2]) <= 1:
            raise InputError(
                f"Most strata of {self.strata!r} hold a single case. {MATCHED_SETS} If the strata are not "
                "matched sets, say matched_sets=False (--no-matched-sets)."
            )
        empty = (kept == 0) & ((supplied > 0) | (self.kind == "prevalence"))
        if empty.any():
            stratum, is_case = divmod(int(empty.argmax()), 2)
            raise InputError(
                f"Stratum {labels[stratum]!r} of {self.strata!r} has no usable "
                f"{'cases' if is_case else 'controls'}. Merge it with a neighbouring stratum."
            )
        if self.kind == "fractions":
            controls = self._by_stratum(self.control_fraction, "control fraction", labels)
            cases = self._by_stratum(self.case_fraction, "case fraction", labels)
            declared = np.column_stack([controls, cases]).ravel()
            # Dropped rows lower the fractions, and by different amounts in cases and controls.
            fractions = declared * np.where(supplied > 0, kept / np.maximum(supplied, 1), 1.0)
            noise = np.diag(np.sqrt(fractions / np.maximum(kept, 1)))
            return _sampled(cells, kept, fractions, noise)
        if self.kind == "case_control":
            return replace(_sampled(cells, kept, np.ones(2), np.zeros((2, 0))), knows_population=False)
        prevalence = self._by_stratum(self.prevalence, "prevalence", labels)
        shares = self._by_stratum(self.shares or 1.0, "population share", labels)
        sizes = np.column_stack([1 - prevalence, prevalence]) * (shares / shares.sum())[:, None]
        noise = np.zeros((len(labels), 2, len(labels)))
        if self.prevalence_interval is not None:
            limits = self._by_stratum(self.prevalence_interval, "prevalence interval", labels)
            for stratum, rate in enumerate(prevalence):
                spread = logit_standard_error(rate, tuple(limits[stratum]))
                noise[stratum, :, stratum] = -rate * spread, (1 - rate) * spread
        sampling = _sampled(cells, kept, kept / sizes.ravel(), noise.reshape(len(kept), -1))
        return replace(sampling, prevalence=float(sizes[:, 1].sum()))

    def _by_stratum(self, given: object, name: str, labels: list[str]) -> Floats:
        return values_by_stratum(given, name, labels, self.strata)


def logit_standard_error(prevalence: float, interval: Any) -> float:
    """The standard error of logit(prevalence) that its 95% interval implies."""
    try:
        low, high = interval
        valid = 0 < low <= prevalence <= high < 1
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(
            f"The prevalence interval must be (low, high), between 0 and 1 and around the prevalence "
            f"{prevalence:g}, not {interval!r}."
        )
    return float(logit(high) - logit(low)) / (2 * Z_95)


def _sampled(cells: Ints, sizes: Floats, fractions: Floats, noise: Floats) -> Sampling:
    # The prevalence route knows the fractions only up to a constant, which cancels here.
    offsets = np.log(fractions[1::2] / fractions[::2]).repeat(2)
    offset = offsets[cells] if np.ptp(offsets) else float(offsets[0])
    return Sampling((1 / fractions)[cells], ByOutcome(cells, sizes, noise), offset)
