"""Whether the model holds in each subgroup."""

from collections.abc import Sequence

from ccreport.errors import listed
from ccreport.formatting import counted, number
from ccreport.report.blocks import Paragraph
from ccreport.report.cells import estimate, group_name
from ccreport.report.designs import design_of
from ccreport.report.wording import sentences, shortened
from ccreport.result import EVERYONE, Findings, Row
from ccreport.stats.catalogue import TESTS
from ccreport.subgroup_misses import differences, looks, misses, small_subgroups

NAMES = {"auc": "AUC", "observed_expected": "O/E", "calibration_slope": "slope"}
_MOST_NAMED = 3
_LONGEST_NAME = 36


def answers(findings: Findings) -> list[Paragraph]:
    findings = findings.without_centres()
    return [
        Paragraph(
            sentences(_verdict(findings), _differing(findings), _ranking(findings), assumption(findings)),
            "Subgroups",
        )
    ]


def methods(findings: Findings) -> list[Paragraph]:
    findings = findings.without_centres()
    tested = looks(findings)
    if not (tested or findings.heterogeneity):
        return []
    others, more = ("", "") if findings.model.is_score else ("O/E, slopes and ", ", log O/E or slope")
    text = sentences(
        "Each subgroup keeps the weights of the whole sample" if design_of(findings).is_weighted else None,
        f"The {counted(len(tested), 'p-value')} of the subgroups' {others}primary tests are adjusted"
        " together (Holm 1979), and a finding is one that is then at most 0.05. Intervals are not adjusted,"
        " and the size of a finding that was picked from many tends to be overstated"
        if tested
        else None,
        f"Whether a column's levels differ is a Wald test of equal logit AUC{more}. The summary"
        " adjusts these tests among themselves"
        if findings.heterogeneity
        else None,
    )
    return [Paragraph(text, "Subgroups")]


def assumption(findings: Findings) -> str | None:
    """The declared fractions are everyone's, or a stratum's, and the data cannot show a subgroup's own."""
    study = findings.study
    columns = {
        row.group.partition("=")[0]
        for row in findings.statistics
        if row.group != EVERYONE and row.statistic == "observed_expected" and row.estimate is not None
    }
    if study.design not in ("fractions", "prevalence") or columns <= set(study.strata):
        return None
    return (
        "A subgroup's O/E assumes that cases and controls were sampled alike in every subgroup"
        f"{' of a stratum' if study.strata else ''}"
    )


def _verdict(findings: Findings) -> str | None:
    if not (tested := looks(findings)):
        return None
    found = misses(findings)
    assessed = len({row.group for row in tested})
    untested = len({row.group for row in findings.statistics} - {EVERYONE}) - assessed
    left = f"{counted(untested, 'other subgroup')} could not be tested" if untested else None
    allowing = f"Allowing for {counted(len(tested), 'test')} in {counted(assessed, 'subgroup')}"
    fault = "misfit" if findings.model.is_score else "miscalibration"
    if not found:
        return sentences(f"{allowing}, there is no evidence of {fault} in any", left)
    ratios = [row for row in found if row.statistic == "observed_expected"]
    slopes = [row for row in found if row.statistic == "calibration_slope"]
    explained = {row.group for row in (*ratios, *slopes)}
    clauses = [
        _clause("risks are too low", [row for row in ratios if (row.estimate or 0) > 1], "O/E"),
        _clause("risks are too high", [row for row in ratios if (row.estimate or 0) < 1], "O/E"),
        _clause("risks are too extreme", [row for row in slopes if (row.estimate or 0) < 1], "slope"),
        _clause("risks are too moderate", [row for row in slopes if (row.estimate or 0) > 1], "slope"),
        _clause("there is misfit", [row for row in found if row.group not in explained], ""),
    ]
    return sentences(f"{allowing}, {'; '.join(filter(None, clauses))}", left)


def _differing(findings: Findings) -> str | None:
    if all(each.p_value is None for each in findings.heterogeneity):
        return None
    columns: dict[str, list[str]] = {}
    for each in differences(findings):
        columns.setdefault(shortened(each.column, _LONGEST_NAME), []).append(NAMES[each.statistic])
    if not columns:
        return "There is no evidence that the subgroups differ from each other"
    named = [f"{column} ({', '.join(names)})" for column, names in columns.items()]
    return f"Subgroups differ from each other by {listed(named[: 2 * _MOST_NAMED], len(named))}"


def _name(row: Row) -> str:
    return shortened(group_name(row.group), _LONGEST_NAME)


def _clause(finding: str, rows: Sequence[Row], measure: str) -> str | None:
    if not rows:
        return None
    if rows[0].statistic in TESTS:
        named = [_name(row) for row in rows[:_MOST_NAMED]]
    elif len(rows) > _MOST_NAMED:
        least, *_, most = sorted(rows, key=lambda row: row.estimate or 0)
        ends = (f"{number(row.estimate, 'number')} ({_name(row)})" for row in (least, most))
        return f"{finding} in {len(rows)}, with {measure} from {' to '.join(ends)}"
    else:
        sizes = (estimate(row).text.replace(" (", ", ").removesuffix(")") for row in rows)
        named = [f"{_name(row)} ({measure} {size})" for row, size in zip(rows, sizes, strict=True)]
    return f"{finding} for {listed(named, len(rows))}"


def _ranking(findings: Findings) -> str | None:
    """Without the small subgroups, which would supply both ends by chance."""
    small = small_subgroups(findings)
    areas = [
        row
        for row in findings.statistics
        if row.group not in (EVERYONE, *small) and row.statistic == "auc" and row.estimate is not None
    ]
    if len(areas) < 2:
        return None
    ends = [end(areas, key=lambda row: row.estimate or 0) for end in (min, max)]
    least, most = (number(row.estimate, "index") for row in ends)
    if least == most:
        return f"The AUC is {least} in each"
    return f"The AUC ranges from {least} ({_name(ends[0])}) to {most} ({_name(ends[1])})"
