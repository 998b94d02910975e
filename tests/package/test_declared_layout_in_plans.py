import subprocess

import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main


@pytest.mark.r
@pytest.mark.parametrize("above", ["", "case:age\n0:1\n"])
def test_separator_and_skip_go_from_init_through_the_plan_to_r(kit, tmp_path, undrawn, above):
    people, data, plan = kit.draw(3), tmp_path / "d.txt", tmp_path / "plan.toml"
    data.write_text(above + people.to_csv(index=False, sep=":"))
    skip = str(above.count("\n"))
    words = ["init", str(data), "--formula", "case ~ age", "--cohort", "-o", str(plan)]
    ran = CliRunner().invoke(main, [*words, "--separator", ":", "--skip", skip])
    assert ran.exit_code == 0, ran.output
    assert f"skip = {skip}" in plan.read_text()
    cc.run(plan, tmp_path / "out", r_check=False)
    script = ["Rscript", tmp_path / "out" / "recompute.r", data]
    recomputed = subprocess.run(script, capture_output=True, text=True, check=False)
    assert (recomputed.returncode, recomputed.stderr) == (0, ""), recomputed.stdout
