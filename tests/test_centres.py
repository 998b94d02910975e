"""Pooling over centres, and the test of whether subgroups differ."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import ccreport as cc
from ccreport.inference.random_effects import equality_test
from ccreport.package import criteria
from ccreport.package.plan import Criterion
from ccreport.validation import Options

KEYS = ["auc", "observed_expected", "calibration_slope"]


def people(sizes=(400,) * 6, seed=1):
    generator = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(sizes)), sizes)
    x, shift, slope = (generator.normal(size=size) for size in (len(site), len(sizes), len(sizes)))
    y = generator.random(len(site)) < expit(-1.5 + 0.5 * shift[site] + (1 + 0.3 * slope[site]) * x)
    data = pd.DataFrame({"x": x, "y": y.astype(int), "risk": expit(x - 1.5), "site": [f"s{s}" for s in site]})
    end = generator.uniform(0, 8, len(site))
    event = np.where(y, generator.uniform(0, 2, len(site)), np.inf)
    return data.assign(
        time=np.minimum(end, event), status=1 * (event < end), ward=data.index // 20, odd=data.index % 2
    )


def validate(data, design=None, outcome="y", **options):
    options = {"centres": "site", "statistics": KEYS} | options
    return cc.validate("risk", data, outcome=outcome, design=design or cc.Cohort(), **options)


@pytest.mark.r
@pytest.mark.parametrize(
    ("formula", "design", "options"),
    [
        ("y ~ x", cc.Cohort(), {}),
        ("y ~ x", cc.Cohort(), {"firth": True}),
        ("y ~ x", cc.CaseControl(prevalence=0.05), {}),
        ("y ~ x", cc.Cohort(clusters="ward"), {}),
        ("Surv(time, status) ~ x", cc.Cohort(), {"horizon": 2}),
    ],
)
def test_r_and_metafor_agree(formula, design, options):
    model = cc.fit(formula, people((400,) * 5 + (40, 20)), design=design, **options)
    check = cc.validate(model, centres="site", statistics=KEYS, r_check=True).cross_check
    assert check.status == "agreed", [each for each in check.comparisons if not each.agrees]
    assert any(each.authority == "metafor" for each in check.comparisons)
    assert not any(
        "centre" in text for text in check.not_checked if text.startswith(("These stat", "R could"))
    )


def test_each_centre_is_scored_by_the_fit_to_the_others():
    data = people()
    result = cc.validate(cc.fit("y ~ x", data, design=cc.Cohort()), centres="site", statistics="auc")
    for site, own in data.groupby("site"):
        risks = smf.logit("y ~ x", data[data.site != site]).fit(disp=0).predict(own)
        row = result.get("observed_expected", group=f"site={site}")
        assert row.estimate == pytest.approx(own.y.mean() / risks.mean(), rel=1e-6)
    assert result.centres.held_out


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [("y ~ x + site", {}, "without the centre 's0'"), ("y ~ x", {"cohorts": "site"}, "`cohorts`")],
)
def test_a_term_for_the_centres_is_refused(formula, options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.validate(cc.fit(formula, people(), design=cc.Cohort(), **options), centres="site")


@pytest.mark.parametrize(
    ("design", "options", "message"),
    [
        (cc.Cohort(clusters="site"), {}, "is one of the `clusters`"),
        (cc.Cohort(clusters="odd"), {}, "span several"),
        (None, {"centres": "odd"}, "names 2 centres"),
        (None, {"centres": "sight"}, "sight"),
        (None, {"centres": ["site"]}, "one column"),
        (None, {"centres": None, "statistics": "auc_pooled"}, "without `centres`"),
    ],
)
def test_refusals(design, options, message):
    with pytest.raises(cc.InputError, match=message):
        validate(people(), design, **options)


def test_a_column_of_fitted_risks_cannot_vouch_for_its_pooled_level():
    data = people()
    result = validate(data.assign(risk=smf.logit("y ~ x", data).fit(disp=0).predict()))
    assert result["observed_expected_pooled"].by_construction
    assert not result["auc_pooled"].by_construction


def test_one_prevalence_gives_no_pooled_level():
    result = validate(people(), cc.CaseControl(prevalence=0.05))
    assert "One declared prevalence" in result["observed_expected_pooled"].note
    assert result["auc_pooled"].lower > 0.5


def test_small_centres_are_counted_and_tiny_ones_withheld():
    data = people((400,) * 4 + (30, 3, 3))
    data.loc[:19, "site"] = None
    result = validate(data)
    assert (len(result.centres.groups), result.centres.small, result.centres.unassigned) == (7, 3, 20)
    assert result.get("observed_expected", group="site=s5").estimate is None
    assert [spread.pooled for spread in result.centres.spreads] == [5] * 3
    assert [test.levels for test in result.heterogeneity] == [4] * 3
    assert "Pooled over 5 of 7 centres" in repr(result)
    assert any("Of 7 centres, 3 had" in note for note in result.notes)


def test_the_range_is_on_page_one_and_can_be_a_criterion(tmp_path):
    result = validate(people())
    assert "In a new centre, expect AUC" in " ".join(repr(result).split())
    result.save(tmp_path / "r.json")
    assert len(cc.load_result(tmp_path / "r.json").tables()["centres"]) == 6
    between = (result["auc_new_centre"].lower + result["auc_pooled"].lower) / 2
    asked = [
        Criterion(statistic=key, of="lower", at_least=between) for key in ("auc_pooled", "auc_new_centre")
    ]
    assert [each.outcome for each in criteria.judge(asked, result, [])] == ["pass", "fail"]
    small = validate(people((30,) * 12))
    assert {each.outcome for each in criteria.judge(asked, small, [])} == {"not_assessable"}
    with pytest.raises(cc.InputError, match="is a range"):
        criteria.checked(Criterion(statistic="auc_new_centre", at_least=0.6), Options(), [], [])


@pytest.mark.parametrize(
    ("size", "outcome", "limit"), [(55, "not_assessable", 20), (200, "pass", 100), (900, "pass", None)]
)
def test_a_range_from_small_centres_is_never_given_or_passed_in_silence(size, outcome, limit):
    result = validate(people((size,) * 12))
    [verdict] = criteria.judge([Criterion(statistic="auc_new_centre", of="lower", at_least=0.2)], result, [])
    assert verdict.outcome == outcome
    if limit is None:
        assert (verdict.reason, result.centres.caution) == (None, None)
    else:
        assert f"{limit} cases or controls" in verdict.reason
        assert f"Most centres have under {limit} cases" in " ".join(repr(result).split())
        assert f"{limit} cases or controls" in result["auc_new_centre"].note


def test_levels_that_share_a_fixed_number_of_cases_are_not_taken_as_independent():
    """The prevalence cancels from a ratio of O/Es, so with weights near 1 the test is near the cohort's."""
    data = people()
    tests = [
        validate(data, design, centres=None, by="odd", statistics="observed_expected").heterogeneity[0]
        for design in (cc.Cohort(), cc.CaseControl(prevalence=data.y.mean()))
    ]
    assert tests[1].chi_squared == pytest.approx(tests[0].chi_squared, rel=0.01)


def test_each_column_gets_its_own_test():
    result = validate(people(), centres=None, by=["site", "odd"], statistics="observed_expected")
    assert [(test.column, test.p_value < 0.01) for test in result.heterogeneity] == [
        ("site", True),
        ("odd", False),
    ]
    assert len(result.tables()["differences_between_levels"]) == 2


def test_two_levels_under_few_clusters_give_students_test():
    statistic, p_value = equality_test(np.array([0.0, 2.228139]), np.eye(2) / 2, 10)
    assert (statistic, p_value) == pytest.approx((2.228139**2, 0.05), rel=1e-5)
