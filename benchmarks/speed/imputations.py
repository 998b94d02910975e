"""A default validation of twenty imputations, beside that of one, in CPU time."""

import time

import numpy as np

from benchmarks.evidence.imputations import cohort, imputed, validated
from benchmarks.markdown import markdown_table
from benchmarks.speed.timing import seconds


def least_time(people, **options):
    times = []
    for _ in range(3):
        start = time.process_time()
        validated(people, None, **options)
        times.append(time.process_time() - start)
    return min(times)


def table(only):
    generator, rows = np.random.default_rng(1), []
    for size in (1_000, 100_000, 300_000):
        long = imputed(generator, cohort(generator, size), 20)
        one, twenty = least_time(long[:size]), least_time(long, imputations="copy")
        rows.append([f"{size:,}", seconds(one), seconds(twenty), f"{twenty / one:.1f}x"])
    return markdown_table(["People", "One copy, s", "Twenty, s", "Ratio"], rows)
