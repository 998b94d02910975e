"""The command that makes a model file from a published model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ccreport as cc
from ccreport import request
from ccreport.cli import options, values
from ccreport.cli.modelling import finish, model_out
from ccreport.cli.options import FILE
from ccreport.cli.terminal import warn_of
from ccreport.errors import InputError

if TYPE_CHECKING:
    from ccreport.data import Table


@click.command()
@click.option(
    "--coefficient",
    multiple=True,
    metavar="TERM=VALUE",
    help="Named as R names it: '(Intercept)=-5.5', 'age=0.04'.",
)
@click.option(
    "--coefficients", type=FILE, metavar="DATA", help="Instead, a table with the columns term and estimate."
)
@click.option(
    "--exponentiated/--not-exponentiated",
    default=None,
    help="Whether the values are odds ratios, with the baseline odds as the intercept.",
)
@click.option("--risk", metavar="COL", help="Instead, the column in which a classifier's risks will be.")
@click.option("--levels", multiple=True, metavar="COL=A,B", help="A category's levels, the reference first.")
@options.flags({"family": request.FITTING["family"]})
@click.option(
    "--case-share", metavar="SHARE", help="With --prevalence: the share of cases in the model's own sample."
)
@click.option(
    "--baseline-survival", metavar="SHARE", help="A Cox model's, at the horizon and the mean score."
)
@click.option("--mean-score", type=float, metavar="SCORE", help="A Cox model's x'b for that baseline.")
@click.option(
    "--horizon", type=float, metavar="TIME", help="The time within which a Cox model's risks are meant."
)
@model_out
@options.design
@options.reading
def define(output: Path, case_share: str | None, exponentiated: bool | None, **given: Any) -> None:
    """Make a model file from a published model.

    Give a design only if the intercept is that of a case-control sample, and is not yet corrected.
    """
    source, value = options.exactly_one(given, "coefficient", "coefficients", "risk")
    share = None if case_share is None else values.number(case_share, "--case-share")
    design, used = (
        options.optional_design_from(given),
        options.take(given, "levels", "family", "baseline_survival", "mean_score", "horizon"),
    )
    if "baseline_survival" in used:
        used["baseline_survival"] = values.number(used["baseline_survival"], "--baseline-survival")
    table = options.optional_table_from(value if source == "coefficients" else None, given, "--coefficients")
    if source == "risk":
        options.refuse(used if exponentiated is None else used | {"exponentiated": True}, "with --risk")
        finish(cc.RiskModel.from_risks(value, design=design, case_share=share), output)
        return
    if table is None:
        coefficients = {
            term: values.number(text, "--coefficient")
            for term, text in values.pairs(value, "--coefficient").items()
        }
    else:
        coefficients = _coefficients_in(table)
        warn_of(table.notes)
        exponentiated = _scale_of(table, exponentiated)
    declared = [text.partition("=") for text in used.pop("levels", ())]
    levels = {column: values.names([listed]) for column, _, listed in declared}
    if len(levels) < len(declared):
        raise InputError("--levels names a column twice. Give each column's levels once.")
    model = cc.RiskModel.from_coefficients(
        coefficients, levels=levels, design=design, case_share=share, exponentiated=exponentiated, **used
    )
    finish(model, output, table)


def _coefficients_in(table: "Table") -> dict[str, float]:
    from ccreport.data import numbers

    frame = table.select(["term", "estimate"], merge_case=False)
    if frame["term"].isna().any() or frame["term"].duplicated().any():
        raise InputError("Each row of the coefficients needs a term of its own.")
    return dict(zip(map(str, frame["term"]), numbers(frame, "estimate").tolist(), strict=True))


def _scale_of(table: "Table", declared: bool | None) -> bool | None:
    """Whether the estimates are exponentiated, where the user or broom's other columns say."""
    from ccreport.data import numbers
    from ccreport.models.plausibility import DECLARE_SCALE, shown_exponentiated

    names = ["estimate", "std.error", "statistic"]
    try:
        frame = table.select(names)
        shown = shown_exponentiated(*(numbers(frame, name) for name in names))
    except InputError:  # A model needs neither of the last two.
        return declared
    if shown and declared is None:
        raise InputError(
            f"The estimates are exponentiated: each statistic is log(estimate) / std.error. {DECLARE_SCALE}"
        )
    if shown is not None and declared not in (None, shown):
        raise InputError(
            f"The table's statistic and std.error show that its estimates are{'' if shown else ' not'}"
            " exponentiated. Correct the option, or remove those columns if they are wrong."
        )
    return declared if shown is None else shown
