import msgspec
import pytest

import ccreport as cc
from ccreport.package.criteria import judge
from ccreport.package.plan import Criterion
from ccreport.result import Row
from ccreport.stats.fit.p_values import holm


def verdict(made, row, **criterion):
    findings = msgspec.structs.replace(made.result, statistics=[Row(statistic="auc", **row)])
    (found,) = judge([Criterion(statistic="auc", **criterion)], findings, [])
    return found


@pytest.mark.parametrize(
    ("of", "at_least", "at_most", "outcome"),
    [
        ("estimate", 0.7, None, "pass"),
        ("estimate", 0.71, None, "fail"),
        ("estimate", None, 0.69, "fail"),
        ("lower", 0.6, None, "pass"),
        ("lower", 0.65, None, "fail"),
        ("upper", None, 0.8, "pass"),
        ("upper", None, 0.75, "fail"),
        ("interval", 0.6, 0.8, "pass"),
        ("interval", 0.65, 0.8, "fail"),
        ("interval", 0.6, 0.75, "fail"),
        ("p_value", 0.05, None, "fail"),
        ("p_adjusted", 0.05, None, "pass"),
    ],
)
def test_each_number_is_bounded_with_the_bounds_included(made, of, at_least, at_most, outcome):
    row = {"estimate": 0.7, "lower": 0.6, "upper": 0.8, "p_value": 0.02, "p_adjusted": 0.08}
    assert verdict(made, row, of=of, at_least=at_least, at_most=at_most).outcome == outcome


@pytest.mark.parametrize(
    ("upper", "at_least", "outcome"),
    [(0.95, 0.97, "fail"), (0.95, 0.9, "not_assessable"), (1.01, 0.97, "not_assessable")],
)
def test_a_value_drawn_to_its_ideal_can_fail_but_never_pass(made, upper, at_least, outcome):
    row = Row(statistic="observed_expected", estimate=0.94, lower=0.93, upper=upper, by_construction=True)
    findings = msgspec.structs.replace(made.result, statistics=[row])
    (found,) = judge([Criterion(statistic=row.statistic, at_least=at_least)], findings, [])
    assert found.outcome == outcome


@pytest.mark.parametrize(
    ("row", "of", "reason"),
    [
        ({"note": "Too few people."}, "estimate", "Too few people"),
        ({"estimate": 0.7, "by_construction": True}, "estimate", "by construction"),
        ({"estimate": 0.7}, "lower", "no 95% interval"),
        ({"estimate": 0.7, "lower": 0.6}, "interval", "no 95% interval"),
        ({"estimate": 0.7}, "p_value", "no p-value"),
    ],
)
def test_what_is_no_evidence_is_not_assessable(made, row, of, reason):
    found = verdict(made, row, of=of, at_least=0)
    assert found.outcome == "not_assessable"
    assert reason in found.reason


def test_a_failure_that_rounding_hides_is_explained(made):
    found = verdict(made, {"estimate": 0.64999}, at_least=0.65)
    assert (found.observed, found.outcome) == ("0.650", "fail")
    assert "0.64999" in found.reason


def test_criteria_reach_subgroups_thresholds_and_comparators(run_plan, kit):
    result = run_plan(
        kit.plan.partition("[[criteria]]")[0].replace(
            "format = 1",
            """format = 1
            criteria = [
              { statistic = "observed_expected_top_10", group = "site", at_least = 0 },
              { statistic = "sensitivity", group = "site = north", threshold = 0.3, at_least = 0.99 },
              { statistic = "auc_difference", of = "lower", at_least = -0.5 },
              { statistic = "auc", model = "Old score", at_most = 0.5 },
              { statistic = "auc", group = "site=nort", at_least = 0 },
            ]""",
        )
    )
    assert [(each.criterion, each.outcome) for each in result.criteria] == [
        ("Observed / expected, top 10%, site=north: estimate at least 0", "pass"),
        ("Observed / expected, top 10%, site=south: estimate at least 0", "pass"),
        ("Sensitivity (cases caught) at 30%, site=north: estimate at least 99%", "fail"),
        ("Difference in AUC from Old score: lower 95% limit at least -0.5", "pass"),
        ("AUC of Old score: estimate at most 0.5", "fail"),
        ("AUC, site=nort: estimate at least 0", "not_assessable"),
    ]
    assert "site=north" in result.criteria[-1].reason
    tail = result.get("observed_expected_top_10", group="site=south")
    assert result.criteria[1].observed.startswith(f"{tail.estimate:.2f}")


def test_a_further_test_in_subgroups_joins_holms_adjustment(run_plan, kit):
    result = run_plan(
        f'{kit.plan}[[criteria]]\nstatistic = "stukel"\ngroup = "site"\nof = "p_value"\nat_least = 0'
    )
    rows = [result.get(key, group="site=north") for key in ("hosmer_lemeshow", "windmeijer", "stukel")]
    assert [row.p_adjusted for row in rows] == holm([row.p_value for row in rows])


def test_a_tiny_subgroups_interval_cannot_pass(made):
    counts = {"n": 50, "cases": 4}
    rows = [Row(group="a=b", statistic=key, estimate=value) for key, value in counts.items()]
    rows.append(Row(group="a=b", statistic="auc", estimate=0.9, lower=0.8, upper=1))
    criterion = Criterion(statistic="auc", group="a=b", of="lower", at_least=0.7)
    (found,) = judge([criterion], msgspec.structs.replace(made.result, statistics=rows), ["a"])
    assert found.outcome == "not_assessable"


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ('statistic = "AUC"\nat_least = 0.6', "Did you mean 'auc'"),
        ('statistic = "auc"', "'at_least', 'at_most' or both"),
        ('statistic = "auc"\nat_least = nan', "finite"),
        ('statistic = "auc"\nat_least = 0.9\nat_most = 0.6', "Swap"),
        ('statistic = "share_flagged"\nat_most = 20', "Write 80% as 0.8"),
        ('statistic = "auc"\nat_least = 0.6\nthreshold = 0.3', "has no threshold"),
        ('statistic = "sensitivity"\nat_least = 0.6\nthreshold = 0.4', r"one of those.*0\.3"),
        ('statistic = "auc"\nat_least = 0.6\ngroup = "sit=north"', "Did you mean 'site'"),
        ('statistic = "auc"\nat_least = 0.6\nmodel = "Other"', "'Old score'"),
        ('statistic = "auc_difference"\nat_least = 0\ngroup = "site"', "not in subgroups"),
        ('statistic = "auc_corrected"\nat_least = 0.6', "'bootstrap'"),
    ],
)
def test_a_criterion_that_no_data_could_answer_is_refused(run_plan, kit, criterion, message):
    with pytest.raises(cc.InputError, match=rf"\[\[criteria\]\] number 2: .*{message}"):
        run_plan(f"{kit.plan}[[criteria]]\n{criterion}")


APPARENT = """format = 1
[development]
file = "data/first.csv"
design = "case_control"
prevalence = 0.05
[model]
formula = "case ~ age"
[[criteria]]
"""


@pytest.mark.parametrize(
    ("criterion", "outcome", "status"),
    [
        ('statistic = "auc"\nat_least = 0.5', "pass", 0),
        ('statistic = "auc"\nat_least = 0.99', "fail", 1),
        ('statistic = "calibration_slope"\nat_least = 0.8\nat_most = 1.25', "not_assessable", 1),
        ('statistic = "event_rate"\nat_most = 0.5', "not_assessable", 1),
    ],
)
def test_only_a_pass_exits_with_0_and_the_package_is_written_regardless(
    command, kit, tmp_path, undrawn, criterion, outcome, status
):
    ran = command("run", kit.lay_out(tmp_path, APPARENT + criterion), "-o", tmp_path / "out", "--no-r-check")
    assert ran.exit_code == status
    assert cc.load_result(tmp_path / "out" / "result.json").criteria[0].outcome == outcome
    assert cc.verify(tmp_path / "out").passed
