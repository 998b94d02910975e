"""A table of sample sizes, for the terminal."""

import pandas as pd

from ccreport.formatting import MISSING, number, percent, printable
from ccreport.stats.catalogue import CATALOGUE


def sizes_in_words(table: pd.DataFrame) -> str:
    description, *notes = table.attrs["notes"]
    blocks = _chances(table) if "chance" in table else _widths(table)
    return "\n\n".join([printable(description), *blocks, *map(printable, notes)])


def _chances(table: pd.DataFrame) -> list[str]:
    columns = {
        (f"{people:,}", f"{rows['cases'].iloc[0]:,}"): [f"{chance:.0%}" for chance in rows["chance"]]
        for people, rows in table.groupby("people")
    }
    shown = pd.DataFrame(columns, index=[printable(name) for name in table["statistic"].unique()])
    return [shown.rename_axis(columns=["People", "Cases"]).to_string()]


def _widths(table: pd.DataFrame) -> list[str]:
    lines, notes = {}, []
    for row in table.to_dict("records"):
        statistic = CATALOGUE[row["statistic"]]
        label = statistic.label + ("" if pd.isna(row["threshold"]) else f" at {percent(row['threshold'])}")
        sizes = [MISSING if pd.isna(row[name]) else f"{row[name]:,}" for name in ("people", "cases")]
        lines[label] = [number(row["expected"], statistic.unit), f"{row['interval_width']:g}", *sizes]
        notes += [f"{label}: {row['note']}"] if row["note"] else []
    shown = pd.DataFrame.from_dict(lines, orient="index", columns=["Expected", "Width", "People", "Cases"])
    if table["people"].notna().all():
        notes.append(
            f"The study needs {table['people'].max():,} people, with {table['cases'].max():,} cases."
            " In about half of such studies, the interval that sets this size will be wider than asked."
        )
    return [shown.to_string(), *notes]
