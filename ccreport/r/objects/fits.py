"""A model from R is fitted again, so that every family, design and test applies to it."""

import numpy as np
from msgspec.structs import replace

from ccreport.data import Table, read
from ccreport.design import Design
from ccreport.errors import InputError
from ccreport.formatting import number
from ccreport.models.fitting import Origin, fit_model
from ccreport.models.model_file import ModelFile
from ccreport.models.published import SAME_FIT
from ccreport.models.specification import Specification
from ccreport.outcomes import CaseValue, code_outcome
from ccreport.r.objects import cox
from ccreport.r.objects.matrix import AskR, RMatrix, refuse_codes
from ccreport.r.objects.messages import Fit, RSample


def fitted(fit: Fit, sample: RSample, design: Design, ask_r: AskR) -> tuple[ModelFile, Origin | None]:
    """Fit R's matrix to full convergence, under the design."""
    settings, table = dict(fit.settings), sample.table()
    table = table.with_missing((), settings.pop("not_missing", ()))
    if fit.right_side is None:
        return fit_model(Specification(formula=fit.formula, design=design, **settings), table)
    refuse_codes(fit, table, {}, fit.texts)
    response = sample.response()
    matrix = RMatrix.of(fit, sample, sample.with_outcome(table), ask_r)
    table = matrix.table
    if fit.coefficients is not None and len(response.columns) == 1:
        _require_case_modelled(fit, table, response.columns[0], settings.get("case_value"))
        settings["case_value"] = fit.event
    specification = Specification(formula=matrix, design=design, counts=response.counts, **settings)
    if fit.cox is not None:
        return cox.as_fitted(fit, fit.cox, specification, table), None
    stored, origin = fit_model(specification, table)
    return replace(stored, notes=[*_refit_notes(stored, fit), *fit.notes, *stored.notes]), origin


def _require_case_modelled(fit: Fit, table: Table, outcome: str, declared: CaseValue) -> None:
    """R models the second level or the 1, whatever it means."""
    if fit.value_labels and (declared is None or declared in fit.value_labels):
        table, event = read({outcome: fit.value_labels}), fit.value_labels[1]
    elif fit.event is None and declared is None:
        return
    else:
        event = fit.event or "1"
    modelled = code_outcome(table, outcome, event)
    event, other = modelled.case_label, modelled.control_label
    refit = f"fit it again with {event!r} as the first level (see relevel), or coded as 0"
    try:
        case = code_outcome(table, outcome, declared).case_label
    except InputError:
        if declared is not None:
            raise
        if fit.value_labels:  # The labels say nothing against the convention that 1 is the case.
            return
        raise InputError(
            f"This fit models the chance that {outcome!r} is {event!r}, but either that or {other!r} could be"
            f" the case. If {event!r} is, say case_value = {event!r}. If {other!r} is, {refit}, and say"
            f" case_value = {other!r}."
        ) from None
    if case != event:
        raise InputError(
            f"R takes the last value of {outcome!r} as the event, so this fit models the chance of {event!r},"
            f" not of {case!r}. To model {case!r}, {refit}. If {event!r} is the case, say case_value ="
            f" {event!r}."
        )


def _refit_notes(stored: ModelFile, fit: Fit) -> list[str]:
    development = stored.development
    if fit.coefficients is None or development is None or development.std_errors is None:
        return []
    estimated = slice(int(development.conditional), None)
    gaps = np.abs(np.subtract(development.estimates, fit.coefficients))[estimated]
    gap = float(np.max(gaps / development.std_errors[estimated]))
    if gap <= SAME_FIT:
        return []
    return [
        "The model was fitted again, under the declared design and to full convergence. Its coefficients "
        f"differ from those of the fit in R by up to {number(gap, 'number')} standard errors, and these "
        "results are the new fit's."
    ]
