import struct

import pandas as pd
import pyreadstat
import pytest

import ccreport as cc
from ccreport.errors import InputError


def weighted_by(path, index):
    """Records 1 to 3 are `id`, 4 is `age`, 5 to 42 are `remark`, and 43 is `people_in_cell`."""
    frame = pd.DataFrame(
        {"id": ["a" * 20], "age": [50.0], "remark": ["b" * 300], "people_in_cell": [7.0], "y": [1.0]}
    )
    pyreadstat.write_sav(
        frame, path, column_labels={"age": "Age, years"}, missing_ranges={"age": [{"lo": 900, "hi": 999}, -1]}
    )
    content = bytearray(path.read_bytes())
    struct.pack_into("<i", content, 76, index)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("index", "column"), [(0, None), (4, "age"), (43, "people_in_cell"), (44, "y")])
def test_the_weight_is_found_past_labels_and_long_text(tmp_path, index, column):
    assert cc.read(weighted_by(tmp_path / "a.sav", index)).source.weight_column == column


@pytest.mark.parametrize("index", [-1, 1, 2, 45])
def test_a_weight_that_is_no_numeric_column_is_refused(tmp_path, index):
    with pytest.raises(InputError, match="damaged"):
        cc.read(weighted_by(tmp_path / "a.sav", index))
