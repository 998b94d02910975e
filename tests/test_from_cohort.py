"""Case-cohort and nested case-control samples. `qualify` holds them to survey and survival on nwtco."""

import subprocess
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ccreport as cc
from benchmarks.evidence import follow_up, from_cohort
from ccreport.cli import main
from ccreport.design.nested import chance_of_being_drawn

SURV = {"outcome": "Surv(exit, status)", "horizon": 5, "case_value": 1}
BY_AGE = SURV | {"outcome": "Surv(age_in, age_out, status)"}
KEYS = ["event_rate", "observed_expected", "auc", "calibration_slope"]
SUBCOHORT, NESTED = cc.CaseCohort("sub"), cc.Nested("drawn", controls=2)


def risk_set(people, case, entry, exit):
    time = exit[case]
    return np.flatnonzero((entry < time) & (time <= exit) & (people.index != case))


@pytest.fixture(scope="module")
def people():
    """`sub` marks a subcohort, `drawn` two controls a case, and `by_age` the same by age and within sex."""
    generator = np.random.default_rng(1)
    cohort = from_cohort.nested(2)(generator, follow_up.cohort(generator, 1500))[0]
    cohort = cohort.rename(columns={"time": "exit"}).assign(
        sub=generator.random(1500) < 0.2,
        sex=generator.choice(["f", "m"], 1500),
        age_in=generator.uniform(50, 60, 1500),
        ever=lambda frame: frame["status"] == 1,
    )
    cohort["age_out"], drawn = cohort["age_in"] + cohort["exit"], cohort["ever"].to_numpy().copy()
    for case in np.flatnonzero(drawn):
        others = risk_set(cohort, case, cohort["age_in"], cohort["age_out"])
        others = others[cohort["sex"][others] == cohort["sex"][case]]
        drawn[generator.permutation(others)[:2]] = True
    return cohort.assign(by_age=drawn)


def measures(data, design, **options):
    result = cc.validate("risk", data, design=design, statistics=KEYS, **options or SURV)
    return np.array([[result[key].estimate, result[key].std_error] for key in KEYS])


def only_sample(people):
    return people[people["sub"] | people["ever"]]


@pytest.mark.parametrize("options", [SURV, {"outcome": "ever"}])
def test_a_case_cohort_sample_is_the_case_control_sample_with_its_fractions(people, options):
    fraction = people["sub"][~people["ever"]].mean()
    expected = measures(
        only_sample(people), cc.CaseControl(case_fraction=1, control_fraction=fraction), **options
    )
    unmeasured = people.assign(risk=people["risk"].where(people["sub"] | people["ever"]))
    for data, design in [
        (people, SUBCOHORT),
        (unmeasured, SUBCOHORT),
        (only_sample(people), cc.CaseCohort("sub", cohort_size=1500)),
    ]:
        assert measures(data, design, **options) == pytest.approx(expected, rel=1e-7)


def test_strata_and_unmeasured_people_still_add_up_to_the_cohort(people):
    data = people.assign(sub=people["sub"] & ((people["sex"] == "f") | (people.index % 2 == 0)))
    data = data.assign(risk=data["risk"].mask(data.index % 7 == 0))
    found = measures(data, cc.CaseCohort("sub", strata="sex"), outcome="ever")
    rate = people["ever"].mean()
    assert found[0] == pytest.approx([rate, np.sqrt(rate * (1 - rate) / 1500)])
    sized = cc.CaseCohort("sub", strata="sex", cohort_size=people["sex"].value_counts())
    assert measures(only_sample(data), sized, outcome="ever") == pytest.approx(found)


def test_the_chances_are_how_often_people_are_drawn_with_ties_strata_and_delayed_entry():
    generator = np.random.default_rng(1)
    entry = generator.integers(0, 6, 40).astype(float)
    exit, strata = entry + generator.integers(0, 5, 40), generator.integers(0, 2, 40)
    cases, draws = generator.random(40) < 0.3, 20_000
    drawn = np.zeros((draws, 40), dtype=bool)
    for case in np.flatnonzero(cases):
        others = risk_set(pd.Series(exit), case, entry, exit)
        shuffled = generator.permuted(np.tile(others[strata[others] == strata[case]], (draws, 1)), axis=1)
        np.put_along_axis(drawn, shuffled[:, :2], True, axis=1)
    chance = chance_of_being_drawn(entry, exit, strata, cases, 2)[~cases]
    assert chance == pytest.approx(drawn.mean(axis=0)[~cases], abs=4 * 0.5 / np.sqrt(draws))
    assert np.array_equal(chance == 0, ~drawn.any(axis=0)[~cases])


def test_a_nested_sample_is_the_weighted_sample_with_samuelsens_weights(people):
    escapes = np.ones(len(people))
    for case in np.flatnonzero(people["ever"]):
        others = risk_set(people, case, people["age_in"], people["age_out"])
        others = others[people["sex"][others] == people["sex"][case]]
        escapes[others] *= max(1 - 2 / max(len(others), 1), 0)
    weighted = people.assign(p=np.where(people["ever"], 1, 1 - escapes))[people["by_age"]]
    expected = measures(weighted, cc.Weighted(inclusion_probabilities="p"), **BY_AGE)
    design = cc.Nested("by_age", controls=2, strata="sex")
    assert measures(people, design, **BY_AGE) == pytest.approx(expected, rel=1e-9)


def test_sampled_cases_stand_for_the_cohorts_others():
    generator = np.random.default_rng(1)
    cohort = follow_up.cohort(generator, 20_000)
    hidden = (cohort["status"] == 1) & (generator.random(len(cohort)) < 0.5)
    cohort = cohort.assign(true=cohort["status"], status=cohort["status"].mask(hidden, 3))
    cohort = from_cohort.nested(2)(generator, cohort)[0].assign(status=lambda frame: frame["true"])
    cohort = cohort.rename(columns={"time": "exit"})
    (estimate, error), (whole, _) = (measures(cohort, design).T for design in (NESTED, cc.Cohort()))
    assert (np.abs(estimate - whole) < 3 * error).all()


def test_those_who_could_never_be_drawn_are_reported_and_then_refused(people):
    def with_idle(count):
        idle = people[~people["drawn"]].head(count).assign(site="no cases")
        return pd.concat([people.assign(site="main"), idle])

    design = cc.Nested("drawn", controls=2, strata="site")
    notes = cc.fit("Surv(exit, status) ~ x", with_idle(45), design=design, horizon=5, case_value=1).notes
    early = (people["exit"] < people["exit"][people["ever"]].min()).sum()
    assert any(
        f"{(45 + early) / 1545:.1%} of the cohort could never have been drawn" in note for note in notes
    )
    with pytest.raises(cc.InputError, match=r"6.\d% of the cohort could never.*Matched"):
        measures(with_idle(100), design)


@pytest.mark.parametrize(
    ("change", "design", "message"),
    [
        (only_sample, SUBCOHORT, "not the whole cohort's file"),
        (pd.DataFrame, cc.CaseCohort("sub", cohort_size=1500), "rows are neither"),
        (only_sample, cc.CaseCohort("sub", cohort_size=300), "given as 300"),
        (only_sample, cc.CaseCohort("sub", cohort_size=15_000), "a random one would hold about"),
        (lambda d: d.assign(sub=d["sub"] & (d["sex"] == "f")), cc.CaseCohort("sub", strata="sex"), "'m'"),
        (lambda d: d.assign(sub=d["sub"] + 1), SUBCOHORT, "as 1 and 0"),
        (lambda d: d.assign(sub=np.where(d["sub"], 1, np.nan)), SUBCOHORT, "Give 0 to those"),
        (lambda d: d[d["drawn"]], NESTED, "Give the whole cohort's file"),
        (pd.DataFrame, cc.Nested("drawn", controls=1), "drawing 1 for each case would give"),
        (pd.DataFrame, cc.Nested("drawn", controls=4), "drawing 4 for each case would give"),
        (lambda d: d.assign(drawn=d["drawn"] & ~d["ever"]), NESTED, "cases"),
        (
            lambda d: d.assign(exit=d["exit"].where(d["ever"] | (d.index % 50 > 0), 0)),
            NESTED,
            "never at risk",
        ),
    ],
)
def test_a_sample_that_its_design_could_not_have_drawn_is_refused(people, change, design, message):
    with pytest.raises(cc.InputError, match=message):
        measures(change(people), design)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: measures(d, NESTED, outcome="ever"), "needs the outcome as Surv"),
        (lambda d: measures(d, SUBCOHORT, outcome="ever", risk_scale="sample"), "Leave the risk scale out"),
        (lambda d: cc.RiskModel.from_coefficients({"(Intercept)": -1, "x": 1}, design=NESTED), "No single"),
        (lambda d: cc.Nested("drawn", controls=0), "number drawn for each case"),
        (lambda d: cc.CaseCohort("sub", cohort_size=0.2), "whole number"),
        (lambda d: cc.CaseCohort("sub", cohort_size=1500, strata="sex"), "for each stratum"),
    ],
)
def test_what_does_not_suit_these_designs_is_refused(people, call, message):
    with pytest.raises(cc.InputError, match=message):
        call(people)


def test_a_dot_leaves_out_the_column_that_marks_the_sample(people):
    model = cc.fit("ever ~ .", people[["ever", "x", "sub"]], design=SUBCOHORT)
    assert model.coefficients.index.tolist() == ["(Intercept)", "x"]


@pytest.mark.parametrize(
    ("flags", "design"), [("--subcohort sub", SUBCOHORT), ("--nested drawn --controls 2", NESTED)]
)
def test_the_command_gives_the_same(people, tmp_path, monkeypatch, flags, design):
    monkeypatch.chdir(tmp_path)
    people.to_csv("cohort.csv", index=False)
    words = "validate cohort.csv --risk risk --outcome Surv(exit,status) --horizon 5 --case-value 1"
    words += " --statistics auc --no-r-check -o result.json "
    assert CliRunner().invoke(main, words + flags).exit_code == 0
    assert cc.load_result("result.json")["auc"].estimate == pytest.approx(measures(people, design)[2, 0])
    assert "--nested needs --controls" in CliRunner().invoke(main, words + "--nested drawn").output


@pytest.mark.r
@pytest.mark.parametrize(
    ("left", "design", "options"),
    [
        ("ever", cc.CaseCohort("sub", strata="sex"), {}),
        ("Surv(exit, status)", SUBCOHORT, {"horizon": 5, "case_value": 1}),
        ("Surv(age_in, age_out, ever)", cc.Nested("by_age", controls=2, strata="sex"), {"horizon": 5}),
    ],
)
def test_r_works_out_the_weights_for_itself(people, left, design, options):
    data = people.assign(z=people["z"].mask(people.index % 17 == 0))
    model = cc.fit(f"{left} ~ x + z", data, design=design, **options)
    check = cc.validate(
        model, compare="rival", statistics=[*KEYS, "auc_difference"], r_check=True
    ).cross_check
    assert check.status == "agreed", [each for each in check.comparisons if not each.agrees] or check.reason


@pytest.mark.r
@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        ('design = "nested"\nsampled = "drawn"\ncontrols = 2', pd.DataFrame),
        (
            'design = "case_cohort"\nsubcohort = "sub"\nstrata = "sex"\ncohort_size = {f = 760, m = 740}',
            only_sample,
        ),
    ],
)
def test_a_plans_script_recomputes_it(people, tmp_path, monkeypatch, keys, rows):
    monkeypatch.setattr("ccreport.report.render", lambda *_, **__: {"html": b"<p>", "pdf": b"%PDF"})
    monkeypatch.setattr("ccreport.report.figures", lambda _: {})
    rows(people).to_csv(tmp_path / "cohort.csv", index=False)
    (tmp_path / "plan.toml").write_text(
        f'format = 2\n[validation]\nfile = "cohort.csv"\noutcome = "Surv(exit, ever)"\nhorizon = 5\n{keys}\n'
        f'[model]\nrisk = "risk"\n[analysis]\nstatistics = {KEYS}'
    )
    cc.run(tmp_path / "plan.toml", tmp_path / "out", r_check=False)
    ran = subprocess.run(
        ["Rscript", tmp_path / "out" / "recompute.r", tmp_path], capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert any(line.startswith("AUC") and line.endswith("yes") for line in ran.stdout.splitlines())


CCWC = """
d <- transform(survival::nwtco, entry = age / 12, exit = age / 12 + edrel / 365.25 + seqno / 1e7)
set.seed(1)
sets <- suppressWarnings(Epi::ccwc(entry, exit, rel, controls = 3, match = study, data = d, silent = TRUE))
write.csv(transform(d, drawn = seq_along(rel) %in% sets$Map | rel == 1), row.names = FALSE)
"""


@pytest.mark.r
def test_a_sample_that_epi_drew_from_nwtco_gives_back_the_cohorts_fit():
    drawn = subprocess.run(["Rscript", "-e", CCWC], capture_output=True, text=True, check=True)
    data = pd.read_csv(StringIO(drawn.stdout))
    sample, whole = (
        cc.fit("Surv(entry, exit, rel) ~ histol + stage + age", data, design=design, horizon=3).coefficients
        for design in (cc.Nested("drawn", controls=3, strata="study"), cc.Cohort())
    )
    sampling_error = np.sqrt(sample["std_error"] ** 2 - whole["std_error"] ** 2)
    assert (np.abs(sample["estimate"] - whole["estimate"]) < 3 * sampling_error).all()
