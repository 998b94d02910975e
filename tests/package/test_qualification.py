import dataclasses
import json

import pytest
from pypdf import PdfReader

import ccreport as cc
from ccreport.api.result import Result
from ccreport.package import qualification
from ccreport.package.qualification import CHECKS, known_answers, run_check
from ccreport.stats.catalogue import CATALOGUE


def only(monkeypatch, *keys):
    monkeypatch.setattr(qualification, "CHECKS", [check for check in CHECKS if check.key in keys])


def test_every_check_passes_and_every_statistic_is_reached(command, tmp_path, monkeypatch):
    # Being computed is not enough, since most are by default. A check must read the statistic.
    read, get = set(), Result.get

    def watched(result, statistic, **options):
        read.add(statistic)
        return get(result, statistic, **options)

    monkeypatch.setattr(Result, "get", watched)
    ran = command("qualify", "-o", tmp_path / "record")
    assert ran.exit_code == 0, ran.output
    assert read == set(CATALOGUE)
    record = json.loads((tmp_path / "record" / "qualification.json").read_text())
    assert sorted(check["check"] for check in record["checks"]) == sorted(known_answers().answers)
    pages = PdfReader(tmp_path / "record" / "qualification.pdf").pages
    text = "".join("".join(page.extract_text() for page in pages).split())
    assert all(check.key in text for check in CHECKS)
    assert "svyglm" in text


def test_an_error_planted_in_one_statistic_fails_its_checks_alone(command, tmp_path, monkeypatch):
    only(monkeypatch, "auc", "cohort_measures", "logistic")
    brier = CATALOGUE["brier"]

    def slightly_wrong(*arguments):
        found = brier.compute(*arguments)
        return dataclasses.replace(found, value=found.value * 1.00001)

    monkeypatch.setitem(CATALOGUE, "brier", dataclasses.replace(brier, compute=slightly_wrong))
    ran = command("qualify", "-o", tmp_path / "report.html")
    assert ran.exit_code == 1
    assert [line[:4] for line in ran.output.splitlines()[:3]] == ["pass", "pass", "FAIL"]
    assert "NOT QUALIFIED: 1 of 3" in (tmp_path / "report.html").read_text()


def test_a_correction_in_the_wrong_direction_fails(monkeypatch):
    only(monkeypatch, "fractions", "logistic")
    resolve = cc.CaseControl.resolve

    def reversed_offsets(*arguments):
        sampling = resolve(*arguments)
        return dataclasses.replace(sampling, offset=-sampling.offset)

    monkeypatch.setattr(cc.CaseControl, "resolve", reversed_offsets)
    found = cc.qualify()
    assert found.checks[1].error is None
    assert [(check.check, check.passed) for check in found.checks] == [
        ("logistic", True),
        ("fractions", False),
    ]


@pytest.mark.parametrize(
    "compute",
    [
        lambda: 1 / 0,
        lambda: {},
        lambda: {"risk at sampled odds of 4": None},
        lambda: {"risk at sampled odds of 4": []},
        lambda: {"risk at sampled odds of 4": 0.5, "a value with no known answer": 1},
    ],
)
def test_a_check_that_breaks_or_computes_nothing_fails(compute):
    answers = known_answers().answers["worked_correction"]
    assert not run_check(dataclasses.replace(CHECKS[0], compute=compute), answers).passed
