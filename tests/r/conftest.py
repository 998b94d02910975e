import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ccreport import r, validate


@pytest.fixture(scope="session")
def people():
    """Makes studies with awkward columns: mixed-case levels, ties, and missing values of every kind."""

    def make(seed=0, rows=700):
        generator = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "x": generator.normal(size=rows),
                "age": generator.integers(20, 80, rows),
                "stage": generator.integers(1, 4, rows),
                "smoker": generator.random(rows) < 0.4,
                "region": generator.choice(["b", "A", "Île c", "Zed"], rows),
                "site": generator.choice(["s1", "s2", "s3"], rows),
                "sex": generator.choice(["f", "m", None], rows, p=[0.4, 0.4, 0.2]),
                "known": generator.normal(scale=0.3, size=rows),
                "w": generator.uniform(1, 5, rows),
                **{f"rs{j}": generator.binomial(2, 0.3, rows).astype(float) for j in range(3)},
            }
        )
        log_odds = -1 + 0.8 * frame.x + 0.3 * frame.smoker + 0.2 * (frame.rs0 + frame.rs1)
        frame["y"] = (generator.random(rows) < expit(log_odds)).astype(float)
        frame["inclusion"] = np.where(frame.y == 1, 1, 0.1) / frame.w
        frame["risk"] = expit(frame.x - 2).round(2).clip(0.01)
        for name in ("x", "y", "risk", "rs0", "rs1"):
            frame.loc[generator.random(rows) < 0.06, name] = np.nan
        return frame

    return make


@pytest.fixture(scope="session")
def unchecked():
    """Validates, and returns what the cross-check would be given."""

    def run(*arguments, **options):
        given = []

        def capture(analysis, findings):
            given.extend([analysis, findings])
            return findings.cross_check

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(r, "cross_check", capture)
            validate(*arguments, **options, r_check=True)
        return given

    return run
