"""What differs on Windows, as far as Linux can imitate it."""

import os
import platform
import subprocess
import sys

import pytest
from click.testing import CliRunner

from ccreport.cli import main

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

AS_ON_WINDOWS = """
import os, signal, sys, warnings
from contextlib import suppress
from pathlib import Path

def open_files():
    for line in Path("/proc/self/maps").read_text("utf-8").splitlines():
        yield line.split(maxsplit=5)[-1]
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            yield descriptor.readlink()

def report_if_open(event, arguments):
    # WeasyPrint removes its own fonts, and ignores a failure.
    if event in ("os.remove", "os.rename", "shutil.rmtree") and "weasyprint" not in str(arguments[0]):
        for path in arguments[: 2 if event == "os.rename" else 1]:
            if any(Path(file).is_relative_to(Path(path).absolute()) for file in open_files()):
                print("Windows could not move or remove", path, file=sys.stderr)

sys.addaudithook(report_if_open)
warnings.filterwarnings("ignore", category=EncodingWarning)
warnings.filterwarnings("error", category=EncodingWarning, module="ccreport")
del signal.SIGHUP, signal.SIGPIPE, os.fchmod, os.killpg, os.O_NOFOLLOW

from ccreport.__main__ import run
run()
"""


def as_on_windows(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-X", "warn_default_encoding", "-c", AS_ON_WINDOWS, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "TMPDIR": str(folder)},
        capture_output=True,
        encoding="utf-8",
    )


@linux
def test_the_demo_needs_no_posix_call_or_default_encoding_and_moves_no_open_file(tmp_path):
    ran = as_on_windows(tmp_path, "demo", "--no-r-check")
    assert (ran.returncode, ran.stderr) == (0, "")


@linux
def test_redirected_output_keeps_characters_that_the_code_page_lacks(tmp_path):
    (tmp_path / "a.csv").write_text("y,group\n" + "0,<65\n1,<65\n0,≥65\n1,≥65\n" * 20, "utf-8")
    ran = as_on_windows(tmp_path, "fit", "a.csv", "--formula", "y ~ group", "--cohort")
    assert ran.returncode == 0
    assert "group≥65" in ran.stdout


def test_patterns_are_not_expanded_to_file_names(tmp_path):
    (tmp_path / "snp.csv").touch()
    code = (
        "import os, click, ccreport.__main__ as program; os.name = 'nt';"
        "program.main.add_command(click.Command('show', callback=lambda word: print(word),"
        " params=[click.Argument(['word'])])); program.run()"
    )
    ran = subprocess.run([sys.executable, "-c", code, "show", "snp*"], cwd=tmp_path, capture_output=True)
    assert ran.stdout.split() == [b"snp*"]


@pytest.mark.parametrize(
    ("words", "refused"),
    [
        (["--formula", "'case", "~", "age'"], True),
        (["--missing", "'999'"], True),
        (["--missing='999'"], False),
        (["--case-value", "'s-Hertogenbosch"], False),
    ],
)
def test_single_quotes_that_the_command_prompt_passes_on_are_refused(monkeypatch, words, refused):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    ran = CliRunner().invoke(main, ["fit", "absent.csv", *words])
    assert ("only double quotes" in ran.output) == refused
