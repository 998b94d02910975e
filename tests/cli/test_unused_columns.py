import io

import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner
from scipy.special import expit

import ccreport as cc
from ccreport.cli import main
from ccreport.errors import InputError


@pytest.fixture
def predict(tmp_path):
    cc.RiskModel.from_coefficients({"(Intercept)": -1.0, "x": 0.5}).save(tmp_path / "model.json")

    def run(data):
        ran = CliRunner().invoke(main, ["predict", str(data), "--model", str(tmp_path / "model.json")])
        assert ran.exit_code == 0, ran.output
        written = pd.read_csv(io.StringIO(ran.stdout))
        assert written["risk"].tolist() == pytest.approx(expit(written["x"] / 2 - 1).tolist())
        return written, ran.stderr

    return run


def test_a_matrix_in_an_r_frame(predict, fixtures):
    written, notes = predict(fixtures / "formats/surv.rds")
    assert len(written) == 200
    assert "'S' is a list or a matrix, and is not copied" in notes


def test_a_date_that_python_cannot_hold(predict, tmp_path):
    seconds = pd.DataFrame({"x": [0.0, 1.0], "good": 86_400.0, "bad": [6.3e12, 0.0]})
    pyreadstat.write_sav(seconds, tmp_path / "a.sav", variable_format={"good": "DATE11", "bad": "DATETIME20"})
    written, notes = predict(tmp_path / "a.sav")
    assert (written["good"].tolist(), written["bad"].tolist()) == (["1582-10-15"] * 2, [6.3e12, 0])
    assert "'bad' has a date outside" in notes
    with pytest.raises(InputError, match="'bad' has a date outside"):
        cc.read(tmp_path / "a.sav").select(["x", "bad"])
