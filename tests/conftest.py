import os
from pathlib import Path

import pytest

LIBRARY_PATH = os.environ.get("LD_LIBRARY_PATH")


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def bed(file):
    """Five people, packed by PLINK's specification: two bits each from the low end, 00 = two of allele 1."""
    file("".join(f"F{n} 00{n} 0 0 1 {status}\n" for n, status in enumerate([2, 1, -9, 0, 2])), "g.fam")
    file("1\trs1\t0\t100\tA\tG\n1\t.\t0\t200\tC\tT\n", "g.bim")
    return file(bytes([0x6C, 0x1B, 0x01, 0b01_11_10_00, 0b11, 0b10_10_10_10, 0b00]), "g.bed")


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
