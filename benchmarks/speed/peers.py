"""ccreport beside other tools, in one run, with their answers checked against ours."""

import json
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

import ccreport as cc
from benchmarks.markdown import markdown_table
from benchmarks.speed.interfaces import Inputs, timed_in_r
from benchmarks.speed.jobs import FORMULA, PREDICTORS
from benchmarks.speed.timing import COMMAND, best_of, genotypes, normal_predictors, seconds, skewed_predictors
from ccreport.data import csv_bytes

COHORT = cc.Cohort()


def in_r(job, data):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data.csv")
        file.write_bytes(csv_bytes(data))
        script = Path(__file__).with_suffix(".R")
        found = json.loads(
            subprocess.run(["Rscript", script, job, file], stdout=subprocess.PIPE, check=True).stdout
        )
    return found["seconds"], found["answer"]


def beside(ours, peer, tolerance):
    """The peer's time, once its answer is seen to be ours."""
    np.testing.assert_allclose(peer[1], ours, atol=tolerance, rtol=0)
    return peer[0]


def fit():
    return _fit(normal_predictors(1_000_000).drop(columns="risk"))


def skewed_fit():
    # L-BFGS warns that its 100 iterations were too few. Its answer is still checked.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return _fit(skewed_predictors(1_000_000))


def _fit(data):
    took, model = best_of(lambda: cc.fit("y ~ .", data, design=COHORT))
    estimates, errors = model.coefficients[["estimate", "std_error"]].to_numpy().T
    x, y = np.asfortranarray(data.drop(columns="y")), data["y"].to_numpy(dtype=float)
    with_intercept = sm.add_constant(x)
    scikit = LogisticRegression(C=np.inf, solver="newton-cholesky")
    glum = GeneralizedLinearRegressor(family="binomial", alpha=0)
    # scikit-learn and glum stop early by default, and give no standard errors.
    return took, {
        "scikit-learn, newton-cholesky": beside(
            estimates[1:], best_of(lambda: scikit.fit(x, y).coef_[0]), 2e-3
        ),
        "scikit-learn, lbfgs": beside(
            estimates[1:], best_of(lambda: LogisticRegression(C=np.inf).fit(x, y).coef_[0]), 2e-3
        ),
        "glum": beside(estimates[1:], best_of(lambda: glum.fit(x, y).coef_), 2e-3),
        "statsmodels Logit": beside(
            errors, best_of(lambda: sm.Logit(y, with_intercept).fit(disp=False).bse), 1e-9
        ),
        "R glm": beside(errors, in_r("glm", data), 1e-6),
    }


def auc():
    data = normal_predictors(1_000_000)[["y", "risk"]]
    y, risk = data["y"].to_numpy(), data["risk"].to_numpy()
    took, found = best_of(lambda: cc.stats.auc(y, risk), repeats=15)
    return took, {
        "scikit-learn, no interval": beside(
            found.estimate, best_of(lambda: roc_auc_score(y, risk), repeats=15), 1e-12
        ),
        "pROC": beside([found.estimate, found.lower, found.upper], in_r("auc", data), 1e-10),
    }


def validation():
    data = normal_predictors(1_000_000)[["y", "risk"]]
    took, result = best_of(lambda: cc.validate("risk", data, outcome="y", design=COHORT))
    ours = [result["calibration_slope"].estimate, result["brier"].estimate, result["auc"].lower]
    return took, {"val.prob and pROC's interval": beside(ours, in_r("validation", data), 1e-4)}


def four_statistics():
    data, keys = (
        normal_predictors(1_000_000)[["y", "risk"]],
        ["calibration_in_the_large", "calibration_slope", "brier", "auc"],
    )
    took, result = best_of(lambda: cc.validate("risk", data, outcome="y", design=COHORT, statistics=keys))
    y, risk = data["y"].to_numpy(dtype=float), data["risk"].to_numpy()

    def by_hand():
        log_odds = np.log(risk / (1 - risk))
        level = sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=log_odds).fit().params[0]
        slope = sm.Logit(y, sm.add_constant(log_odds)).fit(disp=False).params[1]
        return level, slope, brier_score_loss(y, risk), roc_auc_score(y, risk)

    return took, {
        "statsmodels and scikit-learn": beside([result[key].estimate for key in keys], best_of(by_hand), 1e-8)
    }


def optimism():
    data = normal_predictors(10_000).drop(columns="risk")
    model, keys = (
        cc.fit("y ~ .", data, design=COHORT),
        ["auc_corrected", "brier_corrected", "calibration_slope_corrected"],
    )
    took, result = best_of(lambda: cc.validate(model, bootstrap=200, statistics=keys))
    return took, {"rms::validate": beside(result["auc_corrected"].estimate, in_r("optimism", data), 2e-3)}


def auc_bootstrap():
    data = normal_predictors(10_000)[["y", "risk"]]
    took, result = best_of(
        lambda: cc.validate(
            "risk", data, outcome="y", design=COHORT, bootstrap=2_000, statistics="auc_bootstrap"
        )
    )
    return took, {
        "pROC": beside(
            [result["auc_bootstrap"].lower, result["auc_bootstrap"].upper], in_r("auc_bootstrap", data), 2e-3
        )
    }


def tail_bootstrap():
    data = genotypes(9_098, 19)
    model = cc.fit("y ~ .", data, design=cc.CaseControl())
    took, _ = best_of(lambda: cc.validate(model, statistics="tail_max", p_values="bootstrap", draws=1_000))
    return took, {"glm.fit alone": beside(model.coefficients["estimate"], in_r("refits", data), 1e-6)}


def reading(suffix, by_pandas):
    with tempfile.TemporaryDirectory() as folder:
        file = Inputs("people", 1_000_000, folder).file(f"data{suffix}")
        took, ours = best_of(lambda: cc.read(file).select(PREDICTORS))
        return took, {"pandas": beside(ours, best_of(lambda: by_pandas(file)), 1e-12)}


def from_r():
    with tempfile.TemporaryDirectory() as folder:
        given, fitting = Inputs("people", 1_000_000, folder), f"glm({FORMULA}, binomial, people)"
        validating = "cc_validate(fit, case_control(prevalence = 0.03), r_check = FALSE)"
        took, ours, _ = timed_in_r(given, validating, f"fit <- {fitting}", "coef(found)")
        return took, {"that glm call": beside(ours, timed_in_r(given, fitting, "", "coef(found)"), 1e-6)}


def start_up():
    def run(*arguments):
        subprocess.run(arguments, stdout=subprocess.DEVNULL, check=True)

    return best_of(lambda: run(COMMAND, "--help"), 10)[0], {
        "import pandas": best_of(lambda: run(sys.executable, "-c", "import pandas"), 10)[0]
    }


JOBS = {
    "Fit with standard errors, 1,000,000 x 20": fit,
    "Fit to correlated, skewed predictors": skewed_fit,
    "AUC with DeLong's interval, 1,000,000": auc,
    "Whole default validation of risks, 1,000,000": validation,
    "Only its intercept, slope, Brier score and AUC": four_statistics,
    "Optimism bootstrap, 200 refits, 10,000 x 20": optimism,
    "AUC bootstrap, 2,000 draws, 10,000": auc_bootstrap,
    "Tail-test bootstrap, 1,000 refits, 9,098 x 19": tail_bootstrap,
    "`ccreport --help`": start_up,
    "Read and check 20 columns of CSV, 1,000,000": lambda: reading(
        ".csv", partial(pd.read_csv, usecols=PREDICTORS)
    ),
    "The same of Parquet": lambda: reading(".parquet", partial(pd.read_parquet, columns=PREDICTORS)),
    "Whole `cc_validate` of a `glm` in R, 1,000,000 x 20": from_r,
}


def table(only):
    rows = []
    for name, job in JOBS.items():
        if only in name:
            ours, peers = job()
            for place, (peer, theirs) in enumerate(sorted(peers.items(), key=lambda item: item[1])):
                rows.append(
                    [
                        *(["", ""] if place else [name, seconds(ours)]),
                        peer,
                        seconds(theirs),
                        f"{theirs / ours:.1f}x",
                    ]
                )
    return markdown_table(["Job", "ccreport, s", "Beside", "Its time, s", "Ratio"], rows)
