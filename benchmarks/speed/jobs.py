"""Each feature as a job that any interface can run, and the awkward inputs that they run on."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logit

from benchmarks.speed.timing import genotypes, normal_predictors
from ccreport.stats.catalogue import TESTS

PREDICTORS = [f"x{index}" for index in range(20)]
FORMULA = "y ~ " + " + ".join(PREDICTORS)
HORIZON = 5
FOLLOW_UP = "Surv(time, status)"
FRACTIONS = {"case_fraction": 0.9, "control_fraction": 0.1}
DESIGNS = {
    "cohort": {},
    "fractions": FRACTIONS,
    "prevalence": {"prevalence": 0.03},
    "10 strata": {
        "case_fraction": 0.9,
        "control_fraction": {f"site{site}": (5 + site) / 100 for site in range(10)},
        "strata": "site",
    },
    "weights": {"weights": "w", "strata": "y"},
}


_KINDS = {
    "weights": "weighted",
    "case_fraction": "case_control",
    "prevalence": "case_control",
    "matched_sets": "matched",
    "subcohort": "case_cohort",
    "sampled": "nested",
}


def people(rows):
    data, generator = normal_predictors(rows), np.random.default_rng(2)
    return data.assign(
        site=np.char.add("site", generator.integers(10, size=rows).astype(str)),
        w=np.where(data["y"], 1, 9) * generator.uniform(1, 2, rows),
        tied=data["risk"].round(1).clip(0.05, 0.95),
        rare_risk=data["risk"] / 30,
        rare=(generator.random(rows) < data["risk"] / 30).astype(int),
    )


def followed(rows):
    """A cohort with competing events and drop-out, in clusters, with two samples drawn from it."""
    data, generator = normal_predictors(rows), np.random.default_rng(3)
    hazard = data["risk"].to_numpy() / 20
    times = generator.standard_exponential((3, rows)) / np.broadcast_arrays(0.05, hazard, 0.02)
    times[0] = times[0].clip(max=8)
    time, status = times.min(axis=0), times.argmin(axis=0)
    by_time, sampled = np.argsort(time), status == 1
    (places,) = np.nonzero(sampled[by_time])
    sampled[by_time[generator.integers(places + 1, rows, (2, len(places)))]] = True
    return data.assign(
        time=time,
        status=status,
        risk=-np.expm1(-HORIZON * hazard),
        sampled=1 * sampled,
        subcohort=1 * (generator.random(rows) < 0.15),
        psu=generator.integers(200, size=rows),
        w=generator.uniform(1, 5, rows),
        age=generator.uniform(40, 70, rows).round(1),
    )


def in_sets(rows):
    data = normal_predictors(rows)
    score = (logit(data["risk"].to_numpy()) + np.random.default_rng(3).gumbel(size=rows)).reshape(-1, 4)
    return data.assign(y=1 * (score == score.max(axis=1, keepdims=True)).ravel(), set=np.arange(rows) // 4)


INPUTS = {
    "followed": followed,
    "sets": in_sets,
    "people": people,
    "19 SNPs": lambda rows: genotypes(rows, 19, missing=0.03),
    "300 SNPs": lambda rows: genotypes(rows, 300, missing=0.01),
}


@dataclass(frozen=True)
class Job:
    verb: str
    subject: str = FORMULA
    """A formula, a column of risks, the suffix of a file to read or draw, or a model's file."""
    design: dict = field(default_factory=FRACTIONS.copy)
    options: dict = field(default_factory=dict)
    input: str = "people"

    @property
    def kind(self):
        """The design's name."""
        return next((kind for key, kind in _KINDS.items() if key in self.design), "cohort")

    @property
    def is_fitted(self):
        return "~" in self.subject


def _fit(formula=FORMULA, design=FRACTIONS, input="people", **options):
    return Job("fit", formula, design, options, input)


def _validate(subject, design=FRACTIONS, input="people", **options):
    outcome = {} if "~" in subject else {"outcome": "y"}
    return Job("validate", subject, design, {"r_check": False} | outcome | options, input)


JOBS = {
    "Read 20 columns of CSV": Job("read", ".csv"),
    "Read 20 columns of Parquet": Job("read", ".parquet"),
    **{f"Fit 20 predictors: {name}": _fit(design=design) for name, design in DESIGNS.items()},
    "Fit factors and splines": _fit("y ~ ns(x0, 4) + bs(x1, df = 5) + site * x19"),
    "Fit a 1% outcome": _fit("rare ~ x0 + x1 + x18 + x19", {}),
    "Fit probit": _fit(family="probit"),
    "Fit by Firth": _fit(firth=True),
    "Fit additive, 19 SNPs with missing calls": _fit(
        "y ~ 1", input="19 SNPs", genotypes="rs*", family="additive"
    ),
    "Fit 300 SNPs with missing calls": _fit("y ~ 1", input="300 SNPs", genotypes="rs*"),
    "Predict with intervals": Job("predict", "model.json"),
    "Fit and validate": _validate(FORMULA),
    "Fit, validate and check in R": _validate(FORMULA, r_check=True),
    **{f"Validate risks: {name}": _validate("risk", design) for name, design in DESIGNS.items()},
    "Validate heavily tied risks": _validate("tied"),
    "Validate a 1% outcome": _validate("rare_risk", {}, outcome="rare"),
    "Validate in 10 subgroups, at 3 thresholds": _validate("risk", by="site", thresholds=[0.02, 0.05, 0.1]),
    "Compare two models": _validate("risk", compare="tied", statistics="auc_difference"),
    **{
        f"`{key}` alone": _validate("risk", statistics=key)
        for key in ("auc", "brier", "observed_expected", "calibration_slope", "ici", *TESTS)
    },
    "Fit; optimism and AUC bootstraps, 100 draws": _validate(FORMULA, bootstrap=100, statistics="auc"),
    "Fit; tail-test bootstrap, 99 refits": _validate(
        FORMULA, statistics="tail_max", p_values="bootstrap", draws=99
    ),
    "Draw the HTML report": Job("report", ".html"),
    "Draw the PDF report": Job("report", ".pdf"),
}


def _at_horizon(design, subject=FOLLOW_UP + FORMULA[1:], **options):
    return _validate(subject, design, "followed", horizon=HORIZON, case_value=1, **options)


STUDIES = {
    "Follow-up: validate risks": _at_horizon({}, "risk", outcome=FOLLOW_UP),
    "Follow-up: fit and validate": _at_horizon({}),
    "The same, and check in R": _at_horizon({}, r_check=True),
    "Case-cohort: fit and validate": _at_horizon({"subcohort": "subcohort"}),
    "Nested: fit and validate": _at_horizon({"sampled": "sampled", "controls": 2}),
    "Matched sets of four: fit and validate": _validate(FORMULA, {"matched_sets": "set"}, "sets"),
    "200 weighted clusters: fit and validate": _validate(
        FORMULA, {"weights": "w", "clusters": "psu"}, "followed"
    ),
    "Absolute risk: predict with intervals": Job("predict", "by_age.json", input="followed"),
}
