"""What R says of a fit and of a sample, whether it is live or the R package."""

import hashlib
from itertools import compress
from typing import Any

import numpy as np
from msgspec import Struct, msgpack
from msgspec.structs import replace

from ccreport.arrays import Floats
from ccreport.data import Table, read
from ccreport.data.text import tidy
from ccreport.outcomes import CaseCounts, Outcome, Surv, YesNo
from ccreport.r.objects.frames import Joined, RColumn, table_of


class CoxFit(Struct, frozen=True, forbid_unknown_fields=True):
    """What `survival` makes of a Cox fit at the horizon. `covariance` is that of `ModelFile.coefficients`."""

    baseline_survival: float
    mean_score: float
    clustered: bool
    covariance: list[list[float]] | None = None


class Fit(Struct, frozen=True, forbid_unknown_fields=True):
    """What R says of a fit, or of a formula. With only `formula` and `settings`, the core is to read it.

    Attributes
    ----------
    names, labels, plain
        For each column but the intercept: its coefficient's name, its term, and whether it is just the
        variable of that name, which is then not sent again.
    definitions
        Terms that learned numbers from the data, each with the call that holds those numbers.
    variables, reads, outcome_reads
        The variables to describe; those that R needs for the matrix; and those it needs for the outcome.
    texts
        The variables that are text. They come as factors, for the sake of R's order of levels.
    renumbered
        The variables whose value labels are numbers other than the codes, which R used.
    event
        The level of a factor that R modelled.
    value_labels
        What an outcome of 0 and 1 calls each, in that order.
    settings
        Arguments of `ccreport.fit`.
    """

    formula: str
    right_side: str | None = None
    intercept: bool = True
    names: list[str] = []
    labels: list[str] = []
    plain: list[bool] = []
    offsets: list[str] = []
    definitions: list[tuple[str, str]] = []
    variables: list[str] = []
    texts: list[str] = []
    renumbered: list[str] = []
    reads: list[str] = []
    outcome_reads: list[str] = []
    coefficients: list[float] | None = None
    event: str | None = None
    value_labels: list[str] = []
    cox: CoxFit | None = None
    settings: dict[str, Any] | tuple[()] = ()
    notes: list[str] = []

    @property
    def plain_names(self) -> set[str]:
        return set(compress(self.names, self.plain))


class RSample(Struct, frozen=True, forbid_unknown_fields=True):
    """Some people, with everyone whom R would drop."""

    columns: list[RColumn]
    matrix: list[RColumn] = []
    """The columns that are not plain, and then any offset."""
    outcome: list[RColumn] = []
    follow_up: bool = False
    """The outcome's columns are those of Surv()."""
    counts: RColumn | None = None
    uncounted: int = 0
    """Rows whose counts of cases and controls are missing."""
    all_rows: bool = False
    not_missing: str | list[str] = []
    """For a finished model. A fit's are among its settings."""

    def sha256(self) -> str:
        """Of the names, kinds and values of every column, the outcome's too."""

        def digest(values: Floats) -> bytes:
            return hashlib.sha256(np.ascontiguousarray(values, "<f8").data).digest()

        # The matrix is made of these, and its last digits can differ between machines.
        sent = self.columns, self.outcome, self.counts
        return hashlib.sha256(msgpack.encode(sent, enc_hook=digest)).hexdigest()

    def table(self) -> Table:
        return read(table_of(self.columns), all_rows=self.all_rows, not_missing=self.not_missing)

    def response(self, case_value: Any = None) -> Outcome:
        counts = None if self.counts is None else tidy(self.counts.name)
        kind = Surv if self.follow_up else YesNo if len(self.outcome) == 1 else CaseCounts
        return kind(tuple(tidy(column.name) for column in self.outcome), case_value, counts)

    def with_outcome(self, table: Table) -> Table:
        added = [*self.outcome, *filter(None, [self.counts])]
        if self.uncounted:
            table.source.notes.append(f"Rows left out because a count is missing: {self.uncounted:,}.")
        return Joined(table, [replace(column, name=tidy(column.name)) for column in added])
