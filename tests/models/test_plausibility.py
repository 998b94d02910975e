"""Published numbers that are not log odds ratios."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main
from tests.studies import FIXTURES

CASE = FIXTURES / "cases" / "exponentiated-coefficients"
MEAN_RISK = json.loads((CASE / "case.json").read_text())["expect"]["numbers"]["mean_risk"]


@pytest.fixture
def table():
    return pd.read_csv(CASE / "table.csv")


@pytest.fixture
def define(tmp_path):
    """Gives the mean risk of the case's people, or the refusal."""

    def run(table, *options):
        file, model = tmp_path / "table.csv", tmp_path / "model.json"
        table.to_csv(file, index=False)
        arguments = ["define", "--coefficients", str(file), "-o", str(model), *options]
        ran = CliRunner().invoke(main, arguments, catch_exceptions=False)
        if ran.exit_code:
            return ran.stderr
        return cc.load_model(model).predict(CASE / "data.csv")["risk"].mean()

    return run


@pytest.mark.parametrize("columns", [["term", "estimate"], ["term", "estimate", "std.error", "statistic"]])
def test_an_exponentiated_table_is_refused_until_declared(table, define, columns):
    table = table[columns]
    assert "exponentiated" in define(table)
    assert define(table, "--exponentiated") == pytest.approx(MEAN_RISK, rel=1e-5)
    assert define(table.assign(estimate=np.log(table["estimate"]))) == pytest.approx(MEAN_RISK, rel=1e-5)


def test_a_tables_statistics_settle_its_scale(table, define):
    assert "show that its estimates are exponentiated" in define(table, "--not-exponentiated")
    positive = table[:2].assign(estimate=[0.5, 0.01]).eval("statistic = estimate / `std.error`")
    assert 0.7 < define(positive) < 0.8
    assert "are not exponentiated" in define(positive, "--exponentiated")


@pytest.mark.parametrize("given", [{"const": 0.04, "a": 2.5}, {"const": 0, "a": 1.12, "b": 0.93, "c": 1.6}])
def test_coefficients_that_look_like_odds_ratios_can_be_declared_not_to_be(given):
    with pytest.raises(cc.InputError, match="look exponentiated"):
        cc.RiskModel.from_coefficients(given)
    model = cc.RiskModel.from_coefficients(given, exponentiated=False)
    assert model.coefficients["estimate"].tolist() == list(given.values())


def test_only_positive_values_of_a_logistic_model_have_logarithms():
    with pytest.raises(cc.InputError, match="baseline odds"):
        cc.RiskModel.from_coefficients({"const": -3, "a": 1.5}, exponentiated=True)
    with pytest.raises(cc.InputError, match="no odds ratios"):
        cc.RiskModel.from_coefficients({"const": 1, "a": 1.5}, exponentiated=True, family="probit")


def test_odds_ratios_beside_a_log_intercept_stop_a_prediction():
    model = cc.RiskModel.from_coefficients({"(Intercept)": -3.11, "age": 1.03, "male": 1.43})
    with pytest.raises(cc.InputError, match="a risk of 1"):
        model.predict(CASE / "data.csv")
    assert model.predict(CASE / "data.csv", extrapolate=True)["risk"].min() == pytest.approx(1)


@pytest.mark.parametrize(("name", "value"), [("Total", 600), ("total", -2.5), ("sum", 0.5), ("AIC", 781)])
def test_a_summary_row_is_no_term_unless_in_backticks(name, value):
    terms = {"(Intercept)": -3, "x": 0.5}
    with pytest.raises(cc.InputError, match=f"'{name}' looks like a summary row"):
        cc.RiskModel.from_coefficients(terms | {name: value})
    model = cc.RiskModel.from_coefficients(terms | {f"`{name}`": value})
    assert model.predict({"x": [6], name: [0]})["risk"].tolist() == [0.5]


def test_a_variable_may_be_called_total():
    model = cc.RiskModel.from_coefficients({"(Intercept)": -3, "x": 0.5, "total": 0.1})
    assert model.predict({"x": [0], "total": [30]})["risk"].tolist() == pytest.approx([0.5])
