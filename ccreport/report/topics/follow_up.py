"""Where everyone stood at the horizon, and how censoring was allowed for."""

from ccreport.errors import quoted
from ccreport.formatting import counted, percent
from ccreport.report.blocks import Paragraph
from ccreport.report.topics.phrases import estimated, in_words
from ccreport.report.wording import sentences, shortened
from ccreport.result import Findings, FollowUpSummary
from ccreport.stats.catalogue import DIFFERENCES

WAYS = {"risk": "within groups of predicted risk", "pooled": "with everyone pooled"}
_ON_PAGE_ONE = {"observed_expected": "O/E", "auc": "the AUC"}


def answers(findings: Findings) -> list[Paragraph]:
    if (follow_up := findings.study.follow_up) is None:
        return []
    share = follow_up.censored / (findings.study.cases + findings.study.controls)
    other = [
        f"{_ON_PAGE_ONE[row.statistic]} would be {in_words(row)[0]}"
        for row in follow_up.alternative
        if row.statistic in _ON_PAGE_ONE and row.estimate is not None
    ]
    said = sentences(
        f"Risks are by {horizon_of(follow_up)}",
        f"Before then, {counted(follow_up.competing, 'person', 'people')} had a competing event"
        f" (coded {quoted((shortened(label, 20) for label in follow_up.competing_labels), 3)})"
        if follow_up.competing
        else None,
        f"Of the sample, {follow_up.censored:,} ({percent(share)}) were censored sooner, which is allowed for"
        f" {_way(follow_up)}"
        if follow_up.censored
        else "Nobody was censored before then",
        f"Were that done {WAYS[follow_up.other_censoring]}, {' and '.join(other)}" if other else None,
    )
    return [Paragraph(said, "Follow-up")]


def horizon_of(follow_up: FollowUpSummary) -> str:
    time = f"{follow_up.horizon:g} in the units of '{shortened(follow_up.columns[-2], 30)}'"
    return f"time {time}" + (", from entry" if len(follow_up.columns) == 3 else "")


def _way(follow_up: FollowUpSummary) -> str:
    by = follow_up.censoring_by and f", in each level of '{shortened(follow_up.censoring_by, 30)}'"
    return WAYS[follow_up.censoring] + (by or "")


def methods(findings: Findings) -> list[Paragraph]:
    if (follow_up := findings.study.follow_up) is None:
        return []
    said = [
        "A case had the event at or before the horizon. Someone without the event was followed to the horizon"
        + (", or had a competing event first" if follow_up.competing_labels else ""),
        "The design's own cases are those who had the event at any time"
        if findings.study.design in ("fractions", "prevalence")
        else None,
    ]
    return [
        Paragraph(
            sentences(*said, *(_censoring(findings, follow_up) if follow_up.censored else [])), "Follow-up"
        )
    ]


def _censoring(findings: Findings, follow_up: FollowUpSummary) -> list[str | None]:
    by_risk = follow_up.censoring == "risk"
    uses_score = findings.model.apparent or estimated(findings).keys() & DIFFERENCES
    return [
        "People censored before the horizon get no weight. Everyone else's is divided by the chance of having"
        " remained uncensored, from a Kaplan-Meier curve of censoring",
        "There is one curve for each of as many equal shares of predicted risk as leave ten people followed"
        " to the horizon in each. Drop-out may then depend on risk, but not on the outcome beyond that"
        if by_risk
        else "The curve is pooled over risk, which is right only if drop-out does not depend on it. The event"
        " rate is then Kaplan and Meier's, or Aalen and Johansen's, and O/E divides it by everyone's mean"
        " risk",
        follow_up.censoring_by and f"Each level of '{follow_up.censoring_by}' has curves of its own",
        "For a model on its own data, and for paired differences, the shares are of a score from a Poisson"
        " regression of censoring on the models' terms"
        if by_risk and uses_score
        else None,
        "Every variance includes the term for estimating the curves. Subgroups and bootstrap samples estimate"
        " their own",
    ]
