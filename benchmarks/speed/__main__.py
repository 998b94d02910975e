"""Time ccreport on one thread, and write the tables into docs/performance.md."""

import os
from importlib import import_module
from pathlib import Path

import click

from benchmarks.markdown import rewrite_table

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
TABLES = (
    "peers",
    "follow_up",
    "matched",
    "clusters",
    "imputations",
    "by_age",
    "scores",
    "scaling",
    "features",
    "studies",
    "whole_command",
)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(TABLES))
@click.option("--only", help="Only the jobs whose name holds this text. The page is then left as it is.")
def main(names, only):
    # Before NumPy loads, and inherited by R and by each command.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in names or TABLES:
        table = import_module(f"benchmarks.speed.{name}").table(only or "")
        click.echo(f"\n{name}\n{table}")
        if only is None:
            rewrite_table(PAGE, name, table)


main()
