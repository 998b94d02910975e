import subprocess

import numpy as np
import pandas as pd
import pytest

from ccreport.data import match_columns, numbers, read
from ccreport.data.rows import levels_of
from ccreport.errors import InputError

AGES = [str(age) for age in range(30, 60)]


def column(values, **options):
    return read({"x": values}, **options).select(["x"])["x"]


def notes(values):
    table = read({"x": values})
    table.select(["x"])
    return " ".join(table.notes)


def test_the_users_frame_is_neither_copied_nor_changed():
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": [999.0, 1.0], "s": [" a", "A"]}, index=[7, 3])
    before = frame.copy()
    table = read(frame, missing=999)
    selected = table.select(["x", "y", "s"])
    assert np.shares_memory(selected["x"].to_numpy(), frame["x"].to_numpy())
    assert selected.index.equals(pd.RangeIndex(2))
    selected.iloc[0, 0] = 0
    pd.testing.assert_frame_equal(frame, before)
    frame.iloc[0, 0] = -1
    pd.testing.assert_frame_equal(table.verbatim(), before)
    assert table.select(["x"])["x"].tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*AGES, "old"], "row 31, value 'old'.*--missing 'x=old'"),
        ([*range(30), "old"], "row 31, value 'old'"),
        ([f"{age}%" for age in AGES], "percentages"),
        ([f"{age} kg" for age in AGES], "value '30 kg'"),
        (["0.5", "1.2", "<0.1"], "limit of detection"),
        (["0", "1", "?"], "value '\\?'"),
        ([1.0, -np.inf], "infinite .* row 2"),
        (pd.date_range("2020", periods=3), "dates"),
        ([f"2020-01-{day:02}" for day in range(1, 30)], "dates"),
        ([f"id{n}" for n in range(1001)], "limit for a category is 1,000"),
    ],
)
def test_what_a_model_cannot_use_is_named(values, message):
    with pytest.raises(InputError, match=message):
        column(values)


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "1", "2+"],
        ["1", "2", "3"],
        ["aa", "Aa", "AA"],
        ["NA", "None", "null", "other"],
        [f"{age}-{age + 4}" for age in range(10, 90, 5)],
        [f"{number}{letter}" for number in range(1, 7) for letter in "ab"],
    ],
)
def test_real_categories_stay_whole(levels):
    assert list(column(levels[::-1]).cat.categories) == levels


def test_numbers_stored_as_text():
    assert column([*AGES, "NA"]).dtype == np.float64
    assert "stored as text" in notes(AGES)
    assert numbers(read({"x": ["2", "1"]}).select(["x"]), "x").tolist() == [2, 1]
    with pytest.raises(InputError, match=r"row 2, value '5%'.*percentages"):
        numbers(read({"x": [None, "5%"]}).select(["x"]), "x")


def test_letter_case_is_merged_and_noted_unless_asked_not_to():
    table = read({"x": ["North", "north", "NORTH ", "North"]})
    assert table.select(["x"], merge_case=False)["x"].nunique() == 3
    assert table.notes == []
    assert table.select(["x"])["x"].tolist() == ["North"] * 4
    assert "'North' with different capitals" in table.notes[0]


@pytest.mark.r
def test_levels_are_in_the_order_that_r_gives():
    levels = [
        "Never",
        "ex",
        "current",
        "<40",
        ">60",
        "40-49",
        "5",
        "a b",
        "ab",
        "a_c",
        "B1",
        "b10",
        "b2",
        "(0,1]",
    ]
    code = 'icuSetCollate(locale = "en_US"); writeLines(levels(factor(readLines("stdin"))))'
    run = subprocess.run(
        ["Rscript", "-e", code], input="\n".join(levels), capture_output=True, text=True, check=True
    )
    assert list(column(levels).cat.categories) == run.stdout.splitlines()


@pytest.mark.parametrize("missing", [999, "999.0", ["x=999"], {"x": 999}, {"x": ["999", "old"]}])
def test_missing_codes(missing):
    assert column([1, 999], missing=missing).isna().tolist() == [False, True]
    assert column(["a", "999"], missing=missing).isna().tolist() == [False, True]


def test_a_missing_code_for_one_column_leaves_the_others():
    frame = read({"a": [9], "b": [9], "c=d": [">=4"]}, missing=["a=9", "c=d=>=4"]).select(["a", "b", "c=d"])
    assert frame.iloc[0].isna().tolist() == [True, False, True]
    assert column(np.float32([1, 99.9]), missing=99.9).isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([20, 31.5, 999, 999], "999 in 2 rows"),
        ([0, 1, 9], "9 in 1 row"),
        ([20, 30, 80, -9], "-9 in"),
        ([1, 5, 98, 99], "98 in"),
    ],
)
def test_a_likely_missing_code_is_pointed_out_and_left_alone(values, code):
    assert code in notes(values)
    assert column(values).tolist() == values


@pytest.mark.parametrize("values", [range(40, 100), range(10), [-1, 0, 1], [-1, 1], range(-9, 9), [99, 99]])
def test_ordinary_values_are_not_taken_for_codes(values):
    assert notes(list(values)) == ""


def test_names_and_patterns():
    table = read({"rs2": [1], "rs1": [1], "dose[1]": [1], "dose1": [1], "vitamin_C": [1]})
    assert match_columns(table, ["dose[1]", "rs*", "rs1"]) == ["dose[1]", "rs2", "rs1"]
    with pytest.raises(InputError, match="No column matches 'snp"):
        match_columns(table, ["snp*"])
    with pytest.raises(InputError, match=r"no column 'vitamin_A'.*Did you mean 'vitamin_C'"):
        table.select(["vitamin_A"])


def test_zero_is_one_level_whatever_its_sign():
    """R's factor(round(c(-0.2, 0.2, 1))) has the levels 0 and 1."""
    codes, labels = levels_of(column(np.round([-0.2, 0.2, 1.0])))
    assert (codes.tolist(), labels) == ([0, 0, 1], ["0", "1"])
