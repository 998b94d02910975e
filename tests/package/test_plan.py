import inspect

import pytest

import ccreport as cc
from ccreport.package.plan import KEYS
from ccreport.package.plan_file import plan_bytes, read_plan


def test_a_plan_has_a_key_for_every_argument_of_read_fit_validate_and_the_designs():
    keys = {key for table in KEYS.values() for key in table}
    for function in (cc.read, cc.fit, cc.validate, cc.CaseControl, cc.Weighted, cc.Grid):
        assert set(inspect.signature(function).parameters) - {"data"} <= keys, function


def test_a_plan_gives_what_the_same_calls_give(made, kit):
    design = cc.CaseControl(case_fraction=0.8, control_fraction=0.1)
    model = cc.fit("case ~ age + smoker", made.data / "first.csv", design=design)
    settings = {"by": "site", "thresholds": 0.3, "seed": 7, "compare": {"Old score": "old"}}
    direct = cc.validate(model, made.data / "second.csv", design=cc.Cohort(), **settings)
    assert made.result.statistics == direct.statistics
    assert made.result.coefficients == direct.coefficients


def test_the_rarer_options_reach_the_analysis(run_plan, tmp_path):
    result = run_plan(
        """format = 1
        [development]
        file = "data/first.csv"
        missing = { w = [3] }
        design = "case_control"
        strata = "site"
        prevalence = { north = 0.05, south = 0.1 }
        prevalence_interval = { north = [0.04, 0.06], south = [0.08, 0.12] }
        shares = { north = 2, south = 1 }
        [model]
        formula = "case ~ age + smoker + w"
        firth = true
        [analysis]
        contrasts = [[{ smoker = "yes" }, { smoker = "no" }]]
        grid = { upper_shares = [0.05], lower_risks = 0.03 }
        primary_test = "stukel"
        draws = 99
        bootstrap = 20
        """
    )
    design = cc.CaseControl(
        strata="site",
        prevalence={"north": 0.05, "south": 0.1},
        prevalence_interval={"north": (0.04, 0.06), "south": (0.08, 0.12)},
        shares={"north": 2, "south": 1},
    )
    table = cc.read(tmp_path / "data" / "first.csv", missing="w=3")
    direct = cc.validate(
        cc.fit("case ~ age + smoker + w", table, design=design, firth=True),
        contrasts=[({"smoker": "yes"}, {"smoker": "no"})],
        grid=cc.Grid(upper_shares=[0.05], lower_risks=[0.03]),
        primary_test="stukel",
        draws=99,
        bootstrap=20,
    )
    assert (result.statistics, result.exhibits) == (direct.statistics, direct.exhibits)
    copied = read_plan(tmp_path / "out" / "plan.toml")
    assert copied.analysis == read_plan(tmp_path / "plan.toml").analysis
    assert cc.verify(tmp_path / "out", tmp_path / "data").passed


def test_risks_on_the_sample_scale_are_corrected(run_plan, tmp_path):
    result = run_plan(
        'format = 1\n[validation]\nfile = "data/first.csv"\noutcome = "case"\ndesign = "case_control"\n'
        'prevalence = 0.02\n[model]\nrisk = "old"\nrisk_scale = "sample"'
    )
    design = cc.CaseControl(prevalence=0.02)
    direct = cc.validate(
        "old", tmp_path / "data/first.csv", outcome="case", design=design, risk_scale="sample"
    )
    assert result.statistics == direct.statistics


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("thresholds", "treshold", r"no key 'treshold' in \[analysis\]. Did you mean 'thresholds'"),
        ("[analysis]", "[analyses]", "Did you mean 'analysis'"),
        ("at_least", "atleast", r"\[\[criteria\]\] number 1. Did you mean 'at_least'"),
        ('title = "A study"', "seed = 1", r"belongs in \[analysis\]"),
        ("[[criteria]]", "[criteria]", "two brackets"),
        ("format = 1", "", "Begin it with the line"),
        ("format = 1", "format = 99\nfuture = 1", "Upgrade ccreport"),
        ('design = "cohort"', "", r"\[validation\] needs 'design': one of 'cohort', 'case_control'"),
        ('"cohort"', '"case-control"', "one of 'cohort', 'case_control', 'weighted', 'matched'"),
        ('"cohort"', '"cohort"\nprevalence = 0.1', "'prevalence' cannot go with"),
        ("= 0.8", '= "80%"', "key 'case_fraction': It needs a number or a table, not text"),
        ("= 0.8", "= 80", r"In \[development\]: .*divide it by 100"),
        ("= 0.8", "= 0,8", "not valid TOML.*line 12"),
        ('risk = "old"', 'risk = "old"\nfirth = true', "'firth' cannot go with 'risk'"),
        ('risk = "old"', 'risk = "old"\nfile = "m.json"', "only one of"),
        ('formula = "case ~ age + smoker"', 'risk = "old"', "would not be used"),
        ("second.csv", "secnd.csv", "Did you mean 'second.csv'"),
        ("age + smoker", "__import__('os').getcwd()", r"In \[model\]"),
        ("seed = 7", "seed = -1", r"In \[analysis\]: The seed"),
        ("seed = 7", "grid = { upper = [0.1] }", r"no key 'upper' in \[analysis.grid\]"),
        ('title = "A study"', 'logo = "none.png"', r"In \[report\]: The logo"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_nothing_is_written(run_plan, kit, tmp_path, old, new, message):
    with pytest.raises(cc.InputError, match=message):
        run_plan(kit.plan.replace(old, new))
    assert not (tmp_path / "out").exists()


def test_a_plan_saved_by_notepad_is_the_same_plan(made, tmp_path, kit):
    (tmp_path / "plan.toml").write_bytes(kit.plan.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_plan(tmp_path / "plan.toml") == read_plan(made.home / "plan.toml")


def test_a_plan_survives_being_written(made, tmp_path):
    plan = read_plan(made.home / "plan.toml")
    (tmp_path / "copy.toml").write_bytes(plan_bytes(plan))
    assert read_plan(tmp_path / "copy.toml") == plan
