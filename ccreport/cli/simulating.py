"""The command that simulates the tests' level and power."""

from pathlib import Path
from typing import Any

import click

import ccreport as cc
from ccreport import request
from ccreport.cli import options, values
from ccreport.cli.options import FILE
from ccreport.cli.terminal import say_written
from ccreport.errors import InputError


@click.command()
@click.option(
    "--people",
    "-n",
    multiple=True,
    metavar="N,N",
    help="Sample sizes; by default the paper's 5000,10000,20000,40000.",
)
@click.option("--runs", type=int, default=1000, show_default=True, help="Samples of each size.")
@click.option("--level", metavar="ALPHA", help="The tests' level; 0.05 by default.")
@click.option("--power", metavar="POWER", help="The power for which to find the sample size; 0.8 by default.")
@click.option("--snps", type=int, help="The paper's settings: 10 (the default) or 20 SNPs.")
@click.option(
    "--truth",
    metavar="NAME",
    help="The paper's settings: square-root (the default), multiplicative or additive.",
)
@click.option(
    "--family",
    metavar="NAME",
    help="The paper's settings: the family tested, multiplicative (the default) or additive.",
)
@click.option("--model", type=FILE, help="Instead, validate your own saved model.")
@click.option("--population", type=FILE, metavar="DATA", help="People who represent your model's population.")
@click.option("--weights", metavar="COL", help="Their weights.")
@options.counting
@click.option(
    "--departure",
    metavar="KIND=SIZE",
    help=(
        "How the truth differs from your model, such as flat_top=0.05, flat_bottom=0.1, flat_both=0.05,"
        " slope=0.8, top_shift=0.6 or shift=0.2."
    ),
)
@click.option("--true-risk", metavar="COL", help="Instead, the population's column of true risks.")
@click.option("--case-share", metavar="SHARE", help="The share of cases in each sample; 0.5 by default.")
@click.option("--cohort", is_flag=True, help="Draw cohorts instead.")
@click.option(
    "--statistics", multiple=True, metavar="KEYS", help="Only these tests, such as tail_max,tail_hinge."
)
@click.option("--grid", type=int, metavar="K", help="The tail max-test's grid: 5 (the default) or 10.")
@click.option("--p-values", type=click.Choice(["simulated", "asymptotic"]), help="Simulated by default.")
@click.option("-o", "--output", type=FILE, help="Also write the table (.csv).")
@options.seed
@options.workers
@options.reading
def simulate(output: Path | None, **given: Any) -> None:
    """Simulate level and power, and so how many people a validation needs."""
    from ccreport.data import csv_bytes
    from ccreport.files import refuse_other_kind, refuse_overwrite, write_files

    if output is not None and output.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV. End its name with .csv, not {output.name!r}.")
    plain = "runs", "snps", "truth", "family", "weights", "true_risk", "cohort", "grid", "p_values", "seed"
    settings, files = options.take(given, *plain), options.take(given, "model", "population")
    refuse_overwrite(filter(None, [output]), files.values())
    if output is not None:
        refuse_other_kind(output, "a simulation", "interval_width")
    for name, text in options.take(given, "level", "power", "case_share").items():
        settings[name] = values.number(text, options.flag(name))
    if people := given.pop("people"):
        settings["people"] = [
            int(size) if size.is_integer() else size for size in values.numbers(people, "--people")
        ]
    if statistics := given.pop("statistics"):
        settings["statistics"] = values.names(statistics)
    if (departure := given.pop("departure")) is not None:
        sizes = values.pairs([departure], "--departure")
        settings["departure"] = {
            kind.replace("-", "_"): values.number(size, "--departure") for kind, size in sizes.items()
        }
    if "model" in files:
        settings["model"] = cc.load_model(files["model"])
    population = options.optional_table_from(files.get("population"), given, "--population")
    with cc.parallel(**options.take(given, "jobs", "scheduler")):
        study = cc.simulate(population=population, **options.chosen(given, request.COUNTS), **settings)
    if output is not None:
        write_files({output: csv_bytes(study.to_frame())})
    click.echo(repr(study))
    say_written(filter(None, [output]))
