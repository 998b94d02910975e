"""Run simulations, and write their tables into docs/evidence.md."""

from pathlib import Path

import click

import ccreport as cc
from benchmarks.evidence import (
    by_age,
    centres,
    clusters,
    coverage,
    follow_up,
    from_cohort,
    hinge,
    imputations,
    level,
    markers,
    matched,
    paper,
    planning,
    proportions,
    weighted,
)
from benchmarks.markdown import rewrite_table

PAGE = Path(__file__).parents[2] / "docs" / "evidence.md"
STUDIES = {
    "table2": (paper.table_2, 1_000),
    "binding": (paper.binding_table, 200),
    "table3": (paper.table_3, 1_000),
    "table4": (paper.table_4, 1_000),
    "level": (level.table, 4_000),
    "weighted_level": (weighted.level_table, 2_000),
    "weighted_power": (weighted.power_table, 200),
    "missing": (level.missing_genotypes_table, 500),
    "matched": (matched.table, 2_000),
    "markers": (markers.table, 1_000),
    "by_age": (by_age.table, 2_000),
    "clusters": (clusters.coverage_table, 1_000),
    "cluster-tests": (clusters.tests_table, 1_000),
    "centres": (centres.table, 2_000),
    "levels": (centres.level_table, 2_000),
    "imputations": (imputations.table, 1_000),
    "hinge": (hinge.table, 1_000),
    "coverage": (coverage.table, 2_000),
    "from_cohort": (from_cohort.table, 1_000),
    "nwtco": (coverage.nwtco_table, 1_000),
    "follow_up": (follow_up.table, 2_000),
    "planning": (planning.table, 1_000),
    "planning-formulas": (planning.formulas_table, 1),
    "proportions": (proportions.table, 4_000),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--runs", type=int, help="Fewer runs, for a trial. The page is then left as it is.")
@click.option("--jobs", type=int, default=-1, show_default=True)
def main(names, runs, jobs):
    for name in names or STUDIES:
        study, full_runs = STUDIES[name]
        with cc.parallel(jobs=jobs):
            table = study(runs or full_runs)
        click.echo(f"\n{name}\n{table}")
        if runs is None:
            rewrite_table(PAGE, name, table)


main()
