"""Published Cox models. The authority is the formula itself, written out."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli.defining import define

EFFECTS = {"age": 0.04, "smoker": 0.6}
BASELINE = {"baseline_survival": 0.8, "mean_score": 2.2, "horizon": 10}
FOLLOWED = {"outcome": "Surv(years, status)", "case_value": 1, "design": cc.Cohort()}
MODEL = cc.RiskModel.from_coefficients(EFFECTS, **BASELINE)


@pytest.fixture(scope="module")
def people():
    """The model's own hazard, a competing one, and censoring."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"age": generator.uniform(30, 80, 1500), "smoker": generator.integers(0, 2, 1500)})
    relative = np.exp(0.04 * frame.age + 0.6 * frame.smoker - 2.2)
    rates = np.column_stack([0 * relative + 0.05, -np.log(0.8) / 10 * relative, 0 * relative + 0.03])
    times = generator.exponential(1 / rates)
    return frame.assign(years=times.min(axis=1), status=times.argmin(axis=1), risk=1 - 0.8**relative)


def test_the_command_and_python_give_the_formulas_risks(people, tmp_path):
    words = "--coefficient age=0.04 --coefficient smoker=0.6 --baseline-survival 80% --mean-score 2.2"
    CliRunner().invoke(define, [*words.split(), "--horizon", "10", "-o", str(tmp_path / "m.json")])
    ratios = cc.RiskModel.from_coefficients(np.exp(pd.Series(EFFECTS)), exponentiated=True, **BASELINE)
    for model in (MODEL, ratios, cc.load_model(tmp_path / "m.json")):
        np.testing.assert_allclose(model.predict(people)["risk"], people.risk, rtol=1e-12)
        assert model.coefficients["hazard_ratio"].tolist() == pytest.approx(np.exp([0.04, 0.6]))


def test_it_validates_as_its_risks_do_and_the_report_prints_its_equation(people, tmp_path):
    options = {"statistics": ["auc", "observed_expected", "calibration_slope"], **FOLLOWED}
    result, column = cc.validate(MODEL, people, **options), cc.validate("risk", people, horizon=10, **options)
    assert [row.estimate for row in result.statistics] == pytest.approx(
        [r.estimate for r in column.statistics]
    )
    assert any("competing events" in note and "Cox" in note for note in result.notes)
    result.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "0.8 ^ exp(score \N{MINUS SIGN} 2.2" in page
    assert "Hazard ratio" in page
    assert "Odds ratio" not in page


@pytest.mark.r
def test_recalibration_is_of_the_log_odds_and_r_agrees(people):
    updated = MODEL.recalibrate(people, slope=True, **FOLLOWED)
    column = cc.RiskModel.from_risks("risk").recalibrate(people, slope=True, horizon=10, **FOLLOWED)
    pd.testing.assert_frame_equal(updated.predict(people), column.predict(people))
    result = cc.validate(
        updated, people, statistics=["brier", "auc_difference"], compare=MODEL, r_check=True, **FOLLOWED
    )
    assert result.cross_check.status == "agreed"


def test_calibration_moves_only_the_baseline(people):
    risks = MODEL.calibrate(prevalence=0.1, population=people).predict(people)["risk"]
    assert risks.mean() == pytest.approx(0.1)
    assert np.ptp(np.log1p(-risks) / np.log1p(-people.risk)) < 1e-12


@pytest.mark.parametrize(
    ("change", "words"),
    [
        *(({name: None}, "Give all three") for name in BASELINE),
        ({"baseline_survival": 93}, "above 0 and below 1"),
        ({"mean_score": float("nan")}, "finite"),
        ({"horizon": -1}, "above 0"),
        ({"coefficients": {"Intercept": -3, "age": 0.04}}, "no intercept"),
        ({"covariance": np.eye(2)}, "baseline's uncertainty"),
        ({"design": cc.CaseControl(prevalence=0.1)}, "takes no family, design"),
    ],
)
def test_an_incomplete_or_impossible_model_is_refused(change, words):
    with pytest.raises(cc.InputError, match=words):
        cc.RiskModel.from_coefficients(**{"coefficients": EFFECTS} | BASELINE | change)


def test_another_horizon_and_a_damaged_file_are_refused(people, tmp_path):
    with pytest.raises(cc.InputError, match="says nothing of a horizon of 5"):
        cc.validate(MODEL, people, horizon=5, **FOLLOWED)
    MODEL.save(path := tmp_path / "m.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"horizon": None}))
    with pytest.raises(cc.InputError, match="damaged"):
        cc.load_model(path)
