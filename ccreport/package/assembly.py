"""`run`: from a plan to the files of its package."""

import base64
from collections.abc import Callable, Mapping
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from msgspec.structs import replace

from ccreport import report
from ccreport.api.presentation import document_with
from ccreport.api.result import Result
from ccreport.data import csv_bytes
from ccreport.errors import InputError, quoted
from ccreport.files import PathLike, json_bytes
from ccreport.genetics.exhibits import own_tables, record_files
from ccreport.models.traits import with_population
from ccreport.package.confinement import confine_if_packaged
from ccreport.package.contents import ALWAYS, GUIDE, MODEL, PLAN, RESULT, SCRIPT
from ccreport.package.execution import OpenDataSet, analyse, locate, measure, open_data
from ccreport.package.folder import check_destination, write_folder
from ccreport.package.manifest import MANIFEST, manifest_bytes
from ccreport.package.plan import Plan, Report
from ccreport.package.plan_file import in_plan, plan_bytes, read_plan
from ccreport.r.check.script import r_script
from ccreport.result import Document
from ccreport.validation import Analysis
from ccreport.validation.description import provenance

_AUTHORS_TEXT = ("author", "intended_use", "population", "outcome", "limits")


def run(plan: PathLike, folder: PathLike, *, data: PathLike | None = None, r_check: bool = True) -> Result:
    """Carry out a plan, and write its validation package.

    The package is written whatever the criteria say: their verdicts are in `result.criteria`.

    Parameters
    ----------
    plan
        A TOML file. Its paths are relative to its own folder.
    folder
        For the package. An earlier package there is replaced, and other files are left alone.
    data
        The folder in which the plan's data files are, if not the plan's own.
    r_check
        False switches off the check by R, whatever the plan says.
    """
    elsewhere = None if data is None else Path(data).expanduser()
    return assemble(Path(plan).expanduser(), Path(folder).expanduser(), elsewhere, r_check)


def assemble(
    path: Path,
    folder: Path,
    data_folder: Path | None,
    r_check: bool,
    amend: Callable[[Result, Analysis], Result] | None = None,
) -> Result:
    plan, home = read_plan(path), path.parent
    confine_if_packaged(path, plan, data_folder)
    data = open_data(plan, _data_files(plan, home, data_folder))
    with in_plan("[report]"):
        logo, templates = (
            None if name is None else locate(home, name) for name in (plan.report.logo, plan.report.templates)
        )
        document, overrides = _document(plan.report, logo), _templates(templates)
    data_files = [file for people in data.values() for file in people.table.paths]
    _refuse_data_inside(folder, data_files)
    inputs = [path, *data_files, *filter(None, [logo]), *overrides]
    check_destination(folder, ALWAYS, inputs)

    analysis = analyse(plan, home, data)
    models = [analysis.model, *(other.model for other in analysis.comparators)]
    inputs += [*record_files(analysis), *(file for model in models for file in model.paths)]
    result = _cross_checked(measure(plan, analysis), analysis, r_check and plan.analysis.r_check is not False)
    sources = [people.table.source for people in data.values()]
    record = replace(provenance(analysis.options.seed, inputs, sources), command=f"ccreport run {PLAN}")
    result = replace(result, document=document, provenance=record)
    if amend is not None:
        result = amend(result, analysis)

    portable = _portable(plan, document)
    contents = _drawn(result, templates) | _models(analysis)
    contents |= {f"tables/{name}.csv": csv_bytes(table) for name, table in own_tables(analysis).items()}
    contents |= {f"templates/{file.name}": file.read_bytes() for file in overrides}
    if portable.report.logo and document.logo:
        contents[portable.report.logo] = base64.b64decode(document.logo.partition(",")[2])
    declared = {role: (each.file, each.encoding, each.join) for role, each in portable.data_sets.items()}
    contents[PLAN], contents[SCRIPT] = plan_bytes(portable), r_script(declared, analysis, result)
    contents[GUIDE] = files("ccreport.package").joinpath(GUIDE).read_bytes()
    drawn_by = {name: version(name) for name in ("matplotlib", "weasyprint")}
    contents[MANIFEST] = manifest_bytes(
        contents, result.provenance, drawn_by | result.cross_check.versions, data_hashes(data)
    )
    write_folder(folder, contents, inputs)
    return result


def data_hashes(data: Mapping[str, OpenDataSet]) -> dict[str, dict[str, str]]:
    return {
        role: {file.name: digest for file, digest in people.table.source.hashes().items()}
        for role, people in data.items()
    }


def _data_files(plan: Plan, home: Path, elsewhere: Path | None) -> dict[tuple[str, str], Path]:
    if elsewhere is not None and not elsewhere.is_dir():
        raise InputError(f"{str(elsewhere)!r} is not a folder. Give the one that holds the data files.")
    found = {place: locate(elsewhere or home, path) for place, path in plan.data_files.items()}
    if elsewhere is not None and any(locate(Path(), path).is_absolute() for path in plan.data_files.values()):
        raise InputError("The plan gives an absolute path to its data, so no other folder can apply.")
    return found


def _refuse_data_inside(folder: Path, data_files: list[Path]) -> None:
    for file in data_files:
        if file.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"The data file {file.name!r} is inside {str(folder)!r}. A package is made to be handed on, "
                "and must hold nobody's data: give it a folder of its own."
            )


def _document(declared: Report, logo: Path | None) -> Document:
    text = {key: words.strip() for key, words in declared.given(*_AUTHORS_TEXT).items() if words.strip()}
    title = (declared.title or "").strip() or None
    return document_with(Document(text=text, submission=True), title, declared.paper, logo)


def _templates(folder: Path | None) -> list[Path]:
    from ccreport.report.templating import template_files

    found = [] if folder is None else template_files(folder)
    if upper := [file.name for file in found if file.name != file.name.lower()]:
        raise InputError(f"The files of a package have lower-case names. Rename {quoted(upper)}.")
    return found


def _cross_checked(result: Result, analysis: Analysis, wanted: bool) -> Result:
    if not wanted:
        return replace(result, cross_check=replace(result.cross_check, reason="It was switched off."))
    from ccreport.r import cross_check

    return replace(result, cross_check=cross_check(analysis, result))


def _comparator_file(index: int) -> str:
    return f"comparators/model_{index + 1}.json"


def _portable(plan: Plan, document: Document) -> Plan:
    """The plan with the package's own copies in place of its files, and with its data by name alone."""
    names = {place: Path(path).name for place, path in plan.data_files.items()}
    if len(set(plan.data_files.values())) > len(set(names.values())):
        names = {(role, key): f"{role}/{name}" for (role, key), name in names.items()}
    logo = document.logo and f"logo.{'png' if document.logo.startswith('data:image/png') else 'jpg'}"
    return replace(
        plan,
        **{
            role: replace(each, file=names[role, "file"], join=names.get((role, "join")))
            for role, each in plan.files.items()
        },
        report=replace(plan.report, logo=logo, templates="templates" if plan.report.templates else None),
        model=replace(plan.model, file=plan.model.file and MODEL),
        compare=[
            replace(other, file=other.file and _comparator_file(index))
            for index, other in enumerate(plan.compare)
        ],
    )


def _models(analysis: Analysis) -> dict[str, bytes]:
    return {MODEL: json_bytes(with_population(analysis.whole, analysis.model.origin))} | {
        _comparator_file(index): json_bytes(other.with_rates or other.model.stored)
        for index, other in enumerate(analysis.comparators)
    }


def _drawn(result: Result, templates: Path | None) -> dict[str, bytes]:
    pages = report.render(result, ("html", "pdf"), templates=templates)
    tables = result.tables() | {"all_statistics": result.to_frame()}
    return {
        RESULT: json_bytes(result),
        **{f"report.{suffix}": page for suffix, page in pages.items()},
        **{f"tables/{name}.csv": csv_bytes(table) for name, table in tables.items()},
        **{f"figures/{name}.svg": drawing for name, drawing in report.figures(result).items()},
    }
