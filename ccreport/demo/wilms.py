"""The National Wilms Tumor Study: fit to a case-control sample of trial 3, and validate on one of trial 4.

Both trials are whole cohorts, so the demonstration can show what the samples should have found.
"""

from importlib.resources import files

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ccreport.api.result import Result
from ccreport.api.verbs import fit, validate
from ccreport.design import CaseControl, Cohort
from ccreport.result import Column, Exhibit, Row
from ccreport.risk_model import RiskModel
from ccreport.validation import Analysis

SEED = 0
HORIZON = 3
FOLLOW_UP = "Surv(years, relapse)"
SHARE_OF_CASES, SHARE_OF_CONTROLS = 0.9, 0.25
CREDIT = (
    "The data are from the National Wilms Tumor Study (Breslow and Chatterjee, Applied Statistics 48:457,"
    " 1999), as nwtco in R's survival package (LGPL 2 or later)."
)


def trial(number: int) -> pd.DataFrame:
    with files("ccreport.data").joinpath("nwtco.csv").open("rb") as file:
        children = pd.read_csv(file).query(f"study == {number}")
    years, relapsed = (children["edrel"] / 365.25).round(4), children["rel"] == 1
    early = years <= HORIZON
    return pd.DataFrame(
        {
            "relapse": children["rel"].map({0: "no", 1: "yes"}),
            "histology": children["histol"].map({1: "Favourable", 2: "Unfavourable"}),
            "stage": children["stage"].map({1: "I", 2: "II", 3: "III", 4: "IV"}),
            "age": (children["age"] / 12).round(4),
            "years": years,
            # Late relapses were sampled as cases, so they would be too many among the controls.
            "early_relapse": relapsed.map({False: "no", True: "yes"}).where(relapsed == early),
        }
    ).reset_index(drop=True)


def case_control_sample(
    cohort: pd.DataFrame, generator: np.random.Generator
) -> tuple[pd.DataFrame, CaseControl]:
    cases, controls = (cohort[cohort["relapse"] == value] for value in ("yes", "no"))
    drawn = (
        cases.sample(frac=SHARE_OF_CASES, random_state=generator),
        controls.sample(frac=SHARE_OF_CONTROLS, random_state=generator),
    )
    design = CaseControl(
        case_fraction=len(drawn[0]) / len(cases), control_fraction=len(drawn[1]) / len(controls)
    )
    return pd.concat(drawn).sort_index().reset_index(drop=True), design


def relapse_rate(cohort: pd.DataFrame) -> Row:
    """Kaplan-Meier's, by the horizon."""
    result = validate(
        "risk",
        cohort.assign(risk=0.5),
        outcome=FOLLOW_UP,
        horizon=HORIZON,
        censoring="pooled",
        design=Cohort(),
        statistics=["event_rate"],
    )
    return result["event_rate"]


def truth_exhibit(model: RiskModel, development: pd.DataFrame) -> Exhibit:
    """Mean risks in the whole cohorts, which no real case-control study gets to see."""
    uncorrected = fit(model.stored.equation.name, development, design=Cohort())
    return Exhibit(
        key="whole_cohorts",
        section="summary",
        title="The correction, checked against the whole cohorts",
        caption=(
            "Mean predicted risk among all the children in each trial, without and with the intercept"
            " correction, and the Kaplan-Meier rate of relapse within three years. Trial 3's rate was"
            " declared as the prevalence."
        ),
        columns=[
            Column("Cohort", "text"),
            Column("Children", "count"),
            *(Column(label, "share") for label in ("Uncorrected", "Corrected", "True rate")),
        ],
        rows=[
            [
                name,
                float(len(cohort)),
                *(float(each.predict(cohort)["risk"].mean()) for each in (uncorrected, model)),
                relapse_rate(cohort).estimate,
            ]
            for name, cohort in (("Trial 3 (development)", trial(3)), ("Trial 4 (validation)", trial(4)))
        ],
    )


def samples() -> dict[int, tuple[pd.DataFrame, CaseControl]]:
    generator = np.random.default_rng(SEED)
    return {number: case_control_sample(trial(number), generator) for number in (3, 4)}


def inputs() -> tuple[dict[str, pd.DataFrame], dict[str, object]]:
    """The data files, and what the plan leaves to be filled in."""
    drawn, rate = samples(), relapse_rate(trial(3))
    blanks: dict[str, object] = {
        name: f"{getattr(rate, name):.4f}" for name in ("estimate", "lower", "upper")
    }
    blanks |= {"case_fraction": drawn[4][1].case_fraction, "control_fraction": drawn[4][1].control_fraction}
    return {f"trial{number}.csv": people for number, (people, _) in drawn.items()}, blanks


def amend(result: Result, analysis: Analysis) -> Result:
    exhibits = [truth_exhibit(analysis.model, samples()[3][0]), *result.exhibits]
    return replace(result, exhibits=exhibits, notes=[CREDIT, *result.notes])
