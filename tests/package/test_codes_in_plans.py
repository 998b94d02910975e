"""The authority is R: the script exits with 0 only if its numbers are the package's."""

import subprocess

import pytest

import ccreport as cc
from tests.studies import FIXTURES

pytestmark = [pytest.mark.r, pytest.mark.usefixtures("undrawn")]


def assert_recomputed(plan, *data):
    cc.run(plan, plan.parent / "out", r_check=False)
    for file in data:
        script = ["Rscript", plan.parent / "out" / "recompute.r", "--trust-rds", file]
        ran = subprocess.run(script, capture_output=True, text=True, check=False)
        assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout


def test_a_plan_keeps_the_answer(kit, command, tmp_path):
    people, data, plan = kit.draw(3), tmp_path / "d.csv", tmp_path / "plan.toml"
    people.loc[:5, "age"] = 999
    people.to_csv(data, index=False)
    command("init", data, "--formula", "case ~ age", "--cohort", "--not-missing", "age=999", "-o", plan)
    assert_recomputed(plan, data)


@pytest.mark.parametrize("drinks", ["as.numeric(drinks)", "drinks"])
def test_the_r_script_reads_labels_and_a_models_own_codes(drinks, command, tmp_path):
    data, plan, model = tmp_path / "d.rds", tmp_path / "plan.toml", tmp_path / "m.json"
    data.write_bytes((FIXTURES / "formats" / "coded.rds").read_bytes())
    table = cc.read(data, missing="drinks=9")
    cc.fit(f"status ~ age + smoker + {drinks}", table, design=cc.Cohort()).save(model)
    command("init", data, "--model", model, "--cohort", "-o", plan)
    table.verbatim().to_csv(tmp_path / "labels.csv", index=False)
    assert_recomputed(plan, data, tmp_path / "labels.csv")
