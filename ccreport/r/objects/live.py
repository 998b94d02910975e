"""Frames and fits from an R session that runs inside this Python."""

from functools import wraps
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ccreport.data import Data, Table
from ccreport.data import read as read_table
from ccreport.data.missing import Missing
from ccreport.design import Design
from ccreport.errors import InputError
from ccreport.models.fitting import Origin
from ccreport.models.model_file import ModelFile
from ccreport.outcomes import CaseValue
from ccreport.outcomes.surv import checked_horizon
from ccreport.r import embedded
from ccreport.r.objects import fits
from ccreport.r.objects.frames import RColumn, column_for_r, table_of
from ccreport.r.objects.messages import Fit, RSample


def as_data(given: Data) -> Data:
    """An R data frame becomes a table, and anything else stays as it is."""
    embedded.refuse_converted(given)
    if not embedded.is_r_object(given):
        return given
    return table_of(msgspec.convert(embedded.from_r(embedded.call("frame", given)), list[RColumn]))


@wraps(read_table, assigned=["__doc__"])
def read(data: Data, **options: Any) -> Table:
    return read_table(as_data(data), **options)


def model_of(
    fit: object,
    design: Design,
    counts: str | None,
    case_value: CaseValue,
    needed: tuple[str, ...] = (),
    not_missing: Missing = (),
    all_rows: bool = False,
    horizon: float | None = None,
) -> tuple[ModelFile, Origin | None]:
    """`needed` names variables to fetch from R where the fit has no data frame."""
    declared: dict[str, object] = {"kind": design.name}
    if design.weight_column is not None or design.conditions_on_sets:
        roles = ("weights", "inclusion_probabilities", "matched_sets")
        declared["arguments"] = {role: name for role in roles if (name := getattr(design, role, None))}
    case_value = case_value.item() if isinstance(case_value, np.generic) else case_value
    horizon = None if horizon is None else checked_horizon(horizon)
    model = embedded.call("model", fit, declared, None if counts is None else True, case_value, horizon)
    own = embedded.from_r(embedded.call("own", model, [*design.columns, *needed]))
    described = msgspec.convert(own["model"], Fit)
    sample = msgspec.convert(own["sample"] | {"all_rows": all_rows}, RSample)
    if sample.counts is not None and counts != sample.counts.name:
        raise InputError(f"`counts` must name the fit's own weights, {sample.counts.name!r}, not {counts!r}.")

    def ask_r(table: Table, outcome: bool) -> RSample:
        names = [*described.reads, *(described.outcome_reads if outcome else [])]
        frame = table.select(names, merge_case=False)
        columns = [column_for_r(name, frame[name]) for name in frame.columns]
        return msgspec.convert(
            embedded.from_r(embedded.call("new", model, columns, len(frame), outcome)), RSample
        )

    described = replace(described, settings={**dict(described.settings), "not_missing": not_missing})
    return fits.fitted(described, sample, design, ask_r)
