"""How often each limit of a proportion's interval is wrong, when events are few."""

import numpy as np
import pandas as pd

import ccreport as cc
from benchmarks.evidence.coverage import SEED, Population
from benchmarks.markdown import markdown_table
from ccreport.inference.resample import repeat

POPULATION = Population(0.03)
TAILS = {
    f"observed_expected_{side}_{percent}": f"O/E, {side} {percent}%"
    for side, percents in (("bottom", (1, 5, 10)), ("top", (10, 5, 1)))
    for percent in percents
}
MEASURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "positive_predictive_value": "PPV",
    "negative_predictive_value": "NPV",
}
THRESHOLDS = (0.005, 0.03, 0.1)


def cohort(size):
    def draw(generator):
        counts = generator.multinomial(size, POPULATION.kinds[0]["share"])
        return POPULATION.people(counts), cc.Cohort()

    return draw


def case_control(each, as_weights=False):
    def draw(generator):
        kinds = POPULATION.kinds[0]
        counts = sum(
            generator.multinomial(each, shares / shares.sum())
            for shares in (kinds["share"] * (kinds["y"] == y) for y in (0, 1))
        )
        sample = POPULATION.people(counts)
        if as_weights:
            return sample.assign(w=np.where(sample["y"], 3, 97)), cc.Weighted("w", strata="y")
        return sample, cc.CaseControl(prevalence=POPULATION.prevalence)

    return draw


def survey(generator):
    """About 2,000 people, with weights that vary with risk and at random."""
    people = cohort(12_000)(generator)[0]
    chance = (0.13 * np.exp(0.3 * people["x"] + 0.6 * generator.normal(size=len(people)))).clip(upper=1)
    return people.assign(w=1 / chance)[generator.random(len(people)) < chance], cc.Weighted("w")


DESIGNS = {
    "Cohort of 600": cohort(600),
    "Cohort of 5,000": cohort(5_000),
    "200 + 200": case_control(200),
    "1,000 + 1,000": case_control(1_000),
    "200 + 200, as weights": case_control(200, as_weights=True),
    "Survey of 2,000": survey,
}


def truths():
    kinds = POPULATION.kinds[0].sort_values("risk")
    y, risk, share = (kinds[name].to_numpy() for name in ("y", "risk", "share"))
    below = pd.Series(share).groupby(risk).sum().cumsum()[risk].to_numpy()
    found = []
    for key in TAILS:
        side, percent = key.split("_")[-2:]
        inside = share * (below <= int(percent) / 100 if side == "bottom" else below > 1 - int(percent) / 100)
        found.append(inside @ y / (inside @ risk))
    for threshold in THRESHOLDS:
        flagged = risk >= threshold
        pairs = (flagged, y), (~flagged, 1 - y), (y, flagged), (1 - y, ~flagged)
        found += [(share * among) @ counted / (share @ among) for counted, among in pairs]
    return np.array(found)


def wrong_limits(design_name, runs):
    """For the tails, then each threshold: the share of lower, and of upper, limits that miss."""

    def intervals(generator):
        data, design = DESIGNS[design_name](generator)
        result = cc.validate(
            "risk", data, outcome="y", design=design, thresholds=THRESHOLDS, statistics=[*TAILS, *MEASURES]
        )
        rows = [*map(result.get, TAILS)]
        rows += [result.get(key, threshold=threshold) for threshold in THRESHOLDS for key in MEASURES]
        return [(row.lower, row.upper) for row in rows]

    def work(generator, count):
        return np.array([intervals(generator) for _ in range(count)], dtype=float)

    lower, upper = repeat(work, runs, SEED, rows=1, stream=design_name, batch=50).transpose(2, 0, 1)
    given, true = (~np.isnan(lower)).sum(axis=0), truths()
    with np.errstate(invalid="ignore"):
        return np.column_stack([(lower > true).sum(axis=0), (upper < true).sum(axis=0)]) / given[:, None]


def table(runs):
    labels = [*TAILS.values()]
    labels += [f"{label} at {threshold:.1%}" for threshold in THRESHOLDS for label in MEASURES.values()]
    columns = [wrong_limits(name, runs) for name in DESIGNS]
    rows = [
        [label, *("none" if np.isnan(pair).any() else "{:.1f}, {:.1f}".format(*100 * pair) for pair in pairs)]
        for label, *pairs in zip(labels, *columns, strict=True)
    ]
    return markdown_table(["Measure", *DESIGNS], rows)
