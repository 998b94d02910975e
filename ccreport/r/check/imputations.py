"""The cross-check of imputed data: R recomputes the first copy, and mice pools the copies' estimates."""

import math
from array import array
from collections.abc import Sequence

from msgspec.structs import replace

from ccreport.inference.intervals import Scale
from ccreport.method_names import RUBIN
from ccreport.r import session
from ccreport.r.check.agreement import Ledger, tolerance
from ccreport.r.check.comparing import label_of, numbers_in
from ccreport.r.check.recomputation import run
from ccreport.result import Coefficient, CrossCheck, Findings, Row
from ccreport.validation.analysis import Imputed
from ccreport.validation.imputed.rows import by_place, place_of, scale_of

_PARTS = ("estimate", "std_error", "missing_information")


def run_imputed(imputed: Imputed, findings: Findings) -> CrossCheck:
    first = run(imputed.analyses[0], imputed.findings[0])
    comparisons = [replace(each, quantity=f"First imputation: {each.quantity}") for each in first.comparisons]
    if "R" not in first.versions:
        return replace(first, comparisons=comparisons)
    unchecked = ["Imputations after the first, except in their pooling; and the pooled tests and curves"]
    try:
        mice = session.call("installed_version", package="mice")
        ledger = _pooled_by_mice(imputed, findings) if mice else Ledger()
    except session.RError as error:
        status = "not_run" if first.status == "agreed" else first.status
        return replace(first, status=status, reason=f"R could not finish: {error}", comparisons=comparisons)
    if not mice:
        unchecked.append("The pooled estimates, since R's package mice is not installed")
    return replace(
        first,
        status=first.status if ledger.agrees else "disagreed",
        comparisons=[*ledger.table(), *comparisons],
        not_checked=[*unchecked, *first.not_checked],
        versions=first.versions | ({"mice": mice[0]} if mice else {}),
    )


def _pooled_by_mice(imputed: Imputed, findings: Findings) -> Ledger:
    ledger, copies = Ledger(), imputed.findings

    def compare(
        label: str,
        kind: str,
        pooled: Row | Coefficient,
        parts: Sequence[Row | Coefficient],
        scale: Scale,
        df: float | None,
    ) -> None:
        answer = numbers_in(
            session.call(
                "pooled_by_mice",
                estimates=array("d", [each.estimate or 0.0 for each in parts]),
                std_errors=array("d", [each.std_error or 0.0 for each in parts]),
                link=scale.link,
                complete_df=math.inf if df is None else float(df),
            )
        )
        for part in _PARTS:
            # mice takes at least 0.01% of the variance to be between imputations.
            allowed = 2e-4 if part == "missing_information" else tolerance(part, answer)
            name = part.replace("_", " ").replace("std", "standard")
            ledger.add(
                f"{label}: pooled {name}",
                "mice",
                getattr(pooled, part),
                answer[part],
                allowed,
                f"{kind}: {name}",
            )

    counterparts = by_place([each.statistics for each in copies])
    for row in findings.statistics:
        if row.method == RUBIN and row.std_error:
            rows, scale = counterparts[place_of(row)], scale_of(row)
            compare(label_of(row), "Pooled statistics", row, rows, scale, None)
    if imputed.analyses[0].model.origin is not None and imputed.model.imputed is not None:
        study = imputed.analyses[0].study
        df = study.sampling.variance.df or len(study.outcome) - len(imputed.model.stored.terms)
        for pooled, *parts in zip(
            findings.coefficients, *(each.coefficients for each in copies), strict=True
        ):
            if pooled.std_error:
                compare(f"Coefficient of {pooled.term}", "Pooled coefficients", pooled, parts, Scale(), df)
    return ledger
