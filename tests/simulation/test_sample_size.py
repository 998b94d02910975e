"""`sample_size`, against the formulas of Riley et al. (2021), closed forms and simulated studies."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit
from scipy.stats import binom, norm

import ccreport as cc
from benchmarks.evidence import planning
from ccreport.cli import main

COHORT = {"design": cc.Cohort(), "auc": 0.75, "prevalence": 0.1}
MODEL = cc.RiskModel.from_coefficients({"(Intercept)": -2.0, "x": 1.0})
PEOPLE = pd.DataFrame({"x": norm.ppf((np.arange(2_000) + 0.5) / 2_000), "sex": ["F", "M", "M", "M"] * 500})
RISK = expit(PEOPLE["x"].to_numpy() - 2)


def test_a_cohort_needs_what_the_formulas_of_riley_et_al_say():
    found = planning.beside_riley(0.65, 0.02)
    for key in ("observed_expected", "calibration_slope", "auc"):
        assert found[key][0] == pytest.approx(found[key][1], rel=0.04), key


def test_a_model_and_its_population_give_the_closed_forms():
    widths = {"observed_expected": 0.1, "net_benefit": 0.01, "specificity": 0.02}
    found = cc.sample_size(MODEL, PEOPLE, design=cc.Cohort(), widths=widths, thresholds=0.2)
    flagged, spared = RISK >= 0.2, np.average(RISK < 0.2, weights=1 - RISK)
    benefit = np.mean(flagged * (RISK - (1 - RISK) / 4))
    variances = [
        np.mean(RISK * (1 - RISK)) / RISK.mean() ** 2,
        np.mean(flagged * (RISK + (1 - RISK) / 16)) - benefit**2,
        spared * (1 - spared) / (1 - RISK.mean()),
    ]
    people = np.multiply(variances, (2 * planning.Z / np.array(list(widths.values()))) ** 2)
    assert found["people"].tolist() == pytest.approx(people, rel=0.02)
    assert found["cases"].tolist() == pytest.approx(people * RISK.mean(), rel=0.02)


@pytest.mark.parametrize("name", planning.DESIGNS)
def test_simulated_studies_of_that_size_get_that_width(name):
    design, widths = planning.DESIGNS[name], {"calibration_slope": 0.3, "net_benefit": 0.02}
    for key, people in planning.planned(design, widths).items():
        assert planning.simulated(design, key, people, runs=60)[0] == pytest.approx(widths[key], rel=0.04)


def test_weights_count_as_repeated_rows():
    asked = {"design": cc.CaseControl(), "widths": {"auc": 0.1}}
    weights = 1 + 4 * (PEOPLE["x"].abs() > 1)
    weighted = cc.sample_size(MODEL, PEOPLE.assign(w=weights), weights="w", **asked)
    repeated = cc.sample_size(MODEL, PEOPLE.loc[PEOPLE.index.repeat(weights)], **asked)
    assert (
        weighted["people"][0] == repeated["people"][0] < cc.sample_size(MODEL, PEOPLE, **asked)["people"][0]
    )


def test_a_departure_leaves_the_stated_auc_and_prevalence():
    widths = {"auc": 0.02, "calibration_slope": 0.1, "calibration_in_the_large": 0.1}
    found = cc.sample_size(**COHORT, widths=widths, departure={"slope": 0.7, "shift": 0.3})
    assert found["expected"].tolist() == pytest.approx([0.75, 0.7, 0.3], abs=0.005)
    assert (found["cases"] / found["people"]).tolist() == pytest.approx([0.1] * 3, abs=1e-3)


def test_a_prevalence_moves_the_truth_and_not_the_model():
    design = cc.CaseControl(prevalence=0.05)
    found = cc.sample_size(MODEL, PEOPLE, design=design, case_share=0.2, widths={"observed_expected": 0.01})
    assert found["expected"][0] == pytest.approx(0.05 / RISK.mean(), rel=0.005)
    assert found["people"][0] == 5 * found["cases"][0]


def test_no_size_narrows_the_prevalences_own_interval(monkeypatch):
    monkeypatch.setattr("ccreport.simulation.precision.MOST_PEOPLE", 20_000)
    design = cc.CaseControl(prevalence=0.1, prevalence_interval=(0.08, 0.12))
    found = cc.sample_size(design=design, auc=0.75, widths={"observed_expected": 0.2, "auc": 0.1})
    assert found["people"].isna().tolist() == [True, False]
    assert "prevalence's own interval" in found["note"][0]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"design": None}, "drawn"),
        ({"design": cc.Matched("set")}, "not found for .*matched"),
        ({"design": cc.Cohort(clusters="site")}, "clustered by site"),
        ({"design": cc.Weighted("w")}, "not found for"),
        ({"design": cc.CaseControl(prevalence=0.2)}, "Give it once"),
        ({"prevalence": None}, "prevalence"),
        ({"auc": 75}, "AUC must lie"),
        ({"model": MODEL}, "'model' cannot be used with `auc`"),
        ({"case_share": 0.5}, "Leave the case share out"),
        ({"widths": {"aucc": 0.1}}, "auc"),
        ({"widths": {"auc": 10}}, "between 0 and 1"),
        ({"widths": {"sensitivity": 0.1}}, "thresholds"),
        ({"thresholds": 0.1}, "Leave the thresholds out"),
        ({"runs": 10}, "without a plan"),
        ({"plan": "plan.toml"}, "cannot be used with a plan"),
    ],
)
def test_what_cannot_be_honoured_is_refused(change, words):
    with pytest.raises(cc.InputError, match=words):
        cc.sample_size(**{**COHORT, "widths": {"auc": 0.1}, **change})


def test_the_command_gives_pythons_table(tmp_path):
    words = "sample-size --cohort --auc 0.75 --prevalence 10% --width auc=0.1 --width sensitivity=0.2"
    done = CliRunner().invoke(main, [*words.split(), "--threshold", "0.1,0.2", "-o", f"{tmp_path}/n.csv"])
    ours = cc.sample_size(**COHORT, widths={"auc": 0.1, "sensitivity": 0.2}, thresholds=[0.1, 0.2])
    assert f"needs {ours['people'].max():,} people" in done.output
    assert pd.read_csv(tmp_path / "n.csv")["people"].tolist() == ours["people"].tolist()


def plan_with(folder, criteria, design='design = "cohort"', model=MODEL, more=""):
    model.save(folder / "model.json")
    (path := folder / "plan.toml").write_text(
        f'format = 2\nmodel.file = "model.json"\ncriteria = [{criteria}]\n{more}\n'
        f'[validation]\nfile = "absent.csv"\noutcome = "case"\n{design}\n'
    )
    return path


def test_the_chance_of_a_criterion_is_the_binomial_one(tmp_path):
    criteria = '{statistic = "cases", at_least = 47}, {statistic = "cases", group = "sex=F", at_least = 10}'
    plan = plan_with(tmp_path, criteria, more='analysis.by = "sex"')
    found = cc.sample_size(population=PEOPLE, plan=plan, people=300, runs=150)
    women, men = (np.mean(RISK * (PEOPLE["sex"] == sex)) for sex in "FM")
    of_women = np.arange(10, 301)
    both = binom.pmf(of_women, 300, women) @ binom.sf(46 - of_women, 300 - of_women, men / (1 - women))
    expected = [binom.sf(46, 300, women + men), binom.sf(9, 300, women), both]
    assert found["chance"].tolist() == pytest.approx(expected, abs=3 * 0.5 / 150**0.5)
    assert found["chance"][2] < found["chance"][:2].min()


def test_a_criterion_that_holds_by_construction_is_never_met(tmp_path):
    model = MODEL.calibrate(prevalence=0.1, population=PEOPLE)
    the_same_risks = cc.RiskModel.from_coefficients({"(Intercept)": model.population_intercept, "x": 1.0})

    def chance(of):
        criterion = '{statistic = "observed_expected", at_least = 0.99, at_most = 1.01}'
        plan = plan_with(tmp_path, criterion, 'design = "case_control"\nprevalence = 0.1', of)
        return cc.sample_size(population=PEOPLE, plan=plan, people=20_000, runs=10)["chance"][0]

    assert chance(model) == 0 < chance(the_same_risks)


def test_the_command_finds_a_plans_size_from_an_auc(tmp_path):
    criteria = (
        '{statistic = "auc", of = "lower", at_least = 0.6},'
        '{statistic = "hosmer_lemeshow", of = "p_value", at_least = 1e-4}'
    )
    plan = plan_with(tmp_path, criteria, more='analysis.statistics = ["auc", "hosmer_lemeshow"]')
    words = ["sample-size", "--plan", str(plan), "--auc", "0.85", "--prevalence", "0.2", "--runs", "10"]
    assert "every criterion: at most 250." in CliRunner().invoke(main, words).output
