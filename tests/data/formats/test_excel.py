import re
import zipfile

import openpyxl
import pytest
from openpyxl.worksheet.table import Table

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


def rewritten(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part], count = re.subn(old, new, parts[part])
    assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("declared", [b"", b'<dimension ref="A1:B2"/>', b'<dimension ref="A1:Z200000"/>'])
def test_a_far_off_space_is_named_whatever_size_the_sheet_declares(tmp_path, declared):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["Z200000"] = "a", " "
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match=r"2 cells in use.* Z200000\."):
        read(rewritten(tmp_path / "far.xlsx", "xl/worksheets/sheet1.xml", b"<dimension[^>]*>", declared))


def test_far_off_formatting_and_other_sheets_do_no_harm(workbook, everything):
    path = workbook(data=[["a"], [1.5]], other=[])
    book = openpyxl.load_workbook(path)
    book["data"]["XFD1048576"].number_format = "0.0"
    book["other"]["A1"] = book["other"]["XFD20000"] = "a"
    book.save(path)
    assert everything(path, sheet="data").to_dict("list") == {"a": [1.5]}


FORMULAS = [[], [None, "case", "bmi"], [None, 1, 24.5], [None, 0, "=30*1"], [None, 1, "=20*1"]]
EMPTY_VALUE = rb"</f><v ?/>|</f><v></v>"


@pytest.mark.parametrize("saved", [b"</f>", b"</f><v/>", b"</f><v></v>", b"</f><v>0</v>"])
def test_formulas_without_values_stop_only_their_own_column(workbook, saved):
    table = read(rewritten(workbook(data=FORMULAS), "xl/worksheets/sheet2.xml", EMPTY_VALUE, saved))
    assert table.select(["case"])["case"].tolist() == [1, 0, 1]
    with pytest.raises(InputError, match=r"'bmi' has formulas .* never saved: 2, the first in row 4 "):
        table.select(["bmi"])


def test_a_calculated_zero_or_empty_text_is_a_value(workbook):
    path, sheet = workbook(data=FORMULAS), "xl/worksheets/sheet2.xml"
    rewritten(path, "xl/workbook.xml", b'fullCalcOnLoad="1"', b"")
    rewritten(path, sheet, b'<c r="C4">.*?</c>', b'<c r="C4"><f>1-1</f><v>0</v></c>')
    rewritten(path, sheet, b'<c r="C5">.*?</c>', b'<c r="C5" t="str"><f>""</f><v></v></c>')
    assert read(path).select(["bmi"])["bmi"].fillna(-1).tolist() == [24.5, 0, -1]


@pytest.mark.parametrize(("declared", "total", "left"), [(1, 9, []), (1, "=SUM(C3:C4)", []), (0, 9, [9])])
def test_a_tables_totals_row_is_left_out(workbook, declared, total, left):
    path = workbook(data=[[], [None, "band", "n"], [None, "a", 4], [None, "b", 5], [None, "Summe", total]])
    book = openpyxl.load_workbook(path)
    book["data"].add_table(Table(displayName="T", ref="B2:C5", totalsRowCount=declared))
    book.save(path)
    table = read(path)
    assert table.select(["n"])["n"].tolist() == [4, 5, *left]
    assert len(table.verbatim()) == 2 + len(left)
    assert sum("Row 5 of the sheet is the totals row" in note for note in table.notes) == declared
