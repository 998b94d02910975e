"""Missing codes, labels, single precision and letter case. The authority is the same data, made plain."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main
from tests.studies import FIXTURES

COHORT = cc.Cohort()
FORMATS = FIXTURES / "formats"
LABELLED = ["coded.dta", "coded.sav", "coded.rds"]


@pytest.fixture
def people():
    rng = np.random.default_rng(1)
    frame = pd.read_csv(FORMATS / "coded.csv")
    return frame.assign(
        bmi=rng.normal(26, 4, len(frame)).round(1),
        kids=rng.integers(0, 4, len(frame)),
        habit=rng.choice(["never", "former"], len(frame)),
    )


def with_value(frame, name, value, rows):
    return frame.assign(**{name: frame[name].astype(object).mask(frame.index < rows, value).infer_objects()})


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def fit(formula, data, **options):
    return cc.fit(formula, data, design=COHORT, **options)


def risks(model, data):
    return model.predict(data)["risk"].to_numpy()


def auc(model, data, **options):
    result = cc.validate(model, data, design=COHORT, statistics=["auc"], r_check=False, **options)
    return result.to_frame().set_index("statistic").loc["auc", "estimate"]


def command(*words, status=0):
    ran = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert ran.exit_code == status, ran.output
    return ran


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("file", LABELLED)
@pytest.mark.parametrize("case_value", [None, 1, "1"])
def test_labels_that_are_numbers_are_the_values(people, file, case_value):
    plain = fit("case ~ age + smoker", people)
    model = fit("case ~ age + smoker", FORMATS / file, case_value=case_value)
    assert_same(risks(model, people), risks(plain, people))
    assert_same(risks(plain, FORMATS / file), risks(plain, people))
    with pytest.raises(cc.InputError, match="holds '0' and '1'"):
        fit("case ~ age", FORMATS / file, case_value=2)


def test_a_model_of_the_hidden_codes_is_not_given_the_labels(people):
    model = fit("case ~ smoker", people.assign(smoker=people["smoker"] + 1))
    with pytest.raises(cc.InputError, match="coded 1 = '0'"):
        model.predict(FORMATS / "coded.sav")


@pytest.mark.parametrize("file", LABELLED)
def test_predictions_keep_the_meaning_of_a_labelled_outcome(people, file, tmp_path):
    model = fit("case ~ age + smoker", people)
    model.save(tmp_path / "m.json")
    command("predict", FORMATS / file, "--model", tmp_path / "m.json", "-o", tmp_path / "risks.csv")
    for outcome in ("status", "case"):
        assert auc("risk", tmp_path / "risks.csv", outcome=outcome) == pytest.approx(auc(model, people))


@pytest.mark.parametrize(
    ("labelled", "plain"),
    [
        ("as.numeric(drinks)", "drinks"),
        ("drinks", "factor(drinks)"),
        ("factor(drinks)", "factor(drinks)"),
        ("I(drinks == 'daily')", "I(drinks == 7)"),
    ],
)
def test_a_labelled_column_is_its_codes_or_its_labels_as_the_formula_asks(people, labelled, plain):
    model = fit(f"case ~ {labelled}", cc.read(FORMATS / "coded.dta", missing="refused"))
    known = people.assign(drinks=people["drinks"].replace(9, np.nan))
    assert_same(risks(model, FORMATS / "coded.sav"), risks(fit(f"case ~ {plain}", known), known))


def test_a_label_that_means_missing_is_not_a_quantity():
    with pytest.raises(cc.InputError, match="9, labelled 'refused'"):
        fit("case ~ as.numeric(drinks)", FORMATS / "coded.dta")


@pytest.mark.parametrize("formula", ["case ~ bmi", "case ~ log(bmi)", "case ~ age + offset(bmi / 1000)"])
def test_a_repeated_code_stops_a_fit_and_a_single_one_gets_a_note(people, formula):
    with pytest.raises(cc.InputError, match=r"--missing 'bmi=999'.*--not-missing 'bmi=999'"):
        fit(formula, with_value(people, "bmi", 999, 2))
    assert any("holds 999 in 1 row" in note for note in fit(formula, with_value(people, "bmi", 999, 1)).notes)


def test_a_code_stops_every_use_of_a_model(people):
    model, coded = fit("case ~ bmi", people), with_value(people, "bmi", 999, 2)
    counted = with_value(people, "bmi", 999, 1).assign(n=2)
    for use in (
        lambda: model.predict(coded),
        lambda: auc(model, coded),
        lambda: model.recalibrate(coded, design=COHORT),
        lambda: model.calibrate(prevalence=0.1, population=coded),
        lambda: fit("case ~ bmi", counted, counts="n"),
        lambda: auc(model, counted, counts="n"),
        lambda: model.calibrate(prevalence=0.1, population=counted, counts="n"),
    ):
        with pytest.raises(cc.InputError, match="holds 999"):
            use()


@pytest.mark.parametrize(("option", "meaning"), [("--missing", np.nan), ("--not-missing", 999)])
def test_a_model_file_keeps_the_answer(people, option, meaning, tmp_path):
    data, model = saved(with_value(people, "bmi", 999, 6), tmp_path / "d.csv"), tmp_path / "m.json"
    command("fit", data, "--formula", "case ~ bmi", "--cohort", option, "bmi=999", "-o", model)
    found = pd.read_csv(io.StringIO(command("predict", data, "--model", model).stdout))["risk"]
    # On another scale, the value is no code.
    plain = with_value(people, "bmi", meaning, 6).eval("bmi = bmi / 7")
    assert_same(found, risks(fit("case ~ bmi", plain), plain))


def test_what_new_data_declare_overrules_the_model(people):
    coded = with_value(people, "bmi", 999, 6)
    model = fit("case ~ bmi", cc.read(coded, missing="bmi=999"))
    assert np.isfinite(risks(model, cc.read(coded, not_missing=999))).all()
    with pytest.raises(cc.InputError, match="both missing and not missing"):
        cc.read(coded, missing="bmi=999", not_missing="bmi=999.0")


def test_a_model_keeps_its_outcomes_code_for_missing(people):
    coded = with_value(people, "case", 9, 6)
    model = fit("case ~ age", cc.read(coded, missing="case=9"))
    assert auc(model, coded) == auc(model, people[6:])


def test_a_word_for_missing_does_not_turn_counts_into_a_category(people, tmp_path):
    data = saved(with_value(people, "kids", "Unknown", 20), tmp_path / "d.csv")
    with pytest.raises(cc.InputError, match="'Unknown' among numbers"):
        fit("case ~ kids", data)
    model = fit("case ~ kids", cc.read(data, missing="unknown"))
    assert_same(risks(model, data)[20:], risks(fit("case ~ kids", people[20:]), people[20:]))
    as_level = risks(fit("case ~ factor(kids)", data), data)
    assert_same(as_level[:20], people["case"][:20].mean())
    assert_same(risks(fit("case ~ kids", cc.read(data, not_missing="kids=unknown")), data), as_level)


def test_a_capped_count_stays_a_category(people, tmp_path):
    data = saved(people.assign(kids=people["kids"].replace({2: "2+", 3: "2+"})), tmp_path / "d.csv")
    expected = people["case"].groupby(people["kids"].clip(upper=2)).transform("mean")
    assert_same(risks(fit("case ~ kids", data), data), expected)


def test_new_data_may_spell_a_level_with_other_capitals(people):
    model = fit("case ~ habit", people)
    found = model.predict({"habit": ["FORMER", "former", "Never"]})
    assert_same(found["risk"], risks(model, {"habit": ["former", "former", "never"]}))
    assert any("other capitals" in note for note in found.attrs["notes"])
    genes = fit("case ~ gene", people.assign(gene=people["habit"].map({"never": "AA", "former": "Aa"})))
    with pytest.raises(cc.InputError, match="'aa'"):
        genes.predict({"gene": ["aa"]})


def test_a_stata_float_is_on_the_same_side_of_a_threshold_as_in_a_csv(people, tmp_path):
    plain = pd.DataFrame({"y": people["case"], "risk": np.array([0.2, 0.35, 0.35, 0.7])[people["kids"]]})
    plain.astype({"risk": "float32"}).to_stata(tmp_path / "d.dta", write_index=False)
    found, expected = (
        cc.validate("risk", data, outcome="y", design=COHORT, thresholds=0.35, r_check=False).to_frame()
        for data in (tmp_path / "d.dta", plain)
    )
    rows = expected["threshold"] == 0.35
    assert rows.any()
    assert_same(found["estimate"][rows], expected["estimate"][rows])


@pytest.mark.r
def test_a_live_fit_declares_its_real_values():
    from rpy2 import robjects

    glm = robjects.r("glm(am ~ wt, binomial, transform(mtcars, wt = replace(wt, 3:4, 99)))")
    with pytest.raises(cc.InputError, match="holds 99"):
        cc.RiskModel(glm, design=COHORT)
    model = cc.RiskModel(glm, design=COHORT, not_missing="wt=99")
    np.testing.assert_allclose(
        risks(model, {"wt": [99, 99, 2.62]}), np.array(glm.rx2("fitted.values"))[[2, 3, 0]], 1e-6
    )
