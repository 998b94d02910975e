"""Commands that need no data of the user's."""

from pathlib import Path

import click

from ccreport.cli import options
from ccreport.cli.options import FILE
from ccreport.cli.packaging import say_packaged
from ccreport.cli.terminal import FAILED, say


@click.command()
@click.option(
    "-o",
    "--output",
    type=FILE,
    default="ccreport-demo",
    show_default=True,
    metavar="DIR",
    help="The folder to write.",
)
@click.option("--polygenic", is_flag=True, help="Instead, a simulated study of 19 SNPs in four cohorts.")
@click.option(
    "--inputs",
    type=FILE,
    metavar="DIR",
    help="Also write the plan and the data there, to try 'verify --data' and 'run' on.",
)
@options.no_r_check
def demo(output: Path, polygenic: bool, inputs: Path | None, no_r_check: bool) -> None:
    """Make a validation package from the National Wilms Tumor Study."""
    from ccreport.demo import run_demo
    from ccreport.report import exhibit_text

    result = run_demo(output, polygenic=polygenic, inputs=inputs, r_check=not no_r_check)
    click.echo(repr(result))
    for exhibit in result.exhibits:
        if exhibit.section == "summary":
            click.echo(f"\n{exhibit_text(exhibit)}")
    say_packaged(output)
    if result.cross_check.status == "disagreed":
        raise click.exceptions.Exit(FAILED)


@click.command()
def doctor() -> None:
    """Say what is installed, what works, and how to fix the rest."""
    from ccreport.doctor import diagnose

    found = diagnose()
    for each in found:
        say(f"{'ok     ' if each.works else 'MISSING'} {each.component}: {each.found}")
        if not each.works:
            click.echo(f"        Needed for: {each.needed_for}\n        Fix: {each.fix}")
    if any(each.required and not each.works for each in found):
        raise click.exceptions.Exit(FAILED)
