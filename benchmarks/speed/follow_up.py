"""Risks at a horizon for 1,000,000 people, beside scikit-survival and riskRegression. All are in CPU time."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv

import ccreport as cc
from benchmarks.evidence.follow_up import HORIZON, OUTCOME, cohort
from benchmarks.markdown import markdown_table
from benchmarks.speed.timing import peak_bytes, seconds

PEOPLE = 1_000_000
TWO = ["auc", "brier"]
IN_R = """
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(data.table)})
given <- commandArgs(TRUE)
setDTthreads(1)
people <- fread(given[1])
times <- numeric()
for (again in 1:2) times[again] <- sum(system.time(found <- Score(
  list(people$risk), Hist(time, status) ~ 1, data = people, times = as.numeric(given[2]), cause = 1,
  null.model = FALSE
))[1:2])
cat(min(times), format(c(found$AUC$score$AUC, found$Brier$score$Brier), digits = 15))
"""


def people_of(size):
    """scikit-survival takes no competing events, so those people are censored."""
    people = cohort(np.random.default_rng(1), size)[["time", "status", "risk"]]
    return people.assign(status=1 * (people["status"] == 1))


def validated(people, **options):
    return cc.validate("risk", people, outcome=OUTCOME, horizon=HORIZON, design=cc.Cohort(), **options)


def timed(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        answer = job()
        times.append(time.process_time() - start)
    return min(times), answer


def by_scikit_survival(people):
    outcome, risk = Surv.from_arrays(people["status"] == 1, people["time"]), people["risk"].to_numpy()
    return timed(
        lambda: [
            cumulative_dynamic_auc(outcome, outcome, risk, [HORIZON])[0][0],
            brier_score(outcome, outcome, 1 - risk, [HORIZON])[1][0],
        ],
        2,
    )


def by_riskregression(people):
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "people.csv"), Path(folder, "score.R")
        people.to_csv(data, index=False)
        script.write_text(IN_R)
        took, *answer = map(float, subprocess.check_output(["Rscript", script, data, str(HORIZON)]).split())
    return took, answer


def table(only):
    people, tenth, rows = people_of(PEOPLE), people_of(PEOPLE // 10), []
    peers = [by_scikit_survival(people), by_riskregression(people)]
    pooled = validated(people, statistics=TWO, censoring="pooled")
    for _, answer in peers:
        np.testing.assert_allclose(answer, [pooled[key].estimate for key in TWO], atol=1e-6, rtol=0)
    for name, keys in (("AUC and Brier score with intervals", TWO), ("Whole default validation", None)):
        took, _ = timed(partial(validated, people, statistics=keys), 4 if keys else 2)
        peaks = [peak_bytes(partial(validated, each, statistics=keys)) / 1e6 for each in (tenth, people)]
        ratios = [f"{theirs / took:.1f}x ({seconds(theirs)} s)" for theirs, _ in peers]
        rows.append([name, seconds(took), *ratios, "{:,.0f} / {:,.0f}".format(*peaks)])
    header = ["Job", "ccreport, s", "Over scikit-survival", "Over riskRegression"]
    return markdown_table([*header, "Peak MB at 100,000 / 1,000,000"], rows)
