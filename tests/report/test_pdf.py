"""The PDF against the FDA's PDF specifications (v4.1), as pikepdf, pypdf and Poppler read it."""

import io
import os
import shutil
import subprocess
import sys
from importlib.resources import files

import lxml.html
import msgspec
import pikepdf
import pytest
from msgspec.structs import replace
from pypdf import PdfReader

from ccreport import report
from ccreport.report.outline import outline
from ccreport.result import Document


def poppler(*command, pdf):
    return subprocess.run([*command, "-", "-"], input=pdf, capture_output=True, check=True).stdout


def dictionaries(pdf):
    return [item for item in pdf.objects if isinstance(item, pikepdf.Dictionary)]


def test_it_is_a_linearised_pdfa_that_opens_on_its_bookmarks(pdf):
    with pikepdf.open(io.BytesIO(pdf("case_control"))) as document:
        assert document.open_metadata().pdfa_status == "2B"
        assert "1.4" <= document.pdf_version <= "1.7"
        assert document.check_linearization(io.StringIO())
        assert document.Root.PageMode == "/UseOutlines"
        assert not document.is_encrypted
        assert not document.attachments
        assert not [item for item in dictionaries(document) if "/JS" in item or "/JavaScript" in item]


@pytest.mark.skipif(not (shutil.which("verapdf") or os.environ.get("CI")), reason="veraPDF is not installed")
def test_verapdf_accepts_it(pdf, tmp_path):
    for name in ("case_control", "crowded"):
        (tmp_path / f"{name}.pdf").write_bytes(pdf(name))
    checked = subprocess.run(
        ["verapdf", "-f", "2b", "--format", "text", tmp_path], capture_output=True, text=True
    )
    assert [line.split()[0] for line in checked.stdout.splitlines()] == ["PASS", "PASS"]


def test_fonts_are_embedded_whole_and_one_face_each(pdf):
    with pikepdf.open(io.BytesIO(pdf("crowded"))) as document:
        descriptors = [item for item in dictionaries(document) if "/FontName" in item]
        fonts = {
            str(item.FontName): (item.get("/FontFile2") or item.FontFile3).read_bytes()
            for item in descriptors
        }
    assert fonts["/STIXGeneral"] == (files("matplotlib") / "mpl-data/fonts/ttf/STIXGeneral.ttf").read_bytes()
    assert not [name for name, font in fonts.items() if "+" in name or font.startswith(b"ttcf")]


def test_every_table_and_figure_has_a_bookmark_and_a_link_to_its_page(findings, pdf, pages):
    reader, result = PdfReader(io.BytesIO(pdf("case_control"))), findings("case_control")
    marks = [mark for entry in reader.outline if isinstance(entry, list) for mark in entry]
    tables = report.tables(result).keys() - {table.key for each in outline(result) for table in each.filed}
    assert len(marks) == len(tables) + len(report.figures(result))
    for mark in marks:
        assert (
            mark.title.split(".")[0] + "." in pages("case_control")[reader.get_destination_page_number(mark)]
        )
    links = {link.get_object()["/Dest"] for link in reader.pages[1]["/Annots"]}
    assert links >= {f"table-{key}" for key in tables}
    assert links <= reader.named_destinations.keys()


def test_every_figure_has_alternative_text(findings, pdf):
    with pikepdf.open(io.BytesIO(pdf("case_control"))) as document:
        described = [item for item in dictionaries(document) if len(str(item.get("/Alt", ""))) > 40]
    assert len(described) == len(report.figures(findings("case_control")))


@pytest.mark.parametrize("name", ["case_control", "weighted", "crowded"])
def test_type_is_from_9_to_12_points(pdf, name):
    page = lxml.html.fromstring(
        poppler("pdftohtml", "-xml", "-zoom", "10", "-noroundcoord", "-i", "-stdout", pdf=pdf(name))
    )
    sizes = {int(font.get("size")) for font in page.iter("fontspec")}
    # Poppler caps its zoom at 3, and rounds.
    assert (round(min(sizes) / 3), round(max(sizes) / 3)) == (9, 12)


def test_every_word_lies_in_a_print_area_that_fits_us_letter(pdf, study):
    words = list(lxml.html.fromstring(poppler("pdftotext", "-bbox", pdf=pdf(study))).iter("word"))
    left, right = (
        min(float(word.get("xmin")) for word in words),
        max(float(word.get("xmax")) for word in words),
    )
    assert left >= 0.75 * 72
    # The print area is 6.6 inches wide; a footnote's letter may hang a little beyond it.
    assert right - left <= 6.6 * 72 + 4
    assert max(float(word.get("ymax")) for word in words) <= 11 * 72


def test_paper_is_the_one_asked_for(pdf):
    sizes = [
        [round(side) for side in PdfReader(io.BytesIO(pdf(n))).pages[0].mediabox[2:]]
        for n in ("short", "crowded")
    ]
    assert sizes == [[612, 792], [595, 842]]


def test_text_can_be_searched_in_any_script(pages):
    text = "".join(pages("crowded"))
    for words in (
        "Coefficients",
        "Predicted risk",
        "年齢",
        "Αθήνα",
        "x198",
        "$x^2$",
        "<script>alert(1)</script>",
    ):
        assert words in text


def test_a_character_that_no_font_has_is_named_and_explained(findings):
    # No font has a glyph for an unassigned code point.
    result = replace(findings("short"), document=Document(title="Site \U00050001"))
    text = PdfReader(io.BytesIO(report.render(result, ["pdf"])["pdf"])).pages[0].extract_text()
    assert "Site [U+50001]" in text
    assert "no font had some characters" in text


def test_a_short_analysis_gets_a_short_report(pages):
    assert len(pages("short")) == 1


DRAW = """
import sys, msgspec, matplotlib
from ccreport import report, result
matplotlib.rcParams.update({"font.size": 30, "lines.marker": "x", "text.usetex": True})
findings = msgspec.json.decode(sys.stdin.buffer.read(), type=result.Findings)
drawn = report.render(findings, ["html", "pdf"])
sys.stdout.buffer.write(drawn["html"] + drawn["pdf"])
"""


def test_another_process_draws_the_same_bytes_from_the_saved_result(findings, html, pdf):
    elsewhere = os.environ | {"PYTHONHASHSEED": "5", "TZ": "Asia/Tokyo", "SOURCE_DATE_EPOCH": "86400"}
    saved = msgspec.json.encode(findings("case_control"))
    drawn = subprocess.run(
        [sys.executable, "-c", DRAW], input=saved, env=elsewhere, capture_output=True, check=True
    )
    is_same = drawn.stdout == html("case_control").encode() + pdf("case_control")
    assert is_same


WITHOUT_PANGO = """
import sys, cffi, msgspec
from ccreport import InputError, report, result

def dlopen(self, name, flags=0):
    raise OSError(f"cannot load library {name!r}")

cffi.FFI.dlopen = dlopen
findings = msgspec.json.decode(sys.stdin.buffer.read(), type=result.Findings)
assert report.render(findings, ["html"])
try:
    report.render(findings, ["pdf"])
except InputError as error:
    print(error)
"""


def test_without_pango_html_works_and_the_pdf_says_what_to_install(findings):
    saved = msgspec.json.encode(findings("short"))
    ran = subprocess.run([sys.executable, "-c", WITHOUT_PANGO], input=saved, capture_output=True, check=True)
    assert ran.stdout.startswith(b"A PDF needs the Pango library")
    assert b"libpango" in ran.stdout
