"""The model in each centre, pooled over them, and in a new one."""

from functools import partial

from ccreport.formatting import counted
from ccreport.report.blocks import BLANK, PAGE_WIDTH, Block, Cell, Figure, Paragraph, ReportTable, Section
from ccreport.report.cells import estimate, optional
from ccreport.report.plots import subgroups as plots
from ccreport.result import EVERYONE, Centres, Findings, Row
from ccreport.stats.catalogue import CATALOGUE, POOLING_SCALES

_LINES_A_FIGURE = 36
_SUMMARIES = {"Pooled": "_pooled", "New centre": "_new_centre"}

Index = dict[tuple[str, str], Row]


def centres(findings: Findings) -> Section:
    if (found := findings.centres) is None:
        return Section.of("centres", "Centres", [])
    index = _index(findings)
    text = (
        "The pooled value is that of an average centre. The range for a new centre also allows for how much"
        " centres differ, so it is the one to judge by before the model is used elsewhere."
    )
    if found.held_out:
        text += " Each centre is scored by the fit to the others, so its figures are not apparent."
    figures, table = _forests(found, index), _each_centre(found, index)
    blocks: list[Block | None] = [
        Paragraph(text),
        pooled_table(findings),
        *figures,
        None if figures else table,
    ]
    return Section.of("centres", "Centres", blocks, [table] if figures else [])


def _index(findings: Findings) -> Index:
    return {(row.group, row.statistic): row for row in findings.statistics if row.model is None}


def pooled_table(findings: Findings) -> ReportTable:
    found, index, rows = findings.centres, _index(findings), []
    spreads = {each.statistic: each for each in found.spreads} if found else {}
    tests = {each.statistic: each for each in findings.heterogeneity if found and each.column == found.column}
    for key in POOLING_SCALES:
        summaries = [index.get((EVERYONE, key + suffix)) for suffix in _SUMMARIES.values()]
        if not any(summaries):
            continue
        between = [BLANK] * 3
        if spread := spreads.get(key):
            between = [
                Cell(spread.pooled, "count"),
                Cell(spread.tau, "number"),
                Cell(spread.i_squared, "share", shown=f"{spread.i_squared:.0%}"),
            ]
        p_value = optional(tests[key].p_value, "p_value") if key in tests else BLANK
        rows.append([Cell(CATALOGUE[key].column), *map(estimate, summaries), *between, p_value])
    caption = (
        "Brackets hold the 95% confidence interval of the pooled value, and the 95% prediction interval for a"
        " new centre. Tau is the SD between centres of logit AUC, log O/E or the slope. I² is the share of"
        " the variation that is not chance. The p-value tests whether the centres differ, among those with"
        " ten people with the event and ten without."
    )
    headers = ["Measure", *_SUMMARIES, "Centres", "Tau", "I²", "p-value"]
    return ReportTable("pooled", "Pooled over centres", headers, rows, caption)


def _name(found: Centres, group: str) -> str:
    return group.removeprefix(f"{found.column}=")


def _each_centre(found: Centres, index: Index) -> ReportTable:
    keys = ["n", "cases", *POOLING_SCALES]
    rows = [
        [Cell(_name(found, group)), *(estimate(index.get((group, key))) for key in keys)]
        for group in found.groups
    ]
    headers = ["Centre", *(CATALOGUE[key].column or key for key in keys)]
    caption = "People and cases are counted in the sample. Brackets hold 95% intervals."
    return ReportTable("centres", "Performance in each centre", headers, rows, caption)


def _forests(found: Centres, index: Index) -> list[Figure]:
    figures: list[Figure] = []
    for start in range(0, len(found.groups) if found.spreads else 0, _LINES_A_FIGURE):
        groups = found.groups[start : start + _LINES_A_FIGURE]
        panels = {
            key: [
                *(estimate(index.get((EVERYONE, key + suffix))) for suffix in _SUMMARIES.values()),
                *(estimate(index.get((group, key))) for group in groups),
            ]
            for key in (spread.statistic for spread in found.spreads)
        }
        lines = [plots.Line(name, "") for name in _SUMMARIES]
        for group in groups:
            counts = (estimate(index.get((group, key))).text for key in ("cases", "n"))
            lines.append(plots.Line(_name(found, group), "centres", " / ".join(counts)))
        figures.append(
            Figure(
                "centres",
                "Performance in each centre" + (", continued" if figures else ""),
                "With 95% intervals; that of a new centre is a prediction interval. A dashed line marks the"
                " ideal value, or the pooled AUC. Any arrow marks a value off the scale.",
                f"Forest plot of {counted(len(groups), 'centre')}.",
                partial(plots.performance, lines, panels),
                PAGE_WIDTH,
                plots.height(lines),
            )
        )
    return figures
