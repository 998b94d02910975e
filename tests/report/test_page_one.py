"""Page 1 of the PDF, as pypdf reads it, against `result.json`."""

import io
import json
import re

import msgspec
import pytest
from msgspec.structs import replace
from pypdf import PdfReader

from ccreport.report.outline import outline
from ccreport.report.pages import render_document
from ccreport.result import Verdict

NUMBER = r"-?\d[\d,]*(?:\.\d+)?%?"
INTERVAL = rf"({NUMBER})\s*\(({NUMBER}) to ({NUMBER})\)"
KEY_FIGURES = {
    "Event rate": "event_rate",
    "Mean predicted risk": "mean_risk",
    "Observed / expected": "observed_expected",
    "O/E, bottom 5%": "observed_expected_bottom_5",
    "O/E, top 5%": "observed_expected_top_5",
    "Calibration slope": "calibration_slope",
    "AUC": "auc",
    "Brier score": "brier",
}


def rounds_to(shown, value):
    """Within half a unit of the last digit shown."""
    digits = shown.rstrip("%").replace(",", "")
    scale = 100 if shown.endswith("%") else 1
    return abs(float(digits) - scale * value) <= 0.5000001 * 10 ** -len(digits.partition(".")[2])


def stored(result):
    saved = json.loads(msgspec.json.encode(result))
    return saved, {
        (row["statistic"], row["model"]): row for row in saved["statistics"] if row["group"] == "all"
    }


def flat(page):
    return " ".join(page.replace("\N{MINUS SIGN}", "-").split())


@pytest.mark.parametrize("name", ["cohort", "case_control", "weighted", "rare"])
def test_each_key_figure_equals_the_result(findings, pages, name):
    _, rows = stored(findings(name))
    table = flat(pages(name)[0]).partition("Table 1.")[2]
    for label, key in KEY_FIGURES.items():
        shown = re.search(rf"{label} {INTERVAL}", table).groups()
        assert all(
            map(rounds_to, shown, (rows[key, None][part] for part in ("estimate", "lower", "upper")))
        ), label


def test_each_number_in_the_sentences_equals_the_result(findings, pages):
    saved, rows = stored(findings("case_control"))
    study = saved["study"]

    def with_limits(key, model=None):
        return [rows[key, model][part] for part in ("estimate", "lower", "upper")]

    def in_use(threshold):
        at = {
            row["statistic"]: row["estimate"]
            for row in saved["statistics"]
            if (row["group"], row["model"], row["threshold"]) == ("all", None, threshold)
        }
        rate = rows["event_rate", None]["estimate"]
        treat_all = rate - (1 - rate) * threshold / (1 - threshold)
        return threshold, at["share_flagged"], at["sensitivity"], at["net_benefit"], max(treat_all, 0)

    others = [row["p_adjusted"] for row in rows.values() if row["p_adjusted"] is not None]
    subgroups = [row for row in saved["statistics"] if row["group"] != "all"]
    ratios = [row for row in subgroups if row["statistic"] == "observed_expected"]
    areas = [row["estimate"] for row in subgroups if row["statistic"] == "auc"]
    outcomes = [verdict["outcome"] for verdict in saved["criteria"]]
    expected = [
        *(
            study["cases"],
            study["controls"],
            sum(d["rows"] for d in study["dropped"]),
            study["rows_supplied"],
        ),
        *(
            *with_limits("observed_expected"),
            rows["mean_risk", None]["estimate"],
            rows["event_rate", None]["estimate"],
        ),
        *with_limits("calibration_slope"),
        *(*with_limits("auc"), *with_limits("auc_difference", "Age alone")),
        *(number for threshold in (0.1, 0.2) for number in in_use(threshold)),
        *(3 * len(ratios), len(ratios), min(areas), max(areas)),
        *(rows["tail_max", None]["p_value"], sum(p <= 0.05 for p in others), len(others)),
        *(outcomes.count("pass"), len(outcomes), outcomes.count("fail"), outcomes.count("not_assessable")),
    ]
    text = (
        flat(pages("case_control")[0])
        .partition("1 Summary")[2]
        .partition("Table 1.")[0]
        .replace("case- ", "case-")
    )
    for quoted in (saved["model"]["development"], study["description"], "95% CI"):
        assert quoted in text
        text = text.replace(quoted, "")
    text = re.sub(r"instit = \d", "", text)
    shown = [number.rstrip(",") for number in re.findall(NUMBER, text)]
    assert [pair for pair in zip(shown, expected, strict=True) if not rounds_to(*pair)] == []


def test_the_summary_takes_one_page(pages, study):
    assert study == "short" or pages(study)[1].startswith("Contents")


@pytest.mark.parametrize(("words", "criteria"), [(4, 0), (19, 3), (36, 7), (400, 2), (12, 40)])
def test_page_one_holds_however_many_limits_and_criteria_and_loses_none(findings, words, criteria):
    notes = [f"Limit{number} " + "Women " * words for number in range(15)]
    verdicts = [
        Verdict(
            criterion=f"Criterion{n} " + "wide " * (words % 30),
            observed="0.7 (0.6 to 0.8)",
            outcome="not_assessable",
            reason=f"Reason {n}",
        )
        for n in range(criteria)
    ]
    result = replace(findings("cohort"), notes=notes, criteria=verdicts)
    sections = outline(result)[:2]
    pdf = render_document(
        sections,
        ["pdf"],
        title="T",
        kind="K",
        created="2027-01-01",
        document=replace(result.document, submission=True),
    )
    text = [page.extract_text() for page in PdfReader(io.BytesIO(pdf["pdf"])).pages]
    assert text[1].startswith("Contents")
    assert {word for word in " ".join(text).split() if re.fullmatch(r"(Limit|Criterion)\d+", word)} == {
        item.split()[0] for item in (*notes, *(verdict.criterion for verdict in verdicts))
    }
