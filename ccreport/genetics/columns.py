"""Genotypes that are columns of a table, as counts or allele pairs, for scoring."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ccreport.arrays import Floats
from ccreport.data import Table
from ccreport.genetics.alleles import Alleles, is_flipped
from ccreport.genetics.calls import Calls, Progress, Sums, Terms, sum_dosages
from ccreport.genetics.genotypes import code_genotypes


class ColumnCalls(Calls):
    """A column is named for its variant's identifier, or for its place, as in 1:900."""

    def __init__(self, table: Table, wanted: pd.DataFrame) -> None:
        headings = table.source.headings
        names = pd.Series([headings.variant(name) or name for name in table.columns], dtype="str")
        place = names.str.extract(r"^(\w+?)[:_](\d{1,10})(?:\D|$)")
        positions = place[1].fillna("0").astype("int64")
        placed = positions.isin(wanted["position"]) | positions.isin(wanted["hm_position"])
        used = names.isin(wanted["id"]) | names.isin(wanted["hm_id"]) | (placed & (positions > 0))
        columns = [table.columns[at] for at in np.flatnonzero(used)]
        coded = code_genotypes(table, columns)
        alleles = [coded.alleles[column] for column in columns]
        for name, column, found in zip(names[used], columns, alleles, strict=True):
            if found == Alleles() and not np.isnan(coded.dosages[column]).all():
                effect = wanted["effect_allele"][(wanted["id"] == name) | (wanted["hm_id"] == name)]
                is_flipped(name, Alleles(next(iter(effect), "A")), found)  # Refuses, with the remedy.
        self._dosages = [coded.dosages[column] for column in columns]
        self.size = len(self._dosages[0] if columns else table.select([]))
        self._variants = pd.DataFrame(
            {
                "record": np.arange(len(columns)),
                "allele": 1,
                "id": names[used].array,
                "chromosome": place[0][used].fillna("").array,
                "position": positions[used].to_numpy(),
                "counted": pd.array([each.counted or "" for each in alleles], dtype="str"),
                "other": pd.array([each.other or "" for each in alleles], dtype="str"),
            }
        )

    def variants(self) -> Iterator[pd.DataFrame]:
        yield self._variants

    def sums(self, terms: Terms, progress: Progress) -> Sums:
        def read(rows: slice) -> Floats:
            return np.nan_to_num([self._dosages[record] for record in terms.record[rows]], nan=-1.0)

        return sum_dosages(self.size, terms, read, progress)
