import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main

PLAN = """\
format = 1
# A private remark, and an old path: /home/alice/study/old.csv

[report]
title = "A study"
author = "The statistics unit"
intended_use = "Choosing whom to screen."

[development]
file = "data/first.csv"
design = "case_control"
case_fraction = 0.8
control_fraction = 0.1

[validation]
file = "data/second.csv"
design = "cohort"

[model]
formula = "case ~ age + smoker"

[[compare]]
name = "Old score"
risk = "old"

[analysis]
by = "site"
thresholds = [0.3]
seed = 7

[[criteria]]
statistic = "auc"
of = "lower"
at_least = 0.55
"""


def draw(seed, size=400):
    generator = np.random.default_rng(seed)
    age, smoker = generator.normal(55, 10, size).round(5), generator.random(size) < 0.4
    risk = 1 / (1 + np.exp(5 - 0.07 * age - 0.9 * smoker))
    return pd.DataFrame(
        {
            "id": [f"PATIENT{seed}{number:04}" for number in range(size)],
            "case": (generator.random(size) < risk).astype(int),
            "age": age,
            "smoker": np.where(smoker, "yes", "no"),
            "site": generator.choice(["north", "south"], size),
            "old": (1 / (1 + np.exp(4 - 0.06 * age))).round(6),
            "w": generator.integers(1, 4, size),
        }
    )


def lay_out(folder, plan=PLAN):
    (folder / "data").mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(["first", "second"], 1):
        draw(seed).to_csv(folder / "data" / f"{name}.csv", index=False)
    (folder / "plan.toml").write_text(plan, encoding="utf-8")
    return folder / "plan.toml"


@pytest.fixture(scope="session")
def kit():
    return SimpleNamespace(plan=PLAN, draw=draw, lay_out=lay_out)


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """One whole package, which no test may change."""
    home = tmp_path_factory.mktemp("made")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOURCE_DATE_EPOCH", "1700000000")
        result = cc.run(lay_out(home), home / "package", r_check=False)
    return SimpleNamespace(home=home, folder=home / "package", data=home / "data", result=result)


@pytest.fixture
def package(made, tmp_path):
    return shutil.copytree(made.folder, tmp_path / "package")


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a run's time, and most tests are about something else."""
    monkeypatch.setattr("ccreport.report.render", lambda *_, **__: {"html": b"<p>", "pdf": b"%PDF"})
    monkeypatch.setattr("ccreport.report.figures", lambda _: {"roc": b"<svg/>"})


@pytest.fixture
def command():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def run_plan(tmp_path, undrawn):
    return lambda plan: cc.run(lay_out(tmp_path, plan), tmp_path / "out", r_check=False)
