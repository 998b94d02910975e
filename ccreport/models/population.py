"""A reference population: people who represent those whom a model is for, and how much each row counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ccreport.arrays import Floats
from ccreport.data import Table, numbers
from ccreport.data.counts import Counts, refuse_undeclared_weight, require_counts
from ccreport.data.doubts import refuse_doubts
from ccreport.data.repeats import refuse_stacked_copies, refuse_sum_row, refuse_totals
from ccreport.data.rows import refuse_rows
from ccreport.errors import InputError
from ccreport.formatting import counted
from ccreport.models.equation import Inputs
from ccreport.models.intercept import Population
from ccreport.models.model_file import ModelFile
from ccreport.models.scoring import counted_as_fitted, outside_fitted_range, outside_range_note, own_outcome
from ccreport.outcomes import CaseCounts, Outcome, YesNo

IN_POPULATION = "In the reference population: "


@dataclass(frozen=True)
class People:
    """Those whose other variables a profile is averaged over."""

    frame: pd.DataFrame
    population: Population
    notes: Sequence[str] = ()
    counts: Floats | None = None
    """The people in each row, where that is not one."""


def reweighted(population: Population, outcome: Floats, prevalence: float) -> Population:
    """With weights under which the cases are `prevalence` of the whole."""
    classes, weights = outcome.astype(np.intp), population.weights
    factors = np.array([1 - prevalence, prevalence]) / np.bincount(classes, weights)
    return replace(population, weights=weights * factors[classes])


def reference_people(
    model: ModelFile,
    table: Table,
    weights: str | None,
    counts: Counts,
    fixed: Mapping[str, float] | None = None,
) -> People:
    """A reference population. Leaving anyone out would change whom it represents, so gaps are refused.

    The `fixed` variables are not read: everyone gets that value.
    """
    pooling = model.development and model.development.pooling
    refuse_stacked_copies(table, pooling.column if pooling else None)
    inputs = model.equation.read(table, set(model.equation.variables) - set(fixed) if fixed else None)
    frame = inputs.frame.assign(**fixed) if fixed else inputs.frame
    for reason, rows in model.equation.without_risk(frame).items():
        raise InputError(
            f"The reference population has {counted(int(rows.sum()), 'row')} with no risk ({reason}; first:"
            f" row {rows.argmax() + 1}). Impute them, or remove them if the rest still represent the"
            " population."
        )
    shares, sizes, counting = _row_shares(model, table, inputs, weights, counts)
    notes = [*counting, *inputs.notes, *table.notes]
    if outside := outside_fitted_range(model, frame):
        notes.append(outside_range_note(outside))
    return People(frame, Population(shares), [IN_POPULATION + note for note in notes], sizes)


def _row_shares(
    model: ModelFile, table: Table, inputs: Inputs, weights: str | None, counts: Counts
) -> tuple[Floats, Floats | None, list[str]]:
    """Each row's share of the population, on any scale; and if rows are counts, its people and a note."""
    require_counts(counts)
    if weights is not None and weights == counts:
        raise InputError(f"{weights!r} is named as both the weights and the counts. Give it as one of them.")
    if weights is None and counts is None:
        refuse_undeclared_weight(table)
    frame = inputs.frame
    shares = np.ones(len(frame))
    if weights is not None:
        shares = numbers(table.select([weights]), weights)
        refuse_rows(
            ~(shares >= 0) | (not shares.any()), shares, weights, "weights of 0 or more, and not all 0"
        )
    response = _counting(model, table, weights, counts)
    people = None if response is None else response.people_counted(table)
    if response is None or people is None:
        if weights is not None:
            refuse_totals(table, {weights: shares})
        for name in frame.select_dtypes("number").columns:
            refuse_sum_row(table, {name: numbers(frame, name)})
        return shares, None, []
    label, sizes = response.counts or response.label, people.sum(axis=1)
    refuse_doubts(inputs.doubts, frame, sizes)
    if weights is not None and counts is None:
        if sizes.any() and np.allclose(shares / shares.sum(), sizes / sizes.sum(), rtol=1e-9, atol=0):
            return shares, sizes, []  # The weights are the counts, which must not be applied twice.
        if model.development is None or not model.development.weighted:
            raise InputError(
                f"The population's rows count people in {label}, and also have the weights {weights!r}. If a "
                "weight is that of its whole row, give counts=False (--no-counts). If it is that of each "
                "person in the row, name a column with the row's people as counts (--counts)."
            )
    if not (shares * sizes).any():
        raise InputError(f"The reference population counts nobody in {label}. Check that column.")
    return shares * sizes, sizes, [f"Each row stands for as many people as {label} says."]


def _counting(model: ModelFile, table: Table, weights: str | None, counts: Counts) -> Outcome | None:
    """The columns that count the population's people, as a study would name them."""
    own = own_outcome(model)
    if counts:
        return YesNo((counts,), counts=counts)
    if isinstance(own, CaseCounts):
        is_counted = set(own.columns) <= set(table.columns) and (counts is None or weights is None)
        return replace(own, counts=counts) if is_counted else None
    if own is None or counts is False or model.development is None or model.development.counts == weights:
        return None
    return counted_as_fitted(model, table, own)
