"""Real results of each design, and their reports, each made once."""

import io
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from pypdf import PdfReader

import ccreport as cc
from ccreport import report
from ccreport.result import Document, Verdict

FORMULA = "rel ~ factor(histol) + factor(stage) + age"
CRITERIA = [
    Verdict(criterion="AUC is high enough", observed="above the bar", outcome="pass"),
    Verdict(criterion="Slope is near one", observed="too low", outcome="fail"),
    Verdict(criterion="Level is right", observed="fixed", outcome="not_assessable", reason="By construction"),
]


def trial(number):
    children = pd.read_csv(files("ccreport.data") / "nwtco.csv")
    return children[children.study == number]


def sampled(cohort):
    """Every case, and every third control."""
    return cohort[(cohort.rel == 1) | (cohort.seqno % 3 == 0)]


def simulated(people, intercept, predictors=1):
    generator = np.random.default_rng(7)
    frame = pd.DataFrame(generator.normal(size=(people, predictors))).add_prefix("x")
    frame["risk"] = 1 / (1 + np.exp(-intercept - 0.6 * frame.x0))
    return frame.assign(y=(generator.random(people) < frame.risk).astype(int))


def cohort():
    model = cc.fit(FORMULA, trial(3), design=cc.Cohort())
    return cc.validate(model, bootstrap=20, risk_curves="age", contrasts=[({"histol": 2}, {"histol": 1})])


def case_control():
    design = cc.CaseControl(case_fraction=1, control_fraction=1 / 3)
    model, simpler = (cc.fit(formula, sampled(trial(3)), design=design) for formula in (FORMULA, "rel ~ age"))
    holdout = sampled(trial(4)).assign(age=lambda frame: frame.age.mask(frame.seqno % 97 == 0))
    options = {"by": "instit", "thresholds": [0.1, 0.2], "compare": {"Age alone": simpler}}
    found = cc.validate(model, holdout, design=design, **options)
    text = {"author": "Statistics unit", "intended_use": "Planning follow-up", "limits": "One trial group"}
    return replace(found, criteria=CRITERIA, document=Document(submission=True, text=text))


def no_absolute_risk():
    return cc.validate(cc.fit(FORMULA, sampled(trial(3)), design=cc.CaseControl()))


def weighted():
    people = sampled(trial(4)).assign(w=lambda frame: np.where(frame.rel == 1, 1, 2 + frame.instit))
    model = cc.fit(FORMULA, trial(3), design=cc.Cohort())
    return cc.validate(model, people, design=cc.Weighted("w", strata="rel"), grid=10)


def polygenic():
    generator = np.random.default_rng(3)
    alleles = pd.DataFrame(generator.binomial(2, 0.3, (4000, 10))).add_prefix("rs")
    case = generator.random(4000) < 1 / (1 + np.exp(1 - 0.16 * alleles.sum(axis=1)))
    people = alleles.mask(generator.random(alleles.shape) < 0.03).assign(case=case.astype(int))
    model = cc.fit("case ~ 1", people, design=cc.CaseControl(prevalence=0.01), genotypes="rs*")
    return cc.validate(model, cbrm_table=True, risk_multiples=2, prevalences=[0.005, 0.02], draws=999)


def rare():
    return cc.validate("risk", simulated(30_000, -6), outcome="y", design=cc.Cohort())


def short():
    return cc.validate("risk", simulated(500, -1), outcome="y", design=cc.Cohort(), statistics="auc")


def degenerate():
    """So few people, and so few risks, that little can be computed."""
    people = pd.DataFrame({"risk": [0, 0, 0.5, 0.5, 0.5, 1], "y": [0, 0, 0, 1, 0, 1], "site": list("aabbbb")})
    return cc.validate("risk", people, outcome="y", design=cc.Cohort(), by="site", thresholds=0.9)


AWKWARD_LABELS = [
    "東京都千代田区にある非常に長い名前の診療所",
    "Αθήνα",
    "القاهرة",
    "$x^2$ and $\\frac$",
    "<script>alert(1)</script> & co",
    "{{ 7 * 191 }}",
    "bell\x07\x1b[2J",
    "an_unbroken_name_" * 8,
]


def crowded():
    """Too much of everything: 200 coefficients, 30 subgroups, and long and foreign names."""
    people = simulated(4000, -1, predictors=199).drop(columns="risk")
    people = people.rename(columns={"x1": "a_long_name_" * 9, "x2": "年齢"})
    sites = [*AWKWARD_LABELS, *(f"site {number}" for number in range(30 - len(AWKWARD_LABELS)))]
    model = cc.fit("y ~ .", people, design=cc.Cohort())
    found = cc.validate(
        model, people.assign(site=np.resize(sites, 4000))[:3000], design=cc.Cohort(), by="site", draws=99
    )
    notes = [f"Limit {number}: " + "these data cannot show everything, " * 5 for number in range(12)]
    document = Document(
        title="乳がんのリスク <i>and</i> a title that runs on " * 4, paper="a4", submission=True
    )
    return replace(found, notes=notes, criteria=CRITERIA * 8, document=document)


STUDIES = {
    study.__name__: cache(study)
    for study in (
        cohort,
        case_control,
        no_absolute_risk,
        weighted,
        polygenic,
        rare,
        short,
        degenerate,
        crowded,
    )
}


@pytest.fixture(scope="session")
def findings():
    """A study's result, by its name."""
    return lambda name: STUDIES[name]()


@pytest.fixture(params=STUDIES)
def study(request):
    """Each study's name in turn."""
    return request.param


@pytest.fixture(scope="session")
def html(findings):
    return cache(lambda name: report.render(findings(name), ["html"])["html"].decode())


@pytest.fixture(scope="session")
def pdf(findings):
    return cache(lambda name: report.render(findings(name), ["pdf"])["pdf"])


@pytest.fixture(scope="session")
def pages(pdf):
    """The text of each page of a study's PDF, as another library reads it."""
    return cache(lambda name: [page.extract_text() for page in PdfReader(io.BytesIO(pdf(name))).pages])


@pytest.fixture(scope="session")
def awkward_labels():
    return AWKWARD_LABELS
