"""Imputed data. fixtures/reference/imputations.R made the copies, and mice's answers."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ccreport as cc

FOLDER = Path(__file__).parents[1] / "fixtures" / "reference"
FILE = FOLDER / "pima_imputed.csv"
MICE = json.loads((FOLDER / "imputations.json").read_text())
FORMULA = "type ~ glu + bp + skin + bmi + ped + age"
COHORT = cc.Cohort()
PUBLISHED = cc.RiskModel.from_coefficients(
    {"(Intercept)": -9, "glu": 0.035, "bmi": 0.06, "skin": 0.02, "bp": 0.02}
)


def pima():
    long = cc.read(FILE).verbatim().apply(lambda column: pd.to_numeric(column, errors="coerce"))
    return long.assign(type=(pd.read_csv(FILE)["type"] == "Yes").astype(int), older=long["age"] > 30)


def validated(data, imputations=".imp", **options):
    options = {"design": COHORT, "outcome": "type"} | options
    return cc.validate(PUBLISHED, data, imputations=imputations, **options)


def test_coefficients_match_mice(tmp_path):
    cc.fit(FORMULA, FILE, design=COHORT, imputations=".imp").save(tmp_path / "model.json")
    table = cc.load_model(tmp_path / "model.json").coefficients
    for name in ("estimate", "std_error", "p_value", "upper", "missing_information"):
        assert table[name].tolist() == pytest.approx(MICE[name], abs=1e-5), name


def test_measures_match_mice():
    result = validated(FILE)
    # pROC's variance is a cohort's. survey's is that of one stratum with equal weights.
    surveyed = validated(pima().assign(weight=2.0), design=cc.Weighted("weight"))
    for row in (result["auc"], surveyed["calibration_slope"]):
        assert [row.estimate, row.std_error] == pytest.approx(MICE[row.statistic], abs=1e-5)
    ratio = surveyed["observed_expected"]
    logged = [np.log(ratio.estimate), ratio.std_error / ratio.estimate]
    assert logged == pytest.approx(MICE["log_observed_expected"], abs=1e-5)
    imputed = next(each for each in result.exhibits if each.key == "imputed_values")
    assert dict(imputed.rows) == {"bmi": 3, "skin": 98, "bp": 13}
    assert (result["n"].estimate, result.study.imputations) == (300, 5)


def test_every_programs_long_file_gives_the_same():
    long = pima()
    incomplete = long[".id"].isin(long.loc[long.isna().any(axis=1), ".id"])
    flong = long.rename(columns={".imp": "_mi_m", ".id": "_mi_id"}).assign(_mi_miss=incomplete.astype(int))
    files = {
        ".imp": long.sample(frac=1, random_state=0),
        "_mi_m": flong[(long[".imp"] == 0) | incomplete],
        "_Imputation_": long[long[".imp"] > 0].drop(columns=".id").rename(columns={".imp": "_Imputation_"}),
    }
    for column, data in files.items():
        auc = validated(data, column, statistics="auc")["auc"]
        assert [auc.estimate, auc.std_error] == pytest.approx(MICE["auc"], abs=1e-9), column
        with pytest.raises(cc.InputError, match=f"imputations='{column}'"):
            validated(data, None)


def test_identical_copies_give_the_complete_datas_result():
    one = pima().query("`.imp` == 1")
    options = {"by": "older", "thresholds": 0.3}
    alone, pooled = (
        validated(one, None, **options),
        validated(pd.concat([one, one.assign(**{".imp": 2})]), **options),
    )
    for ours, theirs in zip(pooled.statistics, alone.statistics, strict=True):
        if ours.statistic != "hosmer_lemeshow":
            assert (ours.estimate, ours.lower, ours.p_value) == pytest.approx(
                (theirs.estimate, theirs.lower, theirs.p_value)
            ), ours
    assert pooled.curves.calibration.upper == pytest.approx(alone.curves.calibration.upper, abs=2e-3)
    assert pooled.curves.roc[0].y == pytest.approx(alone.curves.roc[0].y)
    assert pooled.curves.groups == alone.curves.groups


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda d: d.iloc[:-1], {}, "imputation 5 has 299"),
        (lambda d: d.assign(**{".id": d[".id"].where(d.index != 400, 999)}), {}, "each person"),
        (lambda d: d.assign(type=d["type"].where(d.index != 700, 1 - d["type"])), {}, "their outcomes"),
        (lambda d: d.assign(bmi=d["bmi"].where(d.index != 700)), {}, "who can be analysed"),
        (lambda d: d.assign(w=1 + d[".imp"] * d["ped"]), {"design": cc.Weighted("w")}, "differ in 'w'"),
        (lambda d: d[d[".imp"] < 2], {}, "has 1"),
        (lambda d: d, {"risk_curves": "bmi"}, "`risk_curves` cannot be pooled"),
        (lambda d: d, {"p_values": "bootstrap"}, "cannot repeat the imputation"),
    ],
)
def test_refusals(change, options, words):
    with pytest.raises(cc.InputError, match=words):
        validated(change(pima()), **options)


def test_a_pooled_model_knows_its_own_data(tmp_path):
    model = cc.fit("type ~ glu + ns(skin, 2) + factor(older)", pima(), design=COHORT, imputations=".imp")
    rival = cc.fit("type ~ skin", pima(), design=COHORT, imputations=".imp")
    own = cc.validate(model, compare=rival, bootstrap=10, thresholds=0.3)
    assert own.coefficients[1].estimate == model.coefficients["estimate"].iloc[1]
    assert own["auc_corrected"].estimate < own["auc"].estimate
    assert own.find("auc_difference", model="type ~ skin")[0].missing_information > 0
    assert own.comparators[0].coefficients[1].estimate == rival.coefficients["estimate"].iloc[1]
    own.save(tmp_path / "report.html")
    assert "pooled over 5 imputations" in (tmp_path / "report.html").read_text()
    model.save(tmp_path / "model.json")
    again = cc.validate(cc.load_model(tmp_path / "model.json"), pima(), design=COHORT, imputations=".imp")
    assert again.model.apparent
    assert again["calibration_slope"].by_construction


def test_clusters_and_a_horizon_keep_their_variance():
    long = pima().assign(clinic=lambda d: d[".id"] % 12, time=lambda d: 1 + d[".id"] % 7)
    options = {"design": cc.Cohort(clusters="clinic"), "outcome": "Surv(time, type)", "horizon": 5}
    copies = [validated(each, None, statistics="auc", **options)["auc"] for _, each in long.groupby(".imp")][
        1:
    ]
    result = validated(long, **options)
    within, between = (
        np.mean([each.std_error**2 for each in copies]),
        np.var([each.estimate for each in copies], ddof=1),
    )
    assert result["auc"].std_error == pytest.approx(np.sqrt(within + 1.2 * between))
    assert 5 < result["auc"].df < 11
    assert result.curves.incidence


def test_centres_are_pooled_after_the_imputations():
    result = validated(pima().assign(site=lambda d: d[".id"] % 4), centres="site")
    slopes = [result.find("calibration_slope", f"site={site}")[0] for site in range(4)]
    tau = next(each.tau for each in result.centres.spreads if each.statistic == "calibration_slope")
    weights = [1 / (each.std_error**2 + tau**2) for each in slopes]
    assert all(each.missing_information > 0 for each in slopes)
    expected = np.average([each.estimate for each in slopes], weights=weights)
    assert result["calibration_slope_pooled"].estimate == pytest.approx(expected)


def test_missing_values_are_counted_for_each_variable():
    result = validated(pima().query("`.imp` == 0"), None, statistics="auc")
    assert dict(result.exhibits[0].rows) == {"bmi": 3, "skin": 98, "bp": 13}
    assert sum(each.rows for each in result.study.dropped) == 100


def test_a_plans_criteria_are_judged_on_pooled_rows(tmp_path):
    pima().to_csv(tmp_path / "long.csv", index=False)
    (tmp_path / "plan.toml").write_text(
        f'format = 2\n[development]\nfile = "long.csv"\ndesign = "cohort"\nimputations = ".imp"\n[model]\n'
        f'formula = "{FORMULA}"\n[analysis]\nby = "older"\nr_check = false\n'
        '[[criteria]]\nstatistic = "scaled_brier"\n'
        'group = "older"\nat_least = -1\n'
    )
    result = cc.run(tmp_path / "plan.toml", tmp_path / "package")
    assert {each.outcome for each in result.criteria} == {"pass"}
    assert result.find("scaled_brier", "older=TRUE")[0].missing_information > 0
    saved = cc.load_model(tmp_path / "package" / "model.json")
    assert saved.coefficients["estimate"].tolist() == pytest.approx(MICE["estimate"], abs=1e-5)
    if shutil.which("Rscript"):
        script = ["Rscript", "--vanilla", tmp_path / "package" / "recompute.r", tmp_path]
        assert "are of imputation 1" in subprocess.check_output(script, text=True)


@pytest.mark.r
def test_r_checks_a_copy_and_mice_the_pooling():
    model = cc.fit("type ~ glu + ns(skin, 2)", FILE, design=COHORT, imputations=".imp")
    check = cc.validate(model, statistics=["auc", "brier"], r_check=True).cross_check
    assert check.status == "agreed", [check.reason, *check.comparisons[:3]]
    assert sum(each.authority == "mice" for each in check.comparisons) == 6


def test_a_pooled_model_knows_its_column_of_copies_under_any_name():
    long = pima().rename(columns={".imp": "copy"}).query("copy > 0")
    model = cc.fit(FORMULA, long, design=COHORT, imputations="copy")
    with pytest.raises(cc.InputError, match="stacked copies"):
        cc.validate(model, long, design=COHORT)
    with pytest.raises(cc.InputError, match="stacked copies"):
        model.recalibrate(long, design=COHORT)
    assert cc.validate(model, long, design=COHORT, imputations="copy", statistics="auc")["n"].estimate == 300
