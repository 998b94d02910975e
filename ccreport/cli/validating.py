"""Commands that validate a model, and draw a result."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ccreport as cc
from ccreport import request
from ccreport.cli import options
from ccreport.cli.options import FILE
from ccreport.cli.terminal import command_line, exit_if_failed, say_written
from ccreport.errors import InputError

if TYPE_CHECKING:
    from ccreport.data import Table
    from ccreport.design import Design
    from ccreport.result import Document

_presentation = options.together(
    click.option("--title", help="The report's title."),
    click.option(
        "--paper",
        type=click.Choice(["letter", "a4"], case_sensitive=False),
        help="The PDF's paper size; letter by default.",
    ),
    click.option("--logo", type=FILE, help="A PNG or JPEG image for the first page."),
    click.option(
        "--templates", type=FILE, metavar="DIR", help="A folder of templates that replace the report's own."
    ),
)
_comparing = options.together(
    click.option("--compare-model", type=FILE, multiple=True, help="Compare with this saved model."),
    click.option(
        "--compare-risk",
        "--compare-score",
        "compare_risk",
        multiple=True,
        metavar="COL",
        help="Compare with this column of population risks or, beside --score, of scores.",
    ),
    click.option(
        "--compare-formula",
        multiple=True,
        metavar="F",
        help="Compare with this logistic model, fitted to these data with an intercept for any --cohorts.",
    ),
)


@click.command()
@click.argument("data", type=FILE)
@click.option("--formula", metavar="F", help="Fit this model, and validate it on the same data.")
@click.option("--model", type=FILE, help="Validate this saved model, or scoring file.")
@options.matching
@click.option("--risk", metavar="COL", help="Validate this column of risks.")
@click.option("--score", metavar="COL", help="Validate this column, which only ranks people.")
@options.outcome
@click.option(
    "--risk-scale",
    type=click.Choice(["population", "sample"]),
    help="'sample' if the risks are not yet corrected for this design.",
)
@options.outputs()
@options.design
@options.flags(
    request.ANALYSIS,
    contrasts=_comparing,
    seed=options.no_r_check,
    extrapolate=options.together(options.workers, options.fitting, options.outcome_coding),
)
@options.imputations
@options.reading
@_presentation
def validate(
    data: Path, outputs: tuple[Path, ...], no_r_check: bool, templates: Path | None, **given: Any
) -> None:
    """Validate a formula, a saved model, a column of risks or a score."""
    from msgspec.structs import replace

    from ccreport import r
    from ccreport.result import Document

    if not no_r_check:
        # survey takes as long to load as a small validation takes to run.
        r.start("pROC", *([] if given["cohort"] else ["survey"]))
    source, value = options.exactly_one(given, "formula", "model", "risk", "score")
    if source == "score":
        options.refuse(options.take(given, "risk_scale"), "with --score, which is not a risk")
        given["risk_scale"] = "score"
    if source != "model":
        options.refuse(options.take(given, *request.MATCHING), "without --model")
    design, table = options.design_from(given), options.table_from(data, given)
    _check_outputs(
        outputs, templates, [*table.paths, *given["compare_model"], *([value] if source == "model" else [])]
    )
    document = _document(Document(), outputs, given)
    fitting = options.chosen(given, request.FITTING, table.columns)
    coding = options.chosen(given, request.CODING | request.IMPUTATIONS)
    # With intercepts for one model only, the gain would include the differences between the cohorts.
    shared = coding | {name: fitting[name] for name in fitting.keys() & {"cohorts"}}
    settings: options.Given = {
        **options.take(given, "risk_scale"),
        **options.chosen(given, request.ANALYSIS, table.columns),
        "compare": _comparators(given, table, design, shared),
        "r_check": not no_r_check,
    }
    with cc.parallel(**options.take(given, "jobs", "scheduler")):
        if source == "formula":
            options.refuse(options.take(given, "outcome"), "with --formula, which names the outcome")
            result = cc.validate(cc.fit(value, table, design=design, **fitting, **coding), **settings)
        else:
            options.refuse(fitting, f"with --{source}, which fits nothing")
            subject = options.model_from(value, given) if source == "model" else value
            result = cc.validate(
                subject, table, design=design, **options.take(given, "outcome"), **coding, **settings
            )
    result = replace(result, document=document, provenance=replace(result.provenance, command=command_line()))
    if no_r_check:
        result = replace(
            result, cross_check=replace(result.cross_check, reason="It was switched off with --no-r-check.")
        )
    _deliver(result, outputs, templates)


@click.command()
@click.argument("result", type=FILE)
@options.outputs()
@_presentation
def report(result: Path, outputs: tuple[Path, ...], templates: Path | None, **given: Any) -> None:
    """Draw the report of a saved result."""
    from msgspec.structs import replace

    _check_outputs(outputs, templates, [result])
    found = cc.load_result(result)
    _deliver(replace(found, document=_document(found.document, outputs, given)), outputs, templates)


def _deliver(result: "cc.Result", outputs: tuple[Path, ...], templates: Path | None) -> None:
    from ccreport.report import exhibit_text

    if outputs:
        result.save(*outputs, templates=templates)
    click.echo(repr(result))
    for exhibit in result.exhibits:
        if not exhibit.is_listing:
            click.echo(f"\n{exhibit_text(exhibit)}")
    say_written(outputs)
    exit_if_failed(result)


def _document(document: "Document", outputs: tuple[Path, ...], given: options.Given) -> "Document":
    from ccreport.api.presentation import document_with

    if all(output.suffix.lower() == ".csv" for output in outputs):
        drawn = ["risk_curve"] if given.get("risk_curves") else []
        drawn += [name for name in ("title", "paper", "logo") if given[name]]
        options.refuse(drawn, "without a .pdf, .html or .json output")
    return document_with(document, **options.take(given, "title", "paper", "logo"))


def _check_outputs(outputs: tuple[Path, ...], templates: Path | None, inputs: list[Path]) -> None:
    from ccreport.api.result import check_outputs
    from ccreport.files import refuse_overwrite
    from ccreport.report import load_libraries

    if outputs or templates:
        refuse_overwrite(outputs, inputs)
        check_outputs(outputs, templates)
        load_libraries(output.suffix.lower()[1:] for output in outputs)  # While R starts.


def _comparators(
    given: options.Given, table: "Table", design: "Design", shared: options.Given
) -> "dict[str, cc.RiskModel]":
    named = [(path.name, cc.load_model(path)) for path in given.pop("compare_model")]
    named += [(column, cc.RiskModel.from_risks(column)) for column in given.pop("compare_risk")]
    named += [
        (formula, cc.fit(formula, table, design=design, **shared)) for formula in given.pop("compare_formula")
    ]
    if len(dict(named)) < len(named):
        raise InputError("Two of the models to compare have the same name. Rename one of their files.")
    return dict(named)
