"""People drawn in clusters. The authorities are R's survey, and the same people given once each."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit, logit
from scipy.stats import norm, t

import ccreport as cc
from ccreport.cli import main
from ccreport.inference import clusters
from ccreport.inference.clusters import Clustered

SURVEY = cc.Weighted("w", strata="stratum", clusters="psu")
PATIENTS = cc.Cohort(clusters="patient")


@pytest.fixture(scope="module")
def people():
    generator, size = np.random.default_rng(1), 1_200
    patient, x = np.arange(size), generator.standard_normal(size)
    level = 0.5 * generator.standard_normal(24)[patient % 24]
    return pd.DataFrame(
        {
            "patient": patient,
            "stratum": patient % 12,
            "psu": patient % 24 // 12,
            "w": generator.uniform(1, 3, size),
            "x": x,
            "z": generator.integers(2, size=size),
            "risk": expit(x - 1),
            "rival": expit(x / 2 + generator.standard_normal(size) / 2 - 1),
            "y": (generator.random(size) < expit(x - 1 + level)).astype(int),
        }
    )


def validated(data, design, **options):
    return cc.validate("risk", data, outcome="y", design=design, r_check=False, **options)


@pytest.mark.r
def test_nhanes_matches_survey():
    from rpy2.robjects import r

    r(
        """data(nhanes, package = "survey")
        nhanes$age <- as.integer(nhanes$agecat)
        nhanes$risk <- plogis(-4 + 0.6 * nhanes$age + 0.2 * nhanes$RIAGENDR)
        drawn <- survey::svydesign(
          ~SDMVPSU, strata = ~SDMVSTRA, weights = ~WTMEC2YR, nest = TRUE, data = nhanes
        )
        last <- function(formula, design = drawn) {
          fit <- survey::svyglm(formula, design, family = quasibinomial(), epsilon = 1e-14)
          tail(cbind(coef(fit), survey::SE(fit), confint(fit, ddf = survey::degf(design))), 1)
        }"""
    )
    names = ["SDMVPSU", "SDMVSTRA", "WTMEC2YR", "HI_CHOL", "race", "age", "risk"]
    data = pd.DataFrame({name: list(r(f"as.numeric(nhanes${name})")) for name in names})
    design = cc.Weighted("WTMEC2YR", strata="SDMVSTRA", clusters="SDMVPSU")
    keys = ["observed_expected", "calibration_in_the_large", "calibration_slope"]
    result = cc.validate(
        "risk", data, outcome="HI_CHOL", design=design, statistics=keys, by="race", r_check=True
    )
    parts = ["estimate", "std_error", "lower", "upper"]
    found = result.to_frame().set_index(["statistic", "group"])[parts]
    for ours, theirs in [
        (found.loc["calibration_slope", "all"], "last(HI_CHOL ~ qlogis(risk))"),
        (found.loc["calibration_in_the_large", "all"], "last(HI_CHOL ~ offset(qlogis(risk)))"),
        # Some clusters have nobody of this race.
        (found.loc["calibration_slope", "race=3"], "last(HI_CHOL ~ qlogis(risk), subset(drawn, race == 3))"),
        (cc.fit("HI_CHOL ~ age", data, design=design).coefficients[parts].iloc[-1], "last(HI_CHOL ~ age)"),
    ]:
        assert ours.tolist() == pytest.approx(list(r(f"c({theirs})")), abs=1e-5)
    assert result.cross_check.status == "agreed"
    assert any("survey" in each.authority for each in result.cross_check.comparisons)


@pytest.mark.r
@pytest.mark.parametrize("design", [SURVEY, PATIENTS])
def test_r_recomputes_a_fit_with_gaps_and_subgroups(people, design):
    data = people.assign(patient=people.patient // 3, x=people.x.mask(people.patient % 24 == 0))
    result = cc.validate(cc.fit("y ~ x + z", data, design=design), by="z", thresholds=0.3, r_check=True)
    assert result.cross_check.status == "agreed"
    assert not any("Stukel" in each for each in result.cross_check.not_checked)


def test_repeating_each_patient_adds_no_information(people):
    options = {"thresholds": 0.3, "compare": "rival", "draws": 99}
    once, thrice = (
        validated(pd.concat([people] * times), PATIENTS, **options).to_frame() for times in (1, 3)
    )
    both = once.merge(thrice, on=["statistic", "model"]).dropna(subset=["std_error_x"])
    assert {"auc", "auc_difference", "sensitivity", "calibration_slope"} <= set(both.statistic)
    assert both.std_error_y.tolist() == pytest.approx(both.std_error_x.tolist(), rel=1e-7)


def test_a_scores_variance_gains_the_products_within_clusters(people):
    copies, direction = 5, 1 - 2 * people.risk
    terms, modelled = direction * (people.y - people.risk), direction**2 @ (people.risk * (1 - people.risk))
    between = len(terms) * (copies * terms).var()
    added = between - copies * len(terms) * pd.concat([terms] * copies).var()
    found = validated(pd.concat([people] * copies), PATIENTS, statistics="spiegelhalter")["spiegelhalter"]
    assert found.estimate == pytest.approx(copies * terms.sum() / np.sqrt(copies * modelled + added))


@pytest.mark.parametrize("design", [SURVEY, PATIENTS])
def test_a_bent_model_is_rejected(people, design):
    bent = people.assign(risk=expit(people.x - 1 - 0.7 * people.x**2))
    assert validated(bent, design, statistics="tail_hinge")["tail_hinge"].p_value <= 0.05


def test_risks_and_contrasts_are_on_t_after_saving_and_recalibrating(people, tmp_path):
    cc.fit("y ~ x", people, design=SURVEY).save(tmp_path / "model.json")
    model = cc.load_model(tmp_path / "model.json")
    risk, error = model.predict(pd.DataFrame({"x": [0.0]})).iloc[0], model.coefficients["std_error"].iloc[0]
    assert logit(risk["upper"]) - logit(risk["risk"]) == pytest.approx(t.ppf(0.975, 12) * error)
    at_zero = model.contrast({"x": 0}, {"x": 1}).loc["risk_first"]
    assert at_zero["upper"] == pytest.approx(risk["upper"])
    assert model.recalibrate(people, design=cc.Cohort(clusters="stratum")).stored.df == 11


def test_the_bootstrap_of_two_clusters_in_a_stratum_has_the_designs_variance(people):
    result = validated(people, SURVEY, statistics=["auc", "auc_bootstrap"], bootstrap=1_000)
    assert result["auc_bootstrap"].std_error == pytest.approx(result["auc"].std_error, rel=0.1)
    width = (result["auc_bootstrap"].upper - result["auc_bootstrap"].lower) / result["auc"].std_error / 2
    assert norm.ppf(0.975) < width < 2.5


def test_every_way_to_the_variance_agrees(monkeypatch):
    generator = np.random.default_rng(2)
    variance = Clustered.of_rows(generator.integers(9, size=200), np.array([2, 3, 5]))
    (x, y), bins = generator.standard_normal((2, 200)), generator.integers(6, size=200)
    a, b = generator.standard_normal((2, 3, 3, 2))
    influences = (a.reshape(3, 6)[:, bins] * x + b.reshape(3, 6)[:, bins] * y).T
    expected = pytest.approx([variance.of(column) for column in influences.T])
    assert (influences * variance.kernel(influences)).sum(axis=0) == expected
    for size in (5, 200):
        blocks = [slice(start, start + size) for start in range(0, 200, size)]
        assert (
            variance.covariance((rows, influences[rows], np.eye(3)) for rows in blocks).diagonal() == expected
        )
        monkeypatch.setattr(clusters, "_MOST_VALUES_AT_ONCE", size)
        assert variance.binned(bins, (3, 2), x, y).variance(a, b) == expected


def test_a_subgroup_that_is_one_cluster_gets_no_interval_or_test(people):
    result = validated(people, cc.Cohort(clusters="stratum"), by="stratum", thresholds=0.3, draws=99)
    rows = result.to_frame().query("group != 'all'")
    assert rows[["lower", "upper", "p_value"]].isna().all(axis=None)
    assert "one cluster" in result.get("auc", group="stratum=0").note


def test_few_clusters_give_a_caution_and_no_p_value(people):
    result = validated(people.assign(site=people.patient % 5), cc.Cohort(clusters="site"))
    assert result["tail_max"].p_value is None
    assert "degrees of freedom" in result["tail_max"].note
    assert "rest on 5 clusters" in " ".join(str(result).split())


def test_weights_without_clusters_say_that_people_were_taken_as_independent(people):
    said = [
        "taken to be independent" in " ".join(str(validated(people, design, statistics="auc")).split())
        for design in (cc.Weighted("w"), SURVEY)
    ]
    assert said == [True, False]


@pytest.mark.parametrize(
    ("change", "design", "words"),
    [
        (lambda d: d.query("not (stratum == 3 and psu == 1)"), SURVEY, "Stratum '3' has only one cluster"),
        (lambda d: d.assign(patient=1), PATIENTS, "Everyone is in one cluster"),
        (lambda d: d.assign(psu=d.psu.mask(d.patient == 7)), SURVEY, "each row's cluster.*row 8"),
        (lambda d: d.assign(stratum=d.y), SURVEY, "would split them"),
    ],
)
def test_designs_without_a_variance_are_refused(people, change, design, words):
    with pytest.raises(cc.InputError, match=words):
        validated(change(people), design)


def test_the_command_takes_clusters_only_where_they_are_honoured(people, tmp_path):
    people.to_csv(path := tmp_path / "people.csv", index=False)
    words = ["validate", str(path), "--risk", "risk", "--outcome", "y", "--statistics", "auc", "--no-r-check"]
    done = CliRunner().invoke(main, [*words, "--cohort", "--clusters", "stratum"])
    assert "clustered by stratum" in " ".join(done.output.split())
    refused = CliRunner().invoke(main, [*words, "--prevalence", "0.1", "--clusters", "stratum"])
    assert refused.exit_code == 2
    assert "--clusters" in refused.output


def test_a_dot_in_the_formula_leaves_out_the_clusters(people):
    assert cc.fit("y ~ .", people[["y", "x", "patient"]], design=PATIENTS).stored.terms == [
        "(Intercept)",
        "x",
    ]


@pytest.mark.parametrize(
    "stratum", [np.arange(400) >= 202, np.arange(400) % 4], ids=["one patient moves", "each visit"]
)
def test_a_patient_is_not_split_across_strata(stratum):
    rows = np.arange(400)
    data = {"patient": rows // 4, "s": stratum, "w": 1 + rows % 3, "y": rows % 7 < 2, "p": 0.1 + rows / 1_000}
    with pytest.raises(cc.InputError, match="lies in several strata"):
        cc.validate("p", data, outcome="y", design=cc.Weighted("w", strata="s", clusters="patient"))
