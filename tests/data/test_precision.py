import numpy as np
import pandas as pd
import pytest

import ccreport as cc
from ccreport.data.precision import as_written


def test_each_value_is_the_shortest_decimal_that_numpy_prints():
    random = np.random.default_rng(0)
    values = np.float32(random.normal(size=20_000) * 10.0 ** random.integers(-20, 6, 20_000))
    np.testing.assert_array_equal(as_written(values), values.astype(str).astype(float))


@pytest.mark.parametrize("suffix", ["dta", "parquet"])
def test_single_precision_meets_the_cut_off_that_was_written(tmp_path, suffix):
    written = [0.35, 0.1, 0.7, 29.9]
    frame, path = pd.DataFrame({"p": np.float32(written)}), tmp_path / f"a.{suffix}"
    (frame.to_stata if suffix == "dta" else frame.to_parquet)(path)
    assert cc.read(path).select(["p"])["p"].tolist() == written
