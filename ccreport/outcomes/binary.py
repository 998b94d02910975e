"""Binary outcomes: a column of two values, or counts of cases and of controls."""

from dataclasses import dataclass

import numpy as np

from ccreport.arrays import Floats
from ccreport.data import Table
from ccreport.data.counts import as_counts, counts_in, one_per_person
from ccreport.data.repeats import refuse_stacked_copies
from ccreport.errors import InputError
from ccreport.inference.observed import Observed
from ccreport.outcomes.coding import code_outcome
from ccreport.outcomes.outcome import Outcome, Supplied


class YesNo(Outcome):
    """One column, in which a row may count several people."""

    @property
    def label(self) -> str:
        return self.columns[0]

    def people_counted(self, table: Table) -> Floats | None:
        return counts_in(table, [self.counts]) if self.counts else None

    def read(self, table: Table) -> Supplied:
        refuse_stacked_copies(table)
        counts = self.people_counted(table)
        rows = None if counts is None else one_per_person(counts)
        values, case, control = code_outcome(table, self.label, self.case_value)
        return Supplied(table, self, Observed(values if rows is None else values[rows]), case, control, rows)


@dataclass(frozen=True)
class CaseCounts(Outcome):
    """cbind(cases, controls), or cbind(cases, total - cases)."""

    second_is_total: bool = False

    @property
    def label(self) -> str:
        return f"cbind({self.columns[0]}, {self._controls})"

    @property
    def _controls(self) -> str:
        cases, second = self.columns
        return f"{second} - {cases}" if self.second_is_total else second

    def people_counted(self, table: Table) -> Floats:
        sets_weight_aside = self.counts is False and table.source.weight_column is not None
        if self.case_value is not None or not (self.counts is None or sets_weight_aside):
            raise InputError(
                f"{self.label} already counts cases and controls. Leave out the case value and the counts."
            )
        counts = counts_in(table, self.columns)
        if self.second_is_total:
            counts[:, 1] = as_counts(counts[:, 1] - counts[:, 0], self._controls)
        return counts

    def read(self, table: Table) -> Supplied:
        refuse_stacked_copies(table)
        rows, is_control = np.divmod(one_per_person(self.people_counted(table)), 2)
        return Supplied(table, self, Observed(1.0 - is_control), self.columns[0], self._controls, rows)
