"""How a sample was drawn. The user declares it once, and `resolve` turns it into arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data import numbers
from ccreport.data.rows import level_label, levels_of, refuse_rows
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.formatting import percent
from ccreport.logistic import Z_95, logit
from ccreport.sampling import Sampling

Kind = Literal["cohort", "fractions", "prevalence", "case_control", "weighted"]
PerStratum = float | Mapping[Any, float]
Interval = tuple[float, float]

MOST_STRATA = 200
MATCHED_SETS = (
    "Individually matched sets have no single intercept, so a logistic fit to them gives neither population "
    "risks nor unbiased odds ratios. Use conditional logistic regression for odds ratios or, if each "
    "person's probability of being sampled is known, the Weighted design."
)


@dataclass(frozen=True)
class Cohort:
    """People were sampled without regard to their outcome."""

    @property
    def kind(self) -> Kind:
        return "cohort"

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def describe(self) -> str:
        return "a cohort"

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        return cohort_sampling(outcome[keep])


@dataclass(frozen=True, kw_only=True)
class CaseControl:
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
        Always refused, with the reason.
    """

    case_fraction: PerStratum | None = None
    control_fraction: PerStratum | None = None
    prevalence: PerStratum | None = None
    prevalence_interval: Interval | Mapping[Any, Interval] | None = None
    strata: str | None = None
    shares: Mapping[Any, float] | None = None
    matched_sets: str | None = None

    def __post_init__(self) -> None:
        if self.matched_sets is not None:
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
                f"Without them, leave `strata` out and put {self.strata!r} in the formula."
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
    def columns(self) -> tuple[str, ...]:
        return () if self.strata is None else (self.strata,)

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
            return (
                f"a case-control sample from a population with prevalence {percent(float(self.prevalence))}"
            )
        return "a case-control sample with unknown sampling fractions and prevalence"

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        strata, labels = _strata(frame, self.columns, outcome)
        cells = 2 * strata + (outcome == 1)
        supplied = np.bincount(cells[~np.isnan(outcome)], minlength=2 * len(labels))
        cells = cells[keep]
        kept = np.bincount(cells, minlength=2 * len(labels)).astype(np.float64)
        if len(labels) >= 10 and np.median(kept[1::2]) <= 1:
            raise InputError(f"Most strata of {self.strata!r} hold a single case. {MATCHED_SETS}")
        empty = (kept == 0) & ((supplied > 0) | (self.kind == "prevalence"))
        if empty.any():
            stratum, is_case = divmod(int(empty.argmax()), 2)
            raise InputError(
                f"Stratum {labels[stratum]!r} of {self.strata!r} has no usable "
                f"{'cases' if is_case else 'controls'}. Merge it with a neighbouring stratum."
            )
        if self.kind == "fractions":
            declared = self._by_cell(self.control_fraction, self.case_fraction, labels)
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

    def _by_cell(self, controls: object, cases: object, labels: list[str]) -> Floats:
        return np.column_stack(
            [
                self._by_stratum(controls, "control fraction", labels),
                self._by_stratum(cases, "case fraction", labels),
            ]
        ).ravel()

    def _by_stratum(self, given: object, name: str, labels: list[str]) -> Floats:
        if not isinstance(given, Mapping):
            return np.array([given] * len(labels), dtype=np.float64)
        values = {level_label(stratum): value for stratum, value in given.items()}
        if unknown := [stratum for stratum in values if stratum not in labels]:
            raise InputError(
                f"A {name} is given for {quoted(unknown)}, but the strata of {self.strata!r} in the data are "
                f"{quoted(labels)}.{did_you_mean(unknown[0], labels)}"
            )
        if absent := [stratum for stratum in labels if stratum not in values]:
            raise InputError(
                f"No {name} is given for {quoted(absent)} of {self.strata!r}. Give one for each."
            )
        return np.array([values[stratum] for stratum in labels], dtype=np.float64)


@dataclass(frozen=True)
class Weighted:
    """Each person was sampled with a known probability, which may depend on anything.

    Parameters
    ----------
    weights
        The column of sampling weights: inverse inclusion probabilities, on any scale.
    inclusion_probabilities
        Instead, the column of the probabilities themselves.
    strata
        The columns within which the number of people sampled was fixed. Include the outcome if the
        numbers of cases and controls were.
    """

    weights: str | None = None
    _: KW_ONLY
    inclusion_probabilities: str | None = None
    strata: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        given = [name for name in (self.weights, self.inclusion_probabilities) if name is not None]
        if len(given) != 1 or not isinstance(given[0], str):
            raise InputError("Name one column: either of sampling weights, or of inclusion probabilities.")

    @property
    def kind(self) -> Kind:
        return "weighted"

    @property
    def columns(self) -> tuple[str, ...]:
        strata = (self.strata,) if isinstance(self.strata, str) else tuple(self.strata)
        return (self.weights or self.inclusion_probabilities or "", *strata)

    def describe(self) -> str:
        name, *strata = self.columns
        what = "sampling weights" if self.weights else "inclusion probabilities"
        return f"a sample with {what} in {name}" + (f", stratified by {', '.join(strata)}" if strata else "")

    def resolve(self, frame: pd.DataFrame, outcome: Floats, keep: Bools) -> Sampling:
        strata, labels = _strata(frame, self.columns[1:], outcome)
        weights = self._weights(frame, outcome)
        # Those kept stand for those dropped with the same outcome in the same stratum.
        groups, known = 2 * strata + (outcome == 1), ~np.isnan(outcome)
        supplied = np.bincount(groups[known], weights[known])
        groups, weights = groups[keep], weights[keep]
        weights = weights * supplied[groups] / np.bincount(groups, weights)[groups]
        sizes = np.bincount(strata[keep], minlength=len(labels))
        if (sizes < 2).any():
            raise InputError(
                f"Stratum {labels[int(sizes.argmin())]!r} has fewer than two usable rows, so its variance "
                "cannot be estimated. Merge it with a neighbouring stratum."
            )
        return weighted_sampling(outcome[keep], weights, strata[keep])

    def _weights(self, frame: pd.DataFrame, outcome: Floats) -> Floats:
        name = self.columns[0]
        values, known = numbers(frame, name), ~np.isnan(outcome)
        if self.weights is None:
            valid = (values > 0) & (values <= 1)
            advice = "If these are their inverses, give the column as weights."
            refuse_rows(known & ~valid, values, name, "inclusion probabilities above 0 and at most 1", advice)
            return 1 / np.where(known, values, 1.0)
        advice = "Remove the people who were not sampled."
        refuse_rows(known & ~(values > 0), values, name, "sampling weights above 0", advice)
        if values[known].max() <= 1 and values[outcome == 1].mean() > 1.5 * values[outcome == 0].mean():
            raise InputError(
                f"Column {name!r} looks like inclusion probabilities, not weights: no value exceeds 1, and "
                f"the cases have the larger ones. If so, use Weighted(inclusion_probabilities={name!r}) or "
                "--inclusion-probabilities. If they are weights, multiply them all by 1,000."
            )
        return values


Design = Cohort | CaseControl | Weighted


def require_design(design: object) -> Design:
    if not isinstance(design, Design):
        raise InputError(
            "Say how the sample was drawn: design=Cohort(), CaseControl(case_fraction=..., "
            "control_fraction=...), CaseControl(prevalence=...), CaseControl() or Weighted('w')."
        )
    return design


def cohort_sampling(outcome: Floats) -> Sampling:
    cells = outcome.astype(np.intp)
    cases = outcome.sum()
    sizes = np.array([len(outcome) - cases, cases])
    noise = np.diag(np.maximum(sizes, 1) ** -0.5)
    return Sampling(np.ones(len(outcome)), cells, sizes, noise, np.zeros(2), outcome_dependent=False)


def weighted_sampling(outcome: Floats, weights: Floats, strata: Ints) -> Sampling:
    is_case = outcome.astype(np.intp)
    typical = np.bincount(is_case, weights) / np.bincount(is_case)
    leftover = weights / typical[is_case]
    sizes = np.bincount(strata).astype(np.float64)
    return Sampling(
        weights / weights.mean(),
        strata,
        sizes,
        np.zeros((len(sizes), 0)),
        np.full(len(sizes), np.log(typical[0] / typical[1])),
        general_weights=True,
        leftover_weights=leftover if np.ptp(leftover) > 1e-9 else None,
    )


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
    return Sampling((1 / fractions)[cells], cells, sizes, noise, offsets)


def _strata(frame: pd.DataFrame, names: Sequence[str], outcome: Floats) -> tuple[Ints, list[str]]:
    """Each row's stratum, and the strata's labels. Rows with no outcome need none."""
    strata, labels = np.zeros(len(outcome), dtype=np.intp), [""]
    known = ~np.isnan(outcome)
    for name in names:
        codes, levels = levels_of(frame[name])
        advice = "Everyone sampled was sampled from some stratum: fill it in."
        refuse_rows(known & (codes < 0), np.full(len(codes), np.nan), name, "each person's stratum", advice)
        used, strata[known] = np.unique((strata * len(levels) + codes)[known], return_inverse=True)
        if len(used) > MOST_STRATA:
            raise InputError(
                f"{quoted(names)} gives {len(used):,} strata, and the limit is {MOST_STRATA}. {MATCHED_SETS}"
            )
        labels = [
            " / ".join(filter(None, [labels[code // len(levels)], levels[code % len(levels)]]))
            for code in used
        ]
    return strata, labels
