"""A conditional fit to 50,000 sets of four, beside each method of R's clogit. Both sides are in CPU time."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ccreport as cc
from benchmarks.markdown import markdown_table
from benchmarks.speed.timing import seconds

SETS, SIZE = 50_000, 4
METHODS = ("exact", "efron", "breslow")
IN_R = """
library(survival)
given <- commandArgs(TRUE)
people <- read.csv(given[1])
formula <- as.formula(paste(given[2], "+ strata(set)"))
for (method in given[-(1:2)]) {
  times <- numeric()
  for (again in 1:2) times[again] <- sum(system.time(fit <- clogit(formula, people, method = method))[1:2])
  cat(min(times), format(coef(fit), digits = 15), "\\n")
}
"""


def matched_sets(columns):
    generator = np.random.default_rng(1)
    values = generator.standard_normal((columns, SETS, SIZE))
    score = np.tensordot(np.linspace(-0.3, 0.4, columns), values, 1) + generator.gumbel(size=(SETS, SIZE))
    frame = pd.DataFrame({f"x{index}": column.ravel() for index, column in enumerate(values)})
    is_case = score == score.max(axis=1, keepdims=True)
    return frame.assign(y=is_case.ravel().astype(int), set=np.arange(SETS).repeat(SIZE))


def row(columns):
    people, formula = matched_sets(columns), "y ~ " + " + ".join(f"x{index}" for index in range(columns))
    times = []
    for _ in range(5):
        start = time.process_time()
        model = cc.fit(formula, people, design=cc.Matched("set"))
        times.append(time.process_time() - start)
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "sets.csv"), Path(folder, "clogit.R")
        people.to_csv(data, index=False)
        script.write_text(IN_R)
        printed = subprocess.check_output(["Rscript", script, data, formula, *METHODS], text=True)
    theirs = np.loadtxt(printed.splitlines())
    np.testing.assert_allclose(theirs[:, 1:] - model.coefficients["estimate"].to_numpy(), 0, atol=1e-6)
    return [
        columns,
        seconds(min(times)),
        *map(seconds, theirs[:, 0]),
        f"{theirs[:, 0].min() / min(times):.0f}x",
    ]


def table(only):
    header = [
        "Predictors",
        "ccreport, s",
        *(f"clogit {method}, s" for method in METHODS),
        "Over its quickest",
    ]
    return markdown_table(header, [row(columns) for columns in (5, 20)])
