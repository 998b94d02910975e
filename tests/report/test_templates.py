"""Customising the report."""

import base64
import io

import pytest
from msgspec.structs import replace
from PIL import Image
from pypdf import PdfReader

from ccreport import InputError, report
from ccreport.result import Document


@pytest.fixture
def customised(findings, tmp_path):
    def draw(name, content, medium="html"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return report.render(findings("short"), [medium], templates=tmp_path)[medium]

    return draw


def test_an_override_replaces_one_template_and_keeps_the_rest(customised):
    pdf = customised("masthead.html", "\ufeff<h1>Acme, seed {{ findings.provenance.seed }}</h1>", "pdf")
    text = PdfReader(io.BytesIO(pdf)).pages[0].extract_text()
    assert text.startswith("Acme, seed 0")
    assert "Key figures" in text


def test_an_override_can_build_on_the_default(customised):
    page = customised("masthead.html", '{% include "default/masthead.html" %}<p>Draft</p>').decode()
    assert page.index("Model validation report") < page.index("<p>Draft</p>")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("mastead.html", "", "overrides no template. Did you mean 'masthead.html'"),
        ("notes.txt", "", "holds none of the templates"),
        ("masthead.html", "\n{% if %}", "'masthead.html', line 2"),
        ("masthead.html", "{{ titel }}", "'titel' is undefined"),
        ("masthead.html", b"caf\xe9", "not UTF-8"),
        ("masthead.html", "{{ title.__class__.__name__ }}", "unsafe"),
        ("masthead.html", "{{ findings.notes.clear() }}", "unsafe"),
        ("masthead.html", "{{ title.index(title ~ title) }}", "substring not found"),
        ("masthead.html", "{% include '../elsewhere.html' %}", "not in the templates folder"),
    ],
)
def test_a_faulty_override_is_explained(customised, name, content, message):
    with pytest.raises(InputError, match=message):
        customised(name, content)


def test_a_missing_folder_or_an_unknown_format_is_refused(findings, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        report.render(findings("short"), ["html"], templates=tmp_path / "absent")
    with pytest.raises(InputError, match="not 'docx'"):
        report.render(findings("short"), ["docx"])


@pytest.mark.parametrize(
    "markup", ['<img src="{}">', '<link rel="attachment" href="{}">', "<style>@import '{}';</style>"]
)
def test_drawing_a_pdf_reads_no_file(customised, tmp_path, markup):
    Image.new("RGB", (4, 4)).save(tmp_path / "picture.png")
    with pytest.raises(InputError, match="reads no file or address"):
        customised("masthead.html", markup.format((tmp_path / "picture.png").as_uri()), "pdf")


def test_a_logo_is_embedded(findings):
    picture = io.BytesIO()
    Image.new("RGB", (600, 200), "navy").save(picture, "PNG")
    logo = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    drawn = report.render(replace(findings("short"), document=Document(logo=logo)), ["html", "pdf"])
    assert logo in drawn["html"].decode()
    assert [image.image.size for image in PdfReader(io.BytesIO(drawn["pdf"])).pages[0].images] == [(600, 200)]


@pytest.mark.parametrize("logo", ["logo.png", "data:image/svg+xml;base64,AAAA"])
def test_a_logo_must_be_an_embedded_png_or_jpeg(findings, logo):
    with pytest.raises(InputError, match="PNG or JPEG"):
        report.render(replace(findings("short"), document=Document(logo=logo)), ["html"])
