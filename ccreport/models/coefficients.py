"""A model's coefficients as a table, and the model in a few lines of text."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd

from ccreport.formatting import interval, number, p_value, percent, printable
from ccreport.inference.intervals import normal
from ccreport.models.baselines import BaselineSurvival
from ccreport.models.by_age.wording import described
from ccreport.models.model_file import Development, ModelFile


def coefficient_rows(model: ModelFile) -> list[dict[str, Any]]:
    """Those of the fit to the sample, or a published model's own, with the keys of `result.Coefficient`."""
    estimates, errors, df = model.coefficients, None, model.df
    if model.development is not None:
        estimates, errors, df = (
            model.development.estimates,
            model.development.std_errors,
            model.development.df,
        )
    elif model.covariance is not None:
        errors = np.sqrt(np.diagonal(model.covariance)).tolist()
    rows, pooling = [], model.development.pooling if model.development else None
    for index, term in enumerate(model.terms):
        own_df = pooling.dfs[index] if pooling else df
        found = normal(estimates[index], 0.0 if errors is None else errors[index], ideal=0.0, df=own_df)
        row = {name: getattr(found, name) for name in ("estimate", "std_error", "p_value", "lower", "upper")}
        if model.equation.family == "additive" and index >= model.equation.intercepts:
            row |= _by_likelihood_ratio(model.development, index)
        is_ratio = model.equation.family == "multiplicative" and index >= min(model.equation.intercepts, 1)
        for name, value in (("", found.estimate), ("_lower", found.lower), ("_upper", found.upper)):
            row[f"{_ratio(model)}_ratio{name}"] = (
                math.exp(value) if is_ratio and value is not None and value < 700 else None
            )
        if pooling:
            row["missing_information"] = pooling.missing_information[index]
        rows.append({"term": term, **row})
    is_conditional = model.development is not None and model.development.conditional
    return rows[1:] if is_conditional or model.cox else rows


def _ratio(model: ModelFile) -> str:
    return "hazard" if model.cox else "odds"


def _by_likelihood_ratio(fit: Development | None, index: int) -> dict[str, float | None]:
    """Wald's tests of additive effects mislead, so where the likelihood's are not known there are none."""
    lower, upper = (fit.limits[index] if fit and fit.limits else None) or (None, None)
    return {"p_value": fit.p_values[index] if fit and fit.p_values else None, "lower": lower, "upper": upper}


def _interval_text(row: dict[str, Any], kind: str | None) -> str:
    if kind is not None:
        ratio, *limits = (row[f"{kind}_ratio{name}"] for name in ("", "_lower", "_upper"))
        return "" if ratio is None else interval(ratio, limits[0], limits[1], "score")
    if row["lower"] is None and row["p_value"] is None:
        return ""
    limits = ["no limit" if row[name] is None else number(row[name], "score") for name in ("lower", "upper")]
    return " to ".join(limits)


def describe_model(model: ModelFile) -> str:
    equation, development = model.equation, model.development
    opening = [f"{'Cox' if model.cox else equation.family.capitalize()} model: {equation.name}"]
    if model.cox is not None and model.cox.development is not None:
        opening.append(f"Fitted in R to {model.cox.development}.")
    if development is not None:
        opening.append(f"Fitted to {development.description}. The case is {development.case_label!r}.")
    ratio = _ratio(model) if equation.family == "multiplicative" else None
    heading = f"{ratio.capitalize()} ratio (95% interval)" if ratio else "95% interval"
    table = [["Term", "Estimate", "SE", heading, "p"]] + [
        [
            printable(row["term"]),
            number(row["estimate"], "score"),
            number(row["std_error"], "score"),
            _interval_text(row, ratio),
            p_value(row["p_value"]),
        ]
        for row in coefficient_rows(model)
    ]
    shown = (
        pd.DataFrame(table[1:], columns=table[0]).set_index("Term").rename_axis(index=None, columns="Term")
    )
    baseline, closing = model.baseline, []
    if (intercept := baseline.intercept) is not None:
        closing.append(f"Population intercept: {number(intercept, 'index')}. " + " ".join(model.corrections))
    if model.by_age is None and model.horizon is not None:
        closing.append(f"Its risks are of the event by time {model.horizon:g}.")
    if model.by_age is not None and equation.ages is not None and model.horizon is not None:
        closing += [*described(equation.ages, model.by_age, model.horizon), *model.by_age.notes]
    if isinstance(baseline, BaselineSurvival):
        numbers = f"S0 = {baseline.survival:.6g} and m = {baseline.cox.mean_score:.6g}"
        closing.append(" ".join([f"Risk = 1 - S0 ^ exp(x'b - m), with {numbers}.", *model.corrections]))
    if baseline.line is not None:
        a, b = (number(value, "index") for value in baseline.line)
        closing.append(f"The log-odds are {a} + {b} x those from before the recalibration.")
    if development is not None and (pooling := development.pooling):
        most = percent(max(pooling.missing_information))
        closing.append(f"Pooled by Rubin's rules. Up to {most} of a coefficient's information is missing.")
    if development is not None and development.df is not None:
        closing.append(f"Standard errors allow for clusters, on {development.df:,} degrees of freedom.")
    if development is not None and development.p_values is not None:
        closing.append("The effects' p-values and intervals are from the likelihood ratio.")
    if not baseline.gives_risk and development is not None and development.conditional:
        closing.append("No absolute risk: matched sets have no intercept. Calibrate the model to get one.")
    elif not baseline.gives_risk:
        closing.append("No absolute risk: the sampling fractions and the prevalence are unknown.")
    closing += equation.coding_notes
    closing += [f"Note: {note}" for note in model.notes]

    def wrapped(paragraphs: list[str]) -> list[str]:
        return [textwrap.fill(printable(paragraph), 100, subsequent_indent="  ") for paragraph in paragraphs]

    return "\n".join([*wrapped(opening), "", shown.to_string(), "", *wrapped(closing)]).rstrip()
