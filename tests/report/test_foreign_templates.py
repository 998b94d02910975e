"""Templates, and results, may come from someone else."""

import base64
import io
import json
from datetime import datetime

import jinja2
import pytest
from markupsafe import Markup
from msgspec.structs import asdict, replace
from PIL import Image

from ccreport import InputError, Result, report
from ccreport.files import json_bytes
from ccreport.result import Document


def kinds_in(value):
    parts = [*value, *value.values()] if type(value) is dict else value if type(value) is list else []
    return {type(value)}.union(*map(kinds_in, parts))


def test_a_template_is_given_nothing_but_plain_data(findings, monkeypatch):
    given, render = [], jinja2.Template.render
    monkeypatch.setattr(
        jinja2.Template, "render", lambda self, data: given.append(data) or render(self, data)
    )
    result = Result(**asdict(findings("short")))
    report.render(result, ["html", "pdf"])
    assert len(given) == 2
    assert kinds_in(given) <= {dict, list, str, Markup, int, float, bool, type(None), datetime}
    assert given[0]["findings"] == json.loads(json_bytes(result))


def test_a_template_cannot_write_a_file(findings, tmp_path):
    (tmp_path / "masthead.html").write_text(f"{{{{ findings.to_frame().to_csv('{tmp_path}/x') }}}}")
    with pytest.raises(InputError, match="no attribute 'to_frame'"):
        Result(**asdict(findings("short"))).save(tmp_path / "report.html", templates=tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["masthead.html"]


@pytest.mark.parametrize("name", ["people.csv", "more/page.html", ".hidden.html", "default/__init__.py"])
def test_only_templates_can_be_included(findings, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("private")
    (tmp_path / "masthead.html").write_text(f"{{% include '{name}' %}}")
    with pytest.raises(InputError, match=r"Only the \.html and \.css files"):
        report.render(findings("short"), ["html"], templates=tmp_path)


@pytest.mark.parametrize(("link", "target"), [("look/custom.css", "real/custom.css"), ("look", "real")])
def test_no_link_is_followed(findings, tmp_path, link, target):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/custom.css").write_text("private")
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / target)
    with pytest.raises(InputError, match="No link is followed"):
        report.render(findings("short"), ["html"], templates=tmp_path / "look")


@pytest.mark.parametrize("name", ["base.html", "report.html", "masthead.html"])
def test_no_override_gets_a_script_in_before_the_browsers_policy(findings, tmp_path, name):
    (tmp_path / name).write_text("{% include '_own.html' %}")
    (tmp_path / "_own.html").write_text("<script></script>")
    page = report.render(findings("short"), ["html"], templates=tmp_path)["html"].decode()
    assert page.index("content=\"default-src 'none';") < page.index("<script>")


def test_a_style_sheet_fetches_no_file(findings, tmp_path):
    Image.new("RGB", (4, 4)).save(picture := tmp_path / "picture.png")
    (tmp_path / "custom.css").write_text(f"h1 {{ background: url({picture.as_uri()}) }}")
    with pytest.raises(InputError, match="reads no file or address"):
        report.render(findings("short"), ["pdf"], templates=tmp_path)


def test_postscript_that_is_labelled_as_a_logo_is_not_drawn(findings):
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "EPS")
    logo = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    with pytest.raises(InputError, match="format EPS"):
        report.render(replace(findings("short"), document=Document(logo=logo)), ["pdf"])
