"""Checks of pooling over imputations."""

import numpy as np
import pandas as pd

from ccreport.api.verbs import fit, validate
from ccreport.design import Cohort
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import FORMULA, cohort
from ccreport.risk_model import RiskModel

CHECKS = Checks()


@CHECKS.add("Imputations: coefficients and the AUC, by Rubin's rules", "mice's pool and pool.scalar")
def pooled_over_imputations() -> Values:
    """Made-up copies, in which a third of the children take another child's age."""
    people = cohort()
    age, is_kept = people["age"], people["seqno"] % 3 != 0
    long = pd.concat(people.assign(copy=k, age=age.where(is_kept, np.roll(age, -k))) for k in (1, 2, 3))
    table = fit(FORMULA, long, design=Cohort(), imputations="copy").coefficients
    model = RiskModel.from_coefficients({"(Intercept)": -3, "unfavourable": 1, "age": 1 / 8})
    auc = validate(model, long, outcome="y", design=Cohort(), imputations="copy", statistics="auc")["auc"]
    return {
        "coefficients": table["estimate"].tolist(),
        "standard errors": table["std_error"].tolist(),
        "AUC": [auc.estimate, auc.std_error],
    }
