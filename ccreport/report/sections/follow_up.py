"""Follow-up: everyone's state at the horizon, the events over time, and what rests on censoring."""

from collections.abc import Sequence
from functools import partial

from ccreport.disclosure import FEWEST_SHOWN
from ccreport.errors import quoted
from ccreport.formatting import percent
from ccreport.report.blocks import PAGE_WIDTH, Cell, Figure, ReportTable, Section
from ccreport.report.cells import estimate, first, label
from ccreport.report.plots import incidence as plots
from ccreport.report.topics.follow_up import WAYS, horizon_of
from ccreport.report.wording import sentences
from ccreport.result import Findings, FollowUpSummary, Incidence


def follow_up(findings: Findings) -> Section:
    blocks = []
    if summary := findings.study.follow_up:
        blocks = [
            _states_table(findings, summary),
            _incidence_figure(findings.curves.incidence, summary),
            _censoring_table(findings, summary),
        ]
    return Section.of("follow_up", "Follow-up", blocks)


def coding(event: str, summary: FollowUpSummary) -> str:
    return sentences(
        f"A case is the event '{event}' in the column '{summary.columns[-1]}', by {horizon_of(summary)}",
        f"Censoring is coded {quoted(summary.censored_labels)}" if summary.censored_labels else None,
        f"Competing events are coded {quoted(summary.competing_labels, 20)}"
        if summary.competing_labels
        else None,
    )


def _states_table(findings: Findings, summary: FollowUpSummary) -> ReportTable:
    people = findings.study.cases + findings.study.controls
    lines = [
        ("Had the event", findings.study.cases, "Cases"),
        *(
            [("Had a competing event first", summary.competing, "Without the event")]
            if summary.competing_labels
            else []
        ),
        ("Followed to the horizon without the event", summary.followed, "Without the event"),
        ("Censored before the horizon", summary.censored, "Neither: those who remain stand for them"),
        ("Analysed", people, ""),
    ]
    return ReportTable(
        "horizon",
        "Everyone at the horizon",
        ["State", "People", "Share", "They count as"],
        [
            [Cell(state), Cell(count, "count"), Cell(count / people, "share"), Cell(how)]
            for state, count, how in lines
        ],
        f"At {horizon_of(summary)}. Counts and shares are of the sample, unweighted.",
    )


def _incidence_figure(groups: Sequence[Incidence], summary: FollowUpSummary) -> Figure | None:
    if not groups:
        return None
    caption = sentences(
        "Lines are the population's observed share who have had the event, with the weights of the other"
        " estimates. Each diamond is its group's mean predicted risk, where the line should end",
        "Numbers at risk are people in the sample",
        f"The lines join round times, and no step is of under {FEWEST_SHOWN} events",
        "A number that would set so few people apart is not shown"
        if any(None in group.at_risk for group in groups)
        else None,
    )
    ends = [
        f"{plots.name(group)}: {percent(group.observed.y[-1] or 0)} observed,"
        f" {percent(group.expected)} predicted"
        for group in groups
    ]
    return Figure(
        "incidence",
        "Cumulative incidence by predicted risk",
        caption,
        sentences("Cumulative incidence against time, up to the horizon", *ends),
        partial(plots.incidence, groups, summary.columns),
        PAGE_WIDTH,
        plots.height(groups),
    )


def _censoring_table(findings: Findings, summary: FollowUpSummary) -> ReportTable:
    return ReportTable(
        "censoring",
        "The main figures under each estimate of censoring",
        [
            "Measure",
            f"{WAYS[summary.censoring].capitalize()} (used here)",
            WAYS[summary.other_censoring].capitalize(),
        ],
        [
            [Cell(label(row)), estimate(first(findings, row.statistic)), estimate(row)]
            for row in summary.alternative
        ],
        "With 95% intervals. Pooling is the usual default of other software, and is biased when drop-out"
        " depends on risk. A large gap between the columns suggests that it does.",
    )
