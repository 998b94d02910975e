"""How well the model ranks people, overall and in subgroups."""

from ccreport.formatting import number, percent
from ccreport.report.blocks import Paragraph
from ccreport.report.cells import computed, excludes, first, threshold_cell
from ccreport.report.designs import design_of, others_of, within_cells
from ccreport.report.topics.phrases import definitions, estimated, less_optimism, not_assessed, with_interval
from ccreport.report.wording import sentences, shortened
from ccreport.result import Findings
from ccreport.stats.catalogue import AT_THRESHOLDS, CHANCE, DIFFERENCES, OPTIMISM_CORRECTED

_MOST_THRESHOLDS = 2


def answers(findings: Findings) -> list[Paragraph]:
    return [Paragraph(ranking(findings), "Ranking"), Paragraph(in_use(findings), "In use")]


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
    alone = " of the score alone" if findings.model.adjust else ""
    gain = "The uncorrected gain" if corrected else "The gain"
    control = others_of(findings).one + (" of the same cohort" if findings.ranks_within_cohorts else "")
    if findings.study.is_matched:
        control = "a control of the same matched set"
    return sentences(
        f"The AUC{alone}, the chance that a case ranks above {control}, is {with_interval(auc)}",
        None if auc.lower is None else doubt[excludes(auc, CHANCE)],
        less_optimism(corrected),
        *(
            f"{gain} over '{shortened(row.model or '', 40)}' is {with_interval(row)}"
            for row in (differences if len(differences) <= 2 else [])
        ),
    )


def in_use(findings: Findings) -> str:
    """What acting on the model would do, at the user's thresholds."""
    risks = [row.threshold for row in findings.find("sensitivity") if row.threshold is not None]
    shown = risks if len(risks) <= _MOST_THRESHOLDS else [min(risks), max(risks)]
    return sentences(*(_at_threshold(findings, risk) for risk in shown))


def _at_threshold(findings: Findings, risk: float) -> str | None:
    def value(key: str) -> float | None:
        return next((row.estimate for row in findings.find(key, threshold=risk)), None)

    if value("sensitivity") is None or value("share_flagged") is None:
        return None
    text = (
        f"At {threshold_cell(findings, risk).text}, it flags {percent(value('share_flagged'))} of people"
        f" and catches {percent(value('sensitivity'))} of cases"
    )
    curves, benefit = findings.curves.decision, value("net_benefit")
    everyone = dict(zip(curves[-1].x, curves[-1].y, strict=True)).get(risk) if curves else None
    if benefit is None or everyone is None:
        return text
    rival = f"{number(everyone, 'score')} for treating all" if everyone > 0 else "0 for treating none"
    return f"{text}; net benefit is {number(benefit, 'score')}, against {rival}"


def _discrimination(findings: Findings) -> str:
    used = estimated(findings)
    value = "score" if findings.model.is_score else "risk"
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
            f"People are flagged when their {value} is at or above a threshold"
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
