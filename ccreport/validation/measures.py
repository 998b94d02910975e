"""Each statistic of one group of people, as rows of the long table."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from ccreport.errors import NotComputable
from ccreport.inference.intervals import Estimate
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE, TESTS
from ccreport.stats.fit.null import Hypothesis
from ccreport.stats.fit.p_values import FitTest, holm
from ccreport.stats.sample import Sample
from ccreport.stats.workings import Workings
from ccreport.validation.options import Options


def row_of(key: str, compute: Callable[[], Estimate | FitTest], **place: Any) -> Row:
    """A statistic's row; if it cannot be computed, one that says why."""
    try:
        found = compute()
    except NotComputable as reason:
        return Row(statistic=key, note=str(reason), **place)
    if isinstance(found, Estimate):
        return Row(statistic=key, **vars(found), **place)
    shared = {
        name: getattr(found, name) for name in ("p_value", "df", "method", "note", "p_asymptotic", "draws")
    }
    return Row(statistic=key, estimate=found.statistic, **shared, **place)


def with_note(row: Row, note: str) -> Row:
    return replace(row, note=" ".join(filter(None, [note, row.note])))


class Measures(Workings):
    """Those of `keys` that one sample gives."""

    def __init__(
        self,
        sample: Sample,
        hypothesis: Callable[[], Hypothesis] | None,
        options: Options,
        keys: Sequence[str],
    ) -> None:
        keys = [key for key in keys if CATALOGUE[key].is_of_one_sample]
        super().__init__(sample, hypothesis, keys, options.tests, options.thresholds, options.bootstrap)
        self._options = options

    def rows(self, **place: Any) -> list[Row]:
        rows = [
            row_of(key, partial(CATALOGUE[key].measure, self, threshold), threshold=threshold, **place)
            for key in self.keys
            for threshold in self._options.thresholds_of(key)
        ]
        return with_holm(rows, self._options.primary_test)


def with_holm(rows: Sequence[Row], primary: str) -> list[Row]:
    """Adjust each group's tests, other than the primary one, for their number."""
    rows, families = list(rows), defaultdict(list)
    for index, row in enumerate(rows):
        if row.statistic in TESTS and row.statistic != primary and row.p_value:
            families[row.group].append(index)
    for family in families.values():
        for index, adjusted in zip(
            family, holm([rows[index].p_value or 1.0 for index in family]), strict=True
        ):
            rows[index] = replace(rows[index], p_adjusted=adjusted)
    return rows
