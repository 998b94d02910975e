from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import binom

import ccreport as cc
from tests.studies import FRACTIONS, genotyped


@pytest.mark.parametrize("family", ["multiplicative", "additive"])
def test_missing_calls_give_the_mean_odds_over_the_controls_genotypes(family):
    data = genotyped()
    model = cc.fit("y ~ .", data, design=FRACTIONS, genotypes="rs*", family=family)
    person = data.dropna().head(1)
    frequencies = data.loc[data["y"] == 0, ["rs0", "rs1"]].mean() / 2

    def odds(first, second):
        return np.exp(logit(model.predict(person.assign(rs0=first, rs1=second))["risk"].item()))

    expected = sum(
        binom.pmf(pair, 2, frequencies).prod() * odds(*pair) for pair in product(range(3), repeat=2)
    )
    assert odds(np.nan, np.nan) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("family", ["multiplicative", "additive"])
def test_everyone_is_kept_with_the_complete_cases_beside_them(family):
    data = genotyped()
    result = cc.validate(cc.fit("y ~ 1", data, design=cc.Cohort(), genotypes="rs*", family=family))
    assert result["n"].estimate == len(data)
    # The intercept is refitted to everyone, not left as the complete cases'.
    assert result["observed_expected"].estimate == pytest.approx(1)
    (beside,) = (exhibit for exhibit in result.exhibits if exhibit.key == "complete_cases")
    assert beside.rows[0] == ["People", f"{len(data):,}", f"{len(data.dropna()):,}"]


def test_missingness_itself_does_not_raise_the_auc():
    data = genotyped(missing=0)
    gapped = data.assign(
        rs0=data["rs0"].mask(np.random.default_rng(2).random(len(data)) < 0.1 + 0.5 * data["y"])
    )
    whole, kept = (
        cc.validate(cc.fit("y ~ .", each, design=FRACTIONS, genotypes="rs*"), statistics="auc")
        for each in (data, gapped)
    )
    assert kept["auc"].estimate < whole["auc"].estimate


def test_allele_pairs_give_what_counts_give_and_are_saved(tmp_path):
    data = genotyped()
    pairs = data.assign(**{name: data[name].map({0: "AA", 1: "AG", 2: "GG"}) for name in data.columns[:-1]})
    counted, paired = (cc.fit("y ~ .", each, design=FRACTIONS, genotypes="rs*") for each in (data, pairs))
    paired.save(tmp_path / "model.json")
    # Among these few, G is the commoner allele: the model's own must still be the one counted.
    few = data.index[data["rs0"] == 2]
    pd.testing.assert_frame_equal(
        cc.load_model(tmp_path / "model.json").predict(pairs.loc[few]), counted.predict(data.loc[few])
    )


def test_a_pattern_adds_its_columns_only_if_the_formula_names_none():
    for formula, size in (("y ~ 1", 7), ("y ~ rs0 + rs1", 3)):
        assert len(cc.fit(formula, genotyped(), design=FRACTIONS, genotypes="rs*").coefficients) == size


def test_the_two_assumptions_are_checked():
    data = genotyped()

    def notes(frame):
        return " ".join(cc.fit("y ~ .", frame, design=FRACTIONS, genotypes="rs*").notes)

    assert "Hardy-Weinberg" not in notes(data)
    assert "correlated" not in notes(data)
    assert "equilibrium at 'rs2'" in notes(data.assign(rs2=data["rs2"].replace(1, 2)))
    assert "'rs0' and 'rs3'" in notes(data.assign(rs3=data["rs3"].where(data.index % 4 == 0, data["rs0"])))


def test_the_probit_family_leaves_them_out_and_says_so():
    model = cc.fit("y ~ .", genotyped(), design=FRACTIONS, genotypes="rs*", family="probit")
    assert any("the probit family cannot average" in note for note in model.notes)
