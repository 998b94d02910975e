"""The cross-check: R recomputes a validation from its raw inputs, and the two sides are compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from ccreport.data import memory
from ccreport.errors import InputError
from ccreport.r import session
from ccreport.r.check import comparing
from ccreport.r.check.agreement import Ledger
from ccreport.r.check.inputs import Key, Message, Scope, arguments_for, key_of, requests_for
from ccreport.r.check.omissions import decisions, omissions
from ccreport.r.check.second_opinion import second_opinion
from ccreport.r.installation import OUTSIDE_AUTHORITIES, availability
from ccreport.result import EVERYONE, CrossCheck, Findings
from ccreport.validation import Analysis

RISK_GROUPS = "risk_groups"


@dataclass(frozen=True)
class Recomputation:
    scope: Scope
    statistics: dict[Key, Message]
    of_fit: Message


def run(analysis: Analysis, findings: Findings) -> CrossCheck:
    try:
        analysis.study.require_room_to_validate(memory.MORE_IN_R)
    except InputError as error:
        return CrossCheck(status="not_run", reason=str(error))
    r = availability()
    if not r.usable:
        return _without_r(analysis, findings, r.reason)
    try:
        recomputed = recompute(analysis, findings)
    except session.RError as error:
        return _without_r(analysis, findings, f"R could not finish: {error}")
    ledger, unchecked = compare(findings, recomputed)
    errors = list(dict.fromkeys(_errors(recomputed)))
    if errors and ledger.agrees:
        return _without_r(analysis, findings, f"R could not finish: {errors[0]}")
    authorities = {comparison.authority for _, comparison in ledger.entries}
    return CrossCheck(
        status="agreed" if ledger.agrees else "disagreed",
        comparisons=ledger.table(),
        not_checked=[
            *(f"R could not compute {error}" for error in errors),
            *unchecked,
            decisions(analysis, recomputed.scope),
        ],
        versions=r.versions
        | {
            name: session.call("installed_version", package=name)[0]
            for name in OUTSIDE_AUTHORITIES
            if name in authorities
        },
    )


def recompute(analysis: Analysis, findings: Findings) -> Recomputation:
    """R's value of each statistic in the findings."""
    scope = Scope.of(analysis)
    keys = [
        key_of(row) for row in findings.statistics if row.estimate is not None and scope.covers(analysis, row)
    ]
    if findings.curves.groups:
        keys.append((EVERYONE, None, RISK_GROUPS, None))
    groups = requests_for(analysis, keys)
    wanted = [list(group.values()) for group in groups]
    found = session.call("recompute", **arguments_for(analysis, scope), wanted=wanted)
    answers = {
        key: answer
        for group, answered in zip(groups, found.pop("statistics"), strict=True)
        for key, answer in zip(group, answered, strict=True)
    }
    return Recomputation(scope, answers, found)


def compare(findings: Findings, recomputed: Recomputation) -> tuple[Ledger, list[str]]:
    """Every comparison, and what was not checked."""
    ledger, fit, answers = Ledger(), recomputed.of_fit, recomputed.statistics
    if fit:
        fits = {fit["fitted_by"][0]: fit["coefficients"], "survey": fit["survey_coefficients"]}
        for authority, rows in fits.items():
            if isinstance(rows, list):
                comparing.compare_coefficients(
                    ledger, findings.coefficients, [*map(comparing.numbers_in, rows)], authority
                )
    lacking = [
        (row, part)
        for row in findings.statistics
        for part in comparing.compare_statistic(ledger, row, answers.get(key_of(row), {}))
    ]
    if regions := answers.get((EVERYONE, None, "tail_max", None), {}).get("regions"):
        comparing.compare_regions(
            ledger, [each for each in findings.curves.regions if each.test == "tail_max"], regions
        )
    if groups := answers.get((EVERYONE, None, RISK_GROUPS, None), {}).get("groups"):
        comparing.compare_groups(ledger, findings.curves.groups, groups)
    return ledger, [*_unchecked_effects(findings, fit), *omissions(findings, recomputed.scope, lacking)]


def _unchecked_effects(findings: Findings, fit: Message) -> list[str]:
    terms = [
        row.term
        for row, answer in zip(findings.coefficients, fit.get("coefficients", []), strict=False)
        if row.p_value is not None and not {"p_value", "lower", "upper"} <= answer.keys()
    ]
    opening = "Profile limits and tests that reach the boundary of the additive family, for"
    return [f"{opening}: {'; '.join(terms)}"] if terms else []


def _errors(recomputed: Recomputation) -> Iterator[str]:
    answers: list[tuple[str, Any]] = [(key[2], answer) for key, answer in recomputed.statistics.items()]
    for name, answer in [*answers, ("coefficients", recomputed.of_fit.get("survey_coefficients"))]:
        if isinstance(answer, dict) and "error" in answer:
            yield f"{name}: {' '.join(answer['error'][0].split())}"


def _without_r(analysis: Analysis, findings: Findings, reason: str | None) -> CrossCheck:
    ledger = second_opinion(analysis, findings)
    return CrossCheck(
        status="not_run" if ledger.agrees else "disagreed",
        reason=reason,
        comparisons=ledger.table(),
        versions={"statsmodels": version("statsmodels")} if ledger.entries else {},
    )
