"""The summaries for a terminal and a notebook."""

import subprocess
import sys

import lxml.html
import msgspec
from msgspec.structs import replace

from ccreport import report
from ccreport.result import Coefficient, Column, Exhibit


def test_the_summary_needs_no_heavy_library(findings):
    script = (
        "import sys, msgspec; from ccreport import report, result\n"
        "report.summary_text(msgspec.json.decode(sys.stdin.buffer.read(), type=result.Findings))\n"
        "print(*{'matplotlib', 'jinja2', 'weasyprint', 'pikepdf', 'pandas'} & set(sys.modules))"
    )
    saved = msgspec.json.encode(findings("case_control"))
    assert (
        subprocess.run(
            [sys.executable, "-c", script], input=saved, capture_output=True, check=True
        ).stdout.split()
        == []
    )


def test_the_summary_is_plain_and_fits_a_terminal(findings, study):
    text = report.summary_text(findings(study))
    assert all(line.isprintable() for line in text.split("\n"))
    # A name is never cut short, however long.
    assert max(map(len, text.splitlines())) <= 100 or study == "crowded"
    assert text.isascii() or study == "crowded"


def test_coefficients_line_up(findings):
    ratio = {"odds_ratio": 2.0, "odds_ratio_lower": 1.35, "odds_ratio_upper": 12.96}
    terms = [
        Coefficient(term="(Intercept)", estimate=-5.5, std_error=0.25, p_value=0.0),
        Coefficient(term="喫煙", estimate=0.6931, std_error=0.2, p_value=0.03, **ratio),
    ]
    assert report.coefficients_text(replace(findings("short"), coefficients=terms)).splitlines() == [
        "Term         Coefficient  Std. error   Odds ratio (95% CI)  p-value",
        "(Intercept)       -5.500       0.250                        <0.0001",
        "喫煙              0.6931       0.200  2.00 (1.35 to 12.96)    0.030",
    ]


def test_an_exhibit_too_wide_for_the_terminal_is_cut_between_columns():
    columns = [Column("Test", "text"), *(Column(f"Multiplicative model {n}", "share") for n in range(8))]
    row = ["Stukel", *((n / 10, None, None) for n in range(1, 9))]
    text = report.exhibit_text(
        Exhibit(key="k", section="tails", title="Title", caption="Caption", columns=columns, rows=[row])
    )
    rows = [line.split() for line in text.splitlines() if line.startswith("Stukel")]
    assert [cell for line in rows for cell in line[1:]] == [f"{n}0.0%" for n in range(1, 9)]
    assert max(map(len, text.splitlines())) <= 100


def test_footnote_marks_count_towards_a_tables_width(findings):
    result = findings("case_control")
    marked = [
        msgspec.structs.replace(row, group=row.group.replace("instit", "a_hospital_id"), note="A note.")
        for row in result.statistics
    ]
    text = report.summary_text(msgspec.structs.replace(result, statistics=marked))
    assert max(map(len, text.splitlines())) <= 100


def test_the_notebook_summary_is_a_fragment_in_which_text_stays_text(findings):
    fragment = lxml.html.fragment_fromstring(report.summary_html(findings("crowded")))
    assert not fragment.findall(".//script")
    assert "<script>alert(1)</script>" in fragment.text_content()
    assert f"{findings('crowded').find('auc')[0].estimate:.3f}" in fragment.text_content()


def test_long_headings_and_remarks_do_not_scatter_a_table():
    columns = [
        Column("Model", "text"),
        *(Column(f"Multiplicative, complete cases, fit {n}", "count") for n in range(3)),
        Column("Remark", "text"),
    ]
    remark = "The data show separation, " * 8 + "so there is no fit."
    rows = [["first", 11, 12, 13, remark], ["second", 21, 22, 23, "x" * 44]]
    text = report.exhibit_text(
        Exhibit(key="k", section="tails", title="", caption="", columns=columns, rows=rows)
    )
    assert max(map(len, text.splitlines())) <= 100
    assert sum(line.startswith("first") for line in text.splitlines()) == 2
    assert f"[a] {remark}" in " ".join(text.split())
