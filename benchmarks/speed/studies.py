"""Each kind of study through each interface, small and large."""

from benchmarks.speed import features
from benchmarks.speed.jobs import STUDIES


def table(only):
    return features.table(only, STUDIES, (2_000, 100_000))
