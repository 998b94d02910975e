"""Commands that make or use a model file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ccreport as cc
from ccreport import request
from ccreport.cli import options, values
from ccreport.cli.options import FILE
from ccreport.cli.terminal import say, say_written, warn, warn_of
from ccreport.errors import InputError

if TYPE_CHECKING:
    from ccreport.data import Table

_model_in = options.together(
    click.option(
        "--model", "model_path", type=FILE, required=True, help="A model file, or a PGS Catalog scoring file."
    ),
    options.matching,
)
model_out = click.option("-o", "--output", type=FILE, required=True, help="The model file to write (.json).")
_population = options.together(
    click.option("--population", type=FILE, metavar="DATA", help="People who represent the population."),
    click.option("--weights", metavar="COL", help="Their weights."),
    options.counting,
    options.reading,
)


@click.command()
@click.argument("data", type=FILE)
@click.option("--formula", required=True, metavar="F", help="As in R: 'case ~ age + smoker'.")
@click.option("-o", "--output", type=FILE, help="The model file to write (.json).")
@options.design
@options.fitting
@options.flags(request.RATES)
@options.outcome_coding
@options.imputations
@options.reading
def fit(data: Path, formula: str, output: Path | None, **given: Any) -> None:
    """Fit a model, and put it on the population's scale.

    With --incidence it is also calibrated to rates by age, with its own cases as the reference.
    """
    rates = options.chosen(given, request.RATES)
    design, table = options.design_from(given), options.table_from(data, given)
    settings = options.chosen(given, request.FITTING | request.CODING | request.IMPUTATIONS, table.columns)
    model = cc.fit(formula, table, design=design, **settings)
    finish(model.calibrate(**rates) if rates else model, output, table)


@click.command()
@click.argument("data", type=FILE)
@_model_in
@click.option(
    "-o", "--output", type=FILE, help="The file to write (.csv or .tsv). By default, standard output."
)
@click.option(
    "--keep", multiple=True, metavar="COL", help="Copy only these columns of the data. By default, all."
)
@options.flags(request.SPAN)
@click.option("--no-offset", is_flag=True, help="Leave out the formula's offset.")
@options.extrapolate
@options.reading
def predict(
    data: Path,
    model_path: Path,
    output: Path | None,
    keep: tuple[str, ...],
    no_offset: bool,
    extrapolate: bool,
    **given: Any,
) -> None:
    """Add each person's population risk to their row."""
    import pandas as pd

    from ccreport.data import csv_bytes, match_columns
    from ccreport.files import refuse_other_kind, refuse_overwrite, write_files

    span, table = options.chosen(given, request.SPAN), options.table_from(data, given)
    suffix = ".csv" if output is None else output.suffix.lower()
    if suffix not in (".csv", ".tsv"):
        raise InputError(f"Risks are written as .csv or .tsv, not {suffix or 'a name with no suffix'}.")
    refuse_overwrite(filter(None, [output]), [*table.paths, model_path])
    if output is not None:
        refuse_other_kind(output, "a table of risks", "outside_range")
    risks = options.model_from(model_path, given).predict(
        table, extrapolate=extrapolate, offset=not no_offset, **span
    )
    copied = table.verbatim()
    if keep:
        wanted = match_columns(table, values.names(keep, table.columns))
        copied = copied.loc[:, [str(name).strip() in wanted for name in copied.columns]]
    for name in set(risks.columns) & set(copied.columns):
        renamed = f"input_{name}"
        while renamed in copied.columns:
            renamed = f"input_{renamed}"
        copied = copied.rename(columns={name: renamed})
        warn(f"Note: The data's own column {name!r} is written as {renamed!r}.")
    content = csv_bytes(
        pd.concat([copied.reset_index(drop=True), risks], axis=1), "\t" if suffix == ".tsv" else ","
    )
    warn_of(dict.fromkeys([*risks.attrs["notes"], *table.source.notes]))
    if output is None:
        click.echo(content, nl=False)
        return
    write_files({output: content})
    without, outside = int(risks["risk"].isna().sum()), int(risks["outside_range"].sum())
    why = " The column 'note' says why." if without or outside else ""
    say(f"Rows: {len(risks):,}. Without a risk: {without:,}. Outside the fitted range: {outside:,}.{why}")
    say_written([output])


@click.command()
@_model_in
@click.option("--prevalence", metavar="P", help="The population's prevalence.")
@click.option("--prevalence-interval", metavar="LOW,HIGH", help="Its 95% interval.")
@options.flags(request.RATES)
@model_out
@_population
def calibrate(
    model_path: Path, prevalence: str | None, prevalence_interval: str | None, output: Path, **given: Any
) -> None:
    """Make a model's mean risk a population's prevalence, or give it a registry's incidence by age."""
    if (population := _population_from(given)) is None:
        raise InputError(
            "Give --population: people who represent it. To use a case-control sample instead, run "
            "ccreport recalibrate on it with --prevalence or, for rates by age, ccreport fit with"
            " --incidence."
        )
    settings = options.chosen(given, request.COUNTS | request.RATES)
    if prevalence_interval is not None:
        settings["prevalence_interval"] = values.limits(prevalence_interval, "--prevalence-interval")
    if prevalence is not None:
        settings["prevalence"] = values.number(prevalence, "--prevalence")
    model = options.model_from(model_path, given).calibrate(population=population, **settings, **given)
    finish(model, output, population)


@click.command()
@click.argument("data", type=FILE)
@click.option("--model", type=FILE, help="A model file, or a PGS Catalog scoring file.")
@options.matching
@click.option("--risk", metavar="COL", help="Instead, a column of risks on any scale.")
@options.outcome
@click.option("--slope", is_flag=True, help="Refit the calibration slope too.")
@model_out
@options.design
@options.outcome_coding
@options.reading
def recalibrate(data: Path, output: Path, **given: Any) -> None:
    """Refit a model's intercept, or intercept and slope, to new outcomes."""
    source, value = options.exactly_one(given, "model", "risk")
    design, table = options.design_from(given), options.table_from(data, given)
    model = options.model_from(value, given) if source == "model" else cc.RiskModel.from_risks(value)
    options.refuse(options.take(given, *request.MATCHING), "without --model")
    finish(
        model.recalibrate(table, design=design, **options.chosen(given, request.CODING), **given),
        output,
        table,
    )


@click.command()
@click.argument("first")
@click.argument("second")
@_model_in
@_population
def contrast(first: str, second: str, model_path: Path, **given: Any) -> None:
    """Give the risk ratio and difference between two profiles.

    A profile is written age=60,smoker=yes. Variables that it leaves out are averaged over the population.
    """
    from ccreport.formatting import interval

    one, other = values.profile(first, "A profile"), values.profile(second, "A profile")
    counts, population = options.chosen(given, request.COUNTS), _population_from(given)
    found = options.model_from(model_path, given).contrast(
        one, other, population=population, **counts, **given
    )
    warn_of(found.attrs["notes"])
    labels = [f"Risk at {first}", f"Risk at {second}", "Risk ratio", "Risk difference"]
    rows = found.astype(object).where(found.notna(), None).to_numpy()
    for label, (estimate, lower, upper, _, beyond) in zip(labels, rows, strict=True):
        shown = interval(estimate, lower, upper, "number" if label == "Risk ratio" else "share")
        say(f"{label}: {shown}{' (beyond the fitted range)' if beyond else ''}")


def _population_from(given: options.Given) -> "Table | None":
    return options.optional_table_from(given.pop("population"), given, "--population")


def finish(model: "cc.RiskModel", output: Path | None, table: "Table | None" = None) -> None:
    from ccreport.files import refuse_overwrite

    if output is not None:
        refuse_overwrite([output], [*model.paths, *(() if table is None else table.paths)])
        model.save(output)
    click.echo(repr(model))
    say_written(filter(None, [output]))
