"""What users stored with any version opens, whole, in this one."""

import json
import re

import pandas as pd
import pytest

import ccreport as cc
from tests.studies import FIXTURES

FORMATS = sorted(FIXTURES.glob("stored/format-*"))
each_format = pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)


def holds_all_of(new, old):
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@each_format
@pytest.mark.parametrize(
    ("model", "risks"), [("package/model.json", "model.csv"), ("recalibrated.json", "recalibrated.csv")]
)
def test_a_model_gives_the_risks_that_it_gave(folder, model, risks):
    stored, columns = pd.read_csv(folder / risks), ["risk", "lower", "upper"]
    pd.testing.assert_frame_equal(
        cc.load_model(folder / model).predict(stored)[columns], stored[columns], rtol=1e-10
    )


@each_format
def test_a_result_loses_nothing_and_can_be_drawn(folder, tmp_path):
    cc.load_result(folder / "package/result.json").save(tmp_path / "result.json", tmp_path / "report.html")
    new, old = (json.loads((place / "result.json").read_text()) for place in (tmp_path, folder / "package"))
    assert holds_all_of(new, old)


@each_format
def test_a_package_is_verified_by_hash(folder):
    found = cc.verify(folder / "package")
    assert (found.altered, found.added, found.problems) == ([], [], [])
    # The report, its tables and its figures are not kept here.
    assert "report.pdf" in found.missing
    assert not {"plan.toml", "result.json", "model.json"} & set(found.missing)


@each_format
def test_a_packages_plan_gives_the_estimates_that_it_gave(folder):
    found = cc.verify(folder / "package", FIXTURES / "reference/simulated.csv")
    assert found.problems == []
    assert found.compared > 1_000
    # Intervals and curves may improve from one version to the next.
    lasting = (
        r"(?!curves |table ).* estimate is [-\d]|model\.json (coefficients|terms)|criterion"
        r"|study (cases|controls)"
    )
    assert [text for text in found.differences if re.match(lasting, text)] == []
    then = json.loads((folder / "package/manifest.json").read_text())["versions"]["ccreport"]
    if then == cc.__version__:
        assert found.differences == []
    else:
        assert f"made with ccreport {then}, and this is ccreport {cc.__version__}" in repr(found)
        assert (f"install ccreport {then}" in repr(found)) == bool(found.differences)
