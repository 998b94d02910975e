"""Each format against the CSV of the same data. R and haven wrote the files: see fixtures/formats/make.R."""

import contextlib
import gzip
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ccreport.data import csv_bytes, limits, read
from ccreport.errors import InputError
from ccreport.genetics.pgs import read_scoring_file
from ccreport.outcomes import code_outcome

COLUMNS = ["status", "age", "bmi", "packs", "site"]
FROM_R = [f"study.{suffix}" for suffix in ("csv", "rds", "RData", "dta", "sav", "zsav", "xpt", "sas7bdat")]
FROM_R += ["semicolons.csv", "row-names.txt"]
FROM_PYTHON = ["study.xlsx", "study.parquet", "study.tsv.gz"]


@pytest.fixture
def study(fixtures):
    return pd.read_csv(
        fixtures / "formats/study.csv", dtype={"id": str}, keep_default_na=False, na_values="NA"
    )


@pytest.fixture(params=FROM_R + FROM_PYTHON)
def saved(request, study, fixtures, tmp_path):
    path = tmp_path / request.param
    match path.name:
        case "study.xlsx":
            study.to_excel(path, index=False)
        case "study.parquet":
            study.to_parquet(path)
        case "study.tsv.gz":
            study.to_csv(path, sep="\t", index=False)
        case _:
            return fixtures / "formats" / path.name
    return path


def assert_is_study(data, study):
    table = read(data)
    expected = study[COLUMNS].astype({"site": pd.CategoricalDtype(["east", "None", "Zürich"])})
    pd.testing.assert_frame_equal(table.select(COLUMNS), expected, check_dtype=False, check_exact=True)
    assert list(table.select(["site"])["site"].cat.categories) == ["east", "None", "Zürich"]
    assert table.verbatim()["id"].tolist() == study["id"].tolist()
    assert csv_bytes(table.verbatim()).count(b"\n") == len(study) + 1
    assert table.notes == []


def test_each_format_gives_the_same_data(saved, study):
    assert_is_study(saved, study)


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.copy,
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.to_dict("list"),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"site": pl.Categorical}),
    ],
)
def test_each_kind_of_frame_gives_the_same_data(convert, study):
    assert_is_study(convert(study), study)


@pytest.mark.parametrize(
    "name",
    [
        "missing-code-999/data.sav",
        "nullable-string/data.parquet",
        "rds-integer-na/data.rds",
        "sas-xpt-zero/data.xpt",
    ],
)
def test_files_that_other_tools_misread_equal_their_csv(name, fixtures, everything):
    path = fixtures / "cases" / name
    expected = everything(path.with_suffix(".csv"), missing=999)
    # An IBM double in a transport file can lose the last three bits.
    pd.testing.assert_frame_equal(everything(path), expected, check_dtype=False, rtol=1e-15, atol=0)


def use(path):
    with contextlib.suppress(InputError):
        table = read(path)
        for name in table.columns[:8]:
            with contextlib.suppress(InputError):
                code_outcome(table, name)
        csv_bytes(table.verbatim())
        return True
    return False


def damaged(content, rng):
    changed = bytearray(content)
    for _ in range(rng.choice([1, 1, 3, 20])):
        changed[rng.randrange(len(changed))] = rng.randrange(256)
    return rng.choice(
        [changed, changed, changed[: rng.randrange(len(changed))], rng.randbytes(rng.randrange(300))]
    )


def test_damaged_files_end_in_a_table_or_an_input_error(saved, file):
    rng = random.Random(1)
    content = saved.read_bytes()
    content = gzip.decompress(content) if saved.suffix == ".rds" else content
    used = [use(file(damaged(content, rng), f"{number}{saved.name}")) for number in range(25)]
    assert not all(used)


def test_damaged_genetic_files_end_in_a_result_or_an_input_error(bed, file):
    rng = random.Random(1)
    used = []
    for part in [bed, bed.with_suffix(".bim"), bed.with_suffix(".fam")] * 15:
        whole = part.read_bytes()
        part.write_bytes(damaged(whole, rng))
        used.append(use(bed))
        part.write_bytes(whole)
        used.append(use(file(damaged(b"FID IID PHENOTYPE rs1_A(/G)\na b 2 1\nc d 1 NA\n", rng), "g.raw")))
        with contextlib.suppress(InputError):
            read_scoring_file(file(damaged(b"rsID\teffect_allele\teffect_weight\nrs1\tA\t0.1\n", rng)))
    assert set(used) == {True, False}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("study.csv", {"sheet": "a"}, "--sheet .* does not apply"),
        ("study.rds", {"sheet": "a"}, "--sheet .* does not apply"),
        ("study.dta", {"decimal": ","}, "--decimal .* does not apply"),
        ("study.csv", {"decimal": ";"}, "must be '.' or ','"),
        ("study.csv", {"encoding": "klingon"}, "no encoding"),
        ("study.csv", {"missing": "bmj=9"}, "Did you mean 'bmi'"),
        ("studi.csv", {}, "Did you mean 'study.csv'"),
        ("", {}, "is a folder"),
    ],
)
def test_what_cannot_apply_is_refused(name, options, message, fixtures):
    with pytest.raises(InputError, match=message):
        read(fixtures / "formats" / name, **options)


def test_data_in_memory_take_no_file_options(study):
    table = read(study)
    assert read(table).source is table.source
    assert table.paths == ()
    with pytest.raises(InputError, match="does not apply"):
        read(table, encoding="cp1252")
    with pytest.raises(InputError, match="collect"):
        read(pl.from_pandas(study).lazy())
    with pytest.raises(InputError, match="not ndarray"):
        read(np.zeros((2, 2)))


def test_unpacked_size_is_limited(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    if saved.suffix in (".csv", ".txt", ".xpt"):  # Nothing in these is packed.
        assert len(read(saved).select(COLUMNS)) == 40
    else:
        with pytest.raises(InputError, match="more than the limit"):
            read(saved).select(COLUMNS)


def test_import_loads_no_format_library():
    libraries = {"pyreadstat", "rdata", "python_calamine", "polars"}
    code = f"import sys, ccreport.data; print({libraries} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
