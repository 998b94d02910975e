"""The commands that plan a study: the tests' level and power, and the people needed."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

import ccreport as cc
from ccreport import request
from ccreport.cli import options, values
from ccreport.cli.options import FILE
from ccreport.cli.terminal import say_written
from ccreport.errors import InputError
from ccreport.request import Names, Numbers, Option

if TYPE_CHECKING:
    import pandas as pd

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
    **request.among(request.PLANNING, ["weights", "departure", "true_risk", "case_share"]),
    "cohort": Option(bool, None, "Draw cohorts instead."),
    "statistics": Option(Names, "KEYS", "Only these tests, such as tail_max,tail_hinge."),
    "grid": Option(int, "K", "The tail max-test's grid: 5 (the default) or 10."),
    "p_values": Option(Literal["simulated", "asymptotic"], None, "Simulated by default."),
    "seed": request.ANALYSIS["seed"],
}
_SIZING = {
    "model": Option(Path, None, "Your saved model."),
    "population": _STUDY["population"],
    "population_weights": request.PLANNING["weights"],
    **request.among(request.PLANNING, ["auc", "departure", "true_risk", "case_share"]),
    "thresholds": request.ANALYSIS["thresholds"],
    "plan": Option(Path, None, "Instead of widths: the chance of meeting this plan's criteria."),
    "people": Option(Numbers, "N,N", "For a plan: the sizes to try.", flags=("--people", "-n")),
    "runs": Option(int, "N", "For a plan: samples of each size; 200 by default."),
    "power": Option(float, "CHANCE", "For a plan: the chance for which to find the size; 0.8 by default."),
    "seed": Option(int, "N", "For a plan's samples; 0 by default."),
}
_widths = click.option(
    "--width",
    "widths",
    multiple=True,
    metavar="KEY=WIDTH",
    help="Of the whole 95% interval, such as auc=0.1. Repeat for more.",
)
_output = click.option("-o", "--output", type=FILE, help="Also write the table (.csv).")


@click.command()
@options.flags(_STUDY, departure=options.counting, seed=_output)
@options.workers
@options.reading
def simulate(output: Path | None, **given: Any) -> None:
    """Simulate the level and power of the tests of fit."""
    _check_output(output, given, "a simulation", "interval_width")
    settings = _settings(given, _STUDY)
    with cc.parallel(**options.take(given, "jobs", "scheduler")):
        study = cc.simulate(**settings)
    _finish(study.to_frame(), repr(study), output)


@click.command("sample-size")
@options.flags(_SIZING, departure=options.counting, thresholds=_widths)
@options.design
@_output
@options.workers
@options.reading
def sample_size(output: Path | None, **given: Any) -> None:
    """Find how many people a validation needs.

    Give --model and --population, or --auc and --prevalence; a design; and each --width. Or give --plan.
    """
    from ccreport.report.planning import sizes_in_words

    _check_output(output, given, "a table of sample sizes", "chance", "interval_width")
    settings: dict[str, Any] = {}
    if widths := given.pop("widths"):
        settings["widths"] = _sizes(widths, "--width")
    # Beside another design, or a plan's, a prevalence describes the population and declares no design.
    if given["prevalence"] and any(
        given[name] for name in ("cohort", "case_fraction", "case_control", "plan")
    ):
        settings |= options.chosen(given, {"prevalence": request.DESIGN["prevalence"]})
    settings["design"] = (options.optional_design_from if given["plan"] else options.design_from)(given)
    settings |= _settings(given, _SIZING)
    settings["weights"] = settings.pop("population_weights", None)
    workers = options.take(given, "jobs", "scheduler")
    if "plan" not in settings:
        options.refuse(workers, "without --plan")
    with cc.parallel(**workers):
        table = cc.sample_size(**settings)
    _finish(table, sizes_in_words(table), output)


def _check_output(output: Path | None, given: options.Given, what: str, *columns: str) -> None:
    from ccreport.files import refuse_other_kind, refuse_overwrite

    if output is None:
        return
    if output.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV. End its name with .csv, not {output.name!r}.")
    refuse_overwrite([output], filter(None, map(given.get, ("model", "population"))))
    refuse_other_kind(output, what, *columns)


def _settings(given: options.Given, group: request.Group) -> dict[str, Any]:
    settings = options.chosen(given, {**group, **request.COUNTS})
    if "people" in settings:
        settings["people"] = [int(size) if size.is_integer() else size for size in settings["people"]]
    if "departure" in settings:
        settings["departure"] = _sizes([settings["departure"]], "--departure")
    if "model" in settings:
        settings["model"] = cc.load_model(settings["model"])
    return settings | {
        "population": options.optional_table_from(settings.get("population"), given, "--population")
    }


def _sizes(texts: Iterable[str], flag: str) -> dict[str, float]:
    return {
        name.replace("-", "_"): values.number(size, flag) for name, size in values.pairs(texts, flag).items()
    }


def _finish(table: "pd.DataFrame", text: str, output: Path | None) -> None:
    from ccreport.data import csv_bytes
    from ccreport.files import write_files

    if output is not None:
        write_files({output: csv_bytes(table)})
    click.echo(text)
    say_written(filter(None, [output]))
