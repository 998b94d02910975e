"""Results as plain lists, from which the R package's `as_result` makes R's objects."""

from collections.abc import Iterable, Sequence
from typing import Any, get_args

import msgspec
import pandas as pd

from ccreport import report
from ccreport.files import json_bytes
from ccreport.result import (
    Coefficient,
    Column,
    Comparison,
    Curve,
    Exhibit,
    Findings,
    RiskGroup,
    Row,
)
from ccreport.stats import catalogue

Frame = list[dict[str, Any]]
"""Columns, each with a name, a kind and values."""

_OVERVIEW = ("n", "cases", "population_intercept", "auc", "brier", "observed_expected", "calibration_slope")
_STATISTIC_NAMES = {"tail_max": "max |z|", "tail_hinge": "max |z|", "windmeijer": "z", "spiegelhalter": "z"}


def result_for_r(findings: Findings) -> dict[str, Any]:
    curves, check = findings.curves, findings.cross_check
    details = [report.exhibit_text(exhibit) for exhibit in findings.exhibits]
    if findings.coefficients:
        heading = "Coefficients" + ("" if findings.model.cox else ", before any correction of the intercept")
        details.insert(0, f"{heading}\n{report.coefficients_text(findings)}")
    return {
        "statistics": _records(findings.statistics, Row),
        "coefficients": _records(findings.coefficients, Coefficient),
        "tests": {
            key: _test(findings, row)
            for key in catalogue.TESTS
            for row in findings.find(key)
            if row.estimate is not None
        },
        "notes": findings.notes,
        "tables": {name: frame_for_r(table) for name, table in report.tables(findings).items()},
        "curves": {
            "calibration": _curves(filter(None, [curves.calibration])),
            "groups": _records(curves.groups, RiskGroup),
            "tails": _records(curves.tails, RiskGroup),
            "roc": _curves(curves.roc),
            "decision": _curves(curves.decision),
        },
        "cross_check": {
            "status": check.status,
            "reason": check.reason,
            "comparisons": _records(check.comparisons, Comparison),
            "not_checked": check.not_checked,
        },
        "overview": _overview(findings),
        "seed": findings.provenance.seed,
        "text": report.summary_text(findings),
        "details": "\n\n".join(details),
        "json": json_bytes(findings).decode(),
    }


def cbrm_table_for_r(table: pd.DataFrame) -> dict[str, Any]:
    fits = table.columns.to_frame(index=False)
    varying = [part for part in fits.columns if part == "family" or fits[part].nunique() > 1]
    headings = [", ".join(parts) for parts in fits[varying].to_numpy()]
    for name in ("tail_max", "selected", "remark"):
        fits[name] = [table.attrs[name].get(column) for column in table.columns]
    blocks = [_rival_families(table, rivals) for _, rivals in fits.groupby(["people", "effects"], sort=False)]
    return {
        "table": frame_for_r(table.set_axis(headings, axis="columns").reset_index()),
        "fits": frame_for_r(fits),
        "text": "\n\n".join(map(report.exhibit_text, blocks)),
    }


def _rival_families(table: pd.DataFrame, rivals: pd.DataFrame) -> Exhibit:
    remarks = []
    for _, fit in rivals.iterrows():
        if fit.selected:
            remarks.append(f"{fit.family}: Selected, for the smallest tail max statistic.")
        if pd.notna(fit.remark):
            remarks.append(f"{fit.family}: {fit.remark}")
    rows = table.iloc[:, rivals.index].reset_index().to_numpy().tolist()
    return Exhibit(
        key="cbrm_table",
        section="tails",
        title=f"CBRM-style p-values: {rivals['people'].iloc[0]}, {rivals['effects'].iloc[0]} effects",
        caption=" ".join(remark[0].upper() + remark[1:] for remark in remarks),
        columns=[Column("Test", "text"), *(Column(family, "p_value") for family in rivals["family"])],
        rows=[[None if pd.isna(cell) else cell for cell in row] for row in rows],
    )


def frame_for_r(frame: pd.DataFrame) -> Frame:
    return [_column(str(name), column.tolist()) for name, column in frame.items()]


def _column(name: str, values: Sequence[Any], types: Iterable[object] | None = None) -> dict[str, Any]:
    values = [None if pd.isna(value) else value for value in values]
    kinds = set(map(type, values) if types is None else types)
    kind = "text" if str in kinds else "logical" if bool in kinds else "number"
    plain = {"text": str, "logical": bool, "number": float}[kind]
    # JSON has no infinity, so R would get NA from the package and Inf from the live bridge.
    absent = (None, float("inf"), float("-inf"))
    return {"name": name, "kind": kind, "values": [None if v in absent else plain(v) for v in values]}


def _records(rows: Sequence[msgspec.Struct], layout: type[msgspec.Struct]) -> Frame:
    return [
        _column(field.name, [getattr(row, field.name) for row in rows], [field.type, *get_args(field.type)])
        for field in msgspec.structs.fields(layout)
    ]


def _curves(curves: Iterable[Curve]) -> Frame:
    columns: dict[str, list[Any]] = {name: [] for name in ("label", "x", "y", "lower", "upper")}
    for curve in curves:
        columns["label"] += [curve.label] * len(curve.x)
        for name in ("x", "y", "lower", "upper"):
            columns[name] += getattr(curve, name) or [None] * len(curve.x)
    return [_column(name, values, [str if name == "label" else float]) for name, values in columns.items()]


def _test(findings: Findings, row: Row) -> dict[str, Any]:
    regions = [r for r in findings.curves.regions if r.test == row.statistic and r.largest]
    gap = f"; the largest gap is at {regions[0].description}" if regions else ""
    note = f" {row.note}" if row.note else ""
    return {
        "statistic": row.estimate,
        "statistic_name": _STATISTIC_NAMES.get(row.statistic, "statistic"),
        "df": row.df,
        "p_value": row.p_value,
        "method": f"{catalogue.TESTS[row.statistic].label} ({row.method})",
        "data_name": f"{findings.model.name}, in {findings.study.description}",
        "alternative": f"the risks do not fit{gap}.{note}",
    }


def _overview(findings: Findings) -> Frame:
    def value(key: str, field: str) -> list[Any]:
        return [getattr(row, field) for row in findings.find(key)] or [None]

    return [
        *(_column(key, value(key, "estimate")) for key in _OVERVIEW),
        _column("primary_test", [findings.primary_test]),
        _column("p.value", value(findings.primary_test, "p_value")),
        _column("apparent", [findings.model.apparent]),
        _column("r_check", [findings.cross_check.status]),
    ]
