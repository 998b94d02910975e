"""What the report holds: its sections, tables, figures and methods."""

import math
import re

import lxml.etree
import lxml.html
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.special import logit, ndtr

import ccreport as cc
from ccreport import report
from ccreport.report.outline import outline
from ccreport.report.plots.shaping import lift_labels
from ccreport.result import Column, Exhibit


def section_text(result, key):
    (section,) = (section for section in outline(result) if section.key == key)
    return " ".join(" ".join(getattr(block, "text", "") for block in section.blocks).split())


def test_every_estimate_reaches_a_table_at_full_precision(findings, study):
    result = findings(study)
    tabulated = {value for table in report.tables(result).values() for value in table.to_numpy().flat}
    # The counts and the intercept can be in sentences, and a subgroup's tests give only their p-values.
    lost = [
        row
        for row in result.statistics
        if row.estimate is not None
        and row.statistic not in ("n", "cases", "population_intercept")
        and not {row.estimate, row.lower, row.upper} - {None} <= tabulated
        and not (row.group != "all" and row.lower is None and row.p_value in tabulated)
    ]
    assert lost == []


def test_a_missing_statistic_keeps_its_reason(findings):
    result = findings("degenerate")
    notes = report.tables(result)["calibration"].set_index("Measure").Notes
    assert result.find("calibration_slope")[0].note in notes["Calibration slope"]


def test_p_values_stand_under_their_own_headings(findings):
    result = findings("case_control")
    shown, (row,) = report.tables(result)["tests"].set_index("Test").loc["Stukel"], result.find("stukel")
    assert list(shown[["Value", "df", "p-value", "Holm p", "Asymptotic p"]]) == [
        *(row.estimate, row.df, row.p_value, row.p_adjusted, row.p_asymptotic)
    ]


def test_the_rows_add_up(findings):
    rows = report.tables(findings("case_control"))["rows"].set_index("Step")
    assert list(rows.iloc[0]) == list(rows.iloc[1:].sum())


def test_the_odds_check_gives_the_ratio_of_the_sampling_fractions(findings):
    assert "divides everyone's odds by 3.00" in section_text(findings("case_control"), "model")


@pytest.mark.parametrize("recalibrated", [False, True])
@pytest.mark.parametrize("family", ["multiplicative", "additive", "probit"])
def test_the_printed_equation_gives_the_models_risk(family, recalibrated):
    design = cc.CaseControl(case_fraction=0.5, control_fraction=0.05)
    people = pd.DataFrame({"x": [0, 1, 2, 3], "cases": [20, 35, 45, 70], "controls": [100, 90, 80, 70]})
    model = cc.fit("cbind(cases, controls) ~ x", people, design=design, family=family)
    later = people.assign(cases=[40, 45, 50, 55])
    if recalibrated:
        model = model.recalibrate(later, design=design, slope=True)
    sections = outline(cc.validate(model, later, design=design, statistics="auc"))
    (equation,) = [
        block.text for s in sections for block in s.blocks if getattr(block, "style", "") == "equation"
    ]
    symbols = str.maketrans(
        {"\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*", "\N{NO-BREAK SPACE}": " "}
    )
    left, right = equation.translate(symbols).split(" = ")
    value = eval(right, {"x": 3, "log": math.log, "logit": logit, "\N{GREEK CAPITAL LETTER PHI}": ndtr})
    log_odds = logit(ndtr(value)) if left == "probit(risk)" else value
    texts = " ".join(getattr(block, "text", "") for s in sections for block in s.blocks)
    assert ("This equation includes the recalibration" in texts) == recalibrated
    assert "those of the equation" not in texts
    # The equation has four significant digits.
    assert log_odds == pytest.approx(logit(model.predict(people).risk[3]), abs=3e-3)


def test_a_fit_that_needed_no_correction_gets_no_odds_check():
    people = pd.DataFrame(
        {"x": [0, 1, 0, 1], "site": list("aabb"), "cases": [20, 35, 45, 70], "controls": [100, 90, 80, 70]}
    )
    design = cc.CaseControl(prevalence={"a": 0.05, "b": 0.05}, strata="site", shares={"a": 0.5, "b": 0.5})
    result = cc.validate(cc.fit("cbind(cases, controls) ~ x + site", people, design=design), statistics="auc")
    assert "direction" not in section_text(result, "model")


def test_a_short_analysis_has_no_empty_sections(findings):
    keys = [section.key for section in outline(findings("short"))]
    assert keys == ["summary", "data", "model", "cross-check", "methods", "provenance"]


def test_without_absolute_risk_none_is_drawn(findings):
    assert report.figures(findings("no_absolute_risk")).keys() == {"roc", "tail_map"}


@pytest.mark.parametrize(
    ("words", "used", "unused"),
    [
        ("Harrell et al. 1996", "cohort", "case_control"),
        ("Prentice and Pyke 1979", "case_control", "cohort"),
        ("typical weights of cases", "weighted", "case_control"),
        ("Hardy-Weinberg", "polygenic", "cohort"),
        ("Simulated p-values", "cohort", "weighted"),
        ("paired", "case_control", "cohort"),
        ("Song M, Kraft P", "cohort", "short"),
    ],
)
def test_the_methods_are_those_of_this_run(findings, words, used, unused):
    assert words in section_text(findings(used), "methods")
    assert words not in section_text(findings(unused), "methods")


def test_each_citation_has_its_reference(findings, study):
    (methods,) = (section for section in outline(findings(study)) if section.key == "methods")
    works = [block.text for block in methods.blocks if getattr(block, "style", "") == "reference"]
    prose = " ".join(block.text for block in methods.blocks if block.text not in works)
    cited = re.findall(r"([A-Z]\w+)(?: et al\.| and \w+)? ((?:19|20)\d\d)", prose)
    assert cited
    for author, year in cited:
        assert any(work.startswith(author) and f"({year})" in work for work in works)


def test_only_a_submission_has_the_checklist_and_the_signatures(html):
    for words in ("TRIPOD+AI items", "Approved by"):
        assert words in html("case_control")
        assert words not in html("cohort")


def test_the_checklist_has_all_27_items_and_points_to_real_places(findings, html):
    checklist = report.tables(findings("case_control"))["tripod"].set_index("Item")
    assert {int(re.match(r"\d+", item)[0]) for item in checklist.index} == set(range(1, 28))
    headings = [" ".join(h.text.split()) for h in lxml.html.fromstring(html("case_control")).iter("h2")]
    assert f"{checklist.Place['12e'].removeprefix('Section ')} Methods" in headings
    assert checklist.Status["17"] == "Author to supply"


def test_figures_are_svg_files_with_plain_names(findings, study):
    result = findings(study)
    figures = report.figures(result)
    assert all(
        lxml.etree.fromstring(svg).tag == "{http://www.w3.org/2000/svg}svg" for svg in figures.values()
    )
    assert all(re.fullmatch("[a-z0-9_]+", stem) for stem in (*figures, *report.tables(result)))


def test_an_exhibits_key_cannot_name_a_path_or_replace_a_table(findings):
    exhibits = [
        Exhibit(key=key, section="model", title="T", caption="", columns=[Column("A", "text")], rows=[["a"]])
        for key in ("../Up", "key_figures")
    ]
    assert report.tables(replace(findings("short"), exhibits=exhibits)).keys() >= {
        "up",
        "key_figures",
        "key_figures_2",
    }


def labels(svg):
    return [text.text for text in lxml.etree.fromstring(svg).iter("{*}text")]


@pytest.mark.parametrize(("name", "count"), [("cohort", 24), ("weighted", 99)])
def test_the_map_shows_the_z_of_every_region(findings, name, count):
    result = findings(name)
    shown = [t.replace("\N{MINUS SIGN}", "-") for t in labels(report.figures(result)["tail_map"])]
    z = [region.z for region in result.curves.regions if region.test == "tail_max"]
    assert len(z) == count
    assert [float(text) for text in shown if re.fullmatch(r"-?\d+\.\d", text)] == [
        round(value, 1) for value in z
    ]


def test_regions_too_many_for_a_map_are_plotted_by_size(findings):
    result = findings("short")
    region = findings("cohort").curves.regions[0]
    regions = [replace(region, lower_share=share / 50, upper_share=0, z=share / 10) for share in range(1, 21)]
    svg = report.figures(replace(result, curves=replace(result.curves, regions=regions)))["tail_map"]
    assert "Share of the sample in the region" in labels(svg)


def test_a_rare_outcome_fills_the_calibration_plot(findings):
    ticks = [
        float(text[:-1])
        for text in labels(report.figures(findings("rare"))["calibration"])
        if text[-1] == "%"
    ]
    assert 0.5 <= max(ticks) <= 2


def test_only_labels_that_need_shaping_are_lifted_out_of_a_figure(findings):
    svg, lifted = lift_labels(report.figures(findings("crowded"))["subgroups"].decode())
    assert [label.text for label in lifted] == ["site = القاهرة"]
    assert "site = Αθήνα" in labels(svg.encode())
