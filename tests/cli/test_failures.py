"""Exit status 1 is a verdict on the model, so nothing else may end with it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ccreport as cc
from tests.studies import FIXTURES, FORMULA, simulated

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
PROGRAM = """
import errno, os, signal
from ccreport.__main__ import main, run

@main.command()
def trial():
    try:
        {body}
    finally:
        {tidy}
        print("tidied")

run()
"""


def trial(body, tidy="pass", **options):
    command = [sys.executable, "-c", PROGRAM.format(body=body, tidy=tidy), "trial"]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        ("OSError(errno.ENOSPC, 'No space left on device')", 2, "No space left"),
        ("MemoryError", 2, "Out of memory"),
        ("KeyError('unforeseen')", 3, "KeyError: 'unforeseen'"),
        ("EOFError", 3, "a fault in ccreport"),
    ],
)
def test_a_failure_is_not_a_failed_criterion(error, status, words):
    ran = trial(f"raise {error}")
    assert ran.returncode == status
    assert words in ran.stderr
    assert ("Traceback" in ran.stderr) == (status == 3)


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_request_to_end_unwinds_and_a_second_does_not_stop_the_tidying(name, status):
    send = f"os.kill(os.getpid(), signal.{name})"
    ran = trial(send, tidy=send, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    assert (ran.returncode, ran.stdout) == (status, "tidied\n")


@posix
def test_nohup_is_respected():
    ignore = lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)  # noqa: E731
    assert trial("os.kill(os.getpid(), signal.SIGHUP)", preexec_fn=ignore).returncode == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"], ["fit", "--unknown"]])
def test_a_log_on_a_full_disk(arguments):
    with Path("/dev/full").open("wb") as full:
        ran = subprocess.run([sys.executable, "-m", "ccreport", *arguments], stdout=full, stderr=full)
    assert ran.returncode == 2


@posix
def test_a_reader_that_has_left():
    reading, writing = os.pipe()
    os.close(reading)
    ran = subprocess.run([sys.executable, "-m", "ccreport", "--help"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (141, b"")


def test_a_disk_that_fills_while_drawing_leaves_no_report(tmp_path):
    resource = pytest.importorskip("resource")
    stored = FIXTURES / "stored/format-1/package/result.json"
    ran = subprocess.run(
        [sys.executable, "-B", "-m", "ccreport", "report", stored, "-o", tmp_path / "report.pdf"],
        capture_output=True,
        encoding="utf-8",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert ran.returncode == 2
    assert "File too large" in ran.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["risk_multiples", "thresholds", "prevalences"])
def test_an_integer_beyond_floats_is_bad_input(option):
    model = cc.fit(FORMULA, simulated(), design=cc.Cohort())
    with pytest.raises(cc.InputError, match="must"):
        cc.validate(model, **{option: [10**400]})


@pytest.mark.parametrize("field", ["estimates", "std_errors", "p_values"])
def test_a_model_file_with_an_empty_list_is_damaged(tmp_path, field):
    stored = json.loads((FIXTURES / "stored/format-1/package/model.json").read_bytes())
    stored["development"][field] = []
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(cc.InputError, match="damaged"):
        cc.load_model(tmp_path / "model.json")
