"""What the R check and the PDF add to a small validation by the command."""

import subprocess
import tempfile
import time

from benchmarks.markdown import markdown_table
from benchmarks.speed.interfaces import Inputs
from benchmarks.speed.jobs import FORMULA
from benchmarks.speed.timing import COMMAND, best_of, seconds

ROUNDS = 3
JOBS = {
    "Bare: JSON, with `--no-r-check`": ("out.json", "--no-r-check"),
    "With the R check": ("out.json",),
    "With the PDF": ("out.pdf", "--no-r-check"),
    "With both": ("out.pdf",),
}


def _wall_and_cpu(folder, *words):
    command = [COMMAND, "validate", "data.csv", "--formula", FORMULA, "--prevalence", "0.03", "-o", *words]
    start = time.perf_counter()
    cpu, _ = best_of(lambda: subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True), 1)
    return time.perf_counter() - start, cpu


def table(only):
    with tempfile.TemporaryDirectory() as folder:
        Inputs("people", 2_000, folder).file("data.csv")
        rounds = [[_wall_and_cpu(folder, *words) for words in JOBS.values()] for _ in range(ROUNDS)]
    least = [list(map(min, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    rows = [
        [name, *(f"{seconds(took)} ({took / bare:.1f}x)" for took, bare in zip(times, least[0], strict=True))]
        for name, times in zip(JOBS, least, strict=True)
    ]
    return markdown_table(["Command", "Wall, s", "CPU, s"], rows)
