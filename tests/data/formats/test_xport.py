import pandas as pd
import pyreadstat
import pytest

from ccreport.data import read
from ccreport.errors import InputError

MEMBERS = {"CASES": {"Y": [1.0, 0.0, 1.0], "X": [0.5, 1.5, 2.5]}, "VISITS": {"DAY": [7.0, 14.0]}}


@pytest.mark.parametrize("version", [5, 8])
def test_sheet_chooses_one_of_several_data_sets(tmp_path, everything, version):
    path, written = tmp_path / "study.xpt", []
    for name, columns in MEMBERS.items():
        pyreadstat.write_xport(pd.DataFrame(columns), path, table_name=name, file_format_version=version)
        written.append(path.read_bytes())
    assert everything(path, sheet="VISITS").to_dict("list") == MEMBERS["VISITS"]
    with pytest.raises(InputError, match="holds the data set 'VISITS'"):
        read(path, sheet="CASES")
    path.write_bytes(written[0] + written[1][240:])  # A library has one header, of three records.
    with pytest.raises(InputError, match=r"'CASES' and 'VISITS'\. Choose one with --sheet"):
        read(path)
    for sheet, name in [("cases", "CASES"), ("VISITS", "VISITS"), (2, "VISITS")]:
        assert everything(path, sheet=sheet).to_dict("list") == MEMBERS[name]
