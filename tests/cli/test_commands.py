import json
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main
from ccreport.data.formats.delimited import Delimited
from tests.studies import BY_SITE, FORMULA, FRACTIONS, genotyped, simulated

FIT = f"study.csv --formula '{FORMULA}'"
SAMPLED = "--case-fraction 0.7 --control-fraction 10%"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated().to_csv("study.csv", index=False)


def run(arguments, status=0):
    ran = CliRunner().invoke(main, shlex.split(arguments), catch_exceptions=False)
    assert ran.exit_code == status, ran.output
    return ran


def validated(arguments):
    run(f"validate {arguments} --no-r-check -o result.json")
    return cc.load_result("result.json")


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from ccreport.cli import main; main(['--help'], standalone_mode=False);"
        " print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pandas", "scipy", "matplotlib", "msgspec"} & set(loaded)


@pytest.mark.parametrize(
    ("flags", "design"),
    [
        ("--cohort", cc.Cohort()),
        (SAMPLED, FRACTIONS),
        ("--case-control", cc.CaseControl()),
        (
            "--prevalence 0.1 --prevalence-interval 0.08,0.12",
            cc.CaseControl(prevalence=0.1, prevalence_interval=(0.08, 0.12)),
        ),
        (
            (
                "--strata site --case-fraction 0.7 --control-fraction east=0.1,north=0.2 --control-fraction"
                " south=0.15"
            ),
            BY_SITE,
        ),
        (
            "--strata dose --prevalence 0=.1,1=.2,2=.3 --shares 0=5,1=4,2=1",
            cc.CaseControl(prevalence={0: 0.1, 1: 0.2, 2: 0.3}, shares={0: 5, 1: 4, 2: 1}, strata="dose"),
        ),
        ("--weights w --strata y --strata site", cc.Weighted("w", strata=["y", "site"])),
    ],
)
def test_the_command_gives_pythons_numbers(flags, design):
    found = validated(
        f"{FIT} {flags} --by site --thresholds 0.1,0.2 --compare-risk rival --bootstrap 20 --seed 3 --grid 10"
    )
    model = cc.fit(FORMULA, "study.csv", design=design)
    assert (
        found.statistics
        == cc.validate(
            model, by="site", thresholds=[0.1, 0.2], compare="rival", bootstrap=20, seed=3, grid=10
        ).statistics
    )


def test_fit_predict_validate_and_report():
    run(f"fit {FIT} {SAMPLED} -o model.json")
    Path("people.csv").write_text("id,x,dose,site,risk\n007,0.5,1,east,=1+1\n008,,1,north,a\n")
    assert "Without a risk: 1" in run("predict people.csv --model model.json -o risks.csv").output
    risks = pd.read_csv("risks.csv", dtype={"id": str})
    assert (risks["id"].tolist(), risks["note"][1]) == (["007", "008"], "missing x")
    assert not risks["input_risk"][0].startswith("=")
    assert risks["risk"][0] == pytest.approx(
        cc.load_model("model.json").predict("people.csv")["risk"][0], rel=1e-15
    )
    result = validated(f"{Path('study.csv').resolve()} --model {Path('model.json').resolve()} {SAMPLED}")
    assert result.provenance.inputs.keys() == {"study.csv", "model.json"}
    assert str(Path.cwd()) not in Path("result.json").read_text() + Path("model.json").read_text()
    run("report result.json -o report.pdf -o report.html -o table.csv --title Mine")
    assert Path("report.pdf").read_bytes().startswith(b"%PDF")
    assert "Mine" in Path("report.html").read_text()
    assert len(pd.read_csv("table.csv")) == len(result.statistics)


@pytest.mark.parametrize("subject", [f"--formula '{FORMULA}'", "--risk risk --outcome y --by site"])
def test_a_text_file_is_parsed_once(subject, monkeypatch):
    loads, real = [], Delimited.load
    monkeypatch.setattr(Delimited, "load", lambda *arguments: loads.append(1) or real(*arguments))
    validated(f"study.csv {subject} --weights w")
    assert len(loads) == 1


def test_a_published_model_is_defined_contrasted_calibrated_and_recalibrated():
    run("define --coefficient '(Intercept)=7.29' --coefficient age=-0.24 -o feeding.json")
    assert "Risk ratio: 0.85" in run("contrast age=24 age=16 --model feeding.json").output
    Path("terms.csv").write_text("term,estimate\n(Intercept),0\nx,0.9\nsitenorth,0.5\nsitesouth,0\n")
    run("define --coefficients terms.csv --levels site=east,north,south --case-control -o shape.json")
    run("calibrate --model shape.json --prevalence 0.1 --population study.csv --weights w -o level.json")
    assert validated("study.csv --model level.json --outcome y --weights w")[
        "mean_risk"
    ].estimate == pytest.approx(0.1)
    run("recalibrate study.csv --model level.json --outcome y --weights w --slope -o both.json")
    assert validated("study.csv --model both.json --outcome y --weights w")[
        "calibration_slope"
    ].estimate == pytest.approx(1)


def test_scenarios_and_genotypes_reach_the_result():
    result = validated(
        f"{FIT} --prevalence 0.1 --contrast site=north site=east --risk-curve x --prevalences 0.05,0.2"
        " --upper-risks 0.3"
    )
    assert [each.key for each in (*result.exhibits, *result.curves.charts)] == [
        "contrasts",
        "prevalences",
        "risk_curve_1",
    ]
    genotyped().to_csv("snps.csv", index=False)
    result = validated(
        "snps.csv --formula 'y ~ 1' --genotypes 'rs*' --case-control --family additive --cbrm-table"
    )
    assert [each.key for each in result.exhibits] == ["cbrm_table", "model_selection", "complete_cases"]


def test_simulate_writes_its_table():
    run(f"fit {FIT} {SAMPLED} -o model.json")
    ran = run(
        "simulate --model model.json --population study.csv --weights w --departure slope=0.5 -n 100,1000"
        " --runs 20 -o power.csv"
    )
    assert "People for 80%" in ran.output
    assert (
        pd.read_csv("power.csv").set_index(["statistic", "people"]).loc[("calibration_slope", 1000), "power"]
        == 1
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"fit {FIT}", "Say how the sample was drawn"),
        (f"fit {FIT} --cohort --prevalence 0.1", "different designs"),
        (f"fit {FIT} --cohort --strata site", "--strata cannot be used"),
        (f"fit {FIT} --prevalence 0,1", "takes a number"),
        (f"fit {FIT} --prevalense 0.1", "--prevalence"),
        (f"fit {FIT} --cohort --matched-sets site", "declare different designs"),
        ("fit study.csv --formula 'y ~ dos' --cohort", "Did you mean 'dose'"),
        ("fit study.csv --formula 'y ~ system(\"touch ran\")' --cohort", "system"),
        ("fit stdy.csv --formula 'y ~ x' --cohort", "Did you mean 'study.csv'"),
        ("validate study.csv --cohort", "Give one of --formula, --model, --risk"),
        (f"validate {FIT} --risk risk --cohort", "Give only one of"),
        ("validate study.csv --risk w --outcome y --cohort", "divide them by 100"),
        ("validate study.csv --risk risk --outcome y --cohort --firth", "--firth cannot be used"),
        (f"validate {FIT} --outcome y --cohort", "--outcome cannot be used"),
        (f"validate {FIT} --cohort -o report.docx", "picks its format"),
        (f"validate {FIT} --cohort -o study.csv", "is also an input"),
        (f"validate {FIT} --cohort --jobs 0", "number of jobs"),
        (f"validate {FIT} --cohort --logo study.csv -o report.pdf", "PNG or JPEG"),
        ("predict study.csv --model study.csv", "not a ccreport model file"),
        ("report absent.json -o report.pdf", "Cannot read"),
        ("init study.csv --weights absent", "'absent'"),
        ("init study.csv --cohort --counts absent", "'absent'"),
        (f"fit {FIT} --weights w --weights=x", "given more than once"),
        (
            f"fit {FIT} --prevalence .1 --prevalence-interval .05,.2 --prevalence-interval .05,.3",
            "given twice",
        ),
        ("simulate --departure slope=0.5", "without a model"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(arguments, message):
    before = Path("study.csv").read_bytes()
    assert message in run(arguments, status=2).stderr
    assert ([path.name for path in Path().iterdir()], Path("study.csv").read_bytes()) == (
        ["study.csv"],
        before,
    )


def test_a_failure_to_write_one_output_leaves_the_others_as_they_were():
    Path("result.json").write_text("earlier")
    Path("table.csv").mkdir()
    run(f"validate {FIT} --cohort --no-r-check -o result.json -o table.csv", status=2)
    assert Path("result.json").read_text() == "earlier"
    assert not list(Path().glob(".*"))


def test_a_failed_cross_check_exits_1_with_the_report_written():
    validated(f"{FIT} --cohort")
    stored = json.loads(Path("result.json").read_text())
    Path("result.json").write_text(json.dumps(stored | {"cross_check": {"status": "disagreed"}}))
    run("report result.json -o table.csv", status=1)
    assert Path("table.csv").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "calibrate --population coded.csv --prevalence 0.1 -o new.json",
        "recalibrate coded.csv --prevalence 0.1 -o new.json",
        "contrast site=north site=south --population coded.csv",
        "simulate --population coded.csv --departure slope=0.5 -n 300 --runs 2 --statistics tail_max",
    ],
)
def test_a_likely_code_for_missing_stops_a_command_until_it_is_declared(arguments):
    run("fit study.csv --formula 'y ~ x + site' --cohort -o model.json")
    people = simulated()
    people.loc[:4, "x"] = 999
    people.to_csv("coded.csv", index=False)
    assert "holds 999 apart from its other values" in run(f"{arguments} --model model.json", status=2).stderr
    run(f"{arguments} --model model.json --not-missing x=999")


def test_a_table_of_coefficients_takes_the_reading_options():
    Path("terms.csv").write_bytes("term;estimate\n(Intercept);-2,125\nâge;1,250\n".encode("cp1252"))
    run("define --coefficients terms.csv --encoding cp1252 --decimal , -o model.json")
    risk = cc.load_model("model.json").predict({"âge": [1.7]})["risk"].item()
    assert risk == pytest.approx(0.5)


def test_a_table_takes_no_paper_size():
    result = validated(f"{FIT} --cohort")
    assert "--paper cannot be used" in run("report result.json -o table.csv --paper a4", status=2).stderr
    with pytest.raises(cc.InputError, match="no title, paper or logo"):
        result.save("table.csv", paper="a4")


def test_users_text_cannot_steer_the_terminal():
    simulated().replace({"north": "no\x1b[2Jrth"}).to_csv("study.csv", index=False)
    for arguments in (f"fit {FIT} --cohort", f"validate {FIT} --cohort --by site --no-r-check"):
        assert "\x1b" not in CliRunner().invoke(main, shlex.split(arguments), color=True).output


def test_a_formula_to_compare_with_gets_the_same_cohorts():
    outcome, _, terms = FORMULA.partition(" ~ ")
    formula = f"{outcome} ~ {terms.split()[0]}"
    flags = f"--case-control --cohorts site --compare-formula '{formula}' --statistics auc_difference"
    result = validated(f"study.csv --formula '{formula}' {flags}")
    assert result["auc_difference"].estimate == 0


def test_small_groups_are_fitted_once_declared_not_to_be_matched_sets(fixtures):
    pd.read_csv(fixtures / "infert.csv").to_csv("infert.csv", index=False)
    command = "fit infert.csv --formula 'case ~ spontaneous + induced + factor(stratum)' --case-control"
    assert "--no-matched-sets" in run(command, status=2).output
    assert "25.3" in run(f"{command} --no-matched-sets").output
