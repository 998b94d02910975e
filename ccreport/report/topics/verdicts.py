"""Whether R agreed, and whether the criteria were met."""

from collections import Counter

from ccreport.formatting import counted
from ccreport.report.blocks import Paragraph
from ccreport.report.topics.phrases import brief
from ccreport.report.wording import sentences, shortened
from ccreport.result import CrossCheck, Verdict

_LONGEST_CRITERION = 70


def cross_check(check: CrossCheck, in_full: bool = False) -> Paragraph:
    by_r = sum(comparison.is_by_r for comparison in check.comparisons)
    failed = sum(not comparison.agrees for comparison in check.comparisons)
    if check.status == "agreed":
        text = (
            f"Agreed. R recomputed the main results: {counted(by_r, 'comparison')}, none outside tolerance."
        )
        return Paragraph(text, "R check", "good")
    not_run = sentences(
        "R has checked none of these numbers", check.reason if in_full else brief(check.reason)
    )
    if check.status == "not_run":
        return Paragraph(f"Not run. {not_run}", "R check", "open")
    text = sentences(
        f"Disagreed. Outside tolerance: {failed:,} of {counted(len(check.comparisons), 'comparison')}",
        "Do not rely on this report until that is explained",
        not_run if check.reason and not by_r else None,
    )
    return Paragraph(text, "R check", "bad")


def criteria(verdicts: list[Verdict]) -> Paragraph:
    if not verdicts:
        return Paragraph("")
    outcomes = Counter(verdict.outcome for verdict in verdicts)
    tally = f"{outcomes['pass']} of {len(verdicts)} passed"
    tally += f", {outcomes['fail']} failed" if outcomes["fail"] else ""
    tally += f", {outcomes['not_assessable']} could not be assessed" if outcomes["not_assessable"] else ""
    if outcomes["pass"] == len(verdicts):
        return Paragraph(f"Met. {tally}.", "Criteria", "good")
    # Page 1 may have no room for the table of criteria.
    failed = [
        f"'{shortened(each.criterion, _LONGEST_CRITERION)}'" for each in verdicts if each.outcome == "fail"
    ]
    tally += f". The {'first ' if len(failed) > 1 else ''}failure is {failed[0]}" if failed else ""
    return Paragraph(f"Not met. {tally}.", "Criteria", "bad" if outcomes["fail"] else "open")
