"""What a result and its report say of follow-up."""

import numpy as np
import pandas as pd
import pytest

import ccreport as cc
from ccreport.outcomes import FollowUp
from ccreport.stats.incidence import cumulative_incidence, numbers_at_risk

DECLARED = {"outcome": "Surv(time, status)", "design": cc.Cohort(), "horizon": 120, "case_value": 1}


@pytest.fixture(scope="module")
def people(fixtures):
    return pd.read_csv(fixtures / "reference" / "mgus2.csv")


@pytest.fixture(scope="module")
def result(people):
    return cc.validate("risk", people, **DECLARED)


def test_everyone_is_accounted_for(people, result):
    early, found = people.query("time < 120")["status"], result.study.follow_up
    assert result.study.cases == len(people.query("status == 1 and time <= 120"))
    assert (found.censored, found.competing) == ((early == 0).sum(), (early == 2).sum())
    assert found.followed == len(people.query("time > 120 or (time == 120 and status != 1)"))


def test_the_pooled_figures_stand_beside(people, result):
    beside = result.study.follow_up.alternative
    pooled = cc.validate(
        "risk", people, censoring="pooled", statistics=[r.statistic for r in beside], **DECLARED
    )
    assert len(beside) == 5
    assert beside == [pooled[row.statistic] for row in beside]
    assert all(row.estimate != result[row.statistic].estimate for row in beside)


def test_the_curves_add_up_to_the_event_rate_and_the_people(people, result):
    groups = result.curves.incidence
    total = sum(group.population_share * group.observed.y[-1] for group in groups)
    assert total == pytest.approx(result["event_rate"].estimate, rel=5e-3)
    at_risk = np.sum([group.at_risk for group in groups], axis=0)
    assert at_risk.tolist() == [(people["time"] >= time).sum() for time in groups[0].at_risk_times]


def test_no_step_is_of_a_few_people():
    time = np.repeat([0.5, 1.5, 3.5, 4.5, 6], [6, 2, 5, 3, 20]).astype(float)
    people = FollowUp(1.0 * (time < 5), exit=time, entry=None, status=np.ones(36), horizon=5.0)
    times, incidence = cumulative_incidence(people, np.ones(36))
    assert set((36 * incidence).round()) == {0, 6, 16}
    assert times[-1] == 5
    assert numbers_at_risk(people) == [36, 30, None, None, 23, None]


def test_the_report_draws_them(result, tmp_path):
    result.save(tmp_path / "report.html", tmp_path / "result.json")
    page = (tmp_path / "report.html").read_text()
    for words in (
        "Had a competing event first",
        "At risk, by predicted risk",
        "With everyone pooled",
        "Kaplan-Meier curve",
    ):
        assert words in page
    assert cc.load_result(tmp_path / "result.json").curves == result.curves


@pytest.mark.parametrize(("blank", "is_flagged"), [(30, False), (200, True)])
def test_many_missing_outcomes_open_the_report(people, blank, is_flagged):
    data = people.assign(y=(people["status"] == 1).astype(float).where(people.index >= blank))
    found = cc.validate("risk", data, outcome="y", design=cc.Cohort(), statistics="auc")
    assert ("Read first" in repr(found)) == is_flagged
    assert any("Surv(time, status)" in alert for alert in found.alerts) == is_flagged
    assert any("Surv(" in note for note in cc.fit("y ~ risk", data, design=cc.Cohort()).notes) == is_flagged


def test_a_tail_with_few_followed_says_so(fixtures):
    result = cc.validate("risk", fixtures / "reference" / "gbsg.csv", **(DECLARED | {"horizon": 1826}))
    assert "Under 10 were followed" in result["observed_expected_top_5"].note
    assert result["observed_expected_bottom_10"].note is None


def test_doubtful_horizons_are_noted(people):
    def notes(data, **options):
        return " ".join(cc.validate("risk", data, **(DECLARED | options), statistics="auc").notes)

    assert "Only 15 people were followed" in notes(people, horizon=np.sort(people["time"])[-15])
    assert "in the units of the times" in notes(people.assign(time=people["time"] ** 3))
    model = cc.RiskModel.from_risks("risk").recalibrate(people, **DECLARED)
    untimed = cc.validate(
        model, people.eval("y = status == 1"), outcome="y", design=cc.Cohort(), statistics="auc"
    )
    assert any("risk by time 120, and the outcome has no times" in note for note in untimed.notes)
