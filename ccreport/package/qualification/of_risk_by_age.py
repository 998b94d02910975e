"""A check of absolute risk from rates by age."""

import pandas as pd

from ccreport.api.verbs import fit
from ccreport.design import Cohort
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import cohort

CHECKS = Checks()


@CHECKS.add(
    "Risk by age, from incidence and competing mortality",
    "R's glm, uniroot for the baseline, and Matrix's expm of the three-state process",
    "Definition in R",
)
def risk_by_age() -> Values:
    bands = ["50-54", "55-59", "60+"]
    model = fit("y ~ unfavourable + stage", cohort(), design=Cohort()).calibrate(
        incidence=pd.DataFrame({"age": bands, "rate": [300, 500, 900]}),
        mortality=pd.DataFrame({"age": bands, "rate": [400, 700, 1500]}),
        per=100_000,
        population=cohort(),
        age="now",
        years=10,
    )
    people = {"unfavourable": [0, 1], "stage": [1, 4], "now": [50, 53.5]}
    return {"over 10 years": model.predict(people)["risk"], "to 70": model.predict(people, to_age=70)["risk"]}
