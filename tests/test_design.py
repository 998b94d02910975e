from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import ccreport as cc
from ccreport import design as designs
from ccreport.design.base import BaseDesign
from tests.studies import BY_SITE, FORMULA, numbers, simulated


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"case_fraction": 0.5}, "both the case fraction and the control fraction"),
        ({"case_fraction": 0.5, "control_fraction": 0.1, "prevalence": 0.1}, "not both"),
        ({"case_fraction": 80, "control_fraction": 0.1}, "divide it by 100"),
        ({"prevalence": 0}, "between 0 and 1"),
        ({"prevalence": float("nan")}, "between 0 and 1"),
        ({"prevalence": "0.1"}, "must be a number"),
        ({"prevalence": 0.1, "prevalence_interval": (0.2, 0.3)}, "around the prevalence"),
        ({"prevalence_interval": (0.2, 0.3)}, "needs the prevalence"),
        ({"prevalence": {"a": 0.1}}, "needs `strata`"),
        ({"prevalence": {"a": 0.1}, "strata": "site"}, "its share of the population"),
        ({"prevalence": 0.1, "shares": {"a": 1}, "strata": "site"}, "each stratum's prevalence"),
        ({"strata": "site"}, "strata need sampling fractions or prevalences"),
        ({"matched_sets": "pair"}, "design=Matched"),
    ],
)
def test_an_impossible_case_control_design_is_refused(declared, message):
    with pytest.raises(cc.InputError, match=message):
        cc.CaseControl(**declared)


def test_fractions_must_be_named():
    with pytest.raises(TypeError):
        cc.CaseControl(0.8, 0.02)


def test_strata_that_are_matched_pairs_are_refused():
    data = pd.DataFrame({"y": [1, 0] * 30, "pair": np.arange(60) // 2, "x": np.arange(60) % 7})
    with pytest.raises(cc.InputError, match="Individually matched"):
        cc.fit("y ~ x", data, design=cc.CaseControl(case_fraction=1, control_fraction=0.1, strata="pair"))


@pytest.mark.parametrize(
    ("fractions", "message"),
    [
        ({"east": 0.1, "north": 0.1}, "No control fraction is given for 'south'"),
        ({"est": 0.1}, "Did you mean 'east'"),
    ],
)
def test_each_stratum_needs_its_value(fractions, message):
    with pytest.raises(cc.InputError, match=message):
        cc.fit(
            "y ~ x",
            simulated(),
            design=cc.CaseControl(case_fraction=1, control_fraction=fractions, strata="site"),
        )


def test_inclusion_probabilities_are_inverse_weights_and_cannot_pass_for_them():
    data = simulated().assign(chance=lambda frame: 1 / frame["w"])
    by_weight, by_chance = (
        numbers(cc.validate(cc.fit(FORMULA, data, design=design)))
        for design in (cc.Weighted("w"), cc.Weighted(inclusion_probabilities="chance"))
    )
    pd.testing.assert_frame_equal(by_weight, by_chance, rtol=1e-7, atol=1e-9)
    with pytest.raises(cc.InputError, match="looks like inclusion probabilities"):
        cc.fit(FORMULA, data, design=cc.Weighted("chance"))
    with pytest.raises(cc.InputError, match="give the column as weights"):
        cc.fit(FORMULA, data, design=cc.Weighted(inclusion_probabilities="w"))


@pytest.mark.parametrize("bad", [-1, np.nan])
def test_a_negative_or_missing_weight_is_refused(bad):
    data = simulated()
    data.loc[4, "w"] = bad
    with pytest.raises(cc.InputError, match="first: row 5"):
        cc.fit(FORMULA, data, design=cc.Weighted("w"))


def test_the_result_shows_what_was_declared_for_each_stratum():
    (strata,) = cc.validate("risk", simulated(), outcome="y", design=BY_SITE, statistics="auc").exhibits
    assert strata.rows[1] == ["north", 184, 164, 0.7, 0.2]


def test_those_kept_carry_the_weight_of_those_dropped():
    data = simulated()
    gapped = data.assign(risk=data["risk"].mask((data["y"] == 1) & (data.index % 3 == 0)))
    rate = cc.validate("risk", gapped, outcome="y", design=cc.Weighted("w"))["event_rate"].estimate
    assert rate == pytest.approx(np.average(data["y"], weights=data["w"]))


def test_prevalences_by_stratum_give_the_weights_of_the_fractions_they_imply():
    data = simulated()
    sizes = data.groupby(["site", "y"]).size().unstack() / pd.DataFrame(
        {0: {"east": 0.1, "north": 0.2, "south": 0.15}, 1: 0.7}
    )
    designs = (
        cc.CaseControl(
            prevalence=dict(sizes[1] / sizes.sum(axis=1)), shares=dict(sizes.sum(axis=1)), strata="site"
        ),
        cc.CaseControl(
            case_fraction=0.7, control_fraction={"east": 0.1, "north": 0.2, "south": 0.15}, strata="site"
        ),
    )
    first, second = (
        numbers(cc.validate("risk", data, outcome="y", design=design))["estimate"] for design in designs
    )
    pd.testing.assert_series_equal(first, second, rtol=1e-7)


def test_a_new_design_is_one_class_and_its_registration(monkeypatch):
    @dataclass(frozen=True)
    class OneControlInFive(BaseDesign):
        name, kind = "one_control_in_five", "weighted"

        def describe(self):
            return "every case and a fifth of the controls"

        def resolve(self, frame, outcome, keep):
            kept = outcome[keep]
            return designs.weighted_sampling(kept, 5 - 4 * kept, kept.astype(np.intp))

    monkeypatch.setattr(designs, "Design", designs.Design | OneControlInFive)
    data = simulated().assign(w=lambda frame: 5 - 4 * frame["y"])
    new, known = (
        cc.validate(cc.fit(FORMULA, data, design=design), by="site", bootstrap=20)
        for design in (OneControlInFive(), cc.Weighted("w", strata="y"))
    )
    pd.testing.assert_frame_equal(numbers(new), numbers(known))
