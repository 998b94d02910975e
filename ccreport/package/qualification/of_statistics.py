"""Checks of performance measures and tests of fit. Each goes through the public interface."""

from collections.abc import Sequence
from typing import Any

from ccreport.api import verbs
from ccreport.api.result import Result
from ccreport.design import CaseControl, Cohort, Design, Weighted
from ccreport.package.qualification import samples
from ccreport.package.qualification.check import Checks, Values
from ccreport.package.qualification.samples import FORMULA, STRATIFIED, THRESHOLD, cohort, sampled, weighted
from ccreport.result import Row
from ccreport.risk_model import RiskModel
from ccreport.simulation.power import simulate
from ccreport.stats import catalogue

CHECKS = Checks()
MEASURES = (
    *("mean_risk", "observed_expected", "calibration_in_the_large", "calibration_intercept"),
    *("calibration_slope", "brier", "log_loss", "scaled_brier", *catalogue.AT_THRESHOLDS),
)
_MEASURED = "O/E, calibration-in-the-large, slope, Brier score, log loss, threshold measures and net benefit"
_SURVEY = "survey's svymean, svyratio, svyglm and svycontrast"
_RAO = "R's score test for each direction (anova.glm), on directions built from the definition"


def _fixed(people: Any, design: Design, keys: Sequence[str], **options: Any) -> Result:
    return verbs.validate("risk", people, outcome="y", design=design, statistics=keys, **options)


def _model() -> RiskModel:
    return verbs.fit(FORMULA, sampled(), design=samples.BY_FRACTIONS)


def _apparent(key: str, **options: Any) -> Row:
    return verbs.validate(_model(), statistics=key, **options)[key]


def _estimates(people: Any, design: Design, keys: Sequence[str], **options: Any) -> Values:
    result = _fixed(people, design, keys, **options)
    return {key: result[key].estimate for key in keys}


def with_errors(people: Any, design: Design, keys: Sequence[str], **options: Any) -> Values:
    result = _fixed(people, design, keys, thresholds=THRESHOLD, **options)
    return {key: [result[key].estimate, result[key].std_error] for key in keys}


@CHECKS.add("The numbers of people and cases, and the population's intercept", "R's glm, with an offset")
def description() -> Values:
    keys = ["n", "cases", "population_intercept"]
    result = verbs.validate(_model(), statistics=keys)
    return {key: result[key].estimate for key in keys}


@CHECKS.add("AUC with DeLong's interval", "pROC")
def auc() -> Values:
    row = _fixed(cohort(), Cohort(), ["auc"])["auc"]
    return {"AUC and standard error": [row.estimate, row.std_error], "DeLong limits": [row.lower, row.upper]}


@CHECKS.add("AUC under other designs", "pROC, with each row repeated by its weight")
def weighted_auc() -> Values:
    return {
        "under weights": _estimates(weighted(), STRATIFIED, ["auc"])["auc"],
        "with no prevalence": _estimates(sampled(), CaseControl(), ["auc"])["auc"],
    }


@CHECKS.add("Bootstrap interval of the AUC", "pROC, within simulation error")
def auc_bootstrap() -> Values:
    row = _fixed(cohort(), Cohort(), ["auc_bootstrap"], bootstrap=10_000)["auc_bootstrap"]
    return {"percentile limits": [row.lower, row.upper]}


@CHECKS.add("Paired difference in AUC", "pROC's roc.test")
def auc_difference() -> Values:
    row = _fixed(cohort(), Cohort(), ["auc_difference"], compare="rival")["auc_difference"]
    return {"difference and p-value": [row.estimate, row.p_value]}


@CHECKS.add("Cohort: Brier score, calibration line and Spiegelhalter's test", "rms's val.prob")
def cohort_measures() -> Values:
    keys = ["brier", "calibration_slope", "calibration_intercept", "spiegelhalter"]
    return _estimates(cohort(), Cohort(), keys)


@CHECKS.add(f"Known prevalence: {_MEASURED}, with standard errors", _SURVEY)
def prevalence_measures() -> Values:
    return with_errors(sampled(), samples.BY_PREVALENCE, MEASURES)


@CHECKS.add("A prevalence for each stratum: the measures of a known prevalence", _SURVEY)
def matched_measures() -> Values:
    design = CaseControl(strata="late", prevalence={0: 0.1, 1: 0.2}, shares={0: 7, 1: 3})
    return with_errors(sampled(), design, MEASURES)


@CHECKS.add("A prevalence with an interval", "survey's variance, plus the delta method's", "Definition in R")
def uncertain_prevalence() -> Values:
    design = CaseControl(prevalence=samples.PREVALENCE, prevalence_interval=(0.1, 0.16))
    return with_errors(sampled(), design, ["brier"])


@CHECKS.add("Sensitivity to the prevalence", "Means among cases and controls, reweighted", "Definition in R")
def other_prevalences() -> Values:
    table = _fixed(sampled(), samples.BY_PREVALENCE, ["auc"], prevalences=[0.05, 0.2]).exhibits[0]
    column = [each.label for each in table.columns].index("Observed / expected")
    return {"O/E": [cell[0] for row in table.rows if isinstance(cell := row[column], tuple)]}


@CHECKS.add("Sampling weights: the measures of a known prevalence, and the event rate", _SURVEY)
def weighted_measures() -> Values:
    return with_errors(weighted(), Weighted("w"), [*MEASURES, "event_rate"])


@CHECKS.add(
    "Sampling fractions: the estimates of those measures, and the event rate's standard error",
    f"{_SURVEY}; the binomial standard error",
)
def fraction_measures() -> Values:
    found = with_errors(sampled(), samples.BY_FRACTIONS, [*MEASURES, "event_rate"])
    estimates = {key: estimate for key, (estimate, _) in found.items()}
    return estimates | {"standard error of the event rate": found["event_rate"][1]}


@CHECKS.add("Intervals of shares and ratios", "survey's svyciprop and svycontrast")
def intervals() -> Values:
    keys = {"event rate, Korn-Graubard": "event_rate", "O/E, log scale": "observed_expected"}
    result = _fixed(weighted(), Weighted("w"), list(keys.values()))
    return {name: [result[key].lower, result[key].upper] for name, key in keys.items()}


@CHECKS.add("Risks on the sample's scale", "survey's svyratio, on the corrected risks")
def sample_scale() -> Values:
    return _estimates(sampled(), samples.BY_FRACTIONS, ["observed_expected"], risk_scale="sample")


@CHECKS.add("Subgroups", "survey's svyby; standard errors within a small-sample factor that differs")
def subgroups() -> Values:
    result = _fixed(weighted(), STRATIFIED, ["observed_expected"], by="late")
    rows = [result.get("observed_expected", group=f"late={level}") for level in (0, 1)]
    return {"O/E": [row.estimate for row in rows], "standard errors": [row.std_error for row in rows]}


@CHECKS.add(
    "Paired differences in Brier score, sensitivity, specificity and net benefit",
    "survey's svymean and svyratio",
)
def differences() -> Values:
    keys = [f"{key}_difference" for key in ("brier", "sensitivity", "specificity", "net_benefit")]
    return with_errors(weighted(), STRATIFIED, keys, compare="rival")


@CHECKS.add("O/E in the tails, and the share at high risk", "survey's svyquantile, svyratio and svymean")
def tails() -> Values:
    return with_errors(weighted(), STRATIFIED, [*catalogue.TAILS, "high_risk_share"], risk_multiples=2)


@CHECKS.add("Smooth calibration curve: ICI, E50, E90 and Emax", "R's glm on Hmisc's restricted cubic spline")
def curve_errors() -> Values:
    return _estimates(cohort(), Cohort(), list(catalogue.CURVE_ERRORS))


@CHECKS.add("Correction for optimism", "rms's validate, within simulation error")
def optimism() -> Values:
    keys, model = list(catalogue.OPTIMISM_CORRECTED), verbs.fit(FORMULA, cohort()[:400], design=Cohort())
    result = verbs.validate(model, statistics=keys, bootstrap=4_000)
    return {key: result[key].estimate for key in keys}


@CHECKS.add("Hosmer-Lemeshow test", "The textbook sum, with R's quantile, cut and pchisq", "Definition in R")
def hosmer_lemeshow() -> Values:
    key = "hosmer_lemeshow"
    rows = {
        "fitted here": _apparent(key),
        "fixed risks, case-control": _fixed(sampled(), samples.BY_FRACTIONS, [key])[key],
        "fixed risks, cohort": _fixed(cohort(), Cohort(), [key])[key],
    }
    return {name: [row.estimate, row.p_value] for name, row in rows.items()}


@CHECKS.add("Windmeijer's and Stukel's tests", _RAO, "Definition in R")
def score_tests() -> Values:
    windmeijer, stukel = _apparent("windmeijer"), _apparent("stukel")
    return {
        "Windmeijer, squared": [(windmeijer.estimate or 0) ** 2, windmeijer.p_asymptotic],
        "Stukel": [stukel.estimate, stukel.p_asymptotic],
    }


@CHECKS.add("Tail max-test", _RAO, "Definition in R")
def tail_max() -> Values:
    return {
        "fitted here": _apparent("tail_max").estimate,
        "fine grid": _apparent("tail_max", grid=10).estimate,
        "fixed risks": _estimates(sampled(), samples.BY_FRACTIONS, ["tail_max"])["tail_max"],
    }


@CHECKS.add("Hinge max-test, which is this project's own", _RAO, "Definition in R")
def tail_hinge() -> Values:
    return {"fitted here": _apparent("tail_hinge").estimate}


@CHECKS.add(
    "Score tests under sampling weights",
    "survey's svyglm and svytotal, with this project's variance",
    "Definition in R",
)
def weighted_tests() -> Values:
    return _estimates(weighted(), STRATIFIED, ["windmeijer", "tail_max", "hosmer_lemeshow"])


@CHECKS.add(
    "Asymptotic, simulated and bootstrap p-values",
    "The same simulations with mvtnorm, rbinom and glm, within their error",
    "Definition in R",
)
def p_values() -> Values:
    draws = {"asymptotic": 49_999, "simulated": 49_999, "bootstrap": 999}
    return {way: _apparent("tail_max", p_values=way, draws=count).p_value for way, count in draws.items()}


@CHECKS.add("Holm's adjustment", "R's p.adjust")
def holm() -> Values:
    keys = ["hosmer_lemeshow", "windmeijer", "stukel"]
    result = verbs.validate(_model(), statistics=keys, p_values="asymptotic")
    return {"adjusted p-values": [result[key].p_adjusted for key in keys]}


@CHECKS.add("CBRM-style table", "The references of its tests, above; not CBRM itself", "Definition in R")
def cbrm_table() -> Values:
    table = verbs.cbrm_table(FORMULA, sampled(), design=samples.BY_FRACTIONS, families=["multiplicative"])
    return {
        "Hosmer-Lemeshow p-value": table.loc["Hosmer-Lemeshow"],
        "tail_max": [*table.attrs["tail_max"].values()],
    }


@CHECKS.add(
    "Simulation of power",
    "Song et al., Biostatistics 16:143 (2015), Table 2, within simulation error; its settings are inferred",
    "Published",
)
def power() -> Values:
    keys = ["hosmer_lemeshow", "tail_max"]
    study = simulate(people=20_000, snps=10, runs=400, statistics=keys, p_values="asymptotic")
    return dict(study.to_frame()[["statistic", "power"]].to_numpy())
