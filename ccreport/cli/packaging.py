"""Commands that make and check a validation package."""

import shlex
from pathlib import Path
from typing import Any

import click

import ccreport as cc
from ccreport import request
from ccreport.cli import options
from ccreport.cli.options import FILE
from ccreport.cli.terminal import FAILED, exit_if_failed, say, say_written, warn
from ccreport.errors import InputError, quoted


@click.command()
@click.argument("data", type=FILE)
@click.option("-o", "--output", type=FILE, default="plan.toml", show_default=True, help="The plan to write.")
@click.option("--formula", metavar="F", help="The model to fit. By default, one is suggested.")
@click.option("--model", type=FILE, help="Instead, validate this saved model.")
@click.option("--risk", metavar="COL", help="Instead, validate this column of risks.")
@click.option("--score", metavar="COL", help="Instead, validate this column, which only ranks people.")
@click.option("--outcome", metavar="COL", help="The outcome, if no formula names it.")
@options.design
@options.outcome_coding
@options.imputations
@options.reading
def init(data: Path, output: Path, **given: Any) -> None:
    """Write a commented starting plan for a data file."""
    from ccreport.package.starter import write_starter

    model = options.take(given, "formula", "model", "risk", "score")
    if len(model) > 1:
        raise InputError("Give only one of --formula, --model, --risk, --score.")
    if "formula" in model:
        options.refuse(options.take(dict(given), "outcome"), "with --formula, which names the outcome")
    if "model" in model:
        model["file"] = cc.load_model(model.pop("model")).paths[0]
    design, reading = options.optional_design_from(given), options.reading_options(given)
    table = cc.read(data, **reading)
    coding = options.chosen(given, request.OUTCOME | request.CODING | request.IMPUTATIONS)
    to_do = write_starter(output, table, design, model, {"file": data} | reading | coding)
    say_written([output])
    for step in [*to_do, "Set the acceptance criteria."]:
        say(f"- {step}")
    say(f"Then: ccreport run {shlex.quote(str(output))} -o package")


@click.command()
@click.argument("plan", type=FILE)
@click.option("-o", "--output", type=FILE, required=True, metavar="DIR", help="The package's folder.")
@click.option("--data", type=FILE, metavar="DIR", help="Where the data files are, if not beside the plan.")
@options.no_r_check
@options.workers
def run(plan: Path, output: Path, data: Path | None, no_r_check: bool, **workers: Any) -> None:
    """Carry out a plan, and write its validation package."""
    from ccreport.package.plan_file import read_plan

    needs_r = read_plan(plan.expanduser()).analysis.r_check and not no_r_check
    with cc.parallel(**workers):
        result = cc.run(plan, output, data=data, r_check=not no_r_check)
    click.echo(repr(result))
    say_packaged(output)
    if needs_r and result.cross_check.status == "not_run":
        warn(f"The plan says r_check = true, but R did not check the numbers. {result.cross_check.reason}")
        raise click.exceptions.Exit(FAILED)
    exit_if_failed(result)


@click.command()
@click.argument("folder", type=FILE, metavar="DIR")
@click.argument("more_data", type=FILE, nargs=-1, metavar="[DATA]...")
@click.option(
    "--data", type=FILE, multiple=True, help="A data file, or their folder. The numbers are then recomputed."
)
@click.option("--fingerprint", metavar="SHA256", help="The fingerprint that the package should have.")
@options.workers
def verify(
    folder: Path, more_data: tuple[Path, ...], data: tuple[Path, ...], fingerprint: str | None, **workers: Any
) -> None:
    """Check a package's files and, given the data, its numbers."""
    with cc.parallel(**workers):
        found = cc.verify(folder, [*data, *more_data], fingerprint=fingerprint)
    click.echo(repr(found))
    if not found.passed:
        raise click.exceptions.Exit(FAILED)


@click.command()
@options.outputs("; or a folder, for all four. Repeat for more. By default, qualification.pdf.")
def qualify(outputs: tuple[Path, ...]) -> None:
    """Check this installation against known answers, and write a qualification report."""
    from ccreport.package.qualification import output_files

    files = output_files(outputs or [Path("qualification.pdf")])
    found = cc.qualify(*files)
    click.echo(repr(found))
    say_written(files)
    if not found.passed:
        raise click.exceptions.Exit(FAILED)


def say_packaged(folder: Path) -> None:
    from ccreport.files import sha256
    from ccreport.package.contents import clutter_among
    from ccreport.package.manifest import MANIFEST, names_in, read_manifest

    click.echo()
    say(f"Wrote the validation package {folder}. Begin with {folder / 'report.pdf'}")
    click.echo(f"Fingerprint: {sha256(folder / MANIFEST)}")
    added = set(names_in(folder)) - {MANIFEST, *read_manifest(folder).files}
    if others := sorted(added.difference(clutter_among(folder, added))):
        say(
            f"The folder also holds {quoted(others)}, left as found. Move that out before you hand the "
            "package on, or 'ccreport verify' will report it as added."
        )
