"""The tails of risk, and the tests of fit."""

from collections.abc import Sequence
from functools import partial

from ccreport import method_names
from ccreport.formatting import number
from ccreport.report.blocks import BLANK, Cell, Figure, Paragraph, ReportTable, Section
from ccreport.report.cells import note_of, optional, present, ratio, risk_groups_table, statistics_table
from ccreport.report.plots import forest, regions
from ccreport.report.sections.calibration import RISK_GROUPS_CAPTION
from ccreport.report.sections.extras import extras
from ccreport.report.topics.fit_tests import in_the_tails, is_asymptotic
from ccreport.report.wording import sentences
from ccreport.result import Findings, Region, RiskGroup, Row
from ccreport.stats.catalogue import CATALOGUE, TAILS, TESTS

_REGIONS_LISTED = 3
_STATISTIC_KINDS = {
    "tail_max": "largest |z|",
    "tail_hinge": "largest |z|",
    "hosmer_lemeshow": "chi-squared",
    "windmeijer": "z",
    "stukel": "chi-squared",
    "spiegelhalter": "z",
}


def tails(findings: Findings) -> Section:
    curves, title = findings.curves, "Observed and expected in the tails"
    table = risk_groups_table("tails", title, curves.tails, RISK_GROUPS_CAPTION)
    # A tail that could not be cut has no line in that table, so its reason is given apart.
    unlisted = [row for row in present(findings, TAILS) if row.estimate is None or not table]
    if not findings.study.knows_population:
        unlisted = []
    blocks = [
        Paragraph(in_the_tails(findings)),
        tests_table(findings),
        table,
        statistics_table("tail_ratios", "Tails that could not be assessed" if table else title, unlisted),
        _ratios_figure(curves.tails),
        _map_figure([region for region in curves.regions if region.test == "tail_max"]),
        *extras(findings, "tails"),
    ]
    return Section.of("tails", "Tails and tests of fit", blocks, [_regions_table(curves.regions)])


def tests_table(findings: Findings) -> ReportTable:
    tests = sorted(present(findings, TESTS), key=lambda row: row.statistic != findings.primary_test)
    rows = [
        [
            Cell(
                CATALOGUE[row.statistic].label
                + (" (primary)" if row.statistic == findings.primary_test else "")
            ),
            Cell(_STATISTIC_KINDS[row.statistic]),
            Cell(row.estimate, "test"),
            BLANK if row.df is None else Cell(row.df, "number", shown=f"{row.df:.3g}"),
            Cell(row.p_value, "p_value", draws=row.draws, note=note_of(row)),
            optional(row.p_adjusted, "p_value"),
            BLANK if is_asymptotic(row) else _asymptotic_p(row),
            optional(row.draws, "count"),
        ]
        for row in tests
    ]
    caption = sentences(
        "A small p-value is evidence of misfit; a large one does not show that the model fits",
        _kind_of_p_values(tests),
        "That of a max-test is found by draws from the normal distribution"
        if any(row.draws and is_asymptotic(row) for row in tests)
        else None,
        "Holm's adjustment covers the tests other than the primary one"
        if any(row.p_adjusted is not None for row in tests)
        else None,
        "The asymptotic p-value is for comparison only: it is too small when events are few"
        if any(row.p_asymptotic is not None and not is_asymptotic(row) for row in tests)
        else None,
    )
    headers = ["Test", "Statistic", "Value", "df", "p-value", "Holm p", "Asymptotic p", "Draws"]
    return ReportTable("tests", "Tests of fit", headers, rows, caption).without_blank_columns()


def _asymptotic_p(test: Row) -> Cell:
    """A max-test's comes from normal draws, so it too has a floor."""
    is_drawn = test.statistic in ("tail_max", "tail_hinge") and test.method in method_names.WITHOUT_REFITS
    return optional(test.p_asymptotic, "p_value", test.draws if is_drawn else None)


def _kind_of_p_values(tests: Sequence[Row]) -> str | None:
    if any(row.method == method_names.ASYMPTOTIC for row in tests):
        return "These p-values are asymptotic, and so too small when events are few"
    if any(map(is_asymptotic, tests)):
        return "These p-values are asymptotic, with a variance that allows for the weights"
    return "A p-value with draws is simulated" if any(row.draws for row in tests) else None


def _ratios_figure(groups: Sequence[RiskGroup]) -> Figure | None:
    if all(group.ratio is None for group in groups):
        return None
    cells = list(map(ratio, groups))
    values = (f"{group.label}: {ratio(group).text}" for group in groups)
    return Figure(
        "tail_ratios",
        "Observed / expected in each tail",
        "With 95% intervals. To the right of the dashed line, risks are too low. Any arrow marks a value "
        "off the scale.",
        sentences("Forest plot of observed over expected events in each tail", *values),
        partial(forest.forest, [group.label for group in groups], {"observed_expected": cells}),
        height=2.3,
    )


def _map_figure(searched: Sequence[Region]) -> Figure | None:
    if len(searched) < 2:
        return None
    peak = max(searched, key=lambda region: abs(region.z))
    title = "The tail max-test's z in each region"
    alt = f"{title}. The largest in size is {number(peak.z, 'test')}, for {peak.description}."
    caption = (
        "A region joins a lower and an upper tail. {} The p-value allows for the search; no single z does."
    )
    if not regions.is_mappable(searched):
        caption = caption.format("The ringed one is largest in size.")
        return Figure("tail_map", title, caption, alt, partial(regions.z_by_size, searched), height=2.3)
    caption = caption.format("Darker is further from 0, and the framed one is furthest.")
    return Figure(
        "tail_map", title, caption, alt, partial(regions.z_map, searched), *regions.map_size(searched)
    )


def _regions_table(searched: Sequence[Region]) -> ReportTable:
    rows = []
    for test in dict.fromkeys(region.test for region in searched):
        ranked = sorted((r for r in searched if r.test == test), key=lambda r: (not r.largest, -abs(r.z)))
        rows += [
            [
                Cell(CATALOGUE[test].label),
                Cell(region.description),
                *(
                    Cell(s, "share", shown=f"{100 * s:.3g}%" if s else "none")
                    for s in (region.lower_share, region.upper_share)
                ),
                Cell(region.z, "test"),
            ]
            for region in ranked[:_REGIONS_LISTED]
        ]
    caption = "Tails are shares of the sample. The sign of z does not say which way the fit errs."
    headers = ["Test", "Region", "Lower tail", "Upper tail", "z"]
    return ReportTable("regions", "Regions with the largest |z|", headers, rows, caption, grouped=True)
