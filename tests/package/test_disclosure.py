"""A reader who holds a package, and none of its data, tries to get people back."""

import json
import re
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from scipy.special import expit

import ccreport as cc

FORMULA = "case ~ age + bmi + sex"
PLAN = f"""\
format = 1
[development]
file = "data/people.csv"
design = "cohort"
[model]
formula = "{FORMULA}"
"""
POSSIBLE = pd.DataFrame(
    product(range(18, 100), np.arange(120, 500) / 10, "FM"), columns=["age", "bmi", "sex"]
)


def drawn(size, seed=1):
    generator = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "age": generator.integers(31, 80, size),
            "bmi": generator.normal(27, 3.5, size).round(1),
            "sex": generator.choice(["F", "M"], size),
        }
    )
    return people.assign(case=(generator.random(size) < expit(people.age / 20 - 3.5)).astype(int))


def risks_of(people, coefficients):
    return expit(
        np.column_stack([np.ones(len(people)), people.age, people.bmi, people.sex == "M"]) @ coefficients
    )


def texts_in(folder):
    return [
        " ".join(page.extract_text() for page in PdfReader(path).pages)
        if path.suffix == ".pdf"
        else path.read_text(encoding="utf-8")
        for path in folder.rglob("*")
        if path.is_file()
    ]


def opened(folder):
    result, model = (json.loads((folder / name).read_bytes()) for name in ("result.json", "model.json"))
    study = result["study"]
    return SimpleNamespace(
        texts=texts_in(folder),
        curves=result["curves"],
        coefficients=model["coefficients"],
        ranges=model["equation"]["encoding"]["ranges"],
        cases=study["cases"],
        controls=study["controls"],
        size=study["cases"] + study["controls"],
    )


def rebuilt(package, people):
    """Those whose predictors follow from some number in some file, or from a step of the cumulative curve."""
    numbers = [float(number) for text in package.texts for number in re.findall(r"\b0\.\d+", text)]
    steps = np.diff(package.curves["cumulative"]["y"]) * package.size
    clues = np.sort([*numbers, *-steps, *1 - steps, np.inf])
    risks = risks_of(POSSIBLE, package.coefficients)
    fits = clues[np.searchsorted(clues, risks - 1e-11)] < risks + 1e-11
    return people.merge(POSSIBLE[fits])


def lines_in(package, title):
    """The line of each figure with this title, alone or in the page, scaled to run from 0 to 1."""
    for text in package.texts:
        for figure in re.findall(rf"<title>{title}.*?</svg>", text, re.DOTALL):
            paths = re.findall(r'<path d="([^"]*)"[^>]*fill: none', figure)
            points = np.array(re.findall(r"[ML] (\S+) (\S+)", max(paths, key=len)), dtype=float)
            yield (points - points[0]) / np.where(points[-1] == points[0], 1, points[-1] - points[0])


def cuts_in_figures(package):
    """How many people lie below each corner of a line."""
    cuts = [line[:, 0] * package.size for line in lines_in(package, "Running sum")]
    cuts += [(1 - line) @ [package.controls, package.cases] for line in lines_in(package, "ROC")]
    assert len(cuts) >= 2
    return np.concatenate(cuts)


def cuts_in_result(package, people):
    curves, size = package.curves, package.size
    (roc,) = curves["roc"]
    thresholds = [*curves["histogram"]["edges"], *curves["decision"][0]["x"]]
    return np.concatenate(
        [
            size - np.multiply(roc["x"], package.controls) - np.multiply(roc["y"], package.cases),
            np.multiply(curves["cumulative"]["x"], size),
            np.cumsum(curves["histogram"]["population"]) * size,
            np.cumsum([group["people"] for group in curves["groups"]]),
            [
                tail["people"] if "Bottom" in tail["label"] else size - tail["people"]
                for tail in curves["tails"]
            ],
            np.searchsorted(np.sort(risks_of(people, package.coefficients)), thresholds),
        ]
    )


def least_step(*cuts):
    return np.diff(np.unique(np.concatenate(cuts).round())).min()


@pytest.fixture(scope="module", params=[120, 600])
def shared(request, fixtures, tmp_path_factory):
    people = pd.read_csv(fixtures / "faults" / "small.csv") if request.param == 120 else drawn(request.param)
    home = tmp_path_factory.mktemp("shared")
    (home / "data").mkdir()
    people.to_csv(home / "data" / "people.csv", index=False)
    (home / "plan.toml").write_text(PLAN, encoding="utf-8")
    cc.run(home / "plan.toml", home / "package", r_check=False)
    return opened(home / "package"), people


def test_the_same_reader_gets_most_people_back_from_version_0_1_0(fixtures):
    package = opened(fixtures / "faults" / "small_by_0.1.0")
    people = pd.read_csv(fixtures / "faults" / "small.csv")
    assert len(rebuilt(package, people)) >= 78
    assert least_step(cuts_in_figures(package)) == least_step(cuts_in_result(package, people)) == 1
    assert package.ranges["bmi"] == [people.bmi.min(), people.bmi.max()]


def test_no_file_gives_anybody_back(shared):
    assert rebuilt(*shared).empty


def test_no_curves_or_figures_step_by_under_five_people_even_together(shared):
    package, people = shared
    assert least_step(cuts_in_figures(package), cuts_in_result(package, people)) >= 5


def test_cut_points_have_three_digits(shared):
    curves = shared[0].curves
    points = [*curves["histogram"]["edges"], *curves["decision"][0]["x"], *curves["calibration"]["x"]]
    points += [
        group[end] for group in curves["groups"] + curves["tails"] for end in ("lowest_risk", "highest_risk")
    ]
    points += [region[end] for region in curves["regions"] for end in ("risk_at_most", "risk_at_least")]
    assert all(point == float(f"{point:.3g}") for point in points if point is not None)


def test_ranges_are_rounded_outwards(shared):
    package, people = shared
    low, high = package.ranges["bmi"]
    assert people.bmi.min() - 2 < low < people.bmi.min() < people.bmi.max() < high < people.bmi.max() + 2


def test_a_risk_curve_spans_a_rounded_range_that_passes_its_splines_boundary():
    model = cc.fit("case ~ bs(bmi, df = 4)", drawn(300), design=cc.Cohort())
    result = cc.validate(model, risk_curves=["bmi"], statistics=["auc"], r_check=False)
    (chart,) = result.curves.charts
    assert len(chart.curves[0].x) > 20


def test_two_cases_are_counted_and_not_described(fixtures, tmp_path):
    people = pd.read_csv(fixtures / "faults" / "two_cases.csv")
    model = cc.fit("case ~ age + bmi", people, design=cc.Cohort())
    findings = cc.validate(model, r_check=False)
    assert findings.study.cases == 2
    assert [line.cases for line in findings.study.characteristics] == [(None, None)] * 2
    assert findings.study.characteristics[0].controls[0] == pytest.approx(people.age[people.case == 0].mean())
    assert findings.find("brier")[0].estimate is None
    model.save(tmp_path / "model.json")
    signature = json.loads((tmp_path / "model.json").read_bytes())["development"]["signature"]
    assert signature["case_mean"] == signature["control_mean"]
    again = cc.validate(cc.load_model(tmp_path / "model.json"), people, design=cc.Cohort(), r_check=False)
    assert again.model.apparent


def described(people, by):
    findings = cc.validate(cc.fit(FORMULA, people, design=cc.Cohort()), by=by, r_check=False)
    return {row.group for row in findings.statistics if row.statistic != "n" and row.estimate is not None}


def test_a_subgroup_of_one_is_not_the_total_less_the_others():
    people = drawn(300)
    assert described(people.assign(site=["a"] + ["b"] * 299), "site") == {"all"}
    assert described(people.assign(site=["a"] + ["b"] * 99 + ["c"] * 200), "site") == {"all", "site=c"}


def test_a_person_is_not_the_difference_of_two_columns_subgroups():
    people = drawn(300).assign(site=["a"] * 100 + ["b"] * 200, lab=["x"] * 101 + ["y"] * 199)
    assert described(people, ["site", "lab"]) == {"all", "site=a", "site=b"}
    assert len(described(people, ["site", "sex"])) == 5


def test_two_models_that_rank_nearly_alike_are_not_cut_one_person_apart():
    people = drawn(300)
    people["new"] = expit(people.age / 20 + people.bmi / 97 - 4)
    people["old"] = people.new + np.random.default_rng(2).normal(0, 0.002, 300)
    result = cc.validate(
        "new", people, design=cc.Cohort(), outcome="case", compare={"Old": "old"}, r_check=False
    )
    cases, flagged = people.case.sum(), []
    for column, roc in zip(["new", "old"], result.curves.roc, strict=True):
        counts = np.round(np.multiply(roc.x, 300 - cases) + np.multiply(roc.y, cases)).astype(int)
        flagged.append([set(people.nlargest(count, column).index) for count in counts])
    assert len(flagged[1]) > 10
    assert not any(0 < len(mine ^ theirs) < 5 for mine, theirs in product(*flagged))


def test_a_corrected_score_is_withheld_with_the_score():
    people = {"x": np.random.default_rng(0).normal(size=80), "y": np.arange(80) < 4}
    result = cc.validate(cc.fit("y ~ x", people, design=cc.Cohort()), bootstrap=20)
    assert result["brier_corrected"].estimate is None
    assert result["auc_corrected"].estimate is not None
