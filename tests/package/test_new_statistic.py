"""The recipe in docs/architecture.md: one declaration, and everything else has the statistic."""

import io

import numpy as np
import pytest
from pypdf import PdfReader

import ccreport as cc
from ccreport.inference.intervals import LOGIT
from ccreport.stats.catalogue import CATALOGUE, declare, of_sample
from ccreport.stats.linearised import population_mean
from ccreport.stats.statistic import Statistic

KEY, LABEL, DEFINITION = "absolute_error", "Absolute error", "The absolute error is the mean distance"


def absolute_error(sample):
    sample.require_level()
    return population_mean(sample, np.abs(sample.outcome - sample.risk))


@pytest.fixture(autouse=True)
def declared():
    declare(
        Statistic(
            KEY,
            LABEL,
            "score",
            "accuracy",
            of_sample(absolute_error),
            LOGIT,
            in_subgroups=True,
            of_comparators=True,
            withheld="value",
            definition=DEFINITION,
        )
    )
    yield
    del CATALOGUE[KEY]


def test_subgroups_comparators_a_criterion_the_terminal_and_the_pdf_have_it(kit, tmp_path):
    plan = f'{kit.plan}\n[[criteria]]\nstatistic = "{KEY}"\ngroup = "site"\nof = "upper"\nat_most = 0.9\n'
    result = cc.run(kit.lay_out(tmp_path, plan), tmp_path / "out", r_check=False)

    people = kit.draw(2)
    errors = (people.case - people.old).abs()
    (row,) = result.find(KEY, model="Old score")
    assert (row.estimate, row.std_error) == pytest.approx((errors.mean(), errors.sem()), rel=0.005)
    assert row.method == "Wald, logit scale"
    north, south = (result.find(KEY, f"site={site}")[0].estimate for site in ("north", "south"))
    share = (people.site == "north").mean()
    assert share * north + (1 - share) * south == pytest.approx(result[KEY].estimate)

    assert [(each.criterion.partition(":")[0], each.outcome) for each in result.criteria[1:]] == [
        (f"{LABEL}, site=north", "pass"),
        (f"{LABEL}, site=south", "pass"),
    ]
    assert f"\n{LABEL}  " in str(result)
    pages = PdfReader(io.BytesIO((tmp_path / "out" / "report.pdf").read_bytes())).pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    assert f"{LABEL} {result[KEY].estimate:.3f}" in text
    assert result.tables()["subgroup_measures"].isin([north]).any(axis=None)
    assert DEFINITION in text


def test_it_is_withheld_where_cases_are_few(kit):
    people = kit.draw(2).assign(case=lambda people: 1 * (people.index < 3))
    row = cc.validate("old", people, outcome="case", design=cc.Cohort(), statistics=KEY)[KEY]
    assert row.estimate is None
    assert row.note.startswith("Not shown")


@pytest.mark.r
def test_the_r_check_lists_it_as_not_recomputed(kit):
    check = cc.validate(
        "old", kit.draw(2), outcome="case", design=cc.Cohort(), statistics=["auc", KEY], r_check=True
    ).cross_check
    assert check.status == "agreed"
    assert f"These statistics: {LABEL}" in check.not_checked
