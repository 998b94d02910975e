"""A polygenic score as a model keeps it: one column, computed from the genotypes of the data it reads."""

import io
from typing import Self

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace

from ccreport.data import Table
from ccreport.disclosure import FEWEST_SHOWN
from ccreport.errors import InputError
from ccreport.genetics.columns import ColumnCalls
from ccreport.genetics.pgs import VARIANT_COLUMNS, ScoringFile
from ccreport.genetics.record import COLUMN
from ccreport.genetics.scores import MIN_MATCHED, Scores, compute


class Polygenic(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    name: str
    trait: str | None = None
    build: str | None = None
    harmonised_build: str | None = None
    min_matched: float = MIN_MATCHED
    variants: str
    """As CSV, which for a million variants takes a fraction of the memory of lists."""

    @classmethod
    def of(cls, score: ScoringFile) -> Self:
        about = {name: getattr(score, name) for name in ("name", "trait", "build", "harmonised_build")}
        return cls(**about, variants=_text(score.variants))

    def scoring_file(self) -> ScoringFile:
        import pyarrow.csv

        types = {name: kind.replace("str", "large_string") for name, kind in VARIANT_COLUMNS.items()}
        options = pyarrow.csv.ConvertOptions(column_types=types | {"mean": "float64"}, null_values=[])
        try:
            variants = pyarrow.csv.read_csv(
                io.BytesIO(self.variants.encode()), convert_options=options
            ).to_pandas()
        except ValueError:
            variants = pd.DataFrame()
        numbers = variants.filter(["weight", "mean"])
        if (
            variants.empty
            or set(variants) - {"mean"} != set(types)
            or not np.isfinite(numbers).all(axis=None)
        ):
            raise InputError(f"The model's variants of {self.name!r} are damaged. Restore its file.")
        return ScoringFile(self.name, variants, self.trait, self.build, self.harmonised_build)

    def scores(self, table: Table) -> Scores:
        """Of the people who have genotypes. They are computed once for each table."""
        if self not in table.computed:
            score = self.scoring_file()
            files = table.source.filesets or [ColumnCalls(table, score.variants)]
            table.computed[self] = compute(score, files, self.min_matched)
        scores: Scores = table.computed[self]
        return scores

    def beside(self, table: Table) -> Table:
        """The table with this score as its column `score`."""
        scores, rows = self.scores(table), table.source.genotyped_rows
        values = np.where(scores.uncalled, np.nan, scores.values)  # Nothing is known of these people.
        if rows is not None:
            values = np.where(rows < 0, np.nan, values[rows])
        return table.with_column(COLUMN, values, scores.record.notes)

    def fixed_on(self, table: Table) -> Self:
        """With just the variants that these people have, and their mean dosages, unless it has some already.

        A mean of very few calls would give those away, so such a variant is left out.
        """
        scores = self.scores(table)
        if "mean" in scores.variants:
            return self
        kept = scores.called >= FEWEST_SHOWN
        if not kept.any() or kept.mean() < self.min_matched:
            raise InputError(
                f"A calibrated model keeps each variant's mean dosage, but only {kept.sum():,} of the "
                f"{len(kept):,} variants of {self.name!r} have {FEWEST_SHOWN} calls or more. Give more "
                f"people."
            )
        return replace(self, variants=_text(scores.variants.assign(mean=scores.means)[kept]))


def _text(variants: pd.DataFrame) -> str:
    import pyarrow.csv

    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(variants, preserve_index=False), content := io.BytesIO())
    return str(content.getbuffer(), "utf-8")
