"""Time reading 1,000,000 rows x 20 columns, against pandas' default readers.

Run: python benchmarks/reading.py
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ccreport.data import Data, csv_bytes, read

ROWS, REPEATS = 1_000_000, 9


def study() -> pd.DataFrame:
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "case": rng.integers(0, 2, ROWS),
            "site": rng.choice(["north", "south", "east", "west"], ROWS),
            **{f"x{number}": rng.normal(size=ROWS).round(6) for number in range(18)},
        }
    )


def select(data: Data, count: int = 20) -> pd.DataFrame:
    table = read(data)
    return table.select(table.columns[:count])


def compare(job: str, *runs: Callable[[], object], repeats: int = REPEATS) -> None:
    """Print the best time of each run. They take turns, so that other load on the machine hits both."""
    best = np.full((len(runs), 2), np.inf)
    for _ in range(repeats):
        for at, run in enumerate(runs):
            wall, cpu = time.perf_counter(), time.process_time()
            run()
            best[at] = np.minimum(best[at], [time.perf_counter() - wall, time.process_time() - cpu])
    print(f"{job:28}", *(f"{wall:7.3f} ({cpu:6.3f})" for wall, cpu in best))


def main() -> None:
    frame = study()
    print(f"{'seconds (CPU seconds)':28} {'ccreport':>16} {'pandas':>16}")
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "study.csv"), Path(folder, "study.parquet")
        csv.write_bytes(csv_bytes(frame))
        frame.to_parquet(parquet)
        for path, reader in ((csv, pd.read_csv), (parquet, pd.read_parquet)):
            compare(f"{path.suffix}, 20 columns", partial(select, path), partial(reader, path))
            compare(f"{path.suffix}, 5 of 20 columns", partial(select, path, 5), partial(reader, path))
    compare("pandas frame, 20 columns", partial(select, frame))
    five = frame.iloc[:, :5]
    compare("writing CSV, 5 columns", partial(csv_bytes, five), partial(five.to_csv, index=False), repeats=2)


if __name__ == "__main__":
    main()
