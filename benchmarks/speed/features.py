"""Each feature through each interface, at three sizes."""

import tempfile
from collections import defaultdict

from tqdm import tqdm

from benchmarks.markdown import markdown_table
from benchmarks.speed.interfaces import Inputs, in_command, in_python, in_r
from benchmarks.speed.jobs import INPUTS, JOBS
from benchmarks.speed.timing import seconds

SIZES = (2_000, 100_000, 1_000_000)
INTERFACES = {"Python": in_python, "Command": in_command, "R": in_r}


def table(only, listed=JOBS, sizes=SIZES):
    chosen = {name: job for name, job in listed.items() if only in name}
    times, peaks = defaultdict(list), defaultdict(list)
    for rows in sizes:
        for input in INPUTS:
            if jobs := {name: job for name, job in chosen.items() if job.input == input}:
                with tempfile.TemporaryDirectory() as folder:
                    given = Inputs(input, rows, folder)
                    for name, job in tqdm(jobs.items(), f"{rows:,} rows of {input}", disable=None):
                        if rows == sizes[0]:
                            in_python(job, given, with_peak=False)  # Loads its libraries.
                        for interface, measure in INTERFACES.items():
                            took, peak = measure(job, given, with_peak=rows == sizes[-1])
                            times[name, interface] += [] if took is None else [seconds(took)]
                            peaks[name] += [] if peak is None else [f"{peak / 1e6:,.0f}"]
    return markdown_table(
        ["Job", *(f"{interface}, s" for interface in INTERFACES), "Peak MB"],
        [
            [name, *(" / ".join(times[name, interface]) for interface in INTERFACES), " / ".join(peaks[name])]
            for name in chosen
        ],
    )
