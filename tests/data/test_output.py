import csv
import io

import numpy as np
import pandas as pd
import pytest

from ccreport.data import csv_bytes


def rows(frame, separator=","):
    return list(
        csv.reader(io.StringIO(csv_bytes(frame, separator).decode(), newline=""), delimiter=separator)
    )


def test_every_double_survives():
    rng = np.random.default_rng(1)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-300, 300, 2000)
    assert [float(cell) for (cell,) in rows(pd.DataFrame({"x": values}))[1:]] == values.tolist()


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_text_stays_text_and_numbers_stay_numbers(separator):
    live = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\tx", "-1+2"]
    plain = ["-1.5", "-2e-3", "007", 'say "a", b;\tc', "two\nlines", "é"]
    written = rows(pd.DataFrame({"=name": pd.Categorical(live + plain), "n": -1}), separator)
    assert written[0] == ["'=name", "n"]
    assert written[1:] == [[cell, "-1"] for cell in [f"'{cell}" for cell in live] + plain]


def test_identifiers_flags_and_gaps():
    frame = pd.DataFrame(
        {
            "long": pd.array([123456789012345678, None]),
            "double": [1e17, np.nan],
            "flag": pd.array([True, None]),
        }
    )
    assert rows(frame)[1:] == [["123456789012345678", "100000000000000000", "TRUE"], ["", "", ""]]
    assert rows(frame[["flag"]])[1:] == [["TRUE"], ["NA"]]
    assert rows(frame.iloc[:0]) == [["long", "double", "flag"]]
