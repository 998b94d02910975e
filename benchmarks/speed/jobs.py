"""Each feature as a job that any interface can run, and the awkward inputs that they run on."""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.speed.timing import genotypes, normal_predictors
from ccreport.stats.catalogue import TESTS

PREDICTORS = [f"x{index}" for index in range(20)]
FORMULA = "y ~ " + " + ".join(PREDICTORS)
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


def people(rows):
    data, generator = normal_predictors(rows), np.random.default_rng(2)
    return data.assign(
        site=np.char.add("site", generator.integers(10, size=rows).astype(str)),
        w=np.where(data["y"], 1, 9) * generator.uniform(1, 2, rows),
        tied=data["risk"].round(1).clip(0.05, 0.95),
        rare_risk=data["risk"] / 30,
        rare=(generator.random(rows) < data["risk"] / 30).astype(int),
    )


INPUTS = {
    "people": people,
    "19 SNPs": lambda rows: genotypes(rows, 19, missing=0.03),
    "300 SNPs": lambda rows: genotypes(rows, 300, missing=0.01),
}


@dataclass(frozen=True)
class Job:
    verb: str
    subject: str = FORMULA
    """A formula, a column of risks, or the suffix of a file to read or draw."""
    design: dict = field(default_factory=FRACTIONS.copy)
    options: dict = field(default_factory=dict)
    input: str = "people"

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
    "Predict with intervals": Job("predict"),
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
