"""Who the people were: by outcome, and beside those whom the model was developed on."""

from dataclasses import replace

from ccreport.disclosure import FEWEST_SHOWN
from ccreport.formatting import significant
from ccreport.populations import PopulationSummary, Trait
from ccreport.report.blocks import BLANK, Cell, ReportTable
from ccreport.report.designs import others_of
from ccreport.report.wording import sentences
from ccreport.result import EVERYONE, Characteristic, Findings

_MOST_LEVELS = 30


def characteristics_table(findings: Findings) -> ReportTable:
    study, sides = findings.study, findings.populations or ()
    by_outcome = {(line.column, line.level): line for line in study.characteristics}
    if subgroups := _of_subgroups(findings.without_centres()) if by_outcome else []:
        columns = {line.column for line in subgroups if (line.column, line.level) not in by_outcome}
        by_outcome = {place: line for place, line in by_outcome.items() if place[0] not in columns}
        by_outcome |= {(line.column, line.level): line for line in subgroups if line.column in columns}
    traits = [{(trait.column, trait.level): trait for trait in side.traits} for side in sides]
    places = list(dict.fromkeys([*by_outcome, *(place for side in traits for place in side)]))
    order = [column for column, _ in places]
    rows = [
        [
            Cell(column if level is None else f"{column} = {level}"),
            *(_trait(side.get((column, level))) for side in traits),
            *_by_outcome(by_outcome.get((column, level))),
        ]
        for column, level in sorted(places, key=lambda place: order.index(place[0]))
    ]
    has_gaps = any(cell.value is None and cell is not BLANK for row in rows for cell in row)
    heading = others_of(findings).heading
    if not sides:
        title, opening = "Characteristics of the sample, by outcome", "Mean (SD) or count (share), unweighted"
    else:
        title = "The development and validation populations"
        opening = sentences(
            f"Mean (SD), share, or count (share). {_weighting(*sides)}",
            "The last two columns are the validation sample, unweighted",
            "A blank was not recorded, or did not occur" if any(BLANK in row for row in rows) else None,
        )
    sizes = [*(side.people for side in sides), study.cases, study.controls]
    counts = [[Cell("People"), *(Cell(size, "count") for size in sizes)]]
    if sides:
        counts.append([Cell("Cases"), *(Cell(side.cases, "count") for side in sides), BLANK, BLANK])
    return ReportTable(
        "characteristics",
        title,
        ["Characteristic", *(["Development", "Validation"] if sides else []), "Cases", heading],
        [*counts, *rows] if rows else [],
        sentences(
            opening, f"What would describe under {FEWEST_SHOWN} people is not shown" if has_gaps else None
        ),
    )


def _weighting(development: PopulationSummary, validation: PopulationSummary) -> str:
    if not (development.is_of_sample or validation.is_of_sample):
        return "Each population is estimated with its own design's weights"
    which = "each" if development.is_of_sample == validation.is_of_sample else ""
    which = which or f"the {'development' if development.is_of_sample else 'validation'}"
    return f"With no known population, {which} column describes a sample that is rich in cases"


def _of_subgroups(findings: Findings) -> list[Characteristic]:
    """From the subgroups' own counts, so that whatever they withhold stays withheld."""
    counts = {
        (row.group, row.statistic): row.estimate
        for row in findings.statistics
        if row.statistic in ("n", "cases") and row.group != EVERYONE
    }
    sizes, lines = (findings.study.cases, findings.study.controls), []
    for group in dict.fromkeys(group for group, _ in counts):
        people, cases = counts.get((group, "n")), counts.get((group, "cases"))
        column, _, level = group.partition("=")
        own = (None, None) if people is None or cases is None else (cases, people - cases)
        pairs = [
            (None, None) if count is None or size < FEWEST_SHOWN else (count, count / size)
            for count, size in zip(own, sizes, strict=True)
        ]
        lines.append(Characteristic(column=column, level=level, cases=pairs[0], controls=pairs[1]))
    columns = [line.column for line in lines]
    return [line for line in lines if columns.count(line.column) <= _MOST_LEVELS]


def _mean(mean: float | None, sd: float | None) -> Cell:
    def cell(value: float | None) -> Cell:
        return Cell(value, "score", shown=None if value is None else significant(value, 3))

    return cell(None) if mean is None else replace(cell(mean), detail=cell(sd))


def _trait(trait: Trait | None) -> Cell:
    if trait is None:
        return BLANK
    return _mean(trait.value, trait.sd) if trait.level is None else Cell(trait.value, "share")


def _by_outcome(line: Characteristic | None) -> list[Cell]:
    if line is None:
        return [BLANK, BLANK]
    if line.level is None:
        return [_mean(*line.cases), _mean(*line.controls)]
    return [
        Cell(count, "count", detail=None if share is None else Cell(share, "share"))
        for count, share in (line.cases, line.controls)
    ]
