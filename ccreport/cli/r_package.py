"""Commands for the R package."""

import shutil
import sys
from pathlib import Path

import click

from ccreport.cli.options import FILE
from ccreport.cli.terminal import say


@click.command("install-r")
@click.option("--library", type=FILE, metavar="DIR", help="The R library. By default, R's own or the user's.")
@click.option("--rscript", type=FILE, metavar="PATH", help="The Rscript to use, if not that on PATH.")
def install_r(library: Path | None, rscript: Path | None) -> None:
    """Install the R package that belongs to this version."""
    from ccreport.r.package import install, r_string

    say(f"Installed the R package ccreport in {install(library, rscript)}.")
    command, on_path = Path(sys.argv[0]).absolute(), shutil.which("ccreport")
    if command.stem == "ccreport":
        when = "If R does not find" if on_path and command.samefile(on_path) else "So that R finds"
        click.echo(f"{when} this command, put this line in ~/.Rprofile:")
        click.echo(f"  options(ccreport.command = {r_string(command.as_posix())})")


@click.command("r-request", hidden=True)
@click.argument("folder", type=FILE)
def r_request(folder: Path) -> None:
    """Answer one request of the R package."""
    from ccreport.r.requests import answer

    answer(folder)
