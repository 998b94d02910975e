"""Checks of fitting, and of population risks. Each goes through the public interface."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from ccreport.api.verbs import fit, validate
from ccreport.design import CaseControl, Cohort
from ccreport.package.qualification import samples
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import FORMULA, cohort, everyone, sampled, weighted
from ccreport.risk_model import RiskModel, load_model

CHECKS = Checks()
_SCORING_FILE = """\
###PGS CATALOG SCORING FILE
rsID\teffect_allele\tother_allele\teffect_weight
rs1\tA\tG\t0.31
rs2\tC\tT\t0.87
"""
_PROFILES = {"unfavourable": [1, 0], "stage": [3, 3], "age": [4, 4]}


def _on_cohort(formula: str = FORMULA, people: Any = None, **options: Any) -> RiskModel:
    return fit(formula, cohort() if people is None else people, design=Cohort(), **options)


def _table(model: RiskModel) -> Values:
    table = model.coefficients
    return {"coefficients": table["estimate"], "standard errors": table["std_error"]}


@CHECKS.add("Logistic regression, odds ratios and their intervals", "R's glm and confint.default")
def logistic() -> Values:
    model = _on_cohort()
    limits = model.coefficients[["odds_ratio_lower", "odds_ratio_upper"]][1:].T
    logged = np.log(model.coefficients["p_value"])
    return {**_table(model), "odds ratio limits": limits, "log p-values": logged}


@CHECKS.add("Formulas: splines, factors, interactions and offsets", "R's glm, with the splines package")
def formulas() -> Values:
    written = {
        "splines": "ns(age, df = 3) + bs(stage + age, df = 4)",
        "factors and interactions": "factor(stage) * unfavourable + poly(age, 2)",
        "transformations and offsets": "log(age + 1) + I(stage^2) + cut(age, c(-1, 2, 5, 99))"
        " + offset(unfavourable)",
    }
    return {name: _on_cohort(f"y ~ {terms}").stored.coefficients for name, terms in written.items()}


@CHECKS.add("Counts of cases and controls", "R's glm")
def counts() -> Values:
    counted = cohort().groupby(["unfavourable", "stage"])["y"].agg(cases="sum", people="size").reset_index()
    return _table(_on_cohort("cbind(cases, people - cases) ~ unfavourable + stage", counted))


@CHECKS.add("Probit family", "R's glm")
def probit() -> Values:
    return _table(_on_cohort(family="probit"))


@CHECKS.add("Additive family", "R's glm, given the odds as its link")
def additive() -> Values:
    return {"coefficients": _on_cohort("y ~ unfavourable + late", family="additive").stored.coefficients}


@CHECKS.add("Firth's penalised fit", "brglm2")
def firth() -> Values:
    return {"coefficients": _on_cohort(people=cohort()[:80], firth=True).stored.coefficients}


@CHECKS.add("Several cohorts, with shared or separate effects", "R's glm")
def cohorts() -> Values:
    return {
        name: _on_cohort(
            "y ~ unfavourable", everyone(), cohorts="trial", heterogeneous=name == "heterogeneous"
        ).stored.coefficients
        for name in ("homogeneous", "heterogeneous")
    }


@CHECKS.add("Fit with sampling weights and strata", "survey's svyglm")
def weighted_fit() -> Values:
    return _table(fit(FORMULA, weighted(), design=samples.STRATIFIED))


@CHECKS.add("Missing genotypes", "The likelihood, maximised by R's optim and Newton steps", "Definition in R")
def genotypes() -> Values:
    return {
        f"effects, {name}": _on_cohort(
            "y ~ g1 + g2", genotypes="g*", complete_cases=name != "everyone"
        ).stored.coefficients[1:]
        for name in ("everyone", "complete cases")
    }


@CHECKS.add("Reading data files", "R's glm, on the data before they were saved")
def files() -> Values:
    import pyreadstat

    people = cohort()[["y", "unfavourable", "stage", "age"]]
    writers: dict[tuple[str, str], Callable[[Path], object]] = {
        ("CSV", "a.csv"): partial(people.to_csv, index=False),
        ("CSV with decimal commas", "b.csv"): partial(people.to_csv, index=False, sep=";", decimal=","),
        ("Parquet", "c.parquet"): people.to_parquet,
        ("Stata", "d.dta"): people.to_stata,
        ("SPSS", "e.sav"): partial(pyreadstat.write_sav, people),
        ("SAS transport", "f.xpt"): partial(pyreadstat.write_xport, people),
    }
    found = {}
    with TemporaryDirectory() as folder:
        for (kind, name), write in writers.items():
            write(path := Path(folder, name))
            found[kind] = _on_cohort(people=path).stored.coefficients
    return found


@CHECKS.add("PGS Catalog scoring files, on PLINK data that count another allele", "pROC, on the weighted sum")
def scoring_file() -> Values:
    people = cohort().dropna().astype(int)
    genotypes = {
        "SEX": 1,
        "PHENOTYPE": people["y"] + 1,
        "rs1_A(/G)": people["g1"],
        "rs2_T(/C)": 2 - people["g2"],
    }
    calls = pd.DataFrame({"FID": people["seqno"], "IID": people["seqno"], "PAT": 0, "MAT": 0, **genotypes})
    with TemporaryDirectory() as folder:
        score, raw = Path(folder, "score.txt"), Path(folder, "calls.raw")
        score.write_text(_SCORING_FILE, "utf-8")
        calls.to_csv(raw, sep=" ", index=False)
        result = validate(load_model(score), raw, outcome="PHENOTYPE", design=Cohort(), statistics="auc")
    return {"auc": result["auc"].estimate}


@CHECKS.add("Intercept correction by sampling fractions", "R's glm, with their log ratio as an offset")
def fractions() -> Values:
    people = sampled()
    gapped = people.assign(age=people["age"].mask((people["y"] == 0) & (people["seqno"] % 3 == 0)))
    matched = CaseControl(case_fraction=1, control_fraction={0: 0.2, 1: 1}, strata="local")
    return {
        name: fit(FORMULA, data, design=design).stored.coefficients
        for name, (data, design) in {
            "population coefficients": (people, samples.BY_FRACTIONS),
            "with rows dropped": (gapped, samples.BY_FRACTIONS),
            "with fractions by stratum": (weighted(), matched),
        }.items()
    }


@CHECKS.add(
    "Direction of the correction",
    "Sampled odds of 4, from 80% of the cases and 20% of the controls, are a risk of a half",
    "Worked example",
)
def worked_correction() -> Values:
    design = CaseControl(case_fraction=0.8, control_fraction=0.2)
    model = RiskModel.from_coefficients({"(Intercept)": 0.0, "x": float(np.log(4))}, design=design)
    return {"risk at sampled odds of 4": model.predict({"x": [1]})["risk"]}


@CHECKS.add("Calibration to a prevalence", "R's glm, and uniroot on the mean risk", "Definition in R")
def prevalence() -> Values:
    model = fit(FORMULA, sampled(), design=samples.BY_PREVALENCE)
    moved = model.calibrate(prevalence=samples.PREVALENCE, population=weighted(), weights="w")
    return {
        "on the reweighted sample": model.population_intercept,
        "on a weighted population": moved.population_intercept,
    }


@CHECKS.add(
    "Published models, from their coefficients",
    "1 / (1 + exp(-x)) at -5.5 and -2.1, and at 7.29 - 0.24 age",
    "Worked example",
)
def worked_risks() -> Values:
    failure = RiskModel.from_coefficients({"(Intercept)": -5.5, "early": 3.4}).predict({"early": [0, 1]})
    feeding = RiskModel.from_coefficients({"(Intercept)": 7.29, "age": -0.24})
    return {
        "risk at log-odds -5.5": failure["risk"][0],
        "risk at log-odds -2.1": failure["risk"][1],
        "risks at ages 24 and 16": feeding.predict({"age": [24, 16]})["risk"],
        "ratio and difference": feeding.contrast({"age": 24}, {"age": 16})["estimate"][2:],
    }


@CHECKS.add("Risks with intervals; model files; models from statsmodels", "R's predict.glm")
def prediction() -> Values:
    from statsmodels.discrete.discrete_model import Logit

    people, model = cohort(), _on_cohort()
    columns = people[["unfavourable", "stage", "age"]].assign(const=1.0)
    theirs = Logit(people["y"], columns[["const", "unfavourable", "stage", "age"]]).fit(disp=False)
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        models = {
            "risks and limits": model,
            "after saving and loading": load_model(path),
            "from statsmodels": RiskModel.from_statsmodels(theirs, design=Cohort()),
        }
    return {name: each.predict(_PROFILES)[["risk", "lower", "upper"]].T for name, each in models.items()}


@CHECKS.add(
    "Intervals of population risks from a case-control sample",
    "R's predict.glm, with the variance of the sample's log-odds exchanged for the population's",
    "Definition in R",
)
def population_intervals() -> Values:
    risks = fit(FORMULA, sampled(), design=samples.BY_FRACTIONS).predict(_PROFILES)
    return {"risks and limits": risks[["risk", "lower", "upper"]].T}


@CHECKS.add("Risk ratio, risk difference and risk curve", "survey's svycontrast, and R's predict.glm")
def contrasts() -> Values:
    model = _on_cohort()
    found = model.contrast(*({"unfavourable": value, "stage": 3, "age": 4} for value in (1, 0)))
    limits = found[["estimate", "lower", "upper"]]
    return {
        "risk ratio and limits": limits.loc["risk_ratio"],
        "risk difference and limits": limits.loc["risk_difference"],
        "risk curve, averaged": model.risk_curve("age", [1, 8])["risk"],
    }


@CHECKS.add("Recalibration", "R's glm")
def recalibration() -> Values:
    people, model = cohort(), RiskModel.from_risks("risk")
    return {
        f"risks, {name} refitted": model.recalibrate(
            people, design=Cohort(), outcome="y", slope=name == "slope"
        ).predict(people[:3])["risk"]
        for name in ("intercept", "slope")
    }
