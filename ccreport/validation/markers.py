"""A score's table of percentiles, and its figure of linearity."""

import math
from collections.abc import Sequence

import numpy as np

from ccreport.disclosure import all_rounded
from ccreport.result import Cell, Chart, Column, Exhibit, Row
from ccreport.stats.catalogue import BANDS
from ccreport.stats.markers import MIDDLE, band_name
from ccreport.stats.workings import Workings
from ccreport.validation.curves import curve


def _by_band(rows: Sequence[Row]) -> dict[int, Row]:
    return {BANDS[row.statistic]: row for row in rows if row.statistic in BANDS and row.estimate is not None}


def percentile_exhibits(on: Workings, rows: Sequence[Row]) -> list[Exhibit]:
    if not (ratios := _by_band(rows)):
        return []
    marker = on.marker
    lines: list[list[Cell]] = []
    for band in np.unique(marker.bands).tolist():
        outcome, row = on.sample.outcome[marker.bands == band], ratios.get(band)
        ratio: Cell = (row.estimate, row.lower, row.upper) if row else "Reference" if band == MIDDLE else None
        lines.append(
            [band_name(band), marker.share_in(band), float(len(outcome)), float(outcome.sum()), ratio]
        )
    whom = "population" if on.sample.sampling.knows_population else "controls"
    return [
        Exhibit(
            key="percentiles",
            section="discrimination",
            title="Odds ratios by percentile of the score",
            caption=f"Percentiles and shares are of the {whom}; people and cases are counted in the sample."
            " Equal scores stay together, and a band of very few people joins its neighbour. One that lacks"
            " cases or controls has no odds ratio.",
            columns=[
                Column("Percentiles", "text"),
                Column("Share", "share"),
                Column("People", "count"),
                Column("Cases", "count"),
                Column("Odds ratio (95% CI)", "number"),
            ],
            rows=lines,
        )
    ]


def linearity_charts(on: Workings, rows: Sequence[Row]) -> list[Chart]:
    ratios = _by_band(rows)
    slope = next((row.estimate for row in rows if row.statistic == "odds_ratio_per_sd"), None)
    if len(ratios) < 2 or slope is None:
        return []
    marker, bands = on.marker, sorted([*ratios, MIDDLE])
    x = all_rounded(np.array([marker.in_sds[marker.bands == band].mean() for band in bands]))
    values = [
        (row.estimate, row.lower, row.upper) if (row := ratios.get(band)) else (1, 1, 1) for band in bands
    ]
    observed, lower, upper = np.log(np.array(values, dtype=np.float64)).T
    line = math.log(slope) * (x - x[bands.index(MIDDLE)])
    return [
        Chart(
            key="linearity",
            section="tails",
            title="Are the log-odds linear in the score?",
            caption="Each band of percentiles is drawn at its mean score, with pointwise 95% intervals. The"
            " straight line has the slope of the odds ratio per SD.",
            x_label="Score, in standard deviations from the mean",
            y_label="Log odds ratio against the middle fifth",
            y_unit="number",
            curves=[curve(x, observed, lower, upper, "By percentile"), curve(x, line, label="Linear")],
        )
    ]
