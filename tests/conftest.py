import os
from pathlib import Path

import pytest

LIBRARY_PATH = os.environ.get("LD_LIBRARY_PATH")


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parents[1] / "fixtures"


def pytest_runtest_setup(item):
    if item.get_closest_marker("r") is None:
        return
    from ccreport.r import availability

    r = availability()
    if not r.usable:
        # A skip in CI would let the comparisons with R vanish unnoticed.
        (pytest.fail if os.environ.get("CI") else pytest.skip)(r.reason)


@pytest.fixture(autouse=True)
def _original_library_path():
    # Starting R in this process sets a library path, under which a child Python can load the wrong libpython.
    if LIBRARY_PATH is None:
        os.environ.pop("LD_LIBRARY_PATH", None)
    else:
        os.environ["LD_LIBRARY_PATH"] = LIBRARY_PATH
