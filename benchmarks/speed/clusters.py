"""A clustered survey of 1,000,000 rows, beside survey's O/E and slope. Both sides are in CPU time."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import ccreport as cc
from benchmarks.evidence.clusters import clustered_study
from benchmarks.markdown import markdown_table
from benchmarks.speed.timing import seconds

ROWS, CLUSTERS = 1_000_000, 200
COLUMNS = ["y", "risk", "w", "cluster", "stratum"]
KEYS = ["observed_expected", "calibration_slope"]
IN_R = """
suppressMessages(library(survey))
given <- commandArgs(TRUE)
values <- readBin(given[1], "double", file.size(given[1]) / 8)
people <- as.data.frame(matrix(values, ncol = 5, byrow = TRUE, dimnames = list(NULL, given[-1])))
cpu <- function(code) sum(system.time(code)[1:2])
declaring <- cpu(design <- svydesign(~cluster, strata = ~stratum, weights = ~w, data = people))
measuring <- cpu({
  ratio <- svyratio(~y, ~risk, design)
  line <- svyglm(y ~ qlogis(risk), design, family = quasibinomial())
})
cat(declaring, measuring, format(c(coef(ratio), SE(ratio), coef(line)[2], SE(line)[2]), digits = 15))
"""


def table(only):
    size = ROWS // CLUSTERS
    people = clustered_study(np.random.default_rng(1), CLUSTERS, size, size, 0.05, 0.1)
    design = cc.Weighted("w", strata="stratum", clusters="cluster")
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "people"), Path(folder, "survey.R")
        people[COLUMNS].to_numpy(np.float64).tofile(data)
        script.write_text(IN_R)
        printed = subprocess.check_output(["Rscript", script, data, *COLUMNS], text=True)
    declaring, measuring, *theirs = map(float, printed.split())
    rows = []
    for name, keys in (("O/E and slope", KEYS), ("Every default measure, curve and test", None)):
        times = []
        for _ in range(2):
            start = time.process_time()
            result = cc.validate("risk", people, outcome="y", design=design, statistics=keys, r_check=False)
            times.append(time.process_time() - start)
        ours = [value for key in KEYS for value in (result[key].estimate, result[key].std_error)]
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
        peer = declaring + measuring
        rows.append([name, seconds(min(times)), seconds(peer), f"{peer / min(times):.1f}x"])
    return markdown_table(["ccreport computes", "ccreport, s", "survey's O/E and slope, s", "Ratio"], rows)
