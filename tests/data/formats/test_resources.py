"""What reading holds on to: memory, mapped files and pipes."""

import bz2
import gzip
import hashlib
import os
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

import ccreport as cc
from ccreport.data import limits
from ccreport.data.formats import packed
from ccreport.errors import InputError

TEXT = b"case,p\n" + b"1,0.4\n0,0.4\n0,0.2\n1,0.2\n0,0.2\n0,0.1\n" * 20


@pytest.mark.parametrize("kind", ["gzip", "bzip2", "ordinary ratio"])
def test_an_oversized_file_is_refused_in_little_memory(file, monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**23)
    monkeypatch.setattr(packed, "_BLOCK_BYTES", 2**18)
    block = os.urandom(2**20) if kind == "ordinary ratio" else bytes(2**20)
    path = file((bz2 if kind == "bzip2" else gzip).compress(block) * 12, "big.csv.gz")
    cc.read(file(TEXT, "small.csv"))  # So that importing the reader is not measured.
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="unpacks to more than"):
            cc.read(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_file_that_was_measured_first_is_read_whole(file, monkeypatch):
    monkeypatch.setattr(packed, "_BLOCK_BYTES", 2**18)
    assert packed.unpack(file(gzip.compress(TEXT * 2000), "a.gz")) == TEXT * 2000


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="Only Linux lists a process's mapped files")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_fitted_model_lets_go_of_its_file(file, suffix):
    path = file(TEXT, "people.csv")
    if suffix == "parquet":
        pd.read_csv(path).to_parquet(path := path.with_suffix(".parquet"), compression=None)
    model = cc.fit("case ~ p", path, design=cc.Cohort())
    assert str(path) not in Path("/proc/self/maps").read_text()
    assert len(model.predict(path)) == 120


@pytest.fixture
def piped():
    if not Path("/dev/fd").exists():
        pytest.skip("Pipes have no path here")
    out, into = os.pipe()

    def fill(content):
        os.write(into, content)
        os.close(into)
        return f"/dev/fd/{out}"

    yield fill
    os.close(out)


@pytest.mark.parametrize("content", [TEXT, gzip.compress(TEXT)], ids=["plain", "gzip"])
def test_data_from_a_pipe_have_their_own_hash(piped, content):
    result = cc.validate(cc.fit("case ~ p", piped(content), design=cc.Cohort()), statistics=["auc"])
    assert list(result.provenance.inputs.values()) == [hashlib.sha256(content).hexdigest()]


def test_a_model_from_a_pipe_gets_no_false_hash(piped, file, tmp_path):
    data = file(TEXT, "people.csv")
    cc.fit("case ~ p", data, design=cc.Cohort()).save(tmp_path / "model.json")
    model = cc.load_model(piped((tmp_path / "model.json").read_bytes()))
    with pytest.raises(InputError, match="is a pipe"):
        cc.validate(model, data, design=cc.Cohort(), statistics=["auc"])


def test_a_file_that_changed_after_the_fit_is_not_recorded_as_its_data(file):
    data = file(TEXT, "people.csv")
    model = cc.fit("case ~ p", data, design=cc.Cohort())
    data.write_bytes(TEXT + b"1,0.1\n")
    with pytest.raises(InputError, match="has changed"):
        cc.validate(model, statistics=["auc"])
