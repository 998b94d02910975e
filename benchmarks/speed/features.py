"""Each feature through Python, at three sizes and on awkward inputs."""

import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np

import ccreport as cc
from benchmarks.markdown import markdown_table
from benchmarks.speed.timing import best_of, genotypes, normal_predictors, peak_bytes, seconds
from ccreport.catalogue import TESTS
from ccreport.data import csv_bytes

SIZES = (2_000, 100_000, 1_000_000)
FORMULA = "y ~ " + " + ".join(f"x{index}" for index in range(20))
FRACTIONS = cc.CaseControl(case_fraction=0.9, control_fraction=0.1)
DESIGNS = {
    "cohort": cc.Cohort(),
    "fractions": FRACTIONS,
    "prevalence": cc.CaseControl(prevalence=0.03),
    "10 strata": cc.CaseControl(
        case_fraction=0.9,
        control_fraction={f"site {site}": 0.05 + site / 100 for site in range(10)},
        strata="site",
    ),
    "weights": cc.Weighted("w", strata="y"),
}


class Inputs:
    def __init__(self, rows, folder):
        self.rows, self.folder = rows, Path(folder)

    @cached_property
    def data(self):
        data, generator = normal_predictors(self.rows), np.random.default_rng(2)
        return data.assign(
            site=np.char.add("site ", generator.integers(10, size=self.rows).astype(str)),
            w=np.where(data["y"], 1, 9) * generator.uniform(1, 2, self.rows),
            tied=data["risk"].round(1).clip(0.05, 0.95),
            rare_risk=data["risk"] / 30,
            rare=(generator.random(self.rows) < data["risk"] / 30).astype(int),
        )

    @cached_property
    def few_snps(self):
        return genotypes(self.rows, 19, missing=0.03)

    @cached_property
    def many_snps(self):
        return genotypes(self.rows, 300, missing=0.01)

    @cached_property
    def model(self):
        return cc.fit(FORMULA, self.data, design=FRACTIONS)

    @cached_property
    def result(self):
        return cc.validate(self.model, thresholds=0.1)

    @cached_property
    def csv(self):
        (self.folder / "data.csv").write_bytes(csv_bytes(self.data))
        return self.folder / "data.csv"

    @cached_property
    def parquet(self):
        self.data.to_parquet(self.folder / "data.parquet")
        return self.folder / "data.parquet"

    def risks(self, risk="risk", outcome="y", design=FRACTIONS, **options):
        return cc.validate(risk, self.data, outcome=outcome, design=design, **options)


def _read(path):
    return cc.read(path).select([f"x{index}" for index in range(20)])


JOBS = {
    "Read 20 columns of CSV": lambda given: _read(given.csv),
    "Read 20 columns of Parquet": lambda given: _read(given.parquet),
    **{
        f"Fit 20 predictors: {name}": lambda given, design=design: cc.fit(FORMULA, given.data, design=design)
        for name, design in DESIGNS.items()
    },
    "Fit factors and splines": lambda given: cc.fit(
        "y ~ ns(x0, 4) + bs(x1, df = 5) + site * x19", given.data, design=FRACTIONS
    ),
    "Fit a 1% outcome": lambda given: cc.fit("rare ~ x0 + x1 + x18 + x19", given.data, design=cc.Cohort()),
    "Fit probit": lambda given: cc.fit(FORMULA, given.data, design=FRACTIONS, family="probit"),
    "Fit by Firth": lambda given: cc.fit(FORMULA, given.data, design=FRACTIONS, firth=True),
    "Fit additive, 19 SNPs with missing calls": lambda given: cc.fit(
        "y ~ .", given.few_snps, design=FRACTIONS, genotypes="rs*", family="additive"
    ),
    "Fit 300 SNPs with missing calls": lambda given: cc.fit(
        "y ~ .", given.many_snps, design=FRACTIONS, genotypes="rs*"
    ),
    "Predict with intervals": lambda given: given.model.predict(given.data),
    "Validate a fit on its own data": lambda given: cc.validate(given.model),
    **{
        f"Validate risks: {name}": lambda given, design=design: given.risks(design=design)
        for name, design in DESIGNS.items()
    },
    "Validate heavily tied risks": lambda given: given.risks("tied"),
    "Validate a 1% outcome": lambda given: given.risks("rare_risk", "rare", cc.Cohort()),
    "Validate in 10 subgroups, at 3 thresholds": lambda given: given.risks(
        by="site", thresholds=[0.02, 0.05, 0.1]
    ),
    "Compare two models": lambda given: given.risks(compare="tied", statistics="auc_difference"),
    **{
        f"`{key}` alone": lambda given, key=key: given.risks(statistics=key)
        for key in ("auc", "brier", "observed_expected", "calibration_slope", "ici", *TESTS)
    },
    "Optimism and AUC bootstraps, 100 draws": lambda given: cc.validate(
        given.model, bootstrap=100, statistics="auc"
    ),
    "Tail-test bootstrap, 99 refits": lambda given: cc.validate(
        given.model, statistics="tail_max", p_values="bootstrap", draws=99
    ),
    "Draw the HTML report": lambda given: given.result.save(given.folder / "report.html"),
    "Draw the PDF report": lambda given: given.result.save(given.folder / "report.pdf"),
}


def table(only):
    cells = {name: [] for name in JOBS if only in name}
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            given = Inputs(rows, folder)
            for name, found in cells.items():

                def job(name=name, given=given):
                    return JOBS[name](given)

                # The first run also makes the job's inputs, and loads its libraries.
                job()
                found.append(seconds(best_of(job, repeats=3, budget=1.5)[0]))
                found += [f"{peak_bytes(job) / 1e6:,.0f}"] if rows == SIZES[-1] else []
    header = ["Seconds for", *(f"{rows:,} rows" for rows in SIZES), "Peak MB at the last"]
    return markdown_table(header, [[name, *found] for name, found in cells.items()])
