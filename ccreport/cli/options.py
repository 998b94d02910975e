"""Options that several commands share, and what they turn into."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ccreport.cli import values
from ccreport.errors import InputError

if TYPE_CHECKING:
    from ccreport.data import Table
    from ccreport.design import Design

Given = dict[str, Any]
"""A command's options by name. Each helper here takes out those that it uses."""
Decorator = Callable[[Callable[..., None]], Callable[..., None]]
FILE = click.Path(path_type=Path)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


reading = together(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, or a data set in RData or XPT."),
    click.option(
        "--missing", multiple=True, metavar="[COL=]CODE", help="A further code for missing, such as bmi=999."
    ),
    click.option(
        "--not-missing", multiple=True, metavar="[COL=]CODE", help="A real value that looks like such a code."
    ),
    click.option("--encoding", metavar="NAME", help="The text's encoding, where it is not UTF-8."),
    click.option("--decimal", metavar="MARK", help="The decimal mark, where the values leave it open."),
    click.option("--separator", metavar="MARK", help="What lies between cells: a mark, tab or space."),
    click.option("--skip", type=int, metavar="N", help="The number of lines above the column names."),
)
design = together(
    click.option("--cohort", is_flag=True, help="Design: sampled without regard to the outcome."),
    click.option(
        "--case-fraction",
        multiple=True,
        metavar="S1",
        help="Design: the share of the population's cases sampled.",
    ),
    click.option(
        "--control-fraction", multiple=True, metavar="S0", help="The share of its controls sampled."
    ),
    click.option(
        "--prevalence", multiple=True, metavar="P", help="Design: case-control, with this prevalence."
    ),
    click.option(
        "--prevalence-interval", multiple=True, metavar="LOW,HIGH", help="The prevalence's 95% interval."
    ),
    click.option("--case-control", is_flag=True, help="Design: case-control, with neither known."),
    click.option(
        "--weights", metavar="COL", help="Design: sampling weights (inverse inclusion probabilities)."
    ),
    click.option(
        "--inclusion-probabilities", metavar="COL", help="Design: each person's chance of being sampled."
    ),
    click.option(
        "--strata", multiple=True, metavar="COL", help="Sampling strata. Give values as young=0.01,old=0.05."
    ),
    click.option(
        "--shares", multiple=True, metavar="NAME=SHARE", help="The strata's sizes in the population."
    ),
    click.option(
        "--matched-sets", metavar="COL", help="Individual matching, which is refused with the reason."
    ),
    click.option("--no-matched-sets", is_flag=True, help="The many small groups are not matched sets."),
)
counting = together(
    click.option("--counts", metavar="COL", help="How many people each row stands for."),
    click.option("--no-counts", is_flag=True, help="Each row is one person, whatever a column suggests."),
    click.option("--all-rows", is_flag=True, help="No row is a total, or an imputed copy of another."),
)
outcome_coding = together(
    click.option(
        "--case-value", metavar="VALUE", help="The outcome's value for a case, where that is not evident."
    ),
    counting,
)
fitting = together(
    click.option("--family", metavar="NAME", help="multiplicative (the default), additive or probit."),
    click.option(
        "--genotypes",
        multiple=True,
        metavar="PATTERN",
        help="Genotype columns, such as 'rs*'. People who lack some are kept.",
    ),
    click.option("--complete-cases", is_flag=True, help="Leave out people who lack a genotype."),
    click.option("--cohorts", metavar="COL", help="Several studies, each with its own intercept."),
    click.option("--heterogeneous", is_flag=True, help="Each of those studies has its own effects too."),
    click.option("--firth", is_flag=True, help="Firth's penalised fit, for separated or sparse data."),
)
workers = together(
    click.option("--jobs", type=int, metavar="N", help="Resample on N processes; -1 for every core."),
    click.option("--scheduler", metavar="ADDRESS", help="Resample on this Dask cluster."),
)
resampling = together(
    click.option("--seed", type=int, default=0, show_default=True, help="For everything random."), workers
)
no_r_check = click.option("--no-r-check", is_flag=True, help="Do not have R recompute the numbers.")
extrapolate = click.option("--extrapolate", is_flag=True, help="Let a B-spline go past its boundary.")
templates = click.option(
    "--templates", type=FILE, metavar="DIR", help="A folder of templates that replace the report's own."
)


def outputs(advice: str = ". Repeat for more.") -> Decorator:
    formats = "A file to write: .pdf, .html, .json or .csv"
    return click.option("-o", "--output", "outputs", type=FILE, multiple=True, help=formats + advice)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def take(given: Given, *names: str) -> Given:
    """Those of these options that were used."""
    taken = {name: given.pop(name) for name in names}
    return {
        name: value
        for name, value in taken.items()
        if value is not None and value is not False and value != ()
    }


def refuse(used: Iterable[str], reason: str) -> None:
    if flags := [flag(name) for name in used]:
        raise InputError(
            f"{', '.join(flags)} cannot be used {reason}. Leave {'it' if len(flags) == 1 else 'them'} out."
        )


def exactly_one(given: Given, *names: str) -> tuple[str, Any]:
    used = take(given, *names)
    if len(used) != 1:
        raise InputError(f"Give {'only ' if used else ''}one of {', '.join(map(flag, names))}.")
    return next(iter(used.items()))


def counts_from(given: Given) -> Given:
    used = take(given, "counts", "no_counts")
    if len(used) > 1:
        raise InputError("Give only one of --counts, --no-counts.")
    return {"counts": False} if "no_counts" in used else used


def reading_options(given: Given) -> Given:
    declared = take(given, "all_rows") if "all_rows" in given else {}
    return declared | take(
        given, "sheet", "missing", "not_missing", "encoding", "decimal", "separator", "skip"
    )


def table_from(path: Path, given: Given) -> "Table":
    from ccreport.data import read

    return read(path, **reading_options(given))


def optional_table_from(path: Path | None, given: Given, option: str) -> "Table | None":
    if path is not None:
        return table_from(path, given)
    refuse(reading_options(given), f"without {option}")
    return None


def fitting_options(given: Given, table: "Table") -> Given:
    used = take(given, "family", "genotypes", "complete_cases", "cohorts", "heterogeneous", "firth")
    if "genotypes" in used:
        used["genotypes"] = values.names(used["genotypes"], table.columns)
    return used


def design_from(given: Given) -> "Design":
    if (declared := optional_design_from(given)) is None:
        raise InputError(
            "Say how the sample was drawn: --cohort, --case-fraction S1 --control-fraction S0, --prevalence"
            " P, --case-control (neither known), --weights COL or --inclusion-probabilities COL."
        )
    return declared


def optional_design_from(given: Given) -> "Design | None":
    from ccreport.design import CaseControl, Cohort, Weighted

    cohort, strata = take(given, "cohort"), list(given.pop("strata"))
    weighted = take(given, "weights", "inclusion_probabilities")
    per_stratum = take(given, "case_fraction", "control_fraction", "prevalence", "shares")
    matching = take(given, "matched_sets", "no_matched_sets")
    sampled = per_stratum | take(given, "case_control", "prevalence_interval") | matching
    kinds = [next(iter(used)) for used in (cohort, sampled, weighted) if used]
    if len(kinds) > 1:
        raise InputError(f"{' and '.join(map(flag, kinds))} declare different designs. Give one.")
    if weighted:
        return Weighted(**weighted, strata=strata)
    if not sampled:
        if strata:
            refuse(["strata"], "without a case-control or a weighted design")
        return Cohort() if cohort else None
    if len(strata) > 1:
        raise InputError("A case-control design takes one column of strata. Combine them into one.")
    declared: Given = {name: values.per_stratum(texts, flag(name)) for name, texts in per_stratum.items()}
    if intervals := sampled.get("prevalence_interval"):
        named = {name: text for name, _, text in (interval.rpartition("=") for interval in intervals)}
        if len(named) < len(intervals):
            raise InputError("--prevalence-interval is given twice. Give it once, or once for each stratum.")
        limits = {name: values.limits(text, "--prevalence-interval") for name, text in named.items()}
        declared["prevalence_interval"] = limits[""] if list(limits) == [""] else limits
    if matching:
        declared["matched_sets"] = matching.get("matched_sets", False)
    return CaseControl(**declared, strata=strata[0] if strata else None)
