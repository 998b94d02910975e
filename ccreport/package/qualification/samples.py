"""The samples that the checks run on. They are drawn by rule, so that known_answers.R has the same people."""

from importlib.resources import files

import numpy as np
import pandas as pd

from ccreport.design import CaseControl, Weighted
from ccreport.logistic import expit

FORMULA = "y ~ unfavourable + stage + age"
THRESHOLD, PREVALENCE = 0.2, 0.13
BY_FRACTIONS = CaseControl(case_fraction=0.8, control_fraction=0.25)
BY_PREVALENCE = CaseControl(prevalence=PREVALENCE)
STRATIFIED = Weighted("w", strata=["y", "local"])


def everyone() -> pd.DataFrame:
    """Both trials, with two fixed columns of risks, and two made-up genotypes that lack some calls."""
    with files("ccreport.data").joinpath("nwtco.csv").open("rb") as file:
        raw = pd.read_csv(file)
    number, stage, age = raw["seqno"], raw["stage"], raw["age"] / 12
    unfavourable, local = raw["histol"] - 1, raw["instit"] - 1
    return pd.DataFrame(
        {
            "seqno": number,
            "y": raw["rel"],
            "trial": raw["study"],
            "unfavourable": unfavourable,
            "local": local,
            "stage": stage,
            "age": age,
            "years": raw["edrel"] / 365.25,
            "late": (stage > 2).astype(int),
            "g1": (stage - 1).clip(upper=2).mask(number % 11 == 0),
            "g2": (unfavourable + local).mask(number % 7 == 0),
            "risk": expit((-3.1 + 1.7213 * unfavourable + 0.2517 * stage + 0.0793 * age).to_numpy()),
            "rival": expit((-2.6 + 1.4319 * local + 0.1187 * age).to_numpy()),
            "w": np.where((raw["rel"] == 1) | (local == 1), 1, 5),
        }
    )


def cohort() -> pd.DataFrame:
    return everyone().query("trial == 4")


def sampled() -> pd.DataFrame:
    """Four cases in five, and one control in four."""
    people = cohort()
    return people[np.where(people["y"] == 1, people["seqno"] % 5 != 0, people["seqno"] % 4 == 0)]


def weighted() -> pd.DataFrame:
    """Every case, everyone whose own hospital read the histology as unfavourable, and a fifth of the rest."""
    people = cohort()
    return people[(people["w"] == 1) | (people["seqno"] % 5 == 0)]
