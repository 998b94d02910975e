"""Each input in fixtures/cases, on which well-known tools go wrong, through the command."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main
from tests.studies import FIXTURES

CASES = {
    path.parent.name: json.loads(path.read_text()) for path in sorted(FIXTURES.glob("cases/*/case.json"))
}
# How each is run, where `validate --formula ... --cohort` on its own input is not the way.
ARGUMENTS = {
    "aliased-columns": "--formula 'y ~ x + male' --cohort",
    "auc-large-n": "--risk risk --outcome 'cbind(cases, controls)' --cohort",
    "complete-separation": "--formula 'y ~ age + x' --firth --cohort",
    "excel-totals-row": "--risk risk --outcome 'cbind(cases, controls)' --cohort",
    "intercept-correction": "--formula 'y ~ x' --prevalence 0.02",
    "outcome-1-2": "--formula 'y ~ age + x' --case-value 2 --cohort",
    "points-score-auc": "--score score --outcome y --cohort",
    "reference-level": "--formula 'y ~ x + relevel(smoke, \"Never\")' --cohort",
    "sampling-weights": "--formula 'y ~ x' --weights w",
    "spss-weight-on": "--formula 'y ~ old + male' --counts freq --cohort",
    "zero-survey-weights": "--formula 'y ~ age + bmi' --weights wt",
}
# These are run beside the other models from elsewhere, in tests/models and tests/r.
IMPORTED = {
    "event-is-first-level",
    "exponentiated-coefficients",
    "statsmodels-boolean-sum",
    "statsmodels-term-names",
}
STATISTICS = {
    "n": ("n", "estimate"),
    "cases": ("cases", "estimate"),
    "auc": ("auc", "estimate"),
    "auc_delong_se": ("auc", "std_error"),
    "brier": ("brier", "estimate"),
    "calibration_in_the_large": ("calibration_in_the_large", "estimate"),
    "slope": ("calibration_slope", "estimate"),
    "joint_intercept": ("calibration_intercept", "estimate"),
    "observed_over_expected": ("observed_expected", "estimate"),
    "observed_expected": ("observed_expected", "estimate"),
    "hl_statistic": ("hosmer_lemeshow", "estimate"),
    "hl_df": ("hosmer_lemeshow", "df"),
    "hl_p": ("hosmer_lemeshow", "p_value"),
    "intercept_matching_prevalence_exactly": ("population_intercept", "estimate"),
}


def close(expected, rel=1e-5):
    return pytest.approx(expected, rel=rel, abs=0)


class Case:
    def __init__(self, name, folder):
        self.name, self.folder, self.spec = name, folder, CASES[name]
        self.numbers = self.spec["expect"]["numbers"]

    def run(self, command, file, arguments, status=0):
        data = FIXTURES / "cases" / self.name / (file or self.spec.get("input", "data.csv"))
        ran = CliRunner().invoke(main, [command, str(data), *shlex.split(arguments)], catch_exceptions=False)
        assert ran.exit_code == status, ran.output
        return ran

    def validate(self, arguments=None, file=None):
        subject = (
            f"--formula {shlex.quote(self.spec['formula'])}"
            if "formula" in self.spec
            else "--risk risk --outcome y"
        )
        arguments = arguments or ARGUMENTS.get(self.name, f"{subject} --cohort")
        self.output = self.run(
            "validate", file, f"{arguments} --no-r-check -o {self.folder}/result.json"
        ).output
        result = json.loads((self.folder / "result.json").read_text())
        return result | {"rows": {row["statistic"]: row for row in result["statistics"]}}

    def fit(self):
        self.run(
            "fit", None, f"--formula {shlex.quote(self.spec['formula'])} --cohort -o {self.folder}/model.json"
        )
        return f"--model {self.folder}/model.json"

    def risks(self, file, arguments=""):
        return pd.read_csv(io.StringIO(self.run("predict", file, f"{self.fit()} {arguments}").stdout))[
            "risk"
        ].tolist()

    def refusal(self, command, file, arguments):
        return self.run(command, file, arguments, status=2).stderr


@pytest.fixture
def case(tmp_path):
    return lambda name: Case(name, tmp_path)


@pytest.mark.parametrize("name", [name for name in CASES if name not in IMPORTED])
def test_the_numbers(name, case):
    each = case(name)
    result, expected = each.validate(), each.numbers
    tolerance = each.spec["expect"]["tolerance"]
    for key in expected.keys() & STATISTICS.keys():
        statistic, field = STATISTICS[key]
        assert result["rows"][statistic][field] == close(expected[key]), key
    names = {
        'relevel(smoke, "Never")current': "smokecurrent",
        'relevel(smoke, "Never")ex': "smokeex",
        "factor(g1)1": "g1[1]",
    }
    coefficients = {names.get(row["term"], row["term"]): row for row in result["coefficients"]}
    for key, field in (("coef", "estimate"), ("firth_coef", "estimate"), ("se", "std_error")):
        for term, value in expected.get(key, {}).items():
            assert coefficients[term][field] == close(value, tolerance.get("rel", 1e-5)), (key, term)
    if "loglik" in expected and name != "intercept-correction":
        assert -result["rows"]["log_loss"]["estimate"] * expected["n"] == close(expected["loglik"])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("aliased-columns", ["collinear", "'male'", "'female'"]),
        ("complete-separation", ["separation", "'age'", "'x'"]),
        ("outcome-1-2", ["'y'", "1 and 2", "--case-value"]),
    ],
)
def test_a_fit_is_refused_by_name(name, words, case):
    message = case(name).refusal("fit", None, f"--formula '{CASES[name]['formula']}' --cohort")
    assert all(word in message for word in words), message


def test_auc_large_n(case):
    each = case("auc-large-n")
    auc = each.validate()["rows"]["auc"]
    assert [auc["lower"], auc["upper"]] == close(each.numbers["auc_ci95"])


def test_column_names_work_inside_calls(case):
    formula = "`case status` ~ log(`dose (µg)`) + factor(`1:12345:A:G_A`) + C"
    assert len(case("column-names").validate(f"--formula '{formula}' --cohort")["coefficients"]) == 5


def test_intercept_correction_by_fractions(case):
    each = case("intercept-correction")
    rows = each.validate("--formula 'y ~ x' --case-fraction 0.98 --control-fraction 0.02")["rows"]
    assert rows["population_intercept"]["estimate"] == close(each.numbers["corrected_intercept"])
    assert rows["mean_risk"]["estimate"] == close(each.numbers["population_mean_risk_after_correction"])
    assert rows["hosmer_lemeshow"]["estimate"] == pytest.approx(3.23, abs=0.005)


def test_an_undeclared_missing_code_is_refused_and_can_be_declared(case):
    each = case("missing-code-999")
    message = each.refusal("fit", "data.csv", "--formula 'y ~ bmi' --cohort")
    assert all(word in message for word in ("bmi", "999", "12"))
    declared = each.validate("--formula 'y ~ bmi' --cohort --missing bmi=999", "data.csv")
    assert declared["coefficients"][1]["estimate"] == close(each.numbers["coef"]["bmi"])


def test_an_offset_is_kept_in_prediction_unless_left_out(case):
    each = case("offset-at-prediction")
    assert each.risks("new.csv") == close(each.numbers["risk_with_offset"])
    assert each.risks("new.csv", "--no-offset") == close(each.numbers["risk_without_offset"])


def test_the_output_says_which_value_is_the_case(case):
    each = case("outcome-yes-no")
    assert each.validate()["study"]["case_label"] == "yes"
    assert "The case is 'yes'" in each.run("fit", None, "--formula 'y ~ x' --cohort").output


def test_another_counted_allele_is_refused(case):
    each = case("plink-counted-allele")
    message = each.refusal("validate", "new.raw", f"{each.fit()} --cohort")
    assert "'snp1' has counted allele A against G" in message


def test_missing_phenotypes_and_genotypes_are_counted_apart(case):
    dropped = case("plink-phenotype-missing").validate()["study"]["dropped"]
    assert [(entry["reason"], entry["rows"]) for entry in dropped] == [
        ("missing PHENOTYPE", 12),
        ("missing snp1_A", 5),
    ]


def test_rare_risks_get_ten_groups_and_a_warning(case):
    result = case("rare-risk-bins").validate()
    assert len(result["curves"]["groups"]) == 10
    assert "0.37" in result["rows"]["hosmer_lemeshow"]["note"]
    assert any("only 16 cases" in note for note in result["notes"])


@pytest.mark.parametrize("name", ["hl-tied-risks", "tiny-p"])
def test_groups_keep_ties_together_and_no_p_value_prints_as_zero(name, case):
    each = case(name)
    assert [group["people"] for group in each.validate()["curves"]["groups"]] == each.numbers["group_sizes"]
    assert "0.0000" not in each.output


def test_impossible_outcomes_refuse_the_slope_alone(case):
    each = case("risk-exactly-0-1")
    slope = each.validate()["rows"]["calibration_slope"]
    assert slope["estimate"] is None
    for words in (*each.spec["expect"]["refusal"]["must_name"], "interior rows alone, the slope is 1.1253"):
        assert words in slope["note"]


def test_points_given_as_risks_are_pointed_to_the_score_option(case):
    assert "--score" in case("points-score-auc").refusal(
        "validate", None, "--risk score --outcome y --cohort"
    )


def test_sampling_weights_with_fixed_numbers_of_cases(case):
    result = case("sampling-weights").validate("--formula 'y ~ x' --weights w --strata y")
    assert np.round([row["std_error"] for row in result["coefficients"]], 5).tolist() == [0.05482, 0.17859]


def test_a_spline_keeps_its_knots_and_its_boundary(case):
    each = case("spline-new-data")
    assert each.risks("new.csv") == close(each.numbers["risk_new"])
    message = each.refusal("predict", "new_outside.csv", each.fit())
    assert "age" in message
    assert "35 to 75" in message
    assert each.risks("new_outside.csv", "--extrapolate")[1] == pytest.approx(0.055, abs=5e-4)


def test_an_unseen_level_is_refused(case):
    each = case("unseen-level")
    message = each.refusal("predict", "new.csv", each.fit())
    assert all(word in message for word in each.spec["expect"]["refusal"]["must_name"])
    known = each.folder / "known.csv"
    pd.read_csv(FIXTURES / "cases" / each.name / "new.csv").head(2).to_csv(known, index=False)
    assert each.risks(known) == close(each.numbers["risk_rows_1_2"])


def test_labelled_numbers(case):
    each = case("labelled-numbers")
    trend = each.validate()["coefficients"][-1]
    assert (trend["term"], trend["estimate"]) == ("as.numeric(drinks)", close(each.numbers["trend_coef"]))
    table = FIXTURES / "cases" / each.name / "table.csv"
    terms = pd.read_csv(table).set_index("term")["estimate"].to_dict()
    cc.RiskModel.from_coefficients(terms).save(each.folder / "from_r.json")
    written = each.run("predict", None, f"--model {each.folder}/from_r.json").stdout
    assert pd.read_csv(io.StringIO(written))["risk"][:3].tolist() == close(each.numbers["first_risks"])
