"""Checks of a score that only ranks people."""

from typing import Any

from ccreport.api.result import Result
from ccreport.api.verbs import validate
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import BY_PREVALENCE, everyone, sampled
from ccreport.stats.catalogue import BANDS

CHECKS = Checks()


def _of_points(**options: Any) -> Result:
    people = sampled().assign(points=lambda each: 3 * each["unfavourable"] + each["stage"])
    return validate("points", people, outcome="y", design=BY_PREVALENCE, risk_scale="score", **options)


@CHECKS.add("A score: odds ratio per SD, added value and likelihood ratios", "R's glm and anova, and pROC")
def marker() -> Values:
    found = _of_points(adjust="age", thresholds=4)
    ratio, gain = found["odds_ratio_per_sd"], found["auc_gain"]
    return {
        "odds ratio per SD": [ratio.estimate, ratio.lower, ratio.upper],
        "likelihood-ratio test": found["added_value_test"].estimate,
        "AUCs": [found[key].estimate for key in ("auc", "auc_without_score", "auc_with_score")],
        "gain in AUC and standard error": [gain.estimate, gain.std_error],
        "likelihood ratios": [
            found.find(f"{side}_likelihood_ratio")[0].estimate for side in ("positive", "negative")
        ],
    }


@CHECKS.add(
    "A score: R-squared on the liability scale",
    "R's lm, and the formula of Lee et al., Genetic Epidemiology 36:214 (2012)",
    "Definition in R",
)
def liability() -> Values:
    return {
        "alone": _of_points()["liability_r2"].estimate,
        "added to age": _of_points(adjust="age")["liability_r2"].estimate,
    }


@CHECKS.add(
    "A score: odds ratios by percentile, with limits",
    "R's glm, on bands built from the definition",
    "Definition in R",
)
def percentiles() -> Values:
    found = validate(
        "age", everyone(), outcome="y", design=BY_PREVALENCE, risk_scale="score", adjust="unfavourable"
    )
    rows = {key.removeprefix("odds_ratio_percentile_"): found[key] for key in BANDS}
    return {band: [row.estimate, row.lower, row.upper] for band, row in rows.items()}
