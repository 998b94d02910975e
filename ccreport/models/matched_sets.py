"""Matched sets entered as a factor. With an intercept for each pair, an odds ratio tends to its square."""

from collections.abc import Sequence
from os.path import commonprefix

import numpy as np
import pandas as pd

from ccreport.arrays import Floats
from ccreport.design import Design
from ccreport.errors import InputError
from ccreport.formatting import number

FEWEST_LEVELS = 20
PEOPLE_PER_LEVEL = 10


def could_be_matched_sets(design: Design, levels: int, people: int) -> bool:
    return design.may_hide_matched_sets and levels >= FEWEST_LEVELS and people < PEOPLE_PER_LEVEL * levels


def refuse_small_groups(design: Design, name: str, levels: int, people: int) -> None:
    if could_be_matched_sets(design, levels, people):
        raise InputError(
            f"{name!r} has {levels:,} levels that average {number(people / levels, 'score')} people, as"
            " individually matched sets do. An intercept for each inflates the odds ratios, and gives no"
            " population risk. For matched sets, use conditional logistic regression: leave the term out,"
            " and say design=Matched('set') or --matched-sets COL. Otherwise merge the levels"
            " or, to fit them as they are, say CaseControl(matched_sets=False) or --no-matched-sets."
        )


def refuse_matched_sets(design: Design, matrix: Floats, terms: Sequence[str]) -> None:
    """Look in the matrix itself, so that R's contrasts and hand-made indicators are found too."""
    first = 0
    while could_be_matched_sets(design, matrix.shape[1] - first + 1, len(matrix)):
        width, levels = _factor_at_start(matrix[:, first:])
        if width:
            names = terms[first : first + width]
            stem = commonprefix(list(names)).rstrip("0123456789")  # noqa: RUF071 - these are not paths
            name = stem or f"{names[0]} to {names[-1]}"
            refuse_small_groups(design, name, levels, len(matrix))
        first += max(width - 1, 1)


def _factor_at_start(matrix: Floats) -> tuple[int, int]:
    """The most leading columns that, with an intercept, give each of their distinct rows its own level."""
    groups, found = np.zeros(len(matrix), dtype=np.intp), (0, 1)
    for width, column in enumerate(matrix.T, start=1):
        codes, values = pd.factorize(column, use_na_sentinel=False)
        groups, levels = pd.factorize(groups * len(values) + codes)
        if len(levels) == 1 or len(levels) > matrix.shape[1] + 1:
            break
        if len(levels) <= width + 1:
            found = width, len(levels)
    return found
