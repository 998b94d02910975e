"""Whole commands, from start-up to the written file, and the same work from R."""

import shlex
import tempfile

from benchmarks.markdown import markdown_table
from benchmarks.speed.features import FORMULA, SIZES, Inputs
from benchmarks.speed.timing import COMMAND, best_of, run, seconds

DESIGN = "--case-fraction 0.9 --control-fraction 0.1"
RISKS = f"validate {{csv}} --risk risk --outcome y {DESIGN} --no-r-check"
FITTED = f"validate {{csv}} --formula '{FORMULA}' {DESIGN}"
COMMANDS = {
    "`fit`": f"fit {{csv}} --formula '{FORMULA}' {DESIGN} -o {{folder}}/model.json",
    "`predict`, copying one column": (
        "predict {csv} --model {folder}/model.json --keep y -o {folder}/risks.csv"
    ),
    "`validate --risk`": f"{RISKS} -o {{folder}}/result.json",
    "`validate --risk`, 10 subgroups": f"{RISKS} --by site --thresholds 0.05",
    "`validate --formula`": f"{FITTED} --no-r-check",
    "`validate --formula --bootstrap 100`": f"{FITTED} --no-r-check --bootstrap 100",
    "`validate --formula`, with the R check": FITTED,
    "`report`, to PDF": "report {folder}/result.json -o {folder}/report.pdf",
}


def table(only):
    cells = {name: [] for name in COMMANDS if only in name}
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            csv = Inputs(rows, folder).csv
            for name, found in cells.items():
                words = [word.format(csv=csv, folder=folder) for word in shlex.split(COMMANDS[name])]
                took, peak = best_of(lambda words=words: run(COMMAND, *words), repeats=3, budget=3)
                found += [seconds(took), *([f"{peak / 1e6:,.0f}"] if rows == SIZES[-1] else [])]
    header = ["Seconds for", *(f"{rows:,} rows" for rows in SIZES), "Peak resident MB at the last"]
    return markdown_table(header, [[name, *found] for name, found in cells.items()])
