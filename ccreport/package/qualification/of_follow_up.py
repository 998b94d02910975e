"""Checks of risks at a horizon."""

from typing import Any

import pandas as pd

from ccreport.api.verbs import fit, validate
from ccreport.design import Cohort
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import FORMULA, cohort
from ccreport.risk_model import RiskModel

CHECKS = Checks()
HORIZON = 3


def _with_competing_events(risk: str, keys: list[str], **options: Any) -> pd.DataFrame:
    """Every fourth relapse is called a competing event."""
    people = cohort()
    people = people.assign(
        ending=people["y"] * (1 + (people["seqno"] % 4 == 0)), by_stage=people["stage"] / 20
    )
    options |= {"outcome": "Surv(years, ending)", "horizon": HORIZON, "case_value": 1, "statistics": keys}
    return validate(risk, people, design=Cohort(), **options).to_frame().set_index("statistic")


@CHECKS.add(
    "Event rate, AUC and Brier score at a horizon, with competing events and pooled censoring",
    "R's survival: survfit; and riskRegression: Score",
)
def pooled_censoring() -> Values:
    keys = ["event_rate", "auc", "brier"]
    table = _with_competing_events("risk", keys, censoring="pooled")
    errors = {f"{key}, standard error": table["std_error"][key] for key in keys}
    return {key: table["estimate"][key] for key in keys} | errors


@CHECKS.add("Censoring estimated within levels of risk", "R's survival: survfit in each level")
def censoring_within_risk() -> Values:
    return {"event rate": _with_competing_events("by_stage", ["event_rate"])["estimate"]["event_rate"]}


@CHECKS.add("Logistic regression at a horizon", "R's glm, with the weights of survival's rttright")
def fit_at_a_horizon() -> Values:
    formula = FORMULA.replace("y ~", "Surv(years, y) ~")
    model = fit(formula, cohort(), design=Cohort(), horizon=HORIZON, censoring="pooled")
    return {"coefficients": model.coefficients["estimate"]}


@CHECKS.add("A published Cox model's risks", "R's survival: survfit of a coxph")
def cox_risks() -> Values:
    model = RiskModel.from_coefficients(
        {"stage": 0.25, "age": 0.08}, baseline_survival=0.842186225062, mean_score=1, horizon=HORIZON
    )
    return {"risks": model.predict({"stage": [1, 2, 3], "age": [1, 5, 12]})["risk"]}
