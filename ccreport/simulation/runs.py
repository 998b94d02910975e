"""Many samples from a scenario, each put through the same statistics."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import NotComputable
from ccreport.inference.resample import repeat
from ccreport.simulation.scenarios import Scenario
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.fit.null import Hypothesis
from ccreport.stats.fit.p_values import FitTests, Settings
from ccreport.stats.workings import Workings

FIELDS = ("statistic", "p_value", "p_asymptotic", "interval_width")
ESTIMATES = ("observed_expected", "calibration_slope", "auc")
DRAWS = 999
"""For each run's p-values. A test on these is exact at any level that is a multiple of 0.001."""


def measured(
    hypothesis: Hypothesis, keys: Sequence[str], generator: np.random.Generator, settings: Settings
) -> Floats:
    """Keys x `FIELDS`; NaN where there is no value."""
    tests = FitTests(hypothesis, replace(settings, draws=DRAWS, seed=int(generator.integers(2**31))), keys)
    found = np.full((len(keys), len(FIELDS)), np.nan)
    for row, key in enumerate(keys):
        with suppress(NotComputable):
            if key in ESTIMATES:
                value = CATALOGUE[key].estimate(Workings(hypothesis.sample))
                width = None if value.lower is None or value.upper is None else value.upper - value.lower
                found[row] = np.array([value.estimate, value.p_value, None, width], dtype=np.float64)
            else:
                test = tests.run(key)
                found[row] = np.array(
                    [test.statistic, test.p_value, test.p_asymptotic, None], dtype=np.float64
                )
    return found


def run_many(
    scenario: Scenario, people: int, keys: Sequence[str], settings: Settings, *, runs: int, name: str
) -> Floats:
    """Runs x keys x `FIELDS`. A sample that cannot be fitted is all NaN."""

    def work(generator: np.random.Generator, count: int) -> Floats:
        found = np.full((count, len(keys), len(FIELDS)), np.nan)
        for run in range(count):
            with suppress(NotComputable):
                found[run] = measured(scenario.draw(generator, people), keys, generator, settings)
        return found

    stream = f"{name}, {people:,} people"
    return repeat(work, runs, settings.seed, rows=people, stream=stream, label=stream, batch=10)
