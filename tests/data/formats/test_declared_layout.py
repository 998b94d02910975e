import openpyxl
import pytest

from ccreport.data import read
from ccreport.errors import InputError

RIGHT = {"case": [1, 0], "age": [50, 60]}


@pytest.mark.parametrize(
    ("separator", "mark"), [(":", ":"), ("tab", "\t"), ("\\t", "\t"), ("\t", "\t"), ("space", "   ")]
)
def test_a_declared_separator(file, everything, separator, mark):
    path = file("case,age\n1,50\n0,60\n".replace(",", mark))
    assert everything(path, separator=separator).to_dict("list") == RIGHT


def test_the_separator_overrules_a_wrong_guess(file):
    path = file("id;lot,age\na;1,50\nb;2,60\n")
    assert read(path).columns == ["id", "lot,age"]
    assert read(path, separator=",").columns == ["id;lot", "age"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("above", [["Outcome,Predictor"], ['A 5" disk', "", "a;b"], ["note;more"] * 300])
def test_skip_counts_lines_whatever_they_hold(file, everything, above, end):
    path = file("\ufeff" + end.join([*above, "case,age", "1,50", "0,60"]))
    assert everything(path, skip=len(above)).to_dict("list") == RIGHT


def test_skip_0_takes_the_first_line_though_it_is_numbers(file):
    assert read(file("2019,2020\n1,50\n"), skip=0).columns == ["2019", "2020"]


def test_skip_counts_a_sheets_rows_as_the_spreadsheet_numbers_them(tmp_path, everything):
    book = openpyxl.Workbook()
    for row in [[], [], ["Outcome", "Predictor"], ["case", "age"], [1, 50], [0, 60]]:
        book.active.append([None, *row])
    book.save(tmp_path / "a.xlsx")
    assert everything(tmp_path / "a.xlsx", skip=3).to_dict("list") == RIGHT
    with pytest.raises(InputError, match="does not apply"):
        read(tmp_path / "a.xlsx", separator=";")


@pytest.mark.parametrize(
    "option",
    [{"skip": count} for count in (-1, 1.5, True, 2, 10**30)]
    + [{"separator": mark} for mark in ("", ";;", '"', "§", 1)],
)
def test_a_layout_that_cannot_be_is_refused(file, option):
    with pytest.raises(InputError, match=f"--{next(iter(option))}"):
        read(file("case,age\n1,50"), **option)
