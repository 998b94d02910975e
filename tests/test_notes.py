"""A run's notes are about that run alone."""

import numpy as np
import pytest

import ccreport as cc


@pytest.fixture
def table():
    generator = np.random.default_rng(1)
    age = generator.normal(size=400)
    case = (generator.random(400) < 1 / (1 + np.exp(-age))).astype(int)
    return cc.read({"case": case, "age": age, "site": ["North", "north", "South", "South"] * 100})


@pytest.mark.parametrize("data_are_given", [True, False])
def test_a_note_on_a_column_reaches_each_run_that_uses_it_and_no_other(table, data_are_given):
    model = cc.fit("case ~ age", table, design=cc.Cohort())
    data = {"data": table, "design": cc.Cohort()} if data_are_given else {}

    def mentions_site(**options):
        notes = cc.validate(model, **data, statistics=["auc"], **options).notes
        return any("'site'" in note for note in notes)

    assert [mentions_site(by="site"), mentions_site(), mentions_site(by="site")] == [True, False, True]
    assert cc.fit("case ~ age", table, design=cc.Cohort()).notes == model.notes
