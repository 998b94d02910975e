"""Rows that are not one person each. The authority is the same data with one row for each person."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main
from ccreport.data import memory
from ccreport.data.formats.delimited import Delimited
from tests.studies import FIXTURES, simulated

COHORT = cc.Cohort()
GROUPED = FIXTURES / "cases" / "grouped-population"
SAV = FIXTURES / "cases" / "spss-weight-on" / "data.sav"
CBIND = "cbind(cases, controls) ~ age + exposed"
EXPOSURE = {"exposed": "yes"}, {"exposed": "no"}


def grouped():
    return pd.read_csv(GROUPED / "data.csv").eval("n = cases + controls")


def frequencies():
    long = grouped().drop(columns="n").melt(["age", "exposed"], value_name="n")
    return long.assign(y=(long.pop("variable") == "cases").astype(int))


def expanded(frame):
    return frame.loc[frame.index.repeat(frame["n"])].reset_index(drop=True)


def people_in(model, data=None, **options):
    design = {} if data is None else {"design": COHORT}
    result = cc.validate(model, data, statistics="auc", **design, **options)
    return result.study.cases + result.study.controls


def run(command, status=0):
    ran = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert ran.exit_code == status, ran.output
    return ran.output


@pytest.fixture
def counted(tmp_path):
    """A saved model of counted rows, which no longer holds its data."""
    cc.fit("y ~ age + exposed", frequencies(), design=COHORT, counts="n").save(tmp_path / "model.json")
    return cc.load_model(tmp_path / "model.json")


@pytest.fixture
def numbered():
    """People, one to a row, whose `n` is their number."""
    people = expanded(frequencies()).iloc[::10]
    return people.assign(n=np.arange(len(people)) + 1)


def test_a_remembered_column_counts_only_the_models_own_data_unasked(counted, numbered):
    assert people_in(counted, frequencies().iloc[::-1]) == frequencies()["n"].sum()
    with pytest.raises(cc.InputError, match=r"counts='n'.*counts=False"):
        people_in(counted, numbered)
    with pytest.raises(cc.InputError, match="counts=False"):
        counted.recalibrate(numbered, design=COHORT)
    assert people_in(counted, numbered, counts=False) == len(numbered)
    assert people_in(counted, numbered, counts="n") == numbered["n"].sum()
    assert people_in(counted, numbered.assign(n=1)) == len(numbered)
    assert people_in(counted, numbered.drop(columns="n")) == len(numbered)


def test_the_command_and_a_plan_can_say_that_each_row_is_one_person(counted, numbered, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbered.to_csv("new.csv", index=False)
    validate = "validate new.csv --model model.json --cohort --statistics auc --no-r-check -o result.json"
    assert "--no-counts" in run(validate, status=2)
    assert "only one" in run(f"{validate} --no-counts --counts n", status=2)
    run(f"{validate} --no-counts")
    assert cc.load_result("result.json").study.rows_supplied == len(numbered)
    run("init new.csv --model model.json --cohort --no-counts --all-rows -o plan.toml")
    run("run plan.toml -o package --no-r-check")
    assert cc.load_result("package/result.json").study.rows_supplied == len(numbered)


def test_a_plan_validates_risks_on_a_sheet_of_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet = shlex.quote(str(FIXTURES / "cases" / "excel-totals-row" / "data.xlsx"))
    run(f"init {sheet} --risk risk --outcome 'cbind(cases, controls)' --cohort -o plan.toml")
    run("run plan.toml -o package --no-r-check")
    assert cc.load_result("package/result.json").study.rows_supplied == 1187


def test_cbind_columns_always_count():
    model = cc.fit(CBIND, grouped(), design=COHORT)
    assert people_in(model, grouped().head(4)) == grouped().head(4)["n"].sum()
    with pytest.raises(cc.InputError, match="already counts"):
        people_in(model, grouped(), counts=False)
    with pytest.raises(cc.InputError, match="already counts"):
        model.contrast(*EXPOSURE, population=grouped(), counts=False)


@pytest.mark.parametrize("formula", [CBIND, "cbind(cases, n - cases) ~ age + exposed"])
@pytest.mark.parametrize("declared", [{}, {"weights": "n"}, {"counts": "n"}])
def test_the_case_of_a_grouped_population(formula, declared):
    expected = json.loads((GROUPED / "case.json").read_text())["expect"]["numbers"]
    model = cc.fit(formula, grouped(), design=COHORT)
    found = model.contrast(*EXPOSURE, population=grouped(), **declared)["estimate"]
    calibrated = model.calibrate(prevalence=0.02, population=grouped(), **declared)
    mean = np.average(calibrated.predict(grouped())["risk"], weights=grouped()["n"])
    assert [*found[:3], mean, calibrated.population_intercept] == pytest.approx(
        list(expected.values()), rel=1e-8
    )


def test_curves_and_simulations_count_a_population():
    table = grouped().assign(age=lambda rows: pd.factorize(rows["age"])[0])
    model, everyone = cc.fit(CBIND, table, design=COHORT), expanded(table)[["age", "exposed"]]
    pd.testing.assert_frame_equal(
        model.risk_curve("age", population=table), model.risk_curve("age", population=everyone)
    )
    settings = {"people": 500, "runs": 5, "statistics": "observed_expected", "cohort": True}
    by_weights = cc.simulate(model, table[["age", "exposed", "n"]], weights="n", **settings).to_frame()
    pd.testing.assert_frame_equal(cc.simulate(model, table, **settings).to_frame(), by_weights)


def test_a_remembered_column_in_a_population(counted, numbered):
    def risk(population, **declared):
        return counted.contrast(*EXPOSURE, population=population, **declared)["estimate"].iloc[0]

    assert risk(frequencies()) == pytest.approx(risk(expanded(frequencies()).drop(columns="n")))
    with pytest.raises(cc.InputError, match="counts=False"):
        risk(numbered)
    assert risk(numbered, counts=False) == risk(numbered.drop(columns="n"))
    assert risk(numbered, counts="n") == pytest.approx(risk(numbered, weights="n"))


def test_weights_beside_counts_are_declared_as_of_the_row_or_of_each_person():
    model, table = cc.fit(CBIND, grouped(), design=COHORT), grouped().assign(w=lambda rows: rows.index + 1.0)

    def risk(population, **declared):
        return model.contrast(*EXPOSURE, population=population, weights="w", **declared)["estimate"].iloc[0]

    with pytest.raises(cc.InputError, match="whole row"):
        risk(table)
    assert risk(table, counts=False) == risk(table[["age", "exposed", "w"]])
    assert risk(table, counts="n") == pytest.approx(risk(expanded(table)[["age", "exposed", "w"]]))


def test_the_commands_count_a_population(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grouped()[["age", "exposed", "n"]].to_csv("census.csv", index=False)
    cc.fit(CBIND, grouped(), design=COHORT).save("model.json")
    population = "--model model.json --population census.csv --counts n"
    assert "Risk ratio: 2.38" in run(f"contrast exposed=yes exposed=no {population}")
    run(f"calibrate {population} --prevalence 0.02 -o new.json")
    assert cc.load_model("new.json").population_intercept == pytest.approx(-3.496182535)
    assert "as n says" in run(f"simulate {population} -n 500 --runs 2 --statistics auc")


def test_a_files_own_weight_must_be_declared():
    table, formula = cc.read(SAV), "y ~ old + male"
    with pytest.raises(cc.InputError, match=r"weighted by 'freq'.*--weights.*--counts.*--no-counts"):
        cc.fit(formula, table, design=COHORT)
    assert people_in(cc.fit(formula, table, design=COHORT, counts=False)) == 32
    assert people_in(cc.fit(formula, table, design=COHORT, counts="freq")) == 600
    weighted = cc.fit(formula, table, design=cc.Weighted("freq"))
    assert people_in(weighted) == 32
    with pytest.raises(cc.InputError, match="weighted by 'freq'"):
        people_in(weighted, table)
    with pytest.raises(cc.InputError, match="weighted by 'freq'"):
        weighted.calibrate(prevalence=0.1, population=table)


def with_margins(by, **labels):
    table = grouped()
    margins = table.groupby(by, as_index=False) if by else table.groupby(np.zeros(len(table)))
    return pd.concat([table, margins[["cases", "controls", "n"]].sum().assign(**labels)], ignore_index=True)


TOTALS = {
    "labelled": with_margins([], age="Total", exposed="no"),
    "unlabelled": with_margins([]),
    "first": with_margins([]).iloc[::-1],
    "in another language": with_margins([], age="Yhteensä", exposed="no"),
    "subtotals": with_margins(["exposed"], age="All ages"),
    "two layers": pd.concat([with_margins(["exposed"], age="Subtotal"), with_margins([], age="Total")[-1:]]),
    "a suppressed row": with_margins([], age="Total", exposed="no")[1:],
}


@pytest.mark.parametrize("kind", TOTALS)
def test_totals_are_known_by_their_content(kind, tmp_path):
    table = TOTALS[kind].eval("risk = cases / n")
    table.to_csv(tmp_path / "table.csv", index=False)
    for data in (table, tmp_path / "table.csv"):
        with pytest.raises(cc.InputError, match=r"total of the other rows.*--all-rows"):
            people_in("risk", data, outcome="cbind(cases, controls)")
        declared = cc.read(data, all_rows=True)
        assert people_in("risk", declared, outcome="cbind(cases, controls)") == table["n"].sum()


def test_totals_of_each_outcome_and_of_a_population(counted):
    table = frequencies()
    totals = table.groupby("y", as_index=False)["n"].sum().assign(age="Total", exposed="no")
    with pytest.raises(cc.InputError, match="'age' has 'Total' in 2 rows"):
        cc.fit("y ~ exposed", pd.concat([table, totals]), design=COHORT, counts="n")
    model = cc.RiskModel.from_coefficients({"(Intercept)": -3, "age": 0.01})
    ages = [30, 41, 52, 63, 74, 85]
    with pytest.raises(cc.InputError, match="Row 7 is the total"):
        model.calibrate(prevalence=0.1, population={"age": [*ages, sum(ages)]})


@pytest.mark.parametrize(
    "table",
    [
        {"x": ["total", "partial", "none"], "cases": [40, 12, 9], "controls": [300, 500, 100]},
        {"x": ["total", "subtotal"], "cases": [10, 10], "controls": [90, 90]},
        {"x": ["a", "b", "c"], "cases": [10, 20, 30], "controls": [100, 100, 200]},
    ],
)
def test_a_level_called_total_or_a_small_coincidence_is_no_total(table):
    model = cc.fit("cbind(cases, controls) ~ x", table, design=COHORT)
    assert people_in(model) == sum(table["cases"]) + sum(table["controls"])


def stacked(marker, copies=(1, 2, 3)):
    return pd.concat([simulated().assign(**{marker: copy}) for copy in copies], ignore_index=True)


@pytest.mark.parametrize(
    "marker",
    [".imp", "_mi_m", "_Imputation_", "Imputation_", "_mj", "X_mi_m", "_MULT_", "imp", "imputation_no"],
)
def test_stacked_imputations_are_refused_by_their_marker(marker):
    data = stacked(marker, range(4))
    with pytest.raises(cc.InputError, match=f"'{marker}' marks 4 stacked copies.*imputations="):
        cc.fit("y ~ x", data, design=COHORT)
    with pytest.raises(cc.InputError, match="stacked copies"):
        people_in("risk", data, outcome="y")
    assert people_in("risk", data[data[marker] == 1], outcome="y") == len(simulated())
    assert people_in("risk", cc.read(data, all_rows=True), outcome="y") == len(data)


def test_statas_long_style_repeats_only_the_incomplete():
    data = pd.concat([stacked("_mi_m", [0]), stacked("_mi_m").iloc[::50]])
    with pytest.raises(cc.InputError, match="stacked copies"):
        people_in("risk", data, outcome="y")


def test_a_flag_of_imputed_values_marks_no_copies():
    data = simulated().assign(imp=lambda rows: rows.index % 2, imputation=lambda rows: rows["site"])
    assert people_in("risk", data, outcome="y") == len(data)


def test_a_declaration_leaves_the_table_that_it_was_given_as_it_was():
    table = cc.read(stacked(".imp"))
    assert people_in("risk", cc.read(table, all_rows=True), outcome="y") == 3 * len(simulated())
    with pytest.raises(cc.InputError, match="stacked copies"):
        people_in("risk", table, outcome="y")


def test_a_file_of_people_is_still_parsed_once(monkeypatch):
    loads, load = [], Delimited.load
    monkeypatch.setattr(Delimited, "load", lambda self, at: loads.append(at) or load(self, at))
    cc.fit("y ~ x", FIXTURES / "reference" / "simulated.csv", design=COHORT)
    assert len(loads) == 1


def test_counts_are_limited_by_the_memory_that_is_free(monkeypatch):
    assert memory.free_memory() > 2**27
    monkeypatch.setattr(memory, "free_memory", lambda: 2 * 10**9)
    table = {"x": [0, 1, 2, 3], "a": [100, 200, 300, 400], "b": [12_249_600] * 4}
    with pytest.raises(cc.InputError, match=r"48,999,400 people.*4\.9 GB.*2\.0 GB is free"):
        cc.fit("cbind(a, b) ~ x", table, design=COHORT)
    model = cc.RiskModel.from_coefficients({"(Intercept)": -3, "x": 0.0})
    calibrated = model.calibrate(prevalence=0.5, population=table | {"b": [10**9] * 4}, counts="b")
    assert calibrated.population_intercept == pytest.approx(0, abs=1e-9)
