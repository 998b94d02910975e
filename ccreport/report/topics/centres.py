"""How the model varies between centres."""

from ccreport.errors import listed
from ccreport.formatting import counted, number
from ccreport.report.blocks import Paragraph
from ccreport.report.cells import computed
from ccreport.report.topics.phrases import brief
from ccreport.report.topics.subgroups import NAMES, assumption
from ccreport.report.wording import sentences
from ccreport.result import Centres, Findings
from ccreport.stats.catalogue import CATALOGUE


def answers(findings: Findings) -> list[Paragraph]:
    if (centres := findings.centres) is None:
        return []
    means, ranges = [], []
    for key, name in NAMES.items():
        unit = CATALOGUE[key].unit
        if row := computed(findings, f"{key}_pooled"):
            means.append(f"{name} {number(row.estimate, unit)}")
        if (row := computed(findings, f"{key}_new_centre")) and row.lower is not None:
            ranges.append(f"{name} {number(row.lower, unit)} to {number(row.upper, unit)}")
    how = ", each scored by the fit to the others" if centres.held_out else ""
    reasons = [row.note for row in findings.statistics if CATALOGUE[row.statistic].topic == "centres"]
    text = sentences(
        f"Pooled over {_how_many(centres)}{how}: {listed(means)}" if means else None,
        f"In a new centre, expect {listed(ranges)} (95% prediction intervals)" if ranges else None,
        centres.caution if ranges else None,
        None if assumption(findings.without_centres()) else assumption(findings),
        None if means or ranges else sentences("Not pooled", brief(next(filter(None, reasons), None))),
    )
    return [Paragraph(text, "Centres")]


def _how_many(centres: Centres) -> str:
    counts, everyone = sorted({each.pooled for each in centres.spreads}), len(centres.groups)
    some = "" if counts == [everyone] else f"{' to '.join(map(str, counts[:1] + counts[1:][-1:]))} of "
    return some + counted(everyone, "centre")


def methods(findings: Findings) -> list[Paragraph]:
    if (centres := findings.centres) is None:
        return []
    others = ", the log of O/E and the calibration slope were each"
    text = sentences(
        "Each centre was left out in turn, and scored by the model as fitted to the others. The knots and"
        " levels of its terms, and the weights of that fit, stayed those of the whole sample"
        if centres.held_out
        else None,
        f"The logit of the AUC{' was' if findings.model.is_score else others} pooled by a normal"
        " random-effects model, with the variance between centres estimated by restricted maximum likelihood",
        "The pooled value has the Hartung-Knapp interval, on one degree of freedom fewer than there are"
        " centres. The prediction interval adds the variance between centres, and has two fewer",
        "It is for the true value in a centre like these: an estimate there will vary by more",
    )
    return [Paragraph(text, "Centres")]
