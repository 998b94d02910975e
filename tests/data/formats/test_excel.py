import openpyxl
import pytest

from ccreport.data import read
from ccreport.errors import InputError


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()  # Its first sheet stays empty.
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_title_empty_rows_and_numbers_typed_as_text(workbook, everything):
    rows = [["Study 12"], [], ["case ", "bmi", "dose"], [True, 24.5, "1,5"], [], [False, " 30 ", 2.25]]
    assert everything(workbook(data=rows)).to_dict("list") == {
        "case": [True, False],
        "bmi": [24.5, 30],
        "dose": [1.5, 2.25],
    }


def test_one_of_several_sheets_must_be_chosen(workbook):
    path = workbook(train=[["a"], [1]], test=[["b"], [2]])
    with pytest.raises(InputError, match=r"'train' and 'test'. Choose"):
        read(path)
    with pytest.raises(InputError, match="Did you mean 'test'"):
        read(path, sheet="tset")
    assert [read(path, sheet=sheet).columns for sheet in ("Test", 3, "2")] == [["b"], ["b"], ["a"]]


def test_an_error_cell_is_named(workbook, everything):
    with pytest.raises(InputError, match="row 2, value '#DIV/0!'"):
        everything(workbook(data=[["a", "b"], [1, 2.5], [0, "#DIV/0!"]]))


def test_a_far_off_cell_is_refused_before_it_fills_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD20000"] = "a"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="XFD20000"):
        read(tmp_path / "far.xlsx")
