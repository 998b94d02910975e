import re

import pytest
from click.testing import CliRunner
from pypdf import PdfReader

import ccreport as cc
from ccreport.cli import main


def demo(*words):
    return CliRunner().invoke(main, ["demo", "--no-r-check", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr("ccreport.report.render", lambda *_, **__: {"html": b"<p>", "pdf": b"%PDF"})
    monkeypatch.setattr("ccreport.report.figures", lambda _: {})


def test_the_demo_is_a_package_and_exits_with_0_though_a_criterion_fails(tmp_path):
    folder = tmp_path / "demo"
    ran = demo("-o", folder, "--inputs", tmp_path / "inputs")
    assert ran.exit_code == 0
    assert {each.outcome for each in cc.load_result(folder / "result.json").criteria} == {"pass", "fail"}
    assert list(folder.rglob("*.pdf")) == [folder / "report.pdf"]
    assert "Breslow" in "".join(page.extract_text() for page in PdfReader(folder / "report.pdf").pages[:3])
    found = cc.verify(folder, tmp_path / "inputs")
    assert found.passed
    assert found.compared > 1000
    shown = [float(each) for each in re.findall(r"([\d.]+)%", ran.output.split("Trial 3")[1])]
    # The true rates are survfit's at three years. One point allows for the random draw.
    assert shown[2::3] == [14.5, 13.9]
    for uncorrected, corrected, true in (shown[:3], shown[3:]):
        assert abs(corrected - true) < 1 < uncorrected - 2 * true
    result = cc.load_result(folder / "result.json")
    assert result.model.sample_intercept - result.model.population_intercept > 1
    assert result["observed_expected"].lower < 13.9 / shown[4] < 1 < result["observed_expected"].upper
    for name, rows in (("trial3.csv", 648), ("trial4.csv", 730)):
        header, *lines = (tmp_path / "inputs" / name).read_text().splitlines()
        assert header.startswith("relapse,histology,stage,age,years")
        assert len(lines) == rows


def test_each_demo_replaces_the_last_in_one_folder(tmp_path, undrawn):
    results = []
    for flags in (["--polygenic"], [], []):
        ran = demo("-o", tmp_path, *flags)
        assert ran.exit_code == 0
        assert cc.verify(tmp_path).passed
        results.append(cc.load_result(tmp_path / "result.json"))
    result = results[0]
    assert (result.study.cases, result.study.controls) == (8_035, 10_525)
    assert "simulated" in result.notes[0]
    assert not (tmp_path / "tables" / "cbrm_table.csv").exists()


def test_the_inputs_overwrite_nothing_and_stay_out_of_the_package(tmp_path):
    (tmp_path / "plan.toml").write_text("mine")
    assert demo("-o", tmp_path / "demo", "--inputs", tmp_path).exit_code == 2
    assert demo("-o", tmp_path / "demo", "--inputs", tmp_path / "demo" / "data").exit_code == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
