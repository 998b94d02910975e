"""Clocks, memory and data for the benchmarks."""

import resource
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.special import expit

COMMAND = str(Path(sys.executable).with_name("ccreport"))


def cpu_seconds():
    """Of this process and its children: those that have ended, and those that live on, as R's check does."""
    living = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + living


def best_of(job, repeats=5, budget=4.0):
    """The least CPU time of a few runs, and the job's answer. Slow jobs run fewer times."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = cpu_seconds()
        answer = job()
        times.append(cpu_seconds() - start)
    return min(times), answer


def peak_bytes(job):
    """The most that Python and NumPy hold at once during the job, beyond what they held before."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run(*arguments):
    """Run a program. Returns what it printed, and the peak resident bytes of its largest process."""
    # Through a small parent, because a child starts out with its parent's peak.
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        " print('\\n', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-S", "-c", parent, *arguments], text=True)
    printed, _, kibibytes = printed.rstrip().rpartition("\n")
    return printed, 1024 * int(kibibytes)


def seconds(value):
    return f"{value:.2g}" if value < 10 else f"{value:.0f}"


def normal_predictors(rows, columns=20, intercept=-1.0):
    """x0, x1, ..., the outcome y, and a column of risks that is a little wrong."""
    generator = np.random.default_rng(1)
    values = generator.standard_normal((columns, rows))
    score = np.linspace(-0.3, 0.4, columns) @ values
    frame = pd.DataFrame(values.T, columns=[f"x{index}" for index in range(columns)], copy=False)
    return frame.assign(
        y=(generator.random(rows) < expit(intercept + score)).astype(int), risk=expit(intercept + 1.1 * score)
    )


def skewed_predictors(rows, columns=20):
    """As laboratory values are: log-normal, on several scales, with correlations of up to 0.7."""
    generator = np.random.default_rng(1)
    places = np.arange(columns)
    root = np.linalg.cholesky(0.7 ** np.abs(places[:, None] - places))
    values = np.exp(0.6 * root @ generator.standard_normal((columns, rows)))
    score = np.resize([0.3, -0.2, 0.1, 0.0], columns) @ values
    values *= np.resize([1, 3, 10], columns)[:, None]
    frame = pd.DataFrame(values.T, columns=[f"x{index}" for index in places], copy=False)
    return frame.assign(y=(generator.random(rows) < expit(score - 3)).astype(int))


def genotypes(rows, snps, missing=0.0):
    generator = np.random.default_rng(1)
    columns, score = {}, np.zeros(rows)
    for index in range(snps):
        calls = (generator.random((2, rows), dtype=np.float32) < 0.3).sum(axis=0).astype(float)
        score += 0.5 / snps**0.5 * (calls - 0.6)
        calls[generator.random(rows, dtype=np.float32) < missing] = np.nan
        columns[f"rs{index}"] = calls
    return pd.DataFrame(columns | {"y": (generator.random(rows) < expit(score)).astype(int)}, copy=False)
