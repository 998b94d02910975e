"""A score that only ranks people, and the counts at cut-offs."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ccreport as cc
from ccreport.design.weighted import weighted_sampling
from ccreport.logistic import expit
from ccreport.outcomes import Observed
from ccreport.stats.markers import linear_in_score, on_liability_scale
from ccreport.stats.sample import Sample


@pytest.fixture(scope="module")
def people():
    random, size = np.random.default_rng(5), 1200
    score, age = random.normal(50, 10, size), random.normal(60, 8, size)
    risk = expit(-0.8 + 0.06 * (score - 50) + 0.04 * (age - 60))
    event, leaving = random.exponential(4 / risk), random.uniform(0, 30, size)
    frame = pd.DataFrame({"s": score, "age": age, "y": 1 * (random.random(size) < risk), "risk": risk})
    return frame.assign(
        rival=score + random.normal(0, 8, size),
        sex=random.choice(["f", "m"], size),
        clinic=random.integers(0, 40, size),
        region=frame.index % 4,
        w=random.uniform(1, 3, size),
        time=np.minimum(event, leaving),
        status=1 * (event < leaving),
        set=frame.groupby("y").cumcount() % frame["y"].sum(),
        age=frame["age"].mask(frame.index < 8),
    )


def scored(people, design=None, column="s", **options):
    options = {"outcome": "y", "draws": None if "statistics" in options else 199, **options}
    return cc.validate(column, people, design=design or cc.Cohort(), risk_scale="score", **options)


def exhibit(result, key):
    return next(each.rows for each in result.exhibits if each.key == key)


@pytest.mark.r
@pytest.mark.parametrize(
    ("design", "options"),
    [
        (cc.CaseControl(prevalence=0.05), {"by": "sex", "thresholds": [50, 65], "compare": "rival"}),
        (cc.CaseControl(), {"adjust": None, "centres": "region"}),
        (cc.CaseControl(strata="sex", case_fraction=1, control_fraction={"f": 0.1, "m": 0.2}), {}),
        (cc.Weighted("w", clusters="clinic"), {"thresholds": 55}),
        (cc.Cohort(), {"outcome": "Surv(time, status)", "horizon": 5, "thresholds": 55}),
        (cc.Matched("set"), {}),
        (cc.Matched("set"), {"adjust": None}),
    ],
)
def test_r_agrees(people, design, options):
    result = scored(people, design, **{"adjust": "age + sex", "r_check": True, **options})
    check = result.cross_check
    assert check.status == "agreed", (
        check.reason,
        [each for each in check.comparisons if not each.agrees][:9],
    )
    assert result["odds_ratio_per_sd"].lower > 1
    assert not [line for line in check.not_checked if line.startswith("These statistics")]


def test_under_weights_the_tails_directions_follow_the_score_alone(people):
    """Where they followed an `adjust` term that the weights depend on, the max-test rejected too often."""
    known = people.dropna()
    y, score, age, weights = (known[name].to_numpy(float) for name in ("y", "s", "age", "w"))
    sampling = weighted_sampling(y, weights, np.zeros(len(y), np.intp))
    null = linear_in_score(Sample.of_scores(Observed(y), score, age[:, None], sampling)).null
    assert np.corrcoef(null.score, null.plain_log_odds)[0, 1] == pytest.approx(1)
    assert np.corrcoef(null.score, null.log_odds)[0, 1] < 0.95


def test_the_units_of_a_score_do_not_matter_and_its_direction_does(people):
    first, tiny, reverse = (
        scored(people.assign(s=people["s"] * factor), adjust="age") for factor in (1, 1e-12, -1e6)
    )
    for key in ("auc", "odds_ratio_per_sd", "auc_gain", "liability_r2", "tail_max"):
        assert tiny[key].estimate == pytest.approx(first[key].estimate, rel=1e-6)
    assert reverse["auc"].estimate == pytest.approx(1 - first["auc"].estimate)
    assert reverse["odds_ratio_per_sd"].estimate == pytest.approx(1 / first["odds_ratio_per_sd"].estimate)


def test_the_liability_scale_recovers_the_variance_that_the_score_explains():
    random, size, prevalence = np.random.default_rng(1), 400_000, 0.05
    score = random.normal(size=size)
    ill = np.sqrt(0.2) * score + np.sqrt(0.8) * random.normal(size=size) > stats.norm.isf(prevalence)
    sample = pd.DataFrame({"s": score, "y": ill})[ill | (random.random(size) < 0.05)]
    found = scored(sample, cc.CaseControl(prevalence=prevalence), statistics="liability_r2")["liability_r2"]
    assert abs(found.estimate - 0.2) < 3 * found.std_error < 0.012
    assert on_liability_scale(0.1, 0.5, 0.5) == pytest.approx(0.1 * np.pi / 2)


def test_the_tail_tests_find_a_bend(people):
    bent = people.assign(s=np.exp((people["s"] - 50) / 6))
    assert scored(bent, statistics=["tail_max", "tail_hinge"])["tail_hinge"].p_value < 0.01


def test_a_yes_or_no_test_gets_its_two_by_two_table():
    rows = pd.DataFrame({"s": [True, False, True, False], "y": [1, 1, 0, 0], "n": [80, 20, 30, 270]})
    result = scored(rows, counts="n")
    assert exhibit(result, "two_by_two") == [["1", 80, 20, 30, 270]]
    (ratio,) = result.find("positive_likelihood_ratio")
    simel = np.sqrt(1 / 80 - 1 / 100 + 1 / 30 - 1 / 300)
    assert (ratio.estimate, ratio.std_error) == pytest.approx((8, 8 * simel), rel=0.01)
    assert result["tail_max"].estimate is None


def test_categories_and_moves_on_risk(people):
    data, limits = people.assign(other=expit((people["rival"] - 60) / 15)), [0.2, 0.4]
    result = cc.validate("risk", data, outcome="y", design=cc.Cohort(), thresholds=limits, compare="other")
    ours, theirs = (np.digitize(data[name], limits) for name in ("risk", "other"))
    for key, rows in (("categories", ours), ("reclassification", np.sign(theirs - ours))):
        assert [row[1:3] for row in exhibit(result, key)] == pd.crosstab(rows, -data["y"]).to_numpy().tolist()


def test_no_count_sets_a_few_people_apart(people):
    ranked = np.sort(people["s"])
    data = people.assign(rival=people["s"].mask(people["s"] == ranked[0], 50))
    result = scored(data, thresholds=ranked[[300, 302, -3]], compare="rival")
    assert [row[1] is None for row in exhibit(result, "two_by_two")] == [False, True, True]
    assert [row[1] + row[2] for row in exhibit(result, "categories")] == [300, 900]
    assert all(row[1] is None for row in exhibit(result, "reclassification"))
    lacking = scored(
        people.assign(rival=people["rival"].mask(people.index < 2)), thresholds=50, compare="rival"
    )
    assert all(row[1] is None for row in exhibit(lacking, "reclassification"))
    assert min(row[2] for row in exhibit(scored(people[:250]), "percentiles")) >= 5


def test_the_report_judges_no_risks(people, tmp_path):
    scored(people, adjust="age", by="sex", thresholds=50, compare="rival").save(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert "Are the log-odds linear in the score?" in text
    assert not [words for words in ("too high", "too low", "5000%", "O/E", "miscalib") if words in text]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"risk_multiples": 2}, "not a risk"),
        ({"statistics": "brier"}, "not a risk"),
        ({"adjust": "age + s"}, "cannot use the score"),
        ({"imputations": "sex"}, "not pooled"),
        ({"adjust": "y"}, "cannot use the score"),
        ({"column": "sex"}, "number"),
        ({"statistics": "auc_gain"}, "without `adjust`"),
    ],
)
def test_refusals(people, options, words):
    with pytest.raises(cc.InputError, match=words):
        scored(people, **options)


def test_only_a_score_is_adjusted(people):
    with pytest.raises(cc.InputError, match="--score"):
        cc.validate("risk", people, outcome="y", design=cc.Cohort(), adjust="age")


@pytest.mark.r
def test_a_plan_judges_a_score_and_its_script_recomputes_it(people, tmp_path):
    people.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "plan.toml").write_text(
        'format = 1\nvalidation = { file = "people.csv", outcome = "y", design = "cohort" }\n'
        'model = { score = "s" }\ncompare = [{ name = "old", score = "rival" }]\n'
        'analysis = { adjust = "age + sex", thresholds = [55], draws = 99 }\n'
        'criteria = [{ statistic = "positive_likelihood_ratio", at_least = 1.2 }]\n'
    )
    cc.run(tmp_path / "plan.toml", tmp_path / "out", r_check=False)
    (verdict,) = cc.load_result(tmp_path / "out" / "result.json").criteria
    assert (verdict.criterion.partition(":")[0], verdict.outcome) == (
        "Positive likelihood ratio at 55",
        "pass",
    )
    script = ["Rscript", tmp_path / "out" / "recompute.r", tmp_path / "people.csv"]
    ran = subprocess.run(script, capture_output=True, text=True, check=False)
    assert (ran.returncode, "Odds ratio per SD" in ran.stdout) == (0, True), ran.stdout + ran.stderr
