"""A job through Python, the command or R. Each gives its seconds and, if asked, its peak bytes."""

import json
import subprocess
import tempfile
from functools import cache, cached_property
from pathlib import Path

import pandas as pd

import ccreport as cc
from benchmarks.speed.jobs import FORMULA, INPUTS, PREDICTORS
from benchmarks.speed.timing import COMMAND, best_of, peak_bytes, run
from ccreport.api.designs import design_of
from ccreport.data import csv_bytes
from ccreport.r.literals import Call, r_source

_REPEATS, _BUDGET = 3, 1.5


class Inputs:
    """One set of people, in each form that an interface takes. Each is made when first needed."""

    def __init__(self, name, rows, folder):
        self.name, self.data, self.folder = name, INPUTS[name](rows), Path(folder)

    @cached_property
    def model(self):
        return cc.fit(FORMULA, self.data, design=cc.CaseControl(prevalence=0.03))

    @cached_property
    def model_by_age(self):
        ages = pd.Series(range(85))
        incidence, mortality = (
            pd.DataFrame({"age": ages, "rate": rate}) for rate in (2e-5 * 1.06**ages, 4e-5 * 1.09**ages)
        )
        return cc.fit(FORMULA, self.data[:20_000], design=cc.CaseControl()).calibrate(
            incidence=incidence, mortality=mortality, per=1, age="age", years=10
        )

    @cached_property
    def result(self):
        return cc.validate(self.model, thresholds=0.1)

    def file(self, name):
        writers = {
            "data.csv": lambda path: path.write_bytes(csv_bytes(self.data)),
            "data.parquet": self.data.to_parquet,
            "data.bin": self._write_columns,
            "model.json": lambda path: self.model.save(path),
            "by_age.json": lambda path: self.model_by_age.save(path),
            "result.json": lambda path: self.result.save(path),
        }
        if not (path := self.folder / name).exists():
            writers[name](path)
        return path

    def _write_columns(self, path):
        """As doubles, one column after another: R would take minutes over the CSV file."""
        levels = {}
        with path.open("wb") as file:
            for name, column in self.data.items():
                if not pd.api.types.is_numeric_dtype(column):
                    column, labels = pd.factorize(column, sort=True)
                    levels[name] = list(labels)
                pd.Series(column).to_numpy(float).tofile(file)
        layout = {"rows": len(self.data), "names": list(self.data), "levels": levels}
        path.with_suffix(".json").write_text(json.dumps(layout))


def in_python(job, given, with_peak):
    work = _python_work(job, given)
    # Arrow's memory, which is most of a reader's, cannot be traced.
    return best_of(work, _REPEATS, _BUDGET)[0], peak_bytes(work) if with_peak and job.verb != "read" else None


def _python_work(job, given):
    design = design_of(job.kind, job.design)
    match job.verb:
        case "read":
            file = given.file(f"data{job.subject}")
            return lambda: cc.read(file).select(PREDICTORS)
        case "fit":
            return lambda: cc.fit(job.subject, given.data, design=design, **job.options)
        case "predict":
            model = cc.load_model(given.file(job.subject))
            return lambda: model.predict(given.data)
        case "report":
            result = given.result
            return lambda: result.save(given.folder / f"report{job.subject}")
        case "validate" if job.is_fitted:
            options = dict(job.options)
            fitting = {"design": design} | {
                name: options.pop(name, None) for name in ("horizon", "case_value")
            }
            return lambda: cc.validate(cc.fit(job.subject, given.data, **fitting), **options)
    return lambda: cc.validate(job.subject, given.data, design=design, **job.options)


def in_command(job, given, with_peak):
    if job.verb == "read":
        return None, None
    if job.verb == "report":
        words = [given.file("result.json"), "-o", given.folder / f"report{job.subject}"]
    elif job.verb == "predict":
        words = [given.file("data.csv"), "--model", given.file(job.subject), "--keep", "y"]
        words += ["-o", given.folder / "risks.csv"]
    else:
        words = [given.file("data.csv" if "SNPs" not in given.name else "data.parquet")]
        words += ["--formula" if job.is_fitted else "--risk", job.subject]
        words += ["-o", given.folder / f"out-of-{job.verb}.json"]
        for name, value in ((job.design or {"cohort": True}) | job.options).items():
            words += _flag(name, value)
    took, (_, peak) = best_of(lambda: run(COMMAND, job.verb, *words), _REPEATS, _BUDGET)
    return took, peak if with_peak else None


def _flag(name, value):
    if name == "r_check":
        return [] if value else ["--no-r-check"]
    flag = "--" + {"compare": "compare-risk", "sampled": "nested"}.get(name, name.replace("_", "-"))
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return [flag] if value is True else [flag, str(value)]


def in_r(job, given, with_peak):
    if job.verb == "read":
        return None, None
    subject = Call("as.formula", [job.subject]) if job.is_fitted else job.subject
    shared = {"design": Call(job.kind, named=job.design), "data": Call("get", ["people"])} | job.options
    out, setup = str(given.folder / "out"), ""
    if job.verb == "report":
        whole = Call("cc_validate", [Call("as.formula", [FORMULA])], shared | {"r_check": False})
        setup = f"result <- {r_source(whole)}"
        call = Call("cc_report", [Call("get", ["result"]), out + job.subject])
    elif job.verb == "fit":
        call = Call("cc_save_model", [subject, f"{out}.json"], shared)
    elif job.verb == "predict":
        call = Call(
            "cc_population_risk",
            [Call("cc_load_model", [str(given.file(job.subject))])],
            {"newdata": shared["data"]},
        )
    else:
        call = Call("cc_validate", [subject], shared)
    took, _, peak = timed_in_r(given, r_source(call), setup)
    return took, peak if with_peak else None


def timed_in_r(given, code, setup="", answer="NULL"):
    """The seconds of some R code on `people`, the `answer` drawn from its value `found`, and peak bytes."""
    script = Path(__file__).with_suffix(".R")
    printed, peak = run(
        "Rscript", script, _r_library().name, COMMAND, given.file("data.bin"), setup, code, answer
    )
    found = json.loads(printed)
    return found["seconds"], found["answer"], peak


@cache
def _r_library():
    folder = tempfile.TemporaryDirectory()
    subprocess.run([COMMAND, "install-r", "--library", folder.name], stdout=subprocess.DEVNULL, check=True)
    return folder
