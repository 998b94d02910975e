"""Subgroup findings, the two populations, equations that can be applied, and figures for the user."""

import io
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from msgspec.structs import replace
from pypdf import PdfReader
from scipy.special import expit, logit
from statsmodels.stats.multitest import multipletests

import ccreport as cc
from ccreport import report
from ccreport.report import topics
from ccreport.report.outline import outline
from ccreport.subgroup_misses import looks

COHORT = cc.Cohort()


def people(seed, size=12_000, age=60):
    """Women's risk is higher than a model without sex can know."""
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": draw.normal(age, 9, size), "year": draw.integers(2000, 2020, size)})
    frame["sex"], frame["region"] = draw.choice(["F", "M"], size), draw.integers(26, size=size)
    frame["risk"] = expit(-2 + 0.06 * (frame.age - 60))
    return frame.assign(y=draw.binomial(1, expit(logit(frame.risk) + np.where(frame.sex == "F", 0.3, -0.3))))


@pytest.fixture(scope="module")
def model():
    return cc.fit("y ~ scale(age)", people(1), design=COHORT)


@pytest.fixture(scope="module")
def result(model):
    options = {"by": ["sex", "region"], "thresholds": [0.05, 0.1], "compare": "risk", "draws": 199}
    return cc.validate(model, people(2, age=65), design=COHORT, **options)


def answer(result, lead):
    return next(each.text for each in topics.answers(result) if each.lead == lead)


def prose(result, key):
    return [b for s in outline(result) if s.key == key for b in s.blocks if b.kind == "paragraph"]


def test_page_one_names_the_subgroups_that_are_off_with_their_size(result):
    women, men = (result.get("observed_expected", group=f"sex={sex}").estimate for sex in "FM")
    said = answer(result, "Subgroups")
    assert f"too low for sex = F (O/E {women:.2f}" in said
    assert f"too high for sex = M (O/E {men:.2f}" in said
    assert "84 tests in 28 subgroups" in said
    assert "differ from each other by sex (O/E" in said
    assert "sampled alike" not in said


def test_subgroups_are_adjusted_together_as_statsmodels_does_it(result):
    tested = looks(result)
    expected = multipletests([row.p_value for row in tested], method="holm")[1]
    assert [row.p_adjusted for row in tested] == pytest.approx(expected)
    assert len(result.tables()["subgroup_findings"]) == sum(expected <= 0.05)


def test_a_case_control_subgroup_states_its_assumption(findings):
    assert "sampled alike in every subgroup" in answer(findings("case_control"), "Subgroups")


def test_28_subgroups_and_two_thresholds_take_at_most_12_pages(result):
    pages = [
        page.extract_text() for page in PdfReader(io.BytesIO(report.render(result, ["pdf"])["pdf"])).pages
    ]
    assert len(pages) <= 12
    assert len(result.tables()["subgroup_thresholds"]) == 56
    keys = [section.key for section in outline(result)]
    assert keys.index("discrimination") < keys.index("subgroups") < keys.index("tails")


def test_the_populations_stand_side_by_side(result):
    table = result.tables()["characteristics"].set_index("Characteristic")
    for side, frame in (("Development", people(1)), ("Validation", people(2, age=65))):
        assert table[side]["age"] == pytest.approx(frame.age.mean(), abs=0.005)
        assert table[side]["sex = F"] == pytest.approx((frame.sex == "F").mean(), abs=0.0005)
    assert table.Cases["sex = F"] == frame.query("sex == 'F'").y.sum()


def test_the_populations_set_no_few_people_apart(model):
    assert cc.validate(model, people(1)[1:], design=COHORT, draws=99).populations is None
    later = people(2, 900).assign(site=["rare"] * 2 + ["a"] * 398 + ["b"] * 500)
    table = cc.validate(model, later, design=COHORT, by="site", draws=99).tables()["characteristics"]
    shown = table.set_index("Characteristic").notna().any(axis=1)
    assert list(shown[["site = a", "site = b", "site = rare"]]) == [False, True, False]


def applied(paragraphs, frame):
    """The log-odds, from nothing but the printed lines."""
    signs = {"\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*", "\N{NO-BREAK SPACE}": " ", "^": "**"}
    lines = [b.text.translate(str.maketrans(signs)) for b in paragraphs if b.style == "equation"]
    right = lines[0].removeprefix("log-odds = ")
    for line in lines[1:]:
        term, _, meaning = line.rpartition(" = ")
        right = right.replace(term, f"({meaning})")
    return eval(right, {"log": np.log, "sexM": frame.sex == "M", **frame})


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ scale(age) + sex + year", {}),
        ("y ~ poly(age, 3) + scale(log(year), center = FALSE)", {}),
        ("y ~ scale(age, scale = FALSE) + poly(year, 1)", {}),
        ("y ~ age", {"cohorts": "sex"}),
        ("y ~ region", {"cohorts": "sex", "family": "additive"}),
    ],
)
def test_an_equation_applies_as_printed_and_so_does_a_comparators(formula, options):
    frame = people(3, 2000)
    fitted = cc.fit(formula, frame, design=COHORT, **options)
    own = cc.validate(fitted, statistics="auc")
    other = cc.validate("risk", frame, outcome="y", design=COHORT, compare=fitted, statistics="auc")
    for printed in (prose(own, "model"), prose(other, "comparison")):
        assert np.allclose(applied(printed, frame), logit(fitted.predict(frame).risk), atol=5e-3)


@pytest.mark.parametrize("term", ["ns(age, df = 3)", "bs(age, df = 5, degree = 2)", "cut(age, 3)"])
def test_a_term_with_its_printed_numbers_needs_no_fitting_data(term):
    frame = people(3, 2000)
    fitted = cc.fit(f"y ~ {term}", frame, design=COHORT)
    (written,) = cc.validate(fitted, statistics="auc").model.definitions.values()
    inner = frame[frame.age.between(35, 85)]
    again = cc.fit(f"y ~ {written}", inner, design=COHORT).stored.equation
    assert again.encoding.parameters == {}
    assert np.allclose(again.predictor(inner).matrix, fitted.stored.equation.predictor(inner).matrix)


@pytest.mark.parametrize("formula", ["y ~ age + region", "y ~ age * region"])
def test_a_risk_by_age_follows_from_the_printed_hazards(formula):
    frame, bands = people(3, 2000), ["20-59", "60-99"]
    incidence, deaths = (pd.DataFrame({"age": bands, "rate": rates}) for rates in ([5, 20], [3, 40]))
    fitted = cc.fit(formula, frame, design=COHORT).calibrate(
        incidence=incidence, mortality=deaths, per=1000, population=frame, age="age", years=3
    )
    found = cc.validate(fitted, statistics="auc")
    table, beta = found.tables()["hazards"], {term.term: term.estimate for term in found.coefficients}
    (printed,) = (block for each in outline(found) for block in each.exhibits if block.key == "hazards")
    assert "per 1,000 is 3 from age 20 and 40 from age 60" in printed.caption
    risk, reaching = 0, 1
    for age in (58, 59, 60):
        (log_baseline,) = table[table.Age == str(age - age % 10)][f"+{age % 10}"]
        held = np.clip(age, *found.model.by_age.age_in_terms)
        h = np.exp(
            log_baseline + beta["age"] * held + 7 * (beta["region"] + beta.get("age:region", 0) * held)
        )
        both = h + (3 if age < 60 else 40) / 1000
        risk, reaching = risk + reaching * h / both * -np.expm1(-both), reaching * np.exp(-both)
    assert risk == pytest.approx(fitted.predict({"age": [58], "region": [7]}).risk[0])


def test_a_cohort_has_no_controls(result):
    page = report.render(result, ["html"])["html"].decode()
    assert re.findall(r".{30}\b[Cc]ontrols?\b", re.sub(r'url\("[^"]*"\)', "", page)) == []


def test_the_decision_curve_stays_near_the_thresholds(result):
    axes = Figure().add_subplot()
    assert result.plot("decision_curve", ax=axes) is axes.figure
    assert 0.1 < axes.get_xlim()[1] <= 0.2
    assert list(axes.lines[0].get_ydata()) == result.curves.decision[0].y[: len(axes.lines[0].get_ydata())]


def test_every_figure_can_be_had_alone_or_on_the_users_axes(findings):
    from matplotlib import pyplot

    frame = people(4, 600).assign(sex=lambda frame: frame.sex.replace("F", "$\\frac$"))
    found = cc.validate("risk", frame, outcome="y", design=COHORT, by="sex", thresholds=0.1, draws=99)
    before = dict(matplotlib.rcParams)
    figure = Figure()
    for name in report.figures(found):
        found.plot(name, ax=figure.add_subplot(3, 4, len(figure.axes) + 1))
    figure.savefig(io.BytesIO(), dpi=30)
    alone = found.plot()
    assert alone.axes[0].get_xlabel() == "Predicted risk"
    pyplot.close(alone)
    assert {key for key, value in before.items() if matplotlib.rcParams[key] != value} <= {"backend"}
    with pytest.raises(cc.InputError, match="It has 'calibration'"):
        found.plot("callibration")
    with pytest.raises(cc.InputError, match="no figure"):
        findings("short").plot()


def test_the_checklist_points_at_two_populations_only_where_they_are_shown(findings):
    result = findings("case_control")
    for populations, status in ((result.populations, "Reported"), (None, "Author to supply")):
        tables = report.tables(replace(result, populations=populations))
        assert tables["tripod"].set_index("Item").Status["20c"] == status


def test_a_saved_model_remembers_its_population_weighted_as_it_was_sampled(tmp_path):
    cohort = people(1)
    sample = cohort[(cohort.y == 1) | (cohort.index % 4 == 0)]
    design = cc.CaseControl(case_fraction=1, control_fraction=0.25)
    cc.fit("y ~ age", sample, design=design).save(tmp_path / "model.json")
    found = cc.validate(cc.load_model(tmp_path / "model.json"), people(2, 600), design=COHORT, draws=99)
    (age,) = found.populations[0].traits
    assert age.value == pytest.approx(np.average(sample.age, weights=4 - 3 * sample.y), abs=0.005)
