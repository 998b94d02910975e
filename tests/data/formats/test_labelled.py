"""Value labels and declared missing values, as haven wrote them: see fixtures/formats/make.R."""

import pytest

from ccreport.data import read
from ccreport.errors import InputError
from ccreport.genetics.genotypes import code_genotypes
from ccreport.outcomes import code_outcome


@pytest.fixture(params=["dta", "sav", "rds"])
def table(request, fixtures):
    return read(fixtures / f"formats/labels.{request.param}")


def test_labels_become_levels_in_the_order_of_their_codes(table):
    assert list(table.select(["stage"])["stage"].cat.categories) == ["low", "mid", "high"]


def test_one_label_never_merges_two_codes(table):
    assert table.select(["twice"])["twice"].tolist()[:3] == ["yes", "other (2)", "other (3)"]


def test_a_measurement_with_a_labelled_code_stays_numeric(table):
    assert table.select(["weight"])["weight"].tolist() == [60, 72, 81, 95, 998, 66]
    assert "998 (labelled 'refused') in 1 row" in table.notes[0]
    for code in (998, "Refused"):
        assert read(table, missing=code).select(["weight"])["weight"].isna().sum() == 1


def test_declared_missing_values_are_honoured(table):
    assert table.select(["declared"])["declared"].dropna().tolist() == [1, 2, 5, 6]


def test_an_outcome_follows_its_labels_and_then_its_codes(table):
    assert code_outcome(table, "reversed").values.tolist() == [1, 0, 0, 1, 0, 0]
    assert code_outcome(table, "ill").case_label == "sick"
    assert (
        code_outcome(table, "ill", "0").case_label == code_outcome(table, "ill", "Well").case_label == "well"
    )


def test_labelled_genotypes_keep_their_counts(table):
    assert code_genotypes(table, ["snp"]).dosages["snp"].tolist() == [0, 1, 2, 0, 1, 2]


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt", "sas7bdat"])
def test_a_file_cut_short_is_not_read_as_fewer_people(suffix, fixtures, file, everything):
    whole = (fixtures / f"formats/study.{suffix}").read_bytes()
    with pytest.raises(InputError):
        everything(file(whole[: whole.rindex(b"030") + 2], f"short.{suffix}"))


def test_a_header_that_crashes_the_library_is_refused(fixtures, file):
    content = bytearray((fixtures / "formats/labels.sav").read_bytes())
    content[276] = 91  # Found by random damage: pyreadstat 1.3.9 ends in a segmentation fault.
    with pytest.raises(InputError):
        read(file(content, "damaged.sav"))
