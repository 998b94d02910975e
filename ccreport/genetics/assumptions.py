"""What averaging over a missing call assumes: Hardy-Weinberg equilibrium, and independent variants."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ccreport.arrays import Bools, Floats
from ccreport.errors import quoted
from ccreport.formatting import counted
from ccreport.logistic import two_sided_p

_FALSE_ALARMS = 0.01
_LINKED = 0.1
"""The squared correlation from which two variants are reported as dependent."""


def assumption_notes(
    frame: pd.DataFrame, names: Sequence[str], incomplete: Bools, outcome: Floats
) -> list[str]:
    """How missing calls were handled, and where controls contradict what that assumes."""
    controls = np.flatnonzero(outcome == 0)
    # Single precision is ample for a screen, at half the time and memory.
    centred = np.empty((len(names), len(controls)), dtype=np.float32)
    gaps, balance = np.zeros(len(names), dtype=bool), np.ones(len(names))
    for index, name in enumerate(names):
        dosage, own = frame[name].to_numpy(), centred[index]
        own[:] = dosage.take(controls)
        missing = np.isnan(own)
        called = own[~missing]
        gaps[index] = len(called) < len(own) or np.isnan(dosage).any()
        balance[index] = _hardy_weinberg_p(called)
        own -= called.mean() if len(called) else 0.0
        own[missing] = 0.0
    notes = []
    out_of_balance = list(compress(names, gaps & (balance < _FALSE_ALARMS / gaps.sum())))
    if out_of_balance:
        notes.append(
            f"Controls depart from Hardy-Weinberg equilibrium at {quoted(out_of_balance)}, which the handling"
            " of missing calls assumes. Check their genotyping, and compare with the complete cases."
        )
    if linked := _linked_pairs(centred, gaps):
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


def _hardy_weinberg_p(calls: NDArray[np.float32]) -> float:
    """From the share of heterozygotes; 1 for imputed dosages and rare alleles, which cannot be tested."""
    frequency = float(calls.mean()) / 2 if len(calls) else 0.0
    if (calls != calls.round()).any() or len(calls) * min(frequency, 1 - frequency) ** 2 < 3:
        return 1.0
    inbreeding = 1 - np.count_nonzero(calls == 1) / len(calls) / (2 * frequency * (1 - frequency))
    return two_sided_p(inbreeding * np.sqrt(len(calls)))


def _linked_pairs(centred: NDArray[np.float32], gaps: Bools) -> list[tuple[int, int, float]]:
    """Correlated pairs of which at least one has missing calls, the strongest first."""
    products = (centred @ centred.T).astype(np.float64)
    scale = np.maximum(products.diagonal(), 1e-12)
    squared = np.triu(products**2 / np.outer(scale, scale) * (gaps[:, None] | gaps), 1)
    level = _FALSE_ALARMS / max(len(scale) * (len(scale) - 1) / 2, 1)
    pairs = [
        (int(first), int(second), float(squared[first, second]))
        for first, second in np.argwhere(squared > _LINKED)
        if two_sided_p(np.sqrt(squared[first, second] * centred.shape[1])) < level
    ]
    return sorted(pairs, key=lambda pair: -pair[2])
