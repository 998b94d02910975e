import re
import tomllib

import pandas as pd
import pytest

import ccreport as cc


@pytest.fixture
def data(kit, tmp_path, monkeypatch, undrawn):
    monkeypatch.chdir(tmp_path)
    kit.draw(1).drop(columns="old").assign(visit=pd.date_range("2020-01-02", periods=400)).to_csv(
        "my data.csv", index=False
    )
    return "my data.csv"


def plan_in(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def test_the_plan_suggests_a_formula_but_cannot_run_without_a_design(command, data, tmp_path):
    assert "how the sample was drawn" in command("init", data).output
    assert plan_in(tmp_path / "plan.toml")["model"] == {"formula": "case ~ age + smoker + site + w"}
    assert "PATIENT" not in (tmp_path / "plan.toml").read_text()
    ran = command("run", "plan.toml", "-o", "out")
    assert ran.exit_code == 2
    assert "needs 'design'" in ran.output


@pytest.mark.parametrize(
    ("flags", "design"),
    [
        ("--cohort", cc.Cohort()),
        (
            "--prevalence 3% --prevalence-interval 0.02,0.04",
            cc.CaseControl(prevalence=0.03, prevalence_interval=(0.02, 0.04)),
        ),
        ("--weights w --strata site", cc.Weighted("w", strata="site")),
        (
            "--strata site --case-fraction 1 --control-fraction north=0.1,south=0.2",
            cc.CaseControl(strata="site", case_fraction=1, control_fraction={"north": 0.1, "south": 0.2}),
        ),
    ],
)
def test_with_a_design_it_runs_from_another_folder(command, data, tmp_path, flags, design):
    command("init", data, "-o", "plans/p.toml", *flags.split())
    formula = plan_in(tmp_path / "plans" / "p.toml")["model"]["formula"]
    assert formula.endswith("+ w") != isinstance(design, cc.Weighted)
    result = cc.run("plans/p.toml", "out", r_check=False)
    assert result.statistics == cc.validate(cc.fit(formula, data, design=design)).statistics


def test_the_commented_examples_are_valid(command, data, tmp_path):
    command("init", data, "--cohort")
    text = (tmp_path / "plan.toml").read_text()
    text = re.sub(r"^# (?=\[|\w+ = )(?!logo|templates|centres)", "", text, flags=re.MULTILINE)
    for example, own in {
        "new_data.csv": data,
        '"sex"': '"site"',
        'risk = "current_risk"': 'formula = "case ~ age"',
    }.items():
        text = text.replace(example, own)
    (tmp_path / "plan.toml").write_text(text)
    assert len(cc.run("plan.toml", "out", r_check=False).criteria) == 3


def test_a_saved_model_or_a_column_of_risks_is_validated_on_the_data(command, made, data, tmp_path):
    source = made.data / "second.csv"
    command("init", source, "--cohort", "--model", made.folder / "model.json", "-o", "model.toml")
    assert cc.run("model.toml", "out", r_check=False)["auc"] == made.result["auc"]
    command("init", source, "--cohort", "--risk", "old", "--outcome", "case", "-o", "risk.toml")
    assert cc.run("risk.toml", "out", r_check=False).model.source == "risk_column"
    command("init", source, "--cohort", "--score", "age", "--outcome", "case", "-o", "score.toml")
    alone = cc.validate("age", source, outcome="case", design=cc.Cohort(), risk_scale="score")
    assert cc.run("score.toml", "scored", r_check=False)["auc"] == alone["auc"]


def test_no_suggestion_takes_clusters_imputations_or_times_for_predictors(command, kit, tmp_path):
    data, people = tmp_path / "d.csv", kit.draw(1)[["case", "age", "site"]]
    pd.concat(people.assign(copy=number) for number in (1, 2, 3)).to_csv(data, index=False)
    command(
        "init", data, "--cohort", "--clusters", "site", "--imputations", "copy", "-o", tmp_path / "a.toml"
    )
    assert plan_in(tmp_path / "a.toml")["model"] == {"formula": "case ~ age"}
    assert "Surv(" in command("init", data, "--cohort", "--horizon", "5", "-o", tmp_path / "b.toml").output
    assert plan_in(tmp_path / "b.toml")["model"] == {}


def test_an_unclear_outcome_is_not_guessed_and_names_stay_text(command, tmp_path):
    (tmp_path / "d.csv").write_text('a,"b\n[report]$x",c\n0,1,1.5\n1,0,2.5\n1,1,9\n')
    ran = command("init", tmp_path / "d.csv", "-o", tmp_path / "p.toml")
    assert "Give the formula" in ran.output
    assert plan_in(tmp_path / "p.toml")["model"] == {}


def test_a_column_that_cannot_be_used_is_left_out_aloud(command, data):
    assert "It leaves out 'visit', which cannot be used" in command("init", data).output


def test_another_column_is_not_taken_for_a_damaged_outcome(command, tmp_path):
    (tmp_path / "d.csv").write_text("case,smoker,age\n0,1,1.5\n1,0,2.5\n7,1,9\n")
    assert "Give the formula" in command("init", tmp_path / "d.csv", "-o", tmp_path / "p.toml").output


def test_an_existing_plan_is_kept(command, data, tmp_path):
    (tmp_path / "plan.toml").write_text("mine")
    assert command("init", data).exit_code == 2
    assert (tmp_path / "plan.toml").read_text() == "mine"


def test_a_plan_keeps_the_declaration_that_groups_are_not_matched_sets(command, data, tmp_path):
    command("init", data, "--case-control", "--no-matched-sets")
    assert plan_in(tmp_path / "plan.toml")["development"]["matched_sets"] is False
