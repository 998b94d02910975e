"""Checks of a score that only ranks people."""

from ccreport.api.verbs import validate
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import BY_PREVALENCE, sampled

CHECKS = Checks()


@CHECKS.add("A score: odds ratio per SD, added value and likelihood ratios", "R's glm and anova, and pROC")
def marker() -> Values:
    people = sampled().assign(points=lambda each: 3 * each["unfavourable"] + each["stage"])
    found = validate(
        "points", people, outcome="y", design=BY_PREVALENCE, risk_scale="score", adjust="age", thresholds=4
    )
    ratio = found["odds_ratio_per_sd"]
    return {
        "odds ratio per SD": [ratio.estimate, ratio.lower, ratio.upper],
        "likelihood-ratio test": found["added_value_test"].estimate,
        "AUCs": [found[key].estimate for key in ("auc", "auc_without_score", "auc_with_score")],
        "likelihood ratios": [
            found.find(f"{side}_likelihood_ratio")[0].estimate for side in ("positive", "negative")
        ],
    }
