"""The population that a study stands for, in a few rounded figures that can be set beside another's."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data.rows import cross_table, levels_of
from ccreport.disclosure import FEWEST_SHOWN, rounded, showable, showable_together
from ccreport.errors import InputError
from ccreport.models.equation import Equation
from ccreport.models.fitting import Origin
from ccreport.models.model_file import ModelFile
from ccreport.populations import PopulationSummary, Trait
from ccreport.study import Study

MOST_DESCRIBED = 40
MOST_LEVELS = 30
_MOST_VALUES_AS_LEVELS = 5


def described(equation: Equation, frame: pd.DataFrame) -> list[str]:
    return [name for name in equation.described(frame) if name not in equation.genotypes][:MOST_DESCRIBED]


def is_continuous(column: "pd.Series[float]") -> bool:
    if column.dtype.kind not in "fiu":
        return False
    # The first rows settle it for most columns, without hashing a million values.
    return any(len(pd.unique(part)) > _MOST_VALUES_AS_LEVELS for part in (column.iloc[:1000], column))


def with_population(stored: ModelFile, origin: Origin | None, by: Sequence[str] = ()) -> ModelFile:
    """With the population that it was fitted to. This waits until it is wanted, since it slows a fit."""
    if origin is None or stored.development is None:
        return stored
    fit = origin.model_fit
    population = population_of(fit.study, stored.equation, fit.frame, by)
    return replace(stored, development=replace(stored.development, population=population))


def population_of(
    study: Study, equation: Equation, frame: pd.DataFrame, by: Sequence[str] = ()
) -> PopulationSummary:
    """The model's variables, and the levels of those columns of `by` that the study has."""
    weights, traits = study.sampling.weights, []
    for name in described(equation, frame):
        if name in by or name not in frame or len(frame) < FEWEST_SHOWN:
            continue
        if is_continuous(frame[name]):
            values = frame[name].to_numpy(np.float64)
            mean = float(np.average(values, weights=weights))
            spread = float(np.sqrt(np.average(np.square(values - mean), weights=weights)))
            traits.append(Trait(column=name, value=float(f"{mean:.4g}"), sd=rounded(spread)))
        else:
            codes, labels = levels_of(frame[name])
            traits += _shares(name, codes, labels, showable(np.bincount(codes)), weights)
    return PopulationSummary(
        people=len(frame),
        cases=study.cases,
        is_of_sample=not study.sampling.knows_population,
        traits=[*traits, *_of_subgroups(study, by)],
    )


def _of_subgroups(study: Study, by: Sequence[str]) -> list[Trait]:
    found = {}
    for name in by:
        with suppress(InputError):  # Nobody asked for this column of the fitting data, which may lack it.
            codes, labels = levels_of(study.kept(study.supplied.table.select([name]))[name])
            found[name] = np.where(codes < 0, len(labels), codes), [*labels, "(missing)"]
    if not found:
        return []
    sizes = [len(labels) for _, labels in found.values()]
    cell, columns = cross_table([codes for codes, _ in found.values()], sizes)
    people = np.bincount(cell, minlength=len(columns[0]))
    shown = showable_together(columns, people, [np.ones(size, dtype=bool) for size in sizes])
    return [
        trait
        for (name, (codes, labels)), each in zip(found.items(), shown, strict=True)
        for trait in _shares(name, codes, labels, each, study.sampling.weights)
    ]


def _shares(name: str, codes: Ints, labels: list[str], shown: Bools, weights: Floats) -> list[Trait]:
    shares = np.bincount(codes, weights, len(labels)) / weights.sum()
    if np.count_nonzero(shares) > MOST_LEVELS:
        return []
    return [
        Trait(column=name, level=label, value=rounded(share) if is_shown else None)
        for label, share, is_shown in zip(labels, shares.tolist(), shown, strict=True)
        if share
    ]
