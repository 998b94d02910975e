"""`qualify`: known-answer checks of the installed copy. It needs no checkout, no pytest and no R."""

import hashlib
import math
import os
import platform
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from ccreport.api.result import SUFFIXES, check_outputs
from ccreport.data import csv_bytes
from ccreport.files import PathLike, json_bytes, write_files
from ccreport.package.qualification import (
    document,
    of_centres,
    of_clusters,
    of_cohort_samples,
    of_follow_up,
    of_imputations,
    of_markers,
    of_matched_sets,
    of_models,
    of_risk_by_age,
    of_scores,
    of_statistics,
)
from ccreport.package.qualification.check import Check
from ccreport.package.qualification.record import CheckResult, Qualification, Value
from ccreport.result import Document
from ccreport.validation.description import provenance

CHECKS = [
    *of_models.CHECKS,
    *of_follow_up.CHECKS,
    *of_cohort_samples.CHECKS,
    *of_matched_sets.CHECKS,
    *of_risk_by_age.CHECKS,
    *of_markers.CHECKS,
    *of_scores.CHECKS,
    *of_statistics.CHECKS,
    *of_clusters.CHECKS,
    *of_imputations.CHECKS,
    *of_centres.CHECKS,
]
TOLERANCE = 1e-6
"""Relative. Both sides iterate to convergence, and the answers are stored to 12 digits."""


class Answer(msgspec.Struct):
    values: list[float]
    tolerance: float | None = None
    """Absolute, for an answer that is rounded or simulated."""


class KnownAnswers(msgspec.Struct):
    versions: dict[str, str]
    answers: dict[str, dict[str, Answer]]


def qualify(*paths: PathLike) -> Qualification:
    """Check this installation against known answers.

    Each path gets the qualification report in the format of its suffix: .pdf, .html, .json or .csv. A
    folder gets all four.
    """
    outputs, known, record = output_files(paths), known_answers(), provenance(0, [])
    outcomes = [run_check(check, known.answers[check.key]) for check in CHECKS]
    found = Qualification(
        passed=all(outcome.passed for outcome in outcomes),
        created=record.created,
        system=f"{platform.system()} {platform.machine()}",
        versions=record.versions,
        code_sha256=_code_hash(),
        reference_versions=known.versions,
        checks=outcomes,
    )
    contents = _written(found, {file.suffix.lower()[1:] for file in outputs})
    write_files({file: contents[file.suffix.lower()[1:]] for file in outputs})
    return found


def output_files(paths: Iterable[PathLike]) -> list[Path]:
    named: list[Path] = []
    for path in (Path(each).expanduser() for each in paths):
        is_folder = os.path.isdir(path) or not path.suffix  # noqa: PTH112 - Path's own raises on a long name.
        named += [path / f"qualification{suffix}" for suffix in SUFFIXES] if is_folder else [path]
    return check_outputs(named, fields=("code_sha256", "agrees")) if named else []


def known_answers() -> KnownAnswers:
    return msgspec.json.decode(files(__name__).joinpath("known_answers.json").read_bytes(), type=KnownAnswers)


def run_check(check: Check, answers: Mapping[str, Answer]) -> CheckResult:
    values, error = [], None
    try:
        computed = check.compute()
        for quantity in {**answers, **computed}:
            values += _compared(quantity, computed[quantity], answers[quantity])
    except Exception as failure:  # Whatever breaks, the report must say so and go on.
        values, error = [], f"{type(failure).__name__}: {failure}"
    return CheckResult(
        check=check.key,
        method=check.method,
        kind=check.kind,
        reference=check.reference,
        passed=bool(values) and all(value.agrees for value in values),
        error=error,
        values=values,
    )


def _compared(quantity: str, computed: object, answer: Answer) -> list[Value]:
    numbers = np.asarray(computed, dtype=np.float64).ravel().tolist()
    return [
        Value(
            quantity=f"{quantity} ({index})" if len(numbers) > 1 else quantity,
            found=found if math.isfinite(found) else None,
            expected=expected,
            tolerance=answer.tolerance or TOLERANCE * abs(expected),
        )
        for index, (found, expected) in enumerate(zip(numbers, answer.values, strict=True), 1)
    ]


def _code_hash() -> str:
    root, total = Path(str(files("ccreport"))), hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()):
        if "__pycache__" not in name:
            total.update(name.encode() + hashlib.sha256((root / name).read_bytes()).digest())
    return total.hexdigest()


def _written(found: Qualification, formats: set[str]) -> dict[str, bytes]:
    rows = [
        {"check": check.check, "reference": check.reference, "error": check.error}
        | (msgspec.structs.asdict(value) if value else {})
        | {"agrees": value is not None and value.agrees}
        for check in found.checks
        for value in check.values or (None,)
    ]
    contents = {"json": json_bytes(found), "csv": csv_bytes(pd.DataFrame(rows))}
    if formats & {"html", "pdf"}:
        from ccreport.report.pages import render_document

        contents |= render_document(
            document.sections(found),
            [kind for kind in ("html", "pdf") if kind in formats],
            title=f"Known-answer checks of ccreport {found.versions['ccreport']}",
            kind="Qualification report",
            created=found.created,
            document=Document(submission=True),
        )
    return contents
