"""Which of a formula's variables are variants, and which of those a person may lack."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ccreport.data import Table, match_columns
from ccreport.errors import quoted
from ccreport.formula import Formula
from ccreport.genetics.genotypes import Genotypes
from ccreport.genetics.missing_calls import control_frequencies
from ccreport.genetics.terms import Genotype
from ccreport.models.families import Family
from ccreport.notes import Code
from ccreport.study import Study


def with_variants(formula: Formula, table: Table, patterns: str | Sequence[str]) -> tuple[Formula, list[str]]:
    """The columns that the user declared. A pattern with no column in the formula adds all of its own."""
    declared: dict[str, None] = {}
    named = set(formula.variables)
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = [name for name in match_columns(table, [pattern]) if name not in formula.response]
        declared |= dict.fromkeys([name for name in matches if name in named] or matches)
    return formula.with_terms([name for name in declared if name not in named]), list(declared)


def declared_by_file(table: Table, names: Iterable[str]) -> list[str]:
    return [name for name in names if table.source.headings.alleles(name)]


def suggested_options(table: Table, predictors: Iterable[str]) -> dict[str, list[str]]:
    """For a first plan."""
    return {"genotypes": variants} if (variants := declared_by_file(table, predictors)) else {}


def fitted_terms(
    coded: Genotypes, optional: Sequence[str], frame: pd.DataFrame, study: Study
) -> dict[str, Genotype]:
    """Each variant's alleles and, if a person may lack it, its frequency."""
    frequencies = (
        control_frequencies(frame, optional, study.sampling.weights * (1 - study.outcome)) if optional else {}
    )
    return {name: Genotype(alleles, frequencies.get(name)) for name, alleles in coded.alleles.items()}


def left_out_notes(declared: Sequence[str], family: Family, study: Study) -> list[str]:
    """For a user who expects everyone to be kept."""
    dropped = {entry.reason for entry in study.dropped}
    if not (lost := [name for name in declared if Code.MISSING.of(name) in dropped]):
        return []
    why = "the probit family" if family == "probit" else "a genotype that is not a plain main effect"
    if study.design.conditions_on_sets:
        why = "a conditional fit"
    return [f"People without a call for {quoted(lost)} were left out: {why} cannot average over it."]
