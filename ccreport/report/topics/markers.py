"""What a score that only ranks people says of the outcome."""

from ccreport.report.blocks import Paragraph
from ccreport.report.cells import computed, first
from ccreport.report.topics.phrases import definitions, estimated, not_assessed, with_interval
from ccreport.report.wording import p_clause, sentences, shortened
from ccreport.result import Findings
from ccreport.stats.catalogue import BANDS


def answers(findings: Findings) -> list[Paragraph]:
    return [Paragraph(_association(findings), "Association"), Paragraph(_gain(findings), "Added value")]


def methods(findings: Findings) -> list[Paragraph]:
    if not findings.model.is_score:
        return []
    used, whom = estimated(findings), "population" if findings.study.knows_population else "controls"
    text = sentences(
        "Odds ratios are from logistic regressions on the score and any adjustment terms: conditional in"
        " matched sets; weighted, with the design's variance, under weights, clusters or censoring; and"
        " otherwise ordinary, with a term for each sampling stratum",
        f"The standard deviation and the percentiles are those of the {whom}, each subgroup having its own,"
        " and are taken as fixed",
        "Each band of percentiles is compared with the middle fifth" if used.keys() & BANDS else None,
        *definitions(used, "score"),
    )
    return [Paragraph(text, "The score")]


def _association(findings: Findings) -> str:
    if (ratio := first(findings, "odds_ratio_per_sd")) is None:
        return ""
    if ratio.estimate is None:
        return not_assessed(ratio)
    top = computed(findings, "odds_ratio_percentile_99_100")
    return sentences(
        f"The {'adjusted ' if findings.model.adjust else ''}odds ratio per SD is {with_interval(ratio)}",
        (top and not top.note and f"For the top 1% against the middle fifth it is {with_interval(top)}")
        or None,
    )


def _gain(findings: Findings) -> str:
    gain, test = computed(findings, "auc_gain"), computed(findings, "added_value_test")
    if not findings.model.adjust or not (gain or test):
        return ""
    found = [f"the AUC changes by {with_interval(gain)}"] if gain else []
    if test and test.p_value is not None:
        kind = "Wald" if test.method == "Wald" else "likelihood-ratio"
        found.append(f"the {kind} test gives {p_clause(test.p_value, None)}")
    return sentences(f"When the score joins {shortened(findings.model.adjust, 60)}, {', and '.join(found)}")
