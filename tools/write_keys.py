"""Rewrite the table of keys in docs/reference.md from the catalogue."""

import re
from collections import defaultdict
from pathlib import Path

from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.statistic import Statistic

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.md"
HEADER = "| Computed | Keys |\n|---|---|\n"
_BY_TOPIC = {"tails": "By default, in the tails", "tests": "By default, tests"}


def _when(statistic: Statistic) -> str:
    if statistic.unit == "count":
        return "Always"
    if not statistic.needs:
        return _BY_TOPIC.get(statistic.topic, "By default")
    options = " and ".join(f"`{need}`" for need in statistic.needs if need != "own_data")
    return f"With {options}" + (", on the model's own data" if "own_data" in statistic.needs else "")


def rewritten(text: str) -> str:
    keys = defaultdict(list)
    for key, statistic in CATALOGUE.items():
        keys[_when(statistic)].append(f"`{key}`")
    defaults_first = sorted(keys, key=lambda when: when.startswith("With"))
    table = "".join(f"| {when} | {', '.join(keys[when])} |\n" for when in defaults_first)
    return re.sub(re.escape(HEADER) + r"(\|.*\n)*", HEADER + table, text)


if __name__ == "__main__":
    REFERENCE.write_text(rewritten(REFERENCE.read_text(encoding="utf-8")), encoding="utf-8")
