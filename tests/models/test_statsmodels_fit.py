"""The authority is each fit's own predictions, and R's glm for the files in fixtures/cases."""

import json

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf

import ccreport as cc
from tests.studies import FIXTURES

pytestmark = pytest.mark.filterwarnings("ignore::Warning:statsmodels")

COHORT = cc.Cohort()
FRACTIONS = cc.CaseControl(case_fraction=0.8, control_fraction=0.05)


def expected(case):
    return json.loads((FIXTURES / "cases" / case / "case.json").read_text())["expect"]["numbers"]


def people(case="statsmodels-term-names"):
    data = pd.read_csv(FIXTURES / "cases" / case / "data.csv")
    return data.assign(old=data["age"] > 60, obese=data["bmi"] > 30)


def glm(formula="y ~ age + bmi", data=None, **options):
    return smf.glm(formula, people() if data is None else data, family=sm.families.Binomial(), **options)


def risks(fit, data, /, **options):
    return cc.RiskModel.from_statsmodels(fit, design=COHORT, **options).predict(data)["risk"].to_numpy()


def refusal(fit, design=COHORT):
    with pytest.raises(cc.InputError) as caught:
        cc.RiskModel.from_statsmodels(fit, design=design)
    return str(caught.value)


def test_ordinary_patsy_terms_give_the_risks_of_rs_glm():
    data, numbers = people(), expected("statsmodels-term-names")
    for fit in (
        sm.Logit(*patsy.dmatrices("y ~ age + smoke", data, return_type="dataframe")).fit(disp=False),
        sm.Logit(*patsy.dmatrices("y ~ age + smoke", data)).fit(disp=False),
        glm("y ~ age + C(smoke, Treatment('never'))").fit(),
    ):
        assert risks(fit, data)[:3] == pytest.approx(numbers["first_risks_smoke"], rel=1e-5)
    over_60 = glm("y ~ age + I(age > 60)").fit()
    assert risks(over_60, data)[:3] == pytest.approx(numbers["first_risks_over_60"], rel=1e-5)


def test_a_sum_of_booleans_is_refused_and_their_union_is_taken():
    data = people("statsmodels-boolean-sum")
    assert "'I(age * (old + obese))' is" in refusal(glm("y ~ I(age * (old + obese))", data).fit())
    assert risks(glm("y ~ I(age * (old | obese))", data).fit(), data)[:20] == pytest.approx(
        expected("statsmodels-boolean-sum")["first_risks"], rel=1e-5
    )


@pytest.mark.parametrize(
    "terms",
    [
        "np.log(bmi) * smoke + I(age ** 2)",
        "old + I(age * old) + obese:bmi",
        "C(male) + male:age + C(drinks > 2)",
        "I(smoke == 'never') + np.minimum(age, 60) + I(~old)",
        "Q('dose (mg)') * C(time, Treatment(reference='b:30'))",
        "C(smoke, levels=['never', 'former', 'current']) / age",
        "C(np.floor(age / 30))",
        "band * male",
    ],
)
def test_a_formula_gives_its_own_risks_on_other_people(terms, tmp_path):
    data = people().assign(time=np.tile(["a:00", "b:30"], 300), **{"dose (mg)": lambda d: d["hba1c"]})
    data["band"] = pd.cut(data["age"], [0, 50, 65, 120])
    fit = glm(f"y ~ {terms}", data[:400]).fit()
    cc.RiskModel.from_statsmodels(fit, design=COHORT).save(tmp_path / "model.json")
    ours = cc.load_model(tmp_path / "model.json").predict(data[400:])
    theirs = fit.get_prediction(data[400:]).summary_frame()[["mean", "mean_ci_lower", "mean_ci_upper"]]
    assert ours[["risk", "lower", "upper"]].to_numpy() == pytest.approx(theirs.to_numpy(), rel=1e-4)


def test_formulaics_terms_are_taken_too(monkeypatch):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", "formulaic")
    fit = glm("y ~ np.log(bmi) * smoke + C(male) + I(age > 60) + old:age").fit()
    assert risks(fit, people()) == pytest.approx(fit.predict())


@pytest.mark.parametrize("index", [np.arange(600)[::-1], np.arange(600) // 2])
def test_dropped_rows_are_left_out_of_the_check(index):
    data = people().set_axis(index)
    data["bmi"] = data["bmi"].where(np.arange(600) % 7 > 0)
    fit = glm("y ~ np.log(bmi)", data).fit()
    assert risks(fit, data.dropna()) == pytest.approx(fit.predict())


def test_a_matrix_with_computed_terms_is_checked_on_its_data():
    data = people()
    fit = sm.Logit(*patsy.dmatrices("y ~ np.log(bmi)", data, return_type="dataframe")).fit(disp=False)
    assert "Give those as `data`" in refusal(fit)
    assert risks(fit, data, data=data) == pytest.approx(fit.predict())


@pytest.mark.parametrize(
    ("fit", "cause"),
    [
        (lambda: glm().fit(maxiter=1), "did not converge"),
        (lambda: glm().fit(scale="X2"), "dispersion"),
        (lambda: glm().fit_regularized(alpha=0.1), "is penalised"),
        (lambda: glm().fit_regularized(alpha=0.1, L1_wt=0), "is penalised"),
        (lambda: glm().fit_regularized(alpha=0.01, refit=True), "penalised"),
        (lambda: glm().fit_constrained("age = 0"), "constrained"),
        (lambda: smf.logit("y ~ age + bmi", people()).fit_regularized(alpha=1, disp=False), "is penalised"),
        (lambda: glm("y ~ age + rare", people().eval("rare = y * (age > 70)")).fit(), "separation: 'rare'"),
        (lambda: glm("y ~ age + same", people().eval("same = y")).fit(), "separation: 'same'"),
        (lambda: glm("y ~ age + I(2 * age)").fit(), "collinear"),
        (lambda: glm("y ~ 0 + age").fit(), "one intercept"),
        (lambda: glm("y ~ bs(age, 4)").fit(), "'bs(age, 4)[0]'"),
        (lambda: glm("y ~ C(smoke, Sum)").fit(), "treatment contrasts"),
        (lambda: glm("y ~ center(age)").fit(), "'center(age)'"),
        (lambda: glm("y ~ I(age ** 2)", people().astype({"age": "int8"})).fit(), "overflow"),
    ],
)
def test_a_fit_that_would_mislead_is_refused_with_its_cause(fit, cause):
    assert cause in refusal(fit())


def test_stacked_copies_are_refused_until_declared():
    stacked = pd.concat([people().assign(imp=copy) for copy in (1, 2, 3)], ignore_index=True)
    fit = glm(data=stacked).fit()
    assert "'imp' marks 3 stacked copies" in refusal(fit)
    assert risks(fit, stacked, data=cc.read(stacked, all_rows=True)) == pytest.approx(fit.predict())
    one_copy = glm(data=stacked, subset=stacked["imp"] == 1).fit()
    assert risks(one_copy, people()) == pytest.approx(one_copy.predict())


def test_a_code_for_missing_is_refused_and_the_model_keeps_the_answer():
    data = people()
    data.loc[::20, "bmi"] = 999
    fit = glm(data=data).fit()
    assert "code for missing" in refusal(fit)
    assert risks(fit, data, data=cc.read(data, not_missing="bmi=999")) == pytest.approx(fit.predict())


def test_a_clustered_covariance_is_kept_but_never_corrected_as_if_people_were_independent():
    fit = glm().fit(cov_type="cluster", cov_kwds={"groups": np.arange(600) // 10})
    model = cc.RiskModel.from_statsmodels(fit, design=COHORT)
    assert model.coefficients["std_error"].tolist() == pytest.approx(fit.bse.tolist())
    assert "'cluster'" in model.notes[0]
    assert "sampled one by one" in refusal(fit, FRACTIONS)
    robust = glm().fit(cov_type="HC0")
    errors = cc.RiskModel.from_statsmodels(robust, design=FRACTIONS).coefficients["std_error"]
    assert errors[1:].tolist() == pytest.approx(robust.bse[1:].tolist())
