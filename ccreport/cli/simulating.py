"""The command that simulates the tests' level and power."""

from pathlib import Path
from typing import Any, Literal

import click

import ccreport as cc
from ccreport import request
from ccreport.cli import options, values
from ccreport.cli.options import FILE
from ccreport.cli.terminal import say_written
from ccreport.errors import InputError
from ccreport.request import Names, Numbers, Option

_STUDY = {
    "people": Option(
        Numbers,
        "N,N",
        "Sample sizes; by default the paper's 5000,10000,20000,40000.",
        flags=("--people", "-n"),
    ),
    "runs": Option(int, None, "Samples of each size.", shown_default=1000),
    "level": Option(float, "ALPHA", "The tests' level; 0.05 by default."),
    "power": Option(float, "POWER", "The power for which to find the sample size; 0.8 by default."),
    "snps": Option(int, None, "The paper's settings: 10 (the default) or 20 SNPs."),
    "truth": Option(
        str, "NAME", "The paper's settings: square-root (the default), multiplicative or additive."
    ),
    "family": Option(
        str, "NAME", "The paper's settings: the family tested, multiplicative (the default) or additive."
    ),
    "model": Option(Path, None, "Instead, validate your own saved model."),
    "population": Option(Path, "DATA", "People who represent your model's population."),
    "weights": Option(str, "COL", "Their weights."),
    "departure": Option(
        str,
        "KIND=SIZE",
        "How the truth differs from your model, such as flat_top=0.05, flat_bottom=0.1, flat_both=0.05,"
        " slope=0.8, top_shift=0.6 or shift=0.2.",
    ),
    "true_risk": Option(str, "COL", "Instead, the population's column of true risks."),
    "case_share": Option(float, "SHARE", "The share of cases in each sample; 0.5 by default."),
    "cohort": Option(bool, None, "Draw cohorts instead."),
    "statistics": Option(Names, "KEYS", "Only these tests, such as tail_max,tail_hinge."),
    "grid": Option(int, "K", "The tail max-test's grid: 5 (the default) or 10."),
    "p_values": Option(Literal["simulated", "asymptotic"], None, "Simulated by default."),
    "seed": request.ANALYSIS["seed"],
}


@click.command()
@options.flags(
    _STUDY,
    departure=options.counting,
    seed=click.option("-o", "--output", type=FILE, help="Also write the table (.csv)."),
)
@options.workers
@options.reading
def simulate(output: Path | None, **given: Any) -> None:
    """Simulate level and power, and so how many people a validation needs."""
    from ccreport.data import csv_bytes
    from ccreport.files import refuse_other_kind, refuse_overwrite, write_files

    if output is not None and output.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV. End its name with .csv, not {output.name!r}.")
    files = options.take(given, "model", "population")
    refuse_overwrite(filter(None, [output]), files.values())
    if output is not None:
        refuse_other_kind(output, "a simulation", "interval_width")
    settings = options.chosen(given, {**_STUDY, **request.COUNTS})
    if "people" in settings:
        settings["people"] = [int(size) if size.is_integer() else size for size in settings["people"]]
    if (departure := settings.get("departure")) is not None:
        sizes = values.pairs([departure], "--departure")
        settings["departure"] = {
            kind.replace("-", "_"): values.number(size, "--departure") for kind, size in sizes.items()
        }
    if "model" in files:
        settings["model"] = cc.load_model(files["model"])
    population = options.optional_table_from(files.get("population"), given, "--population")
    with cc.parallel(**options.take(given, "jobs", "scheduler")):
        study = cc.simulate(population=population, **settings)
    if output is not None:
        write_files({output: csv_bytes(study.to_frame())})
    click.echo(repr(study))
    say_written(filter(None, [output]))
