"""A fit of statsmodels, taken over only if it is a maximum of the likelihood and we give its own risks."""

from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.arrays import Floats, Ints
from ccreport.data import Data, Table, read
from ccreport.data.repeats import refuse_stacked_copies
from ccreport.data.rows import levels_of
from ccreport.design import Design, require_design
from ccreport.errors import InputError, quoted
from ccreport.formatting import INTERCEPT, number
from ccreport.formula import quote
from ccreport.formula.python_terms import Translation, translate
from ccreport.logistic import expit
from ccreport.models import published
from ccreport.models.diagnosis import refuse_collinearity, refuse_separation
from ccreport.models.matched_sets import refuse_matched_sets
from ccreport.models.model_file import ModelFile
from ccreport.models.variables import declarations

_FOR_INDEPENDENT_PEOPLE = ("nonrobust", "hc0", "hc1", "hc2", "hc3")


def of_statsmodels(result: Any, design: Design, data: Data | None) -> ModelFile:
    inner = _logistic_model(result)
    outcome, matrix = _outcome(inner), np.asarray(inner.exog, dtype=np.float64)
    names = [published.r_name(name) for name in inner.exog_names]
    if names.count(INTERCEPT) != 1 or np.any(matrix[:, names.index(INTERCEPT)] != 1):
        raise InputError(
            "This statsmodels fit needs one intercept: a column of ones named 'const' or 'Intercept'. Fit it"
            " again with one (add_constant)."
        )
    refuse_matched_sets(require_design(design), matrix, names)
    covariance = _covariance_at_maximum(result, matrix, outcome, names)
    notes = []
    if (kind := getattr(result, "cov_type", "nonrobust")) != "nonrobust":
        covariance = np.asarray(result.cov_params())
        notes = [f"The intervals of the coefficients and risks use the fit's own covariance, {kind!r}."]
    try:
        model = _with_its_own_risks(inner, np.asarray(result.params), covariance, data)
    except InputError as error:
        raise InputError(
            f"This statsmodels fit cannot be taken over. {error} Otherwise, fit the model with ccreport.fit."
        ) from None
    corrected = published.on_population_scale(
        model, require_design(design), float(outcome.mean()), len(outcome)
    )
    if corrected.corrections and kind.lower() not in _FOR_INDEPENDENT_PEOPLE:
        raise InputError(
            f"This statsmodels fit has the covariance {kind!r}, but the intercept's variance can be corrected"
            " only where people were sampled one by one. Give the plain fit, or for risks without intervals"
            " give its coefficients to RiskModel.from_coefficients."
        )
    return replace(corrected, notes=notes)


def _logistic_model(result: Any) -> Any:
    inner: Any = getattr(result, "model", None)
    family = getattr(inner, "family", None)
    kinds = [type(part).__name__.lower() for part in (inner, family, getattr(family, "link", None))]
    if kinds[0] != "logit" and kinds != ["glm", "binomial", "logit"]:
        raise InputError(
            "Give the result of fitting statsmodels' Logit, or its GLM with a binomial family and logit link."
        )
    if inner.exog is None:
        raise InputError("This statsmodels fit cannot be checked after remove_data(). Give it whole.")
    return inner


def _outcome(inner: Any) -> Floats:
    if np.ndim(inner.data.orig_endog) > 1 and np.shape(inner.data.orig_endog)[1] > 1:
        raise InputError(
            "statsmodels made two columns of this outcome, and models the first: for yes/no or True/False"
            " that reverses every sign. Code the outcome as 0 and 1, and fit it again."
        )
    weights = [getattr(inner, name, None) for name in ("freq_weights", "var_weights", "n_trials")]
    offsets = [getattr(inner, name, None) for name in ("offset", "exposure")]
    if any(np.any(given != 1) for given in weights if given is not None) or any(map(np.any, offsets)):
        raise InputError(
            "A statsmodels fit with weights, counts or an offset cannot be converted. Fit it with"
            " ccreport.fit."
        )
    outcome = np.asarray(inner.endog, dtype=np.float64)
    if not np.isin(outcome, (0, 1)).all() or outcome.min() == outcome.max():
        raise InputError(
            "The outcome of this statsmodels fit is not 0 and 1, so its coefficients mean nothing."
        )
    return outcome


def _covariance_at_maximum(result: Any, matrix: Floats, outcome: Floats, names: list[str]) -> Floats:
    """The inverse information. Separated and penalised fits can be marked converged, so the score decides."""
    refuse_collinearity(matrix, names)
    risks = expit(matrix @ np.asarray(result.params))
    residuals, lengths = outcome - risks, np.linalg.norm(matrix, axis=0)
    scaled = matrix / lengths
    try:
        root = np.linalg.inv(np.linalg.cholesky((scaled.T * (risks * (1 - risks))) @ scaled))
        newton_decrement = float(np.linalg.norm(root @ (residuals @ scaled)))
    except np.linalg.LinAlgError:
        newton_decrement = np.inf
    at_maximum = newton_decrement <= published.SAME_FIT
    if not at_maximum and type(result).__name__.startswith(("Regularized", "L1")):
        raise InputError(
            "This statsmodels fit is penalised, so it has no valid intervals. Fit it without a penalty, or"
            " give its coefficients to RiskModel.from_coefficients."
        )
    # Under separation the decrement is small only if some residual is smaller than its square.
    if not at_maximum or np.abs(residuals).min() <= published.SAME_FIT**2:
        order = np.argsort([name != INTERCEPT for name in names], kind="stable")
        refuse_separation(matrix[:, order], outcome, [names[column] for column in order])
    if not at_maximum:
        raise InputError(
            "This statsmodels fit is not the maximum of the likelihood: it did not converge, or was"
            " penalised, constrained or altered. Fit it again with more iterations, or with ccreport.fit. If"
            " you mean these coefficients, give them to RiskModel.from_coefficients."
        )
    if (dispersion := getattr(result, "scale", 1)) != 1:
        raise InputError(
            f"This statsmodels fit has a dispersion (scale) of {number(dispersion, 'score')}, which outcomes"
            " of 0 and 1 cannot have. Fit it again without `scale`."
        )
    covariance: Floats = root.T @ root / np.outer(lengths, lengths)
    return covariance


def _with_its_own_risks(inner: Any, estimates: Floats, covariance: Floats, data: Data | None) -> ModelFile:
    names, levels, computed_from = _translation(inner)
    if len(set(names)) < len(names):
        raise InputError("Two of its columns have the same name. Rename one.")
    people = getattr(inner.data, "frame", None) if data is None else data
    table = None if people is None else read(people)
    if computed_from:
        if table is None:
            raise InputError(
                f"Its terms in {quoted(sorted(computed_from))} must be checked on the data that its matrix"
                " was made from. Give those as `data`."
            )
        for name, column in table.select(sorted(computed_from - set(levels)), merge_case=False).items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                levels[str(name)] = levels_of(column)[1]
    model = published.of_coefficients(dict(zip(names, estimates.tolist(), strict=True)), levels, covariance)
    if table is not None:
        refuse_stacked_copies(table)
        codes = declarations(table, model.equation.variables)
        model = replace(model, equation=replace(model.equation, codes=codes))
        order = [[published.r_name(name) for name in names].index(term) for term in model.terms]
        _require_same_matrix(model, inner, order, table, getattr(people, "index", None))
    return model


def _translation(inner: Any) -> Translation:
    holders = (inner.data, inner.data.orig_exog)
    specs = (getattr(holder, name, None) for holder in holders for name in ("model_spec", "design_info"))
    # On a frame, either name could also be a column's.
    spec = next((each for each in specs if hasattr(each, "column_names")), None)
    if spec is None:
        return Translation([quote(str(name)) for name in inner.exog_names], {}, set())
    return translate(inner.exog_names, spec)


def _require_same_matrix(model: ModelFile, inner: Any, order: list[int], table: Table, index: Any) -> None:
    frame = model.equation.read(table).frame
    rows = _fitted_rows(inner, len(frame), index)
    ours = model.equation.predictor(frame.take(rows).reset_index(drop=True), rows).matrix
    for column, position in zip(ours.T, order, strict=True):
        theirs = inner.exog[:, position]
        # Single-precision columns are computed in single precision there.
        differs = ~np.isclose(column, theirs, rtol=1e-5, atol=1e-6 * theirs.std())
        if differs.any():
            first = int(differs.argmax())
            raise InputError(
                f"Its term {inner.exog_names[position]!r} is {theirs[first]:g} in row {rows[first] + 1:,},"
                f" but {column[first]:g} by R's rules, so the risks would not be its own. In Python, True +"
                " True is True and small integers overflow: compute the term as a column. If the data have"
                " changed since the fit, give the original as `data`."
            )


def _fitted_rows(inner: Any, size: int, index: Any) -> Ints:
    rows, fitted = np.arange(size), len(inner.exog)
    if isinstance(index, pd.Index) and index.is_unique and inner.data.row_labels is not None:
        labelled = index.get_indexer(inner.data.row_labels)
        if (labelled >= 0).all():
            return labelled
    if size > fitted:
        rows = np.setdiff1d(rows, getattr(inner.data, "missing_row_idx", []))
    if len(rows) != fitted:
        raise InputError(f"It has {fitted:,} rows, and the data have {size:,}. Give its own rows as `data`.")
    return rows
