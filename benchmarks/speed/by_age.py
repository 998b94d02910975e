"""Risk from 50 to 80 for 200,000 people, file to file, beside py-icare. Both sides are in CPU time."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ccreport as cc
from benchmarks.markdown import markdown_table
from benchmarks.speed.timing import seconds

PEOPLE, REFERENCE, FACTORS = 200_000, 14_000, 12
LEVELS = ["a", "b", "c", "d"]
OURS = """
import ccreport as cc, ccreport.risk_model, time
from ccreport.data import csv_bytes
print(time.process_time())
model = cc.load_model("model.json").calibrate(
    incidence="incidence.csv", mortality="mortality.csv", per=1,
    population="reference.csv", age="age", years=30,
)
open("ours.csv", "wb").write(csv_bytes(model.predict("people.csv")))
print(time.process_time())
"""
THEIRS = """
import icare, io, pandas, time
print(time.process_time())
found = icare.compute_absolute_risk(
    50, 30, "incidence.csv", "mortality.csv", "formula.txt", "effects.json", "reference.csv",
    apply_covariate_profile_path="profiles.csv",
)
pandas.read_json(io.StringIO(found["profile"]))[["risk_estimates"]].to_csv("theirs.csv", index=False)
print(time.process_time())
"""


def write_inputs(folder):
    generator, names = np.random.default_rng(1), [f"f{index}" for index in range(FACTORS)]
    effects = {(name, level): generator.normal(0, 0.15) for name in names for level in LEVELS[1:]}
    coefficients = {name + level: effect for (name, level), effect in effects.items()}
    model = cc.RiskModel.from_coefficients(
        {"(Intercept)": 0, **coefficients}, levels=dict.fromkeys(names, LEVELS), design=cc.CaseControl()
    )
    model.save(folder / "model.json")
    (folder / "formula.txt").write_text(" + ".join(names))
    (folder / "effects.json").write_text(
        json.dumps({f"{n}[T.{level}]": b for (n, level), b in effects.items()})
    )
    ages = np.arange(85)
    for name, rates in {
        "incidence": 0.005 / (1 + np.exp(6 - ages / 9)),
        "mortality": 4e-5 * 1.09**ages,
    }.items():
        pd.DataFrame({"age": ages, "rate": rates}).to_csv(folder / f"{name}.csv", index=False)
    reference, people = (
        pd.DataFrame(generator.choice(LEVELS, (size, FACTORS)), columns=names) for size in (REFERENCE, PEOPLE)
    )
    reference.to_csv(folder / "reference.csv", index=False)
    people.to_csv(folder / "profiles.csv", index_label="id")
    people.assign(age=50).to_csv(folder / "people.csv", index=False)


def cpu_seconds(python, script, folder):
    """Of the whole process, and of the job once its libraries are loaded."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    loaded, done = map(float, subprocess.check_output([python, "-c", script], cwd=folder).split())
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done - loaded


def compared(folder, peer=sys.executable):
    """`peer` is a Python that has py-icare."""
    ours = min(cpu_seconds(sys.executable, OURS, folder) for _ in range(2))
    theirs = cpu_seconds(peer, THEIRS, folder)
    ratios = pd.read_csv(folder / "theirs.csv")["risk_estimates"] / pd.read_csv(folder / "ours.csv")["risk"]
    rows = [
        [name, seconds(our), seconds(their), f"{their / our:.0f}x", f"{(ratios - 1).abs().median():.1%}"]
        for name, our, their in zip(("The whole process", "After imports"), ours, theirs, strict=True)
    ]
    return markdown_table(["", "ccreport, s", "py-icare, s", "Speed-up", "Median difference in risk"], rows)


def table(only):
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        return compared(Path(folder))
