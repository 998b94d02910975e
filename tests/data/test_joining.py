import numpy as np
import pandas as pd
import pytest

import ccreport as cc


def test_everyone_in_either_file_is_kept_and_identifiers_are_text(file):
    scores = file("IID,score\n007,0.5\n7,1.5\n8,2.5\n", "scores.csv")
    table = cc.read(scores, join=file("#IID;bmi\n9;20,5\n8;999\n7;31,5\n", "more.csv"), missing="bmi=999")
    found = table.select(["score", "bmi"])
    np.testing.assert_array_equal(found.T, [[0.5, 1.5, 2.5, np.nan], [np.nan, 31.5, np.nan, 20.5]])
    assert table.verbatim()["IID"].tolist() == ["007", "7", "8", "9"]
    assert "2 people in both files, 1 only in 'scores.csv' and 1 only in 'more.csv'" in table.notes[0]


def test_several_columns_can_identify_a_person_and_a_whole_double_is_its_integer():
    first = pd.DataFrame({"family": [1, 2], "id": [1, 1], "x": [10, 20]}, index=[5, 3])
    second = {"family": [2.0, 1.0], "id": ["1", "1"], "y": [True, False]}
    assert cc.read(first, join=second, on=["family", "id"]).select(["y"])["y"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"IID": ["a", "b", "a"]}, "Row 3 .* duplicate"),
        ({"IID": ["a", None]}, "Row 2 .* no identifier"),
        ({"IID": ["A", "B"]}, "No 'IID' is in both"),
        ({"id": ["a"]}, "needs one column 'IID'"),
        ({"IID": ["a"], "x": [5]}, "2 columns named 'x'"),
    ],
)
def test_a_join_that_would_be_a_guess_is_refused(other, message):
    with pytest.raises(cc.InputError, match=message):
        cc.read({"IID": ["a", "b"], "x": [1, 2]}, join=other).select(["x"])


def test_on_needs_join():
    with pytest.raises(cc.InputError, match="Give that too"):
        cc.read({"IID": [1]}, on="IID")
