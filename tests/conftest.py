import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parents[1] / "fixtures"


def pytest_runtest_setup(item):
    if item.get_closest_marker("r") is None:
        return
    from ccreport.rbridge import availability

    r = availability()
    if not r.usable:
        # A skip in CI would let the comparisons with R vanish unnoticed.
        (pytest.fail if os.environ.get("CI") else pytest.skip)(r.reason)
