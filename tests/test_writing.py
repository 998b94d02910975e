"""Output costs no other file, and a run that is stopped leaves nobody's data behind."""

import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main
from ccreport.files import write_files
from tests.studies import FIXTURES

DATA = FIXTURES / "reference/simulated.csv"
STORED = FIXTURES / "stored/format-1/package"
WRITERS = {
    "validate": ["validate", DATA, "--risk", "rival", "--outcome", "y", "--cohort", "--no-r-check"],
    "report": ["report", STORED / "result.json"],
    "predict": ["predict", DATA, "--model", STORED / "model.json"],
    "fit": ["fit", DATA, "--formula", "y ~ x", "--cohort"],
    "simulate": ["simulate", "--people", "200", "--runs", "20"],
    "qualify": ["qualify"],
    "init": ["init", DATA],
    "demo": ["demo", "--no-r-check"],
}


def write(verb, output):
    return CliRunner().invoke(main, [*map(str, WRITERS[verb]), "-o", str(output)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("verb", "other"),
    [
        *((verb, DATA) for verb in ("validate", "report", "predict", "simulate", "qualify")),
        ("validate", STORED / "model.json"),
        ("qualify", STORED / "result.json"),
        ("fit", STORED / "result.json"),
    ],
)
def test_a_file_of_another_kind_is_not_replaced(tmp_path, verb, other):
    (output := tmp_path / other.name).write_bytes(other.read_bytes())
    ran = write(verb, output)
    assert (ran.exit_code, output.read_bytes()) == (2, other.read_bytes())
    assert "delete that file first" in ran.output


@pytest.mark.parametrize(
    ("verb", "name"), [("report", "a.csv"), ("report", "a.json"), ("predict", "a.tsv"), ("fit", "a.json")]
)
def test_earlier_output_is_replaced_unless_it_is_read_only(tmp_path, verb, name):
    (output := tmp_path / name).touch()
    assert [write(verb, output).exit_code for _ in range(2)] == [0, 0]
    output.chmod(0o444)
    before, ran = output.stat().st_ino, write(verb, output)
    assert (ran.exit_code, output.stat().st_ino) == (2, before)
    assert "read-only" in ran.output


@pytest.mark.parametrize("verb", WRITERS)
def test_a_name_that_is_too_long_is_bad_input(tmp_path, verb):
    ran = write(verb, tmp_path / ("x" * 300 + {"fit": ".json", "init": ".toml"}.get(verb, ".csv")))
    assert (ran.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "Cannot write" in ran.output


def test_python_refuses_the_same(tmp_path):
    (data := tmp_path / "data.csv").write_bytes(DATA.read_bytes())
    for output in (data, tmp_path / ("x" * 300 + ".csv")):
        with pytest.raises(cc.InputError):
            cc.load_result(STORED / "result.json").save(output)


def test_a_draft_is_private_and_the_file_has_the_usual_mode(tmp_path, monkeypatch):
    (tmp_path / "usual").touch()
    (tmp_path / "old").touch(0o640)
    modes, real = [], Path.write_bytes

    def watched(path, content):
        modes.append(stat.S_IMODE(path.stat().st_mode))
        real(path, content)

    monkeypatch.setattr(Path, "write_bytes", watched)
    write_files({tmp_path / "new": b"rows", tmp_path / "old": b"rows"})
    assert modes == [0o600, 0o600]
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert stat.S_IMODE((tmp_path / "old").stat().st_mode) == 0o640


def test_sigterm_while_writing_leaves_no_draft(tmp_path):
    code = """if True:
        import pathlib, signal
        from ccreport.files import write_files
        real = pathlib.Path.write_bytes
        pathlib.Path.write_bytes = lambda *given: (real(*given), signal.raise_signal(signal.SIGTERM))
        write_files({pathlib.Path("risks.csv"): b"rows"})"""
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False)
    assert (ran.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


def test_workers_end_with_their_parent_and_import_nothing_from_its_folder(tmp_path):
    (tmp_path / "joblib.py").write_text("open('imported', 'w')")
    code = """if True:
        import os, time
        from ccreport.inference.resample import parallel, repeat
        def work(generator, size):
            print("working", flush=True)
            time.sleep(40)
        with parallel(jobs=2):
            repeat(work, 8, 0, rows=10, stream="", batch=1)"""
    words = [sys.executable, "-P", "-c", code]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    with subprocess.Popen(words, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().startswith(b"working")
        parent.terminate()
        began = time.monotonic()
        parent.stdout.read()  # It ends only when every worker has closed it.
    assert time.monotonic() - began < 30
    assert not (tmp_path / "imported").exists()
