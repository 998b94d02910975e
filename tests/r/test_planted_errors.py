"""The cross-check can fail: an error in any number that it claims to cover is caught."""

import numpy as np
import pytest
from msgspec.structs import replace

import ccreport as cc
from ccreport import design, r
from ccreport.r import session
from ccreport.r.check import recomputation
from ccreport.r.check.inputs import Scope, arguments_for
from ccreport.stats import catalogue
from ccreport.stats.fit import directions

pytestmark = pytest.mark.r

FRACTIONS = cc.CaseControl(case_fraction=0.8, control_fraction=0.05)
RESAMPLED = {"auc_bootstrap", *catalogue.OPTIMISM_CORRECTED}


@pytest.fixture(scope="module")
def validation(people, unchecked):
    model = cc.fit("y ~ x + region", people(), design=FRACTIONS)
    analysis, findings = unchecked(model, by="sex", thresholds=0.05, risk_multiples=2, compare="risk")
    return analysis, findings, recomputation.recompute(analysis, findings)


@pytest.fixture(scope="module")
def of_a_score(people, unchecked):
    analysis, findings = unchecked(
        "known", people(rows=3_000), outcome="y", design=FRACTIONS, risk_scale="score", adjust="x"
    )
    return analysis, findings, recomputation.recompute(analysis, findings)


@pytest.fixture(scope="module")
def over_centres(people, unchecked):
    analysis, findings = unchecked("risk", people(), outcome="y", design=cc.Cohort(), centres="region")
    return analysis, findings, recomputation.recompute(analysis, findings)


def nudged(record, part):
    """Wrong in the fourth digit; or, for a simulated p-value, by more than simulation can explain."""
    value = getattr(record, part)
    simulated = part.startswith("p_") and getattr(record, "draws", None)
    return replace(record, **{part: (value + 0.1) % 1 if simulated else value + 1e-4 * max(abs(value), 0.1)})


def failures(findings, recomputed):
    return [
        each.quantity for each in recomputation.compare(findings, recomputed)[0].table() if not each.agrees
    ]


@pytest.mark.parametrize("key", [key for key in catalogue.CATALOGUE if key not in RESAMPLED])
def test_in_each_statistic(request, key):
    entry = catalogue.CATALOGUE[key]
    kind = (
        "of_a_score" if entry.of == "scores" else "over_centres" if "centres" in entry.needs else "validation"
    )
    _, findings, recomputed = request.getfixturevalue(kind)
    alone = replace(findings, statistics=[], curves=replace(findings.curves, regions=[]))
    rows = [row for row in findings.statistics if row.statistic == key and row.estimate is not None]
    assert rows
    for row in rows:
        assert not failures(replace(alone, statistics=[row]), recomputed)
        parts = ["estimate", "std_error", "df", "p_asymptotic", *["lower", "upper"] * bool(row.std_error)]
        parts += ["p_value"] * (row.group == "all" or not row.draws)
        if key == "liability_r2":  # The check lists its interval as not recomputed.
            parts = ["estimate"]
        for part in (part for part in parts if getattr(row, part) is not None):
            caught = failures(replace(alone, statistics=[nudged(row, part)]), recomputed)
            assert caught, (row, part)
            assert all(quantity.startswith(catalogue.CATALOGUE[key].label) for quantity in caught)


@pytest.mark.parametrize(
    "part", ["estimate", "std_error", "p_value", "lower", "odds_ratio", "odds_ratio_upper"]
)
def test_in_a_coefficient(validation, part):
    _, findings, recomputed = validation
    *others, last = findings.coefficients
    (caught,) = failures(replace(findings, coefficients=[*others, nudged(last, part)]), recomputed)
    assert last.term in caught


@pytest.mark.parametrize(
    ("table", "part"), [("regions", "z"), ("groups", "observed"), ("groups", "expected")]
)
def test_in_a_table(validation, table, part):
    _, findings, recomputed = validation
    first, *others = getattr(findings.curves, table)
    curves = replace(findings.curves, **{table: [nudged(first, part), *others]})
    assert len(failures(replace(findings, curves=curves), recomputed)) == 1


def test_a_number_that_is_not_one_disagrees(validation):
    _, findings, recomputed = validation
    (auc,) = findings.find("auc")
    assert "AUC" in failures(replace(findings, statistics=[replace(auc, estimate=np.nan)]), recomputed)


def test_in_the_code_that_adjusts_fractions_for_dropped_rows(people, monkeypatch):
    resolve = design.CaseControl.resolve

    def forgetful(self, frame, outcome, keep):
        return resolve(self, frame, np.where(keep, outcome, np.nan), keep)

    monkeypatch.setattr(design.CaseControl, "resolve", forgetful)
    model = cc.fit("y ~ x", people(), design=FRACTIONS)
    found = cc.validate(model, statistics="population_intercept", r_check=True).cross_check
    assert found.status == "disagreed"
    assert found.comparisons[0].quantity == "Population intercept"


def test_in_the_code_of_a_test(people, monkeypatch):
    monkeypatch.setattr(directions, "squared_residuals", lambda null: np.tanh(-null.log_odds / 2))
    model = cc.fit("y ~ x", people(), design=FRACTIONS)
    assert cc.validate(model, statistics="tail_max", r_check=True).cross_check.status == "disagreed"


def test_r_is_not_given_the_coefficients_that_it_checks(validation):
    analysis, _, _ = validation
    assert arguments_for(analysis, Scope.of(analysis))["model"]["saved"] is None


def test_an_error_in_r_is_never_agreement(validation, monkeypatch):
    analysis, findings, _ = validation
    call = session.call

    def with_a_bad_formula(function, **arguments):
        arguments["model"]["right_side"] = "no_such_column"
        return call(function, **arguments)

    monkeypatch.setattr(session, "call", with_a_bad_formula)
    found = r.cross_check(analysis, findings)
    assert found.status == "not_run"
    assert "no_such_column" in found.reason


def test_an_error_in_one_statistic_neither_passes_nor_hides_a_disagreement(validation, monkeypatch):
    analysis, findings, recomputed = validation
    answers = recomputed.statistics | {("all", None, "brier", None): {"error": ["singular"]}}
    monkeypatch.setattr(
        recomputation, "recompute", lambda *_: recomputation.Recomputation(recomputed.scope, answers, {})
    )
    found = r.cross_check(analysis, findings)
    assert (found.status, found.reason) == ("not_run", "R could not finish: brier: singular")
    wrong = replace(findings, statistics=[nudged(findings.find("auc")[0], "estimate")])
    assert r.cross_check(analysis, wrong).status == "disagreed"


@pytest.mark.parametrize("what", ["design", "outcome", "family", "baseline"])
def test_a_kind_that_r_lacks_is_never_agreement(validation, monkeypatch, what):
    analysis, findings, _ = validation
    arguments = arguments_for(analysis, Scope.of(analysis))
    study = arguments["study"]
    holder = {"design": study["design"], "outcome": study}.get(what, arguments["model"])
    holder["kind" if what == "design" else what] = "novel"
    monkeypatch.setattr(recomputation, "arguments_for", lambda *_: arguments)
    found = r.cross_check(analysis, findings)
    assert found.status == "not_run"
    assert f"does not recompute the {what} 'novel'" in found.reason


def test_a_number_that_r_lacks_is_listed(validation):
    _, findings, recomputed = validation
    (auc,) = findings.find("auc")
    listed = recomputation.compare(replace(findings, statistics=[replace(auc, p_value=0.5)]), recomputed)[1]
    assert "The p-value of: AUC" in listed


def test_the_decisions_that_r_takes_from_python_are_listed(people):
    model = cc.fit("y ~ x", people(), design=FRACTIONS)
    own = cc.validate(model, statistics="auc", r_check=True)
    other = cc.validate(model, people().head(500), design=FRACTIONS, statistics="auc", r_check=True)
    assert "these are the data that the model was fitted to" in own.cross_check.not_checked[-1]
    assert "these are not the data" in other.cross_check.not_checked[-1]


def test_a_saved_model_is_refitted_only_under_its_own_design(people, unchecked, tmp_path):
    """The last design gives the same coefficients as the first, and another variance."""
    own = cc.CaseControl(prevalence=0.05)
    cc.fit("y ~ x", people(), design=own).save(tmp_path / "m.json")
    model = cc.load_model(tmp_path / "m.json")
    designs = [own, FRACTIONS, cc.CaseControl(prevalence=0.05, prevalence_interval=(0.04, 0.06))]
    scopes = [Scope.of(unchecked(model, people(), design=each, statistics="auc")[0]) for each in designs]
    assert [scope.development is not None for scope in scopes] == [True, False, False]
