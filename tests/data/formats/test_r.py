import pandas as pd
import pytest

from ccreport.data import read
from ccreport.errors import InputError


def test_each_kind_of_r_column(fixtures):
    table = read(fixtures / "formats/two.RData", sheet="kinds")
    expected = {
        "sequence": [1.0, 2.0, 3.0],
        "flag": pd.array([True, None, False]),
        "grade": pd.Categorical(["low", "high", None], ["low", "high"]),
        "text": pd.Categorical(["NA", None, "é"], ["é", "NA"]),
    }
    pd.testing.assert_frame_equal(table.select(expected), pd.DataFrame(expected))
    assert table.verbatim()["row.names"].tolist() == ["p1", "p2", "p3"]
    with pytest.raises(InputError, match="dates"):
        table.select(["day"])


@pytest.mark.parametrize(
    ("name", "message"), [("two.RData", "'kinds' and 'study'"), ("list.rds", "no data frame")]
)
def test_the_frame_must_be_clear(name, message, fixtures):
    with pytest.raises(InputError, match=message):
        read(fixtures / "formats" / name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("with_glm.RData", "fitted model"), ("from_arrow.rds", "arrow::"), ("zstd.rds", "with zstd")],
)
def test_a_file_that_needs_r_is_not_called_damaged(name, cause, fixtures):
    with pytest.raises(InputError, match=f"{cause}.*saveRDS"):
        read(fixtures / "formats" / name)
