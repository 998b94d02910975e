"""What keeping people with missing genotypes needs: allele frequencies, two terms, and two assumptions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ccreport.arrays import Bools, Floats, Ints, row_blocks
from ccreport.errors import InputError, quoted
from ccreport.formatting import counted
from ccreport.logistic import two_sided_p

NUISANCE_TERMS = ("any missing call", "number of missing calls")
_FALSE_ALARMS = 0.01
_LINKED = 0.1
"""The squared correlation from which two variants are reported as dependent."""


def control_frequencies(
    frame: pd.DataFrame, names: Sequence[str], control_weights: Floats
) -> dict[str, float]:
    """Each counted allele's frequency among the controls who were genotyped for it."""
    frequencies = {}
    for name in names:
        dosage = frame[name].to_numpy()
        weights = control_weights * ~np.isnan(dosage)
        if not weights.any():
            raise InputError(f"No control has a genotype for {name!r}. Leave that variant out.")
        frequencies[name] = float(weights @ np.fmax(dosage, 0) / (2 * weights.sum()))
    return frequencies


def frequency_errors(
    frame: pd.DataFrame, frequencies: dict[str, float], control_weights: Floats
) -> dict[str, float]:
    errors = {}
    for name, frequency in frequencies.items():
        weights = control_weights[frame[name].notna().to_numpy()]
        errors[name] = float(np.sqrt(frequency * (1 - frequency) / 2 * (weights @ weights)) / weights.sum())
    return errors


def nuisance_terms(frame: pd.DataFrame, names: Sequence[str], outcome: Floats) -> Floats | None:
    """Whether any call is missing, and how many are; None if none is.

    Calls often fail more in cases than in controls. These terms absorb that, so that it passes neither
    for an effect of the variants nor for misfit. They never enter a person's risk.
    """
    count = np.zeros(len(frame))
    for name in names:
        count += np.isnan(frame[name].to_numpy())
    if not count.any():
        return None
    terms = [term for term in (np.sign(count), count) if _has_estimate(term, count, outcome)]
    if len(np.unique(count)) == 2:
        terms = terms[:1]
    return np.column_stack(terms) if terms else None


def _has_estimate(term: Floats, count: Floats, outcome: Floats) -> bool:
    """Cases and controls overlap on it; for the count, among those with a missing call."""
    among = count > 0 if term is count else np.ones(len(count), dtype=bool)
    cases, controls = term[among & (outcome == 1)], term[among & (outcome == 0)]
    return bool(
        len(cases) and len(controls) and cases.max() > controls.min() and controls.max() > cases.min()
    )


def assumption_notes(frame: pd.DataFrame, names: Sequence[str], outcome: Floats) -> list[str]:
    """How missing calls were handled, and where controls contradict what that assumes."""
    dosages = [frame[name].to_numpy(dtype=np.float64) for name in names]
    incomplete, gaps = np.zeros(len(frame), dtype=bool), np.zeros(len(names), dtype=bool)
    for index, dosage in enumerate(dosages):
        missing = np.isnan(dosage)
        incomplete |= missing
        gaps[index] = missing.any()
    if not gaps.any():
        return []
    controls = np.flatnonzero(outcome == 0)
    notes = []
    out_of_balance = [
        name
        for name, column, has_gaps in zip(names, dosages, gaps, strict=True)
        if has_gaps and _hardy_weinberg_p(column[controls]) < _FALSE_ALARMS / gaps.sum()
    ]
    if out_of_balance:
        notes.append(
            f"Controls depart from Hardy-Weinberg equilibrium at {quoted(out_of_balance)}, which the handling"
            " of missing calls assumes. Check their genotyping, and compare with the complete cases."
        )
    if linked := _linked_pairs(dosages, controls, gaps):
        first, second, squared = linked[0]
        notes.append(
            f"Controls show {counted(len(linked), 'pair')} of correlated variants (most of all"
            f" {names[first]!r} and {names[second]!r}, r-squared {squared:.2f}), but the handling of missing"
            " calls assumes that they are independent. Keep one variant of each pair, or use the complete"
            " cases."
        )
    notes.append(
        f"{counted(int(incomplete @ outcome), 'case')} and"
        f" {counted(int(incomplete @ (1 - outcome)), 'control')} lack some genotypes. They were kept, with"
        " each missing call averaged over the allele's frequency in controls."
    )
    return notes


def _hardy_weinberg_p(dosage: Floats) -> float:
    """From the share of heterozygotes; 1 for imputed dosages and rare alleles, which cannot be tested."""
    calls = dosage[~np.isnan(dosage)]
    frequency = calls.mean() / 2 if len(calls) else 0.0
    if (calls != calls.round()).any() or len(calls) * min(frequency, 1 - frequency) ** 2 < 3:
        return 1.0
    inbreeding = 1 - np.mean(calls == 1) / (2 * frequency * (1 - frequency))
    return two_sided_p(inbreeding * np.sqrt(len(calls)))


def _linked_pairs(dosages: list[Floats], controls: Ints, gaps: Bools) -> list[tuple[int, int, float]]:
    """Correlated pairs of which at least one has missing calls, the strongest first."""
    means = np.array(
        [
            np.nansum(calls) / max(np.isfinite(calls).sum(), 1)
            for calls in (dosage[controls] for dosage in dosages)
        ]
    )
    products = np.zeros((len(dosages), len(dosages)))
    for rows in row_blocks(len(controls), 1):
        centred = np.array([dosage[controls[rows]] for dosage in dosages]) - means[:, None]
        centred[np.isnan(centred)] = 0.0
        products += centred @ centred.T
    scale = np.maximum(products.diagonal(), 1e-12)
    squared = np.triu(products**2 / np.outer(scale, scale) * (gaps[:, None] | gaps), 1)
    level = _FALSE_ALARMS / max(len(scale) * (len(scale) - 1) / 2, 1)
    pairs = [
        (int(first), int(second), float(squared[first, second]))
        for first, second in np.argwhere(squared > _LINKED)
        if two_sided_p(np.sqrt(squared[first, second] * len(controls))) < level
    ]
    return sorted(pairs, key=lambda pair: -pair[2])
