"""How well the model ranks people, overall and in subgroups."""

from ccreport.formatting import number
from ccreport.report.blocks import Paragraph
from ccreport.report.cells import computed, excludes, first, is_no_evidence
from ccreport.report.designs import design_of, within_cells
from ccreport.report.topics.phrases import definitions, estimated, less_optimism, not_assessed, with_interval
from ccreport.report.wording import sentences, shortened
from ccreport.result import EVERYONE, Findings
from ccreport.stats.catalogue import AT_THRESHOLDS, CHANCE, DIFFERENCES, OPTIMISM_CORRECTED


def answers(findings: Findings) -> list[Paragraph]:
    return [Paragraph(ranking(findings), "Ranking"), Paragraph(_in_subgroups(findings), "Subgroups")]


def methods(findings: Findings) -> list[Paragraph]:
    return [
        Paragraph(_discrimination(findings), "Discrimination"),
        Paragraph(_optimism(findings), "Optimism"),
    ]


def ranking(findings: Findings) -> str:
    auc = first(findings, "auc")
    if auc is None:
        return ""
    if auc.estimate is None:
        return not_assessed(auc)
    corrected = computed(findings, "auc_corrected")
    differences = [
        r for r in findings.statistics if r.statistic == "auc_difference" and r.estimate is not None
    ]
    doubt = {1: None, 0: "The interval includes chance", -1: "The model ranks worse than chance"}
    gain = "The uncorrected gain" if corrected else "The gain"
    control = "a control of the same cohort" if findings.ranks_within_cohorts else "a control"
    if findings.study.is_matched:
        control = "a control of the same matched set"
    return sentences(
        f"The AUC, the chance that a case ranks above {control}, is {with_interval(auc)}",
        None if auc.lower is None else doubt[excludes(auc, CHANCE)],
        less_optimism(corrected),
        *(
            f"{gain} over '{shortened(row.model or '', 40)}' is {with_interval(row)}"
            for row in (differences if len(differences) <= 2 else [])
        ),
    )


def _in_subgroups(findings: Findings) -> str:
    rows = [row for row in findings.statistics if row.group != EVERYONE and not is_no_evidence(row)]
    ratios = [row for row in rows if row.statistic == "observed_expected" and row.lower is not None]
    areas = [row.estimate for row in rows if row.statistic == "auc" and row.estimate is not None]
    missing = sum(excludes(row, 1) != 0 for row in ratios)
    level = f"Of {len(ratios)} assessed, {missing} {'has' if missing == 1 else 'have'} an interval of O/E"
    least, most = (number(end(areas, default=None), "index") for end in (min, max))
    spread = f"is {least} in each" if least == most else f"ranges from {least} to {most}"
    return sentences(
        f"{level} that excludes 1" if ratios else None, f"The AUC {spread}" if len(areas) > 1 else None
    )


def _discrimination(findings: Findings) -> str:
    used = estimated(findings)
    auc, resampled = used.get("auc"), used.get("auc_bootstrap")
    return sentences(
        "The AUC counts ties as a half" if auc or resampled else None,
        (
            "It is within cohorts: each case is compared only with the controls of the same cohort, because"
            " each cohort's intercept reflects its own share of cases"
            if (auc or resampled) and findings.ranks_within_cohorts
            else None
        ),
        (
            "Its variance is from placement values (DeLong et al. 1988)"
            if auc and auc.lower is not None and not findings.study.is_matched
            else None
        ),
        (
            f"Its bootstrap interval resamples {within_cells(findings)} ({resampled.method})"
            if resampled
            else None
        ),
        (
            "The ROC curve pools the cohorts, on the log-odds less the mean among each one's controls, so its"
            " area can differ from the AUC"
            if findings.curves.roc and findings.ranks_within_cohorts
            else None
        ),
        (
            "People are flagged when their risk is at or above a threshold"
            if used.keys() & AT_THRESHOLDS
            else None
        ),
        (
            "Net benefit follows Vickers and Elkin 2006"
            if findings.curves.decision or "net_benefit" in used
            else None
        ),
        *definitions(used, "discrimination", "thresholds", "differences"),
        "Differences between models are paired, person by person" if used.keys() & DIFFERENCES else None,
    )


def _optimism(findings: Findings) -> str:
    used = estimated(findings)
    corrected = next((used[key] for key in OPTIMISM_CORRECTED if key in used), None)
    if corrected is None:
        return ""
    drawn = design_of(findings).refitted_from or within_cells(findings)
    return sentences(
        f"The model was refitted to bootstrap samples drawn {drawn}",
        "Optimism is the mean gap between a refit's performance in its own sample and in the original one "
        "(Harrell et al. 1996)",
        corrected.method and f"Estimate and interval: {corrected.method}",
        "It does not cover choices made before the formula was written",
    )
