"""A person's risk between two ages, with competing mortality."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ccreport.arrays import Floats, Ints
from ccreport.data import numbers
from ccreport.data.rows import levels_of
from ccreport.errors import InputError, quoted
from ccreport.formatting import counted
from ccreport.formula.functions import columns_of
from ccreport.models.by_age.record import AgeRates, Schedule
from ccreport.models.equation import Ages, Equation
from ccreport.models.families import EVERY_ROW, Predictor, Rows

BLOCK_ROWS = 1024
_TINY = np.finfo(np.float64).tiny


def interacts_with_age(equation: Equation, age: str) -> bool:
    """Whether age changes how people compare. Its main effects do not: the baseline hazard absorbs them."""
    if equation.encoding is None or age not in equation.encoding.parsed.variables:
        return False
    structure = equation.encoding.parsed.structure
    terms = [[structure.variables[index] for index in term] for term in structure.terms]
    terms += [[offset] for offset in structure.offsets]
    columns = [{name for node in term for name in columns_of(node)} for term in terms]
    return equation.family == "additive" or any(age in names and len(names) > 1 for names in columns)


@dataclass(frozen=True)
class Scores:
    """People's log relative hazards, at each age that they attain."""

    equation: Equation
    fixed: Predictor
    """With everyone at the typical age."""
    frame: pd.DataFrame | None
    """Only if the scores change with age."""
    offset: bool = True

    @classmethod
    def of(cls, equation: Equation, frame: pd.DataFrame, rows: Ints | None = None, **options: Any) -> Self:
        assert equation.ages is not None
        ages = equation.ages
        fixed = equation.predictor(frame.assign(**{ages.column: ages.typical}), rows, **options)
        changing = frame if interacts_with_age(equation, ages.column) else None
        return cls(equation, fixed, changing, options.get("offset", True))

    def take(self, rows: Rows) -> Self:
        frame = None if self.frame is None else self.frame.iloc[rows].reset_index(drop=True)
        return replace(self, fixed=self.fixed.take(rows), frame=frame)

    def at(self, ages: range, rows: Rows = EVERY_ROW) -> list[Predictor]:
        """One predictor for each age in completed years, or a single one that serves them all."""
        if self.frame is None:
            return [self.fixed.take(rows)]
        assert self.equation.ages is not None
        assert self.equation.encoding is not None
        column, frame = self.equation.ages.column, self.frame.iloc[rows]
        # An interaction is not extrapolated beyond the ages that it was fitted to.
        held = np.clip(ages, *self.equation.encoding.ranges.get(column, (-np.inf, np.inf)))
        size = len(frame)
        stacked = frame.iloc[np.tile(np.arange(size), len(ages))].reset_index(drop=True)
        stacked[column] = np.repeat(held, size).astype(np.float64)
        whole = self.equation.predictor(stacked, extrapolate=True, offset=self.offset)
        return [whole.take(slice(year * size, (year + 1) * size)) for year in range(len(ages))]


def relative_hazards(predictors: Sequence[Predictor], coefficients: Floats, centre: float) -> Floats:
    """Ages x people, or one row for all ages."""
    scores = np.array([predictor.log_odds(coefficients) for predictor in predictors])
    return np.asarray(np.exp(np.minimum(scores - centre, 300)))


def cumulative_incidence(hazards: Floats, deaths: Floats, *, slopes: bool = False) -> tuple[Floats, Floats]:
    """Risks from each year's cumulative hazards (years x people), and their derivative in each log hazard.

    A year adds (the chance of reaching it event-free) x h / (h + m) x (1 - exp(-h - m)).
    """
    total = np.maximum(hazards + deaths, _TINY)
    leaving = -np.expm1(-total)
    share = hazards / total
    reaching = np.ones(total.shape)
    for year in range(1, len(total)):
        np.multiply(reaching[year - 1], 1 - leaving[year - 1], out=reaching[year])
    added = reaching * share * leaving
    risks = added.sum(axis=0)
    if not slopes:
        return risks, np.zeros(0)
    later = risks - np.cumsum(added, axis=0)
    return risks, added * (1 - share) + hazards * (reaching * share * (1 - leaving) - later)


def years_lived(ages: range, starts: Floats, ends: Floats) -> Floats:
    """Ages x people: the part of each year of age that lies between a person's start and end."""
    birthdays = np.array(ages, dtype=np.float64)[:, None]
    return np.asarray(np.maximum(np.minimum(ends, birthdays + 1) - np.maximum(starts, birthdays), 0))


@dataclass(frozen=True, kw_only=True)
class RiskByAge(Predictor):
    """The log-odds of the event between two ages, for people who are free of it at the first."""

    scores: Scores
    rates: AgeRates
    calibrated_at: Floats
    """The coefficients for which the baseline hazards were solved."""
    levels: Ints
    starts: Floats
    ends: Floats

    curved: ClassVar[bool] = True

    @property
    def size(self) -> int:
        return len(self.calibrated_at)

    def take(self, rows: Rows) -> Self:
        own = {name: getattr(self, name)[rows] for name in ("levels", "starts", "ends")}
        return replace(super().take(rows), scores=self.scores.take(rows), **own)

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        risks = self._risks(coefficients, rows, with_jacobian=False)[0]
        with np.errstate(divide="ignore"):
            log_odds: Floats = np.log(risks) - np.log1p(-risks)
        log_odds += np.broadcast_to(self.offset, len(self.starts))[rows]
        return log_odds

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        risks, jacobian = self._risks(coefficients, rows, with_jacobian=True)
        variance = risks * (1 - risks)
        return jacobian / np.where(variance > 0, variance, np.inf)[:, None]

    @cached_property
    def _tables(self) -> list[tuple[int, Floats, Floats, Floats]]:
        """By level: the first age, and for each year the hazard, the mortality and the slopes."""
        return [
            (
                each.first_age,
                np.array(each.hazards),
                each.yearly(each.mortality),
                np.zeros((len(each.hazards), self.size)) if each.slopes is None else np.array(each.slopes),
            )
            for each in self.rates.schedules
        ]

    def _risks(self, coefficients: Floats, rows: Rows, *, with_jacobian: bool) -> tuple[Floats, Floats]:
        wanted = np.arange(*rows.indices(len(self.starts))) if isinstance(rows, slice) else rows
        risks, jacobian = np.zeros(len(wanted)), np.zeros((len(wanted), self.size * with_jacobian))
        effects = coefficients[: self.scores.fixed.size]
        for level, places in self._alike(wanted):
            first, baseline, mortality, slopes = self._tables[level]
            starts, ends = self.starts[wanted[places]], self.ends[wanted[places]]
            if not (ages := range(int(starts.min()), int(np.ceil(ends.max())))):
                continue
            years = slice(ages.start - first, ages.stop - first)
            alike = np.ptp(starts) == np.ptp(ends) == 0
            lived = years_lived(ages, starts[:1], ends[:1]) if alike else years_lived(ages, starts, ends)
            baseline = baseline[years] * np.exp(slopes[years] @ (coefficients - self.calibrated_at))
            predictors = self.scores.at(ages, wanted[places])
            hazards = lived * baseline[:, None] * relative_hazards(predictors, effects, self.rates.centre)
            risks[places], by_year = cumulative_incidence(
                hazards, lived * mortality[years, None], slopes=with_jacobian
            )
            if with_jacobian:
                block = by_year.T @ slopes[years]
                by_predictor = by_year.sum(axis=0, keepdims=True) if len(predictors) == 1 else by_year
                for predictor, slope in zip(predictors, by_predictor, strict=True):
                    block[:, : len(effects)] += predictor.jacobian(effects) * slope[:, None]
                jacobian[places] = block
        return np.minimum(risks, 1.0), jacobian

    def _alike(self, wanted: Ints) -> Iterator[tuple[int, Ints]]:
        """Blocks of places among these rows, of one level and of similar ages, so as to span few years."""
        for level in range(len(self.rates.schedules)):
            places = np.flatnonzero(self.levels[wanted] == level)
            places = places[np.argsort(self.starts[wanted[places]], kind="stable")]
            for first in range(0, len(places), BLOCK_ROWS):
                yield level, places[first : first + BLOCK_ROWS]


def levels_among(ages: Ages, frame: pd.DataFrame) -> Ints:
    """Each person's schedule of rates."""
    if ages.rates_by is None:
        return np.zeros(len(frame), dtype=np.intp)
    codes, labels = levels_of(frame[ages.rates_by])
    if unseen := [label for label in labels if label not in ages.levels]:
        raise InputError(
            f"The model has no rates for {quoted(unseen)} of {ages.rates_by!r}: it has them for"
            f" {quoted(ages.levels)}. Leave those people out, or calibrate it with rates and people for them."
        )
    return np.array([ages.levels.index(label) for label in labels], dtype=np.intp)[codes]


def spans_of(
    ages: Ages,
    schedules: Sequence[Schedule],
    frame: pd.DataFrame,
    rows: Ints | None,
    years: float,
    to_age: float | None,
) -> tuple[Ints, Floats, Floats]:
    """Each person's level, age now and age at the end, all of which the tables must cover."""
    levels, starts = levels_among(ages, frame), numbers(frame, ages.column)
    ends = starts + years if to_age is None else np.full(len(starts), float(to_age))
    lowest, highest = np.array([each.ages for each in schedules])[levels].T
    for bad, fault, advice in (
        (starts > ends, "would run backwards", "give a later age"),
        (
            ~((starts >= lowest) & (ends <= highest + 1e-9)),
            "is outside the table of rates",
            "extend the rates (an open last band, such as 85+, holds for every later age), or cover fewer"
            " years",
        ),
    ):
        if bad.any():
            first = int(bad.argmax())
            raise InputError(
                f"For {counted(int(bad.sum()), 'person', 'people')}, the span of the risk {fault} (first: row"
                f" {(first if rows is None else rows[first]) + 1}, from {ages.column!r} {starts[first]:g} to"
                f" {ends[first]:g}). The rates run from age {lowest[first]} until {highest[first]}. Leave"
                f" those people out, or {advice}."
            )
    return levels, starts, np.minimum(ends, highest)
